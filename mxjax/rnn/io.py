"""Sentences as batches for a language model."""

import bisect
import itertools
import logging
import random
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from mxjax import ndarray as nd
from mxjax.base import BadValueError, check
from mxjax.io import DataBatch, DataDesc, DataIter

__all__ = ["encode_sentences", "BucketSentenceIter"]


def encode_sentences(
    sentences: Iterable[Iterable[Hashable]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: str = "\n",
    start_label: int = 0,
    unknown_token: str | None = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """Turn sentences of words into lists of numbers.

    Args:
        sentences: Each is a list of words.
        vocab: A dict from words to numbers. Without one, words are numbered as they appear.
        invalid_label: The number that is kept for padding, and given to no new word.
        invalid_key: The word under which a new vocabulary holds that number.
        start_label: The first number for new words.
        unknown_token: Stands in for a word that `vocab` lacks, and is added to it if need be. Without it,
            such a word is an error.

    Returns:
        The encoded sentences, and the vocabulary.

    Examples:
        >>> mx.rnn.encode_sentences([["to", "be"], ["be"]], invalid_key="<pad>")
        ([[0, 1], [1]], {'<pad>': -1, 'to': 0, 'be': 1})
    """
    known = {invalid_key: invalid_label} if vocab is None else vocab
    taken = {invalid_label, *known.values()}
    free = (label for label in itertools.count(start_label) if label not in taken)

    def encode(word: Hashable) -> int:
        if vocab is not None and word not in vocab:
            check(
                unknown_token is not None, f"Unknown token {word!r}: add it to vocab, or give unknown_token"
            )
            word = unknown_token
        if word not in known:
            known[word] = next(free)  # type: ignore[index]
        return known[word]  # type: ignore[index]

    return [list(map(encode, sentence)) for sentence in sentences], known


class BucketSentenceIter(DataIter):
    """Shuffled batches of sentences, each padded to the shortest bucket that holds it.

    The labels are the next words. A batch's `bucket_key` is its length, for a `BucketingModule`, and
    `default_bucket_key` is the greatest. Sentences that are longer than every bucket are dropped, as is the
    part of a bucket that does not fill a batch.

    Args:
        sentences: Lists of word numbers, as `encode_sentences` gives.
        batch_size: The number of examples in a batch.
        buckets: The lengths to pad to. By default, each length whose sentences fill a batch.
        invalid_label: The number that pads, and that is the last word's label.
        data_name: The data's name in `provide_data`, which must be that of the symbol's input.
        label_name: The same for the labels.
        dtype: That of the data and the labels.
        layout: "NT" for batches of (batch_size, length), or "TN" for the transpose.

    Examples:
        >>> batch = mx.rnn.BucketSentenceIter([[5, 6, 7]], batch_size=1, buckets=[4]).next()
        >>> batch.bucket_key, batch.data[0].asnumpy().tolist(), batch.label[0].asnumpy().tolist()
        (4, [[5.0, 6.0, 7.0, -1.0]], [[6.0, 7.0, -1.0, -1.0]])
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        if layout not in ("NT", "TN"):
            raise BadValueError(f"layout must be 'NT' or 'TN', not {layout!r}")
        counts = Counter(map(len, sentences))
        lengths = sorted(
            buckets or (length for length, count in counts.items() if length and count >= batch_size)
        )
        rows: dict[int, list[list[int]]] = {length: [] for length in lengths}
        for sentence in sentences:
            if (place := bisect.bisect_left(lengths, len(sentence))) < len(lengths):
                rows[lengths[place]].append([*sentence, *[invalid_label] * (lengths[place] - len(sentence))])
        if dropped := len(sentences) - sum(map(len, rows.values())):
            logging.getLogger(__name__).warning(
                "discarded %d sentences longer than the largest bucket", dropped
            )
        self.buckets = [length for length in rows if rows[length]]
        if not self.buckets:
            raise BadValueError(
                f"no sentence fits the buckets {lengths}; give buckets, or a smaller batch_size"
            )
        self.data = [np.array(rows[length], dtype) for length in self.buckets]
        self.data_name, self.label_name, self.invalid_label = data_name, label_name, invalid_label
        self.dtype, self.layout, self.major_axis = dtype, layout, layout.index("N")
        self.default_bucket_key = self.buckets[-1]
        self.provide_data = self._described(data_name, self.default_bucket_key)
        self.provide_label = self._described(label_name, self.default_bucket_key)
        self.idx = [
            (bucket, start)
            for bucket, data in enumerate(self.data)
            for start in range(0, len(data) - batch_size + 1, batch_size)
        ]
        self.reset()

    def _described(self, name: str, length: int) -> list[DataDesc]:
        shape = (length, self.batch_size) if self.major_axis else (self.batch_size, length)
        return [DataDesc(name, shape, layout=self.layout)]

    def reset(self) -> None:
        """Start again, in a new order drawn from Python's and NumPy's global generators."""
        self.curr_idx = 0
        random.shuffle(self.idx)
        for data in self.data:
            np.random.shuffle(data)

    def next(self) -> DataBatch:
        """The next batch, whose `bucket_key` is its length."""
        if self.curr_idx == len(self.idx):
            raise StopIteration
        bucket, start = self.idx[self.curr_idx]
        self.curr_idx += 1
        words, length = self.data[bucket][start : start + self.batch_size], self.buckets[bucket]
        following = np.pad(words[:, 1:], ((0, 0), (0, 1)), constant_values=self.invalid_label)
        data, label = (nd.array(x.T if self.major_axis else x, dtype=self.dtype) for x in (words, following))
        return DataBatch(
            [data],
            [label],
            pad=0,
            bucket_key=length,
            provide_data=self._described(self.data_name, length),
            provide_label=self._described(self.label_name, length),
        )

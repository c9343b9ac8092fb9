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
    """The sentences as lists of numbers, and the vocabulary.

    Without `vocab`, words are numbered from `start_label` as they appear. With one, a word that it lacks
    is an error, or else becomes `unknown_token`, which is added to it if need be.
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
    """Shuffled batches of sentences, each padded with `invalid_label` to the shortest bucket that holds it.

    The labels are the next words. By default, each length that fills a batch is a bucket. Sentences that
    are longer than every bucket are dropped, as is the part of a bucket that does not fill a batch.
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

"""Data sets for language models, from local files."""

import os
from collections import Counter
from typing import Any

import numpy as np

from mxjax._core.formats.corpora import open_text
from mxjax._core.formats.files import PathLike
from mxjax.base import BadKeyError, data_dir
from mxjax.context import cpu
from mxjax.gluon.data.dataset import _DownloadedDataset
from mxjax.ndarray.host import from_host

__all__ = ["WikiText2", "WikiText103"]

EOS_TOKEN = "<eos>"
_SEGMENTS = {"train": "train", "validation": "valid", "test": "test"}


class _WikiText(_DownloadedDataset):
    _name: str

    def __init__(
        self, root: PathLike | None = None, segment: str = "train", vocab: Any = None, seq_len: int = 35
    ) -> None:
        if segment not in _SEGMENTS:
            raise BadKeyError(f"segment must be one of {', '.join(_SEGMENTS)}, not {segment!r}")
        self._segment, self._seq_len, self._vocab = segment, seq_len, vocab
        super().__init__(os.path.join(data_dir(), "datasets", self._name) if root is None else root, None)

    @property
    def vocabulary(self) -> Any:
        """The `Vocabulary` that was given, or else that of this segment."""
        return self._vocab

    @property
    def frequencies(self) -> Counter[str]:
        """How often each token occurs in this segment."""
        return self._counter

    def _get_data(self) -> None:
        from mxjax.contrib.text.vocab import Vocabulary  # `contrib` imports Gluon

        path = os.path.join(self._root, f"wiki.{_SEGMENTS[self._segment]}.tokens")
        with open_text(path, f"{self._name}-v1.zip") as text:
            lines = [line for line in text if line.strip()]
        self._counter = Counter(token for line in lines for token in line.split())
        if self._vocab is None:
            self._vocab = Vocabulary(self._counter, reserved_tokens=[EOS_TOKEN])
        numbered = (self._vocab.to_indices([*line.split(), EOS_TOKEN]) for line in lines)
        tokens = np.fromiter((i for line in numbered for i in line), "int32")
        length = max(len(tokens) - 1, 0) // self._seq_len * self._seq_len
        self._data, self._label = (
            from_host(tokens[start : start + length].reshape(-1, self._seq_len).copy(), cpu())
            for start in (0, 1)
        )


class WikiText2(_WikiText):
    """The WikiText-2 corpus, as runs of token numbers for a language model.

    An example is two int32 arrays of shape (seq_len,): a run, and as its label the same run one token later.
    Each line ends with the token `<eos>`. Nothing is downloaded.

    Args:
        root: The folder that holds `wikitext-2-v1.zip` or the files in it, by default
            `$MXNET_HOME/datasets/wikitext-2`.
        segment: "train", "validation" or "test".
        vocab: The `Vocabulary` that numbers the tokens. None builds one from this segment, so pass the
            training set's `vocabulary` to the other two.
        seq_len: The length of a run. Tokens that do not fill a last one are dropped.

    Examples:
        >>> with open("wiki.train.tokens", "w") as file:
        ...     print("to be or not", file=file)
        >>> corpus = mx.gluon.contrib.data.WikiText2(".", seq_len=4)
        >>> [corpus.vocabulary.to_tokens(x.asnumpy().tolist()) for x in corpus[0]]
        [['to', 'be', 'or', 'not'], ['be', 'or', 'not', '<eos>']]
    """

    _name = "wikitext-2"


class WikiText103(_WikiText):
    """The larger corpus in `WikiText2`'s form, by default from `$MXNET_HOME/datasets/wikitext-103`.

    The archive is `wikitext-103-v1.zip`, and the arguments are those of `WikiText2`.

    Examples:
        >>> with open("wiki.test.tokens", "w") as file:
        ...     print("to be or not", file=file)
        >>> len(mx.gluon.contrib.data.WikiText103(".", segment="test", seq_len=2))
        2
    """

    _name = "wikitext-103"

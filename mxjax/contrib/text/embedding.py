"""Vocabularies with a vector for each token, from local files."""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from mxjax import ndarray as nd
from mxjax import registry
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.formats.corpora import open_text
from mxjax._core.formats.files import PathLike, path_text
from mxjax.base import BadKeyError, BadValueError, _as_list, check, data_dir
from mxjax.contrib.text import _published
from mxjax.contrib.text.vocab import Vocabulary
from mxjax.ndarray import NDArray

__all__ = [
    "CompositeEmbedding",
    "CustomEmbedding",
    "FastText",
    "GloVe",
    "create",
    "get_pretrained_file_names",
    "register",
]


class _TokenEmbedding(Vocabulary):
    """Row `i` of `idx_to_vec` belongs to token `i`. A subclass fills it with `_load_embedding`."""

    pretrained_file_name_sha1: ClassVar[dict[str, str | None]] = {}
    """The published files. Digests are not checked, as a file may be cut down to the words in use."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._idx_to_vec: Any = None

    @property
    def idx_to_vec(self) -> NDArray:
        """The vectors, of shape (tokens, `vec_len`)."""
        return self._idx_to_vec

    @property
    def vec_len(self) -> int:
        """The length of a vector."""
        return self._idx_to_vec.shape[1]

    def _load_embedding(
        self,
        pretrained_file_path: PathLike,
        elem_delim: str,
        init_unknown_vec: Callable[..., Any],
        encoding: str = "utf8",
        archive: str | None = None,
    ) -> None:
        """Add the tokens of a file that has a token and its numbers on each line."""
        vectors: dict[str, np.ndarray] = {}
        width = 0
        with open_text(pretrained_file_path, archive, encoding) as lines:
            for number, line in enumerate(lines, 1):
                token, *cells = line.rstrip().split(elem_delim)
                place = f"line {number} of {pretrained_file_path}"
                if not (token or cells):
                    continue
                if len(cells) == 1 and not vectors:  # fastText starts with the table's shape
                    continue
                try:
                    vector = np.array(cells, "float32")
                except ValueError as error:
                    raise MXNetError(f"{place}: {error}") from None
                width = width or len(vector)
                require(
                    0 < len(vector) == width, f"{place} has {len(vector)} numbers, not {width or 'a vector'}"
                )
                if vectors.setdefault(token, vector) is not vector:
                    warnings.warn(f"{place} repeats the token {token!r}, and is skipped", stacklevel=2)
        require(vectors, f"{pretrained_file_path} holds no vectors")
        unknown = vectors.get(self.unknown_token)
        unknown = nd.array(init_unknown_vec(shape=width)).asnumpy() if unknown is None else unknown
        self.idx_to_token += [token for token in vectors if token not in self.token_to_idx]
        self.token_to_idx = {token: i for i, token in enumerate(self.idx_to_token)}
        self._idx_to_vec = nd.array(np.stack([vectors.get(token, unknown) for token in self.idx_to_token]))

    def _build_embedding_for_vocabulary(self, vocabulary: Vocabulary | None) -> None:
        if vocabulary is not None:
            self._adopt(vocabulary, [self])

    def _adopt(self, vocabulary: Vocabulary, embeddings: Sequence["_TokenEmbedding"]) -> None:
        """Take a vocabulary's tokens, with their vectors in `embeddings` end to end."""
        check(isinstance(vocabulary, Vocabulary), "vocabulary must be a contrib.text.vocab.Vocabulary")
        tokens = list(vocabulary.idx_to_token)
        rows = [x.idx_to_vec[nd.array([0, *x.to_indices(tokens[1:])], dtype="int32")] for x in embeddings]
        self._idx_to_vec = nd.concat(*rows, dim=1)
        self.idx_to_token, self.token_to_idx = tokens, dict(vocabulary.token_to_idx)
        self.unknown_token, self.reserved_tokens = vocabulary.unknown_token, vocabulary.reserved_tokens

    def get_vecs_by_tokens(self, tokens: Any, lower_case_backup: bool = False) -> NDArray:
        """A token's vector, or a row for each in a list. `lower_case_backup` also tries lower case."""
        if not isinstance(tokens, list):
            return self.get_vecs_by_tokens([tokens], lower_case_backup)[0]
        if lower_case_backup:
            tokens = [token if token in self.token_to_idx else token.lower() for token in tokens]
        return self._idx_to_vec.take(nd.array(self.to_indices(tokens), self._idx_to_vec.context, "int32"))

    def update_token_vectors(self, tokens: Any, new_vectors: NDArray) -> None:
        """Replace the vector of a known token, or of each in a list."""
        tokens = list(_as_list(tokens))
        check(isinstance(new_vectors, NDArray), "new_vectors must be an NDArray")
        rows = new_vectors.expand_dims(0) if new_vectors.ndim == 1 else new_vectors
        shape = (len(tokens), self.vec_len)
        check(rows.shape == shape, f"new_vectors must have shape {shape}, not {new_vectors.shape}")
        for token in tokens:
            if token not in self.token_to_idx:
                raise BadValueError(f"{token!r} is unknown; name {self.unknown_token!r} to set that vector")
        self._idx_to_vec[nd.array(self.to_indices(tokens), dtype="int32")] = rows


def register(embedding_cls: type) -> type:
    """A decorator that makes a subclass of `_TokenEmbedding` known to `create`."""
    return registry.get_register_func(_TokenEmbedding, "token embedding")(embedding_cls)


def create(embedding_name: str, **kwargs: Any) -> Any:
    """The embedding of a registered kind, such as "glove" or "fasttext"."""
    return registry.get_create_func(_TokenEmbedding, "token embedding")(embedding_name, **kwargs)


def get_pretrained_file_names(embedding_name: str | None = None) -> Any:
    """The published files of one kind of embedding, or a dict of those of every kind."""
    kinds: dict[str, Any] = registry.get_registry(_TokenEmbedding)
    names = {name: list(kind.pretrained_file_name_sha1) for name, kind in kinds.items()}
    if embedding_name is not None and embedding_name not in names:
        raise BadKeyError(f"no embedding is registered as {embedding_name!r}, only {', '.join(names)}")
    return names if embedding_name is None else names[embedding_name]


class _Published(_TokenEmbedding):
    def _load_published(
        self, name: str, root: PathLike | None, archive: str, init: Callable[..., Any]
    ) -> None:
        root = os.path.join(data_dir(), "embeddings") if root is None else path_text(root)
        path = os.path.join(root, type(self).__name__.lower(), name)
        if name not in self.pretrained_file_name_sha1 and not os.path.exists(path):
            hint = suggestion(name, self.pretrained_file_name_sha1)
            raise BadKeyError(f"{name} is not a published file, nor in {os.path.dirname(path)}{hint}")
        self._load_embedding(path, " ", init, archive=archive)


@register
class GloVe(_Published):
    """GloVe's vectors, from the folder `glove` in `embedding_root`, by default `$MXNET_HOME/embeddings`.

    With a `vocabulary`, it holds that one's tokens in place of the file's.
    """

    pretrained_file_name_sha1: ClassVar[dict[str, str | None]] = dict.fromkeys(_published.GLOVE)

    def __init__(
        self,
        pretrained_file_name: str = "glove.840B.300d.txt",
        embedding_root: PathLike | None = None,
        init_unknown_vec: Callable[..., Any] = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        stem = pretrained_file_name.removesuffix(".txt")
        family = stem.rpartition(".")[0]  # these two pack all their widths together
        archive = f"{family if family in ('glove.6B', 'glove.twitter.27B') else stem}.zip"
        self._load_published(pretrained_file_name, embedding_root, archive, init_unknown_vec)
        self._build_embedding_for_vocabulary(vocabulary)


@register
class FastText(_Published):
    """fastText's vectors, from the folder `fasttext` in `embedding_root`. The arguments are `GloVe`'s."""

    pretrained_file_name_sha1: ClassVar[dict[str, str | None]] = dict.fromkeys(_published.FASTTEXT)

    def __init__(
        self,
        pretrained_file_name: str = "wiki.simple.vec",
        embedding_root: PathLike | None = None,
        init_unknown_vec: Callable[..., Any] = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        archive = f"{pretrained_file_name.removesuffix('.vec')}.zip"
        self._load_published(pretrained_file_name, embedding_root, archive, init_unknown_vec)
        self._build_embedding_for_vocabulary(vocabulary)


class CustomEmbedding(_TokenEmbedding):
    """The vectors in a file whose lines each have a token and its numbers, split by `elem_delim`."""

    def __init__(
        self,
        pretrained_file_path: PathLike,
        elem_delim: str = " ",
        encoding: str = "utf8",
        init_unknown_vec: Callable[..., Any] = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_embedding(pretrained_file_path, elem_delim, init_unknown_vec, encoding)
        self._build_embedding_for_vocabulary(vocabulary)


class CompositeEmbedding(_TokenEmbedding):
    """For each token of `vocabulary`, its vectors in `token_embeddings` end to end."""

    def __init__(self, vocabulary: Vocabulary, token_embeddings: Any) -> None:
        super().__init__()
        embeddings = _as_list(token_embeddings)
        check(
            embeddings and all(isinstance(x, _TokenEmbedding) for x in embeddings),
            "token_embeddings must be an embedding or a list of them",
        )
        self._adopt(vocabulary, embeddings)

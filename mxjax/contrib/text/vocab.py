"""Numbering tokens."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mxjax.base import BadValueError, check

__all__ = ["Vocabulary"]


class Vocabulary:
    """Numbers the unknown token 0, then the reserved tokens, then the counted ones, commonest first."""

    def __init__(
        self,
        counter: Counter[Any] | None = None,
        most_freq_count: int | None = None,
        min_freq: int = 1,
        unknown_token: Any = "<unk>",
        reserved_tokens: Sequence[Any] | None = None,
    ) -> None:
        check(min_freq > 0, f"min_freq must be positive, not {min_freq}")
        special = [unknown_token, *(reserved_tokens or ())]
        check(len(set(special)) == len(special), f"the unknown and reserved tokens repeat: {special}")
        ranked = sorted((counter or {}).items(), key=lambda pair: (-pair[1], pair[0]))
        counted = [token for token, count in ranked if count >= min_freq and token not in special]
        self.unknown_token = unknown_token
        self.reserved_tokens = None if reserved_tokens is None else list(reserved_tokens)
        self.idx_to_token = special + counted[:most_freq_count]
        self.token_to_idx = {token: i for i, token in enumerate(self.idx_to_token)}

    def __len__(self) -> int:
        return len(self.idx_to_token)

    def to_indices(self, tokens: Any) -> Any:
        """The number of a token, or of each in a list."""
        if isinstance(tokens, list):
            return [self.token_to_idx.get(token, 0) for token in tokens]
        return self.token_to_idx.get(tokens, 0)

    def to_tokens(self, indices: Any) -> Any:
        """The token with a number, or with each in a list."""
        if isinstance(indices, list):
            return list(map(self.to_tokens, indices))
        if not isinstance(indices, int) or indices >= len(self):
            raise BadValueError(f"{indices!r} is not an int below {len(self)}, the size of the vocabulary")
        return self.idx_to_token[indices]

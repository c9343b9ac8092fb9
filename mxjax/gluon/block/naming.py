"""How blocks and their parameters get their names."""

import threading
from collections import Counter
from types import SimpleNamespace
from typing import Any, Self

from mxjax.gluon.parameter import ParameterDict
from mxjax.name import NameManager, Prefix


class _Open(threading.local):
    def __init__(self) -> None:
        self.scopes: list[tuple[_BlockScope, Prefix]] = []


_open = _Open()


class _BlockScope:
    """Inside it, new blocks and symbols take a block's prefix, and new blocks share what it shares."""

    def __init__(self, block: Any) -> None:
        # It keeps no reference to the block, which would then wait for the cycle collector.
        self._prefix, self._active = block.prefix, not block._empty_prefix
        self._params: Any = getattr(block, "_params", None)
        self._counter: Counter[str] = Counter()

    @staticmethod
    def create(prefix: str | None, params: ParameterDict | None, hint: str) -> tuple[str, ParameterDict]:
        """The full prefix and the parameter dict of a new block."""
        outer = _open.scopes[-1][0] if _open.scopes else _TOP_LEVEL
        if prefix is None and outer._active:
            prefix = f"{hint}{outer._counter[hint]}_"
            outer._counter[hint] += 1
        elif prefix is None:
            prefix = NameManager.current.get(None, hint) + "_"
        if params is None:
            return outer._prefix + prefix, ParameterDict(outer._params.prefix + prefix, outer._params._shared)
        return outer._prefix + prefix, ParameterDict(params.prefix, params)

    def __enter__(self) -> Self:
        if self._active:
            _open.scopes.append((self, Prefix(self._prefix).__enter__()))
        return self

    def __exit__(self, *exception: object) -> None:
        if self._active:
            _open.scopes.pop()[1].__exit__(None, None, None)


_TOP_LEVEL = _BlockScope(SimpleNamespace(prefix="", _empty_prefix=True, _params=ParameterDict()))

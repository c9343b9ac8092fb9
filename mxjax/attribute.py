"""Attributes for all the symbols that a block of code creates."""

from collections import defaultdict
from collections.abc import Mapping
from typing import ClassVar, Self

from mxjax._core.thread_defaults import Scope

__all__ = ["AttrScope"]


class AttrScope(Scope):
    """Within `with AttrScope(lr_mult="0.1"):`, new symbols get these attributes and the outer scopes'."""

    _subgraph_names: ClassVar[defaultdict[str, int]] = defaultdict(int)
    """How many bodies of control flow have had each name."""

    def __init__(self, **kwargs: str) -> None:
        for key, value in kwargs.items():
            if not isinstance(value, str):
                raise ValueError(f"attribute {key} must be a string, not {value!r}")
        self._own = self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """The scope's attributes, overridden by `attr`."""
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> Self:
        self._attr = AttrScope.current.get(self._own)
        return super().__enter__()


AttrScope._start()

"""Nested lists of arrays or symbols, as the bodies of control flow take and return them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax

Item = TypeVar("Item")


def flatten(nested: Any, kind: type[Item], role: str) -> tuple[list[Item], Callable[[Sequence[Any]], Any]]:
    """The items in order, and a function that nests as many others likewise. Tuples and None become lists."""

    def as_lists(item: Any) -> Any:
        if item is None or isinstance(item, list | tuple):
            return list(map(as_lists, item or ()))
        if not isinstance(item, kind):
            raise AssertionError(
                f"{role} must be a {kind.__name__} or nested lists of them, not {type(item).__name__}"
            )
        return item

    items, structure = jax.tree.flatten(as_lists(nested), is_leaf=lambda item: not isinstance(item, list))
    return items, lambda others: jax.tree.unflatten(structure, others)


def spread(function: Callable[..., Any], arguments: Any) -> Any:
    """Call a function on a list of arguments, or on a lone one."""
    return function(*arguments) if isinstance(arguments, list) else function(arguments)

"""Registration of operators that share their facts, or that a factory makes."""

from collections.abc import Callable
from typing import Any, Protocol

from mxjax._core.operator.registry import Function, operator


class Decorator(Protocol):
    def __call__(self, name: str, *aliases: str, **facts: Any) -> Callable[[Function], Function]: ...


def family(*, public: bool = False, **shared: Any) -> Decorator:
    """`operator`, with these facts as defaults. With `public`, each name `_x` has the alias `x`."""
    return lambda name, *aliases, **facts: operator(name, *[name[1:]] * public, *aliases, **(shared | facts))


def register(
    function: Function, names: str, doc: str, *, example: tuple[str, str] | None = None, **facts: Any
) -> Function:
    """Register `function` under the space-separated `names`, and give it its own name and docstring.

    `example` is an expression and what it prints, which end the docstring as a doctest.
    """
    if example:
        doc = f"{doc.rstrip()}\n\nExamples:\n    >>> {example[0]}\n    {example[1]}\n"
    name, *aliases = names.split()
    function.__name__ = function.__qualname__ = name.removeprefix("_contrib").removeprefix("_")
    function.__doc__ = doc
    return operator(name, *aliases, **facts)(function)

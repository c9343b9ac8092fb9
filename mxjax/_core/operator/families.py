"""Registration of the operators that a factory makes, such as `sin = unary("sin", ...)`."""

from typing import Any

from mxjax._core.operator.registry import Function, operator


def register(function: Function, names: str, doc: str, **facts: Any) -> Function:
    """Register `function` under the space-separated `names`, and give it its own name and docstring."""
    name, *aliases = names.split()
    function.__name__ = function.__qualname__ = name.removeprefix("_contrib").removeprefix("_")
    function.__doc__ = doc
    return operator(name, *aliases, **facts)(function)

"""Passing between classic arrays or symbols and those of `mx.np`, so that one body of code serves both."""

import functools
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from mxjax._core.scopes import numpy_arrays
from mxjax.base import BadTypeError


def is_numpy(value: Any) -> bool:
    """Whether it is an array or a symbol of `mx.np`."""
    return getattr(type(value), "_is_numpy", False)


def _mapped(convert: Callable[[Any], Any], value: Any) -> Any:
    kind = type(value)
    if kind is list or kind is tuple:
        return kind([_mapped(convert, item) for item in value])
    if kind is dict:
        return {key: _mapped(convert, item) for key, item in value.items()}
    return convert(value) if hasattr(kind, "_is_numpy") else value


def as_classic(value: Any) -> Any:
    """Nested values, with a classic view of each array or symbol."""
    return _mapped(lambda item: item.as_nd_ndarray(), value)


def as_numpy(value: Any) -> Any:
    """Nested values, with an `mx.np` view of each array or symbol."""
    return _mapped(lambda item: item.as_np_ndarray(), value)


def in_mode(value: Any) -> Any:
    """Nested classic values as they are, or in NumPy mode as `as_numpy` gives them."""
    return as_numpy(value) if numpy_arrays.value else value


def require_numpy(value: Any, role: str) -> None:
    """Raise if there is a classic array or symbol among nested values."""
    if isinstance(value, list | tuple):
        for item in value:
            require_numpy(item, role)
    elif not getattr(type(value), "_is_numpy", True):
        raise _not_numpy(value, role)


def _not_numpy(value: Any, role: str) -> BadTypeError:
    return BadTypeError(
        f"in NumPy mode, {role} must be mx.np arrays or symbols, not {type(value).__name__}; "
        "convert with as_np_ndarray(), or call npx.reset_np()"
    )


def _classic_input(value: Any) -> Any:
    if not value._is_numpy:
        raise _not_numpy(value, "a layer's inputs and parameters")
    return value.as_nd_ndarray()


def _argument(value: Any) -> Any:
    if type(value) is FunctionType:  # the body of a loop
        return lambda *args: as_classic(value(*as_numpy(args)))
    return _mapped(_classic_input, value)


class OnNumpy:
    """`nd`, `sym` or one of their modules, with functions that take and give `mx.np` arrays or symbols."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.module, name)
        if isinstance(member, ModuleType):
            member = OnNumpy(member)
        elif isinstance(member, FunctionType):
            member = _on_numpy(member)
        setattr(self, name, member)
        return member

    @staticmethod
    def broadcast_mul(lhs: Any, rhs: Any) -> Any:
        """With NumPy's promotion, so that a loss can be weighted by a mask."""
        return lhs * rhs


def _on_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    def converting(*args: Any, **kwargs: Any) -> Any:
        result = function(*map(_argument, args), **{key: _argument(value) for key, value in kwargs.items()})
        is_group = hasattr(result, "list_outputs") and len(result) > 1
        return as_numpy(list(result) if is_group else result)

    return converting


_cached = functools.cache(OnNumpy)


def namespace_in_mode(F: Any) -> Any:
    """`nd` or `sym` as it is, or in NumPy mode as an `OnNumpy`."""
    return _cached(F) if numpy_arrays.value and isinstance(F, ModuleType) else F

"""MXNet's utilities, and the switches of its two NumPy modes: that of shapes and that of arrays."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

from mxjax import context
from mxjax._core import jax_compat
from mxjax._core.errors import require
from mxjax._core.scopes import numpy_arrays, numpy_shapes
from mxjax.base import BadTypeError, BadValueError

__all__ = [
    "is_np_shape",
    "is_np_array",
    "set_np_shape",
    "set_np",
    "reset_np",
    "np_shape",
    "np_array",
    "use_np",
    "use_np_shape",
    "use_np_array",
    "get_gpu_count",
    "get_gpu_memory",
    "get_cuda_compute_capability",
    "getenv",
    "setenv",
    "set_module",
    "np_ufunc_legal_option",
    "wrap_np_unary_func",
    "wrap_np_binary_func",
]

Decorated = TypeVar("Decorated")

_ALL_THREADS = 2
_UFUNC_DEFAULTS = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}


def is_np_shape() -> bool:
    """Whether this thread has NumPy's shapes, where 0 is a length, () a scalar's shape and -1 unknown."""
    return numpy_shapes.value


def is_np_array() -> bool:
    """Whether Gluon and `mx.image` make `mx.np` arrays in this thread."""
    return numpy_arrays.value


def _require_shapes_for_arrays(shape: int, array: bool) -> None:
    if array and not shape:
        raise BadValueError("NumPy arrays need NumPy shapes; npx.reset_np() switches both off")


def set_np_shape(active: int) -> bool:
    """Switch NumPy's shapes on or off for this thread, or with 2 on for all. Returns the previous state."""
    require(active in (False, True, _ALL_THREADS), f"set_np_shape takes True, False or 2, not {active!r}")
    _require_shapes_for_arrays(active, is_np_array())
    previous = is_np_shape()
    if not active or active == _ALL_THREADS:
        jax_compat.set_default(numpy_shapes, bool(active))
    numpy_shapes(bool(active)).__enter__()  # JAX has no other way to set one thread's value
    return previous


def set_np(shape: int = True, array: bool = True) -> None:
    """Switch NumPy's shapes and arrays on or off for this thread. The arrays need the shapes."""
    _require_shapes_for_arrays(shape, array)
    numpy_arrays.value = bool(array)
    set_np_shape(shape)


def reset_np() -> None:
    """Return to classic shapes and arrays."""
    set_np(False, False)


class _NumpyShapeScope:
    def __init__(self, is_np_shape: bool) -> None:
        self._active = bool(is_np_shape)

    def __enter__(self) -> Self:
        _require_shapes_for_arrays(self._active, is_np_array())
        self._scope = numpy_shapes(self._active)
        self._scope.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._scope.__exit__(*error)


class _NumpyArrayScope:
    def __init__(self, is_np_array: bool) -> None:
        self._is_np_array = bool(is_np_array)

    def __enter__(self) -> Self:
        self._outer, numpy_arrays.value = numpy_arrays.value, self._is_np_array
        return self

    def __exit__(self, *error: object) -> None:
        numpy_arrays.value = self._outer


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[Any]:
    """A scope with NumPy's shapes, which allow empty and 0-d arrays, or else with classic ones."""
    return _NumpyShapeScope(active)


def np_array(active: bool = True) -> contextlib.AbstractContextManager[Any]:
    """A scope in which Gluon and `mx.image` make `mx.np` arrays, or else classic ones."""
    return _NumpyArrayScope(active)


def _within(scope: Callable[[], contextlib.AbstractContextManager[Any]], target: Any) -> Any:
    """A function that runs in a scope, or a class whose methods and properties do, the inherited ones too."""
    if isinstance(target, type):
        members = {name: member for base in target.__mro__[::-1] for name, member in vars(base).items()}
        for name, member in members.items():
            if isinstance(member, property) and member.fget:
                setattr(target, name, member.getter(_within(scope, member.fget)))
            elif isinstance(member, staticmethod | classmethod) and inspect.isfunction(member.__func__):
                setattr(target, name, type(member)(_within(scope, member.__func__)))
            elif inspect.isfunction(member):
                setattr(target, name, _within(scope, member))
        return target
    if not callable(target):
        raise BadTypeError(f"only a function or a class can be decorated, not {type(target).__name__}")

    @functools.wraps(target)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        with scope():
            return target(*args, **kwargs)

    return scoped


def use_np_shape(func: Decorated) -> Decorated:
    """Decorate a function or a class, so that it runs with NumPy's shapes."""
    return _within(np_shape, func)


def use_np_array(func: Decorated) -> Decorated:
    """Decorate a function or a class, so that it runs in `np_array()`."""
    return _within(np_array, func)


def use_np(func: Decorated) -> Decorated:
    """Decorate a function or a class, so that it runs with NumPy's shapes and arrays."""
    return use_np_shape(use_np_array(func))


def np_ufunc_legal_option(key: str, value: Any) -> bool:
    """Whether NumPy's ufuncs have this option, and it can have this value."""
    if key == "dtype":
        try:
            return np.dtype(value).kind in "biuf"
        except TypeError:
            return False
    if key == "casting":
        return value in ("no", "equiv", "safe", "same_kind", "unsafe")
    return key == "where" or (key in _UFUNC_DEFAULTS and isinstance(value, type(_UFUNC_DEFAULTS[key])))


def require_ufunc_defaults(function: str, options: dict[str, Any]) -> None:
    """MXNet knows the options of NumPy's ufuncs, but implements only their defaults."""
    for key, value in options.items():
        if not np_ufunc_legal_option(key, value):
            raise BadTypeError(f"{function}: {key}={value!r:.60} is not an option")
        if type(value) is not type(_UFUNC_DEFAULTS[key]) or value != _UFUNC_DEFAULTS[key]:
            raise NotImplementedError(f"{function}: {key}={value!r:.60} is not implemented, as in MXNet")


def wrap_np_unary_func(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function of arrays and `out`, so that it also takes a ufunc's options at their defaults."""

    @functools.wraps(func)
    def checked(*args: Any, **kwargs: Any) -> Any:
        options = {key: kwargs.pop(key) for key in _UFUNC_DEFAULTS if key in kwargs}
        require_ufunc_defaults(func.__name__, options)
        return func(*args, **kwargs)

    return checked


wrap_np_binary_func = wrap_np_unary_func


def get_gpu_count() -> int:
    """How many GPUs JAX finds on this machine."""
    return context.num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The free and the total bytes of JAX's memory pool on a GPU."""
    return context.gpu_memory_info(gpu_dev_id)


def get_cuda_compute_capability(ctx: context.Context) -> int:
    """A GPU's compute capability without its point: 90 for 9.0."""
    require(ctx.jax_device.platform == "gpu", f"{ctx} is not a GPU")
    return int(ctx.jax_device.compute_capability.replace(".", ""))


def getenv(name: str) -> str | None:
    """The value of an environment variable, or None."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Set an environment variable, or with None remove it."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def set_module(module: str | None) -> Callable[[Decorated], Decorated]:
    """A decorator that sets `__module__`."""

    def decorate(decorated: Decorated) -> Decorated:
        if module is not None:
            decorated.__module__ = module
        return decorated

    return decorate

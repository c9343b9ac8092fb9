"""MXNet's utilities. Of its two NumPy modes, that of shapes can be switched on, and that of arrays cannot."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, TypeVar

from mxjax import context
from mxjax._core.errors import require
from mxjax._core.scopes import numpy_shapes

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
]

Decorated = TypeVar("Decorated")

_NO_NUMPY = "mxjax lacks MXNet's NumPy arrays (mx.np, np_array); jax.numpy accepts an NDArray"


def is_np_shape() -> bool:
    """Whether this thread has NumPy's shapes, where 0 is a length, () a scalar's shape and -1 unknown."""
    return numpy_shapes.value


def is_np_array() -> bool:
    """False: arrays are always `nd.NDArray`."""
    return False


def set_np_shape(active: bool) -> bool:
    """Switch NumPy's shapes on or off for this thread. Returns the previous state."""
    require(active in (False, True), f"set_np_shape takes True or False, not {active!r}")
    previous = is_np_shape()
    numpy_shapes(bool(active)).__enter__()  # JAX has no other way to set one thread's value
    return previous


def set_np(shape: bool = True, array: bool = True) -> None:
    """Switch NumPy's shapes on or off. Raises unless `array` is False."""
    require(not array, _NO_NUMPY)
    set_np_shape(shape)


def reset_np() -> None:
    """Return to classic shapes."""
    set_np_shape(False)


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A scope with NumPy's shapes, which allow empty and 0-d arrays, or else with classic ones."""
    return numpy_shapes(bool(active))


class _NumpyArrayScope:
    def __init__(self, is_np_array: bool) -> None:
        self._is_np_array = is_np_array

    def __enter__(self) -> None:
        require(not self._is_np_array, _NO_NUMPY)

    def __exit__(self, *error: object) -> None:
        return None


def np_array(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A scope with classic arrays. If `active`, entering it raises."""
    return _NumpyArrayScope(active)


def _within(scope: Callable[[], contextlib.AbstractContextManager[None]], target: Any) -> Any:
    """A function that runs in a scope, or a class whose own methods and properties do."""
    if isinstance(target, type):
        for name, member in list(vars(target).items()):
            if isinstance(member, property) and member.fget:
                setattr(target, name, member.getter(_within(scope, member.fget)))
            elif inspect.isfunction(member):
                setattr(target, name, _within(scope, member))
        return target
    if not callable(target):
        raise TypeError(f"only a function or a class can be decorated, not {type(target).__name__}")

    @functools.wraps(target)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        with scope():
            return target(*args, **kwargs)

    return scoped


def use_np_shape(func: Decorated) -> Decorated:
    """Decorate a function or a class, so that it runs with NumPy's shapes."""
    return _within(np_shape, func)


def use_np(func: Decorated) -> Decorated:
    """Decorate a function or a class that needs `mx.np`. Calling it raises; the rest of its module works."""
    return _within(np_array, func)


use_np_array = use_np


def get_gpu_count() -> int:
    """How many GPUs JAX finds on this machine."""
    return context.num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The free and the total bytes of JAX's memory pool on a GPU."""
    return context.gpu_memory_info(gpu_dev_id)


def get_cuda_compute_capability(ctx: context.Context) -> int:
    """A GPU's compute capability without its point: 90 for 9.0."""
    require(ctx.device_type == "gpu", f"{ctx} is not a GPU")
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

"""MXNet's utilities. Its NumPy modes can be asked about and switched off, but not switched on."""

import contextlib
import os
from collections.abc import Callable
from typing import TypeVar

from mxjax import context
from mxjax.errors import require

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


def is_np_shape() -> bool:
    """False: operators follow MXNet's classic shape rules, where 0 means unknown."""
    return False


def is_np_array() -> bool:
    """False: arrays are always `nd.NDArray`."""
    return False


def set_np(shape: bool = True, array: bool = True) -> None:
    """Raise, unless both modes are being switched off."""
    require(
        not (shape or array),
        "mxjax lacks MXNet's NumPy modes (mx.np, np_shape, np_array); jax.numpy accepts an NDArray",
    )


def reset_np() -> None:
    """Switch both NumPy modes off, as they always are."""


def set_np_shape(active: bool) -> bool:
    """Raise if `active`. Otherwise return the previous state, False."""
    set_np(shape=active, array=False)
    return False


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A scope with classic shapes. Raises if `active`."""
    set_np(shape=active, array=False)
    return contextlib.nullcontext()


def np_array(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A scope with classic arrays. Raises if `active`."""
    set_np(shape=False, array=active)
    return contextlib.nullcontext()


def use_np(func: Decorated) -> Decorated:
    """Raise: this decorator would switch the NumPy modes on."""
    set_np()
    return func


use_np_shape = use_np_array = use_np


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

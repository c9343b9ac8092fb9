"""Contexts: MXNet's labels for devices."""

import functools
import re
import threading
from collections.abc import Collection
from typing import Any, ClassVar

from mxjax._core.cluster.launcher import local_rank
from mxjax._core.errors import MXNetError, require
from mxjax._core.runtime.devices import accelerators, devices_of
from mxjax.base import BadValueError

__all__ = ["Context", "cpu", "cpu_pinned", "gpu", "num_gpus", "gpu_memory_info", "current_context"]


class _HasDefault(type):
    @property
    def default_ctx(cls) -> "Context":
        """This thread's default context."""
        return current_context()

    @default_ctx.setter
    def default_ctx(cls, ctx: "Context") -> None:
        _scopes.value = ctx


class Context(metaclass=_HasDefault):
    """A device, such as `cpu(0)` or `gpu(1)`. In a `with` block it is the default for new arrays."""

    devtype2str: ClassVar[dict[int, str]] = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar[dict[str, int]] = {name: code for code, name in devtype2str.items()}
    _default_ctx: ClassVar["_Scopes"]

    def __init__(self, device_type: "str | Context", device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in self.devstr2type:
            raise BadValueError(f"unknown device type {device_type!r}: use {', '.join(self.devstr2type)}")
        self.device_typeid: int = self.devstr2type[device_type]
        self.device_id: int = device_id

    @property
    def default_ctx(self) -> "Context":
        return current_context()

    @property
    def device_type(self) -> str:
        return self.devtype2str[self.device_typeid]

    @property
    def _is_cpu(self) -> bool:
        return self.device_typeid != 2

    @property
    def jax_device(self) -> Any:
        """The `jax.Device` that holds this context's arrays. Raises for a GPU that is not there."""
        return _device(self.device_typeid == 2, self.device_id)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and self.device_typeid == other.device_typeid
            and self.device_id == other.device_id
        )

    def __hash__(self) -> int:
        return hash((self.device_typeid, self.device_id))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> "Context":
        _scopes.outer.append(_scopes.value)
        _scopes.value = self
        return self

    def __exit__(self, *exception: object) -> None:
        _scopes.value = _scopes.outer.pop()

    def empty_cache(self) -> None:
        """A hint with no effect: JAX keeps its memory pool until the process ends."""


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.value = Context("cpu")
        self.outer: list[Context] = []


_scopes = Context._default_ctx = _Scopes()


@functools.lru_cache(maxsize=256)
def _device(is_gpu: bool, index: int) -> Any:
    if not is_gpu:
        devices = devices_of("cpu")
        require(
            devices,
            f"this call needs JAX's CPU back end for cpu({index}); "
            "add it to JAX_PLATFORMS, as in JAX_PLATFORMS=cuda,cpu, or unset that",
        )
        return devices[index % len(devices)]
    if index and num_gpus() == 1 and index == local_rank():  # a launcher's worker sees only its own GPU
        index = 0
    require(0 <= index < num_gpus(), f"there is no gpu({index}): JAX finds {num_gpus()} GPUs")
    return accelerators()[index]


def context_of(device: Any) -> Context:
    """The context of a `jax.Device`."""
    kind, devices = ("cpu", devices_of("cpu")) if device.platform == "cpu" else ("gpu", accelerators())
    require(device in devices, f"MXNet has no context for the device {device}")
    return Context(kind, devices.index(device))


def holds(ctx: Context, devices: Collection[Any]) -> bool:
    """Whether a context's device is one of these. A context that has no device is not an error."""
    try:
        return ctx.jax_device in devices
    except MXNetError:
        return False


def as_context(ctx: "Context | str | None") -> Context:
    """A context from itself or its text (`"gpu(1)"`). None and "" give the current one."""
    if isinstance(ctx, Context):
        return ctx
    if ctx is None or ctx == "":
        return _scopes.value
    match = re.fullmatch(r"(\w+)\((\d+)\)", ctx) if isinstance(ctx, str) else None
    if not match:
        raise BadValueError(f"ctx must be a context such as cpu(0), not {ctx!r}")
    return Context(match[1], int(match[2]))


def cpu(device_id: int = 0) -> Context:
    """A CPU context. Numbers past JAX's CPU devices wrap around, so any number works."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """A CPU context under MXNet's label for page-locked memory. JAX stages transfers by itself."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A GPU context, or on a TPU host a TPU's. Putting an array there raises if JAX has no such device."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs, or else TPUs, JAX finds on this machine."""
    return len(accelerators())


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total bytes of JAX's memory pool on a GPU."""
    statistics = gpu(device_id).jax_device.memory_stats()
    require(statistics and "bytes_limit" in statistics, f"JAX keeps no memory pool on gpu({device_id})")
    return statistics["bytes_limit"] - statistics["bytes_in_use"], statistics["bytes_limit"]


def current_context() -> Context:
    """The context of this thread's innermost `with` block, or `cpu(0)`."""
    return _scopes.value

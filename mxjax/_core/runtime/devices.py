"""Devices, and moving values between them and NumPy.

A value is a dense array, or a `CSR` or `RowSparse` of them. On the CPU its arrays may be NumPy's, which
nobody writes to while anything else refers to them.

On a host with an accelerator, JAX's default device is not the CPU, and JAX reserves most of a GPU's memory at
its first allocation there. So whatever may make a JAX array runs inside `working_on` or `beside`.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.arrays import x64_scope
from mxjax._core.errors import MXNetError
from mxjax._core.runtime import fork
from mxjax._core.sparse.arrays import Sparse

_ALIGNMENT = 64  # bytes; XLA takes over memory so aligned without a copy


class Device(Protocol):
    """Where a call runs. A `Context` is one."""

    @property
    def _is_cpu(self) -> bool: ...

    @property
    def jax_device(self) -> Any: ...


class _WithArguments(NamedTuple):
    is_cpu: bool
    jax_device: None = None

    @property
    def _is_cpu(self) -> bool:
        return self.is_cpu


ANYWHERE, ANY_CPU = _WithArguments(False), _WithArguments(True)
"""Wherever JAX would run a function of the arguments. The second says that this is one CPU device."""


def devices_of(platform: str) -> list[Any]:
    """This process's devices on a platform. There are none if JAX lacks that back end."""
    try:
        return jax.local_devices(backend=platform)
    except RuntimeError:
        return []


def accelerators() -> list[Any]:
    """This process's GPUs, or else its TPUs, or else the devices of a plugin that is JAX's default."""
    found = devices_of("gpu") or devices_of("tpu")
    return found or [device for device in jax.local_devices() if device.platform != "cpu"]


def device_of(value: Any) -> Any:
    """The one device that holds a value. None for NumPy's, and for one that is traced or sharded."""
    array = value.values if isinstance(value, Sparse) else value
    if isinstance(array, np.ndarray | np.generic | jax_compat.Tracer):
        return None
    devices = array.sharding.device_set
    return next(iter(devices)) if len(devices) == 1 else None


_UNCHANGED = contextlib.nullcontext()


def working_on(jax_device: Any) -> contextlib.AbstractContextManager[Any]:
    """A scope in which JAX makes its constants, keys and input-free results on a device, unless None."""
    if jax_device is None or jax_device is jax_compat.default_device():
        return _UNCHANGED
    return jax.default_device(jax_device)


def tracing_on_cpu() -> contextlib.AbstractContextManager[Any]:
    """A scope that keeps the constants of a trace off any accelerator. It does not start XLA."""
    if jax_compat.has_started():
        return working_on(next(iter(devices_of("cpu")), None))
    return jax.default_device("cpu") if jax_compat.may_use_cpu() else _UNCHANGED


def beside(value: Any, *dtypes: Any) -> contextlib.AbstractContextManager[Any]:
    """The scope for `jax.numpy` calls on a value: on its device, and exact in its dtype and in `dtypes`."""
    placed = working_on(device_of(value))
    if placed is _UNCHANGED or jax_compat.is_tracing():
        return x64_scope(value.dtype, *dtypes)
    return _both(placed, x64_scope(value.dtype, *dtypes))


@contextlib.contextmanager
def _both(first: Any, second: Any) -> Iterator[None]:
    with first, second:
        yield


def committed(results: Any, jax_device: Any) -> Any:
    """A program's results, tied to its device. They are not if it read no input that was."""
    for result in results if jax_device else ():
        if result is not None:  # the first speaks for all
            if getattr(result, "committed", True):
                break
            return jax.tree.map(lambda x: to_device(x, jax_device), results)
    return results


def is_on_host(value: Any) -> bool:
    """Whether NumPy holds a value."""
    return type(value.values if isinstance(value, Sparse) else value) is np.ndarray


def is_on_one_cpu(value: Any) -> bool:
    """Whether NumPy can read a value where it is."""
    array = value.values if isinstance(value, Sparse) else value
    if type(array) is np.ndarray:
        return True
    return not isinstance(array, jax_compat.Tracer) and jax_compat.is_one_cpu(array.sharding)


def wait_for(value: Any) -> Any:
    """`value`, once it has been computed. Reading one that XLA failed to allocate would end the process."""
    if type(value) is np.ndarray:
        return value
    try:
        return value.block_until_ready() if hasattr(value, "sharding") else jax.block_until_ready(value)
    except jax.errors.JaxRuntimeError as error:
        raise MXNetError(f"XLA could not compute the array: {error}") from error


def to_host(value: Any) -> Any:
    """A value in NumPy arrays. On the CPU they share its memory."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, Sparse):
        return value if value._on_host else jax.tree.map(to_host, value)
    return np.asarray(wait_for(value))


def to_device(value: Any, jax_device: Any) -> Any:
    """A value in JAX arrays, with 64-bit dtypes kept exact. It may share the memory of a NumPy array."""
    if fork.lacks_xla:  # XLA would wait for ever for a thread to do the copy
        value = jax.tree.map(lambda x: _aligned(to_host(x)), value)
    with jax_compat.outside_traces(), x64_scope(value.dtype):
        try:
            return jax.device_put(value, jax_device)
        except jax.errors.JaxRuntimeError as error:
            raise MXNetError(f"XLA could not copy an array to {jax_device}: {error}") from error


def _aligned(array: np.ndarray) -> np.ndarray:
    room = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % _ALIGNMENT)
    copy[...] = array
    return copy


def move_to_device(values: list[Any], device: Device) -> None:
    """Replace the NumPy values in a list, so that its owner can keep the copies for the next call."""
    for i, value in enumerate(values):
        if is_on_host(value) and device.jax_device is not None:
            values[i] = to_device(value, device.jax_device)

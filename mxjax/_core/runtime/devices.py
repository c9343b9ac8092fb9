"""Moving values between NumPy and JAX.

A value is a dense array, or a `CSR` or `RowSparse` of them. On the CPU its arrays may be NumPy's, which
nobody writes to while anything else refers to them.
"""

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
        return jax.device_put(value, jax_device)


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

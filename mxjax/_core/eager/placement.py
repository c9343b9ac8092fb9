"""Putting values on devices, with 64-bit dtypes kept exact. Nothing here compiles on the CPU."""

import contextlib
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Shape, x64_scope
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.attributes import DTYPE_NAMES
from mxjax._core.sparse.arrays import KINDS
from mxjax.base import BadTypeError, BadValueError
from mxjax.context import Context

_DTYPES = frozenset(map(np.dtype, DTYPE_NAMES))
_SMALL = 4096


def as_dtype(dtype: Any) -> np.dtype:
    """A dtype that MXNet has. None is float32."""
    with contextlib.suppress(TypeError):
        if (found := np.dtype("float32" if dtype is None else dtype)) in _DTYPES:
            return found
    raise BadTypeError(f"dtype must be one of {', '.join(DTYPE_NAMES)}, not {dtype!r}")


def place(value: Any, ctx: Context) -> Any:
    """`value` on a context's device. A NumPy array may be shared, so the caller must give it up."""
    if is_tracing():  # the transformation's caller chooses the device
        return jax.tree.map(jnp.asarray, value)
    if value.dtype.itemsize < 8:
        return jax.device_put(value, ctx.jax_device)
    with jax.enable_x64(True):
        return jax.device_put(value, ctx.jax_device)


def host_copy(source: Any, dtype: np.dtype) -> np.ndarray:
    """A new NumPy array with the items of `source`, cast as C does."""
    try:
        array = np.asarray(source)
        if array.dtype.kind not in "biufV" and not (array.dtype == object and None not in array):
            raise TypeError(f"its items are of type {array.dtype}")
        with np.errstate(invalid="ignore", over="ignore"):
            return array.astype(dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise BadTypeError(f"cannot make an array from {source!r:.60}: {error}") from None


def filled(shape: Shape, dtype: np.dtype, number: Any, ctx: Context) -> jax.Array:
    """An array with one number in every place."""
    item = host_copy(number, dtype)
    if is_tracing():
        return jnp.full(shape, item, jax.dtypes.canonicalize_dtype(dtype))
    if math.prod(shape) <= _SMALL:
        return _small_constant(shape, dtype, item.tobytes(), ctx)
    if ctx.device_type != "gpu":
        return place(np.full(shape, item, dtype), ctx)
    with x64_scope(dtype):
        return jnp.full(shape, item, dtype, device=ctx.jax_device)


def zeros_stored_as(stype: str, shape: Shape, dtype: np.dtype, ctx: Context) -> Any:
    """An array of zeros in a storage type."""
    if stype == "default":
        return filled(shape, dtype, 0, ctx)
    if stype not in KINDS:
        raise BadValueError(f"stype must be 'default', 'row_sparse' or 'csr', not {stype!r}")
    with x64_scope(dtype):
        return place(KINDS[stype].zeros(shape, dtype), ctx)


@functools.lru_cache(maxsize=256)
def _small_constant(shape: Shape, dtype: np.dtype, item: bytes, ctx: Context) -> jax.Array:
    return place(np.full(shape, np.frombuffer(item, dtype)[0], dtype), ctx)

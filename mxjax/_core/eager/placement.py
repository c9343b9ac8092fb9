"""Putting values on devices, with 64-bit dtypes kept exact. Nothing here compiles on the CPU."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Shape, is_64_bit
from mxjax._core.cache import Cache
from mxjax._core.errors import MXNetError
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.attributes import DTYPE_NAMES
from mxjax._core.runtime import fork
from mxjax._core.runtime.backends import without_float_warnings
from mxjax._core.runtime.compiling import Compiled
from mxjax._core.runtime.devices import beside, is_on_host, is_on_one_cpu, to_device, to_host, working_on
from mxjax._core.sparse.arrays import KINDS, as_storage, storage_of, zeros_on_host
from mxjax.base import BadTypeError, BadValueError
from mxjax.context import Context, holds

_DTYPES = frozenset(map(np.dtype, DTYPE_NAMES))
_SMALL = 4096
_WORTH_COMPILING = 32 << 20  # bytes that one shape may have copied from the host
_fills = Cache(1024)


def as_dtype(dtype: Any) -> np.dtype:
    """A dtype that MXNet has. None is float32."""
    try:
        if (found := np.dtype("float32" if dtype is None else dtype)) in _DTYPES:
            return found
    except (TypeError, ValueError):
        if not isinstance(dtype, type) and hasattr(dtype, "dtype"):  # as old NumPy did, take an array's
            return as_dtype(dtype.dtype)
    raise BadTypeError(f"dtype must be one of {', '.join(DTYPE_NAMES)}, not {dtype!r}")


def place(value: Any, ctx: Context) -> Any:
    """`value` on a context's device. A NumPy array is not copied, so the caller must give it up."""
    if is_tracing():  # the transformation's caller chooses the device
        return jax.tree.map(jnp.asarray, value)
    if ctx._is_cpu and (is_on_host(value) or fork.lacks_xla or not is_on_one_cpu(value)):
        return to_host(value)
    fork.require_xla("an array on an accelerator")
    return to_device(value, ctx.jax_device)


def moved(value: Any, source: Context, ctx: Context) -> Any:
    """A value from one context in another. Values never change, so on the same device it is shared."""
    if source is ctx or source == ctx:
        return value
    if source._is_cpu and ctx._is_cpu and (is_on_host(value) or source.jax_device is ctx.jax_device):
        return value
    return place(value, ctx)


def stored_as(value: Any, stype: str, ctx: Context) -> Any:
    """A value in a storage type, on a context's device."""
    if storage_of(value) != stype:
        with beside(value):
            value = as_storage(to_host(value) if is_on_one_cpu(value) and not is_tracing() else value, stype)
    return in_context(value, ctx)


def in_context(value: Any, ctx: Context) -> Any:
    """A value from anywhere on a context's device. One that is already there is returned as it is."""
    if is_tracing() or (
        not is_on_host(value) and all(x.committed and holds(ctx, [x.device]) for x in jax.tree.leaves(value))
    ):
        return value
    return place(value, ctx)


def host_copy(source: Any, dtype: np.dtype) -> np.ndarray:
    """A new NumPy array with the items of `source`, cast as C does."""
    try:
        array = np.asarray(source)
        if array.dtype.kind not in "biufV" and not (array.dtype == object and None not in array):
            raise TypeError(f"its items are of type {array.dtype}")
        return without_float_warnings().run(array.astype, dtype, "C")
    except (TypeError, ValueError, OverflowError) as error:
        raise BadTypeError(f"cannot make an array from {source!r:.60}: {error}") from None


def filled(shape: Shape, dtype: np.dtype, number: Any, ctx: Context) -> Any:
    """An array with one number in every place."""
    item = host_copy(number, dtype)
    if is_tracing():
        return jnp.full(shape, item, jax.dtypes.canonicalize_dtype(dtype))
    if ctx._is_cpu:
        try:
            return np.full(shape, item, dtype) if any(item.tobytes()) else np.zeros(shape, dtype)
        except (MemoryError, ValueError) as error:
            raise MXNetError(f"out of memory: {error}") from None
    if math.prod(shape) <= _SMALL:
        return _small_constant(shape, dtype, item.tobytes(), ctx)
    return _fills.obtain((shape, dtype, ctx), _Fill, shape, dtype, ctx)(item)


class _Fill:
    """Makes constants of one type on an accelerator: by copying them from the host, until a program pays."""

    def __init__(self, shape: Shape, dtype: np.dtype, ctx: Context) -> None:
        self._shape, self._ctx, self._size = shape, ctx, math.prod(shape) * dtype.itemsize
        self._budget = _WORTH_COMPILING

        def full(item: jax.Array) -> jax.Array:
            return jnp.broadcast_to(item, shape)

        self._program = Compiled("full", jax.jit(full), is_64_bit(dtype))

    def __call__(self, item: np.ndarray) -> jax.Array:
        self._budget -= self._size
        if self._budget > 0:
            return place(np.full(self._shape, item, item.dtype), self._ctx)
        with working_on(self._ctx.jax_device):
            return self._program(_small_constant((), item.dtype, item.tobytes(), self._ctx))


def zeros_stored_as(stype: str, shape: Shape, dtype: np.dtype, ctx: Context) -> Any:
    """An array of zeros in a storage type."""
    if stype == "default":
        return filled(shape, dtype, 0, ctx)
    if stype not in KINDS:
        raise BadValueError(f"stype must be 'default', 'row_sparse' or 'csr', not {stype!r}")
    return place(zeros_on_host(stype, shape, dtype), ctx)


@functools.lru_cache(maxsize=256)
def _small_constant(shape: Shape, dtype: np.dtype, item: bytes, ctx: Context) -> jax.Array:
    return place(np.full(shape, np.frombuffer(item, dtype)[0], dtype), ctx)

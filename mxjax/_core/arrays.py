"""Dtypes, axes and casts: what operators and the runtime both need to know of arrays."""

import contextlib
import functools
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat, threefry
from mxjax._core.errors import MXNetError, require
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sizes import is_free

Array = jax.Array
Shape = tuple[int, ...]

MAX_LENGTH = 2**22
"""The most positions that an operator lists in a NumPy table, which even shape inference builds."""


@functools.cache
def dtype_name(dtype: Any) -> str:
    """`dtype.name`, which NumPy works out anew each time."""
    return dtype.name


def is_64_bit(dtype: Any) -> bool:
    return np.dtype(dtype).itemsize == 8


def x64_scope(*dtypes: Any) -> contextlib.AbstractContextManager[Any]:
    """JAX's 64-bit scope if one of `dtypes` needs it. Under a user's trace their own flag rules."""
    needed = any(map(is_64_bit, dtypes)) and not jax_compat.is_tracing()
    return jax.enable_x64(True) if needed else contextlib.nullcontext()


def real_dtype(dtype: Any) -> np.dtype:
    """The dtype that JAX gives for `dtype`: 32 bits in place of 64, unless `jax_enable_x64` is on."""
    return jax.dtypes.canonicalize_dtype(jnp.dtype(dtype))


class HasDtype(Protocol):
    @property
    def dtype(self) -> Any: ...


def is_float(array: HasDtype) -> bool:
    return jnp.issubdtype(array.dtype, jnp.floating)


def require_float(*arrays: Array) -> None:
    for array in arrays:
        require(is_float(array), f"needs floating-point input, not {array.dtype}")


def require_length(length: int, what: str) -> None:
    if not is_free(length) and length > MAX_LENGTH:
        raise MXNetError(f"{what} is {length:,}, which is over the limit of {MAX_LENGTH:,}")


def wide_float(dtype: Any) -> np.dtype:
    """The dtype to compute and accumulate in: float32, or float64 for 64-bit data."""
    return real_dtype("float64" if jnp.dtype(dtype).itemsize == 8 else "float32")


def precision(exact: bool = False) -> lax.Precision | None:
    """What a product asks for: TF32 on a GPU and three bfloat16 passes on a TPU, or the user's choice.

    An `exact` product is always in full float32, as every product on a CPU is.
    """
    if exact:
        return lax.Precision.HIGHEST
    return None if jax_compat.matmul_precision() else lax.Precision.HIGH


def normalize_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank


def at_least_vector(shape: Shape) -> Shape:
    """`shape`, but with classic shapes (1,) in place of ()."""
    return shape or (() if numpy_shapes.value else (1,))


def convert(array: Any, dtype: Any) -> Array:
    """Cast as C does: a float truncates towards zero, and wraps around in a narrow integer."""
    dtype = real_dtype(dtype)
    if isinstance(array, float) and jnp.issubdtype(dtype, jnp.integer) and abs(array) < 2**31:
        array = int(array)  # before JAX rounds it to float32
    array = jnp.asarray(array)
    if not (is_float(array) and jnp.issubdtype(dtype, jnp.integer)):
        return array.astype(dtype)
    whole = np.dtype("int64" if dtype.itemsize == 8 else "int32")
    array = array.astype(wide_float(array.dtype))
    fits = jnp.abs(array) < 2.0 ** (8 * whole.itemsize - 1)
    return jnp.where(fits, array.astype(whole), jnp.asarray(np.iinfo(whole).min, whole)).astype(dtype)


def convert_on_host(array: np.ndarray, dtype: Any) -> np.ndarray:
    """`convert`, in NumPy."""
    dtype = np.dtype(dtype)
    if array.dtype.kind not in "fV" or dtype.kind not in "iu":
        return array.astype(dtype, copy=False)
    size = max(dtype.itemsize, 4)
    limit = np.float32(2 ** (8 * size - 1))
    return np.where(np.abs(array) < limit, array, -limit).astype(f"i{size}").astype(dtype, copy=False)


def as_index(array: Array) -> Array:
    """Indices or lengths of any dtype, as integers. Floats truncate, and get a zero gradient."""
    return lax.stop_gradient(array).astype(array.dtype if array.dtype == jnp.int64 else jnp.int32)


def require_key(key: Any) -> None:
    """Raise unless it is a typed random key, or the raw words of one."""
    is_key = isinstance(key, Array | np.ndarray) and (
        key.ndim > 0 or jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)
    )
    if not is_key:
        raise MXNetError(f"key must be a JAX key such as jax.random.key(0), not {key!r:.60}")


def as_key(data: Any) -> Any:
    """A typed random key, from one or from its raw words. None stays None."""
    if data is None or jax.dtypes.issubdtype(data.dtype, jax.dtypes.prng_key):
        return data
    return jax.random.wrap_key_data(data, impl="threefry2x32")


def fold_in(key: Any, number: int) -> Any:
    """`jax.random.fold_in`, in NumPy for raw words in NumPy. None stays None."""
    if key is None:
        return None
    return threefry.fold_in(key, number) if type(key) is np.ndarray else jax.random.fold_in(key, number)


def from_caller(value: Any, dtype: Any = None) -> Array:
    """`jnp.asarray`, but on a copy of a NumPy array, which JAX may share, or read after it has returned."""
    return jnp.asarray(np.array(value) if isinstance(value, np.ndarray) else value, dtype)

"""Making arrays: from data, from other libraries' memory, or filled with a pattern."""

import ctypes
import operator
from typing import Any

import jax
import numpy as np

from mxjax._core.arrays import Shape, x64_scope
from mxjax._core.eager import tape
from mxjax._core.eager.cells import Cell
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import as_dtype, filled, host_copy, place, zeros_stored_as
from mxjax._core.errors import require
from mxjax._core.jax_compat import is_tracing, x64_is_on
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import as_single_sparse, as_sparse_on_host, is_sparse
from mxjax.base import BadTypeError, BadValueError
from mxjax.context import Context, as_context, cpu
from mxjax.ndarray.calls import ND
from mxjax.ndarray.ndarray import NDArray

__all__ = [
    "array",
    "empty",
    "zeros",
    "ones",
    "full",
    "eye",
    "arange",
    "linspace",
    "from_numpy",
    "from_dlpack",
    "to_dlpack_for_read",
    "to_dlpack_for_write",
]


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A new array with the given items.

    The dtype is float32 by default, even for NumPy data. An NDArray or a `jax.Array` keeps its own,
    and a `jax.Array` also stays on its device and is not copied. Sparse data, such as a SciPy
    matrix or a `BCOO`, stays sparse and keeps its dtype.
    """
    if not isinstance(source_array, NDArray) and is_sparse(source_array):
        with x64_scope(source_array.dtype):
            value = as_sparse_on_host(source_array) or as_single_sparse(source_array)
        source_array = wrap(place(value, as_context(ctx)), as_context(ctx))
    if isinstance(source_array, jax.Array):
        source_array = wrap(source_array)
        ctx = ctx or source_array.context
    ctx = as_context(ctx)
    if isinstance(source_array, NDArray):
        source_array = source_array.as_nd_ndarray()
        dtype = source_array.dtype if dtype is None else dtype
        return source_array.astype(dtype, copy=False).copyto(ctx)
    return wrap(place(host_copy(source_array, as_dtype(dtype)), ctx), ctx)


def _shape(shape: Any, function: str, smallest: int) -> Shape:
    try:
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise BadTypeError(f"{function}: shape must be a tuple of integers, not {shape!r}") from None
    if min(lengths, default=0) < smallest:
        raise BadValueError(f"{function}: shape {lengths} must have lengths of at least {smallest}")
    return lengths


def _constant(
    function: str,
    shape: Any,
    number: Any,
    ctx: Any,
    dtype: Any,
    stype: str | None = None,
    /,
    out: NDArray | None = None,
    name: Any = None,
    __layout__: str | None = None,
) -> NDArray:
    """What `_zeros`, `_ones` and `_full` give, without compiling for each new shape."""
    shape, dtype = (
        _shape(shape, function, 0 if function == "empty" or numpy_shapes.value else 1),
        as_dtype(dtype),
    )
    ctx = as_context(ctx if out is None else out.context)
    value = zeros_stored_as(stype, shape, dtype, ctx) if stype else filled(shape, dtype, number, ctx)
    if out is None:
        return wrap(value, ctx)
    require(
        (out.shape, out.dtype) == (shape, dtype),
        f"{function}: the result is {dtype}{list(shape)}, but out is {np.dtype(out.dtype)}{list(out.shape)}",
    )
    tape.require_writable(out)
    wrap(value, ctx).copyto(out)
    return out


def empty(shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None) -> NDArray:
    """A new array to be written to. Its items are zeros."""
    return _constant("empty", shape, 0, ctx, dtype, stype)


def zeros(
    shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None, **kwargs: Any
) -> NDArray:
    """An array of zeros, float32 by default."""
    return _constant("zeros", shape, 0, ctx, dtype, stype, **kwargs)


def ones(shape: Any, ctx: Context | None = None, dtype: Any = None, **kwargs: Any) -> NDArray:
    """An array of ones, float32 by default."""
    return _constant("ones", shape, 1, ctx, dtype, **kwargs)


def full(
    shape: Any, val: Any, ctx: Context | None = None, dtype: Any = np.float32, out: NDArray | None = None
) -> NDArray:
    """An array with `val` in every place. Given `out`, that is filled, whatever its shape and dtype."""
    if out is None and isinstance(val, int | float | np.generic):
        return _constant("full", shape, val, ctx, dtype)
    out = empty(shape, ctx, dtype) if out is None else out
    out[:] = val
    return out


def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> NDArray:
    """An N by M matrix with ones on diagonal `k`. With `M=0` it is square."""
    return ND.invoke("_eye", N=N, M=M, k=k, ctx=ctx, dtype=as_dtype(dtype), **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = np.float32,
) -> NDArray:
    """The numbers from `start` up to but not including `stop`, each `repeat` times.

    Without `stop`, they run from 0 to `start`. `infer_range` has a meaning only for symbols.
    """
    return ND.invoke(
        "_arange", start=start, stop=stop, step=step, repeat=repeat, ctx=ctx, dtype=as_dtype(dtype)
    )


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = np.float32,
) -> NDArray:
    """`num` evenly spaced numbers from `start` to `stop`, which is left out unless `endpoint`."""
    return ND.invoke(
        "_linspace", start=start, stop=stop, num=num, endpoint=endpoint, ctx=ctx, dtype=as_dtype(dtype)
    )


def from_numpy(ndarray: np.ndarray, zero_copy: bool = True, array_cls: type[NDArray] = NDArray) -> NDArray:
    """An array on the CPU with the items and the dtype of a NumPy array.

    With `zero_copy` it shares the memory until either is written to, and the NumPy array becomes read-only.
    """
    dtype = as_dtype(ndarray.dtype)
    if zero_copy and not ndarray.flags.c_contiguous:
        raise BadValueError("from_numpy with zero_copy needs a C-contiguous array")
    if zero_copy:
        ndarray.flags.writeable = False
    return array_cls(Cell(place(np.asarray(ndarray) if zero_copy else host_copy(ndarray, dtype), cpu())))


class _Capsule:
    """A bare DLPack capsule, as MXNet passes them, behind the protocol that JAX expects."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        try:
            tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(self.capsule, b"dltensor")
        except ValueError:
            raise BadValueError(
                "from_dlpack needs an array, or a DLPack capsule that was not used yet"
            ) from None
        # A DLTensor begins with its data pointer, its device type and its device number.
        kind, number = (ctypes.c_int32 * 2).from_address(tensor + ctypes.sizeof(ctypes.c_void_p))
        return kind, number


def from_dlpack(dlpack: Any) -> NDArray:
    """An array from a DLPack capsule, or from any array with `__dlpack__`. It shares memory where JAX can."""
    with jax.enable_x64(x64_is_on() or not is_tracing()):
        value = jax.dlpack.from_dlpack(dlpack if hasattr(dlpack, "__dlpack__") else _Capsule(dlpack))
    as_dtype(value.dtype)
    return wrap(value)


def to_dlpack_for_read(data: NDArray) -> Any:
    """A DLPack capsule of the present value, without a copy."""
    return data.to_dlpack_for_read()


def to_dlpack_for_write(data: NDArray) -> Any:
    """Raise: JAX's buffers are shared and must not change."""
    return data.to_dlpack_for_write()

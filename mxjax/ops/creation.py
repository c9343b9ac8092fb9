"""Operators that make an array from attributes, or from nothing but another array's shape."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import MAX_LENGTH, Array, Shape, convert, normalize_axis, real_dtype, wide_float
from mxjax._core.errors import require
from mxjax._core.formats.dtypes import DTYPE_BY_CODE
from mxjax._core.operator.attributes import DType, Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Slots, like_first, usual_dtypes
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sizes import all_at_least, is_free, max_dim

operator = family(amp="widest")


def _filled(shape: Shape, value: Scalar, dtype: str) -> Array:
    require(all_at_least(shape, 0), f"shape {shape} has a negative length")
    require(
        numpy_shapes.value or (shape and all_at_least(shape, 1)),
        f"shape {shape} needs one axis or more, of positive lengths, outside mx.np_shape()",
    )
    return jnp.broadcast_to(convert(value, dtype), shape)


@operator("_zeros", context=True)
def zeros(*, shape: Shape = (), dtype: DType = "float32") -> Array:
    """Make an array of zeros.

    Args:
        shape: The result's shape. In a graph, a length of 0 is left to shape inference. Otherwise a length of
            0, or `()`, needs `mx.np_shape()`.
        dtype: The result's dtype.

    Returns:
        An array of shape `shape`.

    Examples:
        >>> ops.zeros(shape=(2, 2)).tolist()
        [[0.0, 0.0], [0.0, 0.0]]
    """
    return _filled(shape, 0, dtype)


@operator("_ones", context=True)
def ones(*, shape: Shape = (), dtype: DType = "float32") -> Array:
    """Make an array of ones.

    Args:
        shape: The result's shape. In a graph, a length of 0 is left to shape inference. Otherwise a length of
            0, or `()`, needs `mx.np_shape()`.
        dtype: The result's dtype.

    Returns:
        An array of shape `shape`.
    """
    return _filled(shape, 1, dtype)


@operator("_full", context=True)
def full(*, shape: Shape = (), dtype: DType = "float32", value: Scalar) -> Array:
    """Make an array filled with one number.

    Args:
        shape: The result's shape. In a graph, a length of 0 is left to shape inference. Otherwise a length of
            0, or `()`, needs `mx.np_shape()`.
        dtype: The result's dtype.
        value: The number, which is converted to `dtype`.

    Returns:
        An array of shape `shape`.
    """
    return _filled(shape, value, dtype)


def _coded_dtype(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    code = settings["dtype"]
    require(code == -1 or code in DTYPE_BY_CODE, f"{code} is not one of MXNet's dtype codes")
    outputs[0] = DTYPE_BY_CODE.get(code)


@operator("_zeros_without_dtype", context=True, dtypes=_coded_dtype)
def zeros_without_dtype(*, shape: Shape = (), dtype: int = -1) -> Array:
    """Make an array of zeros whose dtype a graph infers.

    Args:
        shape: The result's shape. In a graph, a length of 0 is left to shape inference. Otherwise a length of
            0, or `()`, needs `mx.np_shape()`.
        dtype: MXNet's integer code for a dtype. -1 leaves it to inference, and outside a graph means float32.

    Returns:
        An array of shape `shape`.
    """
    return _filled(shape, 0, DTYPE_BY_CODE.get(dtype, "float32"))


@operator("_set_value", dtypes=usual_dtypes(output="float32"))
def set_value(*, src: Scalar) -> Array:
    """Make the float32 array `[src]`, with which `mx.nd` fills its `out=`.

    Args:
        src: The number to fill with.

    Returns:
        A float32 array of shape (1,).
    """
    return _filled((1,), src, "float32")


@operator("_eye", context=True)
def eye(*, N: int, M: int = 0, k: int = 0, dtype: DType = "float32") -> Array:
    """Make a matrix with ones on one diagonal, and zeros elsewhere.

    Args:
        N: The number of rows.
        M: The number of columns. 0 means `N`.
        k: The diagonal. 0 is the main one, and a positive one lies above it.
        dtype: The result's dtype.

    Returns:
        A matrix of shape (N, M).
    """
    require(N > 0 and M >= 0, f"N must be positive and M not negative, but they are {N} and {M}")
    return jnp.eye(N, M or N, k, real_dtype(dtype))


def progression(size: int, start: Scalar, step: Scalar, repeat: int, dtype: DType) -> Array:
    require(repeat > 0, f"repeat must be positive, not {repeat}")
    dtype = real_dtype(dtype)
    working = dtype if jnp.issubdtype(dtype, jnp.integer) else wide_float(dtype)
    counts = (jnp.arange(size, dtype=jnp.int32) // repeat).astype(working)
    return (convert(start, working) + counts * convert(step, working)).astype(dtype)


def free_range_length(start: Any, stop: Any, step: float) -> int:
    """How many steps there are between bounds of which one is a symbolic size."""
    numbers = (0, start, step) if stop is None else (start, stop, step)
    is_whole = not is_free(step) and all(is_free(x) or float(x).is_integer() for x in numbers)
    require(is_whole, "with a symbolic bound, the other bound and the step must be whole numbers")
    first, last, stride = (x if is_free(x) else int(x) for x in numbers)
    return max_dim(-((first - last) // stride), 0)


def _arange_shape(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = (UNKNOWN,)


@operator("_arange", context=True, shapes=_arange_shape, gives_indices=True)
def arange(
    *,
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    dtype: DType = "float32",
) -> Array:
    """Count from `start` to just before `stop`.

    The default dtype is float32. An integer dtype truncates `start` and `step`, but only after they have
    decided the length. An empty range raises.

    Args:
        start: The first value. Without `stop` it is the end, and counting starts at 0.
        stop: The end, which is left out.
        step: The difference between values. It may be negative.
        repeat: How many times each value appears in a row.
        infer_range: Without `stop`, count from `start` for as long as a graph's shape inference decides.
        dtype: The result's dtype.

    Returns:
        A vector of length `ceil((stop - start) / step) * repeat`.

    Examples:
        >>> ops.arange(start=1, stop=4, repeat=2).tolist()
        [1.0, 1.0, 2.0, 2.0, 3.0, 3.0]
    """
    if stop is None:
        require(not infer_range, "infer_range needs a graph that decides the length")
        start, stop = 0.0, start
    require(step != 0, "step must not be 0")
    if is_free(start, stop):
        return progression(free_range_length(start, stop, step) * repeat, start, step, repeat, dtype)
    count = (stop - start) / step
    refusal = f"cannot count from {start} to {stop} by {step}, {repeat} times each"
    require(count * repeat > 0, refusal)
    require(count * repeat < 2**31, f"{refusal}: the limit is 2**31 - 1 elements")
    return progression(math.ceil(count) * repeat, start, step, repeat, dtype)


@operator("_linspace", context=True)
def linspace(
    *, start: float, stop: float, num: int, endpoint: bool = True, dtype: DType = "float32"
) -> Array:
    """Make evenly spaced values from `start` to `stop`.

    Args:
        start, stop: The ends of the range.
        num: The number of values.
        endpoint: Whether the last value is `stop`, or lies one step before it.
        dtype: The result's dtype. An integer one truncates each value.

    Returns:
        A vector of length `num`.
    """
    if is_free(num):
        wide = wide_float(dtype)
        share = jnp.arange(num, dtype=wide) / jnp.asarray(max_dim(num - endpoint, 1), wide)
        return convert(start + (stop - start) * share, dtype)
    require(0 <= num < 2**31, f"num must lie between 0 and the limit of 2**31 - 1, not {num}")
    # MXNet works in float64, which JAX may not have. Shape inference has it, and must not allocate.
    arrays = jnp if num > MAX_LENGTH and real_dtype("float64") == np.float64 else np
    step = (stop - start) / max(num - endpoint, 1)
    values = start + step * arrays.arange(num, dtype="float64")
    return jnp.asarray((values.astype("int64") if "int" in dtype else values).astype(real_dtype(dtype)))


def _arange_like_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["axis"] is None:
        like_first(inputs, outputs, settings)
    elif inputs[0] is not None:
        outputs[0] = (inputs[0][normalize_axis(settings["axis"], len(inputs[0]))],)


@operator("_contrib_arange_like", context=True, shapes=_arange_like_shapes, amp="float32", gives_indices=True)
def arange_like(
    data: Array, *, start: Scalar = 0.0, step: Scalar = 1.0, repeat: int = 1, axis: int | None = None
) -> Array:
    """Count from `start` by `step`, in the shape of `data` or as a vector as long as its `axis`.

    Args:
        data: An array whose values are not read.
        start, step: The first value, and the difference between values.
        repeat: How many times each value appears in a row. It does not change the result's size.
        axis: The axis whose length the result has. None fills the whole shape, in row-major order.

    Returns:
        An array in the dtype of `data`, of its shape or of shape `(data.shape[axis],)`.

    Examples:
        >>> ops.arange_like(jnp.zeros((2, 3)), axis=1).tolist()
        [0.0, 1.0, 2.0]
    """
    shape = data.shape if axis is None else (data.shape[axis],)
    return progression(math.prod(shape), start, step, repeat, data.dtype).reshape(shape)


@operator("zeros_like", "_sparse_zeros_like", elementwise=True)
def zeros_like(data: Array) -> Array:
    """Make zeros with the shape and dtype of `data`.

    Args:
        data: An array whose values are not read.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.zeros_like(jnp.array([3, 4])).tolist()
        [0, 0]
    """
    return jnp.zeros(data.shape, data.dtype)


@operator("ones_like", elementwise=True)
def ones_like(data: Array) -> Array:
    """Make ones with the shape and dtype of `data`.

    Args:
        data: An array whose values are not read.

    Returns:
        An array of the shape and dtype of `data`.
    """
    return jnp.ones(data.shape, data.dtype)


@operator("shape_array", dtypes=usual_dtypes(output="int64"))
def shape_array(data: Array) -> Array:
    """Give the shape of `data` as an int64 vector.

    Args:
        data: An array whose values are not read.

    Returns:
        A vector of length `data.ndim`. In `mxjax.ops` it is int32 unless `jax_enable_x64` is on.

    Examples:
        >>> ops.shape_array(jnp.zeros((2, 3))).tolist()
        [2, 3]
    """
    return jnp.array(data.shape, real_dtype("int64"))


@operator("size_array", dtypes=usual_dtypes(output="int64"))
def size_array(data: Array) -> Array:
    """Give the number of elements in `data` as an int64 vector of length 1.

    Args:
        data: An array whose values are not read.

    Returns:
        An array of shape (1,). In `mxjax.ops` it is int32 unless `jax_enable_x64` is on.
    """
    return jnp.array([data.size], real_dtype("int64"))

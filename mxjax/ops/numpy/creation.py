"""NumPy mode's operators that make an array from attributes, or from another array's shape."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape, convert, convert_on_host, real_dtype, require_length
from mxjax._core.errors import require
from mxjax._core.operator.attributes import DType, Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Rule, Slots
from mxjax._core.sizes import all_at_least, grid, is_free, require_fixed
from mxjax.ops.creation import free_range_length, progression

operator = family(amp="widest", context=True)


def _shape_from(find: Callable[[Settings], Shape]) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        shape = find(settings)
        require(all_at_least(shape, 0), f"shape {shape} has a negative length")
        outputs[0] = shape

    return rule


def _filled(shape: Shape, value: Scalar, dtype: Any) -> Array:
    require(all(length >= 0 for length in shape), f"shape {shape} has a negative length")
    return jnp.broadcast_to(convert(value, dtype), shape)


@operator("_npi_zeros")
def np_zeros(*, shape: Shape = (), dtype: DType = "float32") -> Array:
    """Make an array of zeros.

    Args:
        shape: The result's shape. () gives a 0-d array. In a graph, a length of -1 is left to shape
            inference.
        dtype: The result's dtype.

    Returns:
        An array of that shape, by default in float32.
    """
    return _filled(shape, 0, dtype)


@operator("_npi_ones")
def np_ones(*, shape: Shape = (), dtype: DType = "float32") -> Array:
    """Make an array of ones.

    Args:
        shape: The result's shape. () gives a 0-d array. In a graph, a length of -1 is left to shape
            inference.
        dtype: The result's dtype.

    Returns:
        An array of that shape, by default in float32.
    """
    return _filled(shape, 1, dtype)


@operator("_npi_full_like", elementwise=True, operands=("fill_value",))
def np_full_like(a: Array, *, fill_value: Scalar, dtype: DType | None = None) -> Array:
    """Make an array of one number, in the shape of another.

    Args:
        a: The array whose shape is copied. Its values are not read.
        fill_value: The number for every element, converted to the result's dtype.
        dtype: The result's dtype; by default that of `a`.

    Returns:
        An array of the shape of `a`.
    """
    return _filled(a.shape, fill_value, dtype or a.dtype)


def range_length(start: float, stop: float | None, step: float) -> int:
    require(step != 0, "step must not be 0")
    if is_free(start, stop):
        return free_range_length(start, stop, step)
    count = (start if stop is None else stop - start) / step
    require(count < 2**31, f"cannot count from {start} to {stop} by {step}: the limit is 2**31 - 1 elements")
    return math.ceil(max(count, 0))


def _arange_shape(settings: Settings) -> Shape:
    require(
        settings["repeat"] == 1 and not settings["infer_range"], "supports neither repeat nor infer_range"
    )
    return (range_length(settings["start"], settings["stop"], settings["step"]),)


@operator("_npi_arange", shapes=_shape_from(_arange_shape), gives_indices=True)
def np_arange(
    *,
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    dtype: DType = "float32",
) -> Array:
    """Count from `start` to just before `stop`.

    An integer dtype truncates `start` and `step`, but only after they have decided the length.

    Args:
        start: The first value. Without `stop` it is the end, and the count starts at 0.
        stop: The end, which is left out.
        step: The difference between neighbours. It may be negative, but not 0.
        repeat: Must be 1. The classic `arange` has this option.
        infer_range: Must be False, likewise.
        dtype: The result's dtype; by default float32, even for whole numbers.

    Returns:
        A vector of `ceil((stop - start) / step)` elements, or none if that is negative.

    Examples:
        >>> ops.np_arange(start=1, stop=7, step=2).tolist()
        [1.0, 3.0, 5.0]
    """
    return progression(range_length(start, stop, step), 0.0 if stop is None else start, step, repeat, dtype)


@operator("_npi_eye", shapes=_shape_from(lambda s: (s["N"], s["N"] if s["M"] is None else s["M"])))
def np_eye(*, N: int, M: int | None = None, k: int = 0, dtype: DType = "float32") -> Array:
    """Make a matrix with ones on one diagonal, and zeros elsewhere.

    Args:
        N: The number of rows.
        M: The number of columns; by default `N`.
        k: Which diagonal: 0 is the main one, a positive one lies above it, and a negative one below.
        dtype: The result's dtype.

    Returns:
        A matrix of shape (N, M).
    """
    return jnp.eye(N, M, k, real_dtype(dtype))


@operator("_npi_identity")
def np_identity(*, shape: Shape = (), dtype: DType = "float32") -> Array:
    """Make an identity matrix.

    Args:
        shape: The result's shape, which must be square: (n, n).
        dtype: The result's dtype.

    Returns:
        A matrix with ones on its main diagonal, and zeros elsewhere.
    """
    require(
        len(shape) == 2 and shape[0] == shape[1] >= 0, f"shape must be that of a square matrix, not {shape}"
    )
    return jnp.eye(shape[0], dtype=real_dtype(dtype))


@operator(
    "_npi_indices", shapes=_shape_from(lambda s: (len(s["dimensions"]), *s["dimensions"])), gives_indices=True
)
def np_indices(*, dimensions: Shape, dtype: DType = "int32") -> Array:
    """Make, for each axis of a grid, the array of every element's position along that axis.

    Args:
        dimensions: The grid's shape.
        dtype: The result's dtype.

    Returns:
        An array of shape `(len(dimensions), *dimensions)`, in which `result[k, i0, i1, ...]` is `ik`.
    """
    return grid(dimensions, jnp.int32).astype(real_dtype(dtype))


@operator("_npi_logspace", shapes=_shape_from(lambda s: (s["num"],)))
def np_logspace(
    *,
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DType = "float32",
) -> Array:
    """Raise `base` to evenly spaced powers.

    They are computed in float64, and then converted.

    Args:
        start, stop: The first and the last exponent.
        num: The number of values.
        endpoint: Whether the last exponent is `stop`, rather than one step before it.
        base: The number that is raised to each power.
        dtype: The result's dtype.

    Returns:
        A vector of `num` elements.
    """
    require_fixed("num, as the powers are computed in float64 on the host,", num)
    require_length(num, "num")
    with np.errstate(all="ignore"):  # MXNet works in float64, which JAX may not have
        return jnp.asarray(convert_on_host(np.logspace(start, stop, num, endpoint, base), real_dtype(dtype)))

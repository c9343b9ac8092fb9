"""Differences, percentiles, polynomials, `einsum` and window functions."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import (
    Array,
    Shape,
    convert,
    is_float,
    normalize_axis,
    precision,
    real_dtype,
    require_length,
    wide_float,
)
from mxjax._core.errors import require
from mxjax._core.kernels import varying
from mxjax._core.kernels.division import divide
from mxjax._core.kernels.shifts import strided
from mxjax._core.operator.attributes import DType, Scalar, Settings
from mxjax._core.operator.families import register
from mxjax._core.operator.registry import operator, require_value
from mxjax._core.operator.rules import Slots
from mxjax._core.sizes import is_free, max_dim


@operator("_npi_diff", amp="widest")
def np_diff(a: Array, *, n: int = 1, axis: int = -1) -> Array:
    """Subtract each element along an axis from the next: `a[i + 1] - a[i]`.

    Args:
        a: An array of one or more axes.
        n: How many times to take the differences.
        axis: The axis along which elements are neighbours.

    Returns:
        An array that is shorter by `n` along `axis`, or empty.
    """
    axis = normalize_axis(axis, a.ndim)
    if not is_free(a.shape[axis]):
        return jnp.diff(a, min(n, a.shape[axis]), axis)
    require(n >= 0, f"n must not be negative, but is {n}")
    for _ in range(n):
        earlier, later = (strided(a, axis, start, max_dim(a.shape[axis] - 1, 0), 1) for start in (0, 1))
        a = later != earlier if a.dtype == jnp.bool_ else later - earlier
    return a


@operator(
    "_npi_ediff1d",
    when={
        "input2": lambda settings: settings["to_begin_arr_given"] or settings["to_end_arr_given"],
        "input3": lambda settings: settings["to_begin_arr_given"] and settings["to_end_arr_given"],
    },
    operands=("to_begin_scalar", "to_end_scalar"),
    amp="widest",
)
def np_ediff1d(
    input1: Array,
    input2: Array | None = None,
    input3: Array | None = None,
    *,
    to_begin_arr_given: bool = False,
    to_end_arr_given: bool = False,
    to_begin_scalar: Scalar | None = None,
    to_end_scalar: Scalar | None = None,
) -> Array:
    """Take the differences of neighbours in a flattened array, between a beginning and an end.

    Args:
        input1: An array of any shape.
        input2, input3: The beginning and then the end, as far as they are given as arrays. They are
            flattened.
        to_begin_arr_given, to_end_arr_given: Whether the beginning, and whether the end, is an input.
        to_begin_scalar, to_end_scalar: A number for each that is no input, or None for nothing.

    Returns:
        A vector in the dtype of `input1`: the beginning, the differences and the end.
    """
    begin = input2 if to_begin_arr_given else to_begin_scalar
    end = (input3 if to_begin_arr_given else input2) if to_end_arr_given else to_end_scalar
    parts = begin, jnp.diff(input1.ravel()), end
    return jnp.concatenate([convert(x, input1.dtype).ravel() for x in parts if x is not None])


def _percentile_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0]:
        outputs[0] = "float64" if inputs[0] == "float64" else "float32"


def _check_percentile(inputs: Sequence[Array], settings: Settings) -> None:
    q = inputs[-1] if settings["q_scalar"] is None else settings["q_scalar"]
    require_value(np.all((q >= 0) & (q <= 100)), "a percentile must be from 0 to 100")


@operator(
    "_npi_percentile",
    when={"q": lambda settings: settings["q_scalar"] is None},
    dtypes=_percentile_dtypes,
    check_values=_check_percentile,
    exact_inputs=("q",),
)
def np_percentile(
    a: Array,
    q: Array | None = None,
    *,
    axis: Shape | None = None,
    interpolation: Literal["higher", "linear", "lower", "midpoint", "nearest"] = "linear",
    keepdims: bool = False,
    q_scalar: Scalar | None = None,
) -> Array:
    """Find the value below which `q` percent of the elements lie.

    Among n sorted elements that is the one at position `q / 100 * (n - 1)`. A NaN among them gives NaN. There
    is no gradient.

    Args:
        a: The values, of any shape.
        q: The percentage, from 0 to 100, or a vector of them.
        axis: The axes to reduce. None means all.
        interpolation: What a position between two elements gives: a `linear` blend, the `lower` or the
            `higher` one, their `midpoint`, or the `nearest`, which rounds a tie up.
        keepdims: Whether the reduced axes stay, with length 1.
        q_scalar: One percentage, in place of the input `q`.

    Returns:
        An array with the axis of `q`, if it has one, and then the remaining axes of `a`. It is float32, or
            float64 for such data.
    """
    dtype = a.dtype if a.dtype == jnp.float64 else jnp.dtype("float32")
    percent = lax.stop_gradient(jnp.asarray(q_scalar if q is None else q, dtype))
    require(percent.ndim <= 1, "q must be a number or a vector")
    axes = range(a.ndim) if axis is None else [normalize_axis(i, a.ndim) for i in axis]
    kept, count = [i for i in range(a.ndim) if i not in axes], math.prod(a.shape[i] for i in axes)
    require(count > 0, "there are no elements to take a percentile of")
    shape = [1 if i in axes else a.shape[i] for i in (range(a.ndim) if keepdims else kept)]
    rows = lax.stop_gradient(a).astype(dtype).transpose(*kept, *axes).reshape(math.prod(shape), count)
    ranked, rank = jnp.sort(rows).T, divide(percent.ravel() * (count - 1), 100)
    low, high = (jnp.take(ranked, f(rank).astype("int32"), 0, mode="clip") for f in (jnp.floor, jnp.ceil))
    part = (rank - jnp.floor(rank))[:, None]
    share = {"linear": part, "lower": 0, "higher": 1, "midpoint": 0.5, "nearest": part >= 0.5}[interpolation]
    weight = jnp.asarray(share, dtype)
    found = jnp.where(weight == 0, low, jnp.where(weight == 1, high, low * (1 - weight) + high * weight))
    return jnp.where(jnp.isnan(ranked[-1:]), jnp.nan, found).reshape((*percent.shape, *shape))


@operator("_npi_polyval")
def np_polyval(p: Array, x: Array) -> Array:
    """Evaluate a polynomial: `p[0] * x**(n - 1) + ... + p[n - 1]`.

    Args:
        p: A vector of n coefficients, the highest power's first.
        x: The points to evaluate it at, of any shape and the same dtype.

    Returns:
        An array of the shape of `x`.
    """
    require_value(p.ndim == 1, "p must be a vector")
    return varying.scan(lambda value, coefficient: (value * x + coefficient, None), jnp.zeros_like(x), p)[0]


@operator("_npi_einsum", count="num_args", amp="widest")
def np_einsum(*data: Array, subscripts: str = "", optimize: int = 0) -> Array:
    """Multiply arrays and sum over axes, as a formula in Einstein's notation says.

    float16 and bfloat16 accumulate in float32.

    Args:
        *data: The operands, of one dtype.
        subscripts: A letter for each axis of each operand, and after `->` those of the result, as in
            `"ij,jk->ik"`. Other letters are summed over. Without `->`, the result has those that occur once,
            in alphabetical order.
        optimize: A hint, which has no effect.

    Returns:
        An array with the axes that `subscripts` names for the result.

    Examples:
        >>> ops.np_einsum(jnp.ones((2, 3)), jnp.ones(3), subscripts="ij,j->i").tolist()
        [3.0, 3.0]
    """
    require(data, "needs an operand")
    dtype = data[0].dtype
    operands = [x.astype(wide_float(dtype)) if is_float(x) else x for x in data]
    return jnp.einsum(subscripts, *operands, precision=precision()).astype(dtype)


def _window(name: str, formula: Callable[[int], np.ndarray], *cosines: float) -> Callable[..., Array]:
    def window(*, M: int, dtype: DType = "float32") -> Array:
        if is_free(M):
            wide = wide_float(dtype)
            angle = jnp.arange(1 - M, M, 2, dtype=wide) * np.pi / jnp.asarray(max_dim(M - 1, 1), wide)
            return convert(sum(weight * jnp.cos(i * angle) for i, weight in enumerate(cosines)), dtype)
        require_length(M, "M")
        return jnp.asarray(formula(M).astype(real_dtype(dtype)))

    terms = " ".join(
        f"{sign} {weight} * cos({angle})" for sign, weight, angle in zip("-+", cosines[1:], ("t", "2 * t"))
    )
    doc = f"""Make a {name} window, which tapers a signal towards both ends.

    Point i is `{cosines[0]} {terms}`, with `t = 2 * pi * i / (M - 1)`.

    Args:
        M: The number of points. A window of one point is 1.
        dtype: The result's dtype.

    Returns:
        A symmetric vector of length `M`.
    """
    return register(window, f"_npi_{name.lower()}", doc, context=True)


np_blackman = _window("Blackman", np.blackman, 0.42, 0.5, 0.08)
np_hamming = _window("Hamming", np.hamming, 0.54, 0.46)
np_hanning = _window("Hanning", np.hanning, 0.5, 0.5)

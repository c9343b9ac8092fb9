"""Sums, extremes and other statistics over axes.

MXNet has no arrays without axes, so a full reduction has shape (1,). Integers keep their dtype and
wrap around; float16 and bfloat16 accumulate in float32.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import (
    Array,
    Shape,
    convert,
    is_float,
    normalize_axis,
    real_dtype,
    require_length,
    wide_float,
)
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import DType, Settings
from mxjax._core.operator.families import register
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, tie
from mxjax._core.sizes import at_least, is_free
from mxjax.ops.unary import magnitude

Formula = Callable[[Array, Shape], Array]
"""Reduces an array over axes, and keeps them with length 1."""


class Reduction(Protocol):
    def __call__(
        self, data: Array, *, axis: Shape | int | None = None, keepdims: bool = False, exclude: bool = False
    ) -> Array: ...


def reduced_axes(axis: Shape | None, rank: int, exclude: bool = False) -> Shape:
    """The axes that a reduction removes. No `axis` means all of them, with or without `exclude`."""
    if not axis:
        return tuple(range(rank))
    named = {normalize_axis(element, rank) for element in axis}
    require(len(named) == len(axis), f"axis {axis} names an axis twice")
    return tuple(i for i in range(rank) if (i in named) != exclude)


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    kept = tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)
    return kept or (1,)


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is None:
        return
    axis = settings.get("axis", settings.get("axes"))
    axes = reduced_axes(
        (axis,) if isinstance(axis, int) else axis, len(inputs[0]), settings.get("exclude", False)
    )
    for i in range(len(outputs)):
        outputs[i] = reduced_shape(inputs[0], axes, settings["keepdims"])


def widened(data: Array) -> Array:
    return data.astype(wide_float(data.dtype)) if is_float(data) else data


def _reduce(formula: Formula, data: Array, axes: Shape, keepdims: bool, dtype: Any = None) -> Array:
    result = convert(formula(widened(data), axes), dtype or data.dtype)
    return result.reshape(reduced_shape(data.shape, axes, keepdims))


_DOC = """{doc}

Args:
    data: An array of any shape. Integers are not widened, so a result that overflows wraps around.
    axis: The axis or axes to reduce. None reduces everything, and unlike in NumPy so does `()`.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Reduce all axes other than `axis`. Without an `axis`, it still reduces everything.

Returns:
    An array in the dtype of `data`, without the reduced axes. If none is left its shape is (1,), not ().
"""


def reduction(names: str, formula: Formula, doc: str, **facts: Any) -> Reduction:
    """An operator that applies `formula` over `axis`, or with `exclude` over all other axes."""

    def function(
        data: Array, *, axis: Shape | None = None, keepdims: bool = False, exclude: bool = False
    ) -> Array:
        return _reduce(formula, data, reduced_axes(axis, data.ndim, exclude), keepdims)

    return cast(Reduction, register(function, names, _DOC.format(doc=doc), shapes=_shapes, **facts))


def _sum(x: Array, axes: Shape) -> Array:
    return jnp.sum(x, axes, x.dtype, keepdims=True)


def product_of(x: Array, axes: Shape) -> Array:
    if is_float(x) and is_free(*(x.shape[axis] for axis in axes)):
        return _free_product(x, axes)
    return jnp.prod(x, axes, x.dtype, keepdims=True)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _free_product(x: Array, axes: Shape) -> Array:
    """JAX's own derivative halves the axes again and again, which needs their lengths."""
    return jnp.prod(x, axes, keepdims=True)


@_free_product.defjvp
def _free_product_jvp(axes: Shape, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    (x,), (tangent,) = primals, tangents
    is_zero = (x == 0).astype("int32")
    factors = jnp.where(x == 0, 1, x)
    others = jnp.where(_sum(is_zero, axes) > is_zero, 0, _free_product(factors, axes) / factors)
    return _free_product(x, axes), _sum(others * tangent, axes)


def mean_of(x: Array, axes: Shape) -> Array:
    total, count = _sum(x, axes), math.prod(x.shape[i] for i in axes)
    if is_float(x):
        return divide(total, count)
    if x.dtype == jnp.bool_:
        return total
    total = total.astype(np.promote_types(x.dtype, "int32"))
    return lax.div(total, jnp.asarray(count, total.dtype))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 2))
def extreme(choose: Callable[..., Array], x: Array, axes: Shape) -> Array:
    return choose(x, axes, keepdims=True)


@extreme.defjvp
def _extreme_jvp(
    choose: Callable[..., Array], axes: Shape, primals: tuple[Array], tangents: tuple[Array]
) -> tuple[Array, Array]:
    (x,), (tangent,) = primals, tangents
    result = extreme(choose, x, axes)
    return result, _sum(jnp.where(x == result, tangent, 0), axes)


def _euclidean(x: Array, axes: Shape) -> Array:
    """The root of the sum of squares, scaled by a power of two where the squares would leave the range."""
    exponent = jnp.finfo(x.dtype).maxexp
    limit, shift = 2.0 ** (exponent // 4), 2.0 ** (exponent * 5 // 8)
    largest = jnp.max(jnp.abs(lax.stop_gradient(x)), axes, keepdims=True, initial=0)
    one = jnp.ones_like(largest)
    scale = jnp.where(largest > limit, one / shift, jnp.where(largest < 1 / limit, one * shift, one))
    return jnp.sqrt(_sum(jnp.square(x * scale), axes)) / scale


sum = reduction(
    "sum sum_axis _sparse_sum",
    _sum,
    "Add up elements.",
    example=("ops.sum(jnp.array([[1, 2], [3, 4]]), axis=0, exclude=True).tolist()", "[3, 7]"),
)
mean = reduction(
    "mean _sparse_mean",
    mean_of,
    "Average elements. The mean of integers truncates.",
    example=("ops.mean(jnp.array([[1.0, 2.0], [3.0, 4.0]])).tolist()", "[2.5]"),
)
prod = reduction(
    "prod",
    product_of,
    "Multiply elements together.",
    example=("ops.prod(jnp.array([[1, 2], [3, 4]]), axis=0).tolist()", "[3, 8]"),
)
nansum = reduction("nansum", lambda x, axes: _sum(jnp.where(x != x, 0, x), axes), "Sum all elements but NaN.")
nanprod = reduction(
    "nanprod", lambda x, axes: product_of(jnp.where(x != x, 1, x), axes), "Multiply all elements but NaN."
)
square_sum = reduction("_square_sum", lambda x, axes: _sum(x * x, axes), "Add up the squares of elements.")
max = reduction(
    "max max_axis",
    functools.partial(extreme, jnp.max),
    "Find the largest element. Each tied element gets the whole gradient.",
    amp="widest",
    example=("ops.max(jnp.array([[1, 2], [3, 4]]), axis=1, keepdims=True).tolist()", "[[2], [4]]"),
)
min = reduction(
    "min min_axis",
    functools.partial(extreme, jnp.min),
    "Find the smallest element. Each tied element gets the whole gradient.",
    amp="widest",
    example=("ops.min(jnp.array([[1, 2], [3, 4]]), axis=0).tolist()", "[1, 2]"),
)
sum_axis = sum
max_axis = max
min_axis = min


def _norm_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["out_dtype"]:
        outputs[0] = settings["out_dtype"]
    else:
        tie((inputs, 0), (outputs, 0))


@operator("norm", "_sparse_norm", shapes=_shapes, dtypes=_norm_dtypes)
def norm(
    data: Array,
    *,
    ord: int = 2,
    axis: Shape | None = None,
    out_dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """Compute the L1 or L2 norm over some axes.

    Over several axes it is entrywise, not a matrix norm.

    Args:
        data: An array of any shape.
        ord: 1 for `sum(abs(x))`, or 2 for `sqrt(sum(x**2))`.
        axis: The axis or axes to reduce. None, or `()`, reduces everything.
        out_dtype: The result's dtype, which is that of `data` by default.
        keepdims: Whether the reduced axes stay, with length 1.

    Returns:
        An array without the reduced axes, or of shape (1,) if none is left.

    Examples:
        >>> ops.norm(jnp.array([[3.0, 4.0], [0.0, 2.0]]), axis=1).tolist()
        [5.0, 2.0]
    """
    require(ord in (1, 2), f"ord must be 1 or 2, not {ord}")
    axes, dtype = reduced_axes(axis, data.ndim), out_dtype or data.dtype
    if ord == 1:
        return _reduce(lambda x, axes: _sum(magnitude(x), axes), data, axes, keepdims, dtype)
    return _reduce(_euclidean, data.astype(wide_float(data.dtype)), axes, keepdims, dtype)


@operator("moments", outputs=("output0", "output1"), shapes=_shapes)
def moments(data: Array, *, axes: Shape | None = None, keepdims: bool = False) -> tuple[Array, Array]:
    """Compute the mean and the biased variance over `axes`.

    The variance is `mean((x - mean(x))**2)`.

    Args:
        data: An array of any shape.
        axes: The axes to reduce. None, or `()`, reduces everything.
        keepdims: Whether the reduced axes stay, with length 1.

    Returns:
        The mean and the variance, each without the reduced axes, or of shape (1,) if none is left.

    Examples:
        >>> [x.tolist() for x in ops.moments(jnp.array([1.0, 5.0]))]
        [[3.0], [4.0]]
    """

    def variance(x: Array, axes: Shape) -> Array:
        return mean_of(jnp.square(x - mean_of(x, axes).astype(x.dtype)), axes)

    axes = reduced_axes(axes, data.ndim)
    return _reduce(mean_of, data, axes, keepdims), _reduce(variance, data, axes, keepdims)


def largest_position(dtype: DType) -> int:
    """The number up to which `dtype` holds every whole number."""
    if jnp.issubdtype(dtype, jnp.floating):
        return 2 ** (jnp.finfo(dtype).nmant + 1)
    return 1 if jnp.dtype(dtype) == jnp.bool_ else int(jnp.iinfo(dtype).max)


def _check_position(find: Callable[..., Any], inputs: Sequence[Array], settings: Settings) -> None:
    (data,), axis = inputs, settings.get("axis", 1)
    length = data.size if axis is None else data.shape[normalize_axis(axis, data.ndim)]
    if length - 1 > largest_position(data.dtype):
        positions = find(np.asarray(data), axis)
        fits = np.array_equal(positions.astype(data.dtype), positions)
        require(
            fits, f"the result has the input's dtype, and {data.dtype} cannot hold a position; cast first"
        )


def _finds(find: Callable[..., Any]) -> dict[str, Any]:
    return {"gives_indices": True, "check_values": functools.partial(_check_position, find)}


def _position(find: Callable[..., Array], data: Array, axis: int | None, keepdims: bool) -> Array:
    return jnp.atleast_1d(find(data, axis, keepdims=keepdims)).astype(data.dtype)


@operator("argmax", shapes=_shapes, **_finds(np.argmax))
def argmax(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Find the first position of the largest element along one axis.

    The position has the dtype of `data`. One that this dtype cannot hold raises, except under `jit`.

    Args:
        data: An array of any shape.
        axis: The axis to search along. None searches the flattened array.
        keepdims: Whether the searched axes stay, with length 1.

    Returns:
        An array without `axis`, or of shape (1,) if no axis is left.

    Examples:
        >>> ops.argmax(jnp.array([[1.0, 5.0, 5.0], [7.0, 2.0, 3.0]]), axis=1).tolist()
        [1.0, 0.0]
    """
    return _position(jnp.argmax, data, axis, keepdims)


@operator("argmin", shapes=_shapes, **_finds(np.argmin))
def argmin(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Find the first position of the smallest element along one axis.

    The position has the dtype of `data`. One that this dtype cannot hold raises, except under `jit`.

    Args:
        data: An array of any shape.
        axis: The axis to search along. None searches the flattened array.
        keepdims: Whether the searched axes stay, with length 1.

    Returns:
        An array without `axis`, or of shape (1,) if no axis is left.

    Examples:
        >>> ops.argmin(jnp.array([4.0, 1.0, 3.0])).tolist()
        [1.0]
    """
    return _position(jnp.argmin, data, axis, keepdims)


@operator("argmax_channel", **_finds(np.argmax))
def argmax_channel(data: Array) -> Array:
    """Compute `argmax` along axis 1.

    Args:
        data: An array of shape (batch, channels, ...).

    Returns:
        Positions of shape (batch, ...), in the dtype of `data`.
    """
    return _position(jnp.argmax, data, normalize_axis(1, data.ndim), keepdims=False)


def sum_dtype(dtype: str) -> str:
    """The dtype in which NumPy mode adds up an array."""
    return "int64" if dtype == "bool" else dtype


def _cumsum_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["dtype"] or inputs[0] == "bool":
        outputs[0] = settings["dtype"] or sum_dtype(inputs[0])
    else:
        tie((inputs, 0), (outputs, 0))


@operator("_np_cumsum", "cumsum", dtypes=_cumsum_dtypes)
def np_cumsum(a: Array, *, axis: int | None = None, dtype: DType | None = None) -> Array:
    """Compute running sums along one axis.

    Args:
        a: An array of any shape.
        axis: The axis to sum along. None flattens `a` first.
        dtype: The dtype to which `a` is converted first. By default it keeps its own, but bools count in
            int64.

    Returns:
        An array of the shape of `a`, or a vector if `axis` is None.

    Examples:
        >>> ops.np_cumsum(jnp.array([[1, 2], [3, 4]]), axis=1).tolist()
        [[1, 3], [3, 7]]
    """
    a = convert(a, dtype or sum_dtype(a.dtype.name))
    wide = widened(a)
    return jnp.cumsum(wide, axis, wide.dtype).astype(a.dtype)


cumsum = np_cumsum


def _histogram_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = "int64"
    tie((inputs, 0), (inputs, "bins"), (outputs, 1))


@operator(
    "_histogram",
    when={"bins": lambda settings: settings["bin_cnt"] is None},
    outputs=("output0", "output1"),
    dtypes=_histogram_dtypes,
)
def histogram(
    data: Array, bins: Array | None = None, *, bin_cnt: int | None = None, range: tuple[float, ...] = ()
) -> tuple[Array, Array]:
    """Count the elements in each bin.

    A bin holds its lower edge, and the last one its upper edge too. Elements outside all bins are not
    counted.

    Args:
        data: An array of any shape, which is flattened.
        bins: The edges, as an ascending vector. Give either this, or `bin_cnt` and `range`.
        bin_cnt: The number of equal bins.
        range: The (low, high) that they cover. Equal ends move apart by 0.5 each.

    Returns:
        The int64 counts, one for each bin, and the edges, of which there is one more.
    """
    if bins is None:
        assert bin_cnt is not None
        require(bin_cnt > 0, f"bin_cnt must be positive, not {bin_cnt}")
        require_length(bin_cnt, "bin_cnt")
        require(len(range) == 2 and range[0] <= range[1], f"range must be (low, high), not {range}")
        margin = 0.5 * (range[0] == range[1])
        bins = jnp.asarray(np.linspace(range[0] - margin, range[1] + margin, bin_cnt + 1).astype(data.dtype))
    else:
        require(not range, "range goes with bin_cnt, not with bins")
    require(bins.ndim == 1 and at_least(bins.size, 2), "bins must be a vector of two edges or more")
    elements, count = data.ravel(), bins.size - 1
    passed = (
        (bins[None] <= elements[:, None]).sum(1)
        if is_free(count)
        else jnp.searchsorted(bins, elements, side="right")
    )
    index = jnp.minimum(passed, count) - 1
    inside = (elements >= bins[0]) & (elements <= bins[-1])
    counts = jnp.zeros(count, real_dtype("int64"))
    return counts.at[index].add(inside.astype(counts.dtype)), lax.stop_gradient(bins)

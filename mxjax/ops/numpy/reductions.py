"""NumPy mode's sums, extremes and statistics. `axis=None` reduces every axis, and `axis=()` none.

Integers keep their dtype and wrap around; float16 and bfloat16 accumulate in float32.
"""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, dtype_name, is_float, real_dtype, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import DType, Settings
from mxjax._core.operator.conveniences import Flag
from mxjax._core.operator.families import family, register
from mxjax._core.operator.rules import Rule, Slots, usual_dtypes
from mxjax._core.sizes import max_dim
from mxjax.ops.numpy.binary import floating
from mxjax.ops.reductions import extreme, mean_of, product_of, reduced_axes, sum_dtype


def axes_of(axis: Shape | int | None, rank: int) -> Shape:
    """The axes that a reduction removes. A 0-d array has none, but lets 0 and -1 pass."""
    axis = (axis,) if isinstance(axis, int) else axis
    return () if axis == () or (not rank and axis in ((0,), (-1,))) else reduced_axes(axis, rank)


def shape_after(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(settings.get("initial") is None, "initial is not supported, as in MXNet")
    if (shape := inputs[0]) is not None:
        outputs[0] = shape_after(
            shape, axes_of(settings["axis"], len(shape)), settings.get("keepdims", False)
        )


def _search_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    _shapes(inputs, outputs, settings)
    if (shape := inputs[0]) is not None:
        searched = [shape[i] for i in axes_of(settings["axis"], len(shape))]
        require(0 not in searched, "an axis of length 0 has no largest or smallest element")


def _dtypes(default: Callable[[str], str]) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        outputs[0] = settings["dtype"] or (inputs[0] and default(inputs[0]))

    return rule


operator = family(shapes=_shapes)


def _accumulating(a: Array, dtype: str) -> Array:
    """`a` in the dtype to work in, for a result of `dtype`. Floats are converted only at the end."""
    if is_float(a) or "float" in dtype:
        return a.astype(np.promote_types(wide_float(a.dtype), wide_float(dtype)))
    return a.astype(real_dtype("int32" if dtype == "bool" else dtype))


def _fold(
    formula: Callable[..., Array], a: Array, axis: Shape | None, dtype: str | None, keepdims: bool
) -> Array:
    dtype = dtype or sum_dtype(dtype_name(a.dtype))
    a = _accumulating(a, dtype)
    return convert(formula(a, axes_of(axis, a.ndim), a.dtype, keepdims=keepdims), dtype)


@operator("_np_sum", dtypes=_dtypes(sum_dtype))
def np_sum(
    a: Array,
    *,
    axis: Shape | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
    initial: float | None = None,
) -> Array:
    """Add up elements.

    Unlike in NumPy, integers keep their dtype and wrap around. float16 and bfloat16 accumulate in float32.

    Args:
        a: The terms, of any shape.
        axis: The axes to reduce. None means all, and () none.
        dtype: The result's dtype; by default that of `a`, or int64 for bools.
        keepdims: Whether the reduced axes stay, with length 1.
        initial: Must be None: as in MXNet, a starting value raises.

    Returns:
        An array with the shape of `a` less the reduced axes; 0-d if none is left.

    Examples:
        >>> ops.np_sum(jnp.array([[1, 2], [3, 4]]), axis=0).tolist()
        [4, 6]
        >>> ops.np_sum(jnp.ones((2, 3))).shape
        ()
    """
    return _fold(jnp.sum, a, axis, dtype, keepdims)


@operator("_np_prod", "_np_product", dtypes=_dtypes(sum_dtype))
def np_prod(
    a: Array,
    *,
    axis: Shape | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
    initial: float | None = None,
) -> Array:
    """Multiply elements together.

    Unlike in NumPy, integers keep their dtype and wrap around. The product of no elements is 1.

    Args:
        a: The factors, of any shape.
        axis: The axes to reduce. None means all, and () none.
        dtype: The result's dtype; by default that of `a`, or int64 for bools.
        keepdims: Whether the reduced axes stay, with length 1.
        initial: Must be None: as in MXNet, a starting value raises.

    Returns:
        An array with the shape of `a` less the reduced axes; 0-d if none is left.
    """

    def multiply(x: Array, axes: Shape, _: Any, keepdims: bool) -> Array:
        return product_of(x, axes) if keepdims else product_of(x, axes).squeeze(axes)

    return _fold(multiply, a, axis, dtype, keepdims)


@operator("_npi_mean", dtypes=_dtypes(floating))
def np_mean(
    a: Array,
    *,
    axis: Shape | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
    initial: float | None = None,
) -> Array:
    """Average elements: their sum, divided by their number.

    As in MXNet, the mean of no elements is 0, and not NaN.

    Args:
        a: The values, of any shape.
        axis: The axes to reduce. None means all, and () none.
        dtype: The result's dtype; by default that of `a`, or float32 for integers and bools.
        keepdims: Whether the reduced axes stay, with length 1.
        initial: Must be None: as in MXNet, a starting value raises.

    Returns:
        An array with the shape of `a` less the reduced axes; 0-d if none is left.

    Examples:
        >>> ops.np_mean(jnp.array([[1, 2], [3, 4]]), axis=1).tolist()
        [1.5, 3.5]
    """
    axes, dtype = axes_of(axis, a.ndim), dtype or floating(dtype_name(a.dtype))
    total = _accumulating(a, floating(dtype)).sum(axes, keepdims=keepdims)
    return convert(divide(total, math.prod(a.shape[i] for i in axes) or 1), dtype)


def _extremum(names: str, choose: Callable[..., Array], which: str) -> Any:
    def function(
        a: Array, *, axis: Shape | None = None, keepdims: bool = False, initial: float | None = None
    ) -> Array:
        axes = axes_of(axis, a.ndim)
        return extreme(choose, a, axes).reshape(shape_after(a.shape, axes, keepdims))

    doc = f"""Find the {which} element.

    Each tied element gets the whole gradient, where JAX shares it out. An axis of length 0 raises.

    Args:
        a: The values, of any shape.
        axis: The axes to reduce. None means all, and () none.
        keepdims: Whether the reduced axes stay, with length 1.
        initial: Must be None: as in MXNet, a starting value raises.

    Returns:
        An array with the dtype of `a`, and its shape less the reduced axes.
    """
    return register(function, names, doc, shapes=_search_shapes, amp="widest")


def _truth(names: str, test: Callable[..., Array], which: str) -> Any:
    def function(data: Array, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
        return test(data.astype(bool), axes_of(axis, data.ndim), keepdims=keepdims)

    facts: dict[str, Any] = {
        "shapes": _shapes,
        "dtypes": usual_dtypes(output="bool"),
        "compares": True,
        "amp": "widest",
    }
    doc = f"""Tell whether {which} element differs from zero.

    Args:
        data: An array of any shape and dtype. NaN counts as true.
        axis: The axes to reduce. None means all, and () none.
        keepdims: Whether the reduced axes stay, with length 1.

    Returns:
        Bools, with the shape of `data` less the reduced axes.
    """
    return register(function, names, doc, **facts)


def _position(name: str, find: Callable[..., Array], which: str) -> Any:
    def function(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
        return find(data, axis if data.ndim else None, keepdims=keepdims).astype(real_dtype("int64"))

    doc = f"""Find the first position of the {which} element.

    The positions are int64, where the classic operator gives them in the data's dtype.

    Args:
        data: The values, of any shape.
        axis: The axis to search along, which must not be empty. With None, `data` is flattened.
        keepdims: Whether the searched axes stay, with length 1.

    Returns:
        An array with the shape of `data` less `axis`; 0-d if that is None.
    """
    facts: dict[str, Any] = {
        "dtypes": usual_dtypes(output="int64"),
        "gives_indices": True,
        "integer_gradients": False,
    }
    return register(function, name, doc, shapes=_search_shapes, amp="widest", **facts)


np_max = _extremum("_np_max _np_amax", jnp.max, "largest")
np_min = _extremum("_np_min _np_amin", jnp.min, "smallest")
np_all = _truth("_np_all", jnp.all, "every")
np_any = _truth("_np_any _np_sometrue", jnp.any, "any")
np_argmax = _position("_npi_argmax", jnp.argmax, "largest")
np_argmin = _position("_npi_argmin", jnp.argmin, "smallest")


def _spread(name: str, finish: Callable[[Array], Array], what: str) -> Any:
    def function(
        a: Array,
        *,
        axis: Shape | None = None,
        dtype: DType | None = None,
        ddof: int = 0,
        keepdims: bool = False,
    ) -> Array:
        require(a.dtype != jnp.bool_, "needs numbers, not bools")
        axes, dtype = axes_of(axis, a.ndim), dtype or dtype_name(a.dtype)
        x = _accumulating(lax.stop_gradient(a), floating(dtype))
        mean = mean_of(x, axes)
        squares = jnp.square(x - (mean if is_float(a) else jnp.trunc(mean))).sum(axes, keepdims=keepdims)
        return convert(finish(divide(squares, max_dim(math.prod(a.shape[i] for i in axes) - ddof, 0))), dtype)

    doc = f"""Compute the {what}.

    The variance of n elements is `sum((a - mean(a))**2) / (n - ddof)`. As in MXNet, it passes no gradient,
    and the mean of integers is truncated first.

    Args:
        a: The values, of any shape. Bools raise.
        axis: The axes to reduce. None means all, and () none.
        dtype: The result's dtype; by default that of `a`, even if it is an integer one.
        ddof: What to take from n in the divisor. 1 gives the unbiased variance of a sample.
        keepdims: Whether the reduced axes stay, with length 1.

    Returns:
        An array with the shape of `a` less the reduced axes.
    """
    return register(function, f"_npi_{name}", doc, shapes=_shapes, dtypes=_dtypes(str), outputs=(name,))


np_var = _spread("var", lambda x: x, "variance")
np_std = _spread("std", jnp.sqrt, "standard deviation, the square root of the variance")


def _average_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    _shapes(inputs, outputs, settings)
    if settings["returned"] and inputs[0] is not None and not (settings["weighted"] and inputs[1] is None):
        is_full = settings["weighted"] and len(inputs[1]) == len(inputs[0])
        outputs[1] = outputs[0] if is_full else ()


@operator(
    "_npi_average",
    when={"weights": Flag("weighted")},
    outputs=lambda settings: ("output0", "output1")[: 1 + settings["returned"]],
    shapes=_average_shapes,
)
def np_average(
    a: Array,
    weights: Array | None = None,
    *,
    axis: Shape | None = None,
    returned: bool = False,
    weighted: bool = True,
) -> Array | tuple[Array, Array]:
    """Compute the weighted mean, `sum(a * weights) / sum(weights)`.

    The result has the dtype of `a`, so that the mean of integers is truncated.

    Args:
        a: The values, of any shape.
        weights: An array of the shape of `a`, or a vector along the only `axis`. Without it, each weight is
            1.
        axis: The axes to reduce. None means all, and () none.
        returned: Whether to give the sum of the weights too.
        weighted: Whether there is a `weights` input.

    Returns:
        The mean, with the shape of `a` less the reduced axes. With `returned`, also the sum of the weights,
            which has no gradient: of that shape if `weights` has all the axes of `a`, and otherwise 0-d.
    """
    axes, x = axes_of(axis, a.ndim), _accumulating(a, "float32")
    if weights is None:
        total = jnp.asarray(math.prod(a.shape[i] for i in axes), x.dtype)
    elif weights.shape == a.shape:
        x, total = x * weights.astype(x.dtype), weights.astype(x.dtype).sum(axes)
    else:
        fits = axis is not None and len(axes) == 1 and weights.shape == (a.shape[axes[0]],)
        require(fits, "weights must have the shape of a, or be a vector as long as the one given axis")
        along = weights.astype(x.dtype).reshape(-1, *[1] * (a.ndim - 1 - axes[0]))
        x, total = x * along, along.sum()
    mean = convert(divide(x.sum(axes), total), a.dtype)
    return (mean, convert(lax.stop_gradient(total), a.dtype)) if returned else mean

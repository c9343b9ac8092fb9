"""NumPy forms of reductions, sorting and selection."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.common import (
    Array,
    Result,
    cached,
    filled,
    float_form,
    floats,
    masked,
    no_gradient,
    numbers,
    of_kinds,
    reduced,
    total,
)
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops.reductions import largest_position, reduced_axes, reduced_shape

Reduced = tuple[Array, Callable[[Array], Array]]
"""A result that keeps the reduced axes with length 1, and the function from its cotangent to the gradient."""


@cached
def _plan(shape: Shape, axis: Shape | None, keepdims: bool, exclude: bool) -> tuple[Shape, Shape]:
    axes = reduced_axes(axis, len(shape), exclude)
    return axes, reduced_shape(shape, axes, keepdims)


def _reduction(formula: Callable[[Array, Shape], Reduced]) -> Callable[..., Result]:
    def form(x: Array, *, axis: Shape | None, keepdims: bool, exclude: bool = False, **_: Any) -> Result:
        axes, shape = _plan(x.shape, axis, keepdims, exclude)
        y, gradient = formula(x, axes)
        kept = y.shape
        return (y.reshape(shape),), lambda needed, g: (gradient(g.reshape(kept)),)

    return form


def _sum(x: Array, axes: Shape) -> Reduced:
    shape = x.shape
    return total(x, axes), lambda g: filled(shape, g, g.dtype)


def _mean(x: Array, axes: Shape) -> Reduced:
    shape, y = x.shape, total(x, axes)
    count = x.size // max(y.size, 1)
    return y / count, lambda g: filled(shape, g / count, g.dtype)


def _square_sum(x: Array, axes: Shape) -> Reduced:
    return total(x * x, axes), lambda g: 2 * g * x


def _prod(x: Array, axes: Shape) -> Reduced:
    def gradient(g: Array) -> Array:
        """Multiply what comes before each element with what comes after it, as it may be 0."""
        last = range(-len(axes), 0)
        moved = np.moveaxis(x, axes, last)
        rows = moved.reshape(g.size, -1)
        others = np.ones_like(rows)
        others[:, 1:] = rows[:, :-1].cumprod(1)
        others[:, -2::-1] *= rows[:, :0:-1].cumprod(1)
        return g * np.moveaxis(others.reshape(moved.shape), last, axes)

    return reduced(np.multiply, x, axes), gradient


def _extreme(choose: np.ufunc) -> Callable[[Array, Shape], Reduced]:
    def formula(x: Array, axes: Shape) -> Reduced:
        y = reduced(choose, x, axes)
        return y, lambda g: masked(x == y, g)

    return formula


def _l1_norm(x: Array, axes: Shape) -> Reduced:
    return total(np.abs(x), axes), lambda g: g * np.subtract(x > 0, x < 0, dtype=x.dtype)


def _l2_norm(x: Array, axes: Shape) -> Reduced:
    y = np.sqrt(total(x * x, axes))
    if not 1e-12 < y.min() <= y.max() < math.inf:  # the squares may have left the range
        largest = np.abs(x).max(axes, keepdims=True)
        scale = np.where((largest > 0) & (largest < math.inf), largest, 1)
        y = np.sqrt(total(np.square(x / scale), axes)) * scale
    return y, lambda g: g * (x / y)


def _has_elements(settings: Settings, inputs: Sequence[Any]) -> bool:
    return 0 not in inputs[0].shape and numbers(settings, inputs)


def _has_axis(settings: Settings, inputs: Sequence[Any]) -> bool:
    return -len(inputs[0].shape) <= (settings["axis"] or 0) < len(inputs[0].shape)


def _is_norm(order: int) -> Callable[[Settings, Sequence[Any]], bool]:
    return lambda settings, inputs: (
        settings["ord"] == order
        and settings["out_dtype"] in (None, inputs[0].dtype.name)
        and _has_elements(settings, inputs)
    )


float_form(ops.sum)(_reduction(_sum))
numpy_form(ops.sum, when=of_kinds("iu"))(_reduction(_sum))
float_form(ops.mean)(_reduction(_mean))
float_form(ops.square_sum)(_reduction(_square_sum))
float_form(ops.prod, when=_has_elements)(_reduction(_prod))
numpy_form(ops.max, when=_has_elements)(_reduction(_extreme(np.maximum)))
numpy_form(ops.min, when=_has_elements)(_reduction(_extreme(np.minimum)))
float_form(ops.norm, when=_is_norm(1))(_reduction(_l1_norm))
float_form(ops.norm, when=_is_norm(2))(_reduction(_l2_norm))


@numpy_form(ops.argmax, when=_has_elements)
def _argmax(x: Array, *, axis: Any, keepdims: bool) -> Result:
    return (np.array(x.argmax(axis, keepdims=keepdims), x.dtype, ndmin=1),), no_gradient


@numpy_form(ops.argmin, when=_has_elements)
def _argmin(x: Array, *, axis: Any, keepdims: bool) -> Result:
    return (np.array(x.argmin(axis, keepdims=keepdims), x.dtype, ndmin=1),), no_gradient


@numpy_form(ops.argmax_channel, when=lambda s, inputs: len(inputs[0].shape) > 1 and _has_elements(s, inputs))
def _argmax_channel(x: Array) -> Result:
    return _argmax(x, axis=1, keepdims=False)


@float_form(
    ops.cumsum, when=lambda settings, inputs: settings["dtype"] is None and _has_axis(settings, inputs)
)
def _cumsum(x: Array, *, axis: int | None, dtype: None) -> Result:
    shape = x.shape
    return (x.cumsum(axis, np.float64).astype(x.dtype),), lambda needed, g: (
        np.flip(np.flip(g, axis).cumsum(axis, np.float64), axis).astype(g.dtype).reshape(shape),
    )


@numpy_form(
    ops.all_finite,
    ops.multi_all_finite,
    when=lambda settings, inputs: inputs and floats(settings, inputs),
    beats_xla=True,
)
def _all_finite(*arrays: Array, **_: Any) -> Result:
    return (np.array([all(np.isfinite(x).all() for x in arrays)], np.float32),), no_gradient


@numpy_form(ops.multi_sum_sq, when=lambda settings, inputs: inputs and floats(settings, inputs))
def _multi_sum_sq(*arrays: Array, num_arrays: int) -> Result:
    sums = [np.square(x, dtype=np.promote_types(x.dtype, np.float32)).sum() for x in arrays]
    return (np.array(sums, np.float32),), no_gradient


_LONG_ROWS = 2**14
"""From so many elements on, a shortlist repays its many calls."""
_SHORT_SORT = 256
"""Up to so many elements, packing positions into keys costs more than it saves."""


def _first(rows: Array, count: int, is_ascend: bool) -> Array:
    """The first `count` positions that sort each row. Ties keep their order, and NaN is the largest."""
    if shortlist := _shortlist(rows, count, is_ascend):
        values, positions = shortlist
        return np.take_along_axis(positions, _first_of_all(values, count, is_ascend), 1)
    return _first_of_all(rows, count, is_ascend)


def _shortlist(rows: Array, count: int, is_ascend: bool) -> tuple[Array, Array] | None:
    """The few elements of each long row that may be among its first, and their positions.

    With a row dealt into lanes, the `count`-th best of the lanes' best is a bound that they all reach.
    """
    (height, length), lanes = rows.shape, max(4 * count, min(rows.shape[1] // 8, 256))
    if rows.size < _LONG_ROWS or length < 8 * lanes or rows.dtype.kind == "b":
        return None
    best, reaches = (np.minimum, np.less_equal) if is_ascend else (np.maximum, np.greater_equal)
    whole = length - length % lanes
    leaders = best.reduce(rows[:, :whole].reshape(height, -1, lanes), 1)
    if np.isnan(leaders).any() or np.isnan(rows[:, whole:]).any():
        return None
    place = count - 1 if is_ascend else lanes - count
    bounds = np.partition(leaders, place)[:, place, None]
    found = np.flatnonzero(reaches(rows, bounds))
    starts = found.searchsorted(np.arange(height + 1) * length)
    lengths = np.diff(starts)
    if (width := lengths.max()) > lanes:  # many ties
        return None
    positions = found.take(starts[:-1, None] + np.arange(width), mode="clip") % length
    # A shorter list is filled up with its bound, which comes after the elements that equal it.
    values = np.where(np.arange(width) < lengths[:, None], np.take_along_axis(rows, positions, 1), bounds)
    return values, positions


def _first_of_all(rows: Array, count: int, is_ascend: bool) -> Array:
    keys = rows
    if rows.dtype.kind == "f":
        bits = (rows + 0).view(f"i{rows.itemsize}")  # adding 0 turns -0.0 into 0.0
        sign = 8 * rows.itemsize - 1
        keys = bits ^ (bits >> sign & 2**sign - 1)
        keys[rows != rows] = 2**sign - 1
    keys = keys if is_ascend else ~keys
    if count == 1:
        return keys.argmin(1, keepdims=True)
    if rows.itemsize == 8 or rows.size <= _SHORT_SORT:
        return keys.argsort(1, "stable")[:, :count]
    # Only NumPy's unstable sort and partition use SIMD, so positions ride in the keys' low bits.
    packed = keys.astype(np.int64, "C")
    packed <<= 32
    packed |= np.arange(rows.shape[1])
    if count < rows.shape[1]:
        packed.partition(count - 1)
    return np.sort(packed[:, :count]) & 0xFFFFFFFF


def _can_order(settings: Settings, inputs: Sequence[Any]) -> bool:
    shape, axis, dtype = inputs[0].shape, settings["axis"], settings.get("dtype", "int32")
    if not _has_elements(settings, inputs) or not _has_axis(settings, inputs):
        return False
    length = math.prod(shape) if axis is None else shape[axis]
    return dtype != "bfloat16" and settings.get("k", 0) <= length <= _largest_position(dtype) + 1


_largest_position = cached(largest_position)


@numpy_form(ops.topk, when=_can_order, beats_xla=True)
def _topk(x: Array, *, axis: int | None, k: int, ret_typ: str, is_ascend: bool, dtype: str) -> Result:
    shape, moved = x.shape, x.reshape(-1) if axis is None else x.swapaxes(axis, -1)
    *batch, length = moved.shape
    rows = moved.reshape(-1, length)
    order = _first(rows, k if k > 0 else length, is_ascend)
    chosen = np.arange(len(rows))[:, None], order

    def from_rows(values: Array) -> Array:
        return values.reshape(*batch, -1).swapaxes(axis or 0, -1)

    def scattered(values: Array) -> Array:
        result = np.zeros((len(order), length), values.dtype)
        result[chosen] = values
        return from_rows(result).reshape(shape)

    def pullback(needed: Sequence[bool], g: Array, *_: Array) -> Sequence[Array]:
        return (scattered(g.swapaxes(axis or 0, -1).reshape(order.shape)),)

    if ret_typ == "mask":
        return (scattered(np.ones(1, x.dtype)),), no_gradient
    if ret_typ == "value":
        return (from_rows(rows[chosen]),), pullback
    positions = from_rows(order.astype(dtype))
    return (
        ((positions,), no_gradient)
        if ret_typ == "indices"
        else ((from_rows(rows[chosen]), positions), pullback)
    )


@numpy_form(ops.argsort, when=_can_order, beats_xla=True)
def _argsort(x: Array, **settings: Any) -> Result:
    return _topk(x, k=0, ret_typ="indices", **settings)


@numpy_form(ops.sort, when=_can_order, beats_xla=True)
def _sort(x: Array, *, axis: int | None, is_ascend: bool) -> Result:
    def pullback(needed: Sequence[bool], g: Array) -> Sequence[Array]:
        _, scatter = _topk(x, axis=axis, k=0, ret_typ="value", is_ascend=is_ascend, dtype="int32")
        assert scatter
        return scatter(needed, g)

    y = np.sort(x, axis)
    return (y if is_ascend else np.flip(y, axis),), pullback

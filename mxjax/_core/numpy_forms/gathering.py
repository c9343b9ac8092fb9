"""NumPy forms that read an array at given positions, or by the lengths of sequences."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.common import (
    Array,
    Result,
    as_index,
    filled,
    masked,
    no_gradient,
    number,
    numbers_or_bools,
    same_gradient,
)
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.numpy_forms.shapes import along
from mxjax._core.operator.attributes import Settings


def _has_data(settings: Settings, inputs: Sequence[Any]) -> bool:
    return 0 not in inputs[0].shape and numbers_or_bools(settings, inputs)


def _positions(indices: Array, length: int, mode: str = "clip") -> Array:
    whole = as_index(indices)
    return whole % length if mode == "wrap" else np.minimum(np.maximum(whole, 0), length - 1)


def _taken(x: Array, positions: Array, axis: int) -> Array:
    if x.flags.c_contiguous:  # `take` would first copy any other array whole
        return x.take(positions, axis)
    return x[along(axis, positions)]


def _scatter_add(g: Array, positions: Array, shape: Shape, axis: int) -> Array:
    """The gradient of `_taken`. `np.add.at` is quick only on vectors."""
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    starts = (np.arange(outer)[:, None] * shape[axis] + positions.reshape(-1)) * inner
    gradient = np.zeros(shape, g.dtype)
    np.add.at(gradient.reshape(-1), (starts.reshape(-1, 1) + np.arange(inner)).reshape(-1), g.reshape(-1))
    return gradient


@numpy_form(ops.take, when=_has_data)
def _take(x: Array, indices: Array, *, axis: int, mode: str) -> Result:
    shape, axis = x.shape, axis % x.ndim
    positions = _positions(indices, shape[axis], mode)
    return (_taken(x, positions, axis),), lambda needed, g: (_scatter_add(g, positions, shape, axis), None)


@numpy_form(ops.embedding, when=numbers_or_bools)
def _embedding(indices: Array, weight: Array, **_: Any) -> Result:
    shape, positions = weight.shape, _positions(indices, len(weight))
    return (_taken(weight, positions, 0),), lambda needed, g: (
        None,
        _scatter_add(g, positions, shape, 0) if needed[1] else None,
    )


@numpy_form(
    ops.gather_nd,
    when=lambda s, xs: _has_data(s, xs) and xs[1].shape[1:] and 0 < xs[1].shape[0] <= len(xs[0].shape),
)
def _gather_nd(x: Array, indices: Array) -> Result:
    shape, coordinates, count = x.shape, tuple(as_index(indices)), len(indices)

    def pullback(needed: Any, g: Array) -> Any:
        rows = np.ravel_multi_index(coordinates, shape[:count], "wrap")
        return _scatter_add(g, np.asarray(rows), (math.prod(shape[:count]), *shape[count:]), 0).reshape(
            shape
        ), None

    return (x[coordinates],), pullback


def _once_each(x: Array, grouped: Shape, index: tuple[Any, ...], result: Shape) -> Result:
    """`x.reshape(grouped)[index]`, where no element is taken twice. The second input gets no gradient."""
    shape, y = x.shape, x.reshape(grouped)[index]
    taken = y.shape

    def pullback(needed: Any, g: Array) -> Any:
        gradient = np.zeros(grouped, g.dtype)
        gradient[index] = g.reshape(taken)
        return (gradient.reshape(shape), None)[: len(needed)]

    return (y.reshape(result),), pullback


def _picked(x: Array, indices: Array, axis: int, mode: str, result: Shape) -> Result:
    outer, length, inner = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    positions = _positions(indices, length, mode).reshape(outer, inner)
    return _once_each(
        x, (outer, length, inner), (np.arange(outer)[:, None], positions, np.arange(inner)), result
    )


@numpy_form(ops.pick, when=_has_data)
def _pick(x: Array, index: Array, *, axis: int, keepdims: bool, mode: str) -> Result:
    axis %= x.ndim
    return _picked(x, index, axis, mode, x.shape[:axis] + (1,) * keepdims + x.shape[axis + 1 :] or (1,))


def _has_index_for_each_row(settings: Settings, inputs: Sequence[Any]) -> bool:
    rows = inputs[0].shape[:-1]
    return bool(rows) and math.prod(rows) == math.prod(inputs[1].shape) and _has_data(settings, inputs)


@numpy_form(ops.batch_take, when=_has_index_for_each_row)
def _batch_take(x: Array, indices: Array) -> Result:
    return _picked(x, indices, x.ndim - 1, "clip", indices.shape)


@numpy_form(
    ops.boolean_mask, when=lambda settings, xs: settings["size"] is None and numbers_or_bools(settings, xs)
)
def _boolean_mask(x: Array, index: Array, *, axis: int, size: None) -> Result:
    axis %= x.ndim
    (kept,) = index.nonzero()
    result = (*x.shape[:axis], len(kept), *x.shape[axis + 1 :])
    return _once_each(x, x.shape, along(axis, kept), result)


@numpy_form(
    ops.one_hot, when=lambda s, xs: s["depth"] > 0 and s["dtype"] != "bfloat16" and numbers_or_bools(s, xs)
)
def _one_hot(indices: Array, *, depth: int, on_value: float, off_value: float, dtype: str) -> Result:
    classes = as_index(indices).reshape(-1)
    (rows,) = ((classes >= 0) & (classes < depth)).nonzero()
    y = filled((classes.size, depth), number(off_value, dtype), dtype)
    y[rows, classes[rows]] = number(on_value, dtype)
    return (y.reshape(*indices.shape, depth),), no_gradient


@numpy_form(ops.sequence_mask, when=_has_data)
def _sequence_mask(x: Array, lengths: Array | None = None, *, value: float, axis: int, **_: Any) -> Result:
    if lengths is None:
        return (x,), same_gradient
    inside = np.arange(x.shape[axis])[:, None] < as_index(lengths)
    inside = inside.T if axis else inside
    y = x.copy()
    y[~inside] = number(value, x.dtype)
    return (y,), lambda needed, g: (masked(inside.reshape(inside.shape + (1,) * (g.ndim - 2)), g), None)


@numpy_form(ops.sequence_last, when=_has_data)
def _sequence_last(x: Array, lengths: Array | None = None, *, axis: int, **_: Any) -> Result:
    batch = np.arange(x.shape[1 - axis])
    last = -1 if lengths is None else _positions(np.maximum(as_index(lengths), 1) - 1, x.shape[axis])
    return _once_each(x, x.shape, (batch, last) if axis else (last, batch), (len(batch), *x.shape[2:]))


@numpy_form(ops.sequence_reverse, when=lambda settings, xs: settings["axis"] == 0 and _has_data(settings, xs))
def _sequence_reverse(x: Array, lengths: Array | None = None, **_: Any) -> Result:
    if lengths is None:
        return (x[::-1],), lambda needed, g: (g[::-1],)
    steps, ends = np.arange(len(x))[:, None], _positions(lengths, len(x) + 1)
    sources = np.where(steps < ends, ends - 1 - steps, steps), np.arange(len(ends))
    return (x[sources],), lambda needed, g: (g[sources], None)

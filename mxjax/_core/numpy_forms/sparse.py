"""NumPy forms on sparse arrays: elementwise operators, reductions, casts of storage, and choices of rows.

Most run the operator's dense form on the stored values.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.common import (
    Array,
    Result,
    as_index,
    no_gradient,
    of_kinds,
    same_gradient,
    total,
)
from mxjax._core.numpy_forms.registry import NumpyForm, Pullback, numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import OPERATORS, Operator
from mxjax._core.operator.sparse_forms import FORMS, SparseForm, choose
from mxjax._core.operator.sparse_gradients import gradient_storage, storing
from mxjax._core.sparse import host
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse, as_storage, dense_of, storage_of
from mxjax.ops.reductions import reduced_axes, reduced_shape
from mxjax.ops.slicing import region
from mxjax.ops.sparse import elementwise


def _densely(dense: NumpyForm, inputs: Sequence[Any], settings: Settings) -> Pullback:
    """The dense form's pullback: an element that is not stored has a gradient too."""
    return lambda needed, g: _gradients(dense, list(map(dense_of, inputs)), settings, needed, dense_of(g))


def _gradients(dense: NumpyForm, inputs: Sequence[Any], settings: Settings, needed: Any, g: Any) -> Any:
    _, pullback = dense(*inputs, **settings)
    assert pullback
    return pullback(needed, g)


# Elementwise operators


def _on_union(
    operator: Operator, form: SparseForm, dense: NumpyForm, *inputs: Any, **settings: Any
) -> Result:
    def at(pattern: Sparse) -> list[Array]:
        return [host.data_at(x, pattern) for x in inputs]

    def pullback(needed: Sequence[bool], g: Any) -> Sequence[Any]:
        if (way := storing(operator, 0)) == "zero":
            return no_gradient(needed)
        if gradient_storage(operator, form, [inputs[0].stype], storage_of(g)) == ["default"]:
            return _densely(dense, inputs, settings)(needed, g)
        pattern = host.union_of(g, *inputs) if way == "alike" else g
        found = _gradients(dense, at(pattern), settings, needed, host.data_at(g, pattern))
        zeros = np.zeros((0, *g.values.shape[1:]), g.dtype)  # even a zero gradient stores the rows
        return [
            pattern._with_data(zeros if x is None else x) if want else None for want, x in zip(needed, found)
        ]

    if form.when and not form.when(settings, inputs):  # the scalar turns zeros into something else
        return dense(*map(dense_of, inputs), **settings)[0], _densely(dense, inputs, settings)
    union = host.union_of(*inputs)
    return (union._with_data(dense(*at(union), **settings)[0][0]),), pullback


def _at_sparse_operand(dense: NumpyForm, *inputs: Any) -> Result:
    side = int(not isinstance(inputs[0], Sparse))
    pattern, shape = inputs[side], inputs[1 - side].shape
    (data,), on_stored = dense(*[host.data_at(x, pattern) for x in inputs])

    def pullback(needed: Sequence[bool], g: Any) -> Sequence[Any]:
        if needed[side]:
            return _densely(dense, inputs, {})(needed, g)
        assert on_stored
        terms = on_stored((side == 1, side == 0), host.data_at(g, pattern))[1 - side]
        if shape == pattern.shape:
            gradient = np.asarray(pattern._with_data(terms).todense())
        else:
            gradient = np.bincount(host.flat_positions(shape, pattern), terms, math.prod(shape))
        return (None, gradient.reshape(shape).astype(terms.dtype, copy=False))[:: -1 if side else 1]

    return (pattern._with_data(data),), pullback


for _name, _forms in FORMS.items():
    for _form in _forms:
        if _form.run in (elementwise.on_values, elementwise.on_union):
            _operator = OPERATORS[_name]
            numpy_form(_operator, storage=_form.inputs.pattern, lifts=True)(
                functools.partial(_on_union, _operator, _form)
            )


def _broadcasts(settings: Settings, inputs: Sequence[Any]) -> bool:
    return choose("broadcast_mul", inputs, settings) is not None


numpy_form(ops.elemwise_mul, storage="[cr]d|d[cr]", lifts=True)(_at_sparse_operand)
numpy_form(ops.broadcast_mul, storage="cd", when=_broadcasts, lifts=True)(_at_sparse_operand)
numpy_form(
    ops.broadcast_div,
    storage="cd",
    when=lambda s, xs: _broadcasts(s, xs) and 1 in (1, *xs[1].shape)[-2:],
    lifts=True,
)(_at_sparse_operand)


@numpy_form(ops.zeros_like, storage="[cr]")
def _zeros_like(x: Sparse) -> Result:
    return (x._zeros_on_host(x.shape, x.dtype),), no_gradient


def _can_cast(settings: Settings, inputs: Sequence[Any]) -> bool:
    (x,), stype = inputs, settings["stype"]
    fits = len(x.shape) == 2 if stype == "csr" else x.shape
    return fits and settings["size"] is None and {storage_of(x), stype} != {"csr", "row_sparse"}


@numpy_form(ops.cast_storage, storage=".", when=_can_cast)
def _cast_storage(x: Any, *, stype: str, size: None) -> Result:
    return (as_storage(x, stype),), same_gradient


# Reductions


def _axes(x: Sparse, settings: Settings) -> Shape:
    return reduced_axes(settings["axis"], x.ndim, settings.get("exclude", False))


def _total(x: Sparse, settings: Settings, term: Callable[[Array], Array] = np.asarray) -> Array:
    """The sum of `term` of each stored element."""
    axes, (data, *positions) = _axes(x, settings), x._unpadded()
    if isinstance(x, RowSparse):
        found = total(term(data), axes)
        found = found if 0 in axes else np.asarray(x._with_data(found).todense())
    elif len(axes) == 1:
        found = np.bincount(positions[1 - axes[0]], term(data), x.shape[1 - axes[0]]).astype(x.dtype)
    else:
        found = total(term(data), (0,))
    return found.reshape(reduced_shape(x.shape, axes, settings["keepdims"]))


def _reduces(settings: Settings, inputs: Sequence[Any]) -> bool:
    (x,) = inputs
    axes = reduced_axes(settings["axis"], len(x.shape), settings.get("exclude", False))
    return x.dtype.char in "fd" and 0 not in x.shape and bool(axes)


@numpy_form(ops.sum, storage="[cr]", when=_reduces, lifts=True)
def _sum(dense: NumpyForm, x: Sparse, **settings: Any) -> Result:
    return (_total(x, settings),), _densely(dense, [x], settings)


@numpy_form(ops.mean, storage="[cr]", when=_reduces, lifts=True)
def _mean(dense: NumpyForm, x: Sparse, **settings: Any) -> Result:
    count = math.prod(x.shape[axis] for axis in _axes(x, settings))
    return (_total(x, settings) / count,), _densely(dense, [x], settings)


@numpy_form(ops.norm, storage="[cr]", when=_reduces, lifts=True)
def _norm(dense: NumpyForm, x: Sparse, **settings: Any) -> Result:
    if len(axes := _axes(x, settings)) == x.ndim:
        (found,), _ = dense(x.values, **settings | {"axis": None})
        found = found.reshape(reduced_shape(x.shape, axes, settings["keepdims"]))
    else:
        found = (
            _total(x, settings, np.abs) if settings["ord"] == 1 else np.sqrt(_total(x, settings, np.square))
        )
    return (found,), _densely(dense, [x], settings)


@numpy_form(ops.square_sum, storage="r", when=_reduces)
def _square_sum(x: RowSparse, **settings: Any) -> Result:
    axes = _axes(x, settings)

    def pullback(needed: Sequence[bool], g: Any) -> Sequence[Any]:
        pattern = g if isinstance(g, RowSparse) and 0 not in axes else x
        factors, rows = dense_of(g) if 0 in axes else host.data_at(g, pattern), host.data_at(x, pattern)
        kept = [1 if axis in axes else length for axis, length in enumerate(rows.shape)]
        return (pattern._with_data(2 * rows * factors.reshape(kept)),)

    if settings["keepdims"] and 0 not in axes:
        return (x._with_data(total(np.square(x._unpadded()[0]), axes)),), pullback
    return (_total(x, settings, np.square),), pullback


# Choices of rows


@numpy_form(ops.sparse_retain, storage="rd", when=lambda s, xs: of_kinds("fiu")(s, xs[1:]))
def _retain(x: RowSparse, indices: Array) -> Result:
    rows = host.distinct(as_index(indices).reshape(-1))
    rows = rows[rows.searchsorted(0) : rows.searchsorted(x.shape[0])]

    def retained(array: Any) -> RowSparse:
        return RowSparse._packed(host.rows_of(array, rows), [rows], array.shape)

    return (retained(x),), lambda needed, g: (retained(g), None)


def _has_sparse_form(name: str) -> Callable[[Settings, Sequence[Any]], bool]:
    return lambda settings, inputs: choose(name, inputs, settings) is not None


@numpy_form(ops.take, storage="cd", when=_has_sparse_form("take"), lifts=True)
def _take(dense: NumpyForm, x: CSR, indices: Array, **settings: Any) -> Result:
    rows = as_index(indices)
    rows = rows % x.shape[0] if settings["mode"] == "wrap" else rows.clip(0, x.shape[0] - 1)
    return (host.take_rows(x, rows),), _densely(dense, [x, indices], settings)


@numpy_form(ops.slice, storage="c", when=_has_sparse_form("slice"), lifts=True)
def _slice(dense: NumpyForm, x: CSR, **settings: Any) -> Result:
    parts = region(2, settings["begin"], settings["end"], settings["step"])
    rows, columns = (range(length)[part] for length, part in zip(x.shape, parts))
    return (host.slice_of(x, rows, columns),), _densely(dense, [x], settings)


@numpy_form(ops.concat, storage="c+", when=_has_sparse_form("Concat"), lifts=True)
def _concat(dense: NumpyForm, *parts: CSR, **settings: Any) -> Result:
    data, rows, columns = map(np.concatenate, zip(*(x._unpadded() for x in parts)))
    offsets = np.cumsum([0, *(x.shape[0] for x in parts)])
    rows = rows + offsets[:-1].repeat([x._length for x in parts])
    joined = CSR._packed(data, (rows, columns), (int(offsets[-1]), parts[0].shape[1]))
    return (joined,), _densely(dense, parts, settings)

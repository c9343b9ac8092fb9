"""Sparse forms of the reductions to which a zero adds nothing."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, is_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.sparse_forms import Dense, SparseGradient, form
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse, dense_of
from mxjax._core.sparse.sampling import values_at
from mxjax.ops.reductions import reduced_axes, reduced_shape
from mxjax.ops.unary import magnitude


def _axes(settings: Settings, data: Any) -> Shape:
    return reduced_axes(settings["axis"], len(data.shape), settings.get("exclude", False))


def total(data: Sparse, axes: Shape, term: Callable[[Array], Array] = lambda x: x) -> Array:
    """The sum over `axes` of `term` of each item, in float32 or wider if the items are floats."""
    terms = term(data.values.astype(wide_float(data.dtype)) if is_float(data.values) else data.values)
    inner = tuple(axis - data._axes + 1 for axis in axes if axis >= data._axes)
    terms = jnp.sum(terms, inner, terms.dtype)
    kept = [axis for axis in range(data._axes) if axis not in axes]
    if not kept:
        return jnp.sum(terms, 0, terms.dtype)
    zeros = jnp.zeros((*(data.shape[axis] for axis in kept), *terms.shape[1:]), terms.dtype)
    return zeros.at[tuple(data.positions[axis] for axis in kept)].add(terms, mode="drop")


def _total(settings: Settings, data: Sparse, term: Callable[[Array], Array] = lambda x: x) -> Array:
    axes = _axes(settings, data)
    return total(data, axes, term).reshape(reduced_shape(data.shape, axes, settings["keepdims"]))


@form("sum", "[cr]:d")
def _sum(dense: Dense, settings: Settings, data: Sparse) -> Array:
    return _total(settings, data).astype(data.dtype)


@form("mean", "[cr]:d")
def _mean(dense: Dense, settings: Settings, data: Sparse) -> Array:
    total, count = _total(settings, data), math.prod(data.shape[axis] for axis in _axes(settings, data))
    if is_float(total):
        return divide(total, float(count)).astype(data.dtype)
    total = total.astype(jnp.promote_types(total.dtype, jnp.int32))
    return lax.div(total, jnp.asarray(min(count, jnp.iinfo(total.dtype).max), total.dtype)).astype(data.dtype)


@form("norm", "[cr]:d")
def _norm(dense: Dense, settings: Settings, data: Sparse) -> Array:
    require(settings["ord"] in (1, 2), f"ord must be 1 or 2, not {settings['ord']}")
    axes, dtype = _axes(settings, data), settings["out_dtype"] or data.dtype
    if len(axes) == data.ndim:
        return dense(data.values, axis=None).reshape(reduced_shape(data.shape, axes, settings["keepdims"]))
    if settings["ord"] == 1:
        return convert(_total(settings, data, magnitude), dtype)
    squares = _total(settings, data.astype(wide_float(data.dtype)), jnp.square)
    return convert(jnp.sqrt(squares), dtype)


def _keeps_rows(settings: Settings, inputs: Sequence[Any]) -> bool:
    return settings["keepdims"] and 0 not in _axes(settings, inputs[0])


def _square_sum_gradient(dense: Dense, settings: Settings, cotangent: Any, data: RowSparse) -> RowSparse:
    """It stores the rows of a row-sparse cotangent, so that a full table's gradient stays small."""
    axes = _axes(settings, data)
    pattern = cotangent if isinstance(cotangent, RowSparse) and 0 not in axes else data
    factors = dense_of(cotangent) if 0 in axes else values_at(cotangent, pattern)
    rows = values_at(data, pattern)
    kept = [1 if axis in axes else length for axis, length in enumerate(rows.shape)]
    return pattern._holding(2 * rows * factors.reshape(kept))


_SPARSE_DATA = {0: SparseGradient(_square_sum_gradient, "row_sparse")}


@form("_square_sum", "r:r", when=_keeps_rows, gradients=_SPARSE_DATA)
def _square_sum_of_rows(dense: Dense, settings: Settings, data: RowSparse) -> RowSparse:
    return data._holding(dense(data.values))


@form("_square_sum", "r:d", gradients=_SPARSE_DATA)
def _square_sum(dense: Dense, settings: Settings, data: RowSparse) -> Array:
    return _total(settings, data, jnp.square).astype(data.dtype)


@form("_contrib_getnnz", "c:d")
def _getnnz(dense: Dense, settings: Settings, data: CSR) -> Array:
    ones = data._holding(jnp.ones(data.capacity, jnp.int32))
    axis = None if settings["axis"] is None else (settings["axis"],)
    return convert(_total({"axis": axis, "keepdims": False}, ones), "int64")

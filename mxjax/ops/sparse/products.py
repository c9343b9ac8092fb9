"""Sparse forms of `dot`, `FullyConnected` and `Embedding`, with their row-sparse gradients."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, as_index, require_float, wide_float
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.sparse_forms import Condition, Dense, SparseGradient, asks_for_sparse, define, form
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse, dense_of
from mxjax._core.sparse.indices import is_concrete
from mxjax._core.sparse.pieces import cached_matvec, has_long_rows, in_pieces, scaled, through_bcoo
from mxjax._core.sparse.sampling import rows_of


@jax.jit
def product(matrix: CSR, other: Array | Sparse) -> Array:
    """`matrix @ other`, over the first axis of `other`."""
    require_float(matrix.values)
    if isinstance(other, RowSparse) and other._pattern:
        rows, columns = matrix.positions
        terms = scaled(matrix.values, rows_of(other, columns))
        return jax.ops.segment_sum(terms, rows, matrix.shape[0], indices_are_sorted=True).astype(other.dtype)
    return (in_pieces if has_long_rows(matrix) else through_bcoo)(matrix, dense_of(other))


def transposed_product(matrix: CSR, other: Array | Sparse) -> RowSparse:
    """`matrix.T @ other`, with a row for each column of `matrix` that has an item."""
    require_float(matrix.values)
    rows, columns = matrix.positions
    terms = scaled(matrix.values, rows_of(other, rows))
    return RowSparse._summed(terms, [columns], (matrix.shape[1], *other.shape[1:])).astype(other.dtype)


def _transposes(a: bool, b: bool = False) -> Condition:
    return lambda settings, inputs: (settings["transpose_a"], settings["transpose_b"]) == (a, b)


def _weight_gradient(dense: Dense, settings: Settings, cotangent: Any, lhs: CSR, rhs: Any) -> RowSparse:
    return transposed_product(lhs, cotangent)


_SPARSE_WEIGHT = {1: SparseGradient(_weight_gradient, "row_sparse")}


def _by_one_column(settings: Settings, inputs: Sequence[Any]) -> bool:
    return _transposes(False)(settings, inputs) and math.prod(inputs[1].shape[1:]) == 1


@form("dot", "cd:d", when=_by_one_column, gradients=_SPARSE_WEIGHT, eager=True)
def _csr_dot_vector(dense: Dense, settings: Settings, lhs: CSR, rhs: Array) -> Array:
    require_float(rhs)
    with jax.ensure_compile_time_eval():  # the pieces outlive any trace
        result = cached_matvec(lhs, rhs) if is_concrete(lhs, rhs) else None
    return product(lhs, rhs) if result is None else result


@form("dot", "c[dr]:d", when=_transposes(False), gradients=_SPARSE_WEIGHT)
def _csr_dot(dense: Dense, settings: Settings, lhs: CSR, rhs: Any) -> Array:
    return product(lhs, rhs)


def _rhs_gradient(dense: Dense, settings: Settings, cotangent: Any, lhs: CSR, rhs: Any) -> Array:
    return product(lhs, cotangent)


@form("dot", "c[dr]:r", when=_transposes(True), gradients={1: SparseGradient(_rhs_gradient, "default")})
def _transposed_csr_dot(dense: Dense, settings: Settings, lhs: CSR, rhs: Any) -> RowSparse:
    return transposed_product(lhs, rhs)


@form("dot", "dc:c", when=lambda settings, inputs: not settings["transpose_a"] and len(inputs[0].shape) == 2)
def _dot_csr(dense: Dense, settings: Settings, lhs: Array, rhs: CSR) -> Array | CSR:
    require_float(lhs)
    is_dense = settings["forward_stype"] in ("default", "row_sparse")
    if settings["transpose_b"]:
        result = product(rhs, lhs.T).T
        return result if is_dense else CSR.fromdense(result)
    if is_dense:
        return through_bcoo(rhs, lhs.T, axis=0).T
    # As in MXNet, every row stores each column in which `rhs` has an item.
    turned = transposed_product(rhs, lhs.T)
    rows = jnp.repeat(lax.iota(jnp.int32, len(lhs)), turned.capacity)
    columns, shape = jnp.tile(turned.positions[0], len(lhs)), (len(lhs), rhs.shape[1])
    return CSR._kept(columns < shape[1], turned.values.T.reshape(-1), (rows, columns), shape)


def _as_it_is(dense: Dense, settings: Settings, *inputs: Array) -> Any:
    return dense(*inputs)


define("dot", "dd:d", _as_it_is, eager=True, on_dense=True, when=asks_for_sparse)


@form("FullyConnected", "c[dr][dr]?:d")
def _fully_connected(dense: Dense, settings: Settings, data: CSR, weight: Any, bias: Any = None) -> Array:
    output = product(data, dense_of(weight).T)
    return output if bias is None else output + dense_of(bias).reshape(1, -1)


define("FullyConnected", "dr[dr]?:d", None)


def _table_rows(settings: Settings, data: Array) -> Array:
    return jnp.clip(as_index(data), 0, settings["input_dim"] - 1).astype(jnp.int32).reshape(-1)


def _table_gradient(dense: Dense, settings: Settings, cotangent: Any, data: Array, weight: Any) -> RowSparse:
    rows = dense_of(cotangent).reshape(-1, weight.shape[1]).astype(wide_float(weight.dtype))
    return RowSparse._summed(rows, [_table_rows(settings, data)], weight.shape).astype(weight.dtype)


_SPARSE_TABLE = {1: SparseGradient(_table_gradient, "row_sparse")}


@form("Embedding", "dr:d")
@form(
    "Embedding",
    "d[dr]:d",
    when=lambda settings, _: settings["sparse_grad"],
    gradients=_SPARSE_TABLE,
    on_dense=True,
)
@form("_contrib_SparseEmbedding", "d[dr]:d", gradients=_SPARSE_TABLE, on_dense=True)
def _embedding(dense: Dense, settings: Settings, data: Array, weight: Any) -> Array:
    return rows_of(weight, _table_rows(settings, data)).reshape(*data.shape, weight.shape[1])

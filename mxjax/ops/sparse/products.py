"""Sparse forms of `dot`, `FullyConnected` and `Embedding`, with their row-sparse gradients."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax.ops.attributes import Array, Settings
from mxjax.ops.common import as_index, require_float, wide_float
from mxjax.ops.sparse import bcoo
from mxjax.ops.sparse.arrays import CSR, RowSparse, Sparse, dense_of
from mxjax.ops.sparse.dispatch import Condition, Dense, SparseGradient, define, form
from mxjax.ops.sparse.sampling import rows_of

_PIECE = 8
"""How many neighbours in a row are summed before any scatter."""


def _scaled(factors: Array, rows: Array) -> Array:
    """Each row times its factor, in float32 or wider."""
    wide = wide_float(rows.dtype)
    return factors.astype(wide).reshape(-1, *(1,) * (rows.ndim - 1)) * rows.astype(wide)


def _through_bcoo(matrix: CSR, dense: Array, axis: int = 1) -> Array:
    wide = wide_float(dense.dtype)
    return bcoo.contract(matrix.astype(wide).to_bcoo(), axis, dense.astype(wide)).astype(dense.dtype)


@jax.custom_jvp
def _in_pieces(matrix: CSR, dense: Array) -> Array:
    """`matrix @ dense` with an eighth of the scatter, which is the slow part.

    Storage is cut into pieces of `_PIECE` items. A piece adds up the items of the row that it begins
    in. What is left, each row's items before its first cut, makes one more piece for that row.
    """
    (rows, columns), values, indptr = matrix.positions, matrix.values, matrix.indptr

    def read(array: Array, index: Array) -> Array:
        return array.at[jnp.minimum(index, len(array) - 1)].get(
            mode="promise_in_bounds", wrap_negative_indices=False
        )

    def add_up(lanes: Sequence[tuple[Array, Array]], lengths: Array) -> Array:
        lengths = lengths.reshape(-1, *(1,) * (dense.ndim - 1))
        terms = (jnp.where(k < lengths, _scaled(x, read(dense, at)), 0) for k, (x, at) in enumerate(lanes))
        return functools.reduce(operator.add, terms)

    starts, owners = indptr[:-1], rows[::_PIECE]
    heads = add_up(
        [(read(values, starts + k), read(columns, starts + k)) for k in range(_PIECE - 1)],
        jnp.minimum(indptr[1:] - starts, -starts % _PIECE),
    )
    pieces = add_up(
        list(zip(values.reshape(-1, _PIECE).T, columns.reshape(-1, _PIECE).T)),
        read(indptr, owners + 1) - _PIECE * lax.iota(jnp.int32, len(owners)),
    )
    # The padding's pieces are zero, so any row may take them.
    last = len(starts) - 1
    total = heads.at[jnp.minimum(owners, last)].add(pieces, indices_are_sorted=True, mode="promise_in_bounds")
    return total.astype(dense.dtype)


@_in_pieces.defjvp
def _in_pieces_jvp(primals: tuple[CSR, Array], tangents: tuple[CSR, Array]) -> tuple[Array, Array]:
    matrix, dense = primals
    # The plain product transposes to one scatter, and the pieces would to fifteen.
    change = _through_bcoo(matrix._holding(tangents[0].values), dense) + _through_bcoo(matrix, tangents[1])
    return _in_pieces(matrix, dense), change


def product(matrix: CSR, other: Array | Sparse) -> Array:
    """`matrix @ other`, over the first axis of `other`."""
    require_float(matrix.values)
    if isinstance(other, RowSparse) and other._pattern:
        rows, columns = matrix.positions
        terms = _scaled(matrix.values, rows_of(other, columns))
        return jax.ops.segment_sum(terms, rows, matrix.shape[0], indices_are_sorted=True).astype(other.dtype)
    has_long_rows = matrix.capacity >= _PIECE * matrix.shape[0] > 0 and matrix.capacity % _PIECE == 0
    return (_in_pieces if has_long_rows else _through_bcoo)(matrix, dense_of(other))


def transposed_product(matrix: CSR, other: Array | Sparse) -> RowSparse:
    """`matrix.T @ other`, with a row for each column of `matrix` that has an item."""
    require_float(matrix.values)
    rows, columns = matrix.positions
    terms = _scaled(matrix.values, rows_of(other, rows))
    return RowSparse._summed(terms, [columns], (matrix.shape[1], *other.shape[1:])).astype(other.dtype)


def _transposes(a: bool, b: bool = False) -> Condition:
    return lambda settings, inputs: (settings["transpose_a"], settings["transpose_b"]) == (a, b)


def _weight_gradient(dense: Dense, settings: Settings, cotangent: Any, lhs: CSR, rhs: Any) -> RowSparse:
    return transposed_product(lhs, cotangent)


@form(
    "dot", "c[dr]:d", when=_transposes(False), gradients={1: SparseGradient(_weight_gradient, "row_sparse")}
)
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
        return _through_bcoo(rhs, lhs.T, axis=0).T
    # As in MXNet, every row stores each column in which `rhs` has an item.
    turned = transposed_product(rhs, lhs.T)
    rows = jnp.repeat(lax.iota(jnp.int32, len(lhs)), turned.capacity)
    columns, shape = jnp.tile(turned.positions[0], len(lhs)), (len(lhs), rhs.shape[1])
    return CSR._kept(columns < shape[1], turned.values.T.reshape(-1), (rows, columns), shape)


def _as_it_is(dense: Dense, settings: Settings, *inputs: Array) -> Any:
    return dense(*inputs)


define(
    "dot",
    "dd:d",
    _as_it_is,
    counts=True,
    when=lambda settings, _: settings["forward_stype"] not in (None, "default"),
)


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
@form("Embedding", "d[dr]:d", when=lambda settings, _: settings["sparse_grad"], gradients=_SPARSE_TABLE)
@form("_contrib_SparseEmbedding", "d[dr]:d", gradients=_SPARSE_TABLE)
def _embedding(dense: Dense, settings: Settings, data: Array, weight: Any) -> Array:
    return rows_of(weight, _table_rows(settings, data)).reshape(*data.shape, weight.shape[1])

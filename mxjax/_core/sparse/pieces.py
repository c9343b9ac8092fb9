"""Quick products of a csr matrix with long rows. Neighbours in a row are summed before the slow scatter."""

import functools
import operator
import weakref
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, wide_float
from mxjax._core.sparse.arrays import CSR

_PIECE = 8
_LAID_OUT_PIECE = 16
_WORTH_LAYING_OUT = 2**15

_layouts: weakref.WeakKeyDictionary[CSR, tuple[Array, ...]] = weakref.WeakKeyDictionary()
"""Each matrix that has met a vector, with its pieces once it has met a second."""


def scaled(factors: Array, rows: Array) -> Array:
    """Each row times its factor, in float32 or wider."""
    wide = wide_float(rows.dtype)
    return factors.astype(wide).reshape(-1, *(1,) * (rows.ndim - 1)) * rows.astype(wide)


def through_bcoo(matrix: CSR, dense: Array, axis: int = 1) -> Array:
    """The plain product, of one axis of `matrix` with the first of `dense`."""
    wide = wide_float(dense.dtype)
    return jax_compat.bcoo_dot(matrix.astype(wide).to_bcoo(), axis, dense.astype(wide)).astype(dense.dtype)


def has_long_rows(matrix: CSR) -> bool:
    if jax.export.is_symbolic_dim(matrix.capacity):
        return False
    return matrix.capacity >= _PIECE * matrix.shape[0] > 0 and matrix.capacity % _PIECE == 0


def _read(array: Array, index: Array) -> Array:
    return array.at[index].get(mode="clip", wrap_negative_indices=False)


def _add_to_rows(total: Array, rows: Array, pieces: Array) -> Array:
    # The padding's pieces are zero, so the last row may take them.
    return total.at[rows].add(pieces, indices_are_sorted=True, mode="clip", wrap_negative_indices=False)


@jax.custom_jvp
def in_pieces(matrix: CSR, dense: Array) -> Array:
    """`matrix @ dense`, for a matrix that `has_long_rows`.

    Storage is cut into pieces of `_PIECE` items. A piece adds up the items of the row that it begins
    in. What is left, each row's items before its first cut, makes one more piece for that row.
    """
    (rows, columns), values, indptr = matrix.positions, matrix.values, matrix.indptr

    def add_up(lanes: Sequence[tuple[Array, Array]], lengths: Array) -> Array:
        lengths = lengths.reshape(-1, *(1,) * (dense.ndim - 1))
        terms = (jnp.where(k < lengths, scaled(x, _read(dense, at)), 0) for k, (x, at) in enumerate(lanes))
        return functools.reduce(operator.add, terms)

    starts, owners = indptr[:-1], rows[::_PIECE]
    heads = add_up(
        [(_read(values, starts + k), _read(columns, starts + k)) for k in range(_PIECE - 1)],
        jnp.minimum(indptr[1:] - starts, -starts % _PIECE),
    )
    pieces = add_up(
        list(zip(values.reshape(-1, _PIECE).T, columns.reshape(-1, _PIECE).T)),
        _read(indptr, owners + 1) - _PIECE * lax.iota(jnp.int32, len(owners)),
    )
    return _add_to_rows(heads, owners, pieces).astype(dense.dtype)


@in_pieces.defjvp
def _in_pieces_jvp(primals: tuple[CSR, Array], tangents: tuple[CSR, Array]) -> tuple[Array, Array]:
    matrix, dense = primals
    # The plain product transposes to one scatter, and the pieces would to fifteen.
    change = through_bcoo(matrix._holding(tangents[0].values), dense) + through_bcoo(matrix, tangents[1])
    return in_pieces(matrix, dense), change


def cached_matvec(matrix: CSR, vector: Array) -> Array | None:
    """The product with one column, if this large, concrete matrix has been here before.

    Laying out its rows in zero-padded pieces costs many products and halves each later one, so a
    matrix that is used once, as a batch of data is, does without.
    """
    if matrix.capacity < max(_WORTH_LAYING_OUT, _LAID_OUT_PIECE * matrix.shape[0], matrix.shape[1]):
        return None
    if (layout := _layouts.get(matrix)) is None:
        _layouts[matrix] = ()
        return None
    if not layout:
        layout = _layouts[matrix] = jax.device_put(_lay_out(matrix), matrix.values.sharding)
    return _times_vector(layout, vector, matrix.shape[0])


def _lay_out(matrix: CSR) -> tuple[np.ndarray, ...]:
    """The pieces' values and columns, and the row of each. An unused place reads the column past the last."""
    record, width = matrix._record(), _LAID_OUT_PIECE
    rows, columns = record.positions()
    indptr = np.asarray(matrix.indptr, "int64")
    counts = -(-np.diff(indptr) // width)
    owners = np.repeat(np.arange(len(counts), dtype="int32"), counts)
    owners = np.pad(owners, (0, -len(owners) % (matrix.capacity // width // 8)), constant_values=len(counts))
    slots = np.arange(len(rows)) + (width * (np.cumsum(counts) - counts) - indptr[:-1])[rows]
    values = np.zeros((len(owners), width), matrix.dtype)
    places = np.full(values.shape, matrix.shape[1], "uint16" if matrix.shape[1] < 2**16 else "int32")
    values.reshape(-1)[slots], places.reshape(-1)[slots] = record.data, columns
    return values, places, owners


@functools.partial(jax.jit, static_argnums=2)
def _times_vector(layout: tuple[Array, ...], vector: Array, length: int) -> Array:
    values, columns, owners = layout
    items = lax.optimization_barrier(jnp.pad(vector.reshape(-1), (0, 1)))
    # Added lane by lane, the reads fuse into one loop. Before `sum`, XLA would store them all.
    terms = (
        scaled(factors, items.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False))
        for factors, places in zip(jnp.unstack(values, axis=1), jnp.unstack(columns, axis=1))
    )
    pieces = lax.optimization_barrier(functools.reduce(operator.add, terms))
    total = _add_to_rows(jnp.zeros(length, pieces.dtype), owners, pieces)
    return total.astype(vector.dtype).reshape(length, *vector.shape[1:])

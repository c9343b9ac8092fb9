"""`array[rows]` and `array.T`, which move stored values to new positions."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import as_index
from mxjax._core.errors import require
from mxjax._core.operator.registry import OperatorIndexError
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse, whole_numbers
from mxjax._core.sparse.indices import is_concrete
from mxjax._core.sparse.sampling import rows_of
from mxjax.ops.sparse.rows import take_columns, take_rows


@jax.jit
def transposed(array: Any) -> CSR:
    matrix = array._as_csr() if isinstance(array, RowSparse) else array
    rows, columns = matrix.positions
    # The sort is stable, so rows stay in order within a column, and the padding stays last.
    columns, order = lax.sort((columns, lax.iota(jnp.int32, matrix.capacity)), num_keys=1)
    return CSR._at(matrix.values[order], (columns, rows[order]), matrix.shape[::-1])


def _numbers(index: Any, length: int) -> Any:
    """A number, numbers or a mask, as int32 from 0. Out of range raises, or if traced is clipped."""
    if not is_concrete(index):
        index = jnp.asarray(index)
        require(index.dtype != bool, "a traced mask cannot choose rows; multiply by it instead")
        index = as_index(index)
        return jnp.clip(jnp.where(index < 0, index + length, index), 0, length - 1).astype(jnp.int32)
    index = whole_numbers(index, "rows")
    if index.dtype == bool:
        require(index.shape == (length,), f"a mask of shape {index.shape} does not fit {length} rows")
        index = np.flatnonzero(index)
    require(index.dtype.kind in "iu", "a sparse array's index is a number, a slice, numbers or a mask")
    if (outside := index[(index < -length) | (index >= length)]).size:
        raise OperatorIndexError(f"index {outside[0]} is out of range for a length of {length}")
    return index.astype("int32") % max(length, 1)


def _slice_of_rows(array: RowSparse, rows: range) -> RowSparse:
    places, rest = jnp.divmod(array.positions[0] - rows.start, rows.step)
    places = jnp.where(array._stored & (rest == 0) & (places >= 0) & (places < len(rows)), places, len(rows))
    return RowSparse._summed(array.values, [places], (len(rows), *array.shape[1:]))


def _some_rows(array: RowSparse, rows: Any) -> RowSparse:
    marks = array._holding(jnp.ones(array.capacity, bool))
    places = jnp.where(rows_of(marks, rows), lax.iota(jnp.int32, len(rows)), len(rows))
    return RowSparse._summed(rows_of(array, rows), [places], (len(rows), *array.shape[1:]))


def _columns(array: Sparse, parts: list[Any]) -> range | None:
    """The columns that the parts of an index after its first ask for. None stands for all."""
    if all(x is Ellipsis or (isinstance(x, slice) and x == slice(None)) for x in parts):
        return None
    require(
        isinstance(array, CSR) and array.ndim == 2 and len(parts) == 1,
        f"only the first axis of {array!r} takes an index",
    )
    require(isinstance(parts[0], slice) and parts[0].step in (None, 1), "columns take a slice without a step")
    return range(array.shape[1])[parts[0]]


def indexed(array: Any, index: Any) -> Sparse:
    index, *rest = index if isinstance(index, tuple) and index else (index,)
    length, columns = array.shape[0], _columns(array, rest)
    if array._batch_rank:
        chosen = index if isinstance(index, slice) else _numbers(index, length)
        return jax.tree.map(lambda leaf: leaf[chosen], array)
    array = jax.tree.map(jnp.asarray, array) if array._on_host else array
    if not isinstance(index, slice):
        rows = _numbers(index, length)
        require(rows.ndim <= 1, f"a sparse array takes a list of rows, not an index of shape {rows.shape}")
        rows = rows.reshape(-1)
    elif isinstance(array, RowSparse):
        return _slice_of_rows(array, range(length)[index]).trimmed()
    else:
        rows = np.arange(*index.indices(length), dtype="int32")
    if isinstance(array, RowSparse):
        return _some_rows(array, rows).trimmed()
    taken = take_rows(array, rows)
    return taken if columns is None else take_columns(taken, columns.start, len(columns)).trimmed()

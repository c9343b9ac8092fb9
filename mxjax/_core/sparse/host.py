"""Work on sparse arrays whose leaves are NumPy arrays. Values come and go without their padding."""

import math
from typing import Any

import numpy as np

from mxjax._core.cores import count_cores, map_on_cores
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse, dense_of

Array = np.ndarray

_WORTH_SCIPY = 2**16
"""A product with fewer terms runs in plain NumPy, as SciPy is slow to import and to call."""
_WORTH_A_THREAD = 2**21
"""The least terms for each."""


def _keys(array: Sparse) -> Array:
    """A rising number for each stored position."""
    _, rows, *columns = array._unpadded()
    return rows * np.int64(array.shape[1]) + columns[0] if columns else rows


def _run_starts(ordered: Array) -> Array:
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first.nonzero()[0]


def distinct(numbers: Array) -> Array:
    """`np.unique`, but quicker."""
    ordered = np.sort(numbers)
    return ordered[_run_starts(ordered)]


def _look_up(array: Sparse, keys: Array) -> Array:
    stored = _keys(array)
    if not len(stored):
        return np.zeros((len(keys), *array.values.shape[1:]), array.dtype)
    slots = np.minimum(stored.searchsorted(keys), len(stored) - 1)
    found = np.asarray(array.values).take(slots, 0)
    found[stored[slots] != keys] = 0
    return found


def rows_of(array: Any, rows: Array) -> Array:
    """Some rows of an array, dense. They are in range."""
    if isinstance(array, RowSparse) and array._pattern:
        return _look_up(array, rows)
    dense: Any = dense_of(array)
    return dense.take(rows, 0) if dense.flags.c_contiguous else dense[rows]


def data_at(array: Any, pattern: Sparse) -> Array:
    """The elements of `array`, which broadcasts to the shape of `pattern`, where that stores one."""
    if isinstance(array, Sparse) and array._pattern is pattern._pattern:
        return array._unpadded()[0]
    if isinstance(pattern, RowSparse):
        return rows_of(array, _keys(pattern)) if pattern._pattern else np.asarray(dense_of(array))
    if isinstance(array, CSR):
        return _look_up(array, _keys(pattern))
    return np.take(dense_of(array), flat_positions(array.shape, pattern))


def flat_positions(shape: tuple[int, ...], pattern: Sparse) -> Array:
    """Where the elements of a csr `pattern` lie in a flattened array of `shape`, which broadcasts to it."""
    (_, rows, columns), (height, width) = pattern._unpadded(), (1, *shape)[-2:]
    if width == 1:
        return np.zeros_like(rows) if height == 1 else rows
    return columns if height == 1 else _keys(pattern)


def union_of(*arrays: Sparse) -> Sparse:
    """An array that stores each position that one of these does. Only its positions matter."""
    first = arrays[0]
    if whole := next((x for x in arrays if not x._pattern), None):
        return whole
    if all(x._pattern is first._pattern for x in arrays):
        return first
    keys = distinct(np.concatenate([_keys(x) for x in arrays]))
    positions = np.divmod(keys, first.shape[1]) if isinstance(first, CSR) else [keys]
    return first._packed(np.empty((len(keys), 0), first.dtype), positions, first.shape)


def take_rows(matrix: CSR, rows: Array) -> CSR:
    """The rows with these numbers, which are in range."""
    data, _, columns = matrix._unpadded()
    starts = np.asarray(matrix.indptr)[rows]
    lengths = np.asarray(matrix.indptr)[rows + 1] - starts
    indptr = np.concatenate([[0], lengths.cumsum()])
    new_rows = np.arange(len(rows)).repeat(lengths)
    slots = np.arange(indptr[-1]) + (starts - indptr[:-1])[new_rows]
    return CSR._packed(data[slots], (new_rows, columns[slots]), (len(rows), matrix.shape[1]), indptr)


def slice_of(matrix: CSR, rows: range, columns: range) -> CSR:
    """A block of a matrix. The ranges have no step."""
    indptr = np.asarray(matrix.indptr)[rows.start : rows.start + len(rows) + 1]
    data, at_rows, at_columns = (x[indptr[0] : indptr[-1]] for x in matrix._unpadded())
    at_rows, shape = at_rows - rows.start, (len(rows), len(columns))
    if len(columns) == matrix.shape[1]:
        return CSR._packed(data, (at_rows, at_columns), shape, indptr - indptr[0])
    kept = (at_columns >= columns.start) & (at_columns < columns.stop)
    return CSR._packed(data[kept], (at_rows[kept], at_columns[kept] - columns.start), shape)


def _combine_rows(factors: Array | None, rows: Array, indptr: Array, other: Any) -> Array:
    """For each run in `indptr`, the sum of its `rows` of `other` times their `factors`."""
    shape, wide = (len(indptr) - 1, *other.shape[1:]), np.promote_types(other.dtype, np.float32)
    if len(rows) * math.prod(shape[1:]) >= _WORTH_SCIPY:
        if isinstance(other, RowSparse) and other._pattern:
            other, rows = rows_of(other, rows), np.arange(len(rows))
        factors = np.ones(len(rows), wide) if factors is None else factors.astype(wide, copy=False)
        dense = dense_of(other).reshape(other.shape[0], -1).astype(wide, copy=False)
        total = _scipy_product(factors, rows, indptr, dense)
        return total.reshape(shape).astype(other.dtype, copy=False)
    terms = rows_of(other, rows).astype(wide, copy=False)
    if factors is not None:
        terms *= factors.reshape(-1, *(1,) * (terms.ndim - 1))
    total, filled = np.zeros(shape, other.dtype), (indptr[1:] > indptr[:-1]).nonzero()[0]
    total[filled] = np.add.reduceat(terms, indptr[filled])
    return total


def _scipy_product(data: Array, columns: Array, indptr: Array, dense: Any) -> Array:
    """A large one is cut into bands of rows that store equally many elements, one for each core."""
    from scipy.sparse import csr_array

    def band(start: int, stop: int) -> Array:
        first, last = indptr[start], indptr[stop]
        matrix = csr_array((stop - start, len(dense)), dtype=data.dtype)
        # The constructor would copy a small part of a large array.
        matrix.data, matrix.indices = data[first:last], columns[first:last]
        matrix.indptr = (indptr[start : stop + 1] - first).astype(columns.dtype, copy=False)
        return matrix @ dense

    count = min(count_cores(), len(data) * dense.shape[1] // _WORTH_A_THREAD)
    if count < 2:
        return band(0, len(indptr) - 1)
    dense = np.ascontiguousarray(dense)
    starts = indptr.searchsorted(np.arange(count) * (len(data) // count)).tolist()
    return np.concatenate(map_on_cores(band, starts, [*starts[1:], len(indptr) - 1]))


def product(matrix: CSR, other: Any) -> Array:
    """`matrix @ other`, over the first axis of `other`."""
    data, _, columns = matrix._unpadded()
    return _combine_rows(data, columns, np.asarray(matrix.indptr), other)


def _grouped(numbers: Array) -> tuple[Array, Array, Array]:
    """The distinct numbers, the stable order that sorts them all, and where each run starts in that."""
    keys = numbers.astype(np.int64) << 32 | np.arange(len(numbers))
    keys.sort()  # several times quicker than `argsort`
    ordered = keys >> 32
    starts = _run_starts(ordered)
    return ordered[starts], keys & 0xFFFFFFFF, np.concatenate([starts, [len(keys)]])


def transposed_product(matrix: CSR, other: Any) -> RowSparse:
    """`matrix.T @ other`, with a row for each column of `matrix` that has an element."""
    data, rows, columns = matrix._unpadded()
    found, order, bounds = _grouped(columns)
    total = _combine_rows(data[order], rows[order], bounds, other)
    return RowSparse._packed(total, [found], (matrix.shape[1], *other.shape[1:]))


def summed_rows(values: Array, rows: Array, length: int) -> RowSparse:
    """An array of `length` rows, to each of whose `rows` one of `values` has been added."""
    found, order, bounds = _grouped(rows)
    return RowSparse._packed(_combine_rows(None, order, bounds, values), [found], (length, *values.shape[1:]))

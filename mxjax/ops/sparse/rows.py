"""Sparse forms that pick or join rows: `retain`, `take`, `slice` and `concat`."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.sparse_forms import Dense, SparseGradient, form
from mxjax._core.sparse.arrays import CSR, RowSparse
from mxjax._core.sparse.indices import capacity_for, distinct, gather, is_concrete, row_numbers
from mxjax._core.sparse.sampling import rows_of
from mxjax.ops.slicing import region


def _retained(data: Any, indices: Array) -> RowSparse:
    rows, _ = distinct(row_numbers(indices, data.shape[0]), data.shape[0])
    return RowSparse._at(rows_of(data, rows), [rows], data.shape)


def _retain_gradient(
    dense: Dense, settings: Settings, cotangent: Any, data: Any, indices: Array
) -> RowSparse:
    return _retained(cotangent, indices)


@form("_sparse_retain", "rd:r", gradients={0: SparseGradient(_retain_gradient, "row_sparse")}, row_ids=1)
def _retain(dense: Dense, settings: Settings, data: RowSparse, indices: Array) -> RowSparse:
    return _retained(data, indices)


def take_rows(matrix: CSR, rows: Any) -> CSR:
    """The rows with these numbers, which are in range. Traced rows get room for the longest possible."""
    count = len(rows) * min(matrix.shape[1], matrix.capacity)
    if is_concrete(matrix.indptr):
        indptr = np.asarray(matrix.indptr)
        if is_concrete(rows):
            count = int(np.sum(indptr[np.asarray(rows) + 1] - indptr[np.asarray(rows)], dtype="int64"))
        else:
            count = len(rows) * int(np.diff(indptr).max(initial=0))
    elif is_concrete(rows):
        count = min(count, matrix.capacity * int(np.unique(rows, return_counts=True)[1].max(initial=0)))
    require(count < 2**30, f"the rows may hold {count:,} elements, and the limit is 2**30 - 1")
    return _take_rows(matrix, rows, capacity_for(count, len(rows) * matrix.shape[1]))


@functools.partial(jax.jit, static_argnums=2)
def _take_rows(matrix: CSR, rows: Array, capacity: int) -> CSR:
    starts = matrix.indptr[rows]
    indptr = jnp.cumulative_sum(matrix.indptr[rows + 1] - starts, dtype=jnp.int32, include_initial=True)
    new_rows = jnp.cumsum(jnp.zeros(capacity, jnp.int32).at[indptr[1:]].add(1, mode="drop"), dtype=jnp.int32)
    shifts = jnp.append(starts - indptr[:-1], jnp.int32(matrix.capacity))
    slots = lax.iota(jnp.int32, capacity) + shifts[new_rows]
    columns = gather(matrix.positions[1], slots, matrix.shape[1])
    return CSR._new(gather(matrix.values, slots), (new_rows, columns, indptr), (len(rows), matrix.shape[1]))


def _takes_rows(settings: Settings, inputs: Sequence[Any]) -> bool:
    return settings["axis"] in (0, -2) and len(inputs[1].shape) == 1


@form("take", "cd:c", when=_takes_rows, eager=True)
def _take(dense: Dense, settings: Settings, a: CSR, indices: Array) -> CSR:
    return take_rows(a, dense(lax.iota(jnp.int32, a.shape[0]), indices, axis=0))


@form("slice", "c:c", when=lambda settings, _: set(settings["step"]) <= {None, 1}, eager=True)
def _slice(dense: Dense, settings: Settings, data: CSR) -> CSR:
    parts = region(2, settings["begin"], settings["end"], settings["step"])
    rows, columns = (range(length)[part] for length, part in zip(data.shape, parts))
    numbers = np.arange(rows.start, rows.stop, dtype="int32")
    taken = take_rows(data, numbers) if is_concrete(data.indptr) else _take_rows(data, numbers, data.capacity)
    return taken if len(columns) == data.shape[1] else take_columns(taken, columns.start, len(columns))


@functools.partial(jax.jit, static_argnums=2)
def take_columns(matrix: CSR, start: int, count: int) -> CSR:
    rows, columns = matrix.positions
    columns = columns - start
    keep = matrix._stored & (columns >= 0) & (columns < count)
    return CSR._kept(keep, matrix.values, (rows, columns), (matrix.shape[0], count))


@form("Concat", "c+:c", when=lambda settings, _: settings["dim"] in (0, -2))
def _concat(dense: Dense, settings: Settings, *parts: CSR) -> CSR:
    offsets = [0, *itertools.accumulate(part.shape[0] for part in parts)]
    rows = jnp.concatenate([part.positions[0] + offset for part, offset in zip(parts, offsets)])
    columns, values = (
        jnp.concatenate(xs) for xs in zip(*((part.positions[1], part.values) for part in parts))
    )
    shape = offsets[-1], parts[0].shape[1]
    return CSR._kept(columns < shape[1], values, (rows, columns), shape)

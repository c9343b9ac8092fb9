"""Reading any array at the stored positions of a sparse one."""

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse, dense_of
from mxjax._core.sparse.indices import gather


def rows_of(array: Array | Sparse, rows: Array) -> Array:
    """Some rows of an array, dense. Rows past the end are zero."""
    if not (isinstance(array, RowSparse) and array._pattern):
        return gather(dense_of(array), rows)
    (stored,) = array.positions
    slots = jnp.searchsorted(stored, rows)
    return gather(array.values, jnp.where(gather(stored, slots, -1) == rows, slots, array.capacity))


def _items_of(matrix: CSR, rows: Array, columns: Array) -> Array:
    """Search each row for its column, by halves."""
    stored = matrix.positions[1]

    def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        middle = low + (high - low) // 2
        before = (middle < high) & (gather(stored, middle) < columns)
        return jnp.where(before, middle + 1, low), jnp.where(before, high, middle)

    start, end = gather(matrix.indptr, rows), gather(matrix.indptr, rows + 1)
    steps = min(matrix.shape[1], matrix.capacity).bit_length()
    slots, _ = lax.fori_loop(0, steps, halve, (start, jnp.maximum(start, end)))
    found = (slots < end) & (gather(stored, slots) == columns)
    return gather(matrix.values, jnp.where(found, slots, matrix.capacity))


def values_at(array: Array | Sparse, pattern: Sparse) -> Array:
    """The items of `array`, which broadcasts to the shape of `pattern`, for each of `pattern.values`.

    What stands for the padding is arbitrary.
    """
    if isinstance(array, Sparse) and array._pattern is pattern._pattern:
        return array.values
    if isinstance(pattern, RowSparse):
        if array.ndim < pattern.ndim or array.shape[0] != pattern.shape[0]:  # all rows are alike
            return jnp.broadcast_to(dense_of(array), pattern.values.shape)
        return rows_of(array, *pattern.positions) if pattern._pattern else dense_of(array)
    if isinstance(array, CSR):
        return _items_of(array, *pattern.positions)
    dense = dense_of(array)
    lengths = (1,) * (2 - dense.ndim) + dense.shape
    varying = [(x, n) for x, n in zip(pattern.positions, lengths) if n != 1]
    index = tuple(jnp.minimum(x, n - 1) for x, n in varying)
    items = dense.reshape([n for _, n in varying]).at[index]
    return jnp.broadcast_to(
        items.get(mode="promise_in_bounds", wrap_negative_indices=False), (pattern.capacity,)
    )


def union_of(*arrays: Sparse) -> Sparse:
    """An array that stores each position that one of these does. Only its positions matter."""
    first = arrays[0]
    if whole := next((x for x in arrays if not x._pattern), None):
        return whole
    positions = [jnp.concatenate(axis) for axis in zip(*(x.positions for x in arrays))]
    blank = jnp.zeros((len(positions[0]), *(0,) * (first.values.ndim - 1)), first.dtype)
    return first._summed(blank, positions, first.shape)

"""Matrix factorizations, which ONNX lacks, as loops over columns. They suit small matrices."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.interpreter.rules import supported
from mxjax._core.sizes import min_dim, require_fixed
from mxjax.export.onnx.jaxprs import defined_in_jax

_SWEEPS = 12
"""Jacobi's method converges quadratically, and needs about log2(n) + 3."""


def _each(count: Any, step: Callable[[Array, Any], Any], state: Any) -> Any:
    return lax.scan(lambda state, i: (step(i, state), None), state, jnp.arange(count))[0]


def _row(a: Array, i: Array) -> Array:
    return jnp.take(a, i[None], -2, mode="clip")


def _column(a: Array, i: Array) -> Array:
    return jnp.take(a, i[None], -1, mode="clip")


def _grid(a: Array) -> tuple[Array, Array]:
    """The row and the column of each element."""
    return lax.broadcasted_iota(jnp.int64, a.shape, a.ndim - 2), lax.broadcasted_iota(
        jnp.int64, a.shape, a.ndim - 1
    )


def _identity(a: Array, size: Any) -> Array:
    return jnp.broadcast_to(jnp.eye(size, dtype=a.dtype), (*a.shape[:-2], size, size))


@defined_in_jax("cholesky")
def _cholesky(a: Array) -> Array:
    rows, columns = _grid(a)

    def eliminate(i: Array, a: Array) -> Array:
        column = _column(a, i)
        column = column / jnp.sqrt(_row(column, i))
        return jnp.where(columns == i, column, jnp.where(columns > i, a - column * column.mT, a))

    lower = jnp.where(rows >= columns, _each(a.shape[-1], eliminate, a), 0)
    return jnp.where(jnp.isnan(lower).any((-2, -1), keepdims=True), jnp.nan, lower)


@defined_in_jax("triangular_solve")
def _triangular_solve(
    a: Array, b: Array, *, left_side: bool, lower: bool, transpose_a: bool, unit_diagonal: bool
) -> Array:
    if transpose_a == left_side:
        a, lower = a.mT, not lower
    b = b if left_side else b.mT
    rows, size = _grid(b)[0], a.shape[-1]

    def substitute(step: Array, b: Array) -> Array:
        i = step if lower else size - 1 - step
        column = _column(a, i)
        solved = _row(b, i) if unit_diagonal else _row(b, i) / _row(column, i)
        return jnp.where(
            rows == i, solved, jnp.where(rows > i if lower else rows < i, b - column * solved, b)
        )

    x = _each(size, substitute, b)
    return x if left_side else x.mT


@defined_in_jax("lu")
def _lu(a: Array) -> tuple[Array, Array, Array]:
    """With partial pivoting, as LAPACK's. Gives both triangles, the swaps, and the rows' final order."""
    (rows, columns), count = _grid(a), min_dim(*a.shape[-2:])
    positions = rows[..., :1]

    def eliminate(i: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        a, swaps, order = state
        best = jnp.where(positions >= i, jnp.abs(_column(a, i)), -1).argmax(-2, keepdims=True)
        swapped = jnp.where(positions == i, best, jnp.where(positions == best, i, positions))
        a, order = (jnp.take_along_axis(x, swapped, -2, mode="clip") for x in (a, order))
        column = _column(a, i)
        factors = column / jnp.where(_row(column, i) == 0, 1, _row(column, i))
        below = jnp.where(columns == i, factors, jnp.where(columns > i, a - factors * _row(a, i), a))
        return jnp.where(rows > i, below, a), jnp.where(positions == i, best, swaps), order

    a, swaps, order = _each(count, eliminate, (a, positions, positions))
    return a, swaps[..., :count, 0], order[..., 0]


@defined_in_jax("qr")
def _qr(a: Array, *, full_matrices: bool, pivoting: bool) -> tuple[Array, Array]:
    """By Householder's reflections, with LAPACK's signs."""
    supported(not pivoting, "a QR factorization with pivoting")
    (rows, columns), count = _grid(a), min_dim(*a.shape[-2:])
    positions = rows[..., :1]

    def reflect(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        q, r = state
        head, tail = _row(_column(r, i), i), jnp.where(positions > i, _column(r, i), 0)
        rest = (tail * tail).sum(-2, keepdims=True)
        normal = jnp.where(positions == i, head + jnp.where(head < 0, -1, 1) * jnp.sqrt(head**2 + rest), tail)
        scaled = jnp.where(rest == 0, 0, 2 * normal / (normal * normal).sum(-2, keepdims=True))
        return q - (q @ normal) * scaled.mT, r - scaled * (normal.mT @ r)

    q, r = _each(count, reflect, (_identity(a, a.shape[-2]), a))
    r = jnp.where(rows <= columns, r, 0)
    return (q, r) if full_matrices else (q[..., :count], r[..., :count, :])


def _jacobi(size: int, rotate: Callable[[Array, Array, Any], Any], state: Any) -> Any:
    """Call `rotate` on each pair of positions, for a fixed number of sweeps."""
    require_fixed("in ONNX, the size of a matrix to diagonalize", size)
    first, second = jnp.triu_indices(size, 1)

    def sweep(_: Array, state: Any) -> Any:
        return lax.scan(lambda state, pair: (rotate(*pair, state), None), state, (first, second))[0]

    return _each(_SWEEPS + size.bit_length(), sweep, state)


def _rotation(i: Array, j: Array, ii: Array, jj: Array, ij: Array) -> Callable[[Array], Array]:
    """The rotation of columns `i` and `j` that diagonalizes the symmetric matrix [[ii, ij], [ij, jj]]."""
    ratio = (jj - ii) / (2 * ij)
    tangent = jnp.where(ij == 0, 0, jnp.where(ratio < 0, -1, 1) / (jnp.abs(ratio) + jnp.sqrt(1 + ratio**2)))
    cosine = lax.rsqrt(1 + tangent**2)

    def apply(a: Array) -> Array:
        x, y, columns = _column(a, i), _column(a, j), _grid(a)[1]
        return jnp.where(
            columns == i, cosine * (x - tangent * y), jnp.where(columns == j, cosine * (y + tangent * x), a)
        )

    return apply


def _in_order(keys: Array, *matrices: Array) -> list[Array]:
    """The matrices with their columns sorted by `keys`, which is a row."""
    order = jnp.argsort(keys, -1)
    return [jnp.take_along_axis(a, order, -1, mode="clip") for a in matrices]


@defined_in_jax("eigh")
def _eigh(a: Array, *, lower: bool, subset_by_index: Any) -> tuple[Array, Array]:
    """By Jacobi's method. The sign of each vector may be other than LAPACK's."""
    size, (rows, columns) = a.shape[-1], _grid(a)
    supported(subset_by_index in (None, (0, size)), "some of a matrix's eigenvalues")

    def rotate(i: Array, j: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        a, vectors = state
        turn = _rotation(i, j, *(_row(_column(a, x), y) for x, y in ((i, i), (j, j), (i, j))))
        return turn(turn(a).mT), turn(vectors)

    a = jnp.where(rows >= columns if lower else rows <= columns, a, a.mT)
    a, vectors = _jacobi(size, rotate, (a, _identity(a, size)))
    values = jnp.where(rows == columns, a, 0).sum(-2, keepdims=True)
    vectors, values = _in_order(values, vectors, values)
    return vectors, values[..., 0, :]


@defined_in_jax("svd")
def _svd(a: Array, *, full_matrices: bool, compute_uv: bool, subset_by_index: Any) -> tuple[Array, ...]:
    """By one-sided Jacobi rotations. The sign of each pair of vectors may be other than LAPACK's."""
    supported(not (subset_by_index or (full_matrices and compute_uv)), "this kind of singular vectors")
    require_fixed("in ONNX, the size of a matrix to diagonalize", *a.shape[-2:])
    is_wide = a.shape[-2] < a.shape[-1]
    a = a.mT if is_wide else a

    def rotate(i: Array, j: Array, state: tuple[Array, Array]) -> tuple[Array, ...]:
        x, y = _column(state[0], i), _column(state[0], j)
        return tuple(map(_rotation(i, j, x.mT @ x, y.mT @ y, x.mT @ y), state))

    a, right = _jacobi(a.shape[-1], rotate, (a, _identity(a, a.shape[-1])))
    values = jnp.sqrt((a * a).sum(-2, keepdims=True))
    left, right, values = _in_order(-values, a / jnp.where(values == 0, 1, values), right, values)
    vectors = (right, left.mT) if is_wide else (left, right.mT)
    return (values[..., 0, :], *vectors) if compute_uv else (values[..., 0, :],)

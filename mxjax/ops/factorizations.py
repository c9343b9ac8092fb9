"""Factorisations, inverses and determinants of batches of float32 or float64 matrices.

A matrix that cannot be factorised raises. Under `jit`, where nothing can, it gives NaN or infinity.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, at_least_vector
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import like_first
from mxjax._core.sizes import at_least
from mxjax.ops.linalg import require_full_precision, require_square, triangle
from mxjax.ops.products import matrix_product

_TWO_OUTPUTS = ("output0", "output1")
_factorization = family(public=True, gradient_from_output=True)
_product = functools.partial(matrix_product, exact=True)


def _check(matrix: Array) -> None:
    require_full_precision(matrix)
    require_square(matrix)


def _diagonal(matrix: Array) -> Array:
    return jnp.diagonal(matrix, 0, -2, -1)


def _identity_like(matrix: Array) -> Array:
    return jnp.broadcast_to(jnp.eye(matrix.shape[-1], dtype=matrix.dtype), matrix.shape)


@jax.custom_jvp
def _symmetric(matrix: Array) -> Array:
    """The symmetric matrix with this lower triangle. As in MXNet, both triangles share the gradient."""
    return jnp.tril(matrix) + jnp.tril(matrix, -1).mT


_symmetric.defjvps(lambda tangent, *_: (tangent + tangent.mT) / 2)


def _cholesky(matrix: Array, lower: bool) -> Array:
    _check(matrix)
    factor = lax.linalg.cholesky(_symmetric(matrix if lower else matrix.mT), symmetrize_input=False)
    return factor if lower else factor.mT


def _on_host(routine: str, stack: Array, **options: Any) -> list[Any]:
    """The results of a LAPACK routine for each matrix. A check must not wait for the compiler."""
    from scipy.linalg import get_lapack_funcs

    _check(stack)
    matrices: Any = np.asarray(stack).reshape(-1, *stack.shape[-2:]) if stack.size else []
    function = get_lapack_funcs(routine, dtype=stack.dtype)
    return [function(matrix, **options) for matrix in matrices]


def check_positive_definite(inputs: Sequence[Array], settings: Settings) -> None:
    results = _on_host("potrf", inputs[0], lower=settings.get("lower", True))
    failed = any(status or np.isnan(factor).any() for factor, status in results)
    require(not failed, "a matrix is not positive definite")


@_factorization("_linalg_potrf", shapes=like_first, check_values=check_positive_definite)
def linalg_potrf(A: Array, *, lower: bool = True) -> Array:
    """Compute the Cholesky factor `L` of a positive definite `A = L @ L.T`.

    A matrix that is not positive definite raises, or under `jit` gives NaN. As in MXNet, both triangles of
    `A` share the gradient.

    Args:
        A: Square matrices of shape (..., n, n), in float32 or float64.
        lower: Whether to read the lower triangle and return `L`, or read the upper one and return `L.T`.

    Returns:
        Triangular matrices of the shape of `A`.

    Examples:
        >>> ops.linalg_potrf(jnp.array([[4.0, 2.0], [2.0, 10.0]])).tolist()
        [[2.0, 0.0], [1.0, 3.0]]
    """
    return _cholesky(A, lower)


def _check_factor(inputs: Sequence[Array], settings: Settings) -> None:
    _check(inputs[0])
    require(
        bool(np.diagonal(np.asarray(inputs[0]), 0, -2, -1).all()),
        "a factor is singular: it has a 0 on its diagonal",
    )


@_factorization("_linalg_potri", shapes=like_first, check_values=_check_factor, gradient_from_output=False)
def linalg_potri(A: Array, *, lower: bool = True) -> Array:
    """Invert a positive definite matrix, given its Cholesky factor `A` as `linalg_potrf` returns it.

    A factor with 0 on its diagonal raises, or under `jit` gives NaN or infinity.

    Args:
        A: Triangular factors of shape (..., n, n), in float32 or float64.
        lower: Whether `A` holds `L` in its lower triangle, or `L.T` in its upper one. The other is not read.

    Returns:
        The inverse of `L @ L.T`, in the shape of `A`.
    """
    _check(A)
    factor = triangle(A if lower else A.mT, lower=True)
    inverse = lax.linalg.triangular_solve(factor, _identity_like(A), left_side=True, lower=True)
    return _product(inverse, inverse, transpose_a=True)


@jax.custom_jvp
def _qr(matrix: Array) -> tuple[Array, Array]:
    q, r = lax.linalg.qr(matrix, full_matrices=False)
    return q, r


@_qr.defjvp
def _qr_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """JAX's own rule would round its products to TF32 on a GPU."""
    q, r = _qr(*primals)
    scaled = lax.linalg.triangular_solve(r, *tangents)
    change = _product(q, scaled, transpose_a=True)
    below = jnp.tril(change, -1)
    rotation = below - below.mT
    return (q, r), (_product(q, rotation - change) + scaled, _product(change - rotation, r))


@_factorization("_linalg_gelqf", outputs=_TWO_OUTPUTS, shapes=like_first)
def linalg_gelqf(A: Array) -> tuple[Array, Array]:
    """Factorise a wide or square `A` as `L @ Q`.

    Args:
        A: Matrices of shape (..., m, n) with `m <= n`, in float32 or float64.

    Returns:
        First `Q`, of shape (..., m, n) with orthonormal rows, and then the lower triangular `L`, (..., m, m).
    """
    require_full_precision(A)
    require(
        A.ndim >= 2 and at_least(A.shape[-1], A.shape[-2]),
        "A must hold matrices with no more rows than columns",
    )
    q, r = _qr(A.mT)
    return q.mT, r.mT


@jax.custom_jvp
def _eigen(matrix: Array) -> tuple[Array, Array]:
    # The upper triangle, so that LAPACK picks the basis that it gives MXNet where eigenvalues repeat.
    columns, values = lax.linalg.eigh(matrix, lower=False, symmetrize_input=False)
    rows = columns.mT
    largest = jnp.take_along_axis(rows, jnp.abs(rows).argmax(-1, keepdims=True), -1)
    return jnp.where(largest < 0, -rows, rows), values


@_eigen.defjvp
def _eigen_jvp(
    primals: tuple[Array], tangents: tuple[Array]
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """JAX's own rule divides by zero where eigenvalues repeat, even if only they are used."""
    rows, values = _eigen(*primals)
    change = _product(_product(rows, *tangents), rows, transpose_b=True)
    gaps = values[..., :, None] - values[..., None, :]
    mixing = jnp.where(gaps == 0, 0, change / jnp.where(gaps == 0, 1, gaps))
    return (rows, values), (_product(mixing, rows), _diagonal(change))


@operator("_linalg_syevd", outputs=_TWO_OUTPUTS, shapes=like_first, gradient_from_output=True)
def linalg_syevd(A: Array) -> tuple[Array, Array]:
    """Decompose a symmetric `A` as `U.T @ diag(L) @ U`, from its lower triangle.

    The eigenvectors are the rows of `U`, not its columns. In each, the element of largest magnitude is
    positive.

    Args:
        A: Square matrices of shape (..., n, n), in float32 or float64.

    Returns:
        `U`, of the shape of `A`, and the ascending eigenvalues `L`, of shape (..., n).
    """
    _check(A)
    return _eigen(_symmetric(A))


def _determinant_factors(matrix: Array) -> tuple[Array, Array]:
    """The pivots of the LU factorisation, and the sign of its permutation."""
    factors, swaps, _ = lax.linalg.lu(matrix)
    is_swapped = swaps != lax.broadcasted_iota(swaps.dtype, swaps.shape, swaps.ndim - 1)
    return _diagonal(factors), jnp.where(is_swapped, -1, 1).astype(matrix.dtype).prod(-1)


def _is_singular(matrix: Array) -> Array:
    return (_determinant_factors(matrix)[0] == 0).any(-1)


def check_invertible(inputs: Sequence[Array], settings: Settings) -> None:
    require(not any(status for _, _, status in _on_host("getrf", inputs[0])), "a matrix is singular")


@_factorization("_linalg_inverse", shapes=like_first, check_values=check_invertible)
def linalg_inverse(A: Array) -> Array:
    """Invert each square matrix.

    A singular matrix raises, or under `jit` gives NaN or infinity.

    Args:
        A: Square matrices of shape (..., n, n), in float32 or float64.

    Returns:
        The inverses, in the shape of `A`.
    """
    _check(A)
    return jnp.linalg.inv(A)


def _log_determinant_tangent(matrix: Array, tangent: Array) -> Array:
    is_singular = _is_singular(lax.stop_gradient(matrix))[..., None, None]
    inverse = jnp.linalg.inv(jnp.where(is_singular, _identity_like(matrix), matrix))
    return (jnp.where(is_singular, 0, inverse.mT) * tangent).sum((-2, -1))


@jax.custom_jvp
def _determinant(matrix: Array) -> Array:
    pivots, sign = _determinant_factors(matrix)
    return sign * pivots.prod(-1)


@jax.custom_jvp
def _log_determinant(matrix: Array) -> Array:
    return jnp.log(jnp.abs(_determinant_factors(matrix)[0])).sum(-1)


_determinant.defjvps(lambda tangent, value, matrix: value * _log_determinant_tangent(matrix, tangent))
_log_determinant.defjvps(lambda tangent, _, matrix: _log_determinant_tangent(matrix, tangent))


@_factorization("_linalg_det", outputs=("output0",))
def linalg_det(A: Array) -> Array:
    """Compute each matrix's determinant.

    A singular matrix gets a zero gradient.

    Args:
        A: Square matrices of shape (..., n, n), in float32 or float64.

    Returns:
        An array of shape `A.shape[:-2]`, or (1,) for one matrix.
    """
    _check(A)
    return _determinant(A).reshape(at_least_vector(A.shape[:-2]))


@_factorization("_linalg_slogdet", outputs=_TWO_OUTPUTS)
def linalg_slogdet(A: Array) -> tuple[Array, Array]:
    """Compute the sign of each determinant and the logarithm of its magnitude.

    A singular matrix gives 0, minus infinity and a zero gradient.

    Args:
        A: Square matrices of shape (..., n, n), in float32 or float64.

    Returns:
        The signs and the logarithms, each of shape `A.shape[:-2]`, or (1,) for one matrix.
    """
    _check(A)
    pivots, sign = _determinant_factors(lax.stop_gradient(A))
    shape = at_least_vector(A.shape[:-2])
    return (sign * jnp.sign(pivots).prod(-1)).reshape(shape), _log_determinant(A).reshape(shape)

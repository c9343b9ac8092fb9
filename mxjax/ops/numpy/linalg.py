"""The norms, factorisations and solvers of `np.linalg`, on stacks of matrices in the last two axes.

A matrix that cannot be factorised raises. Under `jit`, where nothing can, it gives NaN or infinity.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, normalize_axis, real_dtype, wide_float
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, like_first, usual_dtypes
from mxjax._core.sizes import at_least
from mxjax.ops import reductions, unary
from mxjax.ops.factorizations import check_invertible, check_positive_definite, linalg_potrf, linalg_syevd
from mxjax.ops.linalg import require_full_precision, require_square
from mxjax.ops.products import matrix_product

FROBENIUS, NUCLEAR, FLATTENED = 1, 2, -2
"""The values of `np_norm`'s `flag` that overrule `ord`."""


def _extreme(x: Array, axis: int, largest: bool) -> Array:
    return (reductions.max if largest else reductions.min)(x, axis=(axis,), keepdims=True)


def _vector_norm(x: Array, order: float, axes: Shape) -> Array:
    if order == 2:
        return jnp.sqrt(jnp.square(x).sum(axes, keepdims=True))
    if order == 0:
        return (x != 0).sum(axes, x.dtype, keepdims=True)
    if math.isinf(order):
        return _extreme(unary.abs(x), axes[0], order > 0)
    return (unary.abs(x) ** order).sum(axes, keepdims=True) ** (1 / order)


def _matrix_norm(x: Array, order: float, axes: Shape, is_nuclear: bool) -> Array:
    if is_nuclear or abs(order) == 2:
        values = jnp.linalg.svd(jnp.moveaxis(x, axes, (-2, -1)), compute_uv=False)
        return jnp.expand_dims(values.sum(-1) if is_nuclear else values[..., 0 if order > 0 else -1], axes)
    # MXNet takes any other order for an infinite one.
    summed, compared = axes if abs(order) == 1 else axes[::-1]
    return _extreme(unary.abs(x).sum(summed, keepdims=True), compared, order > 0)


@operator("_npi_norm", outputs=("output0",))
def np_norm(
    data: Array, *, ord: float = 2.0, axis: Shape | None = None, keepdims: bool = False, flag: int = -1
) -> Array:
    """Take the norm of vectors along one axis, or of matrices along two.

    Any norm of no elements is 0. The result keeps the dtype, so that of integers is truncated.

    Args:
        data: An array of any shape.
        ord: For vectors, `sum(abs(x)**ord)**(1 / ord)`; 0 counts the nonzeros, and ±inf is the largest or
            smallest magnitude. For matrices, 2 is the largest singular value and 1 the largest sum of a
            column's magnitudes. As in MXNet, any other order is taken for infinity: that of a row's. A
            negative order gives the smallest.
        axis: One axis or two; by default the last two, or a vector's only one.
        keepdims: Whether the reduced axes stay, with length 1.
        flag: Overrules `ord`: 1 is the Frobenius norm, 2 the nuclear norm, and -2 the 2-norm over any number
            of axes, by default all. -1 leaves `ord` in force.

    Returns:
        An array with the shape of `data` less the reduced axes.
    """
    if axis is None:
        axis = tuple(range(data.ndim)) if flag == FLATTENED else tuple(range(data.ndim))[-2:]
    axes, x = tuple(normalize_axis(i, data.ndim) for i in axis), data.astype(wide_float(data.dtype))
    require(len(axes) <= 2 or flag == FLATTENED, "a norm is over one axis or two")
    require(len(axes) == 2 or flag != NUCLEAR, "the nuclear norm is over two axes")
    if flag in (FROBENIUS, FLATTENED) or not (axes and x.size):  # any norm of nothing is 0
        norm = _vector_norm(x, 2, axes)
    else:
        norm = _vector_norm(x, ord, axes) if len(axes) == 1 else _matrix_norm(x, ord, axes, flag == NUCLEAR)
    return convert(norm if keepdims else norm.squeeze(axes), data.dtype)


@operator("_npi_svd", outputs=lambda settings: 3, gradient_from_output=True)
def np_svd(A: Array) -> tuple[Array, Array, Array]:
    """Factorise matrices by their singular values, as `A = UT @ diag(L) @ V`.

    That is NumPy's result with `full_matrices=False`. In each row of `V`, the element of largest magnitude is
    positive.

    Args:
        A: float32 or float64 matrices, of shape (..., m, n). As in MXNet, m must not exceed n.

    Returns:
        `UT` of shape (..., m, m), the descending `L` of shape (..., m), and `V` of shape (..., m, n).
    """
    require_full_precision(A)
    require(
        A.ndim >= 2 and at_least(A.shape[-1], A.shape[-2]),
        "A must hold matrices with no more rows than columns",
    )
    if not A.size:
        return A[..., : A.shape[-2]], jnp.zeros(A.shape[:-1], A.dtype), A
    columns, values, rows = jnp.linalg.svd(A, full_matrices=False)
    is_flipped = jnp.take_along_axis(rows, jnp.abs(rows).argmax(-1, keepdims=True), -1) < 0
    return jnp.where(is_flipped.mT, -columns, columns), values, jnp.where(is_flipped, -rows, rows)


@operator("_npi_cholesky", shapes=like_first, check_values=check_positive_definite, gradient_from_output=True)
def np_cholesky(A: Array) -> Array:
    """Compute the Cholesky factor `L` of a positive definite `A = L @ L.T`.

    Any other matrix raises, or under `jit` gives NaN.

    Args:
        A: float32 or float64 matrices, of shape (..., n, n). Only the lower triangle is read.

    Returns:
        The lower triangular `L`, of the same shape.
    """
    return linalg_potrf(A)


def _solved_dtype(*dtypes: Any) -> str:
    names = {str(dtype) for dtype in dtypes}
    require(not names & {"float16", "bfloat16"}, "needs float32, float64 or integers")
    return "float32" if names == {"float32"} else "float64"


def _solved_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    for i in range(len(outputs)) if all(inputs) else ():
        outputs[i] = _solved_dtype(*inputs)


def _as_floats(*arrays: Array) -> list[Array]:
    dtype = real_dtype(_solved_dtype(*(x.dtype for x in arrays)))
    return [x.astype(dtype) for x in arrays]


def _require_invertible(matrices: Any) -> None:
    check_invertible([np.asarray(matrices).astype(_solved_dtype(matrices.dtype))], {})  # type: ignore[list-item]


@operator("_npi_solve", dtypes=_solved_dtypes, check_values=lambda inputs, _: _require_invertible(inputs[0]))
def np_solve(A: Array, B: Array) -> Array:
    """Solve the linear system `A @ X = B`.

    A singular matrix raises, or under `jit` gives NaN or infinity. Unlike in NumPy, the stacks do not
    broadcast.

    Args:
        A: Square matrices, of shape (..., n, n), in float32, float64 or an integer dtype.
        B: Matrices of shape (..., n, k), or vectors of shape (..., n) if it has an axis fewer than `A`.

    Returns:
        `X`, of the shape of `B`. It is float64 unless both inputs are float32.
    """
    A, B = _as_floats(A, B)
    require_square(A)
    columns = B[..., None] if B.ndim == A.ndim - 1 else B
    require(
        columns.shape[:-1] == A.shape[:-1], "B needs a matrix or a vector for each in A, with as many rows"
    )
    return jnp.linalg.solve(A, columns).reshape(B.shape)


def _as_square(a: Any, rows: int) -> Any:
    require(rows * rows == a.size, f"a does not fold into a square matrix of {rows} rows")
    return a.reshape(rows, rows)


def _to_invert(a: Any, ind: int) -> Any:
    require(ind > 0 and a.ndim, "ind must be positive, and a must have an axis")
    return _as_square(a, math.prod(a.shape[:ind]))


@operator(
    "_npi_tensorinv",
    check_values=lambda inputs, settings: _require_invertible(_to_invert(inputs[0], settings["ind"])),
    gradient_from_output=True,
)
def np_tensorinv(a: Array, *, ind: int = 2) -> Array:
    """Invert an array as a matrix whose rows are its first `ind` axes.

    `tensordot(result, a, ind)` is the identity. A singular matrix raises, or under `jit` gives NaN or
    infinity.

    Args:
        a: A float32 or float64 array, whose first `ind` axes hold as many elements as the others.
        ind: How many axes make up the rows; at least 1.

    Returns:
        An array of shape `a.shape[ind:] + a.shape[:ind]`.
    """
    require_full_precision(a)
    return jnp.linalg.inv(_to_invert(a, ind)).reshape(a.shape[ind:] + a.shape[:ind])


def _moved_last(a: Any, axes: Shape) -> Any:
    order = list(range(a.ndim))
    for axis in axes:
        order.append(order.pop(order.index(normalize_axis(axis, a.ndim))))
    return a.transpose(order)


def _check_tensorsolve(inputs: Sequence[Array], settings: Settings) -> None:
    _require_invertible(_as_square(_moved_last(inputs[0], settings["a_axes"]), inputs[1].size))


@operator("_npi_tensorsolve", dtypes=_solved_dtypes, check_values=_check_tensorsolve)
def np_tensorsolve(a: Array, b: Array, *, a_axes: Shape = ()) -> Array:
    """Solve `tensordot(a, x, x.ndim) = b` for `x`.

    A singular system raises, or under `jit` gives NaN or infinity.

    Args:
        a: The coefficients, of shape `b.shape + x.shape`, where `x` has as many elements as `b`.
        b: The right-hand side, of any shape.
        a_axes: Axes of `a` to move to its end first, in this order.

    Returns:
        `x`, with the axes of `a` after those of `b`. It is float64 unless both inputs are float32.
    """
    a, b = _as_floats(_moved_last(a, a_axes), b)
    return jnp.linalg.solve(_as_square(a, b.size), b.ravel()).reshape(a.shape[b.ndim - a.ndim :])


def _pseudo_inverse(A: Array, rcond: Scalar, hermitian: bool) -> Array:
    require_full_precision(A)
    require(A.ndim >= 2, "A must hold matrices")
    if not A.size:
        return A.mT
    columns, values, rows = jnp.linalg.svd(lax.stop_gradient(A), full_matrices=False, hermitian=hermitian)
    cutoff = jnp.broadcast_to(jnp.asarray(rcond, A.dtype), A.shape[:-2])[..., None] * values[..., :1]
    scaled = rows * jnp.where(values > cutoff, 1 / values, 0)[..., None]
    return matrix_product(scaled, columns, transpose_a=True, transpose_b=True, exact=True)


@operator("_npi_pinv", dtypes=usual_dtypes(free=("rcond",)))
def np_pinv(A: Array, rcond: Array, *, hermitian: bool = False) -> Array:
    """Compute the Moore-Penrose pseudo-inverse.

    It inverts the singular values above `rcond` times the largest, and drops the others. There is no
    gradient.

    Args:
        A: float32 or float64 matrices, of shape (..., m, n).
        rcond: The relative cutoff for each matrix. It broadcasts to the axes of `A` before the last two.
        hermitian: Whether to take the matrices as symmetric, which is faster.

    Returns:
        The pseudo-inverses, of shape (..., n, m).
    """
    return _pseudo_inverse(A, rcond, hermitian)


@operator("_npi_pinv_scalar_rcond")
def np_pinv_scalar_rcond(A: Array, *, rcond: Scalar = 1e-15, hermitian: bool = False) -> Array:
    """Compute the Moore-Penrose pseudo-inverse, with one cutoff for all matrices.

    It inverts the singular values above `rcond` times the largest, and drops the others. There is no
    gradient.

    Args:
        A: float32 or float64 matrices, of shape (..., m, n).
        rcond: The cutoff, relative to each matrix's largest singular value.
        hermitian: Whether to take the matrices as symmetric, which is faster.

    Returns:
        The pseudo-inverses, of shape (..., n, m).
    """
    return _pseudo_inverse(A, rcond, hermitian)


def _for_eigenvalues(A: Array) -> Array:
    (A,) = _as_floats(lax.stop_gradient(A))
    require_square(A)
    return A


def _check_real_eigenvalues(inputs: Sequence[Array], settings: Settings) -> None:
    from scipy.linalg import eigvals

    stack = np.asarray(inputs[0]).astype(_solved_dtype(inputs[0].dtype))
    require_square(stack)  # type: ignore[arg-type]
    for matrix in stack.reshape(-1, *stack.shape[-2:]) if stack.size else ():
        require(not eigvals(matrix).imag.any(), "a matrix has complex eigenvalues")


def _real(x: Array) -> Array:
    return jnp.where(x.imag == 0, x.real, jnp.nan)


@operator("_npi_eig", outputs=lambda settings: 2, dtypes=_solved_dtypes, check_values=_check_real_eigenvalues)
def np_eig(A: Array) -> tuple[Array, Array]:
    """Find the eigenvalues and the eigenvectors of square matrices.

    As in MXNet there are no complex results: such an eigenvalue raises, or under `jit` is NaN. There is no
    gradient.

    Args:
        A: Square matrices, of shape (..., n, n), in float32, float64 or an integer dtype.

    Returns:
        The eigenvalues, of shape (..., n) and in no set order, and the unit eigenvectors as the columns of
            (..., n, n). They are float64 unless `A` is float32.
    """
    values, columns = lax.linalg.eig(_for_eigenvalues(A), compute_left_eigenvectors=False)
    return _real(values), _real(columns)


@operator("_npi_eigvals", dtypes=_solved_dtypes, check_values=_check_real_eigenvalues)
def np_eigvals(A: Array) -> Array:
    """Find the eigenvalues of square matrices.

    As in MXNet there are no complex results: such an eigenvalue raises, or under `jit` is NaN. There is no
    gradient.

    Args:
        A: Square matrices, of shape (..., n, n), in float32, float64 or an integer dtype.

    Returns:
        The eigenvalues, of shape (..., n) and in no set order. They are float64 unless `A` is float32.
    """
    (values,) = lax.linalg.eig(
        _for_eigenvalues(A), compute_left_eigenvectors=False, compute_right_eigenvectors=False
    )
    return _real(values)


@operator("_npi_eigh", outputs=lambda settings: 2, dtypes=_solved_dtypes)
def np_eigh(A: Array, *, UPLO: Literal["L", "U"] = "L") -> tuple[Array, Array]:
    """Find the eigenvalues and the eigenvectors of symmetric matrices.

    In each eigenvector, the element of largest magnitude is positive. There is no gradient.

    Args:
        A: Square matrices, of shape (..., n, n), in float32, float64 or an integer dtype.
        UPLO: Which triangle to read: "L", the lower one, or "U", the upper one.

    Returns:
        The ascending eigenvalues, of shape (..., n), and the unit eigenvectors as the columns of (..., n, n).
            They are float64 unless `A` is float32.
    """
    A = _for_eigenvalues(A)
    if not A.size:
        return jnp.zeros(A.shape[:-1], A.dtype), A
    rows, values = linalg_syevd(A if UPLO == "L" else A.mT)
    return values, rows.mT


@operator("_npi_eigvalsh", dtypes=_solved_dtypes)
def np_eigvalsh(A: Array, *, UPLO: Literal["L", "U"] = "L") -> Array:
    """Find the eigenvalues of symmetric matrices.

    There is no gradient.

    Args:
        A: Square matrices, of shape (..., n, n), in float32, float64 or an integer dtype.
        UPLO: Which triangle to read: "L", the lower one, or "U", the upper one.

    Returns:
        The ascending eigenvalues, of shape (..., n). They are float64 unless `A` is float32.
    """
    return np_eigh(A, UPLO=UPLO)[0]

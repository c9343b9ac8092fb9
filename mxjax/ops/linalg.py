"""Matrix products, triangular solves and triangles. Matrices fill the last two axes of a batch."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, require_float
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, tie
from mxjax._core.sizes import arrays_for, at_least, is_free, max_dim, require_fixed
from mxjax.ops.gathering import diagonal
from mxjax.ops.products import matrix_product, product_shape


def require_square(matrix: Array) -> int:
    """Check for floating-point square matrices, and return their size."""
    require_float(matrix)
    require(matrix.ndim >= 2 and matrix.shape[-1] == matrix.shape[-2], "A must hold square matrices")
    return matrix.shape[-1]


def require_full_precision(matrix: Array) -> None:
    require(matrix.dtype.name in ("float32", "float64"), f"needs float32 or float64, not {matrix.dtype}")


def triangle(matrix: Array, lower: bool) -> Array:
    return jnp.tril(matrix) if lower else jnp.triu(matrix)


def _times(factor: Scalar, matrix: Array) -> Array:
    return convert(factor, matrix.dtype) * matrix


def _move(shape: Shape, source: int, target: int) -> Shape:
    lengths = list(shape)
    lengths.insert(target, lengths.pop(source))
    return tuple(lengths)


def _gemm_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    a, b, axis = inputs["A"], inputs["B"], settings["axis"]
    if a is not None and b is not None:
        require(len(a) == len(b) >= 2, "A and B need the same number of axes, two or more")
        require(-len(a) <= axis < len(a) - 1 and axis != -1, f"axis {axis} cannot be the axis of the rows")
        rows, usual = axis % len(a), len(a) - 2
        outputs[0] = _move(product_shape(_move(a, rows, usual), _move(b, rows, usual), settings), usual, rows)
    tie((outputs, 0), (inputs, "C"))


def _product(a: Array, b: Array, transpose_a: bool, transpose_b: bool, axis: int) -> Array:
    product = matrix_product(jnp.moveaxis(a, axis, -2), jnp.moveaxis(b, axis, -2), transpose_a, transpose_b)
    return jnp.moveaxis(product, -2, axis)


@operator("_linalg_gemm", "linalg_gemm", shapes=_gemm_shapes)
def linalg_gemm(
    A: Array,
    B: Array,
    C: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: Scalar = 1.0,
    beta: Scalar = 1.0,
    axis: int = -2,
) -> Array:
    """Compute `alpha * A @ B + beta * C`, with `A` or `B` transposed on request.

    Args:
        A, B: Float matrices of shapes (..., m, k) and (..., k, n), after any transposition. The batch axes
            must be equal, and do not broadcast.
        C: Matrices of the result's shape.
        transpose_a, transpose_b: Whether to transpose the matrices of `A`, and of `B`, first.
        alpha: The factor of the product.
        beta: The factor of `C`. As in BLAS, 0 ignores even a NaN in `C`.
        axis: The axis of the matrices' rows. Their columns are always the last axis.

    Returns:
        Matrices of shape (..., m, n), with the rows on `axis`.
    """
    added = jnp.where(jnp.asarray(beta) == 0, 0, _times(beta, C))
    return _times(alpha, _product(A, B, transpose_a, transpose_b, axis)) + added


@operator("_linalg_gemm2", "linalg_gemm2", shapes=_gemm_shapes)
def linalg_gemm2(
    A: Array,
    B: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: Scalar = 1.0,
    axis: int = -2,
) -> Array:
    """Compute `alpha * A @ B`, with `A` or `B` transposed on request.

    Args:
        A, B: Float matrices of shapes (..., m, k) and (..., k, n), after any transposition. The batch axes
            must be equal, and do not broadcast.
        transpose_a, transpose_b: Whether to transpose the matrices of `A`, and of `B`, first.
        alpha: The factor of the product.
        axis: The axis of the matrices' rows. Their columns are always the last axis.

    Returns:
        Matrices of shape (..., m, n), with the rows on `axis`.

    Examples:
        >>> a, b = jnp.array([[1.0, 2.0]]), jnp.array([[3.0, 4.0]])
        >>> ops.linalg_gemm2(a, b, transpose_b=True, alpha=2.0).tolist()
        [[22.0]]
    """
    return _times(alpha, _product(A, B, transpose_a, transpose_b, axis))


@operator("_linalg_syrk", "linalg_syrk")
def linalg_syrk(A: Array, *, transpose: bool = False, alpha: Scalar = 1.0) -> Array:
    """Compute `alpha * A @ A.T`, or with `transpose`, `alpha * A.T @ A`.

    Args:
        A: Float matrices of shape (..., m, n).
        transpose: Whether the transposed factor comes first.
        alpha: The factor of the product.

    Returns:
        Symmetric matrices of shape (..., m, m), or with `transpose` (..., n, n).
    """
    require(A.ndim >= 2, "A must hold matrices")
    return _times(alpha, matrix_product(A, A, transpose, not transpose))


def _triangular_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, "B"), (outputs, 0))
    if (b := inputs["B"]) is not None:
        require(len(b) >= 2, "B must hold matrices")
        size = b[-1] if settings["rightside"] else b[-2]
        inputs["A"] = (*b[:-2], size, size)


@operator("_linalg_trmm", "linalg_trmm", shapes=_triangular_shapes)
def linalg_trmm(
    A: Array,
    B: Array,
    *,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: Scalar = 1.0,
) -> Array:
    """Compute `alpha * T @ B`, or with `rightside`, `alpha * B @ T`.

    `T` is the lower or upper triangle of `A`, transposed on request.

    Args:
        A: Square float matrices of shape (..., m, m), or with `rightside` (..., n, n).
        B: Matrices of shape (..., m, n), with the batch axes of `A`.
        transpose: Whether `T` is the transpose of that triangle.
        rightside: Whether `T` stands on the right.
        lower: Whether to read the lower triangle of `A`, or the upper one.
        alpha: The factor of the product.

    Returns:
        Matrices of the shape of `B`.
    """
    factor = triangle(A, lower).mT if transpose else triangle(A, lower)
    return _times(alpha, matrix_product(B, factor) if rightside else matrix_product(factor, B))


@operator("_linalg_trsm", "linalg_trsm", shapes=_triangular_shapes)
def linalg_trsm(
    A: Array,
    B: Array,
    *,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: Scalar = 1.0,
) -> Array:
    """Solve `T @ X = alpha * B` for `X`, or with `rightside`, `X @ T = alpha * B`.

    `T` is the lower or upper triangle of `A`, transposed on request. It needs float32 or float64.

    Args:
        A: Square float matrices of shape (..., m, m), or with `rightside` (..., n, n).
        B: Matrices of shape (..., m, n), with the batch axes of `A`.
        transpose: Whether `T` is the transpose of that triangle.
        rightside: Whether `T` stands on the right.
        lower: Whether to read the lower triangle of `A`, or the upper one.
        alpha: The factor of `B`.

    Returns:
        The solutions `X`, in the shape of `B`.
    """
    require_full_precision(A)
    return lax.linalg.triangular_solve(
        A, _times(alpha, B), left_side=not rightside, lower=lower, transpose_a=transpose
    )


@operator("_linalg_sumlogdiag", "linalg_sumlogdiag")
def linalg_sumlogdiag(A: Array) -> Array:
    """Add up the logarithms of each matrix's diagonal.

    For a Cholesky factor, that is half the log-determinant of the factorised matrix.

    Args:
        A: Square float matrices of shape (..., n, n).

    Returns:
        An array of shape `A.shape[:-2]`, or (1,) for one matrix.
    """
    require_square(A)
    return jnp.atleast_1d(jnp.log(jnp.diagonal(A, 0, -2, -1)).sum(-1))


def _require_offset(matrix: Array, offset: int) -> None:
    size = require_square(matrix)
    require(at_least(size, abs(offset) + 1), f"offset {offset} lies outside a matrix of size {size}")


def _matrices(elements: Array, size: int, rows: np.ndarray, columns: np.ndarray) -> Array:
    require_float(elements)
    return jnp.zeros((*elements.shape[:-1], size, size), elements.dtype).at[..., rows, columns].set(elements)


def _lower_triangle(side: int) -> tuple[Any, Any]:
    if not is_free(side):
        return np.tril_indices(side)
    places = jnp.arange(max_dim(side * (side + 1) // 2, 0), dtype="int32")
    starts = jnp.arange(max_dim(side, 0), dtype="int32").cumsum()
    rows = (starts[None] <= places[:, None]).sum(1, "int32") - 1
    return rows, places - rows * (rows + 1) // 2


def _triangle_positions(size: int, offset: int, lower: bool) -> tuple[Any, Any]:
    rows, columns = _lower_triangle(size - abs(offset))
    rows += abs(offset)
    return (rows, columns) if offset < 0 or (offset == 0 and lower) else (columns, rows)


@operator("_linalg_extractdiag", "linalg_extractdiag")
def linalg_extractdiag(A: Array, *, offset: int = 0) -> Array:
    """Take from each square matrix the diagonal that lies `offset` places above the main one.

    Args:
        A: Square float matrices of shape (..., n, n).
        offset: The diagonal. 0 is the main one, a positive one lies above it, and a negative one below.

    Returns:
        Vectors of shape `(..., n - abs(offset))`.
    """
    _require_offset(A, offset)
    return diagonal(A, offset, -2, -1)


@operator("_linalg_makediag", "linalg_makediag")
def linalg_makediag(A: Array, *, offset: int = 0) -> Array:
    """Make square matrices with the last axis of `A` on the diagonal `offset` places above the main one.

    Args:
        A: Float vectors of shape (..., n).
        offset: The diagonal. 0 is the main one, a positive one lies above it, and a negative one below.

    Returns:
        Square matrices of side `n + abs(offset)`, which are zero elsewhere.
    """
    steps = arrays_for(A.shape[-1]).arange(A.shape[-1])
    return _matrices(A, steps.size + abs(offset), steps + max(-offset, 0), steps + max(offset, 0))


@operator("_linalg_extracttrian", "linalg_extracttrian")
def linalg_extracttrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    """Pack a triangle of each square matrix into a vector: a lower one by rows, an upper by columns.

    Args:
        A: Square float matrices of shape (..., n, n).
        offset: The diagonal at which the triangle starts. A positive one gives an upper triangle, and a
            negative one a lower.
        lower: Whether the triangle is the lower one, if `offset` is 0.

    Returns:
        Vectors of shape `(..., s * (s + 1) / 2)`, where `s` is `n - abs(offset)`.
    """
    _require_offset(A, offset)
    return A[..., *_triangle_positions(A.shape[-1], offset, lower)]


@operator("_linalg_maketrian", "linalg_maketrian")
def linalg_maketrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    """Unpack the last axis into triangular matrices, undoing `linalg_extracttrian`.

    Args:
        A: Float vectors of shape `(..., s * (s + 1) / 2)`. They fill a lower triangle by rows, an upper by
            columns.
        offset: The diagonal at which the triangle starts. A positive one gives an upper triangle, and a
            negative one a lower.
        lower: Whether the triangle is the lower one, if `offset` is 0.

    Returns:
        Square matrices of side `s + abs(offset)`, which are zero outside the triangle.
    """
    require_fixed("the number of packed elements", A.shape[-1])
    side = math.isqrt(2 * A.shape[-1])
    require(side * (side + 1) == 2 * A.shape[-1], f"{A.shape[-1]} elements do not fill a triangle")
    size = side + abs(offset)
    return _matrices(A, size, *_triangle_positions(size, offset, lower))

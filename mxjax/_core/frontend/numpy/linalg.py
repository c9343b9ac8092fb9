"""The functions of `np.linalg` that are operators. They take stacks of matrices in the last two axes."""

import math
from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, is_number
from mxjax.ops.numpy.linalg import FLATTENED, FROBENIUS, NUCLEAR

__all__ = [
    *("cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "norm", "pinv", "slogdet", "solve"),
    *("svd", "tensorinv", "tensorsolve"),
]


@inherits("_npi_norm", x="data")
def norm(F: NumpyFrontEnd, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A vector or matrix norm.

    Args:
        ord: A number, 'fro', 'nuc', 'inf' or '-inf'. None is the 2-norm of all elements along `axis`. For
            vectors, a number gives `sum(abs(x)**ord)**(1 / ord)`, and 0 counts the nonzeros. For matrices, 2
            is the largest singular value, 1 the largest sum of a column's magnitudes, and infinity that of a
            row's. A negative order gives the smallest.
        axis: One axis for vectors, or two for matrices. Without it, the orders None, 'inf' and '-inf' are
            over all elements, and others over the last two axes.
    """
    axes = None if axis is None else tuple(np.atleast_1d(axis).tolist())
    is_infinite = ord in ("inf", "-inf") or (axes and ord in (math.inf, -math.inf))
    if is_infinite and len(axes or ()) < 2:
        extreme = "_np_max" if float(ord) > 0 else "_np_min"
        return F.invoke(extreme, F.invoke("_npi_absolute", x), axis=axes, keepdims=keepdims)
    flags = {None: FLATTENED if axes is None else FROBENIUS, "fro": FROBENIUS, "nuc": NUCLEAR}
    return F.invoke(
        "_npi_norm", x, ord=2 if ord in flags else ord, axis=axes, keepdims=keepdims, flag=flags.get(ord, -1)
    )


@inherits("_npi_svd", a="A")
def svd(F: NumpyFrontEnd, a: Any) -> Any:
    """The singular value decomposition `a = UT @ diag(L) @ V` of wide or square matrices."""
    return tuple(F.invoke("_npi_svd", a))


@inherits("_npi_cholesky", a="A")
def cholesky(F: NumpyFrontEnd, a: Any) -> Any:
    """The lower triangular `L` of a positive definite `a = L @ L.T`."""
    return F.invoke("_npi_cholesky", a)


@inherits()
def inv(F: NumpyFrontEnd, a: Any) -> Any:
    """The inverse of each square matrix.

    Args:
        a: float32 or float64 matrices, of shape (..., n, n). A singular one raises.

    Returns:
        The inverses, of the same shape.
    """
    return F.invoke("_npi_inv", a)


@inherits()
def det(F: NumpyFrontEnd, a: Any) -> Any:
    """The determinant of each square matrix.

    Args:
        a: float32 or float64 matrices, of shape (..., n, n).

    Returns:
        An array with the axes of `a` before the last two.
    """
    return F.invoke("_npi_det", a)


@inherits(det)
def slogdet(F: NumpyFrontEnd, a: Any) -> Any:
    """The sign of each determinant, and the logarithm of its magnitude.

    Returns:
        The signs and the logarithms, each with the axes of `a` before the last two. A singular matrix gives 0
            and -inf.
    """
    return F.invoke("_npi_slogdet", a)


@inherits("_npi_solve", a="A", b="B")
def solve(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """Solve the linear system `a @ X = b`."""
    return F.invoke("_npi_solve", a, b)


@inherits("_npi_tensorinv")
def tensorinv(F: NumpyFrontEnd, a: Any, ind: int = 2) -> Any:
    """The inverse of `a` with respect to `tensordot(..., a, ind)`."""
    return F.invoke("_npi_tensorinv", a, ind=ind)


@inherits("_npi_tensorsolve", axes="a_axes")
def tensorsolve(F: NumpyFrontEnd, a: Any, b: Any, axes: Any = None) -> Any:
    """The `x` of `tensordot(a, x, x.ndim) = b`, after moving `axes` to the end of `a`."""
    return F.invoke("_npi_tensorsolve", a, b, a_axes=axes)


@inherits("_npi_pinv", a="A")
def pinv(F: NumpyFrontEnd, a: Any, rcond: Any = 1e-15, hermitian: bool = False) -> Any:
    """The Moore-Penrose pseudo-inverse."""
    if is_number(rcond):
        return F.invoke("_npi_pinv_scalar_rcond", a, rcond=rcond, hermitian=hermitian)
    return F.invoke("_npi_pinv", a, rcond, hermitian=hermitian)


@inherits("_npi_eig", a="A")
def eig(F: NumpyFrontEnd, a: Any) -> Any:
    """The eigenvalues, which must be real, and the eigenvectors as columns."""
    return tuple(F.invoke("_npi_eig", a))


@inherits("_npi_eigvals", a="A")
def eigvals(F: NumpyFrontEnd, a: Any) -> Any:
    """The eigenvalues, which must be real."""
    return F.invoke("_npi_eigvals", a)


@inherits("_npi_eigh", a="A")
def eigh(F: NumpyFrontEnd, a: Any, UPLO: str = "L") -> Any:
    """The ascending eigenvalues and the eigenvectors of a symmetric matrix, from one of its triangles."""
    return tuple(F.invoke("_npi_eigh", a, UPLO=UPLO))


@inherits("_npi_eigvalsh", a="A")
def eigvalsh(F: NumpyFrontEnd, a: Any, UPLO: str = "L") -> Any:
    """The ascending eigenvalues of a symmetric matrix, from its lower ('L') or upper ('U') triangle."""
    return F.invoke("_npi_eigvalsh", a, UPLO=UPLO)

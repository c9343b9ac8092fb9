"""The functions of `np.linalg` that are operators. They take stacks of matrices in the last two axes."""

import math
from typing import Any

import numpy as np

from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, is_number
from mxjax.ops.numpy.linalg import FLATTENED, FROBENIUS, NUCLEAR

__all__ = [
    *("cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "norm", "pinv", "slogdet", "solve"),
    *("svd", "tensorinv", "tensorsolve"),
]


def norm(F: NumpyFrontEnd, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A vector or matrix norm. `ord` is a number, 'fro', 'nuc', 'inf' or '-inf'.

    Without `axis`, None and those last two are over all elements, and other orders over the last two axes.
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


def svd(F: NumpyFrontEnd, a: Any) -> Any:
    """`ut`, `s` and `v` of a wide or square `a = ut @ diag(s) @ v`, as with `full_matrices=False`."""
    return tuple(F.invoke("_npi_svd", a))


def cholesky(F: NumpyFrontEnd, a: Any) -> Any:
    """The lower triangular `L` of a positive definite `a = L @ L.T`."""
    return F.invoke("_npi_cholesky", a)


def inv(F: NumpyFrontEnd, a: Any) -> Any:
    """The inverse of each square matrix."""
    return F.invoke("_npi_inv", a)


def det(F: NumpyFrontEnd, a: Any) -> Any:
    """The determinant of each square matrix."""
    return F.invoke("_npi_det", a)


def slogdet(F: NumpyFrontEnd, a: Any) -> Any:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return F.invoke("_npi_slogdet", a)


def solve(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """The `x` of `a @ x = b`. `b` holds vectors if it has an axis fewer than `a`."""
    return F.invoke("_npi_solve", a, b)


def tensorinv(F: NumpyFrontEnd, a: Any, ind: int = 2) -> Any:
    """The inverse of `a` with respect to `tensordot(..., a, ind)`."""
    return F.invoke("_npi_tensorinv", a, ind=ind)


def tensorsolve(F: NumpyFrontEnd, a: Any, b: Any, axes: Any = None) -> Any:
    """The `x` of `tensordot(a, x, x.ndim) = b`, after moving `axes` to the end of `a`."""
    return F.invoke("_npi_tensorsolve", a, b, a_axes=axes)


def pinv(F: NumpyFrontEnd, a: Any, rcond: Any = 1e-15, hermitian: bool = False) -> Any:
    """The pseudo-inverse, without the singular values up to `rcond` times the largest."""
    if is_number(rcond):
        return F.invoke("_npi_pinv_scalar_rcond", a, rcond=rcond, hermitian=hermitian)
    return F.invoke("_npi_pinv", a, rcond, hermitian=hermitian)


def eig(F: NumpyFrontEnd, a: Any) -> Any:
    """The eigenvalues, which must be real, and the eigenvectors as columns."""
    return tuple(F.invoke("_npi_eig", a))


def eigvals(F: NumpyFrontEnd, a: Any) -> Any:
    """The eigenvalues, which must be real."""
    return F.invoke("_npi_eigvals", a)


def eigh(F: NumpyFrontEnd, a: Any, UPLO: str = "L") -> Any:
    """The ascending eigenvalues and the eigenvectors of a symmetric matrix, from one of its triangles."""
    return tuple(F.invoke("_npi_eigh", a, UPLO=UPLO))


def eigvalsh(F: NumpyFrontEnd, a: Any, UPLO: str = "L") -> Any:
    """The ascending eigenvalues of a symmetric matrix, from its lower ('L') or upper ('U') triangle."""
    return F.invoke("_npi_eigvalsh", a, UPLO=UPLO)

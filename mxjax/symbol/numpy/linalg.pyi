# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any

__all__ = ['cholesky', 'det', 'eig', 'eigh', 'eigvals', 'eigvalsh', 'inv', 'norm', 'pinv', 'slogdet', 'solve', 'svd', 'tensorinv', 'tensorsolve']

def cholesky(a: _Any) -> _Any: 'The lower triangular `L` of a positive definite `a = L @ L.T`.'
def det(a: _Any) -> _Any: 'The determinant of each square matrix.'
def eig(a: _Any) -> _Any: 'The eigenvalues, which must be real, and the eigenvectors as columns.'
def eigh(a: _Any, UPLO: _Any = ...) -> _Any: 'The ascending eigenvalues and the eigenvectors of a symmetric matrix, from one of its triangles.'
def eigvals(a: _Any) -> _Any: 'The eigenvalues, which must be real.'
def eigvalsh(a: _Any, UPLO: _Any = ...) -> _Any: "The ascending eigenvalues of a symmetric matrix, from its lower ('L') or upper ('U') triangle."
def inv(a: _Any) -> _Any: 'The inverse of each square matrix.'
def norm(x: _Any, ord: _Any = ..., axis: _Any = ..., keepdims: _Any = ...) -> _Any: "A vector or matrix norm. `ord` is a number, 'fro', 'nuc', 'inf' or '-inf'."
def pinv(a: _Any, rcond: _Any = ..., hermitian: _Any = ...) -> _Any: 'The pseudo-inverse, without the singular values up to `rcond` times the largest.'
def slogdet(a: _Any) -> _Any: 'The sign of each determinant, and the logarithm of its magnitude.'
def solve(a: _Any, b: _Any) -> _Any: 'The `x` of `a @ x = b`. `b` holds vectors if it has an axis fewer than `a`.'
def svd(a: _Any) -> _Any: '`ut`, `s` and `v` of a wide or square `a = ut @ diag(s) @ v`, as with `full_matrices=False`.'
def tensorinv(a: _Any, ind: _Any = ...) -> _Any: 'The inverse of `a` with respect to `tensordot(..., a, ind)`.'
def tensorsolve(a: _Any, b: _Any, axes: _Any = ...) -> _Any: 'The `x` of `tensordot(a, x, x.ndim) = b`, after moving `axes` to the end of `a`.'

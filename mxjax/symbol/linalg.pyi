# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Seq
from typing import Any as _Any

import jax as _jax

from mxjax.symbol import Symbol as _Array

_In = _Array | None
_Number = float | _jax.Array
_Ints = int | _Seq[int] | None

__all__ = ['det', 'extractdiag', 'extracttrian', 'gelqf', 'gemm', 'gemm2', 'inverse', 'makediag', 'maketrian', 'potrf', 'potri', 'slogdet', 'sumlogdiag', 'syevd', 'syrk', 'trmm', 'trsm']

def det(A: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Compute each matrix's determinant."
def extractdiag(A: _In = ..., offset: int = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take from each square matrix the diagonal that lies `offset` places above the main one.'
def extracttrian(A: _In = ..., offset: int = ..., lower: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Pack a triangle of each square matrix into a vector: a lower one by rows, an upper by columns.'
def gelqf(A: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Factorise a wide or square `A` as `L @ Q`.'
def gemm(A: _In = ..., B: _In = ..., C: _In = ..., transpose_a: bool = ..., transpose_b: bool = ..., alpha: _Number = ..., beta: _Number = ..., axis: int = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `alpha * A @ B + beta * C`, with `A` or `B` transposed on request.'
def gemm2(A: _In = ..., B: _In = ..., transpose_a: bool = ..., transpose_b: bool = ..., alpha: _Number = ..., axis: int = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `alpha * A @ B`, with `A` or `B` transposed on request.'
def inverse(A: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Invert each square matrix.'
def makediag(A: _In = ..., offset: int = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Make square matrices with the last axis of `A` on the diagonal `offset` places above the main one.'
def maketrian(A: _In = ..., offset: int = ..., lower: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Unpack the last axis into triangular matrices, undoing `linalg_extracttrian`.'
def potrf(A: _In = ..., lower: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the Cholesky factor `L` of a positive definite `A = L @ L.T`.'
def potri(A: _In = ..., lower: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Invert a positive definite matrix, given its Cholesky factor `A` as `linalg_potrf` returns it.'
def slogdet(A: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the sign of each determinant and the logarithm of its magnitude.'
def sumlogdiag(A: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Add up the logarithms of each matrix's diagonal."
def syevd(A: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Decompose a symmetric `A` as `U.T @ diag(L) @ U`, from its lower triangle.'
def syrk(A: _In = ..., transpose: bool = ..., alpha: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `alpha * A @ A.T`, or with `transpose`, `alpha * A.T @ A`.'
def trmm(A: _In = ..., B: _In = ..., transpose: bool = ..., rightside: bool = ..., lower: bool = ..., alpha: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `alpha * T @ B`, or with `rightside`, `alpha * B @ T`.'
def trsm(A: _In = ..., B: _In = ..., transpose: bool = ..., rightside: bool = ..., lower: bool = ..., alpha: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Solve `T @ X = alpha * B` for `X`, or with `rightside`, `X @ T = alpha * B`.'

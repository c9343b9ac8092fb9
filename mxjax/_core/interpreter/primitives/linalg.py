"""Products through BLAS, factorizations through the LAPACK routines that XLA calls, and the FFT."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.interpreter.rules import HALVES, Kernel, builder, kernel, supported


def _matrices(x: Any, batch: Sequence[int], rows: Sequence[int], columns: Sequence[int], dtype: Any) -> Any:
    """`x` as a stack of matrices that BLAS can read."""
    shape = x.shape
    sizes = [shape[axis] for axis in batch] + [
        math.prod([shape[i] for i in axes]) for axes in (rows, columns)
    ]
    x = np.asarray(x, dtype).transpose(*batch, *rows, *columns).reshape(sizes)
    small, large = sorted(x.strides[-2:])
    return x if small == x.itemsize and large > 0 else np.ascontiguousarray(x)


@builder("dot_general", widens=True)
def _dot(*, dimension_numbers: Any, result_shape: Shape, result_dtype: np.dtype) -> Kernel:
    (lhs_summed, rhs_summed), (lhs_batch, rhs_batch) = dimension_numbers
    supported(result_dtype not in HALVES, "a narrow product of wide operands")

    def dot(lhs: Any, rhs: Any) -> Any:
        rows = [axis for axis in range(lhs.ndim) if axis not in lhs_summed and axis not in lhs_batch]
        columns = [axis for axis in range(rhs.ndim) if axis not in rhs_summed and axis not in rhs_batch]
        lhs = _matrices(lhs, lhs_batch, rows, lhs_summed, result_dtype)
        rhs = _matrices(rhs, rhs_batch, rhs_summed, columns, result_dtype)
        return (lhs * rhs if lhs.shape[-1] == 1 else lhs @ rhs).reshape(result_shape)

    return dot


def _lapack(name: str, dtype: np.dtype) -> Any:
    import scipy.linalg

    supported(dtype.kind == "f" and dtype not in HALVES, f"{name} of {dtype}")
    find = scipy.linalg.get_blas_funcs if name == "trsm" else scipy.linalg.get_lapack_funcs
    return find(name, dtype=dtype)


def _each(
    function: Callable[..., Sequence[Any]], arrays: Sequence[Any], *results: tuple[Shape, Any]
) -> list[Any]:
    """Apply `function` to each matrix. `results` are the shapes and dtypes of what it returns."""
    batch = arrays[0].shape[:-2]
    stacks = [np.zeros((*batch, *shape), dtype) for shape, dtype in results]
    for index in np.ndindex(*batch) if all(x.size for x in arrays) else ():
        for stack, found in zip(stacks, function(*(x[index] for x in arrays))):
            stack[index] = found
    return stacks


@builder("cholesky")
def _cholesky(*, operand_dtype: np.dtype) -> Kernel:
    potrf = _lapack("potrf", operand_dtype)

    def factor(matrix: Any) -> list[Any]:
        lower, failed = potrf(matrix, lower=True)
        return [np.nan if failed else lower]

    return lambda x: _each(factor, [x], (x.shape[-2:], x.dtype))[0]


@builder("triangular_solve")
def _triangular_solve(
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
    operand_dtype: Any,
) -> Kernel:
    trsm = _lapack("trsm", operand_dtype)

    def solve(a: Any, b: Any) -> list[Any]:
        return [trsm(1, a, b, side=not left_side, lower=lower, trans_a=transpose_a, diag=unit_diagonal)]

    return lambda a, b: _each(solve, [a, b], (b.shape[-2:], b.dtype))[0]


@builder("lu", multiple=True)
def _lu(*, operand_dtype: np.dtype, operand_shape: Shape) -> Kernel:
    getrf, (rows, columns) = _lapack("getrf", operand_dtype), operand_shape[-2:]
    supported(columns or not rows, "the LU factors of a matrix without columns")

    def factor(matrix: Any) -> list[Any]:
        factors, pivots, _ = getrf(matrix)
        order = list(range(rows))
        for row, pivot in enumerate(pivots.tolist()):
            order[row], order[pivot] = order[pivot], order[row]
        return [factors, pivots, order]

    results = ((rows, columns), operand_dtype), ((min(rows, columns),), np.int32), ((rows,), np.int32)
    return lambda x: _each(factor, [x], *results)


@builder("eigh", multiple=True)
def _eigh(*, lower: bool, sort_eigenvalues: bool, operand_dtype: np.dtype) -> Kernel:
    syevd = _lapack("syevd", operand_dtype)

    def decompose(matrix: Any) -> list[Any]:
        values, vectors, failed = syevd(matrix, lower=lower)
        return [np.nan, np.nan] if failed else [vectors, values]

    return lambda x: _each(decompose, [x], (x.shape[-2:], x.dtype), (x.shape[-1:], x.dtype))


@builder("qr", multiple=True)
def _qr(*, pivoting: bool, full_matrices: bool, operand_dtype: np.dtype, operand_shape: Shape) -> Kernel:
    geqrf, orgqr = _lapack("geqrf", operand_dtype), _lapack("orgqr", operand_dtype)
    rows, columns = operand_shape[-2:]
    rank = min(rows, columns)
    supported(not pivoting and not (full_matrices and rows > rank), "a pivoted or full QR factorization")

    def factor(matrix: Any) -> list[Any]:
        packed, scales, *_ = geqrf(matrix)
        return [orgqr(packed[:, :rank], scales)[0], np.triu(packed[:rank])]

    return lambda x: _each(factor, [x], ((rows, rank), x.dtype), ((rank, columns), x.dtype))


@builder("svd", multiple=True)
def _svd(
    *, full_matrices: bool, compute_uv: bool, operand_dtype: np.dtype, result_types: Sequence[Any]
) -> Kernel:
    gesdd = _lapack("gesdd", operand_dtype)
    supported(not (full_matrices and compute_uv), "a full singular value decomposition")
    results = [(shape[-2 if i else -1 :], dtype) for i, (shape, dtype) in enumerate(result_types)]

    def decompose(matrix: Any) -> list[Any]:
        if not np.isfinite(matrix).all():  # LAPACK may never return
            return [np.nan] * 3
        columns, values, rows, failed = gesdd(matrix, compute_uv=compute_uv, full_matrices=False)
        return [np.nan] * 3 if failed else [values, columns, rows]

    return lambda x: _each(decompose, [x], *results)


@builder("eig", multiple=True)
def _eig(
    *, compute_left_eigenvectors: bool, compute_right_eigenvectors: bool, result_types: Sequence[Any]
) -> Kernel:
    import scipy.linalg

    results = [(shape[-2 if i else -1 :], dtype) for i, (shape, dtype) in enumerate(result_types)]

    def decompose(matrix: Any) -> Sequence[Any]:
        if not np.isfinite(matrix).all():
            return [np.nan] * 3
        found = scipy.linalg.eig(matrix, left=compute_left_eigenvectors, right=compute_right_eigenvectors)
        return found if len(results) > 1 else [found]

    return lambda x: _each(decompose, [x], *results)


@kernel("fft")
def _fft(x: Any, *, fft_type: Any, fft_lengths: Shape, result_shape: Shape, result_dtype: np.dtype) -> Any:
    if not x.size:
        return np.zeros(result_shape, result_dtype)
    transform = getattr(np.fft, f"{fft_type.name.lower()}n")
    return transform(x, fft_lengths, range(-len(fft_lengths), 0)).astype(result_dtype, copy=False)

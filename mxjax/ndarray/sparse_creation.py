"""Making sparse arrays: from their parts, from dense data, from SciPy, or empty."""

import warnings
from typing import Any

import numpy as np

from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import as_dtype, host_copy, place
from mxjax._core.errors import MXNetError
from mxjax._core.formats.sparse import SparseRecord
from mxjax._core.sparse.arrays import KINDS, as_sparse_on_host, is_sparse, whole_numbers
from mxjax.base import BadValueError
from mxjax.context import Context, as_context
from mxjax.ndarray import creation
from mxjax.ndarray.ndarray import NDArray
from mxjax.ndarray.sparse_arrays import MALFORMED

__all__ = ["csr_matrix", "row_sparse_array", "array", "zeros", "empty"]


def zeros(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None, **kwargs: Any) -> Any:
    """An array of a storage type without stored items, float32 by default."""
    return creation.zeros(shape, ctx, dtype, stype, **kwargs)


def empty(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A sparse array to be written to. It has no stored items."""
    if stype == "default":
        raise BadValueError("sparse.empty makes 'csr' and 'row_sparse' arrays; for a dense one use nd.empty")
    return creation.empty(shape, ctx, dtype, stype)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A copy of a sparse NDArray, a SciPy matrix, a `BCOO`, a `CSR` or a `RowSparse`, in its dtype."""
    if not is_sparse(source_array):
        kind = type(source_array).__name__
        raise BadValueError(f"sparse.array takes sparse data, not a dense {kind}; use nd.array and tostype")
    return creation.array(source_array, ctx, dtype)


def csr_matrix(arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A `CSRNDArray`, with the dtype of the data, or float32 for lists.

    `arg1` is a dense or sparse matrix, a shape `(rows, columns)`, `(data, indices, indptr)`, or
    `(data, (rows, columns))`, in which repeated positions add up. Malformed indices warn.
    """
    if not isinstance(arg1, tuple) or _is_shape(arg1):
        return _from_whole("csr", arg1, shape, ctx, dtype)
    if len(arg1) != 3 and not (len(arg1) == 2 and isinstance(arg1[1], tuple) and len(arg1[1]) == 2):
        raise BadValueError("csr_matrix takes a shape, (data, indices, indptr) or (data, (rows, columns))")
    data = _values(arg1[0], dtype)
    if len(arg1) == 2:
        return _new("csr", ctx, *_compressed(data, _indices(arg1[1][0]), _indices(arg1[1][1]), shape))
    indices, indptr = map(_indices, arg1[1:])
    if (data.ndim, indices.ndim, indptr.ndim) != (1, 1, 1):
        raise BadValueError("csr_matrix: data, indices and indptr must each have one dimension")
    return _new(
        "csr", ctx, data, indices, indptr, (len(indptr) - 1, _length(indices)) if shape is None else shape
    )


def row_sparse_array(arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A `RowSparseNDArray`, with the dtype of the data, or float32 for lists.

    `arg1` is a dense or row-sparse array, a shape, or `(data, indices)`. Malformed indices warn.
    """
    if not isinstance(arg1, tuple) or _is_shape(arg1):
        return _from_whole("row_sparse", arg1, shape, ctx, dtype)
    if len(arg1) != 2:
        raise BadValueError("row_sparse_array takes a shape of two or more lengths, or (data, indices)")
    data, indices = _values(arg1[0], dtype), _indices(arg1[1])
    shape = (_length(indices), *data.shape[1:]) if shape is None else tuple(shape)
    if data.ndim != len(shape) or indices.ndim != 1:
        raise BadValueError(
            f"row_sparse_array: data {data.shape} and indices {indices.shape} do not fit {shape}"
        )
    return _new("row_sparse", ctx, data, indices, None, shape)


def _is_shape(given: tuple[Any, ...]) -> bool:
    return len(given) > 1 and all(isinstance(length, int | np.integer) for length in given)


def _values(data: Any, dtype: Any) -> np.ndarray:
    return host_copy(data, as_dtype(getattr(data, "dtype", None) if dtype is None else dtype))


def _indices(given: Any) -> np.ndarray:
    return whole_numbers(np.asarray(given), "sparse indices")


def _length(indices: np.ndarray) -> int:
    if not indices.size:
        raise BadValueError("a sparse array without stored items needs its shape")
    return int(indices.max()) + 1


def _compressed(data: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: Any) -> tuple[Any, ...]:
    """The arguments of `CSR` for items at any positions."""
    import scipy.sparse

    wide = "float32" if data.dtype.name in ("float16", "bfloat16") else data.dtype  # which SciPy lacks
    try:
        matrix = scipy.sparse.coo_matrix((data.astype(wide), (rows, columns)), shape).tocsr()
    except (ValueError, TypeError) as error:
        raise BadValueError(f"csr_matrix: {error}") from None
    return matrix.data.astype(data.dtype), matrix.indices, matrix.indptr, matrix.shape


def _new(stype: Any, ctx: Context | None, data: np.ndarray, indices: Any, indptr: Any, shape: Any) -> NDArray:
    record = SparseRecord(stype, KINDS[stype]._checked_shape(shape), data, indices, indptr)
    try:
        value = as_sparse_on_host(record)
        is_sound = np.logical_or.reduce([index[1:] > index[:-1] for index in record.positions()]).all()
    except MXNetError as error:
        value, is_sound = as_sparse_on_host(record.repaired()), False
        warnings.warn(f"{error}; repeated positions are merged, and values without one dropped", stacklevel=3)
    array = wrap(place(value, as_context(ctx)), as_context(ctx))
    if not is_sound:
        MALFORMED[id(array)] = array
    return array


def _from_whole(stype: str, source: Any, shape: Any, ctx: Context | None, dtype: Any) -> NDArray:
    if isinstance(source, tuple):
        result = zeros(stype, source, ctx, dtype)
    else:
        result = creation.array(source, ctx, getattr(source, "dtype", None) if dtype is None else dtype)
    if shape is not None and tuple(shape) != result.shape:
        raise BadValueError(f"shape is {tuple(shape)}, but the array's is {result.shape}")
    return result if result.stype == stype else result.tostype(stype)

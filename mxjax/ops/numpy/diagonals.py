"""Diagonals and triangles. A positive `k` or `offset` lies above the main diagonal."""

import jax.numpy as jnp

from mxjax._core.arrays import Array, normalize_axis, real_dtype
from mxjax._core.errors import require
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import require_value
from mxjax._core.operator.rules import usual_dtypes
from mxjax.ops.gathering import diagonal

operator = family(amp="widest")


@operator("_np_diag")
def np_diag(data: Array, *, k: int = 0) -> Array:
    """Take a diagonal of a matrix, or put a vector on a diagonal of a matrix of zeros.

    Args:
        data: A matrix, or a vector of length n.
        k: Which diagonal: 0 is the main one, a positive one lies above it, and a negative one below.

    Returns:
        For a matrix, a vector. For a vector, a square matrix of `n + abs(k)` rows.
    """
    require(data.ndim in (1, 2), "data must be a vector or a matrix")
    return jnp.diag(data, k) if data.ndim == 1 else diagonal(data, k, 0, 1)


@operator("_np_diagflat")
def np_diagflat(data: Array, *, k: int = 0) -> Array:
    """Put all the elements on a diagonal of a matrix of zeros.

    Args:
        data: An array of any shape, whose n elements are read row by row.
        k: Which diagonal: 0 is the main one, a positive one lies above it, and a negative one below.

    Returns:
        A square matrix of `n + abs(k)` rows.
    """
    return jnp.diag(data.ravel(), k)


@operator("_np_diagonal")
def np_diagonal(data: Array, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Take a diagonal over two axes.

    Args:
        data: An array of two or more axes.
        offset: Which diagonal: the elements at `i` along `axis1` and `i + offset` along `axis2`.
        axis1, axis2: The two different axes that hold the rows and the columns.

    Returns:
        An array with the other axes of `data`, and then the diagonal.
    """
    first, second = normalize_axis(axis1, data.ndim), normalize_axis(axis2, data.ndim)
    require(first != second, "axis1 and axis2 must differ")
    return diagonal(data, offset, first, second)


@operator("_np_trace", amp="float32")
def np_trace(data: Array, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Add up a diagonal over two axes.

    Args:
        data: An array of two or more axes.
        offset: Which diagonal: the elements at `i` along `axis1` and `i + offset` along `axis2`.
        axis1, axis2: The two different axes that hold the rows and the columns.

    Returns:
        An array with the other axes of `data`, in its dtype: integers are not widened.
    """
    return np_diagonal(data, offset=offset, axis1=axis1, axis2=axis2).sum(-1).astype(data.dtype)


@operator("_npi_tril")
def np_tril(data: Array, *, k: int = 0) -> Array:
    """Zero what lies above a diagonal of the last two axes.

    Args:
        data: Matrices of shape (..., m, n). A vector stands for a square matrix with it in each row.
        k: The last diagonal to keep: 0 is the main one, and a positive one lies above it.

    Returns:
        An array of the shape of `data`, or (n, n) for a vector.
    """
    require(data.ndim, "data must have an axis")
    return jnp.tril(jnp.broadcast_to(data, data.shape * 2) if data.ndim == 1 else data, k)


@operator("_npi_diag_indices_from", dtypes=usual_dtypes(output="int64"), gives_indices=True)
def np_diag_indices_from(data: Array) -> Array:
    """List the coordinates of the main diagonal.

    Args:
        data: An array of two or more axes, all of one length n. Only its shape is read.

    Returns:
        An int64 array with the row `0, 1, ..., n - 1` for each axis.
    """
    is_cube = data.ndim >= 2 and len(set(data.shape)) == 1
    require_value(is_cube, "data must have two axes or more, all of one length")
    return jnp.tile(jnp.arange(data.shape[0], dtype=real_dtype("int64")), (data.ndim, 1))

"""Shapes and arrays for tests, drawn from NumPy's global generator, and NumPy references."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ndarray as nd
from mxjax.context import Context
from mxjax.test_utils.harness import default_dtype
from mxjax.test_utils.sparse import rand_sparse_ndarray

__all__ = [
    "assign_each",
    "assign_each2",
    "collapse_sum_like",
    "create_2d_tensor",
    "create_vector",
    "get_identity_mat",
    "get_identity_mat_batch",
    "new_matrix_with_real_eigvals_2d",
    "new_matrix_with_real_eigvals_nd",
    "new_orthonormal_matrix_2d",
    "new_sym_matrix_with_real_eigvals_2d",
    "new_sym_matrix_with_real_eigvals_nd",
    "np_reduce",
    "rand_coord_2d",
    "rand_ndarray",
    "rand_shape_2d",
    "rand_shape_3d",
    "rand_shape_nd",
    "random_arrays",
    "random_sample",
    "random_uniform_arrays",
]


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """A random shape of at most (dim0, dim1)."""
    return _rand_shape((dim0, dim1), allow_zero_size)


def rand_shape_3d(
    dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False
) -> tuple[int, ...]:
    """A random shape of at most (dim0, dim1, dim2)."""
    return _rand_shape((dim0, dim1, dim2), allow_zero_size)


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """A random shape with `num_dim` axes of at most `dim`."""
    return _rand_shape([dim] * num_dim, allow_zero_size)


def _rand_shape(limits: Sequence[int], allow_zero_size: bool) -> tuple[int, ...]:
    return tuple(int(np.random.randint(0 if allow_zero_size else 1, limit + 1)) for limit in limits)


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    """A random point with whole coordinates. The upper bounds are left out."""
    return int(np.random.randint(x_low, x_high)), int(np.random.randint(y_low, y_high))


def random_arrays(*shapes: Sequence[int]) -> Any:
    """A float32 NumPy array of normal values for each shape. One shape gives the array, not a list."""
    arrays: list[np.ndarray] = [np.asarray(np.random.randn(*shape), default_dtype()) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(
    *shapes: Sequence[int], low: float = 0.0, high: float = 1.0, dtype: Any = np.float32
) -> list[np.ndarray]:
    """A NumPy array of uniform values for each shape."""
    return [np.random.uniform(low, high, shape).astype(dtype) for shape in shapes]


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """`k` different items of `population`, in random order."""
    return [population[i] for i in np.random.permutation(len(population))[:k]]


def rand_ndarray(
    shape: Sequence[int],
    stype: str = "default",
    density: float | None = None,
    dtype: Any = None,
    modifier_func: Callable[[Any], Any] | None = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> nd.NDArray:
    """A dense NDArray of normal values, or a sparse one from `rand_sparse_ndarray`, which has the options."""
    if stype != "default":
        return rand_sparse_ndarray(
            shape, stype, density, dtype, distribution, None, None, modifier_func, shuffle_csr_indices, ctx
        )[0]
    return nd.array(random_arrays(shape), dtype=dtype, ctx=ctx)


def create_vector(size: int, dtype: Any = np.int64) -> nd.NDArray:
    """The numbers from 0 to `size - 1`."""
    return nd.arange(0, size, dtype=dtype)


def create_2d_tensor(rows: int, columns: int, dtype: Any = np.int64) -> nd.NDArray:
    """A matrix whose items are their row numbers."""
    return create_vector(rows, dtype).reshape(rows, 1).broadcast_to((rows, columns))


def get_identity_mat(size: int) -> nd.NDArray:
    """The identity matrix."""
    return nd.eye(size)


def get_identity_mat_batch(size: int) -> nd.NDArray:
    """Two identity matrices, stacked."""
    return nd.stack(nd.eye(size), nd.eye(size))


def new_orthonormal_matrix_2d(n: int) -> np.ndarray:
    """A random orthogonal matrix."""
    return np.linalg.qr(np.random.randn(n, n))[0]


def new_sym_matrix_with_real_eigvals_2d(n: int) -> np.ndarray:
    """A random symmetric matrix with eigenvalues between -10 and 10."""
    basis = new_orthonormal_matrix_2d(n)
    return basis.T * np.random.uniform(-10, 10, n) @ basis


def new_matrix_with_real_eigvals_2d(n: int) -> np.ndarray:
    """A random matrix with real eigenvalues, and eigenvectors that are well conditioned."""
    basis = new_orthonormal_matrix_2d(n) * np.random.uniform(1, 2, n) @ new_orthonormal_matrix_2d(n)
    return basis * np.random.uniform(-10, 10, n) @ np.linalg.inv(basis)


def new_sym_matrix_with_real_eigvals_nd(shape: Sequence[int]) -> np.ndarray:
    """A batch of `new_sym_matrix_with_real_eigvals_2d`."""
    return _batch(new_sym_matrix_with_real_eigvals_2d, shape)


def new_matrix_with_real_eigvals_nd(shape: Sequence[int]) -> np.ndarray:
    """A batch of `new_matrix_with_real_eigvals_2d`."""
    return _batch(new_matrix_with_real_eigvals_2d, shape)


def _batch(matrix: Callable[[int], np.ndarray], shape: Sequence[int]) -> np.ndarray:
    return np.array([matrix(shape[-1]) for _ in np.ndindex(*shape[:-2])]).reshape(shape)


def np_reduce(dat: np.ndarray, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]) -> Any:
    """Reduce over an axis, several, or with None all, by a function that takes one `axis` at a time."""
    axes = range(dat.ndim) if axis is None else [i % dat.ndim for i in np.atleast_1d(axis)]
    for i in sorted(axes, reverse=True):
        dat = numpy_reduce_func(dat, axis=i)
        dat = np.expand_dims(dat, i) if keepdims else dat
    return dat


def collapse_sum_like(a: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Sum `a` down to a shape that broadcasts to its own: the gradient of that broadcast."""
    padded = (1,) * (a.ndim - len(shape)) + tuple(shape)
    return a.sum(axis=tuple(i for i in range(a.ndim) if padded[i] != a.shape[i])).reshape(shape)


def assign_each(the_input: Any, function: Callable[[Any], Any] | None) -> np.ndarray:
    """`function` of each item, as float64. None copies."""
    return np.array(the_input) if function is None else np.vectorize(function, otypes=[float])(the_input)


def assign_each2(input1: Any, input2: Any, function: Callable[[Any, Any], Any] | None) -> np.ndarray:
    """`function` of each pair of items, as float64. None copies the first array."""
    return np.array(input1) if function is None else np.vectorize(function, otypes=[float])(input1, input2)

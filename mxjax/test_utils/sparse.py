"""Random sparse arrays for tests, drawn from NumPy's global generator."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ndarray as nd
from mxjax.base import BadValueError
from mxjax.context import Context
from mxjax.test_utils.harness import default_dtype

__all__ = [
    "create_sparse_array",
    "create_sparse_array_zd",
    "rand_sparse_ndarray",
    "shuffle_csr_column_indices",
]

Modifier = Callable[[Any], Any] | None


def rand_sparse_ndarray(
    shape: Sequence[int],
    stype: str,
    density: float | None = None,
    dtype: Any = None,
    distribution: str | None = None,
    data_init: float | None = None,
    rsp_indices: Any = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
    ctx: Context | None = None,
) -> tuple[Any, tuple[Any, ...]]:
    """A random sparse array, and its parts: `(data, indices)`, or for csr `(indptr, indices, data)`.

    Values are uniform in [0, 1), or all `data_init`, and then go through `modifier_func`. `density`
    is random by default. A csr array's `distribution` is "uniform" or "powerlaw", in which each row has
    twice the items of the one before. `shuffle_csr_indices` shuffles the constructor's input.
    """
    density = np.random.rand() if density is None else density
    dtype, shape = dtype or default_dtype(), tuple(shape)
    known = {"row_sparse": ["uniform"], "csr": ["uniform", "powerlaw"]}
    if (distribution or "uniform") not in known.get(stype, ()) or not 0 <= density <= 1:
        raise BadValueError(
            f"cannot make a {stype!r} array with density {density} and distribution {distribution}"
        )

    def values(*lengths: int) -> np.ndarray:
        data = np.random.rand(*lengths) if data_init is None else np.full(lengths, data_init)
        return (np.vectorize(modifier_func, [float])(data) if modifier_func else data).astype(dtype)

    if stype == "row_sparse":
        rows = (
            np.flatnonzero(np.random.rand(shape[0]) < density)
            if rsp_indices is None
            else np.sort(rsp_indices)
        )
        data = values(len(rows), *shape[1:])
        return nd.sparse.row_sparse_array((data, rows), shape, ctx), (data, rows)
    if len(shape) != 2:
        raise BadValueError(f"a csr array cannot have shape {shape}")
    rows, columns = (_power_law if distribution == "powerlaw" else _uniform)(*shape, density)
    indptr = np.searchsorted(rows, np.arange(shape[0] + 1))
    if shuffle_csr_indices:
        columns = _shuffled_in_rows(columns, indptr)
    array = nd.sparse.csr_matrix((values(len(rows)), columns, indptr), shape, ctx)
    return array, (array.indptr, array.indices, array.data)


def _uniform(height: int, width: int, density: float) -> tuple[np.ndarray, ...]:
    generator = np.random.default_rng(np.random.randint(2**31))  # whose choice does not list every position
    chosen = generator.choice(height * width, round(density * height * width), replace=False)
    return np.divmod(np.sort(chosen), width)


def _power_law(height: int, width: int, density: float) -> tuple[np.ndarray, ...]:
    count = int(height * width * density)
    if count < 2 * height:
        raise BadValueError(
            f"a power law needs two items a row, but density {density} gives {count} in {height}"
        )
    wishes = np.minimum(2 ** np.minimum(np.arange(1, height + 1), 32), width) - 1
    lengths = 1 + np.diff(np.minimum(np.cumsum(wishes), count - height), prepend=0)
    rows = np.repeat(np.arange(height), lengths)
    return rows, np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]


def _shuffled_in_rows(columns: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    rows = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    return columns[np.lexsort((np.random.rand(len(rows)), rows))]


def shuffle_csr_column_indices(csr: Any) -> None:
    """Shuffle the columns within each row of a SciPy csr matrix, in place. The values stay where they are."""
    csr.indices[:] = _shuffled_in_rows(csr.indices, csr.indptr)
    csr.has_sorted_indices = csr.has_canonical_format = False


def create_sparse_array(
    shape: Sequence[int],
    stype: str,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: Any = None,
    modifier_func: Modifier = None,
    density: float = 0.5,
    shuffle_csr_indices: bool = False,
) -> Any:
    """The array of `rand_sparse_ndarray`, without its parts."""
    return rand_sparse_ndarray(
        shape, stype, density, dtype, None, data_init, rsp_indices, modifier_func, shuffle_csr_indices
    )[0]


def create_sparse_array_zd(
    shape: Sequence[int],
    stype: str,
    density: float,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: Any = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
) -> Any:
    """`create_sparse_array`, with the density first. A density of 0 gives an array without items."""
    return create_sparse_array(
        shape, stype, data_init, rsp_indices, dtype, modifier_func, density, shuffle_csr_indices
    )

"""`CSR` and `RowSparse`, and how other libraries' sparse arrays become one of them."""

import math
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, Shape, as_index, from_caller
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.sparse import SparseRecord
from mxjax._core.sparse.base import Sparse, over_batches
from mxjax._core.sparse.indices import (
    capacity_for,
    distinct,
    gather,
    is_concrete,
    kept_slots,
    row_numbers,
    starts_a_run,
)
from mxjax._core.sparse.syntax import CSRSyntax, RowSparseSyntax


def whole_numbers(given: Any, name: str) -> Any:
    """Indices on the host, unless they are traced. They may be floats, as in many MXNet programs."""
    if not is_concrete(given):
        return as_index(jnp.asarray(given))
    array = np.asarray(given)
    if array.dtype.kind == "f":
        require((np.abs(array) < 2**62).all() and (array % 1 == 0).all(), f"{name} must be whole numbers")
        return array.astype("int64")
    return array


class CSR(Sparse, CSRSyntax):
    """A matrix in compressed sparse row storage.

    Row `i` has the values `data[indptr[i]:indptr[i + 1]]` in the columns `indices[indptr[i]:indptr[i + 1]]`.
    Columns are sorted if need be. One that is repeated or out of range raises. Traced indices cannot be
    checked: their repeats add up, and those out of range drop out.

    >>> import jax.numpy as jnp
    >>> matrix = CSR([1.0, 2.0, 3.0], indices=[0, 2, 1], indptr=[0, 2, 3], shape=(2, 3))
    >>> (2 * matrix @ jnp.ones(3)).tolist()
    [6.0, 6.0]
    """

    __slots__ = ()
    __module__ = "mxjax.ops.sparse"  # the name in pickles
    stype = "csr"
    _axes = 2

    def __init__(self, data: Any, indices: Any, indptr: Any, shape: Sequence[int]) -> None:
        self._construct(data, whole_numbers(indices, "indices"), whole_numbers(indptr, "indptr"), shape)

    @property
    def indptr(self) -> Array:
        """Where each row starts in `values`, and where the last one ends."""
        return self._pattern[2]

    @classmethod
    def from_coo(cls, data: Any, rows: Any, columns: Any, shape: Sequence[int]) -> Self:
        """A matrix of `shape` with `data[k]` at `(rows[k], columns[k])`, such as a graph from its edges.

        All three may be traced, and come in any order. Repeats add up. An index equal to its axis's length
        marks padding, which drops out. Any other that is out of range raises, or drops out if it is traced.

        >>> CSR.from_coo([1.0, 2.0, 4.0], rows=[1, 0, 1], columns=[0, 1, 0], shape=(2, 2)).todense().tolist()
        [[0.0, 2.0], [5.0, 0.0]]
        """
        data = np.asarray(data) if is_concrete(data) else jnp.asarray(data)
        shape = cls._checked_shape(shape)
        positions = [whole_numbers(rows, "rows"), whole_numbers(columns, "columns")]
        for name, index, length in zip(("row", "column"), positions, shape):
            require(
                data.ndim == 1 and index.shape == data.shape and index.dtype.kind in "iu",
                f"needs a list of values and an integer {name} for each, "
                f"not shapes {data.shape} and {index.shape} of {index.dtype}",
            )
            if is_concrete(index) and (outside := index[(index < 0) | (index > length)]).size:
                raise MXNetError(f"sparse {name} index {outside[0]} is outside the shape {shape}")
        if is_concrete(data, positions):  # in NumPy, so that a new number of edges compiles nothing
            return jax.device_put(cls._summed_on_host(data, positions[0], positions[1], shape))
        places = [row_numbers(from_caller(x), n) for x, n in zip(positions, shape)]
        return cls._summed(from_caller(data), places, shape)

    @classmethod
    def _summed_on_host(cls, data: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: Shape) -> Self:
        kept = (rows < shape[0]) & (columns < shape[1])
        keys = rows[kept].astype("int64") * shape[1] + columns[kept].astype("int64")
        found, slots = np.unique(keys, return_inverse=True)
        totals = np.zeros(len(found), data.dtype)
        np.add.at(totals, slots, data[kept])
        return cls._packed(totals, np.divmod(found, shape[1]), shape)

    @classmethod
    def from_bcsr(cls, matrix: Any) -> Self:
        """From `matrix`, a `jax.experimental.sparse.BCSR`, or a batch from one with batch axes.

        >>> CSR.from_bcsr(CSR.fromdense([[0.0, 2.0]]).to_bcsr()).indices.tolist()
        [1]
        """
        if matrix.n_batch:
            return jax.vmap(cls.from_bcsr)(matrix)
        return cls._from_parts(matrix.data, matrix.indices, matrix.indptr, cls._checked_shape(matrix.shape))

    def to_bcsr(self) -> Any:
        """A `jax.experimental.sparse.BCSR` on the same arrays. Its `nse` is this matrix's capacity.

        >>> CSR.fromdense([[0.0, 2.0]]).to_bcsr().todense().tolist()
        [[0.0, 2.0]]
        """
        return jax_compat.bcsr_view(self.values, self.positions[1], self.indptr, self.shape)

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """From a SciPy sparse matrix or array of any format, whose repeated positions add up."""
        return cls._from_record(_scipy_record(matrix).checked())

    def to_scipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_matrix`."""
        import scipy.sparse

        record = self._record()
        return scipy.sparse.csr_matrix((record.data, record.indices, record.indptr), self.shape, copy=True)

    @classmethod
    def _at(cls, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        rows, columns = (x.astype(jnp.int32) for x in positions)
        lengths = jnp.zeros(shape[0] + 1, jnp.int32).at[rows + 1].add(1, mode="drop")
        return cls._new(values, (rows, columns, jnp.cumsum(lengths, dtype=jnp.int32)), shape)

    @classmethod
    def _kept(cls, keep: Array, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        """From the items marked in `keep`, whose positions are sorted and unique."""
        slots = kept_slots(keep, capacity_for(len(keep), math.prod(shape)))
        return cls._at(gather(values, slots), [gather(x, slots, n) for x, n in zip(positions, shape)], shape)

    @classmethod
    def _summed(cls, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        if not (len(values) and math.prod(shape)):
            return cls.zeros(shape, values.dtype)
        rows, columns, order = lax.sort((*positions, lax.iota(jnp.int32, len(values))), num_keys=2)
        first = starts_a_run([rows, columns])
        run = jnp.cumsum(first, dtype=jnp.int32) - 1
        totals = jnp.zeros_like(values).at[run].add(values[order], indices_are_sorted=True)
        return cls._kept(
            first & (rows < shape[0]) & (columns < shape[1]), totals[run], (rows, columns), shape
        )


class RowSparse(Sparse, RowSparseSyntax):
    """An array of which only some rows are stored: `data[k]` is row `indices[k]`, and other rows are zero.

    Rows are sorted if need be. One that is repeated or out of range raises. Traced indices cannot be
    checked: their repeats add up, and those out of range drop out.

    >>> RowSparse([[1.0, 2.0]], indices=[1], shape=(2, 2)).todense().tolist()
    [[0.0, 0.0], [1.0, 2.0]]
    """

    # With every row stored, the pattern is empty and `values` is the dense array: no row needs a search.
    __slots__ = ()
    __module__ = "mxjax.ops.sparse"
    stype = "row_sparse"
    _axes = 1

    def __init__(self, data: Any, indices: Any, shape: Sequence[int]) -> None:
        self._construct(data, whole_numbers(indices, "indices"), None, shape)

    @classmethod
    def from_rows(cls, dense: Any, rows: Any) -> Self:
        """The part of `dense` that lies in `rows`, which may be traced, repeat, and have any shape and order.

        A row that is out of range keeps nothing. The gradient with respect to the result holds these rows
        alone, so this is how a large table gets a sparse gradient.

        >>> RowSparse.from_rows([0.0, 1.0, 2.0, 3.0], [3, 1, 3]).data.tolist()
        [1.0, 3.0]
        """
        dense = jnp.asarray(dense)
        shape = cls._checked_shape(dense.shape)
        found, _ = distinct(row_numbers(from_caller(rows), shape[0]), shape[0])
        return cls._at(gather(dense, found), [found], shape)

    def to_bcsr(self) -> Any:
        """A two-dimensional array as a `jax.experimental.sparse.BCSR`, with every element of its stored rows.

        >>> RowSparse([[0.0, 2.0]], [1], (2, 2)).to_bcsr().todense().tolist()
        [[0.0, 0.0], [0.0, 2.0]]
        """
        return over_batches(RowSparse._as_csr, self).to_bcsr()

    def _as_csr(self) -> CSR:
        require(self.ndim == 2, f"needs a matrix, not an array of shape {self.shape}")
        if not self.size:
            return CSR.zeros(self.shape, self.dtype)
        height, width = self.shape
        rows = jnp.repeat(self.positions[0], width)
        columns = jnp.where(rows < height, jnp.tile(lax.iota(jnp.int32, width), self.capacity), width)
        return CSR._at(self.values.reshape(-1), (rows, columns), self.shape)

    def to_scipy(self) -> Any:
        """A copy of a two-dimensional array as a `scipy.sparse.csr_matrix`."""
        import scipy.sparse

        require(self.ndim == 2, f"SciPy's sparse matrices have two dimensions, not shape {self.shape}")
        record = self._record()
        rows, columns = np.nonzero(record.data)
        return scipy.sparse.csr_matrix(
            (record.data[rows, columns], (record.indices[rows], columns)), self.shape
        )

    @classmethod
    def _every_row(cls, dense: Array) -> Self:
        return cls._new(dense, (), dense.shape)

    @classmethod
    def _at(cls, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        return cls._new(values, (positions[0].astype(jnp.int32),), shape)

    @classmethod
    def _summed(cls, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        if not shape[0]:
            return cls.zeros(shape, values.dtype)
        rows, slots = distinct(positions[0], shape[0])
        return cls._at(jax.ops.segment_sum(values, slots, len(rows)), (rows,), shape)


KINDS: dict[str, type[Sparse]] = {"csr": CSR, "row_sparse": RowSparse}


def storage_of(array: Any) -> str:
    return getattr(array, "stype", "default")


def dense_of(array: Any) -> Array:
    return array.todense() if isinstance(array, Sparse) else array


def as_storage(array: Any, stype: str | None) -> Any:
    """`array` in a storage type, or as it is for None. What is on the host stays there."""
    if stype is None or stype == storage_of(array):
        return array
    dense: Any = dense_of(array)
    if stype == "default":
        return dense
    return (
        KINDS[stype]._nonzeros_on_host(dense)
        if isinstance(dense, np.ndarray)
        else KINDS[stype].fromdense(dense)
    )


def zeros_on_host(stype: str, shape: Shape, dtype: Any) -> Any:
    """An array of zeros in any storage type."""
    return np.zeros(shape, dtype) if stype == "default" else KINDS[stype]._zeros_on_host(shape, dtype)


def is_sparse(value: Any) -> bool:
    """Whether `as_sparse` takes it."""
    return storage_of(value) != "default" or jax_compat.is_jax_sparse(value) or hasattr(value, "tocsr")


def as_sparse(value: Any) -> Sparse | None:
    """Our array for one of ours or JAX's, a SciPy matrix, a file's record or a sparse NDArray; else None."""
    if isinstance(value, Sparse):
        return value
    if isinstance(value, SparseRecord) or hasattr(value, "tocsr"):
        return jax.device_put(as_sparse_on_host(value))
    if jax_compat.is_jax_sparse(value):
        if hasattr(value, "indptr"):
            return CSR.from_bcsr(value)
        by_item = value.ndim == 2 and not value.n_dense
        return (CSR if by_item else RowSparse).from_bcoo(value)
    return value.asjax() if storage_of(value) != "default" else None


def as_single_sparse(value: Any) -> Sparse | None:
    """`as_sparse`, for a model or an NDArray, which cannot take a batch."""
    if array := as_sparse(value):
        array._require_single()
    return array


def as_sparse_on_host(value: Any) -> Sparse | None:
    """A copy on the host of a SciPy matrix or a file's record, in its own dtype; else None."""
    record = _scipy_record(value) if hasattr(value, "tocsr") else value
    return KINDS[record.stype]._record_on_host(record.checked()) if isinstance(record, SparseRecord) else None


def _scipy_record(matrix: Any) -> SparseRecord:
    matrix = matrix.tocsr(copy=True)
    try:
        matrix.check_format()
    except ValueError as error:
        raise MXNetError(f"the SciPy matrix is malformed: {error}") from None
    matrix.sum_duplicates()
    return SparseRecord("csr", CSR._checked_shape(matrix.shape), matrix.data, matrix.indices, matrix.indptr)

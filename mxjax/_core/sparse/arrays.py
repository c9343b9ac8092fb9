"""CSR and row-sparse arrays: immutable pytrees of values and their sorted, unique positions.

Storage is padded, with zeros at positions just outside the shape, so that arrays with about as many
items share their compiled code. The public constructors give JAX arrays as leaves. The eager API also holds
arrays "on the host", in the same layout with NumPy leaves, on which no method here calls JAX.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, Shape, convert, convert_on_host
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.sparse import SparseRecord, require_dense_fits
from mxjax._core.sparse.indices import capacity_for, distinct, gather, is_concrete, kept_slots, starts_a_run

MAX_LENGTH = 2**31 - 2
"""Indices are int32, and the padding lies one past the end."""


class Sparse:
    """What `CSR` and `RowSparse` share. To differentiate one, take its `values` and use `with_values`."""

    __slots__ = ("__weakref__", "_pattern", "shape", "values")
    stype: ClassVar[Any]
    """MXNet's name for the storage type."""
    _axes: ClassVar[int]
    """How many leading axes are sparse."""

    values: Array
    """The stored items or rows, then zeros up to `capacity`."""
    shape: Shape
    _pattern: tuple[Array, ...]

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node(
            cls,
            lambda x: ((x.values, x._pattern), x.shape),
            lambda shape, parts: cls._new(*parts, shape=shape),
        )

    @classmethod
    def _new(cls, values: Any, pattern: Sequence[Any], shape: Shape) -> Self:
        array = object.__new__(cls)
        array._fill(values, pattern, shape)
        return array

    def _fill(self, values: Any, pattern: Sequence[Any], shape: Shape) -> None:
        for name, part in (("values", values), ("_pattern", tuple(pattern)), ("shape", shape)):
            object.__setattr__(self, name, part)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; with_values makes another")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._new, (self.values, self._pattern, self.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self.values, 'dtype', self.values)}{list(self.shape)})"

    def _construct(self, data: Any, indices: Any, indptr: Any, shape: Sequence[int]) -> None:
        if is_concrete(data):
            record = SparseRecord(self.stype, self._checked_shape(shape), np.asarray(data), indices, indptr)
            made = self._from_record(record.checked())
        else:  # only the positions can be checked; item numbers show how they were sorted
            numbers = np.arange(len(data)).reshape(-1, *(1,) * (data.ndim - 1))
            record = SparseRecord(
                self.stype, self._checked_shape(shape), np.broadcast_to(numbers, data.shape), indices, indptr
            )
            made = self._from_record(record.checked())
            made = made.with_values(jnp.take_along_axis(data, made.values, 0))
        self._fill(made.values, made._pattern, made.shape)

    @classmethod
    def _checked_shape(cls, shape: Sequence[int]) -> Shape:
        lengths = tuple(map(operator.index, shape))
        rank_fits = len(lengths) == 2 if cls._axes == 2 else len(lengths) > 0
        require(rank_fits and min(lengths) >= 0, f"a {cls.stype} array cannot have shape {lengths}")
        require(max(lengths) <= MAX_LENGTH, f"an axis of {lengths} is over the limit of {MAX_LENGTH:,}")
        return lengths

    @classmethod
    def _from_record(cls, record: SparseRecord) -> Self:
        """From a record whose indices are known to be sorted, unique and in range."""
        return jax.device_put(cls._record_on_host(record))

    @classmethod
    def _record_on_host(cls, record: SparseRecord) -> Self:
        return cls._packed(record.data, record.positions(), cls._checked_shape(record.shape), record.indptr)

    @classmethod
    def _packed(cls, data: np.ndarray, positions: Sequence[Any], shape: Shape, indptr: Any = None) -> Self:
        """On the host, from a copy of values without padding, whose positions are sorted and unique."""
        capacity = capacity_for(len(data), math.prod(shape[: cls._axes]))
        pattern = [_padded(x, capacity, n, "int32") for x, n in zip(positions, shape)]
        if cls._axes == 2:
            indptr = positions[0].searchsorted(np.arange(shape[0] + 1)) if indptr is None else indptr
            pattern.append(indptr.astype("int32"))
        elif len(data) == shape[0] > 0:
            pattern = []
        return cls._new(_padded(data, capacity, 0, data.dtype), pattern, shape)

    @classmethod
    def _at(cls, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        """From padded positions that are sorted and unique."""
        raise NotImplementedError

    @classmethod
    def zeros(cls, shape: Sequence[int], dtype: Any = "float32") -> Self:
        """An array without stored items."""
        return jax.device_put(cls._zeros_on_host(shape, dtype))

    @classmethod
    def _zeros_on_host(cls, shape: Sequence[int], dtype: Any) -> Self:
        shape = cls._checked_shape(shape)
        return cls._packed(np.zeros((0, *shape[cls._axes :]), dtype), [np.zeros(0, int)] * cls._axes, shape)

    @classmethod
    def _nonzeros_on_host(cls, dense: np.ndarray) -> Self:
        shape, nonzero = cls._checked_shape(dense.shape), dense != 0
        if dense.ndim > cls._axes:
            nonzero = nonzero.any(tuple(range(cls._axes, dense.ndim)))
        where = np.unravel_index(np.flatnonzero(nonzero), nonzero.shape)  # much quicker than `nonzero`
        return cls._packed(dense[where], where, shape)

    @classmethod
    def fromdense(cls, dense: Any, size: int | None = None) -> Self:
        """The nonzero items of an array, or its rows that have one.

        `size` is the room to keep. Under `jit` the default is room for all, and what does not fit is lost.
        """
        dense = dense if isinstance(dense, Array) else np.asarray(dense)
        shape = cls._checked_shape(dense.shape)
        grid, rest = shape[: cls._axes], tuple(range(cls._axes, len(shape)))
        if is_concrete(dense):
            made = cls._nonzeros_on_host(np.asarray(dense))
            if size is None:
                return jax.device_put(made)
            require(size >= made._length, f"size is {size}, but {made._length} is needed")
        total = math.prod(grid)
        slots = kept_slots(jnp.any(dense != 0, rest).reshape(-1), max(total if size is None else size, 1))
        positions = [
            jnp.where(slots < total, x, n) for x, n in zip(jnp.unravel_index(slots, grid), grid, strict=True)
        ]
        return cls._at(gather(jnp.reshape(dense, (total, *shape[cls._axes :])), slots), positions, shape)

    @classmethod
    def from_bcoo(cls, array: Any) -> Self:
        """From a `BCOO`, whose repeated positions add up."""
        shape = cls._checked_shape(array.shape)
        if (array.n_batch, array.n_sparse) != (0, cls._axes):
            array = array.update_layout(n_batch=0, n_dense=len(shape) - cls._axes, on_inefficient=None)
        positions = [jnp.where(x < 0, x + n, x) for x, n in zip(array.indices.astype(jnp.int32).T, shape)]
        return cls._summed(array.data, positions, shape)

    @classmethod
    def _summed(cls, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        """From positions in any order. The values at one position add up, and those out of range drop out."""
        raise NotImplementedError

    # What it is

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of items, zeros included."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return sum(leaf.nbytes for leaf in jax.tree.leaves(self))

    @property
    def capacity(self) -> int:
        """The length of `values`. Compiled code depends on this, and not on `count`."""
        return len(self.values)

    @property
    def positions(self) -> tuple[Array, ...]:
        """The row, and for CSR the column, of each of `values`. The padding's is the axis's length."""
        if self._pattern:
            return self._pattern[: self._axes]
        return ((np if self._on_host else jnp).arange(self.shape[0], dtype="int32"),)

    @property
    def _on_host(self) -> bool:
        return isinstance(self.values, np.ndarray)

    @property
    def _length(self) -> int:
        """`count`, of a concrete array."""
        if not self._pattern:
            return self.shape[0]
        last = np.asarray(self._pattern[-1])
        return int(last[-1] if self._axes == 2 else last.searchsorted(np.int32(self.shape[0])))

    def _unpadded(self) -> list[np.ndarray]:
        """Views of the stored values and their positions, of an array on the host."""
        length = self._length
        return [x[:length] for x in (self.values, *self.positions)]  # type: ignore[misc]

    def _with_data(self, data: np.ndarray) -> Self:
        """`_holding` on the host, from values without padding."""
        values = data if len(data) == self.capacity else _padded(data, self.capacity, 0, data.dtype)
        return self._new(values, self._pattern, (*self.shape[: self._axes], *data.shape[1:]))

    @property
    def count(self) -> Array:
        """The number of stored items or rows."""
        return self._stored.sum(dtype="int32")

    @property
    def _stored(self) -> Array:
        return self.positions[-1] < self.shape[self._axes - 1]

    @property
    def data(self) -> np.ndarray:
        """The stored values without padding, on the host."""
        return self._record().data

    @property
    def indices(self) -> np.ndarray:
        """The stored columns of a CSR, or the stored rows of a `RowSparse`, as int64 on the host."""
        return self._record().indices

    # Other arrays from this one

    def with_values(self, values: Any) -> Self:
        """An array with the same stored positions, from one value or row for each of `values`."""
        values = jnp.asarray(values)
        require(
            values.shape == self.values.shape,
            f"needs values of shape {self.values.shape}, not {values.shape}",
        )
        return self._holding(values)

    def _holding(self, values: Array) -> Self:
        """`with_values`, for rows of any shape."""
        if self._pattern:
            stored = self._stored.reshape(-1, *(1,) * (values.ndim - 1))
            values = jnp.where(stored, values, jnp.zeros((), values.dtype))
        return self._new(values, self._pattern, (*self.shape[: self._axes], *values.shape[1:]))

    def astype(self, dtype: Any) -> Self:
        cast: Any = convert_on_host if self._on_host else convert
        return self._new(cast(self.values, dtype), self._pattern, self.shape)

    def todense(self) -> Array:
        if not self._pattern:
            return self.values
        require_dense_fits(self.stype, self.shape, self.dtype)
        if not self._on_host:
            return _todense(self)
        dense: Any = np.zeros(self.shape, self.dtype)
        data, *positions = self._unpadded()
        dense[tuple(positions)] = data
        return dense

    def to_bcoo(self) -> Any:
        """A `jax.experimental.sparse.BCOO` with the same values. The rows of a `RowSparse` stay dense."""
        return jax_compat.bcoo_view(self.values, self.positions, self.shape)

    def trimmed(self) -> Self:
        """This array in the least capacity that holds it. Under `jit` it is unchanged."""
        if not is_concrete(self):
            return self
        if capacity_for(self._length, math.prod(self.shape[: self._axes])) >= self.capacity:
            return self
        return (self._record_on_host if self._on_host else self._from_record)(self._record())

    def _record(self) -> SparseRecord:
        require(is_concrete(self), "a traced sparse array has no known number of items; use its values")
        if not self._pattern:
            return SparseRecord(self.stype, self.shape, np.asarray(self.values), np.arange(self.shape[0]))
        indices = np.asarray(self._pattern[self._axes - 1])
        indptr = np.asarray(self._pattern[2], "int64") if self._axes == 2 else None
        count = self._length
        data = np.asarray(self.values)[:count]
        return SparseRecord(self.stype, self.shape, data, indices[:count].astype("int64"), indptr)


def _padded(array: np.ndarray, capacity: int, filler: int, dtype: Any) -> np.ndarray:
    padded = np.empty((capacity, *array.shape[1:]), dtype)
    padded[: len(array)], padded[len(array) :] = array, filler
    return padded


@jax.jit
def _todense(array: Sparse) -> Array:
    dense = jnp.zeros(array.shape, array.dtype)
    if not array.size:
        return dense
    return dense.at[array.positions].add(
        array.values, indices_are_sorted=True, mode="drop", wrap_negative_indices=False
    )


def whole_numbers(given: Any, name: str) -> np.ndarray:
    """Indices on the host. They may be given as floats, as MXNet programs often do."""
    require(
        is_concrete(given), f"{name} must be concrete, to be checked; under jit use from_bcoo or fromdense"
    )
    array = np.asarray(given)
    if array.dtype.kind == "f":
        require((np.abs(array) < 2**62).all() and (array % 1 == 0).all(), f"{name} must be whole numbers")
        return array.astype("int64")
    return array


class CSR(Sparse):
    """A matrix in compressed sparse row storage.

    Row `i` has the values `data[indptr[i]:indptr[i + 1]]` in the columns `indices[indptr[i]:indptr[i + 1]]`.
    Columns are sorted if need be. One that is repeated or out of range raises.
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
        if not len(values):
            return cls.zeros(shape, values.dtype)
        rows, columns, order = lax.sort((*positions, lax.iota(jnp.int32, len(values))), num_keys=2)
        first = starts_a_run([rows, columns])
        run = jnp.cumsum(first, dtype=jnp.int32) - 1
        totals = jax.ops.segment_sum(values[order], run, len(values), indices_are_sorted=True)
        return cls._kept(
            first & (rows < shape[0]) & (columns < shape[1]), totals[run], (rows, columns), shape
        )


class RowSparse(Sparse):
    """An array of which only some rows are stored: `data[k]` is row `indices[k]`, and other rows are zero.

    Rows are sorted if need be. One that is repeated or out of range raises.
    """

    # With every row stored, the pattern is empty and `values` is the dense array: no row needs a search.
    __slots__ = ()
    __module__ = "mxjax.ops.sparse"
    stype = "row_sparse"
    _axes = 1

    def __init__(self, data: Any, indices: Any, shape: Sequence[int]) -> None:
        self._construct(data, whole_numbers(indices, "indices"), None, shape)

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
    return storage_of(value) != "default" or jax_compat.is_bcoo(value) or hasattr(value, "tocsr")


def as_sparse(value: Any) -> Sparse | None:
    """Our array for one of ours, a `BCOO`, a SciPy matrix, a file's record or a sparse NDArray; else None."""
    if isinstance(value, Sparse):
        return value
    if isinstance(value, SparseRecord) or hasattr(value, "tocsr"):
        return jax.device_put(as_sparse_on_host(value))
    if jax_compat.is_bcoo(value):
        by_item = value.ndim == 2 and not value.n_dense
        return (CSR if by_item else RowSparse).from_bcoo(value)
    return value.asjax() if storage_of(value) != "default" else None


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

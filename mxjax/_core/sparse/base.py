"""What the sparse arrays share. They are immutable pytrees of values and their sorted, unique positions.

Storage is padded, with zeros at positions just outside the shape, so that arrays with about as many
items share their compiled code. The public constructors give JAX arrays as leaves. The eager API also holds
arrays "on the host", in the same layout with NumPy leaves, on which no method here calls JAX.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, Shape, convert, convert_on_host, from_caller, x64_scope
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.sparse import SparseRecord, require_dense_fits
from mxjax._core.sparse import pytree
from mxjax._core.sparse.indices import (
    capacity_for,
    gather,
    is_concrete,
    kept_slots,
    row_numbers,
)
from mxjax._core.sparse.syntax import Syntax

MAX_LENGTH = 2**31 - 2
"""Indices are int32, and the padding lies one past the end."""


class Sparse(Syntax):
    """What `CSR` and `RowSparse` share. `jax.grad(f, allow_int=True)` gives one a sparse gradient.

    A *batch*, which `stack` and `jax.vmap` make, has further leading axes in its shape and in each leaf.
    """

    __slots__ = ("__weakref__", "_batch_rank", "_pattern", "shape", "values")
    stype: ClassVar[Any]
    """MXNet's name for the storage type."""
    _axes: ClassVar[int]
    """How many leading axes are sparse."""

    values: Array
    """The stored items or rows, then zeros up to `capacity`."""
    shape: Shape
    _pattern: tuple[Array, ...]
    _batch_rank: int

    def __init_subclass__(cls) -> None:
        pytree.register(cls)

    @classmethod
    def _new(cls, values: Any, pattern: Sequence[Any], shape: Shape, batch_rank: int = 0) -> Self:
        array = object.__new__(cls)
        array._fill(values, pattern, shape, batch_rank)
        return array

    def _fill(self, values: Any, pattern: Sequence[Any], shape: Shape, batch_rank: int = 0) -> None:
        assign = object.__setattr__
        assign(self, "values", values)
        assign(self, "_pattern", tuple(pattern))
        assign(self, "shape", shape)
        assign(self, "_batch_rank", batch_rank)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; with_values makes another")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._new, (self.values, self._pattern, self.shape, self._batch_rank)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self.values, 'dtype', self.values)}{list(self.shape)})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a sparse array cannot become a NumPy array without a copy")
        return np.array(self.todense() if self._batch_rank else self._record().to_dense(), dtype)

    def _construct(self, data: Any, indices: Any, indptr: Any, shape: Sequence[int]) -> None:
        if not is_concrete(indices, indptr):  # only shapes can be checked
            data, shape = from_caller(data), self._checked_shape(shape)
            SparseRecord(self.stype, shape, data, indices, indptr).check_shapes()
            made = self._from_parts(data, indices, indptr, shape)
        elif is_concrete(data):
            record = SparseRecord(self.stype, self._checked_shape(shape), np.asarray(data), indices, indptr)
            made = self._from_record(record.checked())
        else:  # only the positions can be checked; item numbers show how they were sorted
            data = jnp.asarray(data)
            numbers = np.arange(len(data)).reshape(-1, *(1,) * (data.ndim - 1))
            record = SparseRecord(
                self.stype, self._checked_shape(shape), np.broadcast_to(numbers, data.shape), indices, indptr
            )
            made = self._from_record(record.checked())
            made = made.with_values(jnp.take_along_axis(data, made.values, 0))
        self._fill(made.values, made._pattern, made.shape)

    @classmethod
    def _from_parts(cls, data: Array, indices: Any, indptr: Any, shape: Shape) -> Self:
        """From the constructor's arguments, unchecked. Repeats add up, and what has no place drops out."""
        positions = [indices]
        if indptr is not None:
            positions.insert(0, jnp.searchsorted(indptr, lax.iota(indptr.dtype, len(indices)), "right") - 1)
        return cls._summed(data, [row_numbers(jnp.asarray(x), n) for x, n in zip(positions, shape)], shape)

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

        `size` is the capacity. Under `jit` the default is enough for all, and what does not fit is lost.
        """
        if is_concrete(dense):
            made = cls._nonzeros_on_host(np.asarray(dense))
            return jax.device_put(made if size is None else made._resized(size, "size"))
        dense = jnp.asarray(dense)
        shape = cls._checked_shape(dense.shape)
        grid, rest = shape[: cls._axes], tuple(range(cls._axes, len(shape)))
        if not math.prod(grid):
            return cls.zeros(shape, dense.dtype)
        total = math.prod(grid)
        slots = kept_slots(jnp.any(dense != 0, rest).reshape(-1), max(total if size is None else size, 1))
        positions = [
            jnp.where(slots < total, x, n) for x, n in zip(jnp.unravel_index(slots, grid), grid, strict=True)
        ]
        return cls._at(gather(jnp.reshape(dense, (total, *shape[cls._axes :])), slots), positions, shape)

    @classmethod
    def from_bcoo(cls, array: Any) -> Self:
        """From a `BCOO`, whose repeated positions add up. A batch of matrices gives a batch of CSR."""
        if cls._axes == 2 and array.n_batch and array.ndim > 2:
            return jax.vmap(cls.from_bcoo)(array)
        shape = cls._checked_shape(array.shape)
        if (array.n_batch, array.n_sparse) != (0, cls._axes):
            array = array.update_layout(n_batch=0, n_dense=len(shape) - cls._axes, on_inefficient=None)
        positions = [jnp.where(x < 0, x + n, x) for x, n in zip(array.indices.astype(jnp.int32).T, shape)]
        return cls._summed(array.data, positions, shape)

    @classmethod
    def _summed(cls, values: Array, positions: Sequence[Array], shape: Shape) -> Self:
        """From positions in any order. The values at one position add up, and those out of range drop out."""
        raise NotImplementedError

    @classmethod
    def stack(cls, arrays: Iterable[Self], capacity: int | None = None) -> Self:
        """A batch of `arrays` of one shape, for `jax.vmap` or `lax.scan` to go through.

        All are padded to `capacity`, which is by default the largest of theirs.

        >>> from mxjax.ops import CSR
        >>> batch = CSR.stack([CSR.fromdense([[1.0, 0.0]]), CSR.fromdense([[2.0, 3.0]])])
        >>> batch.shape, batch.count.tolist()
        ((2, 1, 2), [1, 2])
        """
        members = list(arrays)
        require(members, "stack needs at least one array")
        first = members[0]
        for x in members:
            require(
                isinstance(x, cls) and type(x) is type(first),
                f"{cls.__name__}.stack takes arrays of one sparse class, but got a {type(x).__name__}",
            )
            require(x.shape == first.shape, f"cannot stack the shapes {first.shape} and {x.shape}")
        capacity = max(x.capacity for x in members) if capacity is None else capacity
        return jax.tree.map(lambda *leaves: jnp.stack(leaves), *(x.padded(capacity) for x in members))

    # What it is

    @property
    def batch_shape(self) -> Shape:
        """The leading part of `shape` that counts the members of a batch. It is () for a single array."""
        return self.shape[: self._batch_rank]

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
        return self.values.shape[self._batch_rank]

    @property
    def positions(self) -> tuple[Array, ...]:
        """The row, and for CSR the column, of each of `values`. The padding's is the axis's length."""
        if self._pattern:
            self._require_positions()
            return self._pattern[: self._axes]
        library: Any = np if self._on_host else jnp
        rows = library.arange(self.capacity, dtype="int32")
        return (library.broadcast_to(rows, (*self.batch_shape, self.capacity)) if self._batch_rank else rows,)

    def _require_positions(self) -> None:
        if self._pattern and self._pattern[0].dtype.kind != "i":
            raise MXNetError(
                f"this {type(self).__name__} has lost its positions, which became {self._pattern[0].dtype}; "
                "give its values to with_values of the array that it came from"
            )

    def _require_single(self) -> None:
        if self._batch_rank:
            raise MXNetError(f"{self!r} is a batch; index it, or go through it with jax.vmap")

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
        return self._stored.sum(-1, dtype="int32")

    @property
    def nnz(self) -> int:
        """The number of stored elements, stored zeros included. Under `jit` it is traced.

        >>> from mxjax.ops import CSR, RowSparse
        >>> CSR.fromdense([[1.0, 0.0]]).nnz, RowSparse.fromdense([[1.0, 0.0]]).nnz
        (1, 2)
        """
        stored = np.asarray(self.positions[-1]) if is_concrete(self._pattern) and self._pattern else None
        width = math.prod(self.shape[self._batch_rank + self._axes :])
        if stored is not None:
            return int(np.count_nonzero(stored < self._sparse_length)) * width
        return self.count.sum() * width if self._pattern else self.size  # type: ignore[return-value]

    @property
    def _sparse_length(self) -> int:
        """The length of the last sparse axis."""
        return self.shape[self._batch_rank + self._axes - 1]

    @property
    def _stored(self) -> Array:
        return self.positions[-1] < self._sparse_length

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
        rank = self._batch_rank
        if self._pattern:
            stored = jnp.expand_dims(self._stored, range(rank + 1, values.ndim))
            values = jnp.where(stored, values, jnp.zeros((), values.dtype))
        shape = (*self.shape[: rank + self._axes], *values.shape[rank + 1 :])
        return self._new(values, self._pattern, shape, rank)

    def padded(self, capacity: int) -> Self:
        """This array with exactly this `capacity`, so that it shares compiled code with others.

        A capacity that is too small raises. Under `jit`, the last items or rows are lost instead.

        >>> from mxjax.ops import CSR
        >>> CSR.fromdense([[0.0, 5.0]]).padded(4).values.tolist()
        [5.0, 0.0, 0.0, 0.0]
        """
        return self._resized(capacity, "capacity")

    def _resized(self, capacity: int, name: str) -> Self:
        require(0 <= capacity <= MAX_LENGTH, f"{name} must be from 0 to {MAX_LENGTH}, not {capacity}")
        with jax.ensure_compile_time_eval():
            positions = self.positions
        known = is_concrete(positions)
        if known:
            needed = np.count_nonzero(np.asarray(positions[-1]) < self._sparse_length, axis=-1).max(initial=0)
            require(capacity >= needed, f"{name} is {capacity}, but {needed} is needed")
        capacity, rank = max(capacity, 1), self._batch_rank

        def resized(leaf: Any, filler: int) -> Any:
            widths = [(0, max(capacity - self.capacity, 0) * (axis == rank)) for axis in range(leaf.ndim)]
            library: Any = np if is_concrete(leaf) else jnp  # NumPy compiles nothing for a new size
            kept = library.asarray(leaf)[(slice(None),) * rank + (slice(capacity),)]
            return _placed_like(library.pad(kept, widths, constant_values=filler), leaf)

        pattern = [resized(x, n) for x, n in zip(positions, self.shape[rank:])]
        pattern += [x if known else jnp.minimum(x, capacity) for x in self._pattern[2:]]
        return self._new(resized(self.values, 0), pattern, self.shape, rank)

    def astype(self, dtype: Any) -> Self:
        """This array with its values cast to `dtype`."""
        cast: Any = convert_on_host if self._on_host else convert
        return self._new(cast(self.values, dtype), self._pattern, self.shape, self._batch_rank)

    def todense(self) -> Array:
        """The dense array of the same shape."""
        if not self._pattern:
            return self.values
        require_dense_fits(self.stype, self.shape, self.dtype)
        if self._batch_rank or not self._on_host:
            return over_batches(_todense, self)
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
        if self._batch_rank:
            most = math.prod(self.shape[self._batch_rank :][: self._axes])
            return self.padded(min(capacity_for(int(self.count.max(initial=0)), most), self.capacity))
        if capacity_for(self._length, math.prod(self.shape[: self._axes])) >= self.capacity:
            return self
        return (self._record_on_host if self._on_host else self._from_record)(self._record())

    def _record(self) -> SparseRecord:
        require(is_concrete(self), "a traced sparse array has no known number of items; use its values")
        self._require_single()
        self._require_positions()
        if not self._pattern:
            return SparseRecord(self.stype, self.shape, np.asarray(self.values), np.arange(self.shape[0]))
        indices = np.asarray(self._pattern[self._axes - 1])
        indptr = np.asarray(self._pattern[2], "int64") if self._axes == 2 else None
        count = self._length
        data = np.asarray(self.values)[:count]
        return SparseRecord(self.stype, self.shape, data, indices[:count].astype("int64"), indptr)


def _placed_like(new: Any, old: Any) -> Any:
    if not isinstance(new, np.ndarray) or isinstance(old, np.ndarray):
        return new
    with jax_compat.outside_traces(), x64_scope(new.dtype):
        return jax.device_put(new, old.sharding if old.committed else None)


def over_batches(function: Callable[..., Any], *operands: Any, dense_rank: int = 0) -> Any:
    """Apply a function of single arrays to each member of batches, whose shapes broadcast as NumPy's do.

    The last `dense_rank` axes of a dense operand belong to a member.
    """
    ranks = [x._batch_rank if isinstance(x, Sparse) else max(x.ndim - dense_rank, 0) for x in operands]
    if not (rank := max(ranks)):
        return function(*operands)
    for x in operands:
        require(
            not isinstance(x, Sparse)
            or (
                all(leaf.shape[:-1] == x.batch_shape for leaf in x._pattern)
                and all(leaf.shape[-1] == x.shape[-2] + 1 for leaf in x._pattern[2:])
            ),
            "a batch of sparse arrays needs its batch axes first in every leaf; use out_axes=0",
        )
    lengths = {x.shape[0] for x, own in zip(operands, ranks) if own == rank}
    require(len(lengths - {1}) <= 1, f"the batches of shapes {[x.shape for x in operands]} do not broadcast")
    shared = [own == rank and x.shape[0] == 1 and len(lengths) > 1 for x, own in zip(operands, ranks)]
    return jax.vmap(
        functools.partial(over_batches, function, dense_rank=dense_rank),
        [0 if own == rank and not is_shared else None for own, is_shared in zip(ranks, shared)],
    )(*(x[0] if is_shared else x for x, is_shared in zip(operands, shared)))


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

"""`CSRNDArray` and `RowSparseNDArray`: mutable handles on the sparse arrays of `mxjax.ops`."""

import functools
import numbers
import weakref
from typing import Any, ClassVar, Self

import jax
import numpy as np

from mxjax._core.arrays import x64_scope
from mxjax._core.eager import tape
from mxjax._core.eager.cells import Cell
from mxjax._core.eager.handle import unflattened, wrap
from mxjax._core.eager.placement import as_dtype, filled, host_copy, place, stored_as
from mxjax._core.errors import MXNetError, require
from mxjax._core.frontend.fluent import BINARY
from mxjax._core.runtime.devices import beside, is_on_one_cpu, to_host
from mxjax._core.sparse.arrays import as_single_sparse, as_sparse_on_host, zeros_on_host
from mxjax.base import BadIndexError, BadTypeError, BadValueError, NotSupportedForSparseNDArray
from mxjax.context import Context
from mxjax.ndarray import functions
from mxjax.ndarray.calls import ND
from mxjax.ndarray.ndarray import NDArray
from mxjax.ops.sparse import CSR, RowSparse, Sparse

__all__ = ["BaseSparseNDArray", "CSRNDArray", "RowSparseNDArray", "add", "subtract", "multiply", "divide"]

MALFORMED: weakref.WeakValueDictionary[int, NDArray] = weakref.WeakValueDictionary()
"""By `id`, the arrays whose constructor had to sort or repair their indices, which MXNet keeps as given."""


def _arithmetic(name: str, lhs: Any, rhs: Any) -> Any:
    if isinstance(lhs, NDArray) and isinstance(rhs, NDArray) and lhs.shape == rhs.shape:
        return ND.invoke(BINARY[name].same_shape, lhs, rhs)
    return getattr(functions, name)(lhs, rhs)


def add(lhs: Any, rhs: Any) -> Any:
    """`lhs + rhs`. Two arrays of one shape go through `elemwise_add`, which keeps sparse storage."""
    return _arithmetic("add", lhs, rhs)


def subtract(lhs: Any, rhs: Any) -> Any:
    """`lhs - rhs`. Two arrays of one shape go through `elemwise_sub`, which keeps sparse storage."""
    return _arithmetic("subtract", lhs, rhs)


def multiply(lhs: Any, rhs: Any) -> Any:
    """`lhs * rhs`. Two arrays of one shape go through `elemwise_mul`, which keeps sparse storage."""
    return _arithmetic("multiply", lhs, rhs)


def divide(lhs: Any, rhs: Any) -> Any:
    """`lhs / rhs`. Two arrays of one shape go through `elemwise_div`, whose result is dense."""
    return _arithmetic("divide", lhs, rhs)


class BaseSparseNDArray(NDArray):
    """What the two sparse arrays share. `asjax()` gives the `CSR` or `RowSparse` inside."""

    __slots__ = ()
    _is_sparse = True
    _kind: ClassVar[type[Sparse]]

    def __init__(self, handle: Any, writable: bool = True) -> None:
        storage = Cell(handle) if isinstance(handle, Sparse) else handle
        if storage is not None and not (isinstance(storage, Cell) and isinstance(storage.value, self._kind)):
            raise BadTypeError(f"{type(self).__name__} wraps a {self._kind.__name__}; use nd.sparse.array")
        super().__init__(storage, writable)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__(holds=cls._kind)
        kind: type[NDArray] = cls
        jax.tree_util.register_pytree_node(
            kind,
            lambda array: ([array.asjax()], array.context),
            functools.partial(unflattened, kind),
        )

    @property
    def stype(self) -> str:
        """The storage type: "csr" or "row_sparse"."""
        return self._kind.stype

    def __repr__(self) -> str:
        return f"\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self._ctx}>"

    # Getting values out

    def _value(self) -> Any:
        """The `CSR` or `RowSparse`, on the host if that needs no copy."""
        value = self._storage.read()
        return to_host(value) if is_on_one_cpu(value) else value

    def __jax_array__(self) -> Any:
        return wrap(stored_as(self._storage.read(), "default", self._ctx), self._ctx).asjax()

    def asnumpy(self) -> np.ndarray:
        """A dense copy as a NumPy array."""
        return self._storage.borrow()._record().to_dense()

    def __dlpack__(self, **options: Any) -> Any:
        raise NotSupportedForSparseNDArray(self.__dlpack__, None)

    def _part(self, name: str) -> NDArray:
        return wrap(place(np.array(getattr(self._storage.borrow()._record(), name)), self._ctx), self._ctx)

    @property
    def data(self) -> NDArray:
        """A copy of the stored values or rows."""
        return self._part("data")

    @property
    def indices(self) -> NDArray:
        """A copy of the stored columns of a csr array, or of the stored rows' numbers, as int64."""
        return self._part("indices")

    def check_format(self, full_check: bool = True) -> None:
        """Raise if the array was made from malformed indices, which the constructor has repaired."""
        if full_check and id(self) in MALFORMED:
            raise MXNetError(f"this {self.stype} array was given unsorted, repeated or out-of-range indices")
        record = self._storage.borrow()._record()
        record.checked() if full_check else record.check_layout()

    # Copies

    def _store(self, value: Any, *, fresh: bool = False) -> None:
        """Replace the value by one of any storage type."""
        MALFORMED.pop(id(self), None)
        if not isinstance(value, self._kind):
            value, fresh = stored_as(value, self.stype, self._ctx), False
        # Arrays share their stored positions, so only one that needs none may be donated.
        self._storage.write(value, fresh=fresh and not value._pattern)

    def copyto(self, other: NDArray | Context) -> NDArray:
        """Copy into an array that is dense or of this storage type, or to a new array in a context."""
        if not isinstance(other, NDArray) or other.stype == self.stype:
            return super().copyto(other)
        if other._is_sparse:
            raise BadTypeError(f"cannot copy a {self.stype} array into a {other.stype} one")
        return self.tostype("default").copyto(other)

    def astype(self, dtype: Any, copy: bool = True) -> NDArray:
        """A sparse copy in another dtype. Without `copy`, this very array if it has that dtype."""
        dtype, own = as_dtype(dtype), self._storage.dtype
        if dtype == own:
            return self.copy() if copy else self
        with beside(self._storage.borrow(), dtype):
            result = wrap(self._value().astype(dtype), self._ctx)
        tape.record(
            [self],
            [result],
            lambda cotangents: [cotangents[0].astype(own)],
            differentiable=True,
            always=False,
            describe=lambda: [("Cast", {"dtype": dtype.name})],
            takes_sparse=True,
        )
        return result

    def tostype(self, stype: str) -> NDArray:
        """A copy that is dense ("default") or of this storage type."""
        if stype not in ("default", self.stype):
            raise BadValueError(f"cannot cast {self.stype} to {stype!r}; cast it to 'default' first")
        return super().tostype(stype)

    def reshape(self, *shape: Any, **kwargs: Any) -> NDArray:
        """Raise: a sparse array has no views."""
        raise NotSupportedForSparseNDArray(self.reshape, None, shape)

    def _rearranged(self, name: str, inplace: bool, **attributes: Any) -> NDArray:
        return self.reshape() if inplace else super()._rearranged(name, inplace, **attributes)

    # Indexing and arithmetic

    def __setitem__(self, key: Any, value: Any) -> None:
        if not _is_everything(key):
            raise BadValueError(f"a {self.stype} array can only be assigned to as a whole, with [:]")
        if isinstance(value, numbers.Number | np.generic):
            tape.require_writable(self)
            self._fill(value)
            return
        if not isinstance(value, NDArray):
            with x64_scope(self._storage.dtype):
                given = as_sparse_on_host(value) or as_single_sparse(value) or value
            given = given if isinstance(given, jax.Array | Sparse) else host_copy(given, self._storage.dtype)
            value = wrap(place(given, self._ctx), self._ctx)
        value.copyto(self)

    def _fill(self, number: Any) -> None:
        raise BadValueError(f"cannot assign a number to a {self.stype} array")

    def __add__(self, other: Any) -> Any:
        return add(self, other)

    def __sub__(self, other: Any) -> Any:
        return subtract(self, other)

    def __mul__(self, other: Any) -> Any:
        return multiply(self, other)

    def _become(self, result: NDArray) -> Self:
        result.copyto(self)
        return self

    def __iadd__(self, other: Any) -> Self:
        return self._become(self + other)

    def __isub__(self, other: Any) -> Self:
        return self._become(self - other)

    def __imul__(self, other: Any) -> Self:
        return self._become(self * other)

    def __itruediv__(self, other: Any) -> Self:
        return self._become(self / other)


def _is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key == slice(None)


class CSRNDArray(BaseSparseNDArray):
    """A matrix in compressed sparse row storage. `csr_matrix` and `tostype("csr")` make one."""

    __slots__ = ()
    __module__ = "mxjax.ndarray.sparse"  # the name in pickles
    _kind = CSR

    @property
    def indptr(self) -> NDArray:
        """A copy of where each row starts in `data`, and where the last one ends, as int64."""
        return self._part("indptr")

    def asscipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_matrix`."""
        return self._storage.borrow().to_scipy()

    def __getitem__(self, key: Any) -> NDArray:
        """A copy of one row, as a matrix, or of a run of rows. `[:]` gives this very array."""
        if _is_everything(key):
            return self
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise BadIndexError(f"row {key} is out of range for shape {self.shape}")
            key = slice(key, key + 1 or None)
        if not isinstance(key, slice) or key.step not in (None, 1):
            raise BadValueError(f"a csr array takes a row number or a slice without a step, not {key!r:.60}")
        rows = range(len(self))[key]
        require(rows, f"{key} selects none of the {len(self)} rows")
        return ND.invoke("slice", self, begin=(rows.start,), end=(rows.stop,))


class RowSparseNDArray(BaseSparseNDArray):
    """An array that stores only some rows. `row_sparse_array` and `tostype("row_sparse")` make one."""

    __slots__ = ()
    __module__ = "mxjax.ndarray.sparse"
    _kind = RowSparse

    def __getitem__(self, key: Any) -> NDArray:
        if not _is_everything(key):
            raise BadValueError(f"a row_sparse array takes only [:], not {key!r:.60}; retain picks rows")
        return self

    def _fill(self, number: Any) -> None:
        if number == 0:
            value = zeros_on_host(self.stype, self.shape, self._storage.dtype)
        else:
            value = RowSparse._every_row(filled(self.shape, self._storage.dtype, number, self._ctx))
        self._store(place(value, self._ctx))

    def retain(self, *args: Any, **kwargs: Any) -> NDArray:
        """A copy with only the rows in `indices`."""
        return ND.invoke("_sparse_retain", self, *args, **kwargs)

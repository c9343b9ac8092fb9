"""`NDArray`: a mutable handle on an immutable value."""

import functools
import math
from collections.abc import Iterator
from typing import Any, Self

import jax
import numpy as np

from mxjax._core.aliases import import_quickly, package_names
from mxjax._core.arrays import Shape, normalize_axis
from mxjax._core.eager import backward, functional, indexing, serialization, tape, views
from mxjax._core.eager.cells import Cell, Storage
from mxjax._core.eager.handle import Handle, context_for, new_handle, unflattened, wrap
from mxjax._core.eager.placement import as_dtype, zeros_stored_as
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.dtypes import DTYPE_BY_CODE, STORAGE_TYPES
from mxjax._core.frontend.fluent import BINARY, Fluent
from mxjax._core.jax_compat import Tracer, is_tracing
from mxjax._core.runtime.devices import is_on_host, to_device, to_host, wait_for
from mxjax.base import BadTypeError, BadValueError, check
from mxjax.context import Context, as_context, cpu
from mxjax.ndarray.calls import ND, binary

__all__ = ["NDArray"]

py_slice = slice

# MXNet's tables of codes, which programs import from here.
_STORAGE_TYPE_ID_TO_STR = dict(enumerate(("undefined", *STORAGE_TYPES), start=-1))
_STORAGE_TYPE_STR_TO_ID = {name: code for code, name in _STORAGE_TYPE_ID_TO_STR.items()}
_DTYPE_MX_TO_NP = {-1: None} | {code: np.dtype(name).type for code, name in DTYPE_BY_CODE.items()}
_DTYPE_NP_TO_MX = {kind: code for code, kind in _DTYPE_MX_TO_NP.items()}
"""MXNet's name for Python's `slice`, which the operator hides in `nd`."""


@functools.cache
def _numpy_class() -> Any:
    """`np.ndarray`, a subclass that is imported on first use."""
    return import_quickly("mxjax.ndarray.numpy.multiarray").ndarray


class NDArray(Handle, Fluent):
    """MXNet's array. It is also a JAX pytree, and `jax.numpy` functions accept it.

    `NDArray(x)` wraps a `jax.Array` without a copy, and `asjax()` unwraps it. `nd.array` takes any data.
    """

    __slots__ = ()
    __array_priority__ = 1000.0
    _front_end = ND
    _binary = staticmethod(binary)

    def __init__(self, handle: "jax.Array | Storage | None", writable: bool = True) -> None:
        self._entry, self.writable = None, writable
        if handle is None:  # pickle calls __setstate__ next
            return
        if not isinstance(handle, jax.Array | Storage):
            raise BadTypeError(f"NDArray wraps a jax.Array, not {type(handle).__name__}; use nd.array")
        self._storage = Cell(handle) if isinstance(handle, jax.Array) else handle
        self._ctx = context_for(self._storage.borrow())

    # What it is

    @property
    def shape(self) -> Shape:
        return self._storage.shape

    @property
    def ndim(self) -> int:
        return len(self._storage.shape)

    @property
    def size(self) -> int:
        return math.prod(self._storage.shape)

    @property
    def dtype(self) -> Any:
        """The items' NumPy scalar type, such as `numpy.float32`."""
        return self._storage.dtype.type

    @property
    def context(self) -> Context:
        return self._ctx

    ctx = context

    @property
    def stype(self) -> str:
        """The storage type: "default" for a dense array."""
        return "default"

    @property
    def handle(self) -> Storage:
        """The memory behind the array. `NDArray(x.handle)` shares it."""
        return self._storage

    def __len__(self) -> int:
        if not self.shape:
            raise BadTypeError("an array without dimensions has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        storage = self._storage
        if isinstance(storage, Cell) and not hasattr(storage.value, "shape"):  # JAX puts anything in a pytree
            return f"{type(self).__name__}({storage.value!r})"
        value = storage.borrow() if is_tracing() else None
        items = value if isinstance(value, Tracer) else self.asnumpy()
        return f"\n{items}\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self._ctx}>"

    # Getting values out

    def asjax(self) -> Any:
        """The present value as a `jax.Array`, without a copy. Later writes do not change it."""
        value = self._storage.read()
        if is_on_host(value):
            self._storage.adopt(value, value := to_device(value, self._ctx.jax_device))
        return value

    __jax_array__ = asjax

    def asnumpy(self) -> np.ndarray:
        """A copy as a NumPy array."""
        return np.array(to_host(self._storage.borrow()), order="C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise BadValueError("an NDArray cannot become a NumPy array without a copy")
        return np.asarray(self.asnumpy(), dtype)

    def asscalar(self) -> Any:
        """The only item, as a NumPy scalar."""
        if self.size != 1:
            raise BadValueError(f"an array of shape {self.shape} is not a scalar")
        return self.asnumpy().reshape(-1)[0]

    def __bool__(self) -> bool:
        if self.size > 1:
            raise BadValueError(f"the truth value of an NDArray of shape {self.shape} is ambiguous")
        return self.size == 1 and bool(self.asscalar())

    __nonzero__ = __bool__

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def wait_to_read(self) -> None:
        """Wait until the value has been computed."""
        wait_for(self._storage.borrow())

    def __dlpack__(self, **options: Any) -> Any:
        return self.asjax().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.asjax().__dlpack_device__()

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule of the present value, without a copy."""
        return self.__dlpack__()

    def to_dlpack_for_write(self) -> Any:
        """Raise: JAX's buffers are shared and must not change."""
        raise MXNetError("JAX's buffers cannot be written to; use to_dlpack_for_read, and copy the result")

    # A pickle has MXNet's layout, so that the arrays in MXNet's pickled optimizer states open too.
    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {"handle": serialization.to_record(self), "context": str(self._ctx)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # As in MXNet, it returns to its GPU if there is one, and otherwise to cpu(0).
        array = serialization.from_record(state["handle"], as_context(state.get("context", cpu())))
        self._storage, self._ctx = array._storage, array._ctx

    # Copies

    def _store(self, value: Any, *, fresh: bool = False) -> None:
        """Replace the value by one of the same shape, dtype and device, unchecked and unrecorded."""
        self._storage.write(value, fresh=fresh)

    def copy(self) -> "NDArray":
        """A copy in the same context."""
        return self.copyto(self._ctx)

    def copyto(self, other: "NDArray | Context") -> "NDArray":
        """Copy into an array of the same shape, cast to its dtype, or to a new array in a context."""
        if isinstance(other, Context):
            return views.record_copy(self, wrap(views.value_in(self, other), other))
        if not isinstance(other, NDArray):
            raise BadTypeError(f"copyto takes an NDArray or a Context, not {type(other).__name__}")
        if other is self:
            return self
        require(other.shape == self.shape, f"cannot copy an array of shape {self.shape} into {other.shape}")
        tape.require_writable(other, [self])
        source = self.astype(other.dtype, copy=False)
        other._store(views.value_in(source, other._ctx))
        return views.record_copy(source, other)

    def as_in_context(self, context: Context) -> "NDArray":
        """This very array if it is in `context`, and otherwise a copy there."""
        return self if context is self._ctx or context == self._ctx else self.copyto(context)

    def astype(self, dtype: Any, copy: bool = True) -> "NDArray":
        """A copy in another dtype. Without `copy`, this very array if it has that dtype."""
        if (dtype := as_dtype(dtype)) != self._storage.dtype:
            return self._front_end.invoke("Cast", self, dtype=dtype)
        return self.copy() if copy else self

    def tostype(self, stype: str) -> "NDArray":
        """A copy with another storage type."""
        return self.copy() if stype == self.stype else ND.invoke("cast_storage", self, stype=stype)

    def as_nd_ndarray(self) -> Self:
        return self

    def as_np_ndarray(self) -> Any:
        """An `mx.np` array that shares the memory and the place on the tape."""
        check(not self._is_sparse, "only a dense array can be an mx.np array; use tostype('default')")
        return self._viewed_as(_numpy_class())

    def _viewed_as(self, cls: type["NDArray"]) -> Any:
        view = new_handle(cls, self._storage, self._ctx, self._entry)
        view.writable = self.writable
        return view

    # Shapes

    def reshape(self, *shape: Any, **kwargs: Any) -> "NDArray":
        """A view in another shape, given as a tuple, as separate lengths or as `shape=`.

        The codes 0, -1, -2, -3 and -4, and `reverse=`, are those of `nd.reshape`.
        """
        reverse, named = kwargs.pop("reverse", False), kwargs.pop("shape", None)
        if kwargs or bool(shape) == (named is not None):
            raise BadTypeError(f"reshape takes one shape, and perhaps reverse, not {shape} and {kwargs}")
        given = named if not shape else shape[0] if len(shape) == 1 else shape
        codes = tuple(given) if np.iterable(given) else (given,)
        if not codes and self.size == 1:
            return views.reshaped(self, ())
        return views.reshaped(self, views.shape_after("Reshape", self.shape, shape=codes, reverse=reverse))

    def _rearranged(self, name: str, inplace: bool, **attributes: Any) -> "NDArray":
        if inplace:
            return views.reshaped(self, views.shape_after(name, self.shape, **attributes))
        return ND.invoke(name, self, **attributes)

    def flatten(self, inplace: bool = False) -> "NDArray":
        """Merge all axes after the first. With `inplace`, the result is a view."""
        return self._rearranged("Flatten", inplace)

    def expand_dims(self, axis: int, inplace: bool = False) -> "NDArray":
        """Insert an axis of length 1. With `inplace`, the result is a view."""
        return self._rearranged("expand_dims", inplace, axis=axis)

    def squeeze(self, axis: Any = None, inplace: bool = False) -> "NDArray":
        """Remove the given axes of length 1, or all of them. With `inplace`, the result is a view."""
        return self._rearranged("squeeze", inplace, axis=tuple(axis) if isinstance(axis, list) else axis)

    def broadcast_to(self, shape: Shape) -> "NDArray":
        """A copy broadcast to `shape`. Unlike `nd.broadcast_to`, it adds leading axes as NumPy does."""
        shape = tuple(shape)
        padded = (1,) * (len(shape) - self.ndim) + self.shape
        if len(padded) != len(shape) or any(a not in (1, b) for a, b in zip(padded, shape)):
            raise BadValueError(f"cannot broadcast an array of shape {self.shape} to {shape}")
        return ND.invoke("broadcast_to", self if padded == self.shape else self.reshape(padded), shape=shape)

    def broadcast_like(self, other: "NDArray") -> "NDArray":
        """A copy broadcast to the shape of `other`."""
        return self.broadcast_to(other.shape)

    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
        """Split along `axis` into a number of equal sections, or at a tuple of positions."""
        if isinstance(indices_or_sections, int):
            length = self.shape[normalize_axis(axis, self.ndim)]
            if indices_or_sections < 1 or length % indices_or_sections:
                raise BadValueError(f"split_v2: {length} items make no {indices_or_sections} equal sections")
        return super().split_v2(indices_or_sections, axis, squeeze_axis)

    @property
    def T(self) -> "NDArray":
        """A copy with the axes reversed, or with one axis this very array."""
        return self if self.ndim < 2 else self.transpose()

    # Indexing and writing

    def __getitem__(self, key: Any) -> "NDArray":
        return indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        indexing.set_item(self, key, value)

    @staticmethod
    def _basic_indexing_slice_is_contiguous(slc_key: tuple[Any, ...], shape: Shape) -> bool:
        return indexing.is_contiguous(slc_key, shape)

    def __iter__(self) -> Iterator["NDArray"]:
        return (self[i] for i in range(len(self)))

    def slice_assign(self, rhs: "NDArray", begin: Any, end: Any, step: Any) -> Self:
        """Write `rhs` into the region that `nd.slice` would select."""
        return ND.invoke("_slice_assign", self, rhs, begin=begin, end=end, step=step, out=self)

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> Self:
        """Fill the region that `nd.slice` would select."""
        return ND.invoke(
            "_slice_assign_scalar", self, scalar=value, begin=begin, end=end, step=step, out=self
        )

    def __iadd__(self, other: Any) -> Self:
        return binary(BINARY["add"], self, other, self)

    def __isub__(self, other: Any) -> Self:
        return binary(BINARY["subtract"], self, other, self)

    def __imul__(self, other: Any) -> Self:
        return binary(BINARY["multiply"], self, other, self)

    def __itruediv__(self, other: Any) -> Self:
        return binary(BINARY["divide"], self, other, self)

    def __imod__(self, other: Any) -> Self:
        return binary(BINARY["modulo"], self, other, self)

    __idiv__ = __itruediv__

    # Autograd

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Give the array a gradient of zeros, for `backward` to "write" or "add" to.

        This cuts the array off from whatever computed it.
        """
        zeros = zeros_stored_as(stype or self.stype, self.shape, self._storage.dtype, self._ctx)
        tape.mark_variable(self, wrap(zeros, self._ctx), grad_req)

    def _variable(self) -> tape.Variable | None:
        node = self._entry and self._entry.node
        return node if isinstance(node, tape.Variable) else None

    @property
    def grad(self) -> Any:
        """The gradient that `attach_grad` made, or None."""
        variable = self._variable()
        return variable and variable.grad

    @property
    def _fresh_grad(self) -> bool:
        """Whether `backward` has reached this array since a trainer last cleared the flag."""
        variable = self._variable()
        return bool(variable and variable.fresh)

    @_fresh_grad.setter
    def _fresh_grad(self, fresh: bool) -> None:
        if variable := self._variable():
            variable.fresh = bool(fresh)

    def detach(self) -> "NDArray":
        """A view through which no gradient flows."""
        return functional.detached(new_handle(type(self), self._storage, self._ctx))

    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Compute the gradients of this array, weighted by `out_grad`, into the variables' `grad`."""
        backward.backward(self, out_grad, retain_graph, train_mode)


jax.tree_util.register_pytree_node(
    NDArray,
    lambda array: ([array.asjax()], array.context),
    functools.partial(unflattened, NDArray),
)


__getattr__ = package_names(__name__)

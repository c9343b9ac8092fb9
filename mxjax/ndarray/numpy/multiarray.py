"""`np.ndarray`, and the call of an operator on such arrays."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from mxjax._core.eager import indexing
from mxjax._core.eager.handle import Handle, new_handle, unflattened, wrap
from mxjax._core.frontend.numpy import elementwise, products
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, require_implemented
from mxjax._core.frontend.numpy.methods import NumpyMethods, classic_only
from mxjax._core.jax_compat import Tracer
from mxjax._core.operator.registry import OPERATORS, Operator
from mxjax._core.runtime.devices import to_host
from mxjax.base import BadTypeError, BadValueError
from mxjax.ndarray.calls import call, call_with_keywords
from mxjax.ndarray.ndarray import NDArray
from mxjax.ndarray.numpy import masks, protocols

__all__ = ["NP", "as_input", "ndarray", "relabelled"]


def as_input(value: Any, function: str) -> "ndarray":
    """An `np.ndarray` as it is, or a `jax.Array` wrapped in one."""
    if isinstance(value, ndarray):
        return value
    if isinstance(value, jax.Array):
        return relabelled(wrap(value))
    hint = "as_np_ndarray()" if isinstance(value, Handle) else "mx.np.array"
    kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
    raise BadTypeError(f"{function} takes mx.np arrays, not {kind}; convert it with {hint}")


def relabelled(array: Any) -> Any:
    """An operator's result as an `np.ndarray`, unless it is sparse."""
    return array if array._is_sparse else new_handle(ndarray, array._storage, array._ctx, array._entry)


def _call(operator: Operator, spelling: str, given: Sequence[Any], keywords: dict[str, Any]) -> Any:
    out = keywords.get("out")
    result = call_with_keywords(operator, spelling, given, keywords, as_input)
    if out is not None:
        return out
    return [relabelled(x) for x in result] if type(result) is list else relabelled(result)


def _apply(spelling: str, given: Sequence[Any], attributes: dict[str, Any], out: Any) -> Any:
    inputs = [x if type(x) is ndarray else as_input(x, spelling) for x in given]
    if out is None:
        return relabelled(call(OPERATORS[spelling], inputs, attributes))
    return call(
        OPERATORS[spelling], inputs, attributes, as_input(out, spelling) if isinstance(out, Handle) else out
    )


NP = NumpyFrontEnd(_call, trailing=("out", "name"), apply=_apply, is_symbolic=False)


def _in_place(function: Callable[..., Any]) -> Any:
    def method(self: "ndarray", other: Any) -> Any:
        return function(NP, self, other, self)

    return method


def _is_concrete(array: "ndarray") -> bool:
    """Whether it holds numbers. JAX also puts tracers, and anything else, in a pytree."""
    value = array._storage.borrow()
    return isinstance(value, np.ndarray | np.generic | jax.Array) and not isinstance(value, Tracer)


class ndarray(NumpyMethods, NDArray):  # type: ignore[misc]
    """MXNet's NumPy-like array. It is also a JAX pytree, and `jax.numpy` functions accept it."""

    __module__ = "mxjax.numpy"
    _front_end = NP

    @property
    def dtype(self) -> np.dtype:
        """The elements' `numpy.dtype`."""
        return self._storage.dtype

    def as_nd_ndarray(self) -> Any:
        """An `NDArray` that shares the memory and the place on the tape."""
        return self._viewed_as(NDArray)

    @property
    def grad(self) -> Any:
        """The gradient that `attach_grad` made, or None."""
        variable = self._variable()
        return variable and relabelled(variable.grad)

    # Getting values out

    def item(self, *args: Any) -> Any:
        """One element as a Python number: the only one, or that at a flat position or at coordinates."""
        return np.asarray(to_host(self._storage.borrow())).item(*args)

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self.asnumpy().tolist()

    def _only_item(self) -> Any:
        if self.size != 1:
            raise BadTypeError(f"an array of shape {self.shape} cannot become a Python number")
        return self.item()

    def __float__(self) -> float:
        return float(self._only_item())

    def __int__(self) -> int:
        return int(self._only_item())

    def __bool__(self) -> bool:
        if self.size > 1:
            raise BadValueError(
                f"the truth value of an array of shape {self.shape} is ambiguous; use any or all"
            )
        if not self.size:
            warnings.warn("the truth value of an empty array is ambiguous", DeprecationWarning, stacklevel=2)
        return self.size == 1 and bool(self.item())

    def __repr__(self) -> str:
        if not _is_concrete(self):
            return f"array({self._storage.borrow()!r})"
        with np.printoptions(legacy="1.21"):  # NumPy 2 adds the shape to a long array
            text = repr(self.asnumpy())[:-1]
        if self.dtype == np.float32:
            text = text.rpartition(",")[0]
        elif self.dtype != bool and "dtype=" not in text:
            text += f", dtype={self.dtype}"
        return text + (")" if self._ctx._is_cpu else f", ctx={self._ctx})")

    def __str__(self) -> str:
        if not _is_concrete(self):
            return repr(self)
        with np.printoptions(legacy="1.21"):
            return str(self.asnumpy()) + ("" if self._ctx._is_cpu or not self.ndim else f" @{self._ctx}")

    def __format__(self, spec: str) -> str:
        if spec and self.ndim:
            raise BadTypeError(
                f"only a 0-d array takes a format such as {spec!r}, not one of shape {self.shape}"
            )
        return format(self.item(), spec) if not self.ndim and _is_concrete(self) else str(self)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return protocols.array_function(func, types, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return protocols.array_ufunc(ufunc, method, inputs, kwargs)

    # Copies

    def copy(self, order: str = "C") -> Any:
        """A copy in the same context."""
        require_implemented("copy", order=(order, "C"))
        return self.copyto(self._ctx)

    def copyto(self, other: Any) -> Any:
        """Copy into an array of the same shape, cast to its dtype, or to a new array in a context."""
        copy = super().copyto(other)
        return copy if copy is other else relabelled(copy)

    def as_in_ctx(self, ctx: Any) -> Any:
        """This very array if it is in `ctx`, and otherwise a copy there."""
        return self.as_in_context(ctx)

    def _cast(self, dtype: Any, copy: bool) -> Any:
        return NDArray.astype(self, dtype, copy)

    def reshape_view(self, *shape: Any, **kwargs: Any) -> Any:
        """A view in another shape, with the codes of `nd.reshape`."""
        return NDArray.reshape(self, *shape, **kwargs)

    asscalar, tostype = classic_only("asscalar"), classic_only("tostype")

    # Indexing and writing

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int:
            return indexing.get_item(self, key)
        selected = indexing.get_item(*masks.as_positions(self, key))
        return selected if selected._is_numpy else relabelled(selected)

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(value, Handle | jax.Array):
            value = as_input(value, "assignment")
        if masks.is_traced_mask(key):
            self[...] = masks.filled_where(self, as_input(key, "assignment"), value)
        else:
            indexing.set_item(*masks.as_positions(self, key), value)

    def nonzero(self) -> tuple[Any, ...]:
        """For each axis, the positions of the elements that are not zero."""
        return elementwise.where(NP, self)

    def slice_assign(self, rhs: Any, begin: Any, end: Any, step: Any) -> Any:
        """Write `rhs` into the region that `npx.slice` would select."""
        return NP.invoke("_slice_assign", self, rhs, begin=begin, end=end, step=step, out=self)

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> Any:
        """Fill the region that `npx.slice` would select."""
        return NP.invoke(
            "_slice_assign_scalar", self, scalar=value, begin=begin, end=end, step=step, out=self
        )

    __iadd__, __isub__ = _in_place(elementwise.add), _in_place(elementwise.subtract)
    __imul__, __itruediv__ = _in_place(elementwise.multiply), _in_place(elementwise.true_divide)
    __imod__, __imatmul__ = _in_place(elementwise.mod), _in_place(products.matmul)
    __iand__, __ior__ = _in_place(elementwise.bitwise_and), _in_place(elementwise.bitwise_or)
    __ixor__ = _in_place(elementwise.bitwise_xor)

    def __round__(self, n: int = 0) -> Any:
        return self.round(n)

    def __ceil__(self) -> Any:
        return NP.invoke("_npi_ceil", self)

    def __floor__(self) -> Any:
        return NP.invoke("_npi_floor", self)

    def __trunc__(self) -> Any:
        return NP.invoke("_npi_trunc", self)


jax.tree_util.register_pytree_node(
    ndarray,
    lambda array: ([array.asjax()], array._ctx),
    lambda ctx, values: unflattened(ndarray, ctx, values),
)

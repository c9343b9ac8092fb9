"""`np.ndarray`, and the call of an operator on such arrays."""

from collections.abc import Sequence
from typing import Any

import jax

from mxjax._core.eager.cells import Cell
from mxjax._core.eager.handle import Handle, new_handle, wrap
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd
from mxjax._core.frontend.numpy.methods import NumpyMethods
from mxjax._core.operator.registry import Operator
from mxjax.base import BadTypeError
from mxjax.ndarray.calls import call_with_keywords
from mxjax.ndarray.ndarray import NDArray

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


def relabelled(array: Any) -> "ndarray":
    """A new array, which nothing else holds yet, as an `np.ndarray`."""
    if not array._is_sparse:
        array.__class__ = ndarray
    return array


def _call(operator: Operator, spelling: str, given: Sequence[Any], keywords: dict[str, Any]) -> Any:
    out = keywords.get("out")
    result = call_with_keywords(operator, spelling, given, keywords, as_input)
    if out is not None:
        return out
    return [relabelled(x) for x in result] if type(result) is list else relabelled(result)


NP = NumpyFrontEnd(_call, trailing=("out", "name"), is_symbolic=False)


class ndarray(NumpyMethods, NDArray):  # type: ignore[misc]
    """MXNet's NumPy-like array. It is also a JAX pytree, and `jax.numpy` functions accept it."""

    __slots__ = ()
    __module__ = "mxjax.numpy"
    _front_end = NP

    def as_nd_ndarray(self) -> Any:
        """An `NDArray` that shares the memory and the place on the tape."""
        return self._viewed_as(NDArray)

    @property
    def grad(self) -> Any:
        """The gradient that `attach_grad` made, or None."""
        variable = self._variable()
        return variable and (variable.grad if variable.grad._is_sparse else variable.grad._viewed_as(ndarray))

    def copyto(self, other: Any) -> Any:
        """Copy into an array of the same shape, cast to its dtype, or to a new array in a context."""
        copy = super().copyto(other)
        return copy if copy is other else relabelled(copy)

    as_in_ctx = NDArray.as_in_context


jax.tree_util.register_pytree_node(
    ndarray,
    lambda array: ([array.asjax()], array._ctx),
    lambda ctx, values: new_handle(ndarray, Cell(*values), ctx),
)

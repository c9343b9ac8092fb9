"""The functions of `mx.np` that symbols lack, as they take data or read shapes."""

from typing import Any

import jax
import numpy as np

from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.placement import as_dtype, host_copy, place
from mxjax._core.frontend.numpy import shapes
from mxjax._core.frontend.numpy.front_end import require_implemented
from mxjax._core.jax_compat import is_tracing
from mxjax.base import BadValueError
from mxjax.context import Context, as_context
from mxjax.ndarray import creation
from mxjax.ndarray.numpy.multiarray import NP, as_input, ndarray, relabelled

__all__ = ["array", "broadcast_arrays", "empty", "meshgrid", "shape"]


def array(object: Any, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A new array with the given elements.

    An array or a NumPy scalar keeps its dtype. Lists and Python's numbers become float32.
    """
    if isinstance(object, Handle) and not object._is_numpy:
        raise BadValueError("np.array does not take an NDArray; as_np_ndarray() converts one without a copy")
    if isinstance(object, Handle | jax.Array):
        return relabelled(creation.array(object, ctx, dtype))
    dtype, ctx = as_dtype(getattr(object, "dtype", None) if dtype is None else dtype), as_context(ctx)
    if is_tracing() and isinstance(object, list | tuple):  # it may hold traced arrays
        return relabelled(wrap(jax.numpy.asarray(object, jax.dtypes.canonicalize_dtype(dtype)), ctx))
    return relabelled(wrap(place(host_copy(object, dtype), ctx), ctx))


def empty(shape: Any, dtype: Any = np.float32, order: str = "C", ctx: Context | None = None) -> ndarray:
    """A new array to be written to. Its elements are zeros."""
    require_implemented("empty", order=(order, "C"))
    return relabelled(creation.empty(shape, ctx, dtype))


def shape(a: Any) -> tuple[int, ...]:
    """The array's shape."""
    return a.shape


def broadcast_arrays(*args: ndarray) -> list[ndarray]:
    """The arrays, broadcast to one shape."""
    common = np.broadcast_shapes(*[x.shape for x in args])
    if all(x.shape == common for x in args):
        return list(args)
    return [shapes.broadcast_to(NP, x, common) for x in args]


def meshgrid(*xi: ndarray, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> list[ndarray]:
    """For each vector, its elements over the grid of all. With "xy", the first two axes are exchanged."""
    require_implemented("meshgrid", copy=(copy, True), sparse=(sparse, False))
    if indexing not in ("xy", "ij"):
        raise BadValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = [
        as_input(x, "meshgrid").reshape([-1 if i == axis else 1 for i in range(len(xi))])
        for x, axis in zip(xi, axes)
    ]
    return broadcast_arrays(*lines)

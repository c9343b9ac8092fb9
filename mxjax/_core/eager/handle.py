"""The fields of an array. The call path and the tape work on these, beneath `NDArray`'s methods."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import jax
import numpy as np

from mxjax._core.eager.cells import Cell, Storage
from mxjax._core.jax_compat import Tracer
from mxjax._core.runtime.devices import devices_of, to_device
from mxjax._core.sparse.arrays import Sparse
from mxjax.context import Context, context_of, cpu, current_context, holds

if TYPE_CHECKING:
    from mxjax._core.eager.tape import Entry
    from mxjax.ndarray.ndarray import NDArray


class Handle:
    __slots__ = ("__weakref__", "_ctx", "_entry", "_storage", "writable")

    _storage: Storage
    _ctx: Context
    _entry: "Entry | None"
    writable: bool
    _is_sparse = False
    _is_numpy = False
    _holding: ClassVar[dict[type | None, Any]] = {}

    def __init_subclass__(cls, holds: type | None = None) -> None:
        """The first subclass wraps dense values. One for sparse values names the type that it `holds`."""
        cls._holding.setdefault(holds, cls)


def new_handle(
    cls: type["NDArray"], storage: Storage, ctx: Context, entry: "Entry | None" = None
) -> "NDArray":
    array = object.__new__(cls)
    array._storage, array._ctx, array._entry, array.writable = storage, ctx, entry, True
    return array


def wrap(value: Any, ctx: Context | None = None) -> "NDArray":
    """A new array around a value, without a copy. The value must already be on `ctx`'s device."""
    array = object.__new__(Handle._holding.get(type(value)) or Handle._holding[None])
    array._storage, array._ctx, array._entry, array.writable = (
        Cell(value),
        ctx or context_for(value),
        None,
        True,
    )
    return array


def context_for(value: Any) -> Context:
    """The context of a value: the current one if that fits, or else its device's."""
    current, leaf = current_context(), jax.tree.leaves(value)[0]
    if isinstance(leaf, Tracer):
        return current
    if isinstance(leaf, np.ndarray):
        return current if current._is_cpu else cpu()
    devices = leaf.sharding.addressable_devices
    return current if holds(current, devices) else context_of(min(devices, key=lambda d: d.id))


def unflattened(cls: type["NDArray"], ctx: Context, values: Sequence[Any]) -> Any:
    """An array from its pytree's parts. If JAX or the user has put the value elsewhere, the context follows.

    A value that nothing ties to its device, such as a constant gradient, goes to the context instead.
    """
    (value,) = values
    array = value.values if isinstance(value, Sparse) else value
    if isinstance(array, np.ndarray):
        ctx = ctx if ctx._is_cpu else cpu()
        value = jax.tree.map(np.array, value)  # a copy, as the caller may go on using its own
    elif isinstance(array, jax.Array) and not isinstance(array, Tracer):
        if not array.committed and (not ctx._is_cpu or devices_of("cpu")):
            value = value if holds(ctx, array.devices()) else to_device(value, ctx.jax_device)
        elif not holds(ctx, array.sharding.device_set):
            ctx = context_for(array)
    return new_handle(cls, Cell(value), ctx)

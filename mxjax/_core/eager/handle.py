"""The fields of an array. The call path and the tape work on these, beneath `NDArray`'s methods."""

from typing import TYPE_CHECKING, Any

import jax

from mxjax._core.eager.cells import Cell, Storage
from mxjax._core.jax_compat import Tracer
from mxjax.context import Context, context_of, current_context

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


CLASSES: dict[type | None, type["NDArray"]] = {}
"""The array class for each type of value. The one under None serves dense values."""


def new_handle(
    cls: type["NDArray"], storage: Storage, ctx: Context, entry: "Entry | None" = None
) -> "NDArray":
    array = object.__new__(cls)
    array._storage, array._ctx, array._entry, array.writable = storage, ctx, entry, True
    return array


def wrap(value: Any, ctx: Context | None = None) -> "NDArray":
    """A new array around a JAX value, without a copy. The value must already be on `ctx`'s device."""
    return new_handle(CLASSES.get(type(value)) or CLASSES[None], Cell(value), ctx or context_for(value))


def context_for(value: Any) -> Context:
    """The context of a JAX value: the current one if that fits, or else its device's."""
    current, leaf = current_context(), jax.tree.leaves(value)[0]
    if isinstance(leaf, Tracer):
        return current
    devices = leaf.sharding.addressable_devices
    return current if current.jax_device in devices else context_of(min(devices, key=lambda d: d.id))

"""Boolean masks in an `np.ndarray`'s index. They become positions, so a new count compiles nothing."""

from typing import Any

import jax
import numpy as np

from mxjax._core.eager import views
from mxjax._core.eager.handle import Handle
from mxjax._core.errors import MXNetError
from mxjax._core.frontend.numpy import elementwise
from mxjax._core.jax_compat import Tracer
from mxjax._core.runtime.devices import to_host
from mxjax.base import BadIndexError

_BASIC = (int, slice, type(None), type(...))


def _mask(part: Any) -> Any:
    """The value of a part of an index if that is a mask, and otherwise None."""
    if type(part) in _BASIC:
        return None
    if isinstance(part, Handle):
        return part._storage.borrow() if part._storage.dtype == bool else None
    if isinstance(part, bool | list):
        first = part
        while isinstance(first, list) and first:
            first = first[0]
        part = np.asarray(part) if isinstance(first, bool | np.bool) else None
    return part if isinstance(part, np.ndarray | np.bool | jax.Array) and part.dtype == bool else None


def is_traced_mask(key: Any) -> bool:
    return isinstance(_mask(key), Tracer)


def _require_fit(mask: Any, shape: tuple[int, ...], axis: int) -> None:
    if mask.shape != shape[axis : axis + mask.ndim]:
        raise BadIndexError(f"a mask of shape {mask.shape} does not fit an array of {shape} at axis {axis}")


def as_positions(array: Any, key: Any) -> tuple[Any, Any]:
    """The array, and the key with positions in place of masks. A 0-d mask adds an axis to a view."""
    parts = key if isinstance(key, tuple) else (key,)
    masks = [_mask(part) for part in parts]
    if all(mask is None for mask in masks):
        return array, key
    ranks = [
        int(part is not None and part is not ...) if m is None else m.ndim for part, m in zip(parts, masks)
    ]
    shape, axis, positions = array.shape, 0, []
    for part, mask, rank in zip(parts, masks, ranks):
        if mask is None:
            positions.append(part)
            axis += array.ndim - sum(ranks) if part is ... else rank
            continue
        if isinstance(mask, Tracer):
            raise MXNetError(
                "under jit or vmap, the number of elements that a mask selects is unknown; use where"
            )
        _require_fit(mask, shape, axis)
        if not rank:
            shape = (*shape[:axis], 1, *shape[axis:])
        positions.extend(np.atleast_1d(to_host(mask) if isinstance(mask, jax.Array) else mask).nonzero())
        axis += rank or 1
    return array if shape == array.shape else views.reshaped(array, shape), tuple(positions)


def filled_where(array: Any, mask: Any, value: Any) -> Any:
    """What `array[mask] = value` makes of the array, for a mask whose count is not known."""
    _require_fit(mask, array.shape, 0)
    inner = array.ndim - mask.ndim
    if isinstance(value, Handle):
        if any(length != 1 for length in value._storage.shape[::-1][inner:]):
            raise MXNetError("under jit or vmap, all that a mask selects must get the same value; use where")
        value = value.astype(array.dtype, copy=False)  # type: ignore[attr-defined]
    return elementwise.where(array._front_end, mask.reshape(mask.shape + (1,) * inner), value, array)

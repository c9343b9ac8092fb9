"""NumPy forms of the NumPy-mode operators that go by values, so that a new count costs nothing."""

from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.numpy_forms.common import Array, Result, no_gradient
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops.numpy import editing, searching


def _has_no_size(settings: Settings, inputs: Any) -> bool:
    return settings["size"] is None


@numpy_form(ops.npx_nonzero, when=_has_no_size)
def _nonzero(x: Array, *, size: None) -> Result:
    return (searching.nonzero_on_host(x),), no_gradient


@numpy_form(ops.np_unique, when=_has_no_size)
def _unique(
    x: Array, *, return_index: bool, return_inverse: bool, return_counts: bool, axis: int | None, size: None
) -> Result:
    return searching.unique_on_host(x, return_index, return_inverse, return_counts, axis=axis), no_gradient


@numpy_form(ops.np_bincount, when=_has_no_size)
def _bincount(x: Array, weights: Array | None = None, *, minlength: int, **_: Any) -> Result:
    return (searching.bincount_on_host(x, weights, minlength),), no_gradient


@numpy_form(ops.np_delete, when=lambda settings, inputs: editing.takes_obj(settings))
def _delete(arr: Array, obj: Array, *, axis: int | None, **_: Any) -> Result:
    x, axis = editing.along(arr, axis)
    kept: Any = (*[slice(None)] * axis, editing.kept_positions(x.shape[axis], obj))

    def pullback(needed: Any, g: Array) -> Any:
        gradient = np.zeros(x.shape, g.dtype)
        gradient[kept] = g
        return gradient.reshape(arr.shape), None

    return (x[kept],), pullback


@numpy_form(ops.npx_constraint_check)
def _constraint_check(x: Array, **settings: Any) -> Result:
    searching.check_constraint([x], settings)
    return (np.array(True),), no_gradient


@numpy_form(ops.np_share_memory)
def _share_memory(a: Array, b: Array) -> Result:
    return (np.array(a is b and a.size > 0),), no_gradient

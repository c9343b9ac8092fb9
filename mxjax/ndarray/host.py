"""Passing dense values between NDArrays and NumPy code that loads data. Nothing here compiles."""

from typing import Any

import numpy as np

from mxjax.context import Context, current_context
from mxjax.ndarray import tape
from mxjax.ndarray.handle import wrap
from mxjax.ndarray.ndarray import NDArray
from mxjax.ndarray.placement import as_dtype, is_tracing, place
from mxjax.ndarray.storage import Cell


def to_host(array: Any) -> np.ndarray:
    """An array's items, without a copy where that is possible. Do not write to them."""
    if not isinstance(array, NDArray):
        return np.asarray(array)
    whole = array.stype == "default" and isinstance(array.handle, Cell)
    return np.asarray(array.asjax()) if whole else array.asnumpy()


def from_host(items: np.ndarray, ctx: Context | None = None) -> NDArray:
    """An array of the same dtype. It may share the memory, so nothing may write to `items` later."""
    ctx = ctx or current_context()
    return wrap(place(np.ascontiguousarray(items, as_dtype(items.dtype)), ctx), ctx)


def suits_host(array: Any, rank: int | None = 3) -> bool:
    """Whether NumPy may stand in for an operator: the array is dense, on the CPU, and nothing is recording.

    The usual `rank` is that of one image. Batches keep their shape, so for them compiling pays.
    """
    return (
        isinstance(array, NDArray)
        and rank in (None, array.ndim)
        and array.stype == "default"
        and array.context.device_type != "gpu"
        and not tape.mode.recording
        and not is_tracing()
    )

"""Passing values between NDArrays and NumPy code that loads data. Nothing here compiles."""

from typing import Any

import numpy as np

from mxjax._core.eager import tape
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import as_dtype, place
from mxjax._core.jax_compat import is_tracing
from mxjax._core.runtime import devices
from mxjax._core.sparse.host import take_rows
from mxjax.context import Context, current_context
from mxjax.ndarray.ndarray import NDArray


def to_host(array: Any) -> np.ndarray:
    """An array's items, without a copy where that is possible. Do not write to them."""
    if not isinstance(array, NDArray):
        return np.asarray(array)
    return devices.to_host(array._storage.read()) if array.stype == "default" else array.asnumpy()


def from_host(items: np.ndarray, ctx: Context | None = None) -> NDArray:
    """An array of the same dtype. It may share the memory, so nothing may write to `items` later."""
    ctx, items = ctx or current_context(), np.ascontiguousarray(items, as_dtype(items.dtype))
    return wrap(place(items, ctx), ctx)


def from_host_rows(matrix: Any, rows: np.ndarray, ctx: Context) -> NDArray:
    """An array of some rows of a `CSR` that NumPy can read."""
    return wrap(place(take_rows(devices.to_host(matrix), rows), ctx), ctx)


def suits_host(array: Any, rank: int | None = 3) -> bool:
    """Whether NumPy may stand in for an operator: the array is dense, on the CPU, and nothing is recording.

    The usual `rank` is that of one image. Batches keep their shape, so for them compiling pays.
    """
    return (
        isinstance(array, NDArray)
        and rank in (None, array.ndim)
        and array.stype == "default"
        and array.ctx.device_type != "gpu"
        and not tape.mode.recording
        and not is_tracing()
    )

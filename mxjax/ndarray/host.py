"""Passing dense values between NDArrays and NumPy code that loads data. Nothing here compiles."""

from typing import Any

import jax
import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.eager import tape
from mxjax._core.eager.cells import DONATION, Cell
from mxjax._core.eager.handle import new_handle, wrap
from mxjax._core.eager.placement import as_dtype, place
from mxjax._core.jax_compat import is_tracing
from mxjax.context import Context, current_context
from mxjax.ndarray.ndarray import NDArray


class _HostCell(Cell):
    """Keeps NumPy items until JAX needs them, as a transfer costs more than most changes of an image."""

    __slots__ = ("ctx", "items")

    def __init__(self, items: np.ndarray, ctx: Context) -> None:
        self.items: np.ndarray | None = items
        self.ctx, self.version, self.owner, self.trace = ctx, 0, None, None

    def __getattr__(self, name: str) -> Any:  # reached only while the slot `value` is empty
        if name != "value":
            raise AttributeError(name)
        with DONATION, jax.core.eval_context():
            if self.items is not None:
                self.value, self.items = place(self.items, self.ctx), None
        return self.value

    def _held(self) -> Any:
        items = self.items
        return self.value if items is None else items

    @property
    def shape(self) -> Shape:
        return self._held().shape

    @property
    def dtype(self) -> np.dtype:
        return self._held().dtype

    def to_numpy(self) -> np.ndarray:
        items = self.items
        return super().to_numpy() if items is None else items.copy()

    def write(self, value: Any, *, fresh: bool = False) -> None:
        with DONATION:
            super().write(value, fresh=fresh)
            self.items = None


def to_host(array: Any) -> np.ndarray:
    """An array's items, without a copy where that is possible. Do not write to them."""
    if not isinstance(array, NDArray):
        return np.asarray(array)
    storage = array._storage
    if isinstance(storage, _HostCell) and (items := storage.items) is not None:
        return items
    whole = array.stype == "default" and isinstance(storage, Cell)
    return np.asarray(storage.read()) if whole else array.asnumpy()


def from_host(items: np.ndarray, ctx: Context | None = None) -> NDArray:
    """An array of the same dtype. It may share the memory, so nothing may write to `items` later."""
    ctx, items = ctx or current_context(), np.ascontiguousarray(items, as_dtype(items.dtype))
    if ctx.device_type == "gpu" or is_tracing():
        return wrap(place(items, ctx), ctx)
    return new_handle(NDArray, _HostCell(items, ctx), ctx)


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

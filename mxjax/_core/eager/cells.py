"""The mutable memory behind arrays: a `Cell` holds a value, and a `Window` shows a run of a cell."""

import math
import os
import sys
import threading
from collections.abc import Callable
from threading import get_ident
from typing import Any

import jax
import numpy as np
from jax import lax

from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError
from mxjax._core.jax_compat import Tracer, is_tracing, trace_state
from mxjax._core.numpy_forms import RowUpdate
from mxjax._core.runtime import backends, fork
from mxjax._core.runtime.compiling import Uninterrupted
from mxjax._core.runtime.devices import beside, is_on_host, is_on_one_cpu, to_host
from mxjax._core.sparse.arrays import Sparse

IN_PLACE = threading.RLock()
"""Held from the decision to reuse a value's memory until the write is complete."""
if hasattr(os, "register_at_fork"):  # a child must not inherit it from a thread that it does not have
    os.register_at_fork(
        before=IN_PLACE.acquire, after_in_parent=IN_PLACE.release, after_in_child=IN_PLACE.release
    )
WORTH_DONATING = 32 * 1024  # bytes; below this, a copy costs less than a second compilation
_WRITING = -1
"""The `owner` of NumPy memory that was written in place. As it is no thread, readers wait for `IN_PLACE`."""


class Cell:
    """A value that looks immutable to all who have read it.

    A write reuses its memory only while nothing else can hold that. For NumPy, the reference count tells.
    For JAX, `owner` is the thread whose write made the buffer, until someone takes it with `read`.
    """

    __slots__ = ("owner", "trace", "value", "version")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.version = 0
        self.owner: int | None = None
        self.trace = trace_state() if is_tracing() else None

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def dtype(self) -> np.dtype:
        return self.value.dtype

    def read(self) -> Any:
        """The value, which the caller may keep."""
        value = self.value
        if self.owner is None:
            return value
        with IN_PLACE:
            self.owner = None
            return self.value

    def borrow(self) -> Any:
        """The value, for a call or a copy that the caller starts at once."""
        value = self.value
        return value if self.owner is None or self.can_donate() else self.read()

    def adopt(self, value: Any, copy: Any) -> None:
        """Hold a copy in place of `value`, if that is still the value. It does not count as a write."""
        with IN_PLACE:
            if self.value is value:
                self.value, self.owner = copy, None

    def writes_in_numpy(self) -> bool:
        """Whether a write of some elements should use `elements`, and not a program of XLA's."""
        may_move = backends.state.mode != "compiled" or fork.lacks_xla
        return is_on_host(self.value) or (may_move and is_on_one_cpu(self.value))

    def can_donate(self) -> bool:
        return self.owner == get_ident() and not is_tracing()

    def write(self, value: Any, *, fresh: bool = False) -> None:
        """Replace the value. `fresh` says that nothing else holds the new one."""
        if is_tracing():
            fresh = False
            leaks = any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(value))
            if leaks and (self.trace is None or self.trace != trace_state()):
                raise MXNetError(
                    "cannot write a traced value into an NDArray from outside the JAX transformation; "
                    "pass the array in as an argument, and return it"
                )
        # `nbytes` is slow.
        large = (
            fresh
            and not is_on_host(value)
            and math.prod(value.shape) * value.dtype.itemsize >= WORTH_DONATING
        )
        self.value, self.owner, self.version = value, get_ident() if large else None, self.version + 1

    def elements(self) -> np.ndarray:
        """The value on the CPU as a NumPy array, to write into and let go of while `IN_PLACE` is held."""
        self.owner = _WRITING  # first, so that a reader either waits or shows in the reference count
        is_sparse = isinstance(self.value, Sparse)  # and so stores every row
        is_alone = sys.getrefcount(self.value) == _ALONE and (
            not is_sparse or sys.getrefcount(self.value.values) == _ALONE
        )
        array = self.value.values if is_sparse else self.value
        if not (is_alone and type(array) is np.ndarray and array.flags.owndata and array.flags.carray):
            array = np.array(to_host(array), order="C")
            self.value = self.value._every_row(array) if is_sparse else array
        self.version += 1
        return array

    def window(self, offset: int, shape: Shape) -> "Storage":
        """The elements from `offset` on, in row-major order, seen in `shape`."""
        return self if shape == self.shape else Window(self, offset, shape)

    def extent(self) -> tuple["Cell", int, int]:
        """The cell that holds the elements, and their range in it."""
        return self, 0, math.prod(self.shape)


_PROBE = Cell(np.zeros(1))
_ALONE = sys.getrefcount(_PROBE.value)
"""The reference count of an attribute's value that nothing else refers to."""


def _read_run(array: jax.Array, offset: Any, shape: Shape) -> jax.Array:
    """The consecutive elements from the flat position `offset` on, in `shape`."""
    return lax.dynamic_slice(array.reshape(-1), [offset], [math.prod(shape)]).reshape(shape)


def write_run(array: jax.Array, offset: Any, run: jax.Array) -> jax.Array:
    return lax.dynamic_update_slice(array.reshape(-1), run.reshape(-1), [offset]).reshape(array.shape)


_READ = jax.jit(_read_run, static_argnums=2)
_WRITE: dict[bool, Callable[..., jax.Array]] = {
    False: jax.jit(write_run),
    True: jax.jit(write_run, donate_argnums=0),
}


class Window:
    """A contiguous part of a cell. On the CPU it is a NumPy view. XLA's copy lasts until the next write."""

    __slots__ = ("_borrowed", "_seen", "cell", "offset", "shape")

    def __init__(self, cell: Cell, offset: int, shape: Shape) -> None:
        self.cell, self.offset, self.shape = cell, offset, shape
        self._seen: tuple[int, Any] = (-1, None)
        self._borrowed = -1  # the cell's version at the time

    @property
    def dtype(self) -> np.dtype:
        return self.cell.dtype

    @property
    def version(self) -> int:
        return self.cell.version

    def _is_whole(self) -> bool:
        return math.prod(self.shape) == math.prod(self.cell.shape)

    def _of(self, whole: np.ndarray) -> np.ndarray:
        return whole.reshape(-1)[self.offset : self.offset + math.prod(self.shape)].reshape(self.shape)

    def read(self) -> Any:
        return apart(self.borrow())

    def borrow(self) -> Any:
        cell = self.cell
        version, value = self._seen
        if version == cell.version:
            return value
        version = self._borrowed = cell.version
        whole = cell.borrow()
        if type(whole) is np.ndarray and not whole.flags.c_contiguous:  # or each window would copy all of it
            cell.adopt(whole, whole := np.ascontiguousarray(whole))
        if cell.writes_in_numpy() or (self._is_whole() and is_on_one_cpu(whole)):
            return self._of(to_host(whole))
        with beside(whole):
            value = (
                cell.read().reshape(self.shape) if self._is_whole() else _READ(whole, self.offset, self.shape)
            )
        if not is_tracing():
            self._seen = (version, value)
        return value

    def adopt(self, value: Any, copy: Any) -> None:
        self._seen = (self._borrowed, copy)

    def writes_in_numpy(self) -> bool:
        return self.cell.writes_in_numpy()

    def can_donate(self) -> bool:
        return False

    def write(self, value: Any, *, fresh: bool = False) -> None:
        cell = self.cell
        on_cpu = cell.writes_in_numpy() and is_on_one_cpu(value)
        with IN_PLACE:
            if self._is_whole():
                with beside(value):
                    cell.write((to_host(value) if on_cpu else value).reshape(cell.shape))
            elif on_cpu:
                self.elements()[...] = to_host(value)
            else:
                with beside(cell.value), Uninterrupted():
                    donate = cell.can_donate()
                    cell.write(_WRITE[donate](cell.borrow(), self.offset, value), fresh=True)

    def elements(self) -> np.ndarray:
        self._seen = (-1, None)
        return self._of(self.cell.elements())

    def window(self, offset: int, shape: Shape) -> "Storage":
        return self.cell.window(self.offset + offset, shape)

    def extent(self) -> tuple[Cell, int, int]:
        return self.cell, self.offset, self.offset + math.prod(self.shape)


Storage = Cell | Window


def apart(value: Any) -> Any:
    """A value to keep. A small NumPy view is copied, or each write would have to copy its large base."""
    if type(value) is np.ndarray and (base := value.base) is not None:
        return value.copy() if 2 * value.nbytes <= getattr(base, "nbytes", 0) else value
    return value


def write_rows(storage: Storage, update: RowUpdate) -> None:
    with IN_PLACE:
        storage.elements()[update.rows] = update.values

"""The mutable memory behind arrays: a `Cell` holds a value, and a `Window` shows a run of a cell."""

import functools
import itertools
import math
import threading
from collections.abc import Callable
from threading import get_ident
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.extend.core import get_opaque_trace_state

from mxjax._core.arrays import Shape, x64_scope
from mxjax._core.errors import MXNetError
from mxjax._core.jax_compat import Tracer, is_tracing

DONATION = threading.RLock()
"""Held from the decision to donate a buffer until its replacement is stored."""
_WORTH_DONATING = 32 * 1024  # bytes; below this, a copy costs less than a second compilation
_WORTH_COPYING = 64 * 1024  # items
_WORTH_COMPILING = 32  # calls


class Cell:
    """An immutable value that writes replace.

    A write may reuse the old buffer (donate it) only while nothing else can hold that buffer:
    `owner` is the thread whose write made it, until someone takes it with `read`.
    """

    __slots__ = ("owner", "trace", "value", "version")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.version = 0
        self.owner: int | None = None
        self.trace = get_opaque_trace_state() if is_tracing() else None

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
        with DONATION:
            self.owner = None
            return self.value

    def borrow(self) -> Any:
        """The value, for a compiled call or a copy that the caller starts at once."""
        value = self.value
        return value if self.owner is None or self.owner == get_ident() else self.read()

    def to_numpy(self) -> np.ndarray:
        return np.array(self.borrow())

    def can_donate(self) -> bool:
        return self.owner == get_ident() and not is_tracing()

    def write(self, value: Any, *, fresh: bool = False) -> None:
        """Replace the value. `fresh` says that nothing else holds the new one."""
        if is_tracing():
            fresh = False
            leaks = any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(value))
            if leaks and (self.trace is None or self.trace != get_opaque_trace_state()):
                raise MXNetError(
                    "cannot write a traced value into an NDArray from outside the JAX transformation; "
                    "pass the array in as an argument, and return it"
                )
        self.value = value
        large = fresh and math.prod(value.shape) * value.dtype.itemsize >= _WORTH_DONATING  # `nbytes` is slow
        self.owner = get_ident() if large and hasattr(type(value), "nbytes") else None
        self.version += 1

    def window(self, offset: int, shape: Shape) -> "Storage":
        """The items from `offset` on, in row-major order, seen in `shape`."""
        return self if shape == self.shape else Window(self, offset, shape)


def read_run(array: jax.Array, offset: Any, shape: Shape) -> jax.Array:
    """The consecutive items from the flat position `offset` on, in `shape`."""
    return lax.dynamic_slice(array.reshape(-1), [offset], [math.prod(shape)]).reshape(shape)


def _write_run(array: jax.Array, offset: Any, items: jax.Array) -> jax.Array:
    return lax.dynamic_update_slice(array.reshape(-1), items.reshape(-1), [offset]).reshape(array.shape)


_READ = jax.jit(read_run, static_argnums=2)
_WRITE: dict[bool, Callable[..., jax.Array]] = {
    False: jax.jit(_write_run),
    True: jax.jit(_write_run, donate_argnums=0),
}


@functools.lru_cache(maxsize=256)
def _is_one_cpu(sharding: Any) -> bool:
    return [device.platform for device in sharding.device_set] == ["cpu"]


def _on_host(value: Any) -> bool:
    return isinstance(value, jax.Array) and not isinstance(value, Tracer) and _is_one_cpu(value.sharding)


@functools.lru_cache(maxsize=1024)
def _reshaper(source: Shape, shape: Shape) -> Callable[[jax.Array], jax.Array]:
    """A function that reshapes on the CPU. NumPy neither compiles nor copies, but each call costs more."""
    calls, is_small = itertools.count(), math.prod(shape) <= _WORTH_COPYING
    compiled = jax.jit(lambda value: value.reshape(shape))

    def reshape(value: jax.Array) -> jax.Array:
        if is_small and next(calls) >= _WORTH_COMPILING:
            return compiled(value)
        return jax.device_put(np.asarray(value).reshape(shape), value.sharding)

    return reshape


def _reshaped(value: Any, shape: Shape) -> Any:
    if _on_host(value) and not is_tracing():
        return _reshaper(value.shape, shape)(value)
    return value.reshape(shape)


class Window:
    """A contiguous part of a cell. It is cut out when first read, and again after each write."""

    __slots__ = ("_seen", "cell", "offset", "shape")

    def __init__(self, cell: Cell, offset: int, shape: Shape) -> None:
        self.cell, self.offset, self.shape = cell, offset, shape
        self._seen: tuple[int, Any] = (-1, None)

    @property
    def dtype(self) -> np.dtype:
        return self.cell.dtype

    @property
    def version(self) -> int:
        return self.cell.version

    def _is_whole(self) -> bool:
        return math.prod(self.shape) == math.prod(self.cell.shape)

    def read(self) -> Any:
        cell = self.cell
        version, value = self._seen
        if version == cell.version:
            return value
        version = cell.version
        with x64_scope(cell.dtype):
            if self._is_whole():
                value = _reshaped(cell.read(), self.shape)
            else:
                value = _READ(cell.read() if is_tracing() else cell.borrow(), self.offset, self.shape)
        if not is_tracing():
            self._seen = (version, value)
        return value

    borrow = read

    def to_numpy(self) -> np.ndarray:
        whole = self.cell.borrow()
        if not _on_host(whole):
            return np.array(self.read())
        items = np.asarray(whole).reshape(-1)[self.offset : self.offset + math.prod(self.shape)]
        return items.reshape(self.shape).copy()

    def can_donate(self) -> bool:
        return False

    def write(self, value: Any, *, fresh: bool = False) -> None:
        cell = self.cell
        with x64_scope(cell.dtype), DONATION:
            if self._is_whole():
                cell.write(_reshaped(value, cell.shape))
            else:
                donate = cell.can_donate()
                whole = cell.value if donate else cell.read()
                cell.write(_WRITE[donate](whole, self.offset, value), fresh=True)

    def window(self, offset: int, shape: Shape) -> "Storage":
        return self.cell.window(self.offset + offset, shape)


Storage = Cell | Window

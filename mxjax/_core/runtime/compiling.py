"""The XLA back end: compiling once, in the right scope, and donating buffers safely."""

import _signal  # the functions of `signal` turn each result into an enum, which takes 20 times as long
import ctypes
import sys
import threading
from collections.abc import Callable
from typing import Any

import jax

from mxjax._core import jax_compat
from mxjax._core.errors import MXNetError
from mxjax._core.runtime import fork
from mxjax.compilation_cache import enable_unless_configured

COMPILING = "compile "
"""How the profiler's event for a first call begins."""
_SIGNALS = sorted(_signal.valid_signals())


class Compiled:
    """A function whose first call compiles. Threads that meet it together wait for one of them to do so."""

    def __init__(self, name: str, function: Callable[..., Any], x64: bool, is_large: bool = False) -> None:
        self._is_large = is_large
        self._name, self._function, self._x64 = name, function, x64
        self._first_call: Any = threading.RLock()

    def __call__(self, *arguments: Any) -> Any:
        fork.require_xla(self._name)
        if (lock := self._first_call) is None:
            return self._run(arguments)
        with lock:
            if self._first_call is not None:
                if not jax_compat.default_is_cpu():
                    enable_unless_configured()
                with jax.profiler.TraceAnnotation(COMPILING + self._name):
                    results = self._run(arguments)
                self._first_call = None
                if self._is_large:
                    _release_free_memory()
                return results
        return self._run(arguments)

    def _run(self, arguments: tuple[Any, ...]) -> Any:
        if jax_compat.uses_next_scan():
            with jax_compat.classic_scan_and_remat():
                return self._run(arguments)
        try:
            if not self._x64:
                return self._function(*arguments)
            with jax.enable_x64(True):
                return self._function(*arguments)
        except jax.errors.JaxRuntimeError as error:
            raise MXNetError(f"XLA could not run {self._name}: {error}") from error


def _release_free_memory() -> None:
    """glibc would keep the hundreds of megabytes that the compiler's threads have used and freed."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class Uninterrupted:
    """Holds signals back for a `with` block, and handles them at its end.

    A donated buffer is gone once its call starts, so Ctrl-C must wait until the result has been stored.
    """

    def __enter__(self) -> None:
        self._handlers: dict[int, Any] = {}
        self._pending: list[tuple[int, Any]] | None = None
        if threading.current_thread() is threading.main_thread():  # the only one that handles signals
            for number, handler in zip(_SIGNALS, map(_signal.getsignal, _SIGNALS)):
                if callable(handler):
                    self._handlers[number] = handler
                    _signal.signal(number, self._handle)
        self._pending = []

    def _handle(self, number: int, frame: Any) -> None:
        if self._pending is not None:
            self._pending.append((number, frame))
        else:  # it came while the handlers were being exchanged
            self._restore()
            self._handlers[number](number, frame)

    def _restore(self) -> None:
        for number, handler in self._handlers.items():
            _signal.signal(number, handler)

    def __exit__(self, *exception: object) -> None:
        pending, self._pending = self._pending, None
        self._restore()
        for number, frame in pending or ():
            self._handlers[number](number, frame)

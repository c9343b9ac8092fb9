"""Where samplers get their keys: the global seed, or a key that the user has put in scope."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.arrays import fold_in, require_key
from mxjax._core.errors import MXNetError
from mxjax._core.jax_compat import is_tracing
from mxjax._core.runtime.devices import working_on
from mxjax.base import BadValueError
from mxjax.context import Context, as_context


class _Streams:
    """A stream of keys for each GPU, and one that all CPU contexts share. Drawing compiles nothing."""

    def __init__(self, seed_state: int) -> None:
        self.seed_state = seed_state
        self.by_device: dict[int, np.random.Generator] = {}

    @staticmethod
    def device(ctx: Context) -> int:
        return 1 + ctx.device_id if ctx.device_type == "gpu" else 0

    def draw(self, ctx: Context) -> np.ndarray:
        device = self.device(ctx)
        if device not in self.by_device:
            self.by_device.setdefault(device, np.random.default_rng([self.seed_state, device]))
        return np.array([self.by_device[device].bit_generator.random_raw()], np.uint64).view(np.uint32)


class _Scope(threading.local):
    source: tuple[Any, Iterator[int]] | None = None
    """The user's key, and the count of draws from it."""


_streams = _Streams(0)
_scope = _Scope()


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Restart the random numbers of all threads. They differ from MXNet's for the same seed.

    Seeded together, devices get different numbers. Devices that are seeded one by one with `ctx`
    get the same numbers from the same seed.
    """
    global _streams
    if not isinstance(seed_state, int | np.integer):
        raise BadValueError(f"seed_state must be an integer, not {seed_state!r}")
    state = int(seed_state) % 2**64
    if ctx == "all":
        _streams = _Streams(state)
    else:
        _streams.by_device[_Streams.device(as_context(ctx))] = np.random.default_rng([state, 0])


@contextlib.contextmanager
def using_key(key: jax.Array) -> Iterator[None]:
    """Draw from a JAX key, in place of the global seed, inside a `with` block.

    Samplers and dropout need this under `jax.jit`, `vmap` or `grad`.
    """
    require_key(key)
    data: Any = key
    if not is_tracing() and (jax_compat.is_threefry(key) or key.dtype == np.uint32):
        # On the host, NumPy and every device can draw from it.
        data = np.asarray(key if key.dtype == np.uint32 else jax.random.key_data(key))
    outer, _scope.source = _scope.source, (data, itertools.count())
    try:
        yield
    finally:
        _scope.source = outer


@contextlib.contextmanager
def without_keys(message: str) -> Iterator[None]:
    """A scope in which any draw raises `message`."""

    def refuse() -> int:
        raise MXNetError(message)

    outer, _scope.source = _scope.source, (None, iter(refuse, None))
    try:
        yield
    finally:
        _scope.source = outer


def next_key_data(ctx: Context) -> Any:
    """The next key in the cheapest form to pass into a compiled function, which calls `as_key` on it."""
    if _scope.source:
        key, draws = _scope.source
        if type(key) is np.ndarray or is_tracing():
            return fold_in(key, next(draws))
        with working_on(ctx.jax_device):
            return fold_in(jax.device_put(key, ctx.jax_device), next(draws))
    if is_tracing():
        raise MXNetError(
            "cannot draw from the global seed under a JAX transformation, as every call would get the same "
            "numbers; pass a key in, and draw inside `with mx.random.using_key(key):`"
        )
    return _streams.draw(ctx)


def next_generator(ctx: Context) -> np.random.Generator:
    """NumPy's random numbers from the next key, for work that is done on the host."""
    key = next_key_data(ctx)
    return np.random.default_rng(key if isinstance(key, np.ndarray) else np.asarray(jax.random.key_data(key)))

"""MXNet's hints for batching small operators. They change no result, and JAX schedules by itself."""

import contextlib
import threading
from collections.abc import Iterator

__all__ = ["bulk", "set_bulk_size"]

_state = threading.local()


def set_bulk_size(size: int) -> int:
    """Note a new bulk size for this thread, and return the one before."""
    previous, _state.size = getattr(_state, "size", 0), size
    return previous


@contextlib.contextmanager
def bulk(size: int) -> Iterator[None]:
    """Set the bulk size for a `with` block. To fuse operators, use `jax.jit` or `hybridize`."""
    previous = set_bulk_size(size)
    try:
        yield
    finally:
        set_bulk_size(previous)

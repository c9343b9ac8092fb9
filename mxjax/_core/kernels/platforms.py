"""The choice between a kernel's form for the CPU and XLA's plain one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array

for_cpu = jax_compat.traced_scope(None)
"""Whether the code being traced will be compiled for the CPU, or None where that is not known.

A branch by platform is resolved only at lowering. Until then a forward pass keeps what the gradients of
both branches need, which costs memory when forward and backward are separate programs.
"""

is_plain = jax_compat.traced_scope(False)
"""Whether the code is being traced inside `plain_lax`."""


def by_platform(*arrays: Array, cpu: Callable[..., Array], default: Callable[..., Array]) -> Array:
    if for_cpu.value is None:
        return lax.platform_dependent(*arrays, cpu=cpu, default=default)
    return (cpu if for_cpu.value else default)(*arrays)


@contextmanager
def plain_lax() -> Iterator[None]:
    """Trace only what other converters of JAX programs take: no branch by platform, and no barrier."""
    with for_cpu(False), is_plain(True):
        yield

"""The choice between a kernel's plain form and one for the CPU, or for accelerators."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array
from mxjax._core.scopes import accelerator_forms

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


def on_accelerators(*arrays: Any, form: Callable[..., Any], default: Callable[..., Any]) -> Any:
    """`form` on GPUs and TPUs. The CPU, the interpreter and the exporters get `default`, the definition."""

    def branch(is_form: bool, *arrays: Any) -> Any:
        with accelerator_forms(is_form):  # so that the choices inside trace one side each
            return (form if is_form else default)(*arrays)

    if accelerator_forms.value is not None or for_cpu.value or is_plain.value:
        return (form if accelerator_forms.value else default)(*arrays)
    forms = dict.fromkeys(("cuda", "rocm", "tpu"), functools.partial(branch, True))
    return lax.platform_dependent(*arrays, default=functools.partial(branch, False), **forms)

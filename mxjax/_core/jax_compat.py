"""All that depends on JAX's version, or on its experimental and extension modules."""

import functools
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.extend.core import get_opaque_trace_state

__all__ = ["Tracer"]

# Tracing

trace_state = get_opaque_trace_state
"""A token that is equal for code that runs under the very same transformation."""


def outside_traces() -> AbstractContextManager[Any]:
    """A scope whose code runs at once, even if its caller is being traced."""
    return jax.core.eval_context()


with outside_traces():
    _NO_TRACE = trace_state()


def is_tracing() -> bool:
    """Whether the caller runs under `jax.jit`, `vmap`, `grad` or another transformation."""
    return not _NO_TRACE.__eq__(trace_state())


def traced_scope(default: Any) -> Any:
    """A per-thread setting that is part of `jit`'s cache key: `with scope(x):` sets `scope.value`."""
    return jax.make_user_context(default)


@jax.tree_util.register_static
class _Token:
    pass


scopes_token = jax.jit(lambda: _Token())
"""The same object for as long as the scopes that `jit` heeds, JAX's and ours, are the same."""


def inner_equations(primitive: str, parameters: dict[str, Any]) -> Sequence[Any] | None:
    """The equations inside a `jit` or `custom_jvp` call, or None for another primitive."""
    name = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}.get(primitive)
    return name and parameters[name].eqns


# Settings and the compiler


def x64_is_on() -> bool:
    return jax.enable_x64.value


def matmul_precision() -> str | None:
    """The user's `jax_default_matmul_precision`."""
    return jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]


def keeps_remat_barriers() -> bool:
    """Whether XLA's CPU back end orders its steps before it drops the barrier of a `jax.checkpoint`."""
    return jax.__version_info__ >= (0, 11, 1)


@functools.cache
def accepts_option(name: str, value: Any) -> bool:
    """Whether the installed XLA has this compiler option."""
    try:
        jax.jit(lambda x: x, compiler_options={name: value}).lower(np.float32(0)).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


@functools.cache
def sharding_on(device: Any) -> Any:
    """The sharding of an array on one device. JAX's versions differ in how to construct it."""
    with outside_traces():
        return jax.device_put(np.float32(0), device).sharding


# jax.experimental.sparse, which is imported on first use, for a quick start


def is_bcoo(value: Any) -> bool:
    module = sys.modules.get("jax.experimental.sparse")
    return module is not None and isinstance(value, module.BCOO)


def bcoo_view(values: jax.Array, positions: Sequence[jax.Array], shape: Sequence[int]) -> Any:
    """A `BCOO` of values at sorted, unique positions. It ignores the positions that are out of range."""
    from jax.experimental.sparse import BCOO

    return BCOO((values, jnp.stack(positions, -1)), shape=shape, indices_sorted=True, unique_indices=True)


def bcoo_dot(matrix: Any, axis: int, dense: jax.Array) -> Any:
    """Contract one axis of a `BCOO` with the first axis of `dense`."""
    from jax.experimental.sparse import bcoo_dot_general

    return bcoo_dot_general(matrix, dense, dimension_numbers=(((axis,), (0,)), ((), ())))

"""The scopes that reach operators: two that `mxjax.amp` enters, that of `mx.np_shape`, and one for kernels.

Each of these is per thread and part of `jit`'s cache key, so a function is traced again for another value.
"""

import threading
from dataclasses import dataclass

import jax

from mxjax._core import jax_compat

input_casts = jax_compat.traced_scope(None)
"""None, or a function from an operator, its settings and its inputs to the inputs that it gets."""

loss_scale = jax_compat.traced_scope(None)
"""None, a number or a `Traced`: what the loss is multiplied by."""

numpy_shapes = jax_compat.traced_scope(False)
"""Whether a length of 0 and the shape () mean what they say. In MXNet's classic shapes they mean unknown."""

accelerator_forms = jax_compat.traced_scope(None)
"""Whether kernels take their forms for GPUs and TPUs, or None to leave that to the platform."""


class _Switch(threading.local):
    value = False


numpy_arrays = _Switch()
"""Whether Gluon and `mx.image` make `mx.np` arrays in this thread. It reaches no operator."""


@dataclass(frozen=True, eq=False)
class Traced:
    """A tracer as a cache key. It equals only itself, so no later trace reuses code that captured it."""

    value: jax.Array


def loss_scaled(gradient: jax.Array) -> jax.Array:
    """Scale a gradient that an operator starts by itself, and that a scaled cotangent cannot reach."""
    scale = loss_scale.value
    if scale is None:
        return gradient
    return (gradient * (scale.value if isinstance(scale, Traced) else scale)).astype(gradient.dtype)

"""Rounding to a narrower float that the compiler cannot take back."""

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.kernels.platforms import on_accelerators


@jax.jit
def kept(rounded: Array) -> Array:
    """The result of a narrowing cast, which XLA's GPU compiler would drop if a widening one followed."""

    def parted(x: Array) -> Array:
        # A choice that XLA cannot make parts the two. Unlike a barrier on `x`, it fuses with its neighbours.
        return jnp.where(lax.optimization_barrier(jnp.bool_(True)), x, 0)

    return on_accelerators(rounded, form=parted, default=lambda x: x)

"""Correctly rounded division, and the mean that rests on it.

XLA turns `x / y` into `x * (1 / y)` if `y` is a constant, and in JAX 0.10 whenever `y` is broadcast. That
rounds twice: 61 / 61 falls short of 1, and its floor is 0. On a GPU, XLA's division of float32 is itself
only good to 2 ulp.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_derivatives import SymbolicZero

from mxjax._core.arrays import Array, Shape
from mxjax._core.jax_compat import traced_when_lowered
from mxjax._core.kernels.platforms import is_plain, on_accelerators
from mxjax._core.kernels.rounding import kept
from mxjax._core.kernels.softfloat import rounded_quotient
from mxjax._core.kernels.varying import vary_like


def divide(dividend: Array, divisor: Any) -> Array:
    """Compute `dividend / divisor` for floats, with broadcasting, in the dtype of `dividend`."""
    return _quotient(dividend, jnp.asarray(divisor, dividend.dtype))


def average(data: Array, axes: Shape, *, keepdims: bool = False) -> Array:
    """Compute the mean of float32 or float64 `data` over `axes`."""
    return divide(data.sum(axes, keepdims=keepdims), math.prod(data.shape[axis] for axis in axes))


@jax.custom_jvp
@jax.jit
def _quotient(a: Array, b: Array) -> Array:
    if a.dtype == jnp.float64:  # which a GPU divides exactly
        return _plain_quotient(a, b)
    return on_accelerators(a, b, form=_exact_quotient, default=_plain_quotient)


def _through_float64(a: Array, b: Array) -> Array:
    """No normal quotient is near enough to a tie for two roundings in float64 to matter.

    LLVM would narrow a plain division back to float32.
    """
    with jax.enable_x64(True):
        x, y = a.astype(jnp.float64), b.astype(jnp.float64)
        return kept((x * (1 / y)).astype(jnp.float32)).astype(a.dtype)


_exact_quotient = traced_when_lowered("exact_quotient", _through_float64, tpu=rounded_quotient)


def _plain_quotient(a: Array, b: Array) -> Array:
    # A swap that never happens hides both operands from XLA's rewrites. Unlike a barrier on the
    # operands themselves, it fuses with its neighbours, and a broadcast cannot be moved past it.
    # Where no barrier is wanted, it swaps only operands whose quotient is NaN either way.
    swap = (a != a) | (b != b) if is_plain.value else lax.optimization_barrier(jnp.bool_(False))
    return jnp.where(swap, b, a) / jnp.where(swap, a, b)


def _quotient_jvp(primals: tuple[Array, Array], tangents: tuple[Any, Any]) -> tuple[Array, Array]:
    """The plain derivative, for which a backward pass keeps no broadcast copy of the divisor."""
    (a, b), (da, db), quotient = primals, tangents, _quotient(*primals)
    terms = [] if isinstance(da, SymbolicZero) else [da / b]
    terms += [] if isinstance(db, SymbolicZero) else [-db * a * b**-2]
    return quotient, jnp.broadcast_to(sum(terms[1:], terms[0]), quotient.shape)


_quotient.defjvp(_quotient_jvp, symbolic_zeros=True)


@jax.custom_jvp
def remainder(a: Array, b: Array) -> Array:
    """`jnp.mod` for floats of one dtype. Its slope along `b` is the floor of an exact quotient."""
    return jnp.mod(a, b)


def _remainder_jvp(primals: tuple[Array, Array], tangents: tuple[Any, Any]) -> tuple[Array, Array]:
    (da, db), result = tangents, remainder(*primals)
    terms = [] if isinstance(da, SymbolicZero) else [da]
    terms += [] if isinstance(db, SymbolicZero) else [-db * jnp.floor(divide(*lax.stop_gradient(primals)))]
    return result, vary_like(jnp.broadcast_to(sum(terms[1:], terms[0]), result.shape), result)


remainder.defjvp(_remainder_jvp, symbolic_zeros=True)

"""IEEE 754 division of float32, for a TPU, which promises no such division and has no float64.

A product with a reciprocal estimates the quotient's digits. Their remainder, exact in integers, decides.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array

_FRACTION, _BIAS, _INFINITY = 23, 127, 0x7F800000


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(x, jnp.int32)


def _unpack(magnitude: Array) -> tuple[Array, Array]:
    """A significand in [2**23, 2**24) and its biased exponent, which is under 1 for a subnormal number."""
    exponent = jnp.maximum(magnitude >> _FRACTION, 1)
    significand = magnitude - ((exponent - 1) << _FRACTION)
    shift = lax.clz(significand) - 8
    return significand << shift, exponent - shift


def _reciprocal(significand: Array) -> Array:
    """`1 / significand` to a few ulp, by Newton's method from a line that is within 1 / 17 of it."""
    x = significand.astype(jnp.float32) * 2.0**-_FRACTION
    estimate = 24 / 17 - 8 / 17 * x
    for _ in range(3):
        estimate *= 2 - x * estimate
    return estimate * 2.0**-_FRACTION


def _digits(top: Array, bottom: Array) -> Array:
    """25 bits of `top / bottom`, which is in [1, 2), and then one that is set if there are more."""
    inverse = _reciprocal(bottom)
    digits = (top.astype(jnp.float32) * inverse * 2.0**24).astype(jnp.int32)
    rest = (top << 24) - digits * bottom  # both terms wrap around, but their difference is small
    correction = jnp.round(rest.astype(jnp.float32) * inverse).astype(jnp.int32)
    rest -= correction * bottom
    return 2 * (digits + correction) + jnp.sign(rest)


def _pack(digits: Array, exponent: Array) -> Array:
    """The bits of the nearest float, with ties to even."""
    dropped = jnp.clip(3 - exponent, 2, 27)
    rounded = (digits + (1 << (dropped - 1)) - 1 + ((digits >> dropped) & 1)) >> dropped
    return jnp.minimum(((jnp.clip(exponent, 1, 255) - 1) << _FRACTION) + rounded, _INFINITY)


def rounded_quotient(a: Array, b: Array) -> Array:
    """`a / b`, correctly rounded, for floats of one rank and up to 32 bits."""
    x, y = a.astype(jnp.float32), b.astype(jnp.float32)
    above, below = _bits(x) & 0x7FFFFFFF, _bits(y) & 0x7FFFFFFF
    (top, top_exponent), (bottom, bottom_exponent) = _unpack(above), _unpack(below)
    doubled = (top < bottom).astype(jnp.int32)
    bits = _pack(_digits(top << doubled, bottom), top_exponent - bottom_exponent - doubled + _BIAS)
    bits = jnp.where((above == 0) | (below == _INFINITY), 0, bits)
    bits = jnp.where((below == 0) | (above == _INFINITY), _INFINITY, bits)
    is_nan = (jnp.maximum(above, below) > _INFINITY) | (
        (above == below) & ((above == 0) | (above == _INFINITY))
    )
    bits = jnp.where(is_nan, 0x7FC00000, bits | ((_bits(x) ^ _bits(y)) & np.int32(-(2**31))))
    # A narrower dtype has under half the digits, so a second rounding does no harm.
    return lax.bitcast_convert_type(bits, jnp.float32).astype(a.dtype)

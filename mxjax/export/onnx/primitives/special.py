"""Functions that ONNX lacks, in terms of those that it has."""

import math

import jax.numpy as jnp
from jax.scipy.special import ndtri

from mxjax._core.arrays import Array, wide_float
from mxjax.export.onnx.jaxprs import defined_in_jax

_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_STIRLING_FROM = 10


@defined_in_jax("log1p")
def _log1p(x: Array) -> Array:
    """The ratio makes up for the rounding of `1 + x`. The product keeps -0.0, which `Where` may not."""
    rounded = 1 + x
    return x * jnp.where((rounded == 1) | (x == jnp.inf), 1, jnp.log(rounded) / (rounded - 1))


@defined_in_jax("expm1")
def _expm1(x: Array) -> Array:
    power = jnp.exp(x)
    return jnp.where(jnp.abs(x) < 0.5, jnp.tanh(x / 2) * (power + 1), power - 1)


@defined_in_jax("cbrt")
def _cbrt(x: Array) -> Array:
    """A step of Newton's method makes up for the rounding of a third."""
    root = jnp.sign(x) * jnp.abs(x) ** (1 / 3)
    return jnp.where(jnp.isfinite(x) & (x != 0), root - (root - x / (root * root)) / 3, x)


@defined_in_jax("atan2")
def _atan2(y: Array, x: Array) -> Array:
    ratio = jnp.where(y == 0, y * jnp.sign(1 / x), y / x)
    ratio = jnp.where(jnp.isinf(x) & jnp.isinf(y), jnp.sign(x) * jnp.sign(y), ratio)
    angle = jnp.arctan(jnp.where(jnp.isinf(x) & (y == 0), y, ratio))
    turned = angle + jnp.where((y < 0) | (1 / y < 0), -math.pi, math.pi).astype(angle.dtype)
    return jnp.where((x < 0) | (1 / x < 0), turned, angle)


@defined_in_jax("erf_inv")
def _erf_inv(x: Array) -> Array:
    x = x.astype(wide_float(x.dtype))
    series = math.sqrt(math.pi) / 2 * x * (1 + x * x * (math.pi / 12 + x * x * (7 * math.pi**2 / 480)))
    tail = -jnp.sign(x) * ndtri((1 - jnp.abs(x)) / 2) / math.sqrt(2)
    return jnp.where(jnp.abs(x) < 0.01, series, jnp.where(jnp.abs(x) > 1, jnp.nan, tail))


@defined_in_jax("lgamma")
def _lgamma(x: Array) -> Array:
    """Stirling's series, after a shift to where it converges. Terms cancel, so it runs in float64."""
    x = x.astype(jnp.float64)
    positive = jnp.where(x < 0.5, 1 - x, x)
    is_small = positive < _STIRLING_FROM
    skipped = jnp.where(is_small, math.prod(positive + i for i in range(_STIRLING_FROM)), 1)
    z = jnp.where(is_small, positive + _STIRLING_FROM, positive)
    series = sum(term / z ** (2 * i + 1) for i, term in enumerate(_STIRLING))
    direct = (z - 0.5) * jnp.log(z) - z + math.log(2 * math.pi) / 2 + series - jnp.log(skipped)
    reflected = math.log(math.pi) - jnp.log(jnp.abs(jnp.sin(math.pi * (x - jnp.round(x))))) - direct
    return jnp.where(jnp.isinf(x), jnp.inf, jnp.where(x < 0.5, reflected, direct))


@defined_in_jax("polynomial")
def _polynomial(x: Array, *coefficients: Array) -> Array:
    total = coefficients[-1] + jnp.zeros_like(x)
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total

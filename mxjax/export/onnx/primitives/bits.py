"""Logic, shifts, and the bits of floats."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, is_float
from mxjax._core.interpreter.rules import supported
from mxjax.export.onnx.builder import Builder, Tensor
from mxjax.export.onnx.jaxprs import defined_in_jax
from mxjax.export.onnx.rules import primitive


def _logic(op_type: str, g: Builder, *operands: Tensor) -> Tensor:
    return g.elementwise(op_type if operands[0].dtype == bool else f"Bitwise{op_type}", *operands)


for _name in ("and", "or", "xor", "not"):
    primitive(_name)(functools.partial(_logic, _name.capitalize()))


def _shift(direction: str, g: Builder, x: Tensor, count: Tensor) -> Tensor:
    """ONNX shifts only unsigned integers, and by less than their width."""
    unsigned, width = np.dtype(f"u{x.dtype.itemsize}"), 8 * x.dtype.itemsize
    bits, count = (g.cast(g.cast(y, unsigned), f"u{max(unsigned.itemsize, 4)}") for y in (x, count))
    shifted = g.cast(g.elementwise("BitShift", bits, count, direction=direction), x.dtype)
    if count.value is not None and (count.value < width).all():
        return shifted
    return g.where(g.compare("Less", count, width), shifted, 0)


primitive("shift_left")(functools.partial(_shift, "LEFT"))
primitive("shift_right_logical")(functools.partial(_shift, "RIGHT"))


@defined_in_jax("shift_right_arithmetic")
def _shift_with_sign(x: Array, count: Array) -> Array:
    flip = jnp.where(x.astype(f"i{x.dtype.itemsize}") < 0, ~jnp.zeros_like(x), jnp.zeros_like(x))
    return lax.shift_right_logical(x ^ flip, count) ^ flip


@defined_in_jax("bitcast_convert_type")
def _bitcast(x: Array, *, result: Any) -> Array:
    """By arithmetic in float64, as opset 18 cannot reinterpret bits. Every NaN has the same bits."""
    supported(x.dtype.itemsize == result.dtype.itemsize, "a bit cast to another width")
    bits = _bits_of(x) if is_float(x) else x.astype(f"i{x.dtype.itemsize}").astype(jnp.int64)
    return _float_of(bits, result.dtype) if is_float(result) else bits.astype(result.dtype)


def _bits_of(x: Array) -> Array:
    """A float's bits, as a signed integer."""
    kind, wide = jnp.finfo(x.dtype), x.astype(jnp.float64)
    size = jnp.where(jnp.isfinite(wide), jnp.abs(wide), 0)
    exponent = jnp.clip(jnp.floor(jnp.log2(size)), kind.minexp, kind.maxexp - 1)
    exponent += (size >= 2 * 2.0**exponent).astype(size.dtype) - (size < 2.0**exponent).astype(size.dtype)
    exponent = jnp.maximum(exponent, kind.minexp)
    # The mantissa's leading one adds 1 to the exponent's field, which a subnormal number then leaves at 0.
    mantissa = (size / 2.0**exponent * 2.0**kind.nmant).astype(jnp.int64)
    bits = (exponent - kind.minexp).astype(jnp.int64) * 2**kind.nmant + mantissa
    infinity = (2**kind.nexp - 1) * 2**kind.nmant
    bits = jnp.where(jnp.isnan(wide), infinity + 2 ** (kind.nmant - 1), bits)
    bits = jnp.where(jnp.isinf(wide), infinity, bits)
    return jnp.where((wide < 0) | (1 / wide < 0), bits + -(2 ** (kind.bits - 1)), bits)


def _float_of(bits: Array, dtype: np.dtype) -> Array:
    kind = jnp.finfo(dtype)
    field = lax.shift_right_logical(bits, jnp.int64(kind.nmant)) & (2**kind.nexp - 1)
    fraction = (bits & (2**kind.nmant - 1)).astype(jnp.float64) / 2.0**kind.nmant
    exponent = (jnp.maximum(field, 1) + (kind.minexp - 1)).astype(jnp.float64)
    size = (fraction + (field > 0).astype(jnp.float64)) * 2.0**exponent
    size = jnp.where(field == 2**kind.nexp - 1, jnp.where(fraction > 0, jnp.nan, jnp.inf), size)
    return (size * jnp.where(bits < 0, -1.0, 1.0)).astype(dtype)


@defined_in_jax("nextafter")
def _next_after(x: Array, towards: Array) -> Array:
    bits = _bits_of(jnp.where(x == 0, jnp.sign(towards) * 0, x))
    moved = _float_of(bits + jnp.where((x == 0) | ((towards > x) == (x > 0)), 1, -1), x.dtype)
    return jnp.where((x < towards) | (x > towards), moved, jnp.where(x == towards, towards, jnp.nan))

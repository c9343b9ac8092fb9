"""Arithmetic, comparisons and casts."""

import functools
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import is_float
from mxjax._core.interpreter.rules import supported
from mxjax.export.onnx.builder import FLOAT32, Builder, Tensor
from mxjax.export.onnx.rules import primitive

_SAME_NAME = "abs acos acosh add asin asinh atan atanh ceil cos cosh erf exp floor log max min neg sin sinh"
_DIRECT = {
    **{name: name.capitalize() for name in f"{_SAME_NAME} sqrt sub tan tanh".split()},
    "add_any": "Add",
    "logistic": "Sigmoid",
}
_COMPARISONS = {"eq": "Equal", "ge": "GreaterOrEqual", "gt": "Greater", "le": "LessOrEqual", "lt": "Less"}


def is_nan(g: Builder, x: Tensor) -> Tensor:
    return g.compare("IsNaN", x)


def _direct(op_type: str, g: Builder, *operands: Tensor) -> Tensor:
    return g.elementwise(op_type, *operands)


def _comparison(op_type: str, g: Builder, a: Tensor, b: Tensor) -> Tensor:
    return g.compare(op_type, a, b)


for _table, _rule in ((_DIRECT, _direct), (_COMPARISONS, _comparison)):
    for _name, _op_type in _table.items():
        primitive(_name)(functools.partial(_rule, _op_type))


@primitive("mul")
def _mul(g: Builder, a: Tensor, b: Tensor, *, result: Any) -> Tensor:
    return g.elementwise("Mul", g.cast(a, result.dtype), g.cast(b, result.dtype))


@primitive("pow")
def _pow(g: Builder, base: Tensor, exponent: Tensor) -> Tensor:
    return g.elementwise("Pow", base, g.cast(exponent, base.dtype))


@primitive("ne")
def _ne(g: Builder, a: Tensor, b: Tensor) -> Tensor:
    return is_nan(g, a) if a is b and is_float(a) else g.elementwise("Not", g.compare("Equal", a, b))


@primitive("lt_to")
def _less_in_total_order(g: Builder, a: Tensor, b: Tensor) -> Tensor:
    """NaN is the largest value."""
    less = g.compare("Less", a, b)
    if not is_float(a):
        return less
    return g.elementwise("Or", less, g.elementwise("And", is_nan(g, b), g.compare("Equal", a, a)))


@primitive("le_to")
def _at_most_in_total_order(g: Builder, a: Tensor, b: Tensor) -> Tensor:
    return g.elementwise("Not", _less_in_total_order(g, b, a))


@primitive("is_finite")
def _is_finite(g: Builder, x: Tensor) -> Tensor:
    return g.compare("Less", g.elementwise("Abs", x), np.inf)


@primitive("sign")
def _sign(g: Builder, x: Tensor) -> Tensor:
    sign = g.elementwise("Sign", x)
    return g.where(is_nan(g, x), x, sign) if is_float(x) else sign


@primitive("div")
def _div(g: Builder, a: Tensor, b: Tensor) -> Tensor:
    known = (b.compact or b).value
    if is_float(a) or (known is not None and (known > 0).all()):
        return g.elementwise("Div", a, b)
    # XLA defines what would end a runtime's process: x / 0 is -1, and the lowest integer / -1 wraps around.
    by_zero, by_minus_one = g.compare("Equal", b, 0), g.compare("Equal", b, -1)
    if a.dtype.kind == "u":
        return g.where(by_zero, -1, g.elementwise("Div", a, g.where(by_zero, 1, b)))
    quotient = g.elementwise("Div", a, g.where(g.elementwise("Or", by_zero, by_minus_one), 1, b))
    return g.where(by_zero, -1, g.where(by_minus_one, g.elementwise("Neg", a), quotient))


@primitive("rem")
def _rem(g: Builder, a: Tensor, b: Tensor) -> Tensor:
    if is_float(a):
        return g.elementwise("Mod", a, b, fmod=1)
    return g.elementwise("Sub", a, g.elementwise("Mul", _div(g, a, b), b))


@primitive("square")
def _square(g: Builder, x: Tensor) -> Tensor:
    return g.elementwise("Mul", x, x)


@primitive("integer_pow")
def _integer_pow(g: Builder, x: Tensor, *, y: int) -> Tensor:
    if y < 0:
        return g.elementwise("Reciprocal", _integer_pow(g, x, y=-y))
    if y < 2:
        return x if y else g.full(x.shape, 1, x.dtype)
    even = _integer_pow(g, _square(g, x), y=y // 2)
    return g.elementwise("Mul", even, x) if y % 2 else even


@primitive("rsqrt")
def _rsqrt(g: Builder, x: Tensor) -> Tensor:
    return g.elementwise("Reciprocal", g.elementwise("Sqrt", x))


@primitive("exp2")
def _exp2(g: Builder, x: Tensor) -> Tensor:
    return g.elementwise("Pow", 2, x)


@primitive("log2")
def _log2(g: Builder, x: Tensor) -> Tensor:
    return g.elementwise("Div", g.elementwise("Log", x), math.log(2))


@primitive("round")
def _round(g: Builder, x: Tensor, *, rounding_method: lax.RoundingMethod) -> Tensor:
    even = g.elementwise("Round", x)
    if rounding_method == lax.RoundingMethod.TO_NEAREST_EVEN:
        return even
    is_tie = g.compare("Equal", g.elementwise("Abs", g.elementwise("Sub", x, even)), 0.5)
    return g.where(is_tie, g.elementwise("Add", x, g.elementwise("Mul", g.elementwise("Sign", x), 0.5)), even)


@primitive("clamp")
def _clamp(g: Builder, low: Tensor, x: Tensor, high: Tensor) -> Tensor:
    return g.elementwise("Min", g.elementwise("Max", x, low), high)


@primitive("select_n")
def _select(g: Builder, which: Tensor, *cases: Tensor) -> Tensor:
    chosen = cases[0]
    for i, case in enumerate(cases[1:], 1):
        chosen = g.where(which if which.dtype == bool else g.compare("Equal", which, i), case, chosen)
    return g.expand(chosen, cases[0].shape)


@primitive("convert_element_type")
def _convert(g: Builder, x: Tensor, *, result: Any) -> Tensor:
    """In XLA a float saturates and NaN gives 0, where ONNX defines neither."""
    if not is_float(x) or result.dtype.kind not in "iu":
        return g.cast(x, result.dtype)
    x, limits = g.cast(x, jnp.promote_types(x.dtype, FLOAT32)), np.iinfo(result.dtype)
    high = x.dtype.type(limits.max)
    high = high if int(high) <= limits.max else np.nextafter(high, x.dtype.type(0))
    if x.value is not None:
        return g.constant(np.clip(np.nan_to_num(x.value), limits.min, high), result.dtype)
    return g.cast(g.clip(g.where(is_nan(g, x), 0, x), limits.min, high), result.dtype)


@primitive("reduce_precision")
def _reduce_precision(g: Builder, x: Tensor, *, exponent_bits: int, mantissa_bits: int) -> Tensor:
    narrow = {(5, 10): jnp.float16, (8, 7): jnp.bfloat16, (8, 23): jnp.float32, (11, 52): jnp.float64}
    supported((exponent_bits, mantissa_bits) in narrow, "floats of an unusual width")
    return g.cast(g.cast(x, narrow[exponent_bits, mantissa_bits]), x.dtype)


@primitive("dim_as_value")
def _length(g: Builder, *, dim: Any) -> Tensor:
    return g.scalar(dim)

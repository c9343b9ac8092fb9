"""Elementwise primitives."""

import functools
from typing import Any

import ml_dtypes
import numpy as np
from jax import lax

from mxjax._core import threefry
from mxjax._core.interpreter.rules import HALVES, Kernel, UnsupportedError, builder, kernel, supported


def _by_kind(name: str, widens: bool = True, **kernels: Kernel) -> None:
    """Register a kernel for each group of dtype kinds. bfloat16, unless it is widened, has the kind V."""

    @builder(name, elementwise=True, widens=widens)
    def build(*, operand_dtype: np.dtype, result_dtype: np.dtype) -> Kernel:
        supported(name != "mul" or operand_dtype == result_dtype, "a product with another dtype")
        for kinds, function in kernels.items():
            if operand_dtype.kind in kinds:
                return function
        raise UnsupportedError(f"{name} of {operand_dtype}")


def _special(name: str, function: str) -> None:
    @builder(name, elementwise=True, widens=True)
    def build() -> Kernel:
        import scipy.special

        return getattr(scipy.special, function)


def total_order(x: Any) -> Any:
    """Integers that are ordered as XLA orders floats: -NaN, -inf, ..., -0, 0, ..., inf, NaN."""
    if x.dtype.kind != "f":
        return x
    bits = x.view(f"i{x.itemsize}")
    return bits ^ ((bits >> (8 * x.itemsize - 1)) & np.iinfo(bits.dtype).max)


def _divide_integers(x: Any, y: Any) -> Any:
    """Round towards zero. Division by zero sets every bit."""
    quotient = (x - np.fmod(x, y)) // y
    return quotient if y.all() else np.where(y == 0, ~y, quotient)


def _integer_remainder(x: Any, y: Any) -> Any:
    return np.fmod(x, y) if y.all() else np.where(y == 0, x, np.fmod(x, y))


def _shift_as(kind: str, x: Any, y: Any) -> Any:
    dtype = f"{kind}{x.itemsize}"
    return np.right_shift(x.view(dtype), y.view(dtype)).view(x.dtype)


def _erf_inv(x: Any) -> Any:
    if x.dtype == np.float32:
        return threefry.erf_inv(np.asarray(x))
    import scipy.special

    return scipy.special.erfinv(x)


def _lgamma(x: Any) -> Any:
    import scipy.special

    return np.where(np.isinf(x), np.inf, scipy.special.gammaln(x))


def _polygamma(order: Any, x: Any) -> Any:
    import scipy.special

    return scipy.special.polygamma(order, x).astype(x.dtype)


def _complex(real: Any, imaginary: Any) -> Any:
    result = np.empty(np.broadcast(real, imaginary).shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imaginary
    return result


_function: Any
for _name, _function in {
    **{"add": np.add, "add_any": np.add, "sub": np.subtract, "mul": np.multiply, "neg": np.negative},
    **{"abs": np.absolute, "square": np.square, "eq": np.equal, "ne": np.not_equal},
}.items():
    _by_kind(_name, False, biufcV=_function)
for _name, _function in {
    **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
    **{"max": np.maximum, "min": np.minimum, "is_finite": np.isfinite},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert},
    "clamp": lambda low, x, high: np.minimum(np.maximum(x, low), high),
    "eq_to": lambda x, y: total_order(x) == total_order(y),
    "lt_to": lambda x, y: total_order(x) < total_order(y),
    "le_to": lambda x, y: total_order(x) <= total_order(y),
}.items():
    _by_kind(_name, biuf=_function)
for _name in ("exp", "exp2", "expm1", "log", "log2", "log1p", "sqrt", "cbrt", "floor", "ceil"):
    _by_kind(_name, f=getattr(np, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _by_kind(_name, f=getattr(np, _name))
    _by_kind(f"a{_name}", f=getattr(np, f"arc{_name}"))
for _name, _function in {
    **{"atan2": np.arctan2, "erf_inv": _erf_inv, "lgamma": _lgamma},
    **{"polygamma": _polygamma, "complex": _complex},
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "one_minus_square": lambda x: (1 + x) * (1 - x),
    "pow": lambda x, y: np.power(x, y.astype(x.dtype, copy=False)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}.items():
    _by_kind(_name, f=_function)
for _name, _scipy_name in {
    **{"erf": "erf", "erfc": "erfc", "igamma": "gammainc", "igammac": "gammaincc"},
    **{"bessel_i0e": "i0e", "bessel_i1e": "i1e", "digamma": "digamma"},
}.items():
    _special(_name, _scipy_name)
_by_kind("div", fc=np.divide, iu=_divide_integers)
_by_kind("rem", f=np.fmod, iu=_integer_remainder)
_by_kind("sign", f=lambda x: np.copysign(np.sign(x), x), iu=np.sign)
_by_kind("nextafter", False, fV=np.nextafter)
_by_kind("shift_left", iu=np.left_shift)
_by_kind("shift_right_logical", u=np.right_shift, i=functools.partial(_shift_as, "u"))
_by_kind("shift_right_arithmetic", i=np.right_shift, u=functools.partial(_shift_as, "i"))
_by_kind("population_count", iu=lambda x: np.bitwise_count(x.view(f"u{x.itemsize}")).astype(x.dtype))
_by_kind("real", c=lambda x: x.real.copy())
_by_kind("imag", c=lambda x: x.imag.copy())


@builder("conj", elementwise=True)
def _conjugate(*, input_dtype: np.dtype, result_dtype: np.dtype) -> Kernel:
    return lambda x: np.conjugate(x, dtype=result_dtype)


@builder("round", elementwise=True, widens=True)
def _round(*, rounding_method: Any, operand_dtype: np.dtype) -> Kernel:
    if rounding_method == lax.RoundingMethod.TO_NEAREST_EVEN:
        return np.rint
    almost_half = np.nextafter(operand_dtype.type(0.5), operand_dtype.type(0))
    return lambda x: np.trunc(x + np.copysign(almost_half, x))


@kernel("integer_pow", elementwise=True, widens=True, returns="view")
def _integer_pow(x: Any, *, y: int) -> Any:
    if y < 0:
        return 1 / _integer_pow(x, y=-y)
    if y < 2:
        return x if y else np.ones_like(x)
    power = _integer_pow(x * x, y=y // 2)
    return x * power if y % 2 else power


@kernel("polynomial", elementwise=True, widens=True)
def _polynomial(x: Any, *coefficients: Any) -> Any:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))


@builder("select_n", elementwise=True)
def _select(*, operand_dtype: np.dtype) -> Kernel:
    if operand_dtype.kind == "b":
        return lambda which, first, second: np.where(which, second, first)
    return lambda which, *cases: np.choose(which, cases, mode="clip")


@builder("convert_element_type", elementwise=True)
def _convert(*, operand_dtype: np.dtype, result_dtype: np.dtype) -> Kernel:
    if operand_dtype.kind == "c" and result_dtype.kind != "c":
        supported(result_dtype.kind == "f", "a cast from complex numbers to integers")
        return lambda x: x.real.astype(result_dtype)
    if operand_dtype.kind in "biu" or result_dtype.kind not in "iu":
        return lambda x: x.astype(result_dtype)
    limits = np.iinfo(result_dtype)
    low, high = np.float32(limits.min), np.float32(limits.max + 1)  # both are exact

    def saturate(x: Any) -> Any:
        x = x.astype(np.float32) if operand_dtype in HALVES else x
        result, fits = x.astype(result_dtype), (x >= low) & (x < high)
        if fits.all():
            return result
        edges = np.array([0, limits.min, limits.max], result_dtype)
        return np.where(fits, result, edges[(x < low) + 2 * (x >= high)])

    return saturate


@builder("reduce_precision", elementwise=True, returns="view")
def _reduce_precision(*, exponent_bits: int, mantissa_bits: int, operand_dtype: np.dtype) -> Kernel:
    limits = ml_dtypes.finfo(operand_dtype)
    supported(exponent_bits >= limits.nexp and mantissa_bits >= limits.nmant, "rounding to fewer bits")
    return lambda x: x

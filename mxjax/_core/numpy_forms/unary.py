"""NumPy forms of the functions of one array: analysis, rounding, activations, casts and identities."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.numpy_forms.common import (
    Array,
    Result,
    convert,
    float_form,
    masked,
    no_gradient,
    number,
    numbers,
    numbers_or_bools,
    of_kinds,
    passes,
    phantom,
    same_gradient,
    unbroadcast,
)
from mxjax._core.numpy_forms.registry import NumpyForm, numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax._core.threefry import CHUNK, polynomial
from mxjax.ops.activations import SELU_ALPHA, SELU_SCALE, align_slopes
from mxjax.ops.casts import AMP_DTYPES, multicast_targets

Formula = Callable[[Array], Array]
Gradient = Callable[[Array, Array], Array]
"""From the cotangent, and the input or the output."""


def _from_input(formula: Formula, gradient: Gradient) -> NumpyForm:
    return lambda x, **_: ((formula(x),), lambda needed, g: (gradient(g, x),))


def _from_output(formula: Formula, gradient: Gradient) -> NumpyForm:
    def form(x: Array, **_: Any) -> Result:
        y = formula(x)
        return (y,), lambda needed, g: (gradient(g, y),)

    return form


def _stepwise(formula: Formula) -> NumpyForm:
    return lambda x: ((formula(x),), no_gradient)


def _sign(x: Array) -> Array:
    return np.subtract(x > 0, x < 0, dtype=x.dtype)


def _round(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _rint(x: Array) -> Array:
    below, above = np.floor(x), np.ceil(x)
    return np.where(x - below <= above - x, below, above)


def _sigmoid(x: Array) -> Array:
    y = np.negative(x)
    np.exp(y, y)
    y += 1
    return np.reciprocal(y, y)


def _softsign(x: Array) -> Array:
    return x / (1 + np.abs(x))


_ERF_NUMERATOR = 2.2905065861e-4, 3.4082910107e-3, 5.0955695062e-2, 0.1852083224, 1.1283791435
_ERF_DENOMINATOR = (
    *(-1.1791602954e-7, 2.3547966471e-5, 1.0179625279e-3, 1.4070470171e-2),
    *(0.1109850518, 0.4974692511, 1.0),
)


def _erf(x: Array) -> Array:
    """In float32, XLA's rational approximation, which is several times quicker than SciPy's function."""
    if x.dtype != np.float32:
        from scipy.special import erf

        return erf(x)
    result = np.minimum(np.maximum(x, -4), 4).reshape(-1)
    for start in range(0, result.size, CHUNK):
        part = result[start : start + CHUNK]
        square = part * part
        part *= polynomial(_ERF_NUMERATOR, square)
        part /= polynomial(_ERF_DENOMINATOR, square)
    return np.minimum(np.maximum(result, -1, out=result), 1, out=result).reshape(x.shape)


_SIGMOID = _from_output(_sigmoid, lambda g, y: g * (y * (1 - y)))
_TANH = _from_output(np.tanh, lambda g, y: g * (1 - y * y))

_FOR_NUMBERS: dict[Any, NumpyForm] = {
    ops.negative: lambda x: ((-x,), lambda needed, g: (-g,)),
    ops.abs: _from_input(np.abs, lambda g, x: g * _sign(x)),
    ops.square: _from_input(np.square, lambda g, x: 2 * g * x),
    ops.relu: _from_output(lambda x: np.maximum(x, 0), lambda g, y: g * np.sign(y)),
    ops.sign: _stepwise(_sign),
    ops.logical_not: _stepwise(lambda x: (x == 0).astype(x.dtype)),
}
_ROUNDINGS: dict[Any, Formula] = {
    ops.round: _round,
    ops.rint: _rint,
    ops.ceil: np.ceil,
    ops.floor: np.floor,
    ops.trunc: np.trunc,
    ops.fix: np.trunc,
}
_FOR_FLOATS: dict[Any, NumpyForm] = {
    ops.reciprocal: _from_output(np.reciprocal, lambda g, y: -g * y * y),
    ops.sqrt: _from_output(np.sqrt, lambda g, y: g * (0.5 / y)),
    ops.rsqrt: _from_input(lambda x: 1 / np.sqrt(x), lambda g, x: -0.5 * g / (x * np.sqrt(x))),
    ops.exp: _from_output(np.exp, np.multiply),
    ops.expm1: _from_output(np.expm1, lambda g, y: g * (y + 1)),
    ops.log: _from_input(np.log, np.divide),
    ops.log1p: _from_input(np.log1p, lambda g, x: g / (x + 1)),
    ops.log2: _from_input(np.log2, lambda g, x: g / (x * math.log(2))),
    ops.sin: _from_input(np.sin, lambda g, x: g * np.cos(x)),
    ops.cos: _from_input(np.cos, lambda g, x: -g * np.sin(x)),
    ops.tan: _from_output(np.tan, lambda g, y: g * (1 + y * y)),
    ops.arctan: _from_input(np.arctan, lambda g, x: g / (1 + x * x)),
    ops.erf: _from_input(_erf, lambda g, x: g * np.exp(-x * x) * (2 / math.sqrt(math.pi))),
    ops.softsign: _from_input(_softsign, lambda g, x: g / np.square(1 + np.abs(x))),
    ops.sigmoid: _SIGMOID,
    ops.tanh: _TANH,
}
_ACTIVATIONS: dict[str, NumpyForm] = {
    "relu": _from_output(lambda x: np.maximum(x, 0), lambda g, y: masked(y > 0, g)),
    "sigmoid": _SIGMOID,
    "tanh": _TANH,
    "softrelu": _from_input(
        lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))), lambda g, x: g * _sigmoid(x)
    ),
    "softsign": _from_input(_softsign, lambda g, x: g * (1 - np.abs(_softsign(x))) / (1 + np.abs(x))),
}


def _acts(act_type: str) -> Callable[[Settings, Sequence[Any]], bool]:
    return lambda settings, inputs: settings["act_type"] == act_type


for _definition, _form in _FOR_NUMBERS.items():
    numpy_form(_definition, when=numbers)(_form)
for _definition, _formula in _ROUNDINGS.items():
    float_form(_definition)(_stepwise(_formula))
    numpy_form(_definition, when=of_kinds("iu"))(_stepwise(lambda x: x))
for _definition, _form in _FOR_FLOATS.items():
    float_form(_definition)(_form)
for _act_type, _form in _ACTIVATIONS.items():
    float_form(ops.activation, when=_acts(_act_type))(_form)


def _leak(x: Array, slope: Any) -> Array:
    """The factor that a leaky ReLU applies to each element."""
    positive = x > 0
    return masked(~positive, np.asarray(slope, x.dtype)) + positive


@float_form(ops.leaky_relu, when=_acts("leaky"))
def _leaky(x: Array, *, slope: float, **_: Any) -> Result:
    y = np.maximum(x, x * slope) if 0 < slope <= 1 else x * _leak(x, slope)
    return (y,), lambda needed, g: (g * _leak(x, slope),)


_slopes_fit = passes(lambda data, gamma, **_: align_slopes(phantom(gamma), data))


@float_form(ops.leaky_relu, when=lambda settings, inputs: len(inputs) == 2 and _slopes_fit(settings, inputs))
def _prelu(x: Array, gamma: Any, **_: Any) -> Result:
    slopes: Any = align_slopes(gamma, x.shape)
    return (x * _leak(x, slopes),), lambda needed, g: (
        g * _leak(x, slopes) if needed[0] else None,
        unbroadcast(masked(~(x > 0), g) * x, slopes.shape).reshape(gamma.shape) if needed[1] else None,
    )


def _elu_of(x: Array, alpha: float) -> Array:
    return np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))


@float_form(ops.leaky_relu, when=_acts("elu"))
def _elu(x: Array, *, slope: float, **_: Any) -> Result:
    return (_elu_of(x, slope),), lambda needed, g: (g * _leak(x, slope * np.exp(x)),)


@float_form(ops.leaky_relu, when=_acts("selu"))
def _selu(x: Array, **_: Any) -> Result:
    y = SELU_SCALE * _elu_of(x, SELU_ALPHA)
    return (y,), lambda needed, g: (g * SELU_SCALE * _leak(y, SELU_ALPHA + y),)


@float_form(ops.leaky_relu, when=_acts("gelu"))
def _gelu(x: Array, **_: Any) -> Result:
    share = _erf(x * math.sqrt(0.5))
    share += 1
    share *= 0.5
    return (x * share,), lambda needed, g: (g * (share + x * np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)),)


@float_form(ops.clip)
def _clip(x: Array, *, a_min: float, a_max: float) -> Result:
    if a_min <= a_max:
        y = np.maximum(x, a_min)
        np.minimum(y, a_max, out=y)
    else:
        y = np.where(x > a_max, a_max, np.where(x < a_min, a_min, x))
    return (y,), lambda needed, g: (masked(~((x < a_min) | (x > a_max)), g),)


@numpy_form(ops.clip, when=of_kinds("iu"))
def _clip_integers(x: Array, *, a_min: float, a_max: float) -> Result:
    wide: Array = x.astype(np.float64)
    raised = np.where(wide < a_min, number(a_min, x.dtype), x)
    return (np.where(wide > a_max, number(a_max, x.dtype), raised),), None


@float_form(ops.hard_sigmoid)
def _hard_sigmoid(x: Array, *, alpha: float, beta: float) -> Result:
    y = np.minimum(np.maximum(alpha * x + beta, 0), 1)
    return (y,), lambda needed, g: (masked((y > 0) & (y < 1), g) * alpha,)


@float_form(ops.smooth_l1)
def _smooth_l1(x: Array, *, scalar: float) -> Result:
    curvature, size = x.dtype.type(scalar) ** 2, np.abs(x)
    is_far = size > 1 / curvature
    y = np.where(is_far, size - 0.5 / curvature, 0.5 * curvature * x * x)
    return (y,), lambda needed, g: (g * np.where(is_far, np.sign(x), curvature * x),)


@float_form(ops.div_sqrt_dim)
def _div_sqrt_dim(x: Array) -> Result:
    root = math.sqrt(x.shape[-1])
    return (x / root,), lambda needed, g: (g / root,)


@numpy_form(ops.copy, ops.copyto)
def _identity(x: Array) -> Result:
    return (x,), same_gradient


@numpy_form(ops.block_grad)
def _block_grad(x: Array) -> Result:
    return (x,), no_gradient


def _can_cast(settings: Settings, inputs: Sequence[Any]) -> bool:
    return settings["dtype"] != "bfloat16" and numbers_or_bools(settings, inputs)


@numpy_form(ops.cast, when=_can_cast)
def _cast(x: Array, *, dtype: str) -> Result:
    source, y = x.dtype, convert(x, dtype)
    return (y,), (lambda needed, g: (convert(g, source),)) if y.dtype.kind == "f" else no_gradient


@numpy_form(ops.amp_cast, when=_can_cast)
def _amp_cast(x: Array, *, dtype: str) -> Result:
    return _cast(x, dtype=dtype) if x.dtype.name in AMP_DTYPES else _identity(x)


@numpy_form(ops.amp_multicast, when=numbers_or_bools)
def _amp_multicast(*arrays: Array, num_outputs: int, cast_narrow: bool) -> Result:
    sources = [x.dtype.name for x in arrays]
    outputs = list(map(convert, arrays, multicast_targets(sources, cast_narrow)))
    return outputs, lambda needed, *cotangents: list(map(convert, cotangents, sources))

"""NumPy forms of arithmetic, comparison and logic. One rule serves two arrays, or an array and a number."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.numpy_forms.common import (
    Array,
    Result,
    floats,
    masked,
    no_gradient,
    number,
    numbers,
    numbers_or_bools,
    of_kinds,
    same_gradient,
    unbroadcast,
)
from mxjax._core.numpy_forms.registry import NumpyForm, numpy_form

Formula = Callable[[Any, Any], Array]
Gradient = Callable[[Array, Any, Any], Array]
"""From the cotangent and both operands, the gradient for one of them, before it is summed to its shape."""


@numpy_form(ops.elemwise_add, ops.grad_add, when=numbers)
def _add(a: Array, b: Array) -> Result:
    return (a + b,), same_gradient


@numpy_form(ops.broadcast_add, when=numbers)
def _broadcast_add(a: Array, b: Array) -> Result:
    left, right = a.shape, b.shape
    return (a + b,), lambda needed, g: (
        unbroadcast(g, left) if needed[0] else None,
        unbroadcast(g, right) if needed[1] else None,
    )


@numpy_form(ops.elemwise_sub, ops.broadcast_sub, when=numbers)
def _subtract(a: Array, b: Array) -> Result:
    left, right = a.shape, b.shape
    return (a - b,), lambda needed, g: (
        unbroadcast(g, left) if needed[0] else None,
        -unbroadcast(g, right) if needed[1] else None,
    )


@numpy_form(ops.add_n, when=lambda settings, inputs: inputs and numbers(settings, inputs))
def _add_n(first: Array, *others: Array) -> Result:
    return (functools.reduce(np.add, others, first),), same_gradient


@numpy_form(ops.plus_scalar, when=floats)
def _plus_scalar(x: Array, *, scalar: float, is_int: bool) -> Result:
    return (x + scalar,), same_gradient


@numpy_form(ops.minus_scalar, when=floats)
def _minus_scalar(x: Array, *, scalar: float, is_int: bool) -> Result:
    return (x - scalar,), same_gradient


@numpy_form(ops.rminus_scalar, when=floats)
def _rminus_scalar(x: Array, *, scalar: float, is_int: bool) -> Result:
    return (scalar - x,), lambda needed, g: (-g,)


@numpy_form(ops.mul_scalar, when=floats)
def _mul_scalar(x: Array, *, scalar: float, is_int: bool) -> Result:
    return (x * scalar,), lambda needed, g: (g * scalar,)


@numpy_form(ops.div_scalar, when=floats)
def _div_scalar(x: Array, *, scalar: float, is_int: bool) -> Result:
    return (x / scalar,), lambda needed, g: (g / scalar,)


def _of_arrays(formula: Formula, left: Gradient, right: Gradient) -> NumpyForm:
    return lambda a, b: (
        (formula(a, b),),
        lambda needed, g: (
            unbroadcast(left(g, a, b), a.shape) if needed[0] else None,
            unbroadcast(right(g, a, b), b.shape) if needed[1] else None,
        ),
    )


def _with_scalar(formula: Formula, gradient: Gradient | None = None, reverse: bool = False) -> NumpyForm:
    def form(x: Array, *, scalar: float, is_int: bool) -> Result:
        if not is_int and x.dtype.kind != "f":
            x = x.astype(np.float64)
        a, b = (number(scalar, x.dtype), x) if reverse else (x, number(scalar, x.dtype))
        return (formula(a, b),), (lambda needed, g: (gradient(g, a, b),)) if gradient else no_gradient

    return form


def _divide(a: Any, b: Any) -> Array:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _modulo(a: Any, b: Any) -> Array:
    return np.where(b == 0, a - a, np.mod(a, b))


def _power(a: Any, b: Any) -> Array:
    """GELU's usual approximation takes cubes, for which `np.power` is 20 times slower."""
    return a * a * a if not b.ndim and b == 3 else np.power(a, b)


def _choice(
    formula: Formula, prefers_left: Formula, prefers_right: Formula
) -> tuple[Formula, Gradient, Gradient]:
    return (
        formula,
        lambda g, a, b: masked(prefers_left(a, b), g),
        lambda g, a, b: masked(prefers_right(a, b), g),
    )


_RULES: dict[str, tuple[Formula, Gradient, Gradient]] = {
    "mul": (np.multiply, lambda g, a, b: g * b, lambda g, a, b: g * a),
    "div": (_divide, lambda g, a, b: g / b, lambda g, a, b: -g * (a / b) / b),
    "mod": (_modulo, lambda g, a, b: g, lambda g, a, b: masked(b != 0, -g * (a // b))),
    "maximum": _choice(np.maximum, np.greater_equal, np.less),
    "minimum": _choice(np.minimum, np.less_equal, np.greater),
    "power": (
        _power,
        lambda g, a, b: masked((a != 0) | (b != 0), g * (b * np.power(a, b - 1))),
        lambda g, a, b: g * (np.log(a + (a == 0)) * np.power(a, b)),
    ),
}
for _name, (_formula, _left, _right) in _RULES.items():
    _when = floats if _name == "power" else numbers
    _same_shape = getattr(ops, f"elemwise_{_name}" if _name in ("mul", "div") else _name)
    numpy_form(_same_shape, getattr(ops, f"broadcast_{_name}"), when=_when)(
        _of_arrays(_formula, _left, _right)
    )
    numpy_form(getattr(ops, f"{_name}_scalar"), when=_when)(_with_scalar(_formula, _left))
    if _name in ("div", "mod", "power"):
        numpy_form(getattr(ops, f"r{_name}_scalar"), when=_when)(_with_scalar(_formula, _right, reverse=True))

numpy_form(ops.plus_scalar, when=of_kinds("iu"))(_with_scalar(np.add))
numpy_form(ops.minus_scalar, when=of_kinds("iu"))(_with_scalar(np.subtract))
numpy_form(ops.rminus_scalar, when=of_kinds("iu"))(_with_scalar(np.subtract, reverse=True))


def _register_test(name: str, test: Formula) -> None:
    @numpy_form(getattr(ops, name), getattr(ops, f"broadcast_{name}"), when=numbers_or_bools)
    def of_arrays(a: Array, b: Array) -> Result:
        return (test(a, b).astype(a.dtype),), no_gradient

    with_scalar = _with_scalar(lambda a, b: test(a, b).astype(a.dtype))
    numpy_form(getattr(ops, f"{name}_scalar"), when=numbers)(with_scalar)


for _name in ("equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal"):
    _register_test(_name, getattr(np, _name.replace("lesser", "less")))
for _name in ("logical_and", "logical_or", "logical_xor"):
    _register_test(_name, getattr(np, _name))


@numpy_form(ops.where, when=numbers_or_bools)
def _where(condition: Array, x: Array, y: Array) -> Result:
    mask = (condition != 0).reshape(condition.shape + (1,) * (x.ndim - condition.ndim))
    return (np.where(mask, x, y),), lambda needed, g: (
        None,
        masked(mask, g) if needed[1] else None,
        masked(~mask, g) if needed[2] else None,
    )

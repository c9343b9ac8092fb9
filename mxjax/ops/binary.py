"""Arithmetic, comparison and logic, each in three forms: same shapes, broadcasting, and with a scalar.

Nothing promotes. Comparisons give 0 or 1 in the inputs' dtype, and integer division truncates.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, convert, is_float, wide_float
from mxjax._core.errors import MXNetError, require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.families import register
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, describe, tie

Formula = Callable[[Array, Array], Array]


class Binary(Protocol):
    def __call__(self, lhs: Array, rhs: Array) -> Array: ...


class WithScalar(Protocol):
    def __call__(self, data: Array, *, scalar: Scalar = 1.0, is_int: bool = True) -> Array: ...


def _divide(a: Array, b: Array) -> Array:
    return divide(a, b) if is_float(a) else jnp.where(b == 0, jnp.zeros_like(a), lax.div(a, b))


def _modulo(a: Array, b: Array) -> Array:
    if is_float(a):
        # The remainder by 0 is 0, and still has a gradient of 1.
        return jnp.where(b == 0, a - lax.stop_gradient(a), jnp.mod(a, jnp.where(b == 0, 1, b)))
    return jnp.mod(a, jnp.where(b == 0, jnp.ones_like(b), b))


def _whole_power(base: Array, exponent: Array) -> Array:
    """Square and multiply over every bit. `jnp.power` reads only the exponent's lowest six."""

    def step(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        result, factor, bits = state
        return jnp.where(bits & 1, result * factor, result), factor * factor, bits >> 1

    return lax.fori_loop(0, 8 * base.dtype.itemsize, step, (jnp.ones_like(base), base, exponent))[0]


def _power(a: Array, b: Array) -> Array:
    if is_float(a):
        # 0 ** 0 is taken as 1 ** 0, whose gradients are finite.
        return lax.pow(jnp.where((a == 0) & (b == 0), 1, a), b)
    return jnp.where((b < 0) & (jnp.abs(a) != 1), jnp.zeros_like(a), _whole_power(a, jnp.abs(b)))


def _maximum(a: Array, b: Array) -> Array:
    """A tie gives `a` the gradient. Beside a NaN the result is NaN, and neither operand gets one."""
    return jnp.where(a >= b, a, jnp.where(a < b, b, lax.stop_gradient(a + b)))


def _minimum(a: Array, b: Array) -> Array:
    return jnp.where(a <= b, a, jnp.where(a > b, b, lax.stop_gradient(a + b)))


def _hypot(a: Array, b: Array) -> Array:
    wide = wide_float(a.dtype)
    return convert(jnp.hypot(a.astype(wide), b.astype(wide)), a.dtype)


def _apply(formula: Formula, lhs: Array, rhs: Array) -> Array:
    return formula(*jnp.broadcast_arrays(lhs, rhs)).astype(lhs.dtype)


def _check_divisor(divisor: Any) -> None:
    if np.issubdtype(divisor.dtype, np.integer):
        require(np.asarray(divisor).all(), "integer division by zero")


def _check_rhs(inputs: Sequence[Array], settings: Settings) -> None:
    _check_divisor(inputs[-1])


def _check_scalar(inputs: Sequence[Array], settings: Settings) -> None:
    dtype = _dtype_with_scalar(inputs[0].dtype.name, settings["is_int"])
    if "int" in dtype:
        _check_divisor(convert(settings["scalar"], dtype))


def _check_data(inputs: Sequence[Array], settings: Settings) -> None:
    if settings["is_int"]:
        _check_divisor(inputs[0])


def _broadcast_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    lhs, rhs = inputs
    if lhs is None or rhs is None:
        return
    lengths = []
    for a, b in itertools.zip_longest(reversed(lhs), reversed(rhs), fillvalue=1):
        if a != b and not {1, UNKNOWN} & {a, b}:
            raise MXNetError(f"shapes {describe(lhs)} and {describe(rhs)} do not broadcast")
        lengths.append(UNKNOWN if UNKNOWN in (a, b) else b if a == 1 else a)
    outputs[0] = tuple(reversed(lengths))


def _dtype_with_scalar(dtype: str, is_int: bool) -> str:
    if "float" in dtype or (is_int and dtype != "bool"):
        return dtype
    return "int64" if is_int else "float64"


def _scalar_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is None:
        tie((inputs, 0), (outputs, 0))
    else:
        outputs[0] = _dtype_with_scalar(inputs[0], settings["is_int"])


_COMPARISONS = (jnp.equal, jnp.not_equal, jnp.greater, jnp.greater_equal, jnp.less, jnp.less_equal)
_LOGIC = (jnp.logical_and, jnp.logical_or, jnp.logical_xor)


def _facts(formula: Formula) -> dict[str, Any]:
    """What the three forms of a formula share."""
    return {
        "elementwise": True,
        "integer_gradients": formula is not _modulo,
        "amp": "float32" if formula in (_power, _hypot) else "widest",
        "compares": formula in (*_COMPARISONS, *_LOGIC),
    }


def _of_two_arrays(names: str, formula: Formula, doc: str, **facts: Any) -> Binary:
    def function(lhs: Array, rhs: Array) -> Array:
        return _apply(formula, lhs, rhs)

    checks = _check_rhs if formula is _divide else None
    return register(function, names, doc, check_values=checks, **(_facts(formula) | facts))


def same_shape(names: str, formula: Formula, meaning: str) -> Binary:
    """An operator on two arrays of one shape."""
    return _of_two_arrays(names, formula, f"Compute {meaning} for two arrays of one shape.")


def broadcasting(names: str, formula: Formula, meaning: str) -> Binary:
    """An operator on two arrays whose shapes broadcast as NumPy's do."""
    return _of_two_arrays(names, formula, f"Compute {meaning}, with broadcasting.", shapes=_broadcast_shapes)


def with_scalar(
    names: str, formula: Formula, meaning: str, *, reverse: bool = False, **facts: Any
) -> WithScalar:
    """An operator on an array and a number, which is the left operand if `reverse`."""

    def function(data: Array, *, scalar: Scalar = 1.0, is_int: bool = True) -> Array:
        data = convert(data, _dtype_with_scalar(data.dtype.name, is_int))
        number = convert(scalar, data.dtype)
        return _apply(formula, number, data) if reverse else _apply(formula, data, number)

    doc = (
        f"Compute {meaning}.\n\n"
        "With integer `data`, `scalar` is truncated first, unless `is_int=False` asks for a float64 result."
    )
    checks = (_check_data if reverse else _check_scalar) if formula is _divide else None
    return register(
        function, names, doc, dtypes=_scalar_dtypes, check_values=checks, **(_facts(formula) | facts)
    )


elemwise_add = same_shape("elemwise_add _Plus _add _plus _sparse_elemwise_add", jnp.add, "`lhs + rhs`")
broadcast_add = broadcasting(
    "broadcast_add _sparse_broadcast_add _sparse_broadcast_plus broadcast_plus", jnp.add, "`lhs + rhs`"
)
plus_scalar = with_scalar("_plus_scalar _PlusScalar", jnp.add, "`data + scalar`")

elemwise_sub = same_shape("elemwise_sub _Minus _minus _sparse_elemwise_sub _sub", jnp.subtract, "`lhs - rhs`")
broadcast_sub = broadcasting(
    "broadcast_sub _sparse_broadcast_minus _sparse_broadcast_sub broadcast_minus", jnp.subtract, "`lhs - rhs`"
)
minus_scalar = with_scalar("_minus_scalar _MinusScalar", jnp.subtract, "`data - scalar`")
rminus_scalar = with_scalar("_rminus_scalar _RMinusScalar", jnp.subtract, "`scalar - data`", reverse=True)

elemwise_mul = same_shape("elemwise_mul _Mul _mul _sparse_elemwise_mul", jnp.multiply, "`lhs * rhs`")
broadcast_mul = broadcasting("broadcast_mul _sparse_broadcast_mul", jnp.multiply, "`lhs * rhs`")
mul_scalar = with_scalar("_mul_scalar _MulScalar", jnp.multiply, "`data * scalar`")

elemwise_div = same_shape("elemwise_div _Div _div _sparse_elemwise_div", _divide, "`lhs / rhs`")
broadcast_div = broadcasting("broadcast_div _sparse_broadcast_div", _divide, "`lhs / rhs`")
div_scalar = with_scalar("_div_scalar _DivScalar", _divide, "`data / scalar`")
rdiv_scalar = with_scalar("_rdiv_scalar _RDivScalar", _divide, "`scalar / data`", reverse=True, amp="float32")

mod = same_shape("_mod _Mod", _modulo, "`lhs % rhs` (0 for a zero divisor)")
broadcast_mod = broadcasting("broadcast_mod", _modulo, "`lhs % rhs` (0 for a zero divisor)")
mod_scalar = with_scalar("_mod_scalar _ModScalar", _modulo, "`data % scalar` (0 for a zero divisor)")
rmod_scalar = with_scalar(
    "_rmod_scalar _RModScalar", _modulo, "`scalar % data` (0 for a zero divisor)", reverse=True
)

power = same_shape("_power _Power", _power, "`lhs ** rhs`")
broadcast_power = broadcasting("broadcast_power", _power, "`lhs ** rhs`")
power_scalar = with_scalar("_power_scalar _PowerScalar", _power, "`data ** scalar`")
rpower_scalar = with_scalar(
    "_rpower_scalar _RPowerScalar", _power, "`scalar ** data`", reverse=True, gradient_from_output=True
)

maximum = same_shape("_maximum _Maximum", _maximum, "`max(lhs, rhs)`")
broadcast_maximum = broadcasting("broadcast_maximum", _maximum, "`max(lhs, rhs)`")
maximum_scalar = with_scalar("_maximum_scalar _MaximumScalar", _maximum, "`max(data, scalar)`")

minimum = same_shape("_minimum _Minimum", _minimum, "`min(lhs, rhs)`")
broadcast_minimum = broadcasting("broadcast_minimum", _minimum, "`min(lhs, rhs)`")
minimum_scalar = with_scalar("_minimum_scalar _MinimumScalar", _minimum, "`min(data, scalar)`")

hypot = same_shape("_hypot _Hypot", _hypot, "`sqrt(lhs**2 + rhs**2)`")
broadcast_hypot = broadcasting("broadcast_hypot", _hypot, "`sqrt(lhs**2 + rhs**2)`")
hypot_scalar = with_scalar("_hypot_scalar _HypotScalar", _hypot, "`sqrt(data**2 + scalar**2)`")

equal = same_shape("_equal _Equal", jnp.equal, "`lhs == rhs` as 0 or 1")
broadcast_equal = broadcasting("broadcast_equal", jnp.equal, "`lhs == rhs` as 0 or 1")
equal_scalar = with_scalar("_equal_scalar _EqualScalar", jnp.equal, "`data == scalar` as 0 or 1")

not_equal = same_shape("_not_equal _Not_Equal", jnp.not_equal, "`lhs != rhs` as 0 or 1")
broadcast_not_equal = broadcasting("broadcast_not_equal", jnp.not_equal, "`lhs != rhs` as 0 or 1")
not_equal_scalar = with_scalar(
    "_not_equal_scalar _NotEqualScalar", jnp.not_equal, "`data != scalar` as 0 or 1"
)

greater = same_shape("_greater _Greater", jnp.greater, "`lhs > rhs` as 0 or 1")
broadcast_greater = broadcasting("broadcast_greater", jnp.greater, "`lhs > rhs` as 0 or 1")
greater_scalar = with_scalar("_greater_scalar _GreaterScalar", jnp.greater, "`data > scalar` as 0 or 1")

greater_equal = same_shape("_greater_equal _Greater_Equal", jnp.greater_equal, "`lhs >= rhs` as 0 or 1")
broadcast_greater_equal = broadcasting("broadcast_greater_equal", jnp.greater_equal, "`lhs >= rhs` as 0 or 1")
greater_equal_scalar = with_scalar(
    "_greater_equal_scalar _GreaterEqualScalar", jnp.greater_equal, "`data >= scalar` as 0 or 1"
)

lesser = same_shape("_lesser _Lesser", jnp.less, "`lhs < rhs` as 0 or 1")
broadcast_lesser = broadcasting("broadcast_lesser", jnp.less, "`lhs < rhs` as 0 or 1")
lesser_scalar = with_scalar("_lesser_scalar _LesserScalar", jnp.less, "`data < scalar` as 0 or 1")

lesser_equal = same_shape("_lesser_equal _Lesser_Equal", jnp.less_equal, "`lhs <= rhs` as 0 or 1")
broadcast_lesser_equal = broadcasting("broadcast_lesser_equal", jnp.less_equal, "`lhs <= rhs` as 0 or 1")
lesser_equal_scalar = with_scalar(
    "_lesser_equal_scalar _LesserEqualScalar", jnp.less_equal, "`data <= scalar` as 0 or 1"
)

logical_and = same_shape("_logical_and _Logical_And", jnp.logical_and, "`lhs and rhs` as 0 or 1")
broadcast_logical_and = broadcasting("broadcast_logical_and", jnp.logical_and, "`lhs and rhs` as 0 or 1")
logical_and_scalar = with_scalar(
    "_logical_and_scalar _LogicalAndScalar", jnp.logical_and, "`data and scalar` as 0 or 1"
)

logical_or = same_shape("_logical_or _Logical_Or", jnp.logical_or, "`lhs or rhs` as 0 or 1")
broadcast_logical_or = broadcasting("broadcast_logical_or", jnp.logical_or, "`lhs or rhs` as 0 or 1")
logical_or_scalar = with_scalar(
    "_logical_or_scalar _LogicalOrScalar", jnp.logical_or, "`data or scalar` as 0 or 1"
)

logical_xor = same_shape("_logical_xor _Logical_Xor", jnp.logical_xor, "`lhs xor rhs` as 0 or 1")
broadcast_logical_xor = broadcasting("broadcast_logical_xor", jnp.logical_xor, "`lhs xor rhs` as 0 or 1")
logical_xor_scalar = with_scalar(
    "_logical_xor_scalar _LogicalXorScalar", jnp.logical_xor, "`data xor scalar` as 0 or 1"
)

broadcast_plus = broadcast_add
broadcast_minus = broadcast_sub
grad_add = same_shape("_grad_add", jnp.add, "`lhs + rhs`, the sum of two gradients,")

# These differ from the plain forms only on sparse arrays, where they touch the stored items alone.
scatter_elemwise_div = same_shape("_scatter_elemwise_div", _divide, "`lhs / rhs` at the stored items")
scatter_plus_scalar = with_scalar("_scatter_plus_scalar", jnp.add, "`data + scalar` at the stored items")
scatter_minus_scalar = with_scalar(
    "_scatter_minus_scalar", jnp.subtract, "`data - scalar` at the stored items"
)


@operator(
    "add_n",
    "ElementWiseSum",
    "_sparse_ElementWiseSum",
    "_sparse_add_n",
    count="num_args",
    elementwise=True,
    amp="widest",
)
def add_n(*args: Array) -> Array:
    """Add any number of arrays of one shape."""
    require(len(args) > 0, "needs at least one array")
    return functools.reduce(jnp.add, args)

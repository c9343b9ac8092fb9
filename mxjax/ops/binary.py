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

from mxjax._core.arrays import Array, Shape, convert, is_float, wide_float
from mxjax._core.errors import MXNetError, require
from mxjax._core.kernels import varying
from mxjax._core.kernels.division import divide, remainder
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


def modulo(a: Array, b: Array) -> Array:
    if is_float(a):
        # The remainder by 0 is 0, and still has a gradient of 1.
        return jnp.where(b == 0, a - lax.stop_gradient(a), remainder(a, jnp.where(b == 0, 1, b)))
    return jnp.mod(a, jnp.where(b == 0, jnp.ones_like(b), b))


def _whole_power(base: Array, exponent: Array) -> Array:
    """Square and multiply over every bit. `jnp.power` reads only the exponent's lowest six."""

    def step(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        result, factor, bits = state
        return jnp.where(bits & 1, result * factor, result), factor * factor, bits >> 1

    return varying.fori_loop(0, 8 * base.dtype.itemsize, step, (jnp.ones_like(base), base, exponent))[0]


def raised(a: Array, b: Array) -> Array:
    if is_float(a):
        # 0 ** 0 is taken as 1 ** 0, whose gradients are finite.
        return lax.pow(jnp.where((a == 0) & (b == 0), 1, a), b)
    return jnp.where((b < 0) & (jnp.abs(a) != 1), jnp.zeros_like(a), _whole_power(a, jnp.abs(b)))


def _maximum(a: Array, b: Array) -> Array:
    """A tie gives `a` the gradient. Beside a NaN the result is NaN, and neither operand gets one."""
    return jnp.where(a >= b, a, jnp.where(a < b, b, lax.stop_gradient(a + b)))


def _minimum(a: Array, b: Array) -> Array:
    return jnp.where(a <= b, a, jnp.where(a > b, b, lax.stop_gradient(a + b)))


def hypotenuse(a: Array, b: Array) -> Array:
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
    dtype = dtype_with_scalar(inputs[0].dtype.name, settings["is_int"])
    if "int" in dtype:
        _check_divisor(np.asarray(settings["scalar"]).astype("int64").astype(dtype))


def _check_data(inputs: Sequence[Array], settings: Settings) -> None:
    if settings["is_int"]:
        _check_divisor(inputs[0])


def broadcast_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if None not in inputs.values:
        outputs[0] = functools.reduce(broadcast_shape, inputs)


def broadcast_shape(lhs: Shape, rhs: Shape) -> Shape:
    """What two shapes, which may be partial, broadcast to."""
    lengths = []
    for a, b in itertools.zip_longest(reversed(lhs), reversed(rhs), fillvalue=1):
        if a != b and not {1, UNKNOWN} & {a, b}:
            raise MXNetError(f"shapes {describe(lhs)} and {describe(rhs)} do not broadcast")
        lengths.append(UNKNOWN if UNKNOWN in (a, b) else b if a == 1 else a)
    return tuple(reversed(lengths))


def dtype_with_scalar(dtype: str, is_int: bool) -> str:
    if "float" in dtype or (is_int and dtype != "bool"):
        return dtype
    return "int64" if is_int else "float64"


def _scalar_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is None:
        tie((inputs, 0), (outputs, 0))
    else:
        outputs[0] = dtype_with_scalar(inputs[0], settings["is_int"])


def _facts(formula: Formula) -> dict[str, Any]:
    """What the three forms of a formula share."""
    return {
        "elementwise": True,
        "integer_gradients": formula is not modulo,
        "amp": "float32" if formula in (raised, hypotenuse) else "widest",
    }


_NOTES: dict[Formula, str] = {
    _divide: "Integers truncate towards zero. An integer divisor of 0 raises, or under `jit` gives 0.",
    modulo: "The result has the sign of the divisor, as in Python.",
    raised: "Integer powers wrap around. A negative one is 0, unless the base is 1 or -1.",
    _maximum: "A tie gives the whole gradient to the first input. Beside a NaN the result is NaN.",
    _minimum: "A tie gives the whole gradient to the first input. Beside a NaN the result is NaN.",
    hypotenuse: "The squares do not overflow. An integer result truncates.",
    **dict.fromkeys((jnp.logical_and, jnp.logical_or, jnp.logical_xor), "Any value but 0 counts as true."),
}

_SAME_SHAPE = """Args:
    lhs, rhs: Arrays of one shape and dtype. Nothing is broadcast or promoted.

Returns:
    An array of that shape and dtype.
"""

_BROADCASTING = """Args:
    lhs, rhs: Arrays of one dtype, as nothing is promoted. Their shapes align on the right, and an axis that
        is missing or has length 1 is stretched.

Returns:
    An array of the broadcast shape, in the inputs' dtype.
"""

_WITH_SCALAR = """Args:
    data: An array of any shape.
    scalar: The other operand, a number. It takes the result's dtype first, so with integer `data` it
        truncates, and 0.5 is 0.
    is_int: Whether `scalar` counts as an integer. If not, integer or bool `data` gives a float64 result.

Returns:
    An array of the shape of `data`, and in its dtype unless `is_int` says otherwise. By default, bool `data`
        gives int64.
"""


def _doc(summary: str, formula: Formula, sections: str) -> str:
    return "\n\n".join(filter(None, (summary, _NOTES.get(formula), sections)))


def _of_two_arrays(names: str, formula: Formula, doc: str, **facts: Any) -> Binary:
    def function(lhs: Array, rhs: Array) -> Array:
        return _apply(formula, lhs, rhs)

    checks = _check_rhs if formula is _divide else None
    return register(function, names, doc, check_values=checks, **(_facts(formula) | facts))


def same_shape(names: str, formula: Formula, meaning: str, **facts: Any) -> Binary:
    """An operator on two arrays of one shape."""
    doc = _doc(f"Compute {meaning} for two arrays of one shape.", formula, _SAME_SHAPE)
    return _of_two_arrays(names, formula, doc, fills_numbers=True, **facts)


def broadcasting(names: str, formula: Formula, meaning: str, **facts: Any) -> Binary:
    """An operator on two arrays whose shapes broadcast as NumPy's do."""
    doc = _doc(f"Compute {meaning}, with broadcasting.", formula, _BROADCASTING)
    return _of_two_arrays(names, formula, doc, shapes=broadcast_shapes, **facts)


def with_scalar(
    names: str, formula: Formula, meaning: str, *, reverse: bool = False, **facts: Any
) -> WithScalar:
    """An operator on an array and a number, which is the left operand if `reverse`."""

    def function(data: Array, *, scalar: Scalar = 1.0, is_int: bool = True) -> Array:
        data = convert(data, dtype_with_scalar(data.dtype.name, is_int))
        number = convert(scalar, data.dtype)
        return _apply(formula, number, data) if reverse else _apply(formula, data, number)

    doc = _doc(f"Compute {meaning}.", formula, _WITH_SCALAR)
    checks = (_check_data if reverse else _check_scalar) if formula is _divide else None
    return register(
        function, names, doc, dtypes=_scalar_dtypes, check_values=checks, **(_facts(formula) | facts)
    )


def three_forms(
    name: str, formula: Formula, meaning: str, *, example: tuple[str, str] | None = None, **facts: Any
) -> tuple[Binary, Binary, WithScalar]:
    """All three, by MXNet's names. `meaning` has a `{}` for each operand, and `example` broadcasts."""
    old, of_arrays = f"_{name.title()}", meaning.format("lhs", "rhs")
    scalar_names = f"_{name}_scalar _{old.replace('_', '')}Scalar"
    return (
        same_shape(f"_{name} {old}", formula, of_arrays, **facts),
        broadcasting(f"broadcast_{name}", formula, of_arrays, example=example, **facts),
        with_scalar(scalar_names, formula, meaning.format("data", "scalar"), **facts),
    )


def comparison(name: str, formula: Formula, sign: str, **facts: Any) -> tuple[Binary, Binary, WithScalar]:
    return three_forms(name, formula, f"`{{}} {sign} {{}}` as 0 or 1", compares=True, **facts)


elemwise_add = same_shape(
    "elemwise_add _Plus _add _plus _sparse_elemwise_add",
    jnp.add,
    "`lhs + rhs`",
    example=("ops.elemwise_add(jnp.array([1, 2]), jnp.array([10, 20])).tolist()", "[11, 22]"),
)
broadcast_add = broadcasting(
    "broadcast_add _sparse_broadcast_add _sparse_broadcast_plus broadcast_plus",
    jnp.add,
    "`lhs + rhs`",
    example=(
        "ops.broadcast_add(jnp.array([[10], [20]]), jnp.array([1, 2])).tolist()",
        "[[11, 12], [21, 22]]",
    ),
)
plus_scalar = with_scalar(
    "_plus_scalar _PlusScalar",
    jnp.add,
    "`data + scalar`",
    example=("ops.plus_scalar(jnp.array([1, 2]), scalar=1.7).tolist()", "[2, 3]"),
)

elemwise_sub = same_shape("elemwise_sub _Minus _minus _sparse_elemwise_sub _sub", jnp.subtract, "`lhs - rhs`")
broadcast_sub = broadcasting(
    "broadcast_sub _sparse_broadcast_minus _sparse_broadcast_sub broadcast_minus",
    jnp.subtract,
    "`lhs - rhs`",
    example=("ops.broadcast_sub(jnp.array([[10], [20]]), jnp.array([1, 2])).tolist()", "[[9, 8], [19, 18]]"),
)
minus_scalar = with_scalar("_minus_scalar _MinusScalar", jnp.subtract, "`data - scalar`")
rminus_scalar = with_scalar("_rminus_scalar _RMinusScalar", jnp.subtract, "`scalar - data`", reverse=True)

elemwise_mul = same_shape(
    "elemwise_mul _Mul _mul _sparse_elemwise_mul",
    jnp.multiply,
    "`lhs * rhs`",
    example=("ops.elemwise_mul(jnp.array([1, 2]), jnp.array([10, 20])).tolist()", "[10, 40]"),
)
broadcast_mul = broadcasting(
    "broadcast_mul _sparse_broadcast_mul",
    jnp.multiply,
    "`lhs * rhs`",
    example=(
        "ops.broadcast_mul(jnp.array([[10], [20]]), jnp.array([1, 2])).tolist()",
        "[[10, 20], [20, 40]]",
    ),
)
mul_scalar = with_scalar(
    "_mul_scalar _MulScalar",
    jnp.multiply,
    "`data * scalar`",
    example=("ops.mul_scalar(jnp.array([1.0, 2.0]), scalar=0.5).tolist()", "[0.5, 1.0]"),
)

elemwise_div = same_shape("elemwise_div _Div _div _sparse_elemwise_div", _divide, "`lhs / rhs`")
broadcast_div = broadcasting(
    "broadcast_div _sparse_broadcast_div",
    _divide,
    "`lhs / rhs`",
    example=("ops.broadcast_div(jnp.array([7, -7]), jnp.array([2])).tolist()", "[3, -3]"),
)
div_scalar = with_scalar("_div_scalar _DivScalar", _divide, "`data / scalar`")
rdiv_scalar = with_scalar("_rdiv_scalar _RDivScalar", _divide, "`scalar / data`", reverse=True, amp="float32")

mod, broadcast_mod, mod_scalar = three_forms(
    "mod",
    modulo,
    "`{} % {}` (0 for a zero divisor)",
    example=("ops.broadcast_mod(jnp.array([-7, 7]), jnp.array([3, 0])).tolist()", "[2, 0]"),
)
rmod_scalar = with_scalar(
    "_rmod_scalar _RModScalar", modulo, "`scalar % data` (0 for a zero divisor)", reverse=True
)

power, broadcast_power, power_scalar = three_forms(
    "power",
    raised,
    "`{} ** {}`",
    example=("ops.broadcast_power(jnp.array([2, 3]), jnp.array([3])).tolist()", "[8, 27]"),
)
rpower_scalar = with_scalar(
    "_rpower_scalar _RPowerScalar", raised, "`scalar ** data`", reverse=True, gradient_from_output=True
)

maximum, broadcast_maximum, maximum_scalar = three_forms(
    "maximum",
    _maximum,
    "`max({}, {})`",
    example=("ops.broadcast_maximum(jnp.array([1, 5]), jnp.array([3])).tolist()", "[3, 5]"),
)
minimum, broadcast_minimum, minimum_scalar = three_forms(
    "minimum",
    _minimum,
    "`min({}, {})`",
    example=("ops.broadcast_minimum(jnp.array([1, 5]), jnp.array([3])).tolist()", "[1, 3]"),
)
hypot, broadcast_hypot, hypot_scalar = three_forms("hypot", hypotenuse, "`sqrt({}**2 + {}**2)`")
equal, broadcast_equal, equal_scalar = comparison(
    "equal",
    jnp.equal,
    "==",
    example=("ops.broadcast_equal(jnp.array([1.0, 2.0]), jnp.array([2.0])).tolist()", "[0.0, 1.0]"),
)
not_equal, broadcast_not_equal, not_equal_scalar = comparison("not_equal", jnp.not_equal, "!=")
greater, broadcast_greater, greater_scalar = comparison(
    "greater",
    jnp.greater,
    ">",
    example=("ops.broadcast_greater(jnp.array([1.0, 5.0]), jnp.array([3.0])).tolist()", "[0.0, 1.0]"),
)
greater_equal, broadcast_greater_equal, greater_equal_scalar = comparison(
    "greater_equal", jnp.greater_equal, ">="
)
lesser, broadcast_lesser, lesser_scalar = comparison("lesser", jnp.less, "<")
lesser_equal, broadcast_lesser_equal, lesser_equal_scalar = comparison("lesser_equal", jnp.less_equal, "<=")
logical_and, broadcast_logical_and, logical_and_scalar = comparison("logical_and", jnp.logical_and, "and")
logical_or, broadcast_logical_or, logical_or_scalar = comparison("logical_or", jnp.logical_or, "or")
logical_xor, broadcast_logical_xor, logical_xor_scalar = comparison("logical_xor", jnp.logical_xor, "xor")

broadcast_plus = broadcast_add
broadcast_minus = broadcast_sub
grad_add = same_shape("_grad_add", jnp.add, "`lhs + rhs`, the sum of two gradients,")

# These differ from the plain forms only on sparse arrays, where they touch the stored elements alone.
scatter_elemwise_div = same_shape("_scatter_elemwise_div", _divide, "`lhs / rhs` at the stored elements")
scatter_plus_scalar = with_scalar("_scatter_plus_scalar", jnp.add, "`data + scalar` at the stored elements")
scatter_minus_scalar = with_scalar(
    "_scatter_minus_scalar", jnp.subtract, "`data - scalar` at the stored elements"
)


@operator(
    "add_n",
    "ElementWiseSum",
    "_sparse_ElementWiseSum",
    "_sparse_add_n",
    count="num_args",
    joins=True,
    elementwise=True,
    amp="widest",
)
def add_n(*args: Array) -> Array:
    """Add any number of arrays of one shape.

    Args:
        *args: One or more arrays of one shape and dtype. They do not broadcast.

    Returns:
        Their sum, of that shape and dtype.

    Examples:
        >>> ops.add_n(jnp.array([1, 2]), jnp.array([10, 20]), jnp.array([100, 200])).tolist()
        [111, 222]
    """
    require(len(args) > 0, "needs at least one array")
    return functools.reduce(jnp.add, args)

"""NumPy mode's arithmetic, comparisons and `where`, with broadcasting and MXNet's promotion.

A float beats any integer, so float16 with int64 is float16. Comparisons give bool.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert, dtype_name, is_float, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels import varying
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.families import family, register
from mxjax._core.operator.rules import Slots, usual_dtypes
from mxjax.ops.binary import (
    Binary,
    Formula,
    WithScalar,
    broadcast_shapes,
    dtype_with_scalar,
    hypotenuse,
    modulo,
    raised,
)

operator = family(elementwise=True, shapes=broadcast_shapes, amp="widest")
_ORDER = ("bool", "uint8", "int8", "int32", "int64", "float16", "bfloat16", "float32", "float64")
_NEITHER_HOLDS_BOTH = {("uint8", "int8"): "int32", ("float16", "bfloat16"): "float32"}
_IS_INT = """Whether `scalar` counts as an integer. If so it is truncated for integer data, and bools
            become int64. If not, integers and bools become float64. Floats always keep their dtype."""


@functools.cache
def promoted(first: str, second: str) -> str:
    """The dtype in which two arrays meet."""
    low, high = sorted((first, second), key=_ORDER.index)
    return _NEITHER_HOLDS_BOTH.get((low, high), high)


def floating(dtype: str) -> str:
    """The dtype of a quotient or a mean: float32 for integers and bools."""
    return dtype if "float" in dtype else "float32"


def promote(*arrays: Array) -> list[Array]:
    dtype = functools.reduce(promoted, [dtype_name(x.dtype) for x in arrays])
    return [convert(x, dtype) for x in arrays]


def _suggest_floats(inputs: Slots, outputs: Slots, skip: int = 0) -> None:
    """Where later layers call for a float, that is also the best guess for the inputs that have no dtype."""
    if "float" in (outputs[0] or ""):
        for i in range(skip, len(inputs)):
            inputs.suggest(i, outputs[0])


def promoted_dtypes(result: Callable[[str], str] = str, skip: int = 0) -> Any:
    """The rule that the outputs' dtype is `result` of the inputs' promoted one, but for the first `skip`."""

    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        if (dtypes := inputs.values[skip:]) and None not in dtypes:
            for i in range(len(outputs)):
                outputs[i] = result(functools.reduce(promoted, dtypes))
        _suggest_floats(inputs, outputs, skip)

    return rule


def _result_words(facts: dict[str, Any]) -> str:
    return "of bools" if facts.get("compares") else "in the dtype that it is computed in"


def of_arrays(name: str, formula: Formula, meaning: str, operands: str = "Arrays", **facts: Any) -> Binary:
    def function(lhs: Array, rhs: Array) -> Array:
        return formula(*jnp.broadcast_arrays(*promote(lhs, rhs)))

    doc = f"""Compute {meaning.format("lhs", "rhs")}.

    The operands are promoted to one dtype, in which a float beats any integer: float16 with int64 is float16.

    Args:
        lhs, rhs: {operands}, whose shapes broadcast.

    Returns:
        An array of the broadcast shape, {_result_words(facts)}.
    """
    shared: dict[str, Any] = {
        "elementwise": True,
        "shapes": broadcast_shapes,
        "dtypes": promoted_dtypes(),
        "amp": "widest",
    }
    return register(function, f"_npi_{name}", doc, **(shared | facts))


def of_scalar(
    name: str,
    formula: Formula,
    meaning: str,
    *,
    reverse: bool = False,
    working: Callable[[str, bool], str] = dtype_with_scalar,
    is_int_text: str = _IS_INT,
    **facts: Any,
) -> WithScalar:
    """An operator on an array and a number, which are both converted to `working(dtype, is_int)`."""

    def function(data: Array, *, scalar: Scalar = 1.0, is_int: bool = True) -> Array:
        data = convert(data, working(dtype_name(data.dtype), is_int))
        number = jnp.broadcast_to(convert(scalar, data.dtype), data.shape)
        return formula(number, data) if reverse else formula(data, number)

    def dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        outputs[0] = inputs[0] and working(inputs[0], settings["is_int"])
        _suggest_floats(inputs, outputs)

    doc = f"""Compute {meaning.format(*("data", "scalar")[:: -1 if reverse else 1])}.

    Args:
        data: The array operand, of any shape.
        scalar: The other operand: one number, converted to the dtype that the result is computed in.
        is_int: {is_int_text}

    Returns:
        An array of the shape of `data`, {_result_words(facts)}.
    """
    shared: dict[str, Any] = {"elementwise": True, "dtypes": dtypes, "amp": "widest"}
    return register(function, f"_npi_{'r' * reverse}{name}_scalar", doc, **(shared | facts))


def two_forms(name: str, formula: Formula, meaning: str, **facts: Any) -> tuple[Binary, WithScalar]:
    """`meaning` has a `{}` for each operand."""
    return of_arrays(name, formula, meaning, **facts), of_scalar(name, formula, meaning, **facts)


def three_forms(
    name: str, formula: Formula, meaning: str, **facts: Any
) -> tuple[Binary, WithScalar, WithScalar]:
    return *two_forms(name, formula, meaning, **facts), of_scalar(
        name, formula, meaning, reverse=True, **facts
    )


def compared_as(dtype: str, is_int: bool) -> str:
    """The dtype in which an array is compared with a number."""
    return dtype if dtype == "bool" else dtype_with_scalar(dtype, is_int)


def comparison(name: str, formula: Formula, sign: str) -> tuple[Binary, WithScalar]:
    meaning = f"`{{}} {sign} {{}}`"
    facts: dict[str, Any] = {"dtypes": usual_dtypes(("rhs",), "bool"), "compares": True}
    is_int = "Whether `scalar` counts as an integer. If not, integer data is compared in float64."
    return of_arrays(name, formula, meaning, **facts), of_scalar(
        name, formula, meaning, working=compared_as, is_int_text=is_int, **facts
    )


def on_integers(name: str, formula: Formula, meaning: str) -> tuple[Binary, WithScalar]:
    def checked(a: Array, b: Array) -> Array:
        require(not is_float(a), f"needs integers or bools, not {a.dtype}")
        return formula(a, b)

    facts: dict[str, Any] = {"integer_gradients": False}
    is_int = "Has no effect: `data` must hold integers or bools, and keeps its dtype."
    with_scalar = of_scalar(
        name, checked, meaning, working=lambda dtype, _: dtype, is_int_text=is_int, **facts
    )
    return of_arrays(name, checked, meaning, "Arrays of integers or bools", **facts), with_scalar


def _in_floats(formula: Formula) -> Formula:
    def function(a: Array, b: Array) -> Array:
        wide = wide_float(a.dtype)
        return convert(formula(a.astype(wide), b.astype(wide)), a.dtype)

    return function


def _on_numbers(formula: Formula) -> Formula:
    def function(a: Array, b: Array) -> Array:
        require(a.dtype != jnp.bool_, "needs numbers, not two arrays of bools")
        return formula(a, b)

    return function


def _quotient(a: Array, b: Array) -> Array:
    return divide(a.astype(floating(dtype_name(a.dtype))), b)


def _power(a: Array, b: Array) -> Array:
    return a | ~b if a.dtype == jnp.bool_ else raised(a, b)


def _lcm(a: Array, b: Array) -> Array:
    return a & b if a.dtype == jnp.bool_ else jnp.lcm(*varying.vary_together(a, b))


def _copysign(a: Array, b: Array) -> Array:
    """MXNet compares with 0, so -0.0 counts as positive."""
    return jnp.where((a >= 0) & (b >= 0) | (a < 0) & (b < 0), a, -a)


np_add, np_add_scalar = two_forms("add", jnp.add, "`{} + {}`")
np_subtract, np_subtract_scalar, np_rsubtract_scalar = three_forms(
    "subtract", _on_numbers(jnp.subtract), "`{} - {}`"
)
np_multiply, np_multiply_scalar = two_forms("multiply", jnp.multiply, "`{} * {}`")
np_mod, np_mod_scalar, np_rmod_scalar = three_forms(
    "mod",
    _on_numbers(modulo),
    "`{} % {}`, which has the sign of the divisor, and is 0 for a zero divisor",
    integer_gradients=False,
)
np_power, np_power_scalar, np_rpower_scalar = three_forms("power", _power, "`{} ** {}`", amp="float32")
np_copysign, np_copysign_scalar, np_rcopysign_scalar = three_forms(
    "copysign", _on_numbers(_copysign), "`{}` with the sign of `{}`, where -0.0 counts as positive"
)
np_ldexp, np_ldexp_scalar, np_rldexp_scalar = three_forms(
    "ldexp", _in_floats(lambda a, b: a * 2**b), "`{} * 2 ** {}`", amp="float32"
)

_DIVISION = ("true_divide", _quotient, "`{} / {}`, in float32 for integers")
np_true_divide = of_arrays(*_DIVISION, dtypes=promoted_dtypes(floating))
_IN_FLOATS: dict[str, Any] = {
    "working": lambda dtype, _: floating(dtype),
    "is_int_text": "Has no effect: floats keep their dtype, and integers and bools become float32.",
}
np_true_divide_scalar = of_scalar(*_DIVISION, **_IN_FLOATS)
np_rtrue_divide_scalar = of_scalar(*_DIVISION, **_IN_FLOATS, reverse=True, amp="float32")

_ANGLE = ("arctan2", _in_floats(jnp.arctan2), "the angle whose tangent is `{} / {}`, from -pi to pi")
np_arctan2_scalar = of_scalar(*_ANGLE)
np_rarctan2_scalar = of_scalar(*_ANGLE, reverse=True)

np_lcm, np_lcm_scalar = on_integers("lcm", _lcm, "the least common multiple of `{}` and `{}`")
np_bitwise_and, np_bitwise_and_scalar = on_integers("bitwise_and", jnp.bitwise_and, "`{} & {}`")
np_bitwise_or, np_bitwise_or_scalar = on_integers("bitwise_or", jnp.bitwise_or, "`{} | {}`")
np_bitwise_xor, np_bitwise_xor_scalar = on_integers("bitwise_xor", jnp.bitwise_xor, "`{} ^ {}`")

np_equal, np_equal_scalar = comparison("equal", jnp.equal, "==")
np_not_equal, np_not_equal_scalar = comparison("not_equal", jnp.not_equal, "!=")
np_greater, np_greater_scalar = comparison("greater", jnp.greater, ">")
np_greater_equal, np_greater_equal_scalar = comparison("greater_equal", jnp.greater_equal, ">=")
np_less, np_less_scalar = comparison("less", jnp.less, "<")
np_less_equal, np_less_equal_scalar = comparison("less_equal", jnp.less_equal, "<=")


@operator("_npi_arctan2", dtypes=promoted_dtypes())
def np_arctan2(x1: Array, x2: Array) -> Array:
    """Compute the angle whose tangent is `x1 / x2`, from -pi to pi.

    The two broadcast, and must promote to a floating-point dtype.

    Args:
        x1: The points' y coordinates.
        x2: The points' x coordinates.

    Returns:
        The angles in radians, of the broadcast shape.
    """
    require_float(*(operands := jnp.broadcast_arrays(*promote(x1, x2))))
    return _in_floats(jnp.arctan2)(*operands)


@operator("_npi_hypot", dtypes=promoted_dtypes(), amp="float32")
def np_hypot(x1: Array, x2: Array) -> Array:
    """Compute `sqrt(x1**2 + x2**2)`.

    Args:
        x1, x2: The legs of right triangles. They broadcast, and must promote to a floating-point dtype.

    Returns:
        The hypotenuses, of the broadcast shape.
    """
    require_float(*(operands := jnp.broadcast_arrays(*promote(x1, x2))))
    return hypotenuse(*operands)


def _choose(condition: Array, x: Array, y: Array) -> Array:
    return lax.select(*jnp.broadcast_arrays(condition.astype(bool), x, y))


@operator("_npi_where", dtypes=promoted_dtypes(skip=1))
def np_where(condition: Array, x: Array, y: Array) -> Array:
    """Take `x` where `condition` is not zero, and `y` elsewhere.

    All three broadcast, unlike in the classic `where`, whose 1-D condition picks rows.

    Args:
        condition: An array of any dtype, in which all but zero counts as true.
        x, y: The values to choose from, which are promoted to one dtype.

    Returns:
        An array of the broadcast shape.

    Examples:
        >>> ops.np_where(jnp.array([True, False]), jnp.array([[1, 2], [3, 4]]), jnp.array(0)).tolist()
        [[1, 0], [3, 0]]
    """
    return _choose(condition, *promote(x, y))


@operator("_npi_where_lscalar", dtypes=usual_dtypes(("condition",)))
def np_where_lscalar(condition: Array, x: Array, *, scalar: Scalar = 0.0) -> Array:
    """Take `scalar` where `condition` is not zero, and `x` elsewhere.

    Args:
        condition: An array of any dtype, in which all but zero counts as true.
        x: The values for where it is false. It broadcasts with `condition`.
        scalar: The number for where it is true, converted to the dtype of `x`.

    Returns:
        An array of the broadcast shape, in the dtype of `x`.
    """
    return _choose(condition, convert(scalar, x.dtype), x)


@operator("_npi_where_rscalar", dtypes=usual_dtypes(("condition",)))
def np_where_rscalar(condition: Array, y: Array, *, scalar: Scalar = 0.0) -> Array:
    """Take `y` where `condition` is not zero, and `scalar` elsewhere.

    Args:
        condition: An array of any dtype, in which all but zero counts as true.
        y: The values for where it is true. It broadcasts with `condition`.
        scalar: The number for where it is false, converted to the dtype of `y`.

    Returns:
        An array of the broadcast shape, in the dtype of `y`.
    """
    return _choose(condition, y, convert(scalar, y.dtype))


@operator("_npi_where_scalar2", dtypes=usual_dtypes(output="float32"), operands=())
def np_where_scalar2(condition: Array, *, x: Scalar = 0.0, y: Scalar = 0.0) -> Array:
    """Take the number `x` where `condition` is not zero, and the number `y` elsewhere.

    Args:
        condition: An array of any dtype, in which all but zero counts as true.
        x, y: The numbers for where it is true, and for where it is false.

    Returns:
        An array of the shape of `condition`, in float32 even for two integers.
    """
    return _choose(condition, convert(x, "float32"), convert(y, "float32"))

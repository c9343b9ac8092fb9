"""NumPy mode's functions of one array. Unlike NumPy's, they keep an integer dtype, and so truncate."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert, is_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.docstrings import Docstring, compose
from mxjax._core.operator.families import register
from mxjax._core.operator.registry import operator, operator_of
from mxjax._core.operator.rules import usual_dtypes
from mxjax.ops import unary
from mxjax.ops.unary import Formula


def like(classic: Any, names: str) -> Any:
    """An operator that computes what a classic one does, and whose input is called `x`."""
    original = operator_of(classic)

    def function(x: Array) -> Array:
        return original.function(x)

    facts: dict[str, Any] = {"amp": original.amp, "gradient_from_output": original.gradient_from_output}
    doc = compose(
        Docstring(Docstring.parse(classic.__doc__).description).renamed("data", "x").description,
        {"x": "An array of any shape."},
        "An array of the same shape and dtype. Unlike in NumPy, integers give integers, by truncation.",
    )
    return register(function, names, doc, elementwise=True, **facts)


def predicate(name: str, formula: Formula, meaning: str) -> Any:
    def function(x: Array) -> Array:
        return formula(x)

    facts: dict[str, Any] = {"dtypes": usual_dtypes(output="bool"), "amp": "widest", "compares": True}
    doc = f"""Tell which elements are {meaning}.

    Args:
        x: An array of any shape and dtype.

    Returns:
        Bools of the same shape.
    """
    return register(function, name, doc, elementwise=True, **facts)


np_absolute = like(unary.abs, "_npi_absolute _npi_abs")
np_negative = like(unary.negative, "_npi_negative")
np_sign = like(unary.sign, "_npi_sign")
np_square = like(unary.square, "_npi_square")
np_reciprocal = like(unary.reciprocal, "_npi_reciprocal")
np_rint = like(unary.rint, "_npi_rint")
np_ceil = like(unary.ceil, "_npi_ceil")
np_floor = like(unary.floor, "_npi_floor")
np_trunc = like(unary.trunc, "_npi_trunc")
np_fix = like(unary.fix, "_npi_fix")
np_sqrt = like(unary.sqrt, "_npi_sqrt")
np_cbrt = like(unary.cbrt, "_npi_cbrt")
np_exp = like(unary.exp, "_npi_exp")
np_expm1 = like(unary.expm1, "_npi_expm1")
np_log = like(unary.log, "_npi_log")
np_log2 = like(unary.log2, "_npi_log2")
np_log10 = like(unary.log10, "_npi_log10")
np_log1p = like(unary.log1p, "_npi_log1p")
np_sin = like(unary.sin, "_npi_sin")
np_cos = like(unary.cos, "_npi_cos")
np_tan = like(unary.tan, "_npi_tan")
np_arcsin = like(unary.arcsin, "_npi_arcsin")
np_arccos = like(unary.arccos, "_npi_arccos")
np_arctan = like(unary.arctan, "_npi_arctan")
np_degrees = like(unary.degrees, "_npi_degrees")
np_radians = like(unary.radians, "_npi_radians")
np_sinh = like(unary.sinh, "_npi_sinh")
np_cosh = like(unary.cosh, "_npi_cosh")
np_tanh = like(unary.tanh, "_npi_tanh")
np_arcsinh = like(unary.arcsinh, "_npi_arcsinh")
np_arccosh = like(unary.arccosh, "_npi_arccosh")
np_arctanh = like(unary.arctanh, "_npi_arctanh")

np_logical_not = predicate("_npi_logical_not", jnp.logical_not, "zero")
np_isnan = predicate("_npi_isnan", jnp.isnan, "NaN")
np_isinf = predicate("_npi_isinf", jnp.isinf, "infinite")
np_isposinf = predicate("_npi_isposinf", jnp.isposinf, "positive infinity")
np_isneginf = predicate("_npi_isneginf", jnp.isneginf, "negative infinity")
np_isfinite = predicate("_npi_isfinite", jnp.isfinite, "neither infinite nor NaN")


@operator("_npx_relu", elementwise=True, amp="widest", gradient_from_output=True)
def npx_relu(data: Array) -> Array:
    """Compute `max(data, 0)`.

    The gradient at 0 is 0, and NaN stays NaN.

    Args:
        data: An array of any shape.

    Returns:
        An array of the same shape and dtype.

    Examples:
        >>> ops.npx_relu(jnp.array([-1.0, 0.0, 2.0])).tolist()
        [0.0, 0.0, 2.0]
    """
    return operator_of(unary.relu).function(data)


@operator("_npx_sigmoid", elementwise=True, amp="widest", gradient_from_output=True)
def npx_sigmoid(data: Array) -> Array:
    """Compute `1 / (1 + exp(-data))`.

    Args:
        data: An array of any shape. For integers the result is truncated.

    Returns:
        Values from 0 to 1, of the same shape and dtype.
    """
    return unary.in_floats(lax.logistic, data)


@operator("_npi_bitwise_not", elementwise=True, amp="widest", integer_gradients=False)
def np_bitwise_not(x: Array) -> Array:
    """Flip every bit of integers, or negate bools.

    Args:
        x: Integers or bools, of any shape. Floats raise.

    Returns:
        `~x`, of the same shape and dtype.
    """
    require(not is_float(x), f"needs integers or bools, not {x.dtype}")
    return ~x


@operator("_npi_around", elementwise=True)
def np_around(x: Array, *, decimals: int = 0) -> Array:
    """Round to a number of decimal places.

    Ties go to the even neighbour, where the classic `round` goes away from zero. The gradient is zero.

    Args:
        x: An array of any shape.
        decimals: How many places to keep. A negative number rounds to tens, hundreds and so on.

    Returns:
        An array of the same shape and dtype.

    Examples:
        >>> ops.np_around(jnp.array([0.5, 1.5, 2.5])).tolist()
        [0.0, 2.0, 2.0]
    """
    if decimals >= 0 and not is_float(x):
        return x
    wide = lax.stop_gradient(x).astype(wide_float(x.dtype))
    scale = jnp.asarray(10.0 ** min(abs(decimals), 308), wide.dtype)
    rounded = (
        jnp.round(divide(wide, scale)) * scale if decimals < 0 else divide(jnp.round(wide * scale), scale)
    )
    return convert(rounded, x.dtype)


@operator("_npi_nan_to_num", elementwise=True, amp="unchanged")
def np_nan_to_num(
    data: Array,
    *,
    copy: bool = True,
    nan: Scalar = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """Replace NaN and the infinities by finite numbers.

    Args:
        data: An array of any shape. Integers pass unchanged.
        copy: Has no effect on the operator, which always gives a new array. For `copy=False`, `mx.np` passes
            the input as `out`.
        nan: What replaces NaN.
        posinf, neginf: What replaces each infinity; by default the dtype's largest and smallest number.

    Returns:
        An array of the same shape and dtype.
    """
    if not is_float(data):
        return data
    limit = jnp.finfo(data.dtype).max
    high, low = limit if posinf is None else posinf, -limit if neginf is None else neginf
    filler = jnp.where(data > 0, convert(high, data.dtype), convert(low, data.dtype))
    return jnp.where(jnp.isfinite(data), data, jnp.where(data != data, convert(nan, data.dtype), filler))

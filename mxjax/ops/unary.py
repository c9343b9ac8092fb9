"""Functions of one array, element by element. The result always has the input's dtype."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert, is_float, require_float, wide_float
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.families import register
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import like_first
from mxjax._core.sizes import is_free

Formula = Callable[[Array], Array]


class Unary(Protocol):
    def __call__(self, data: Array) -> Array: ...


_DOC = """{doc}

Args:
    data: An array of any shape. {integers}

Returns:
    An array of the shape and dtype of `data`, computed element by element.
"""


def exact(
    names: str, formula: Formula, doc: str, *, integers: str = "Integers are computed exactly.", **facts: Any
) -> Unary:
    """An operator whose formula holds in the input's own dtype, integers included."""

    def function(data: Array) -> Array:
        return formula(data).astype(data.dtype)

    doc = _DOC.format(doc=doc, integers=integers)
    facts.setdefault("amp", "widest")
    return register(function, names, doc, elementwise=True, **facts)


def in_floats(formula: Formula, data: Array) -> Array:
    """Apply a formula in float32 or float64, and cast back. Integer results truncate."""
    return convert(formula(data.astype(wide_float(data.dtype))), data.dtype)


def real(name: str, formula: Formula, doc: str, *, sparse_alias: bool = True, **facts: Any) -> Unary:
    """An operator of real analysis. Most have a range that float16 lacks."""
    names = f"{name} _sparse_{name}" if sparse_alias else name
    integers = "Integers are computed as floats, and the result truncates."
    return exact(
        names, lambda x: in_floats(formula, x), doc, integers=integers, **({"amp": "float32"} | facts)
    )


def rounding(name: str, formula: Formula, doc: str, **facts: Any) -> Unary:
    """An operator that rounds floats, leaves integers alone, and has a zero gradient."""
    return exact(
        f"{name} _sparse_{name}",
        lambda x: lax.stop_gradient(formula(x) if is_float(x) else x),
        f"{doc}\n\nThe gradient is zero.",
        integers="Integers do not change.",
        **facts,
    )


def with_slope(formula: Formula, slope: Formula) -> Formula:
    """`formula`, with `slope` as its derivative."""
    function = jax.custom_jvp(formula)
    function.defjvps(lambda tangent, _, x: tangent * slope(x))
    return lambda x: function(x) if is_float(x) else formula(x)


def _sign(x: Array) -> Array:
    return (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


def _round(x: Array) -> Array:
    return lax.round(x) if is_float(x) else x


def _rint(x: Array) -> Array:
    below, above = jnp.floor(x), jnp.ceil(x)
    return jnp.where(x - below <= above - x, below, above)


def _factorial_gamma(x: Array) -> Array:
    value = jax.scipy.special.gamma(x)
    return jnp.where(x == jnp.floor(x), jnp.round(value), value)


def _digamma(x: Array) -> Array:
    """At the poles MXNet gives infinity, where JAX gives NaN."""
    return jnp.where((x <= 0) & (x == jnp.floor(x)), jnp.inf, lax.digamma(x))


_gamma: Formula = with_slope(_factorial_gamma, lambda x: _gamma(x) * _digamma(x))


def _logarithm(formula: Formula, base: float) -> Formula:
    """A logarithm that is whole at the powers of its base, as code that takes its floor expects."""

    def snapped(x: Array) -> Array:
        value = formula(x)
        return jnp.where(base ** jnp.round(value) == x, jnp.round(value), value)

    return with_slope(snapped, lambda x: 1 / (x * math.log(base)))


magnitude = with_slope(jnp.abs, _sign)
"""The absolute value, with MXNet's gradient of 0 at 0."""

negative = exact("negative _sparse_negative", jnp.negative, "Compute `-data`.")
abs = exact(
    "abs _sparse_abs",
    magnitude,
    "Compute the absolute value. The gradient at 0 is 0.",
    example=("ops.abs(jnp.array([-2, 0, 3])).tolist()", "[2, 0, 3]"),
)
sign = exact(
    "sign _sparse_sign",
    _sign,
    "Give -1, 0 or 1 by the sign of each element. NaN gives 0.",
    example=("ops.sign(jnp.array([-2.0, 0.0, 3.0, jnp.nan])).tolist()", "[-1.0, 0.0, 1.0, 0.0]"),
)
square = exact(
    "square _sparse_square",
    lambda x: x * x,
    "Compute `data * data`.",
    amp="float32",
    example=("ops.square(jnp.array([-2, 3])).tolist()", "[4, 9]"),
)
logical_not = exact(
    "logical_not", lambda x: x == 0, "Give 1 where `data` is 0, and 0 elsewhere.", compares=True
)
relu = exact(
    "relu _sparse_relu",
    with_slope(
        lambda x: jnp.maximum(x, jnp.zeros((), x.dtype)),
        lambda x: jnp.where(x != x, x, (x > 0).astype(x.dtype)),
    ),
    "Compute `max(data, 0)`. The gradient at 0 is 0.",
    gradient_from_output=True,
    example=("ops.relu(jnp.array([-2.0, 0.0, 3.0])).tolist()", "[0.0, 0.0, 3.0]"),
)

round = rounding(
    "round",
    _round,
    "Round to the nearest whole number, with ties away from zero.",
    example=("ops.round(jnp.array([-1.5, 1.5, 2.5])).tolist()", "[-2.0, 2.0, 3.0]"),
)
rint = rounding(
    "rint",
    _rint,
    "Round to the nearest whole number, with ties downwards, not to even as in NumPy.",
    example=("ops.rint(jnp.array([-1.5, 1.5, 2.5])).tolist()", "[-2.0, 1.0, 2.0]"),
)
ceil = rounding("ceil", jnp.ceil, "Round up to a whole number.")
floor = rounding(
    "floor",
    jnp.floor,
    "Round down to a whole number.",
    example=("ops.floor(jnp.array([-1.5, 1.5])).tolist()", "[-2.0, 1.0]"),
)
trunc = rounding("trunc", jnp.trunc, "Round towards zero.")
fix = rounding("fix", jnp.trunc, "Round towards zero, as `trunc` does.")
round_ste = exact(
    "_contrib_round_ste _sparse__contrib_round_ste",
    with_slope(_round, jnp.ones_like),
    "Round as `round` does, but pass the gradient straight through.",
)
sign_ste = exact(
    "_contrib_sign_ste _sparse__contrib_sign_ste",
    with_slope(_sign, jnp.ones_like),
    "Take the sign as `sign` does, but pass the gradient straight through.",
)

reciprocal = real("reciprocal", jnp.reciprocal, "Compute `1 / data`.", sparse_alias=False)
sqrt = real(
    "sqrt",
    jnp.sqrt,
    "Compute the square root. A negative float gives NaN.",
    gradient_from_output=True,
    amp="widest",
    example=("ops.sqrt(jnp.array([4.0, 6.25])).tolist()", "[2.0, 2.5]"),
)
rsqrt = real("rsqrt", lax.rsqrt, "Compute `1 / sqrt(data)`.")
cbrt = real("cbrt", jnp.cbrt, "Compute the real cube root.", gradient_from_output=True, amp="widest")
rcbrt = real("rcbrt", lambda x: 1 / jnp.cbrt(x), "Compute `1 / cbrt(data)`.", sparse_alias=False)
exp = real(
    "exp",
    jnp.exp,
    "Compute the exponential.",
    gradient_from_output=True,
    example=("ops.exp(jnp.array([0.0, -jnp.inf])).tolist()", "[1.0, 0.0]"),
)
expm1 = real("expm1", jnp.expm1, "Compute `exp(data) - 1`, accurately near 0.")
log = real(
    "log",
    jnp.log,
    "Compute the natural logarithm. 0 gives minus infinity, and a negative float NaN.",
    example=("ops.log(jnp.array([1.0, 0.0])).tolist()", "[0.0, -inf]"),
)
log2 = real("log2", _logarithm(jnp.log2, 2.0), "Compute the logarithm to base 2, exactly at powers of 2.")
log10 = real("log10", _logarithm(jnp.log10, 10.0), "Compute the logarithm to base 10.")
log1p = real("log1p", jnp.log1p, "Compute `log(1 + data)`, accurately near 0.")

sin = real("sin", jnp.sin, "Compute the sine of angles in radians.", amp="widest")
cos = real("cos", jnp.cos, "Compute the cosine of angles in radians.", amp="widest")
tan = real("tan", jnp.tan, "Compute the tangent of angles in radians.", gradient_from_output=True)
arcsin = real("arcsin", jnp.arcsin, "Compute the inverse sine of values from -1 to 1, in radians.")
arccos = real("arccos", jnp.arccos, "Compute the inverse cosine of values from -1 to 1, in radians.")
arctan = real("arctan", jnp.arctan, "Compute the inverse tangent, in radians.", amp="widest")
degrees = real("degrees", jnp.degrees, "Convert angles from radians to degrees.", amp="widest")
radians = real("radians", jnp.radians, "Convert angles from degrees to radians.", amp="widest")
sinh = real("sinh", jnp.sinh, "Compute the hyperbolic sine.")
cosh = real("cosh", jnp.cosh, "Compute the hyperbolic cosine.")
tanh = real(
    "tanh",
    jnp.tanh,
    "Compute the hyperbolic tangent.",
    gradient_from_output=True,
    amp="widest",
    example=("ops.tanh(jnp.array([-20.0, 0.0, 20.0])).tolist()", "[-1.0, 0.0, 1.0]"),
)
arcsinh = real("arcsinh", jnp.arcsinh, "Compute the inverse hyperbolic sine.", amp="widest")
arccosh = real(
    "arccosh", jnp.arccosh, "Compute the inverse hyperbolic cosine of values from 1 up.", amp="widest"
)
arctanh = real("arctanh", jnp.arctanh, "Compute the inverse hyperbolic tangent of values from -1 to 1.")

erf = real("erf", lax.erf, "Compute the Gauss error function.", sparse_alias=False, amp="widest")
erfinv = real(
    "erfinv",
    lax.erf_inv,
    "Compute the inverse of the error function, for values from -1 to 1.",
    sparse_alias=False,
    gradient_from_output=True,
)
gamma = real("gamma", _gamma, "Compute the gamma function, which is `(n - 1)!` at a whole number `n`.")
gammaln = real("gammaln", with_slope(lax.lgamma, _digamma), "Compute `log(abs(gamma(data)))`.")
sigmoid = real(
    "sigmoid",
    lax.logistic,
    "Compute `1 / (1 + exp(-data))`.",
    gradient_from_output=True,
    amp="widest",
    example=("ops.sigmoid(jnp.array([-200.0, 0.0, 200.0])).tolist()", "[0.0, 0.5, 1.0]"),
)
softsign = real(
    "softsign",
    with_slope(lambda x: x / (1 + jnp.abs(x)), lambda x: 1 / (1 + magnitude(x)) ** 2),
    "Compute `data / (1 + abs(data))`.",
    sparse_alias=False,
    amp="widest",
)


@operator("hard_sigmoid", elementwise=True, amp="widest")
def hard_sigmoid(data: Array, *, alpha: Scalar = 0.2, beta: Scalar = 0.5) -> Array:
    """Limit `alpha * data + beta` to the range from 0 to 1.

    The gradient at either bound is 0.

    Args:
        data: Floats of any shape.
        alpha: The slope. The default is 0.2, where `jax.nn.hard_sigmoid` has 1 / 6.
        beta: The value at 0.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.hard_sigmoid(jnp.array([-5.0, 0.0, 5.0])).tolist()
        [0.0, 0.5, 1.0]
    """
    require_float(data)

    def formula(x: Array) -> Array:
        line = convert(alpha, x.dtype) * x + convert(beta, x.dtype)
        return jnp.where((line > 0) & (line < 1), line, lax.stop_gradient(jnp.clip(line, 0, 1)))

    return in_floats(formula, data)


@operator("clip", "_sparse_clip", elementwise=True, amp="widest", operands=("a_min", "a_max"))
def clip(data: Array, *, a_min: Scalar, a_max: Scalar) -> Array:
    """Limit `data` to the range from `a_min` to `a_max`.

    The gradient at either bound is 1, where `jnp.clip` gives 0.5.

    Args:
        data: An array of any shape and dtype.
        a_min, a_max: The lower and the upper bound, as numbers. If they cross, what lies above `a_max`
            becomes `a_max`, and the rest `a_min`.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.clip(jnp.array([-2.0, 0.5, 3.0]), a_min=0, a_max=1).tolist()
        [0.0, 0.5, 1.0]
    """
    wide = wide_float(data.dtype)

    def limit(beyond: Callable[[Array, Array], Array], bound: Scalar, otherwise: Array) -> Array:
        # Compared as floats, because a bound may lie outside an integer dtype's range.
        own, as_float = convert(bound, data.dtype), convert(bound, wide)
        outside = beyond(data.astype(wide), as_float)
        if not is_float(data):  # and as integers, which floats cannot all tell apart
            outside |= beyond(data, own) & (own.astype(wide) == as_float)
        return jnp.where(outside, own, otherwise)

    # MXNet tests the upper bound first, which shows when a_min > a_max.
    return limit(jnp.greater, a_max, limit(jnp.less, a_min, data))


@operator("smooth_l1", elementwise=True)
def smooth_l1(data: Array, *, scalar: Scalar = 1.0) -> Array:
    """Compute the smooth L1 loss, which is quadratic near 0 and linear further out.

    It is `(scalar * x)**2 / 2` where `abs(x) <= 1 / scalar**2`, and else `abs(x) - 0.5 / scalar**2`.

    Args:
        data: An array of any shape. Integers are computed as floats, and the result truncates.
        scalar: The sigma of Fast R-CNN. A higher one narrows the quadratic part.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.smooth_l1(jnp.array([0.5, -3.0])).tolist()
        [0.125, 2.5]
    """

    def formula(x: Array) -> Array:
        curvature = convert(scalar, x.dtype) ** 2
        is_far = jnp.abs(x) > 1 / curvature
        return jnp.where(is_far, jnp.abs(x) - 0.5 / curvature, 0.5 * curvature * jnp.where(is_far, 0, x) ** 2)

    return in_floats(formula, data)


@operator("_contrib_quadratic", elementwise=True)
def quadratic(data: Array, *, a: Scalar = 0.0, b: Scalar = 0.0, c: Scalar = 0.0) -> Array:
    """Compute `a * data**2 + b * data + c`.

    Args:
        data: An array of any shape. Integers are computed as floats, and the result truncates.
        a, b, c: The coefficients of the square, of the linear term and of the constant.

    Returns:
        An array of the shape and dtype of `data`.
    """
    return in_floats(
        lambda x: x * (convert(a, x.dtype) * x + convert(b, x.dtype)) + convert(c, x.dtype), data
    )


@operator("_contrib_div_sqrt_dim", shapes=like_first, amp="widest")
def div_sqrt_dim(data: Array) -> Array:
    """Divide `data` by the square root of the length of its last axis.

    Attention scales its queries so.

    Args:
        data: An array of shape (..., width). For integers, the root and the quotient both truncate.

    Returns:
        An array of the shape and dtype of `data`.
    """
    length = data.shape[-1]
    root = jnp.sqrt(jnp.asarray(length, wide_float(data.dtype))) if is_free(length) else math.sqrt(length)
    return divide(data, root) if is_float(data) else lax.div(data, convert(root, data.dtype))

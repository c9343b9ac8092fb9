"""The functions of `mx.np` that work element by element. Of numbers alone they give a number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, is_number
from mxjax._core.operator.docstrings import Docstring
from mxjax._core.operator.registry import find
from mxjax.base import BadTypeError, BadValueError
from mxjax.util import require_ufunc_defaults

__all__ = ["around", "clip", "nan_to_num", "round", "round_", "where"]


_UFUNC_ARGS = """    out: An array to write the result into and return. Symbols ignore it.
    kwargs: The options of NumPy's ufuncs, such as `where`. Any value but the default raises."""


def _define(name: str, function: Callable[..., Any], doc: Docstring) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = str(doc)
    __all__.append(name)
    globals()[name] = function
    return function


def _unary(name: str, operator: str | None = None) -> Callable[..., Any]:
    spelling, of_number = f"_npi_{operator or name}", getattr(np, name)

    def function(F: NumpyFrontEnd, x: Any, out: Any = None, **kwargs: Any) -> Any:
        if kwargs:
            require_ufunc_defaults(name, kwargs)
        if isinstance(x, (int, float, np.generic)):
            return of_number(x, out=out)
        return F.apply(spelling, (x,), {}, out)

    doc = Docstring.parse(find(spelling).function.__doc__)
    return _define(name, function, Docstring(doc.description, f"{doc.args}\n{_UFUNC_ARGS}", doc.returns))


def _binary(name: str, operator: str | None = None, reflected: str | None = None) -> Callable[..., Any]:
    """`reflected` is the operator for a number on the left, unless the sides can be swapped."""
    operator, of_numbers = operator or name, getattr(np, name)
    both, right, left = f"_npi_{operator}", f"_npi_{operator}_scalar", f"_npi_{reflected or operator}_scalar"

    def function(F: NumpyFrontEnd, x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
        if kwargs:
            require_ufunc_defaults(name, kwargs)
        is_first = not F.is_array(x1) and is_number(x1)
        if not F.is_array(x2) and is_number(x2):
            return of_numbers(x1, x2, out=out) if is_first else _with_number(F, right, x1, x2, out)
        if is_first:
            return _with_number(F, left, x2, x1, out)
        return F.apply(both, (x1, x2), {}, out)

    doc = Docstring.parse(find(both).function.__doc__)
    description = doc.description.replace("lhs", "x1").replace("rhs", "x2")
    args = f"    x1, x2: The operands: arrays whose shapes broadcast, or numbers.\n{_UFUNC_ARGS}"
    returns = "    An array of the broadcast shape, or a number if both operands are numbers."
    return _define(name, function, Docstring(description, args, returns))


def _with_number(F: NumpyFrontEnd, spelling: str, data: Any, number: Any, out: Any) -> Any:
    if type(number) is float or isinstance(number, int):
        is_int = type(number) is not float
    else:
        is_int = np.result_type(number).kind in "iu"
    scalar = float(number) if isinstance(number, (int, np.generic)) else number
    return F.apply(spelling, (data,), {"scalar": scalar, "is_int": is_int}, out)


for _name in (
    *("absolute", "abs", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "bitwise_not"),
    *("cbrt", "ceil", "cos", "cosh", "degrees", "exp", "expm1", "fix", "floor", "isfinite", "isinf"),
    *("isnan", "isneginf", "isposinf", "log", "log10", "log1p", "log2", "logical_not", "radians"),
    *("reciprocal", "rint", "sign", "sin", "sinh", "sqrt", "square", "tan", "tanh", "trunc"),
):
    _unary(_name)
for _name, _operator in {"fabs": "abs", "deg2rad": "radians", "rad2deg": "degrees"}.items():
    _unary(_name, _operator)
for _name in ("hypot", "lcm", "maximum", "minimum"):
    _binary(_name)
for _name in ("arctan2", "copysign", "ldexp"):
    _binary(_name, reflected=f"r{_name}")
_binary("divide", "true_divide", "rtrue_divide")
_binary("remainder", "mod", "rmod")

# Those behind Python's operators.
negative, invert = _unary("negative"), _unary("invert", "bitwise_not")
add, subtract = _binary("add"), _binary("subtract", reflected="rsubtract")
multiply, true_divide = _binary("multiply"), _binary("true_divide", reflected="rtrue_divide")
mod, power = _binary("mod", reflected="rmod"), _binary("power", reflected="rpower")
bitwise_and, bitwise_or, bitwise_xor = _binary("bitwise_and"), _binary("bitwise_or"), _binary("bitwise_xor")
equal, not_equal = _binary("equal"), _binary("not_equal")
less, less_equal = _binary("less", reflected="greater"), _binary("less_equal", reflected="greater_equal")
greater = _binary("greater", reflected="less")
greater_equal = _binary("greater_equal", reflected="less_equal")


@inherits("_npi_around")
def around(F: NumpyFrontEnd, x: Any, decimals: int = 0, out: Any = None, **kwargs: Any) -> Any:
    """Round to a number of decimal places.

    Args:
        kwargs: The options of NumPy's ufuncs, such as `where`. Any value but the default raises.
    """
    require_ufunc_defaults("around", kwargs)
    if isinstance(x, (int, float, np.generic)):
        return np.around(x, decimals)
    return F.invoke("_npi_around", x, decimals=decimals, out=out)


round = round_ = around


@inherits()
def clip(F: NumpyFrontEnd, a: Any, a_min: Any, a_max: Any, out: Any = None) -> Any:
    """Limit the elements to the range between two numbers.

    The gradient at either bound is 1.

    Args:
        a: An array of any shape, or a number.
        a_min, a_max: The lower and the upper bound, which cannot be arrays. One of them may be None, for no
            bound.

    Returns:
        An array of the same shape and dtype.
    """
    if a_min is None and a_max is None:
        raise BadValueError("clip needs a_min or a_max")
    if is_number(a):
        return np.clip(a, a_min, a_max, out=out)
    low, high = -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max
    return F.invoke("_npi_clip", a, a_min=low, a_max=high, out=out)


@inherits("_npi_nan_to_num", x="data")
def nan_to_num(
    F: NumpyFrontEnd,
    x: Any,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    **kwargs: Any,
) -> Any:
    """Replace NaN and the infinities by finite numbers.

    Args:
        copy: Whether to give a new array, rather than change `x` in place.
        kwargs: The options of NumPy's ufuncs, such as `where`. Any value but the default raises.
    """
    require_ufunc_defaults("nan_to_num", kwargs)
    if is_number(x):
        return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    out = None if copy else x
    return F.invoke("_npi_nan_to_num", x, copy=copy, nan=nan, posinf=posinf, neginf=neginf, out=out)


@inherits("_npi_where")
def where(F: NumpyFrontEnd, condition: Any, x: Any = None, y: Any = None) -> Any:
    """The elements of `x` where `condition` holds, and of `y` elsewhere. With neither, `nonzero`.

    Args:
        x, y: The values to choose from, as arrays or numbers. Give both or neither. Two numbers give float32.

    Returns:
        An array of the broadcast shape, or without `x` and `y` a tuple of coordinates.
    """
    if x is None and y is None:
        if F.is_symbolic:
            raise BadTypeError("where needs x and y for a symbol; npx.nonzero gives the positions")
        return tuple(F.invoke("_npi_nonzero", condition).transpose())
    if x is None or y is None:
        raise BadTypeError("where takes both x and y, or neither")
    if is_number(condition):
        return x if condition != 0 else y
    if is_number(x) and is_number(y):
        return F.invoke("_npi_where_scalar2", condition, x=x, y=y)
    if is_number(x):
        return F.invoke("_npi_where_lscalar", condition, y, scalar=x)
    if is_number(y):
        return F.invoke("_npi_where_rscalar", condition, x, scalar=y)
    return F.invoke("_npi_where", condition, x, y)

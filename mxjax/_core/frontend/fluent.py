"""The operator methods (`x.sum()`) and the arithmetic that `NDArray` and `Symbol` share."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

from mxjax._core.frontend.docstrings import method_docstring, operator_docstring
from mxjax._core.frontend.functions import FrontEnd
from mxjax._core.operator.registry import find
from mxjax.base import BadValueError


class Binary(NamedTuple):
    """The operators behind one binary function, by what stands on its two sides."""

    broadcast: str
    """Two arrays, in `nd`."""
    same_shape: str
    """Two symbols."""
    scalar: str
    """A number on the right."""
    reflected: str
    """A number on the left."""


# sym makes node names from these spellings: `a + 1` is `_plusscalar0`.
BINARY = {
    "add": Binary("broadcast_add", "_Plus", "_PlusScalar", "_PlusScalar"),
    "subtract": Binary("broadcast_sub", "_Minus", "_MinusScalar", "_RMinusScalar"),
    "multiply": Binary("broadcast_mul", "_Mul", "_MulScalar", "_MulScalar"),
    "divide": Binary("broadcast_div", "_Div", "_DivScalar", "_RDivScalar"),
    "modulo": Binary("broadcast_mod", "_Mod", "_ModScalar", "_RModScalar"),
    "power": Binary("broadcast_power", "_Power", "_PowerScalar", "_RPowerScalar"),
    "maximum": Binary("broadcast_maximum", "_Maximum", "_MaximumScalar", "_MaximumScalar"),
    "minimum": Binary("broadcast_minimum", "_Minimum", "_MinimumScalar", "_MinimumScalar"),
    "hypot": Binary("broadcast_hypot", "_Hypot", "_HypotScalar", "_HypotScalar"),
} | {
    name: Binary(f"broadcast_{name}", f"_{name}", f"_{name}_scalar", f"_{mirror}_scalar")
    for name, mirror in {
        "equal": "equal",
        "not_equal": "not_equal",
        "greater": "lesser",
        "greater_equal": "lesser_equal",
        "lesser": "greater",
        "lesser_equal": "greater_equal",
        "logical_and": "logical_and",
        "logical_or": "logical_or",
        "logical_xor": "logical_xor",
    }.items()
}


def _method(name: str) -> Callable[..., Any]:
    def method(self: "Fluent", *args: Any, **kwargs: Any) -> Any:
        return self._front_end.invoke(name, self, *args, **kwargs)

    operator = find(name)
    method.__name__ = name
    method.__doc__ = method_docstring(
        operator_docstring(operator, ("out", "name")), next(iter(operator.parameters))
    )
    return method


class Fluent:
    """A subclass sets `_front_end` and defines `_binary`."""

    __slots__ = ()
    _front_end: ClassVar[FrontEnd]

    @staticmethod
    def _binary(operators: Binary, lhs: Any, rhs: Any) -> Any:
        """Apply a binary function. At least one side is of this class."""
        raise NotImplementedError

    def __add__(self, other: Any) -> Self:
        return self._binary(BINARY["add"], self, other)

    def __radd__(self, other: Any) -> Self:
        return self._binary(BINARY["add"], other, self)

    def __sub__(self, other: Any) -> Self:
        return self._binary(BINARY["subtract"], self, other)

    def __rsub__(self, other: Any) -> Self:
        return self._binary(BINARY["subtract"], other, self)

    def __mul__(self, other: Any) -> Self:
        return self._binary(BINARY["multiply"], self, other)

    def __rmul__(self, other: Any) -> Self:
        return self._binary(BINARY["multiply"], other, self)

    def __truediv__(self, other: Any) -> Self:
        return self._binary(BINARY["divide"], self, other)

    def __rtruediv__(self, other: Any) -> Self:
        return self._binary(BINARY["divide"], other, self)

    def __mod__(self, other: Any) -> Self:
        return self._binary(BINARY["modulo"], self, other)

    def __rmod__(self, other: Any) -> Self:
        return self._binary(BINARY["modulo"], other, self)

    def __pow__(self, other: Any) -> Self:
        return self._binary(BINARY["power"], self, other)

    def __rpow__(self, other: Any) -> Self:
        return self._binary(BINARY["power"], other, self)

    def __eq__(self, other: Any) -> Self:  # type: ignore[override]
        return self._binary(BINARY["equal"], self, other)

    def __ne__(self, other: Any) -> Self:  # type: ignore[override]
        return self._binary(BINARY["not_equal"], self, other)

    def __gt__(self, other: Any) -> Self:
        return self._binary(BINARY["greater"], self, other)

    def __ge__(self, other: Any) -> Self:
        return self._binary(BINARY["greater_equal"], self, other)

    def __lt__(self, other: Any) -> Self:
        return self._binary(BINARY["lesser"], self, other)

    def __le__(self, other: Any) -> Self:
        return self._binary(BINARY["lesser_equal"], self, other)

    def __neg__(self) -> Self:
        return self * -1.0

    def __abs__(self) -> Self:
        return self.abs()

    __div__, __rdiv__ = __truediv__, __rtruediv__
    __hash__ = object.__hash__

    abs = _method("abs")
    arccos = _method("arccos")
    arccosh = _method("arccosh")
    arcsin = _method("arcsin")
    arcsinh = _method("arcsinh")
    arctan = _method("arctan")
    arctanh = _method("arctanh")
    argmax = _method("argmax")
    argmax_channel = _method("argmax_channel")
    argmin = _method("argmin")
    argsort = _method("argsort")
    broadcast_axes = _method("broadcast_axes")
    broadcast_like = _method("broadcast_like")
    broadcast_to = _method("broadcast_to")
    cbrt = _method("cbrt")
    ceil = _method("ceil")
    clip = _method("clip")
    cos = _method("cos")
    cosh = _method("cosh")
    degrees = _method("degrees")
    depth_to_space = _method("depth_to_space")
    diag = _method("diag")
    exp = _method("exp")
    expand_dims = _method("expand_dims")
    expm1 = _method("expm1")
    fix = _method("fix")
    flatten = _method("flatten")
    flip = _method("flip")
    floor = _method("floor")
    log = _method("log")
    log10 = _method("log10")
    log1p = _method("log1p")
    log2 = _method("log2")
    log_softmax = _method("log_softmax")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    nanprod = _method("nanprod")
    nansum = _method("nansum")
    norm = _method("norm")
    one_hot = _method("one_hot")
    ones_like = _method("ones_like")
    pad = _method("pad")
    pick = _method("pick")
    prod = _method("prod")
    radians = _method("radians")
    rcbrt = _method("rcbrt")
    reciprocal = _method("reciprocal")
    relu = _method("relu")
    repeat = _method("repeat")
    reshape = _method("reshape")
    reshape_like = _method("reshape_like")
    rint = _method("rint")
    round = _method("round")
    rsqrt = _method("rsqrt")
    shape_array = _method("shape_array")
    sigmoid = _method("sigmoid")
    sign = _method("sign")
    sin = _method("sin")
    sinh = _method("sinh")
    size_array = _method("size_array")
    slice = _method("slice")
    slice_axis = _method("slice_axis")
    slice_like = _method("slice_like")
    softmax = _method("softmax")
    softmin = _method("softmin")
    sort = _method("sort")
    space_to_depth = _method("space_to_depth")
    split = _method("split")
    sqrt = _method("sqrt")
    square = _method("square")
    squeeze = _method("squeeze")
    sum = _method("sum")
    swapaxes = _method("swapaxes")
    take = _method("take")
    tan = _method("tan")
    tanh = _method("tanh")
    tile = _method("tile")
    topk = _method("topk")
    transpose = _method("transpose")
    trunc = _method("trunc")
    zeros_like = _method("zeros_like")

    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
        """Split along an axis into a number of sections, or at some positions.

        Args:
            indices_or_sections: The number of pieces, or a tuple of the rising positions to cut at.
            axis: The axis to split.
            squeeze_axis: Whether to remove that axis, along which each piece must then have length 1.

        Returns:
            The pieces, in order.
        """
        if isinstance(indices_or_sections, int):
            where = {"indices": (), "sections": indices_or_sections}
        elif isinstance(indices_or_sections, tuple):
            where = {"indices": (0, *indices_or_sections), "sections": 0}
        else:
            raise BadValueError(f"split_v2 takes an integer or a tuple of them, not {indices_or_sections!r}")
        return self._front_end.invoke("_split_v2", self, axis=axis, squeeze_axis=squeeze_axis, **where)

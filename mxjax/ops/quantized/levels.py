"""What the quantized operators share: integers with their range, and the arithmetic on scales.

The integers are held in float32 while they are computed on. That is exact up to 2**24, and lets the float
kernels do the work. Zero always maps to zero, and the larger magnitude of a range sets the scale.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.composite import Rounding, Value, call, constants, formula, rescale
from mxjax._core.operator.registry import operator_of
from mxjax._core.operator.rules import Rule, Slots
from mxjax.ops.casts import cast

EIGHT_BITS = ("int8", "uint8")
# The level that stands for the end of the range. MXNet's operators disagree by half a step.
WHOLE_LEVELS = {"int8": 127.0, "uint8": 255.0, "int32": 2.0**31}
HALF_LEVELS = {"int8": 127.5, "uint8": 255.5, "int32": 2.0**31}
BOUNDS = {"int8": (-128, 127), "uint8": (0, 255), "int32": (-(2**31), 2**31 - 128)}
RANGED = ("output", "min_output", "max_output")

Results = tuple[Value, Value, Value]
Range = Sequence[Value]


class Quantized(NamedTuple):
    """Integers, and the range that they cover."""

    data: Value
    low: Value
    high: Value

    @property
    def dtype(self) -> str:
        return self.data.dtype.name

    @property
    def range(self) -> Range:
        return self.low, self.high

    def wide(self) -> Value:
        return call(cast, self.data, dtype="float32")

    def step(self, rank: int = 1) -> Value:
        """The real value of the integer 1."""
        return formula(_step, [(1,) * rank], *self.range, top=HALF_LEVELS[self.dtype])[0]

    def scale_to(self, dtype: str, limits: Range) -> Value:
        """What turns these integers into those of another type and range."""
        tops = HALF_LEVELS[self.dtype], HALF_LEVELS[dtype]
        return formula(_conversion, [unit_shape(self.data)], *self.range, *limits, tops=tops)[0]


def unit_shape(data: Value) -> tuple[int, ...]:
    return (1,) * len(data.shape)


def magnitude(xp: Any, low: Any, high: Any) -> Any:
    return xp.maximum(xp.abs(low), xp.abs(high))


def quotient(xp: Any, dividend: Any, divisor: Any) -> Any:
    """`dividend / divisor`, correctly rounded on any device, as the rounding to a level rests on it."""
    return dividend / divisor if xp is np else divide(xp.asarray(dividend, "float32"), divisor)


def ratio(xp: Any, dividend: Any, divisor: Any) -> Any:
    """The quotient, or 0 for a divisor of 0: an empty range holds only zero."""
    return xp.where(divisor == 0, 0, quotient(xp, dividend, divisor))


def _step(xp: Any, low: Any, high: Any, *, top: float) -> Any:
    return [quotient(xp, magnitude(xp, low, high), top)]


def _scale(xp: Any, low: Any, high: Any, *, top: float) -> Any:
    return [ratio(xp, top, magnitude(xp, low, high))]


def _conversion(xp: Any, *ends: Any, tops: tuple[float, float]) -> Any:
    return [ratio(xp, tops[1] / tops[0] * magnitude(xp, *ends[:2]), magnitude(xp, *ends[2:]))]


def _product_range(xp: Any, *ends: Any, levels: float) -> Any:
    top = magnitude(xp, *ends[:2]) * magnitude(xp, *ends[2:]) * (2.0**31 / levels)
    return -top, top


def extremes(xp: Any, data: Any) -> Any:
    return xp.min(data), xp.max(data)


def scale_of(limits: Range, top: float, rank: int = 1) -> Value:
    """What turns real values into levels, so that the range's larger magnitude becomes `top`."""
    return formula(_scale, [(1,) * rank], *limits, top=top)[0]


def product_range(first: Range, second: Range, first_dtype: str = "int8") -> Range:
    """The range of int32 sums of products, whose second factors are int8."""
    return formula(_product_range, [(1,), (1,)], *first, *second, levels=WHOLE_LEVELS[first_dtype] * 127)


def is_calibrated(low: float | None, high: float | None) -> bool:
    if (low is None) != (high is None):
        warnings.warn("min_calib_range and max_calib_range go together, so one alone is unused", stacklevel=2)
    return low is not None and high is not None


def calibration(beside: Value, low: float | None, high: float | None) -> Range | None:
    return constants(beside, low, high) if is_calibrated(low, high) else None  # type: ignore[arg-type]


def narrow(dtype: str, data: Value, *terms: Any, rounding: Rounding = "nearest") -> Value:
    """`rescale(data, *terms)` as integers, which saturate."""
    return call(cast, rescale(data, *terms, rounding=rounding, bounds=BOUNDS[dtype]), dtype=dtype)


def require_eight_bits(inputs: Slots, *slots: int | str) -> None:
    for slot in slots:
        dtype = inputs[slot]
        require(dtype in (None, *EIGHT_BITS), f"{inputs.name(slot)} must be int8 or uint8, not {dtype}")


def set_ranges(inputs: Slots, outputs: Slots, value: object) -> None:
    """Give each bound of a range this shape or dtype."""
    for i, name in enumerate(inputs.names):
        if {"min", "max"} & {*name.split("_")}:
            inputs[i] = value
    for i in range(1, len(outputs)):
        outputs[i] = value


def shapes_like(function: Callable[..., Any]) -> Rule:
    """The shape rule of a float operator, for one that also takes and gives ranges."""

    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        names = [name for name in inputs.names if not {"min", "max"} & {*name.split("_")}]
        arrays, results = Slots(names, [inputs[name] for name in names]), Slots(["output"], [outputs[0]])
        plain = operator_of(function).shapes
        assert plain
        plain(arrays, results, settings)
        for name in names:
            inputs[name] = arrays[name]
        outputs[0] = results[0]
        set_ranges(inputs, outputs, (1,))

    return rule

"""Conversions between float32 and 8-bit integers that carry their range in two further arrays.

These follow the oneDNN kernels that MXNet's CPU builds run. Zero always maps to zero, the larger
magnitude of the range sets the scale, ties round to even, and values past the range saturate.
No gradient passes through any of them.
"""

from typing import Any, Literal

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.composite import constants, formula, rescale
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, like_first
from mxjax.ops.quantized.levels import (
    EIGHT_BITS,
    HALF_LEVELS,
    WHOLE_LEVELS,
    Quantized,
    Range,
    Results,
    calibration,
    extremes,
    magnitude,
    narrow,
    ratio,
    scale_of,
    set_ranges,
    unit_shape,
)

__all__ = ["dequantize", "quantize", "quantize_asym", "quantize_v2", "requantize"]

OutType = Literal["auto", "int8", "uint8"]
operator = family(composite=True)


def _covered(xp: Any, low: Any, high: Any, *, dtype: str, from_zero: bool) -> Any:
    top = magnitude(xp, low, high)
    return (-top, top) if dtype == "int8" else (0 * top, top) if from_zero else (low, high)


def _quantize(data: Array, limits: Range, dtype: str, top: float, from_zero: bool = False) -> Results:
    low, high = formula(_covered, [(1,), (1,)], *limits, dtype=dtype, from_zero=from_zero)
    return narrow(dtype, data, scale_of(limits, top, len(data.shape))), low, high


def _own_range(data: Array) -> Range:
    return formula(extremes, [(1,), (1,)], data)


def _integer_type(out_type: str, low: float | None) -> str:
    if out_type != "auto":
        return out_type
    return "uint8" if low is not None and low >= 0 else "int8"


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    set_ranges(inputs, outputs, (1,))


def _quantize_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["data"], outputs[0] = "float32", settings["out_type"]
    set_ranges(inputs, outputs, "float32")


@operator("_contrib_quantize", outputs=lambda settings: 3, shapes=_shapes, dtypes=_quantize_dtypes)
def quantize(
    data: Array, min_range: Array, max_range: Array, *, out_type: Literal["int8", "uint8"] = "uint8"
) -> Results:
    """Round `data` to 8 bits, so that the range's larger magnitude becomes 127 (int8) or 255 (uint8).

    Zero maps to zero, ties round to even, and values past the range saturate. For int8 the range that it
    returns is made symmetric.

    Args:
        data: A float32 array of any shape.
        min_range, max_range: The ends of the range, as float32 arrays of shape (1,).
        out_type: The integers' dtype. uint8 turns negative values into 0.

    Returns:
        The integers in the shape of `data`, and the two ends of their range, each of shape (1,).
    """
    return _quantize(data, (min_range, max_range), out_type, WHOLE_LEVELS[out_type])


def _quantize_v2_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    data, wanted = inputs["data"], settings["out_type"]
    require(data in (None, "float32", *EIGHT_BITS), f"data must be float32, int8 or uint8, not {data}")
    if data in EIGHT_BITS:
        require(wanted in ("auto", data), f"data is already {data}, so out_type must be {data} or auto")
        outputs[0] = data
    elif data or wanted != "auto":
        outputs[0] = _integer_type(wanted, settings["min_calib_range"])
    set_ranges(inputs, outputs, "float32")


@operator("_contrib_quantize_v2", outputs=lambda settings: 3, shapes=_shapes, dtypes=_quantize_v2_dtypes)
def quantize_v2(
    data: Array,
    *,
    out_type: OutType = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Results:
    """Round `data` to 8 bits, over the calibrated range or else over its own.

    The range's larger magnitude stands for 127.5 (int8) or 255.5 (uint8). Zero maps to zero, ties round to
    even, and values past the range saturate.

    Args:
        data: A float32 array of any shape. 8-bit data passes unchanged.
        out_type: The integers' dtype. `auto` means uint8 for a calibrated range without negative values, and
            int8 otherwise.
        min_calib_range, max_calib_range: The calibrated range. Without both, the values' own range is used.

    Returns:
        The integers in the shape of `data`, and the two ends of their range, each of shape (1,).
    """
    limits = calibration(data, min_calib_range, max_calib_range)
    if data.dtype.name in EIGHT_BITS:
        top = HALF_LEVELS[data.dtype.name]
        low, high = limits or constants(data, -top if data.dtype.name == "int8" else 0, top)
        return data, low, high
    dtype = _integer_type(out_type, min_calib_range)
    return _quantize(data, limits or _own_range(data), dtype, HALF_LEVELS[dtype])


def _dequantize_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(inputs["data"] in (None, *EIGHT_BITS), f"data must be int8 or uint8, not {inputs['data']}")
    outputs[0] = "float32"
    set_ranges(inputs, outputs, "float32")


@operator("_contrib_dequantize", shapes=_shapes, dtypes=_dequantize_dtypes)
def dequantize(
    data: Array, min_range: Array, max_range: Array, *, out_type: Literal["float32"] = "float32"
) -> Array:
    """Turn 8-bit `data` back into floats.

    The result is `data * max(abs(min_range), abs(max_range))`, over 127.5 for int8 or 255.5 for uint8.

    Args:
        data: An int8 or uint8 array of any shape.
        min_range, max_range: The ends of its range, as float32 arrays of shape (1,).
        out_type: The result's dtype, which can only be float32.

    Returns:
        An array of the shape of `data`.
    """
    given = Quantized(data, min_range, max_range)
    return rescale(given.wide(), given.step(len(data.shape)))


def _requantize_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["data"], outputs[0] = "int32", _integer_type(settings["out_type"], settings["min_calib_range"])
    set_ranges(inputs, outputs, "float32")


@operator("_contrib_requantize", outputs=lambda settings: 3, shapes=_shapes, dtypes=_requantize_dtypes)
def requantize(
    data: Array,
    min_range: Array,
    max_range: Array,
    *,
    out_type: OutType = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Results:
    """Narrow int32 `data` to 8 bits, rounding as `quantize` does.

    Args:
        data: An int32 array, such as the sums of a quantized layer.
        min_range, max_range: The ends of its range, of shape (1,). The larger magnitude is what `2**31`
            stands for.
        out_type: The integers' dtype. `auto` means uint8 for a calibrated range without negative values, and
            int8 otherwise.
        min_calib_range, max_calib_range: The calibrated range. Without both, the values' own range is used.

    Returns:
        The integers in the shape of `data`, and the two ends of their range, each of shape (1,).
    """
    given = Quantized(data, min_range, max_range)
    values = rescale(given.wide(), given.step(len(data.shape)))
    limits = calibration(data, min_calib_range, max_calib_range) or _own_range(values)
    dtype = _integer_type(out_type, min_calib_range)
    return _quantize(values, limits, dtype, WHOLE_LEVELS[dtype], from_zero=True)


def _asymmetric_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["data"], outputs[0] = "float32", "uint8"
    set_ranges(inputs, outputs, "float32")


def _scale_and_shift(xp: Any, low: Any, high: Any) -> Any:
    scale = ratio(xp, 255, high - low)
    shift = 255 - high * scale
    return scale, shift, scale, shift + 0.5


@operator(
    "_contrib_quantize_asym", outputs=("output", "scale", "shift"), shapes=_shapes, dtypes=_asymmetric_dtypes
)
def quantize_asym(
    data: Array, *, min_calib_range: float | None = None, max_calib_range: float | None = None
) -> Results:
    """Round `data * scale + shift` to uint8, so that the range's ends become 0 and 255.

    `scale` is `255 / (high - low)`, and `shift` is `255 - high * scale`. Ties round up.

    Args:
        data: A float32 array of any shape.
        min_calib_range, max_calib_range: The calibrated range. Without both, the values' own range is used.

    Returns:
        The integers in the shape of `data`, then `scale` and `shift` of shape (1,), as `quantized_rnn` takes
            them.
    """
    limits = calibration(data, min_calib_range, max_calib_range) or _own_range(data)
    scale, shift, *terms = formula(_scale_and_shift, [(1,), (1,), *[unit_shape(data)] * 2], *limits)
    return narrow("uint8", data, *terms, rounding="truncate"), scale, shift

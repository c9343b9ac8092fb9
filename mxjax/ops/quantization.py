"""Conversions between float32 and 8-bit integers that carry their range in two further arrays.

These follow the oneDNN kernels that MXNet's CPU builds run. Zero always maps to zero, the larger
magnitude of the range sets the scale, ties round to even, and values past the range saturate.
No gradient passes through any of them.
"""

from typing import Literal

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, like_first

__all__ = ["dequantize", "quantize", "quantize_v2", "requantize"]

OutType = Literal["auto", "int8", "uint8"]
Quantized = tuple[Array, Array, Array]

# The level that stands for the end of the range. MXNet's operators disagree by half a step.
_WHOLE_LEVELS = {"int8": 127.0, "uint8": 255.0}
_HALF_LEVELS = {"int8": 127.5, "uint8": 255.5}


def _magnitude(low: Array, high: Array) -> Array:
    return lax.stop_gradient(jnp.maximum(jnp.abs(low), jnp.abs(high))).reshape(())


def _round(data: Array, scale: Array, dtype: str) -> Array:
    levels = jnp.round(data * jnp.where(jnp.isfinite(scale), scale, 0))  # an empty range holds only zero
    return jnp.clip(levels, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def _with_range(output: Array, low: Array, high: Array) -> Quantized:
    return output, lax.stop_gradient(low).reshape(1), lax.stop_gradient(high).reshape(1)


def _quantize(data: Array, low: Array, high: Array, dtype: str, levels: dict[str, float]) -> Quantized:
    magnitude = _magnitude(low, high)
    output = _round(data, levels[dtype] / magnitude, dtype)
    return _with_range(output, -magnitude, magnitude) if dtype == "int8" else _with_range(output, low, high)


def _calibration(low: float | None, high: float | None) -> tuple[Array, Array] | None:
    require((low is None) == (high is None), "min_calib_range and max_calib_range go together")
    return None if low is None else (jnp.asarray(low, jnp.float32), jnp.asarray(high, jnp.float32))


def _integer_type(out_type: str, low: float | None) -> str:
    if out_type != "auto":
        return out_type
    return "uint8" if low is not None and low >= 0 else "int8"


def _set_ranges(inputs: Slots, outputs: Slots, value: object) -> None:
    for slots in (inputs, outputs):
        for i in range(1, len(slots)):
            slots[i] = value


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    _set_ranges(inputs, outputs, (1,))


def _quantize_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["data"], outputs[0] = "float32", settings["out_type"]
    _set_ranges(inputs, outputs, "float32")


@operator("_contrib_quantize", outputs=lambda settings: 3, shapes=_shapes, dtypes=_quantize_dtypes)
def quantize(
    data: Array, min_range: Array, max_range: Array, *, out_type: Literal["int8", "uint8"] = "uint8"
) -> Quantized:
    """Round `data` to 8 bits, so that the range's larger magnitude becomes 127 (int8) or 255 (uint8).

    Returns the integers and their range, which for int8 is made symmetric.
    """
    return _quantize(data, min_range, max_range, out_type, _WHOLE_LEVELS)


def _quantize_v2_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    data, wanted = inputs["data"], settings["out_type"]
    require(data in (None, "float32", *_HALF_LEVELS), f"data must be float32, int8 or uint8, not {data}")
    if data in _HALF_LEVELS:
        require(wanted in ("auto", data), f"data is already {data}, so out_type must be {data} or auto")
        outputs[0] = data
    elif data or wanted != "auto":
        outputs[0] = _integer_type(wanted, settings["min_calib_range"])
    _set_ranges(inputs, outputs, "float32")


@operator("_contrib_quantize_v2", outputs=lambda settings: 3, shapes=_shapes, dtypes=_quantize_v2_dtypes)
def quantize_v2(
    data: Array,
    *,
    out_type: OutType = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Quantized:
    """Round `data` to 8 bits, over the calibrated range or else over its own. Also returns the range.

    The range's larger magnitude stands for 127.5 (int8) or 255.5 (uint8). `auto` means uint8 for a
    calibrated range without negative values, and int8 otherwise. 8-bit data passes unchanged.
    """
    calibration = _calibration(min_calib_range, max_calib_range)
    if data.dtype.name in _HALF_LEVELS:
        top = jnp.asarray(_HALF_LEVELS[data.dtype.name], jnp.float32)
        return _with_range(data, *calibration or (-top if data.dtype == jnp.int8 else 0 * top, top))
    low, high = calibration or (data.min(), data.max())
    return _quantize(data, low, high, _integer_type(out_type, min_calib_range), _HALF_LEVELS)


def _dequantize_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(inputs["data"] in (None, *_HALF_LEVELS), f"data must be int8 or uint8, not {inputs['data']}")
    outputs[0] = "float32"
    _set_ranges(inputs, outputs, "float32")


@operator("_contrib_dequantize", shapes=_shapes, dtypes=_dequantize_dtypes)
def dequantize(
    data: Array, min_range: Array, max_range: Array, *, out_type: Literal["float32"] = "float32"
) -> Array:
    """Turn 8-bit `data` into floats: 127.5 (int8) or 255.5 (uint8) is the range's larger magnitude."""
    return data.astype(jnp.float32) * divide(_magnitude(min_range, max_range), _HALF_LEVELS[data.dtype.name])


def _requantize_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["data"], outputs[0] = "int32", _integer_type(settings["out_type"], settings["min_calib_range"])
    _set_ranges(inputs, outputs, "float32")


@operator("_contrib_requantize", outputs=lambda settings: 3, shapes=_shapes, dtypes=_requantize_dtypes)
def requantize(
    data: Array,
    min_range: Array,
    max_range: Array,
    *,
    out_type: OutType = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Quantized:
    """Narrow int32 `data`, in which 2**31 is the range's larger magnitude, to 8 bits as `quantize` does.

    The new range is the calibrated one, or else that of the values.
    """
    values = data.astype(jnp.float32) * (_magnitude(min_range, max_range) / 2.0**31)
    magnitude = _magnitude(*_calibration(min_calib_range, max_calib_range) or (values.min(), values.max()))
    dtype = _integer_type(out_type, min_calib_range)
    return _quantize(values, jnp.zeros_like(magnitude), magnitude, dtype, _WHOLE_LEVELS)

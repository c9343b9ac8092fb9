"""NumPy forms that make an array from attributes, or from another array's shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.common import Array, Result, filled, no_gradient, number, numbers
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.attributes import Settings


def _can_fill(settings: Settings, inputs: Sequence[Any]) -> bool:
    return min(settings["shape"], default=0) > 0 and settings["dtype"] != "bfloat16"


_FORMS: list[tuple[Any, Any, Any]] = [
    (ops.zeros, _can_fill, lambda shape, dtype: np.zeros(shape, dtype)),
    (ops.ones, _can_fill, lambda shape, dtype: filled(shape, 1, dtype)),
    (ops.full, _can_fill, lambda shape, dtype, value: filled(shape, number(value, dtype), dtype)),
    (ops.set_value, None, lambda src: np.array([src], np.float32)),
    (ops.zeros_like, None, lambda x: np.zeros(x.shape, x.dtype)),
    (ops.ones_like, None, lambda x: filled(x.shape, 1, x.dtype)),
    (ops.shape_array, None, lambda x: np.array(x.shape, np.int64)),
    (ops.size_array, None, lambda x: np.array([x.size], np.int64)),
    (
        ops.eye,
        lambda settings, _: settings["N"] > 0 and settings["M"] >= 0 and settings["dtype"] != "bfloat16",
        lambda N, M, k, dtype: np.eye(N, M or N, k, dtype),
    ),
]


def _constant(make: Any) -> Any:
    return lambda *inputs, **settings: ((make(*inputs, **settings),), no_gradient)


for _definition, _when, _make in _FORMS:
    numpy_form(_definition, when=_when)(_constant(_make))


def _progression(size: int, start: float, step: float, repeat: int, dtype: np.dtype) -> Array:
    counts = np.arange(size) // repeat if repeat > 1 else np.arange(size)
    if dtype.kind != "f":
        return number(start, dtype) + counts.astype(dtype) * number(step, dtype)
    # In float64 the product is exact, as it is in XLA's fused multiply-add.
    wide = np.promote_types(dtype, np.float32).type
    return (float(wide(start)) + counts * float(wide(step))).astype(dtype)


def _count(start: float, stop: float | None, step: float, **_: Any) -> float:
    return (start if stop is None else stop - start) / step


def _can_count(settings: Settings, inputs: Sequence[Any]) -> bool:
    return (
        settings["dtype"] not in ("bool", "bfloat16")
        and not (settings["infer_range"] and settings["stop"] is None)
        and settings["step"] != 0
        and settings["repeat"] > 0
        and 0 < _count(**settings) * settings["repeat"] < 2**31
    )


@numpy_form(ops.arange, when=_can_count)
def _arange(*, start: float, stop: float | None, step: float, repeat: int, dtype: str, **_: Any) -> Result:
    size = math.ceil(_count(start, stop, step)) * repeat
    return (_progression(size, 0.0 if stop is None else start, step, repeat, np.dtype(dtype)),), no_gradient


@numpy_form(
    ops.arange_like, when=lambda settings, inputs: settings["repeat"] > 0 and numbers(settings, inputs)
)
def _arange_like(x: Array, *, start: float, step: float, repeat: int, axis: int | None) -> Result:
    shape: Shape = x.shape if axis is None else (x.shape[axis],)
    return (_progression(math.prod(shape), start, step, repeat, x.dtype).reshape(shape),), no_gradient

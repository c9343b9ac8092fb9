"""Pooling, one axis at a time. Results keep the data's order in memory, and padding is never stored."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.kernels.windows import Window
from mxjax._core.numpy_forms.common import Result, cached, floats
from mxjax._core.numpy_forms.layers import axis_taps, layer_form, taps
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops import pools

Pooled = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]
"""An output, and the function from its cotangent to the data's gradient."""

_geometry = cached(pools.pooling_geometry)


def _fold(
    x: np.ndarray, window: Window, size: Shape, combine: np.ufunc, start: Any, adjoint: bool = False
) -> np.ndarray:
    """Combine each window of (batch, channels, ...) data, or add to its elements, for a result of `size`."""
    axes = list(enumerate(zip(size, window.kernel, window.stride, window.pad), 2))
    for axis, (new, k, s, p) in reversed(axes) if adjoint else axes:
        old, before = x.shape[axis], (slice(None),) * axis
        if new == 1 and k == old and not p and not adjoint:
            x = combine.reduce(x, axis, keepdims=True, initial=start)
            continue
        result = np.full_like(x, start, shape=(*x.shape[:axis], new, *x.shape[axis + 1 :]))
        for pair in axis_taps(*((new, old) if adjoint else (old, new)), range(-p, k - p), s):
            target, source = pair[::-1] if adjoint else pair
            view = result[*before, target]
            combine(view, x[*before, source], out=view)
        x = result
    return x


def _to_first_maxima(x: np.ndarray, output: np.ndarray, cotangent: np.ndarray, window: Window) -> np.ndarray:
    """Give each window's cotangent to its first maximum, or to its first element if the maximum is NaN."""
    gradient, waiting = np.zeros_like(x), output == output
    if cotangent.strides != output.strides:
        cotangent = np.positive(cotangent, out=np.empty_like(output))
    pairs = taps(x.shape[2:], output.shape[2:], window.kernel, window.stride, window.dilate, window.pad)
    overlaps = any(k > s for k, s in zip(window.kernel, window.stride))
    lost = None if waiting.all() else np.where(waiting, 0, cotangent)
    for windows, pixels in pairs:
        wins, unclaimed, view = (
            x[..., *pixels] == output[..., *windows],
            waiting[..., *windows],
            gradient[..., *pixels],
        )
        wins &= unclaimed
        unclaimed ^= wins
        if overlaps:
            view += cotangent[..., *windows] * wins
        else:
            np.multiply(cotangent[..., *windows], wins, out=view)
    if lost is not None:
        gradient[..., *pairs[0][1]] += lost[..., *pairs[0][0]]
    return gradient


def pool_globally(x: np.ndarray, pool_type: str) -> Pooled:
    flat, shape = x.reshape(*x.shape[:2], -1), (*x.shape[:2], *(1,) * (x.ndim - 2))
    divisor = flat.shape[2] if pool_type == "avg" else 1
    output = flat.max(2, initial=np.finfo(x.dtype).min) if pool_type == "max" else flat.sum(2) / divisor

    def pull(cotangent: np.ndarray) -> np.ndarray:
        if pool_type != "max":
            gradient = np.empty_like(x)
            gradient[...] = cotangent / divisor
            return gradient
        gradient, first = np.zeros_like(flat), (flat == output[..., None]).argmax(2, keepdims=True)
        is_empty = np.take_along_axis(flat, first, 2) == -np.inf
        np.put_along_axis(gradient, first, np.where(is_empty, 0, cotangent.reshape(first.shape)), 2)
        return gradient.reshape(x.shape)

    return output.reshape(shape), pull


def _pool_windows(x: np.ndarray, window: Window, positions: Shape, pool_type: str, with_pad: bool) -> Pooled:
    if pool_type == "max":
        largest = _fold(x, window, positions, np.maximum, np.finfo(x.dtype).min)
        return largest, lambda cotangent: _to_first_maxima(x, largest, cotangent, window)
    output, size = _fold(x, window, positions, np.add, 0), x.shape[2:]
    divisor: Any = 1
    if pool_type == "avg":
        counts = pools.window_sizes(size, window, positions, with_pad)[0, ..., 0]
        divisor = (
            math.prod(window.kernel) if counts.min() == math.prod(window.kernel) else counts.astype(x.dtype)
        )
        output /= divisor
    return output, lambda cotangent: _fold(cotangent / divisor, window, size, np.add, 0, adjoint=True)


def _takes_maximum(settings: Settings, inputs: Sequence[Any]) -> bool:
    """A maximum stays in float16, whose own lowest number is that of an empty window."""
    return settings["pool_type"] == "max" and floats(settings, inputs) and 0 not in inputs[0].shape


@numpy_form(pools.pooling, when=_takes_maximum)
@layer_form(pools.pooling, when=lambda settings, inputs: settings["pool_type"] in ("avg", "sum"))
def pooling(data: np.ndarray, *, pool_type: str, kernel: Shape, pad: Shape, **settings: Any) -> Result:
    last = (settings["layout"] or "").endswith("C")
    x = np.moveaxis(data, -1, 1) if last else data
    if settings["global_pool"] or (
        kernel == x.shape[2:] and not any(pad) and settings["pooling_convention"] != "same"
    ):
        output, pull = pool_globally(x, pool_type)
    else:
        geometry = _geometry(x.shape[2:], kernel, settings["stride"], pad, settings["pooling_convention"])
        output, pull = _pool_windows(x, *geometry, pool_type, settings["count_include_pad"] is not False)

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[np.ndarray]:
        return [np.moveaxis(pull(np.moveaxis(cotangent, -1, 1)), 1, -1) if last else pull(cotangent)]

    return [np.moveaxis(output, 1, -1) if last else output], pullback

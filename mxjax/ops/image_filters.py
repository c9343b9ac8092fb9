"""OpenCV's image resizing, which is MXNet's. This module needs only NumPy, so host code can use it."""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from mxjax._core.arrays import require_length
from mxjax._core.errors import require

Image = TypeVar("Image", bound=Any)
"""A NumPy or a JAX array."""
Filter = tuple[np.ndarray, np.ndarray]
"""For each new pixel, the old pixels that it reads and their weights: two arrays of shape (new, taps)."""

NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)
AUTOMATIC, RANDOM = 9, 10
"""Codes that the image loaders take, and replace by one of the five."""
_WEIGHT_BITS = 11
"""OpenCV filters bytes in fixed point, with weights of this many fractional bits."""
_MOST_UNROLLED_TAPS = 8


def _linear(distance: np.ndarray) -> np.ndarray:
    return 1 - distance


def _cubic(distance: np.ndarray) -> np.ndarray:
    near = (1.25 * distance - 2.25) * distance**2 + 1
    return np.where(distance <= 1, near, -0.75 * (distance - 1) * (distance - 2) ** 2)


def _lanczos(distance: np.ndarray) -> np.ndarray:
    weights = np.sinc(distance) * np.sinc(distance / 4)
    return weights / weights.sum(axis=1, keepdims=True)


_KERNELS: dict[int, tuple[Callable[[np.ndarray], np.ndarray], int]] = {
    LINEAR: (_linear, 1),
    CUBIC: (_cubic, 2),
    AREA: (_linear, 1),
    LANCZOS: (_lanczos, 4),
}
"""Each kernel as a function of the distance, and its radius."""


def resized_shape(old: tuple[int, ...], size: tuple[int, ...], keep_ratio: bool) -> tuple[int, int]:
    """The new (height, width). `size` is (width, height), or the length of both sides or of the shorter."""
    require(len(size) in (1, 2), f"size must be one length or (width, height), not {size}")
    if keep_ratio and len(size) == 1:
        return old[0] * size[0] // min(old), old[1] * size[0] // min(old)
    return size[-1], size[0]


def automatic_interp(old_height: int, old_width: int, height: int, width: int) -> int:
    """Cubic if both axes grow, area if both shrink, and otherwise linear."""
    if height > old_height and width > old_width:
        return CUBIC
    return AREA if height < old_height and width < old_width else LINEAR


def axis_filter(old: int, new: int, interp: int, shrinking: bool) -> Filter:
    """The filter that takes an axis from `old` to `new` pixels. Edge pixels repeat.

    `shrinking` says that neither axis of the image grows. Only then does `AREA` average areas.
    """
    require(
        NEAREST <= interp <= LANCZOS,
        f"interp must be 0 (nearest), 1 (linear), 2 (cubic), 3 (area) or 4 (Lanczos), not {interp}",
    )
    require_length(new, "the new height or width")
    # The double division is OpenCV's, and decides the pixels whose position is a whole number.
    steps, scale = np.arange(new)[:, None], 1 / (new / old)
    first = np.floor(steps * scale)
    if interp == NEAREST:
        indices, weights = first, np.ones((new, 1))
    elif interp == AREA and shrinking:
        indices = first + np.arange(-(-old // new) + (old % new != 0))
        covered = np.minimum(indices + 1, (steps + 1) * scale) - np.maximum(indices, steps * scale)
        weights = np.where(covered > 1e-3, covered / scale, 0)
    else:
        if interp == AREA:
            fraction = np.maximum((steps + 1 - (first + 1) * (new / old)).astype("float32"), 0) % 1
        else:
            first, fraction = np.divmod(((steps + 0.5) * scale - 0.5).astype("float32"), 1)
        kernel, radius = _KERNELS[interp]
        taps = np.arange(1 - radius, radius + 1)
        indices, weights = first + taps, kernel(np.abs(taps - fraction))
    return np.clip(indices, 0, old - 1).astype("int32"), weights


def _terms(image: Image, axis: int, indices: np.ndarray, weights: np.ndarray) -> list[Image]:
    """Arrays whose sum is `image` filtered along the negative `axis`."""

    def weighted(chosen: np.ndarray, factors: np.ndarray) -> Image:
        shape = (1,) * (image.ndim + axis) + factors.shape + (1,) * (-axis - 1)
        factors = factors.reshape(shape)
        if axis == -2 and isinstance(image, np.ndarray):  # NumPy is slow to broadcast over a short last axis
            factors = factors.repeat(image.shape[-1], -1)
        taken = image.take(chosen, axis, mode="clip")
        return (taken if isinstance(image, np.ndarray) else taken.astype(factors.dtype)) * factors

    if indices.shape[1] > _MOST_UNROLLED_TAPS:
        return [weighted(indices, weights).sum(axis)]
    return list(map(weighted, indices.T, weights.T))


def _filtered(image: Image, axis: int, indices: np.ndarray, weights: np.ndarray) -> Image:
    return functools.reduce(operator.add, _terms(image, axis, indices, weights))


def _resize_bytes(image: Image, rows: Filter, columns: Filter) -> Image:
    """OpenCV's fixed-point arithmetic, which rounds the weights and, for two taps, each product."""
    down, across = (np.round(weights * 2**_WEIGHT_BITS).astype("int32") for _, weights in (rows, columns))
    narrow = _filtered(image, -2, columns[0], across)
    if down.shape[1] == 2:
        upper, lower = _terms(narrow >> 4, -3, rows[0], down)
        return ((upper >> 16) + (lower >> 16) + 2) >> 2
    return (_filtered(narrow, -3, rows[0], down) + (1 << 2 * _WEIGHT_BITS - 1)) >> 2 * _WEIGHT_BITS


def resize_image(image: Image, height: int, width: int, interp: int) -> Image:
    """Resize a NumPy or JAX array of shape (..., height, width, channels), and keep its dtype."""
    require(min(height, width) > 0, f"the new height and width must be positive, not {height} and {width}")
    old_height, old_width = image.shape[-3:-1]
    require(min(old_height, old_width) > 0, "the image is empty")
    shrinking = height <= old_height and width <= old_width
    rows = axis_filter(old_height, height, interp, shrinking)
    columns = axis_filter(old_width, width, interp, shrinking)
    if interp == NEAREST:
        return image.take(rows[0][:, 0], -3, mode="clip").take(columns[0][:, 0], -2, mode="clip")
    averages = interp == AREA and shrinking
    if image.dtype == np.uint8 and not averages:
        return _resize_bytes(image, rows, columns).clip(0, 255).astype(image.dtype)
    wide = "float64" if image.dtype.itemsize == 8 else "float32"
    output = _filtered(image.astype(wide), -2, columns[0], columns[1].astype(wide))
    output = _filtered(output, -3, rows[0], rows[1].astype(wide))
    if image.dtype.kind in "iu":
        # OpenCV rounds a half to even, except in its routine for halving an image.
        halves = averages and (old_height, old_width) == (2 * height, 2 * width) and image.shape[-1] != 2
        limits = np.iinfo(image.dtype)
        output = ((output + 0.5) // 1 if halves else output.round()).clip(limits.min, limits.max)
    return output.astype(image.dtype)

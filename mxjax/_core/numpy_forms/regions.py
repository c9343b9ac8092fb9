"""Pooling of regions of interest, on channels-last pixels so that each step moves a long vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.common import Result, as_index
from mxjax._core.numpy_forms.layers import layer_form
from mxjax.ops import regions


def _named_images(data: np.ndarray, rois: np.ndarray) -> list[tuple[int, int]]:
    """The number of each region that names an image, with the number of that."""
    return [(i, image) for i, image in enumerate(as_index(rois[:, 0]).tolist()) if 0 <= image < len(data)]


@layer_form(regions.roi_pooling)
def roi_pooling(data: np.ndarray, rois: np.ndarray, *, pooled_size: Shape, spatial_scale: float) -> Result:
    pixels, scaled = np.ascontiguousarray(data.transpose(0, 2, 3, 1)), rois[:, 1:] * spatial_scale
    corners = np.trunc(scaled) + np.trunc(2 * np.modf(scaled)[0])  # halves round away from zero

    def bins(axis: int) -> list[list[slice]]:
        first, last = corners.T[1 - axis :: 2, :, None]
        count, size = pooled_size[axis], data.shape[2 + axis]
        steps = np.arange(count + 1, dtype=data.dtype) * (np.maximum(last - first + 1, 1) / count)
        edges = [
            as_index((x + first).clip(0, size)).tolist()
            for x in (np.floor(steps[:, :-1]), np.ceil(steps[:, 1:]))
        ]
        return [list(map(slice, starts, ends)) for starts, ends in zip(*edges)]

    rows, columns = (
        [[(i, s) for i, s in enumerate(own) if s.start < s.stop] for own in bins(axis)] for axis in (0, 1)
    )
    output = np.zeros((len(rois), *pooled_size, data.shape[1]), data.dtype)
    named = [(r, image) for r, image in _named_images(data, rois) if rows[r] and columns[r]]
    for r, image in named:
        left, right = columns[r][0][1].start, columns[r][-1][1].stop
        strips = np.zeros((pooled_size[0], right - left, data.shape[1]), data.dtype)
        for i, down in rows[r]:
            np.fmax.reduce(pixels[image, down, left:right], 0, out=strips[i])
        for j, across in columns[r]:
            np.fmax.reduce(strips[:, across.start - left : across.stop - left], 1, out=output[r, :, j])

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[Any]:
        gradient, channels = np.zeros_like(pixels), np.arange(data.shape[1])
        for r, image in named:
            for i, down in rows[r]:
                for j, across in columns[r]:
                    wins = pixels[image, down, across] == output[r, i, j]
                    y, x = np.divmod(wins.reshape(-1, len(channels)).argmax(0), wins.shape[1])
                    gradient[image, down, across][y, x, channels] += cotangent[r, :, i, j]
        return [gradient.transpose(0, 3, 1, 2), None]

    return [output.transpose(0, 3, 1, 2)], pullback


def _aligned_weights(
    first: Any, length: Any, bins: int, size: int, sample_ratio: int
) -> tuple[slice, np.ndarray]:
    """The pixels that a region reads along one axis, and each one's share in each bin."""
    count = sample_ratio if sample_ratio > 0 else max(np.ceil(length), 1)
    starts, spacing = first + np.arange(bins, dtype=first.dtype)[:, None] * length, length / count
    samples = np.arange(count if count < size + 4 or sample_ratio > 0 else 2 * size + 8, dtype=first.dtype)
    if len(samples) != count:  # samples lie over half a pixel apart, so these cover the image
        samples = samples + np.maximum(np.floor((-1 - starts) / spacing - 0.5), 0)
    position = starts + (samples + 0.5) * spacing
    inside = (samples < count) & (position >= -1) & (position <= size)
    if not inside.any():
        return slice(0, 0), np.zeros((bins, 0), first.dtype)
    position = position.clip(0, size - 1)
    reach = slice(int(position[inside].min()), min(int(position[inside].max()) + 2, size))
    share = np.maximum(
        1 - np.abs(position[..., None] - np.arange(reach.start, reach.stop, dtype=first.dtype)), 0
    )
    return reach, share.sum(1, where=inside[..., None]) / count


def _mix(weights: np.ndarray, x: np.ndarray, finite: bool) -> np.ndarray:
    """`weights @ x`, in which a weight of zero hides even what is not `finite`."""
    if finite:
        return weights @ x
    return np.stack([row[row != 0] @ x[..., row != 0, :] for row in weights], -2)


@layer_form(regions.roi_align, when=lambda settings, inputs: not settings["position_sensitive"])
def roi_align(
    data: np.ndarray,
    rois: np.ndarray,
    *,
    pooled_size: Shape,
    spatial_scale: float,
    aligned: bool,
    **settings: Any,
) -> Result:
    pixels, channels = np.ascontiguousarray(data.transpose(0, 2, 3, 1)), data.shape[1]
    corners = (rois[:, 1:] * spatial_scale - 0.5 * aligned)[:, ::-1]
    sides = corners[:, :2] - corners[:, 2:]
    lengths = (sides if aligned else np.maximum(sides, 1)) / np.array(pooled_size, data.dtype)
    output = np.zeros((len(rois), *pooled_size, channels), data.dtype)
    finite, plans = bool(np.isfinite(pixels).all()), []
    for r, image in _named_images(data, rois):
        axes = zip(corners[r, 2:], lengths[r], pooled_size, data.shape[2:])
        (down, rows), (across, columns) = (_aligned_weights(*axis, settings["sample_ratio"]) for axis in axes)
        if rows.size and columns.size:
            strips = _mix(rows, pixels[image, down, across].reshape(rows.shape[1], -1), finite)
            output[r] = _mix(columns, strips.reshape(len(rows), -1, channels), finite)
            plans.append((r, (image, down, across), rows, columns))

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[Any]:
        gradient = np.zeros((len(data), *data.shape[2:], channels), data.dtype)
        for r, place, rows, columns in plans:
            dy = np.ascontiguousarray(cotangent[r].transpose(1, 2, 0))
            finite = bool(np.isfinite(dy).all())
            strips = _mix(columns.T, dy, finite).reshape(len(rows), -1)
            gradient[place] += _mix(rows.T, strips, finite).reshape(rows.shape[1], -1, channels)
        return [gradient.transpose(0, 3, 1, 2), None]

    return [output.transpose(0, 3, 1, 2)], pullback

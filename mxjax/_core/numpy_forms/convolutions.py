"""Convolution as matrix products with chunks of im2col columns. Deconvolution is its adjoint.

The arithmetic is on blocks of shape (outer, channels, *size, inner). A large batch is the inner axis, so that
NumPy's innermost loops are long even in a small image; a small batch is the outer one. Results are views of
blocks. Elementwise operators keep that order in memory, so a network is transposed only at its input.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.kernels.windows import Window
from mxjax._core.numpy_forms.common import Result, cached
from mxjax._core.numpy_forms.layers import layer_form, taps
from mxjax._core.operator.attributes import Settings
from mxjax.ops import convolutions

_LEAST_INNER_BATCH = 8
_CHUNK_ELEMENTS = 2**17
"""Columns of this size are still in the cache when the product reads them."""
_LEAST_COLUMNS = 512
"""BLAS packs the weight again for each product, which this many columns repay."""

_window, _positions = cached(Window.of), cached(Window.positions)


def _to_blocks(x: np.ndarray, channels_last: bool) -> np.ndarray:
    x = np.moveaxis(x, -1, 1) if channels_last else x
    return x[..., None] if len(x) < _LEAST_INNER_BATCH else x.transpose(*range(1, x.ndim), 0)[None]


def _from_blocks(blocks: np.ndarray, channels_last: bool) -> np.ndarray:
    x = blocks[..., 0] if blocks.shape[-1] == 1 else blocks[0].transpose(-1, *range(blocks.ndim - 2))
    return np.moveaxis(x, 1, -1) if channels_last else x


def _is_pointwise(window: Window) -> bool:
    return max(window.kernel) == max(window.stride) == 1 and not any(window.pad)


def _chunks(shape: Shape, groups: int, depth: int, filters: int) -> Iterator[tuple[int, slice, slice, slice]]:
    """Cut output blocks into pieces: an outer index, groups, rows, and those rows' flat positions.

    A group has `filters` filters of `depth` weights.
    """
    height, row = shape[2], math.prod(shape[3:])
    most = max(_CHUNK_ELEMENTS // depth, min(_LEAST_COLUMNS, 16 * filters))
    rows = -(-height // min(max(height * row // most, 1), height))
    together = max(_CHUNK_ELEMENTS // (depth * rows * row), 1)
    for outer in range(shape[0]):
        for group in range(0, groups, together):
            for top in range(0, height, rows):
                end = min(top + rows, height)
                yield outer, slice(group, group + together), slice(top, end), slice(top * row, end * row)


def _columns(
    x: np.ndarray, window: Window, shape: Shape, groups: int
) -> Iterator[tuple[tuple[Any, ...], np.ndarray]]:
    """Chunks (groups, depth, positions) of im2col for an output of `shape`, each after its place in that."""
    outer, channels, *size, inner = x.shape
    depth, every = channels // groups * math.prod(window.kernel), slice(None)
    if _is_pointwise(window):
        for i in range(outer):
            yield (i, every, every, every), np.ascontiguousarray(x[i]).reshape(groups, depth, -1)
        return
    if any(window.pad):
        lengths = [n + 2 * p for n, p in zip(size, window.pad)]
        lengths[0] += 1  # for windows that run past the end of the last row
        padded = np.zeros((outer, channels, *lengths, inner), x.dtype)
        padded[:, :, *(slice(p, p + n) for n, p in zip(size, window.pad))] = x
    else:
        padded = np.ascontiguousarray(x)
    image, channel, *steps, last = padded.strides
    within, between = ([a * b for a, b in zip(steps, by)] for by in (window.dilate, window.stride))
    patches: np.ndarray = np.ndarray(
        (outer, groups, channels // groups, *window.kernel, *shape[2:]),
        x.dtype,
        padded,
        strides=(image, channel * (channels // groups), channel, *within, *between, last),
    )
    for i, some, rows, flat in _chunks(shape, groups, depth, shape[1] // groups):
        index: Any = (i, some, every, *(every,) * window.rank, rows)
        chunk = np.ascontiguousarray(patches[index])
        yield (i, some, every, flat), chunk.reshape(len(chunk), depth, -1)


def _grouped(blocks: np.ndarray, groups: int) -> np.ndarray:
    return np.ascontiguousarray(blocks).reshape(len(blocks), groups, blocks.shape[1] // groups, -1)


def _correlate(x: np.ndarray, weight: np.ndarray, window: Window, positions: Shape) -> np.ndarray:
    """Convolve blocks with a weight of shape (groups, filters of a group, depth)."""
    groups, filters, _ = weight.shape
    width = positions[-1]
    if filters == x.shape[-1] == 1 and window.stride == (1, 1) and window.pad[1]:
        # Copying decides a depthwise layer's time. Windows at every padded column make it one run, not many.
        positions = (positions[0], x.shape[3] + 2 * window.pad[1])
    output = np.empty((len(x), groups * filters, *positions, x.shape[-1]), x.dtype)
    flat = _grouped(output, groups)
    for place, columns in _columns(x, window, output.shape, groups):
        np.matmul(weight[place[1]], columns, out=flat[place])
    return np.ascontiguousarray(output[..., :width, :])


def _spread(y: np.ndarray, weight: np.ndarray, window: Window, size: Shape) -> np.ndarray:
    """The adjoint of `_correlate` in its data."""
    groups, filters, depth = weight.shape
    count, reach = math.prod(window.kernel), tuple(e - 1 - p for e, p in zip(window.extent, window.pad))
    channels, area = depth // count, math.prod(size)
    is_alike = filters <= 2 * channels and area <= 1.25 * math.prod(y.shape[2:-1])
    if (
        is_alike
        and max(window.stride) == 1 < count
        and min(reach) >= 0
        and y.size > 4 * groups * filters * channels
    ):
        # Copying columns is quicker than adding them up, which repays flipping a small weight.
        flipped = weight.reshape(groups, filters, channels, count).swapaxes(1, 2)[..., ::-1]
        flipped = np.ascontiguousarray(flipped).reshape(groups, channels, -1)
        return _correlate(y, flipped, _window(window.kernel, (), window.dilate, reach), size)
    flat, weight, shape = (
        _grouped(y, groups),
        weight.swapaxes(1, 2),
        (len(y), groups * channels, *size, y.shape[-1]),
    )
    product: Any = np.multiply if filters == 1 else np.matmul  # matmul has no quick outer product
    if _is_pointwise(window):
        return product(weight, flat).reshape(shape)
    x = np.zeros((len(y), groups, channels, *shape[2:]), y.dtype)
    for i, some, rows, span in _chunks(y.shape, groups, depth, filters):
        positions, target = (rows.stop - rows.start, *y.shape[3:-1]), x[i, some]
        columns = product(weight[some], flat[i, some, :, span])
        columns = columns.reshape(*target.shape[:2], count, *positions, -1)
        pad = (window.pad[0] - rows.start * window.stride[0], *window.pad[1:])
        pairs = taps(size, positions, window.kernel, window.stride, window.dilate, pad)
        for k, (windows, pixels) in enumerate(pairs):
            view = target[:, :, *pixels]
            view += columns[:, :, k, *windows]
    return x.reshape(shape)


def _weight_gradient(x: np.ndarray, y: np.ndarray, window: Window, shape: Shape) -> np.ndarray:
    """The adjoint of `_correlate` in its weight, which has `shape`."""
    flat, total = _grouped(y, shape[0]), np.empty(shape, x.dtype)
    for place, columns in _columns(x, window, y.shape, shape[0]):
        if place[0] or place[3].start:
            total[place[1]] += flat[place] @ columns.swapaxes(1, 2)
        else:
            np.matmul(flat[place], columns.swapaxes(1, 2), out=total[place[1]])
    return total


def _layer(inputs: Sequence[np.ndarray], window: Window, settings: Settings, transposed: bool) -> Result:
    data, weight, *bias = inputs
    last, groups = (settings["layout"] or "").endswith("C"), settings["num_group"]
    x = _to_blocks(data, last)
    size = x.shape[2:-1]
    weight = np.moveaxis(weight, -1, 1) if last else weight
    matrices = np.ascontiguousarray(weight).reshape(groups, len(weight) // groups, -1)
    if transposed:
        window, adj = convolutions.transposed_window(window, size, settings["adj"], settings["target_shape"])
        axes = zip(size, window.stride, window.extent, window.pad, adj)
        output = _spread(x, matrices, window, tuple((n - 1) * s + e - 2 * p + a for n, s, e, p, a in axes))
    else:
        output = _correlate(x, matrices, window, _positions(window, size))
    if bias:
        output += bias[0].reshape(-1, *(1,) * (data.ndim - 1))

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[Any]:
        y = np.ascontiguousarray(_to_blocks(cotangent, last))
        gradients: list[Any] = [None] * len(inputs)
        if needed[0]:
            adjoint = _correlate if transposed else _spread
            gradients[0] = _from_blocks(adjoint(y, matrices, window, size), last)
        if needed[1]:
            source, result = (y, x) if transposed else (x, y)
            total = _weight_gradient(source, result, window, matrices.shape).reshape(weight.shape)
            gradients[1] = np.moveaxis(total, 1, -1) if last else total
        if bias and needed[2]:
            gradients[2] = _grouped(y, 1).sum((0, 1, 3))
        return gradients

    return [_from_blocks(output, last)], pullback


@layer_form(convolutions.convolution, convolutions.convolution_v1)
def convolution(*inputs: np.ndarray, **settings: Any) -> Result:
    window = _window(settings["kernel"], settings["stride"], settings["dilate"], settings["pad"])
    return _layer(inputs, window, settings, transposed=False)


@layer_form(convolutions.deconvolution)
def deconvolution(*inputs: np.ndarray, **settings: Any) -> Result:
    window = _window(settings["kernel"], settings["stride"], settings["dilate"], settings["pad"])
    return _layer(inputs, window, settings, transposed=True)

"""Convolution, and reductions over sliding windows."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax import lax

from mxjax._core.arrays import Shape
from mxjax._core.interpreter.primitives.layout import along, pad
from mxjax._core.interpreter.rules import highest, kernel, lowest

MAX_PATCHES = 1 << 22
"""How many elements of patches a convolution lays out at a time, unless one sample has more."""

Padding = Sequence[Shape]


def _padded(x: Any, value: Any, padding: Padding, dilation: Shape) -> Any:
    config = [(before, after, step - 1) for (before, after), step in zip(padding, dilation)]
    return pad(x, value, padding_config=config) if any(map(any, config)) else x


def _windows(x: Any, window: Shape, strides: Shape, dilation: Shape) -> Any:
    """A view with an axis for the position of the window along each axis, and then the window's own."""
    counts = [
        max((n - (w - 1) * d - 1) // s + 1, 0) for n, w, s, d in zip(x.shape, window, strides, dilation)
    ]
    steps = [step * by for factors in (strides, dilation) for step, by in zip(x.strides, factors)]
    items = x.view(f"u{x.itemsize}") if x.dtype.kind == "V" else x  # `as_strided` would lose bfloat16
    return np.lib.stride_tricks.as_strided(items, (*counts, *window), steps, writeable=False).view(x.dtype)


@kernel("conv_general_dilated", widens=True)
def _convolve(
    data: Any,
    weight: Any,
    *,
    window_strides: Shape,
    padding: Padding,
    lhs_dilation: Shape,
    rhs_dilation: Shape,
    dimension_numbers: Any,
    feature_group_count: int,
    batch_group_count: int,
    result_shape: Shape,
    result_dtype: np.dtype,
) -> Any:
    data_axes, weight_axes, result_axes = dimension_numbers
    if 0 in result_shape or not (data.size and weight.size):
        return np.zeros(result_shape, result_dtype)
    batch, filters, *size = (result_shape[axis] for axis in result_axes)
    groups, rank = feature_group_count * batch_group_count, len(size)
    data = data.transpose(data_axes).astype(result_dtype, copy=False)
    weight = weight.transpose(weight_axes).astype(result_dtype, copy=False)
    if batch_group_count > 1:  # the groups of the batch become groups of channels
        data = data.reshape(groups, batch, *data.shape[1:]).swapaxes(0, 1).reshape(batch, -1, *data.shape[2:])
    data = _padded(data, 0, [(0, 0), (0, 0), *padding], (1, 1, *lhs_dilation))
    patches = _windows(data, (1, 1, *weight.shape[2:]), (1, 1, *window_strides), (1, 1, *rhs_dilation))
    patches = patches.transpose(0, 1, *range(rank + 2, 2 * rank + 4), *range(2, rank + 2))
    rows = np.ascontiguousarray(weight).reshape(groups, filters // groups, -1)
    result = np.empty((batch, groups, filters // groups, math.prod(size)), result_dtype)
    step = max(MAX_PATCHES // patches[0].size, 1)
    for first in range(0, batch, step):
        columns = np.ascontiguousarray(patches[first : first + step])
        np.matmul(
            rows, columns.reshape(len(columns), groups, rows.shape[2], -1), result[first : first + step]
        )
    return result.reshape(batch, filters, *size).transpose(np.argsort(result_axes))


def _reduction(name: str, function: np.ufunc, identity: Any) -> None:
    @kernel(name, widens=True, returns="view")
    def run(
        x: Any,
        *,
        window_dimensions: Shape,
        window_strides: Shape,
        padding: Padding,
        base_dilation: Shape,
        window_dilation: Shape,
        result_shape: Shape,
    ) -> Any:
        if 0 in result_shape:
            return np.empty(result_shape, x.dtype)
        x = _padded(x, identity(x.dtype), padding, base_dilation)
        for axis, count in enumerate(result_shape):  # a box is reduced one axis at a time
            starts = range(0, window_dimensions[axis] * window_dilation[axis], window_dilation[axis])
            stride = window_strides[axis]
            parts = [x[along(axis, slice(i, i + (count - 1) * stride + 1, stride))] for i in starts]
            x = functools.reduce(function, parts)
        return x


_reduction("reduce_window_sum", np.add, lambda dtype: 0)
_reduction("reduce_window_max", np.maximum, lowest)
_reduction("reduce_window_min", np.minimum, highest)


def _selected(x: Any, select: Any, window: Shape, strides: Shape, padding: Padding) -> tuple[Any, Shape]:
    """The flat position of each window's first extreme in the padded operand, and that operand's shape."""
    keeps, edge = (np.greater_equal, lowest) if select is lax.ge_p else (np.less_equal, highest)
    ones = (1,) * x.ndim
    x = _padded(x, edge(x.dtype), padding, ones)
    values = _windows(x, window, strides, ones)
    positions = _windows(np.arange(x.size).reshape(x.shape), window, strides, ones)
    first, *others = ((..., *offset) for offset in np.ndindex(*window))
    best, chosen = values[first], positions[first]
    for other in others:
        stays = keeps(best, values[other])
        best, chosen = np.where(stays, best, values[other]), np.where(stays, chosen, positions[other])
    return chosen, x.shape


@kernel("select_and_scatter_add", widens=True)
def _select_and_scatter_add(
    source: Any,
    x: Any,
    *,
    select_prim: Any,
    window_dimensions: Shape,
    window_strides: Shape,
    padding: Padding,
) -> Any:
    chosen, shape = _selected(x, select_prim, window_dimensions, window_strides, padding)
    result = np.zeros(math.prod(shape), source.dtype)
    np.add.at(result, chosen.ravel(), source.ravel())
    return _padded(result.reshape(shape), 0, [(-before, -after) for before, after in padding], (1,) * x.ndim)

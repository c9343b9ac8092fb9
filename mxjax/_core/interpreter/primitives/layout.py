"""Primitives that create arrays, or move elements by fixed positions."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.interpreter.rules import Kernel, builder, kernel, supported


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The index that takes `part` of one axis."""
    return (*[slice(None)] * axis, part)


@builder("broadcast_in_dim", returns="view")
def _add_axes(*, shape: Shape, broadcast_dimensions: Shape) -> Kernel:
    """Only give the operand the result's rank. The printer stretches it, if something needs that."""
    supported(list(broadcast_dimensions) == sorted(broadcast_dimensions), "a broadcast that transposes")
    return operator.itemgetter(
        tuple(slice(None) if i in broadcast_dimensions else None for i in range(len(shape)))
    )


@builder("reshape", returns="view")
def _reshape(*, new_sizes: Shape, dimensions: Shape | None) -> Kernel:
    if dimensions is None:
        return operator.methodcaller("reshape", new_sizes)
    return lambda x: x.transpose(dimensions).reshape(new_sizes)


@builder("squeeze", returns="view")
def _squeeze(*, dimensions: Shape) -> Kernel:
    return operator.methodcaller("squeeze", tuple(dimensions))


@builder("transpose", returns="view")
def _transpose(*, permutation: Shape) -> Kernel:
    return operator.methodcaller("transpose", permutation)


@builder("rev", returns="view")
def _reverse(*, dimensions: Shape) -> Kernel:
    steps = [-1 if axis in dimensions else 1 for axis in range(max(dimensions, default=0) + 1)]
    return operator.itemgetter(tuple(slice(None, None, step) for step in steps))


@builder("slice", returns="view")
def _slice(*, start_indices: Shape, limit_indices: Shape, strides: Shape | None) -> Kernel:
    return operator.itemgetter(
        tuple(map(slice, start_indices, limit_indices, strides or itertools.repeat(1)))
    )


@builder("split", returns="view", multiple=True)
def _split(*, sizes: Shape, axis: int) -> Kernel:
    parts = [along(axis, slice(end - size, end)) for size, end in zip(sizes, itertools.accumulate(sizes))]
    return lambda x: [x[part] for part in parts]


@kernel("unstack", returns="view", multiple=True)
def _unstack(x: Any, *, axis: int) -> list[Any]:
    return [x[along(axis, i)] for i in range(x.shape[axis])]


@builder("concatenate")
def _concatenate(*, dimension: int) -> Kernel:
    return lambda *arrays: np.concatenate(arrays, dimension)


@builder("stack")
def _stack(*, axis: int) -> Kernel:
    new_axis = along(axis, None)
    return lambda *arrays: np.concatenate([x[new_axis] for x in arrays], axis)


@kernel("tile")
def _tile(x: Any, *, reps: Shape) -> Any:
    return np.tile(x, reps)


@kernel("pad")
def pad(x: Any, value: Any, *, padding_config: Sequence[Shape]) -> Any:
    """Each axis has a count before, after and between its elements. Negative counts remove elements."""
    shape, target, source = [], [], []
    for length, (before, after, between) in zip(x.shape, padding_config):
        step = between + 1
        shape.append(before + after + max(length * step - between, 0))
        first = max(-(before // step), 0)
        count = max(length - max(-(after // step), 0) - first, 0)
        source.append(slice(first, first + count))
        target.append(slice(before + first * step, before + (first + count) * step, step))
    result = np.empty(shape, x.dtype)
    result[...] = value
    result[tuple(target)] = x[tuple(source)]
    return result


@kernel("iota")
def _iota(*, dtype: np.dtype, shape: Shape, dimension: int) -> Any:
    result = np.empty(shape, dtype)
    result[...] = np.arange(shape[dimension]).reshape(-1, *[1] * (len(shape) - dimension - 1))
    return result


@kernel("empty2")
@kernel("empty")
def _empty(*, dtype: np.dtype, result_dtype: np.dtype, result_shape: Shape, shape: Shape = ()) -> Any:
    return np.zeros(result_shape, result_dtype)


@kernel("dim_as_value")
def _size(*, dim: int, result_dtype: np.dtype) -> Any:
    return np.array(dim, result_dtype)


@kernel("bitcast_convert_type", returns="view")
def _bitcast(x: Any, *, result_dtype: np.dtype, result_shape: Shape) -> Any:
    if x.itemsize == result_dtype.itemsize:
        return x.view(result_dtype)
    return x.ravel().view(result_dtype).reshape(result_shape)

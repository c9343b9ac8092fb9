"""Reductions, cumulative primitives and sorting."""

import math
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.interpreter.primitives.elementwise import total_order
from mxjax._core.interpreter.primitives.layout import along
from mxjax._core.interpreter.rules import Kernel, builder, highest, kernel, lowest, supported

LONG = 1024
"""NumPy adds in pairs only along contiguous memory. Other sums of more terms than this use float64."""


def _reduction(name: str, function: np.ufunc, identity: Any = None) -> None:
    @builder(name, widens=True)
    def build(*, axes: Shape, operand_dtype: np.dtype) -> Kernel:
        axes = tuple(map(int, axes))
        start = {"initial": identity(operand_dtype)} if identity else {}
        return lambda x: function.reduce(x, axes, operand_dtype, **start)


def _cumulative(name: str, function: np.ufunc) -> None:
    @kernel(name, widens=True)
    def run(x: Any, *, axis: int, reverse: bool) -> Any:
        order = along(axis, slice(None, None, -1 if reverse else 1))
        is_long = function is np.add and x.dtype == np.float32 and x.shape[axis] > LONG
        totals = function.accumulate(x[order], axis, np.float64 if is_long else x.dtype)
        return totals[order].astype(x.dtype, copy=False)


_reduction("reduce_max", np.maximum, lowest)
_reduction("reduce_min", np.minimum, highest)
_reduction("reduce_prod", np.multiply)
_reduction("reduce_and", np.bitwise_and)
_reduction("reduce_or", np.bitwise_or)
_reduction("reduce_xor", np.bitwise_xor)
_cumulative("cumsum", np.add)
_cumulative("cumprod", np.multiply)
_cumulative("cummax", np.maximum)
_cumulative("cummin", np.minimum)
_cumulative("cumlogsumexp", np.logaddexp)


@builder("reduce_sum", widens=True)
def _sum(*, axes: Shape, operand_dtype: np.dtype, operand_shape: Shape) -> Kernel:
    axes = tuple(map(int, axes))
    if operand_dtype != np.float32 or math.prod([operand_shape[axis] for axis in axes]) <= LONG:
        return lambda x: np.add.reduce(x, axes, operand_dtype)
    if min(axes) == len(operand_shape) - len(axes):
        return lambda x: np.add.reduce(np.ascontiguousarray(x), axes)
    return lambda x: np.add.reduce(x, axes, np.float64).astype(np.float32)


@kernel("argmax", widens=True)
def _argmax(x: Any, *, axes: Shape, result_dtype: np.dtype) -> Any:
    return x.argmax(axes[0]).astype(result_dtype)


@kernel("argmin", widens=True)
def _argmin(x: Any, *, axes: Shape, result_dtype: np.dtype) -> Any:
    return x.argmin(axes[0]).astype(result_dtype)


@builder("sort", widens=True, multiple=True)
def _sort(*, dimension: int, num_keys: int, operand_dtype: np.dtype) -> Kernel:
    supported(operand_dtype.kind != "c", "sorting complex numbers")

    def sort(*arrays: Any) -> list[Any]:
        order = np.lexsort(arrays[:num_keys][::-1], dimension)
        return [x[order] if x.ndim == 1 else np.take_along_axis(x, order, dimension) for x in arrays]

    return sort


@kernel("top_k", widens=True, multiple=True)
def _top_k(x: Any, *, k: int, axis: int = -1) -> list[Any]:
    keys = ~total_order(x).swapaxes(axis, -1)
    if x.itemsize > 4 or x.dtype == np.uint32:
        order = keys.argsort(kind="stable")[..., :k]
    else:  # with its position in the low bits each key is distinct, so that the quick, unstable methods serve
        keys = keys.astype(np.int64, order="C") << 32 | np.arange(keys.shape[-1])
        if 0 < k < keys.shape[-1]:
            keys.partition(k - 1)
        order = np.sort(keys[..., :k]) & 0xFFFFFFFF
    order = order.swapaxes(axis, -1)
    return [np.take_along_axis(x, order, axis), order.astype(np.int32)]

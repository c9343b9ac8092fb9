"""Primitives that read or write at computed positions. Those out of range are clamped or dropped."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.lax import GatherScatterMode

from mxjax._core.arrays import Shape
from mxjax._core.interpreter.rules import Kernel, builder, kernel, supported


def _box(shape: Shape, starts: Sequence[Any], sizes: Shape) -> tuple[slice, ...]:
    firsts = [max(min(int(start), length - size), 0) for start, length, size in zip(starts, shape, sizes)]
    return tuple([slice(first, first + size) for first, size in zip(firsts, sizes)])


@kernel("dynamic_slice", returns="view")
def _dynamic_slice(x: Any, *starts: Any, slice_sizes: Shape) -> Any:
    return x[_box(x.shape, starts, slice_sizes)]


@kernel("dynamic_update_slice", updates=True)
def _dynamic_update_slice(x: Any, update: Any, *starts: Any, out: Any = None) -> Any:
    out = np.array(x, order="C") if out is None else out
    out[_box(x.shape, starts, update.shape)] = update
    return out


class _Windows:
    """The windows of an operand that a gather reads or a scatter writes, as an index for NumPy.

    `view(operand)[key(starts)]` has the batch axes first, then the window axes whose start is indexed,
    then the other window axes. `order` lists where each of those lies in the gather's result.
    """

    def __init__(self, numbers: Any, rank: int, result_rank: int) -> None:
        self.window_axes, collapsed, self.indexed, self.batched, self.batch_axes = map(tuple, numbers)
        self.kept = [axis for axis in range(rank) if axis not in collapsed and axis not in self.batched]
        self.wide = [axis for axis in self.indexed if axis in self.kept]
        self.plain = [axis for axis in self.kept if axis not in self.indexed]
        self.first = [axis for axis in collapsed if axis not in self.indexed]
        self.axes = (*self.indexed, *self.batched, *self.plain, *self.first)
        self.order = [axis for axis in range(result_rank) if axis not in self.window_axes]
        self.order += [self.window_axes[self.kept.index(axis)] for axis in self.wide + self.plain]

    def view(self, x: Any, sizes: Sequence[int]) -> Any:
        parts = [slice(sizes[axis]) for axis in self.plain] + [0] * len(self.first)
        return np.asarray(x).transpose(self.axes)[(..., *parts)]

    def clamp(self, indices: Any, shape: Shape, sizes: Sequence[int]) -> Any:
        limits = np.array([shape[axis] - sizes[axis] for axis in self.indexed], np.intp)
        return np.maximum(np.minimum(indices, limits, dtype=np.intp, casting="unsafe"), 0)

    def key(self, starts: Any, sizes: Sequence[int]) -> list[Any]:
        batch, more = starts.shape[:-1], len(self.wide)
        key = [starts[(..., i, *[None] * more)] for i in range(len(self.indexed))]
        for i, axis in enumerate(self.wide):
            at = self.indexed.index(axis)
            key[at] = key[at] + _counter(sizes[axis], more - i)
        return key + [_counter(batch[axis], len(batch) + more - axis) for axis in self.batch_axes]


def _counter(length: int, rank: int) -> Any:
    return np.arange(length).reshape(length, *[1] * (rank - 1))


@builder("gather")
def _gather(
    *,
    dimension_numbers: Any,
    slice_sizes: Shape,
    mode: Any,
    fill_value: Any,
    result_shape: Shape,
    result_dtype: np.dtype,
) -> Kernel:
    windows = _Windows(dimension_numbers, len(slice_sizes), len(result_shape))
    supported(mode != GatherScatterMode.ONE_HOT, "a gather by one-hot products")
    fills = mode == GatherScatterMode.FILL_OR_DROP
    back = sorted(range(len(result_shape)), key=windows.order.__getitem__)
    takes_rows = windows.indexed == (0,) and not (fills or windows.wide or windows.batched or windows.first)

    def gather(x: Any, indices: Any) -> Any:
        if 0 in result_shape:
            return np.empty(result_shape, result_dtype)
        if takes_rows and x.shape[1:] == slice_sizes[1:] and x.flags.c_contiguous:
            return x.take(indices[..., 0].astype(np.intp), 0, mode="clip").transpose(back)
        starts = windows.clamp(indices, x.shape, slice_sizes)
        found = np.asarray(windows.view(x, slice_sizes)[tuple(windows.key(starts, slice_sizes))])
        if not windows.indexed or (
            found.base is not None and indices.ndim == 1
        ):  # NumPy may have made a view
            found = np.broadcast_to(found, [result_shape[axis] for axis in windows.order]).copy()
        if fills and (outside := starts != indices).any():
            found[outside.any(-1)] = fill_value
        return found.transpose(back)

    return gather


def _offsets(coordinates: Sequence[Any], steps: Sequence[int]) -> Any:
    return np.ravel(sum(coordinate * step for coordinate, step in zip(coordinates, steps)))


def _scatter(combine: np.ufunc | None, numbers: Any, mode: Any, operands: Sequence[Any], out: Any) -> Any:
    x, indices, updates = operands
    out = np.array(x, order="C") if out is None else out
    if not (updates.size and x.size):
        return out
    windows = _Windows(numbers, x.ndim, updates.ndim)
    sizes = [1] * x.ndim
    for axis, source in zip(windows.kept, windows.window_axes):
        sizes[axis] = updates.shape[source]
    starts, updates = windows.clamp(indices, x.shape, sizes), updates.transpose(windows.order)
    view, key = windows.view(out, sizes), windows.key(starts, sizes)
    if not key:  # every window starts at the origin
        view, key = view[None], [np.zeros(indices.shape[:-1], np.intp)]
    leading = updates.shape[: updates.ndim - len(windows.plain)]
    key = [part if part.shape == leading else np.broadcast_to(part, leading) for part in key]
    if mode != GatherScatterMode.CLIP and (outside := starts != indices).any():
        inside = ~outside.any(-1)
        key, updates = [part[inside] for part in key], updates[inside]
    if combine is None:
        view[tuple(key)] = updates
    elif out.flags.c_contiguous:  # `at` is many times quicker with one axis
        steps = [stride // out.itemsize for stride in view.strides]
        positions = _offsets(key, steps)
        if window := view.shape[len(key) :]:
            positions = positions[:, None] + _offsets(np.indices(window, sparse=True), steps[len(key) :])
        combine.at(out.reshape(-1), positions.ravel(), updates.ravel())
    else:
        combine.at(view, tuple(key), updates)
    return out


def _register_scatter(name: str, combine: np.ufunc) -> None:
    @kernel(name, updates=True, widens=True)
    def run(*operands: Any, dimension_numbers: Any, mode: Any, out: Any = None) -> Any:
        return _scatter(combine, dimension_numbers, mode, operands, out)


@kernel("scatter", updates=True)
def _overwrite(*operands: Any, dimension_numbers: Any, mode: Any, out: Any = None) -> Any:
    return _scatter(None, dimension_numbers, mode, operands, out)


_register_scatter("scatter-add", np.add)
_register_scatter("scatter-sub", np.subtract)
_register_scatter("scatter-mul", np.multiply)
_register_scatter("scatter-min", np.minimum)
_register_scatter("scatter-max", np.maximum)

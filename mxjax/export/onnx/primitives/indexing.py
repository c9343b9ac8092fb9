"""XLA's gather and scatter.

Both merge the axes that are indexed into one, so that a single `Gather` or `ScatterElements` does the work.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import lax

from mxjax._core.interpreter.rules import supported
from mxjax.export.onnx.builder import INT64, Builder, Tensor
from mxjax.export.onnx.rules import primitive

_Mode = lax.GatherScatterMode


class _Windows(NamedTuple):
    """Where each window lies in an array."""

    indexed: list[int]
    """The array's axes of which a window covers a part. It covers the others wholly."""
    partial: list[int]
    """Those indexed axes that windows keep."""
    positions: Tensor
    """In the merged indexed axes. Its own axes are those of the indices but the last, and then `partial`."""
    inside: Tensor | None
    """Whether a window fits, if that matters. It broadcasts with `positions`."""


def _windows(
    g: Builder,
    shape: Sequence[Any],
    indices: Tensor,
    sizes: Sequence[Any],
    dropped: Sequence[int],
    started: Sequence[int],
    batching: dict[int, int],
    mode: _Mode,
) -> _Windows:
    """`started` are the axes for the indices' last axis, and `batching` pairs axes with others of theirs."""
    indexed = [i for i, n in enumerate(shape) if i in dropped or i in batching or sizes[i] != n]
    partial = [i for i in indexed if i not in dropped and i not in batching]
    batch = indices.shape[:-1]
    rank, indices = len(batch) + len(partial), g.cast(indices, INT64)
    terms, fits = [], []
    offsets: dict[int, list[Tensor]] = {axis: [] for axis in indexed}
    for column, axis in enumerate(started):
        start = g.reshape(g.slice(indices, len(batch), column, 1), (*batch, *(1,) * len(partial)))
        moved = g.clip(start, 0, shape[axis] - sizes[axis])
        fits.append(g.compare("Equal", start, moved))
        offsets.get(axis, []).append(moved)
    for axis, own in batching.items():
        offsets[axis].append(g.along(g.arange(shape[axis]), own, rank))
    for own, axis in enumerate(partial, len(batch)):
        offsets[axis].append(g.along(g.arange(sizes[axis]), own, rank))
    for i, axis in enumerate(indexed):
        stride = math.prod(shape[later] for later in indexed[i + 1 :])
        terms += [x if stride == 1 else g.elementwise("Mul", x, g.scalar(stride)) for x in offsets[axis]]
    positions = functools.reduce(functools.partial(g.elementwise, "Add"), terms or [g.scalar(0)])
    checked = fits and mode == _Mode.FILL_OR_DROP
    inside = functools.reduce(functools.partial(g.elementwise, "And"), fits) if checked else None
    return _Windows(indexed, partial, g.expand(positions, (*batch, *(sizes[i] for i in partial))), inside)


def _labels(rank: int, window_axes: Sequence[int], kept: Sequence[int]) -> list[int]:
    """For each axis of the values that move: the array's axis, or ~i for axis i of the indices."""
    own, batch = iter(kept), iter(range(rank))
    return [next(own) if axis in window_axes else ~next(batch) for axis in range(rank)]


@primitive("gather")
def _gather(
    g: Builder,
    x: Tensor,
    indices: Tensor,
    *,
    dimension_numbers: lax.GatherDimensionNumbers,
    slice_sizes: Sequence[Any],
    mode: _Mode,
    fill_value: Any,
    result: Any,
) -> Tensor:
    numbers = dimension_numbers
    batching = dict(zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims))
    dropped = numbers.collapsed_slice_dims
    indexed, partial, positions, inside = _windows(
        g, x.shape, indices, slice_sizes, dropped, numbers.start_index_map, batching, mode
    )
    first = min(indexed, default=0)
    before, after = list(range(first)), [i for i in range(first, x.ndim) if i not in indexed]
    merged = math.prod(x.shape[i] for i in indexed)
    table = g.transpose(x, [*before, *indexed, *after])
    table = g.reshape(table, (*x.shape[:first], merged, *(x.shape[i] for i in after)))
    taken = g.take(table, positions, first)
    if inside:
        taken = g.where(g.reshape(inside, (*inside.shape, *(1,) * len(after))), taken, fill_value)
    labels = [*before, *(~i for i in range(indices.ndim - 1)), *partial, *after]
    kept = [i for i in range(x.ndim) if i not in dropped and i not in batching]
    return g.transpose(taken, [labels.index(i) for i in _labels(result.ndim, numbers.offset_dims, kept)])


def _scatter(
    reduction: str,
    g: Builder,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    dimension_numbers: lax.ScatterDimensionNumbers,
    mode: _Mode,
    update_jaxpr: Any,
) -> Tensor:
    supported(reduction != "none" or not (update_jaxpr and update_jaxpr.eqns), "a scatter with a function")
    if 0 in updates.shape:
        return x
    numbers = dimension_numbers
    batching = dict(zip(numbers.operand_batching_dims, numbers.scatter_indices_batching_dims))
    dropped = numbers.inserted_window_dims
    kept = [i for i in range(x.ndim) if i not in dropped and i not in batching]
    labels = _labels(updates.ndim, numbers.update_window_dims, kept)
    sizes = [updates.shape[labels.index(i)] if i in kept else 1 for i in range(x.ndim)]
    mode = mode if mode == _Mode.CLIP else _Mode.FILL_OR_DROP
    indexed, partial, positions, inside = _windows(
        g, x.shape, indices, sizes, dropped, numbers.scatter_dims_to_operand_dims, batching, mode
    )
    whole = [i for i in range(x.ndim) if i not in indexed]
    rows, width = (math.prod(x.shape[i] for i in axes) for axes in (indexed, whole))
    table = g.reshape(g.transpose(x, [*indexed, *whole]), (rows, width))
    if inside:  # what does not fit goes to a spare row
        table = g.concatenate([table, g.full((1, width), 0, x.dtype)], 0)
        positions = g.where(inside, positions, g.scalar(rows))
    order = [labels.index(i) for i in (*(~i for i in range(indices.ndim - 1)), *partial, *whole)]
    count = math.prod(positions.shape)
    updates = g.reshape(g.transpose(updates, order), (count, width))
    positions = g.expand(g.reshape(positions, (count, 1)), updates.shape)
    # ONNX Runtime's ScatterND may lose updates of one position to a race.
    table = g.op("ScatterElements", table, positions, updates, shape=table.shape, reduction=reduction)
    table = g.reshape(g.slice(table, 0, 0, rows), [x.shape[i] for i in (*indexed, *whole)])
    return g.transpose(table, np.argsort([*indexed, *whole]).tolist())


primitive("scatter")(functools.partial(_scatter, "none"))
for _name in ("add", "mul", "max", "min"):
    primitive(f"scatter-{_name}", f"scatter_{_name}")(functools.partial(_scatter, _name))

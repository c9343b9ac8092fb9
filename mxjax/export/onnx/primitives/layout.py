"""Primitives that only move elements."""

import itertools
from collections.abc import Sequence
from typing import Any

from mxjax._core.sizes import is_free
from mxjax.export.onnx.builder import BOOL, INT64, Builder, Tensor, placeholder
from mxjax.export.onnx.rules import primitive


@primitive("reshape")
def _reshape(g: Builder, x: Tensor, *, dimensions: Sequence[int] | None, result: Any) -> Tensor:
    return g.reshape(g.transpose(x, dimensions or ()), result.shape)


@primitive("squeeze")
def _squeeze(g: Builder, x: Tensor, *, result: Any) -> Tensor:
    return g.reshape(x, result.shape)


@primitive("transpose")
def _transpose(g: Builder, x: Tensor, *, permutation: Sequence[int]) -> Tensor:
    return g.transpose(x, permutation)


@primitive("rev")
def _reverse(g: Builder, x: Tensor, *, dimensions: Sequence[int]) -> Tensor:
    return g.flip(x, dimensions)


@primitive("broadcast_in_dim")
def _broadcast(g: Builder, x: Tensor, *, broadcast_dimensions: Sequence[int], result: Any) -> Tensor:
    compact = x.compact or x
    lengths = dict(zip(broadcast_dimensions[x.ndim - compact.ndim :], compact.shape))
    if lengths:
        compact = g.transpose(compact, sorted(range(compact.ndim), key=list(lengths).__getitem__))
        compact = g.reshape(compact, [lengths.get(axis, 1) for axis in range(result.ndim)])
    return g.expand(compact, result.shape)


@primitive("iota")
def _iota(g: Builder, *, dimension: int, result: Any) -> Tensor:
    steps = g.arange(result.shape[dimension], result.dtype)
    return g.expand(g.along(steps, dimension, result.ndim), result.shape)


@primitive("tile")
def _tile(g: Builder, x: Tensor, *, reps: Sequence[Any]) -> Tensor:
    return g.op("Tile", x, g.integers(reps))


@primitive("concatenate")
def _concatenate(g: Builder, *parts: Tensor, dimension: int) -> Tensor:
    return g.concatenate(parts, dimension)


@primitive("stack")
def _stack(g: Builder, *parts: Tensor, axis: int) -> Tensor:
    return g.stack(parts, axis)


@primitive("split")
def _split(g: Builder, x: Tensor, *, sizes: Sequence[Any], axis: int) -> list[Tensor]:
    if x.value is not None or len(sizes) == 1 or 0 in sizes:
        return [g.slice(x, axis, start, n) for start, n in zip(itertools.accumulate([0, *sizes]), sizes)]
    parts = [placeholder((*x.shape[:axis], n, *x.shape[axis + 1 :]), x.dtype) for n in sizes]
    return g.step("Split", [x, g.integers(sizes)], parts, axis=axis)


@primitive("unstack")
def _unstack(g: Builder, x: Tensor, *, axis: int, result: Any) -> list[Tensor]:
    return [g.reshape(part, result.shape) for part in _split(g, x, sizes=[1] * x.shape[axis], axis=axis)]


@primitive("slice")
def _slice(
    g: Builder, x: Tensor, *, start_indices: Sequence[Any], strides: Sequence[int] | None, result: Any
) -> Tensor:
    for axis, part in enumerate(zip(start_indices, result.shape, strides or [1] * x.ndim)):
        x = g.slice(x, axis, *part)
    return x


@primitive("pad")
def pad(g: Builder, x: Tensor, value: Tensor, *, padding_config: Sequence[Sequence[Any]]) -> Tensor:
    """`padding_config` has, for each axis, the amounts before, after and between its elements."""
    edges = []
    for axis, (before, after, between) in enumerate(padding_config):
        if between and x.shape[axis] != 0:
            outer, inner = x.shape[: axis + 1], x.shape[axis + 1 :]
            gaps = [(0, between * (i == axis + 1)) for i in range(x.ndim + 1)]
            x = g.pad(g.reshape(x, (*outer, 1, *inner)), gaps, value)
            x, after = g.reshape(x, (*outer[:-1], outer[-1] * (between + 1), *inner)), after - between
        edges.append((before, after))
    if is_free(*itertools.chain(*edges)):
        return g.pad(x, edges, value)
    # A cut may reach into the other side's padding.
    x = g.pad(x, [(max(before, 0), max(after, 0)) for before, after in edges], value)
    for axis, (before, after) in enumerate(edges):
        x = g.slice(x, axis, max(-before, 0), x.shape[axis] + min(before, 0) + min(after, 0))
    return x


def _corner(g: Builder, starts: Sequence[Tensor], shape: Sequence[Any], sizes: Sequence[Any]) -> Tensor:
    """Where a window starts, after it is moved to lie inside the array."""
    corner = g.stack([g.cast(start, INT64) for start in starts])
    room = g.integers([n - size for n, size in zip(shape, sizes)])
    return g.elementwise("Min", g.elementwise("Max", corner, 0), room)


@primitive("dynamic_slice")
def _dynamic_slice(g: Builder, x: Tensor, *starts: Tensor, result: Any) -> Tensor:
    if x.shape == result.shape:
        return x
    corner = _corner(g, starts, x.shape, result.shape)
    return g.op("Slice", x, corner, g.elementwise("Add", corner, g.integers(result.shape)))


@primitive("dynamic_update_slice")
def _dynamic_update_slice(g: Builder, x: Tensor, update: Tensor, *starts: Tensor) -> Tensor:
    if x.shape == update.shape or 0 in update.shape:
        return x if 0 in update.shape else update
    corner = _corner(g, starts, x.shape, update.shape)
    room = g.integers([n - size for n, size in zip(x.shape, update.shape)])
    amounts = g.concatenate([corner, g.elementwise("Sub", room, corner)], 0)
    inside, placed = (g.op("Pad", y, amounts, shape=x.shape) for y in (g.full(update.shape, 1, BOOL), update))
    return g.where(inside, placed, x)

"""A window as one shifted view of the data for each kernel item.

XLA's CPU back end fuses such views into one vectorised loop, which is many times faster than its
own depthwise convolution and `select_and_scatter`. Data is (batch, *size, channels).
"""

import dataclasses
import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape
from mxjax._core.kernels.windows import Window
from mxjax._core.sizes import is_free

MOST_SHIFTS = 81
"""Larger kernels compile too slowly this way."""


def total(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def pad_size(data: Array, edges: Iterable[tuple[int, int]], fill: Any = 0) -> Array:
    """Pad each spatial axis by (before, after). A negative number crops."""
    config = [(0, 0, 0), *((before, after, 0) for before, after in edges), (0, 0, 0)]
    return lax.pad(data, jnp.asarray(fill, data.dtype), config) if any(map(any, config)) else data


def edges_for(size: Shape, window: Window, positions: Shape) -> list[tuple[int, int]]:
    """The padding with which exactly `positions` windows fit."""
    axes = zip(size, positions, window.stride, window.extent, window.pad)
    return [(p, (count - 1) * s + e - n - p) for n, count, s, e, p in axes]


def offsets(window: Window) -> list[Shape]:
    """Where each kernel item lies in the window, in row-major order."""
    return list(itertools.product(*(range(0, e, d) for e, d in zip(window.extent, window.dilate))))


def padded(data: Array, window: Window, positions: Shape, fill: Any = 0) -> tuple[Array, Window]:
    """The data with its padding, and the window without."""
    edges = edges_for(data.shape[1:-1], window, positions)
    if any(max(pair) > 0 for pair in edges):
        # Without the barrier, XLA reads the middle view from the unpadded data, and so stores both.
        data = lax.optimization_barrier(pad_size(data, edges, fill))
    return data, dataclasses.replace(window, pad=(0,) * window.rank)


def strided(data: Array, axis: int, start: int, count: int, stride: int) -> Array:
    """`count` elements along `axis`, with zeros past its ends. It needs no bounds on a free length."""
    length, stop = data.shape[axis], start + (count - 1) * stride + 1
    if not is_free(length, count) and 0 <= start <= stop <= length:
        return lax.slice_in_dim(data, start, stop, stride, axis)
    config = [(0, 0, 0)] * data.ndim
    config[axis] = (-start, start + count * stride - length, 0)
    blocks = lax.pad(data, jnp.zeros((), data.dtype), config)
    blocks = blocks.reshape(*data.shape[:axis], count, stride, *data.shape[axis + 1 :])
    return lax.index_in_dim(blocks, 0, axis + 1, keepdims=False)


def view_at(data: Array, offset: Shape, positions: Shape, stride: Shape) -> Array:
    """`strided` along each spatial axis."""
    for axis, geometry in enumerate(zip(offset, positions, stride), 1):
        data = strided(data, axis, *geometry)
    return data


def shifted(data: Array, window: Window, positions: Shape, fill: Any = 0) -> list[Array]:
    """For each kernel item, the data under it in every window."""
    if is_free(*data.shape[1:-1]):
        data = pad_size(
            data, [(p, p + e + s) for p, e, s in zip(window.pad, window.extent, window.stride)], fill
        )
        return [view_at(data, offset, positions, window.stride) for offset in offsets(window)]
    data, _ = padded(data, window, positions, fill)
    batch, channels, strides = data.shape[0], data.shape[-1], (1, *window.stride, 1)
    views = []
    for offset in offsets(window):
        limit = (o + (count - 1) * s + 1 for o, count, s in zip(offset, positions, window.stride))
        views.append(lax.slice(data, (0, *offset, 0), (batch, *limit, channels), strides))
    return views


def weighted_tangent(tangent: Array, factors: Sequence[Array], window: Window, positions: Shape) -> Array:
    """The sum of `shifted(tangent)` times `factors`, written so that its transpose is fast.

    Transposing strided views gives padding between items, which is slow. So the data is first dealt
    into one array for each phase of the stride: the transpose then adds plain shifts within a phase,
    and interleaves the phases once. A boolean factor selects, as a product with 0 would let NaN through.
    """
    rank, stride = window.rank, window.stride
    batch, *size, channels = tangent.shape
    blocks = [-(-n // s) for n, s in zip(size, stride)]
    whole = pad_size(tangent, [(0, b * s - n) for b, s, n in zip(blocks, stride, size)])
    dealt = whole.reshape(batch, *itertools.chain(*zip(blocks, stride)), channels)
    phases: dict[Shape, Array] = {(): dealt}
    for axis in range(rank):
        phases = {
            (*p, r): x for p, part in phases.items() for r, x in enumerate(jnp.unstack(part, axis=axis + 2))
        }
    terms = []
    for offset, factor in zip(offsets(window), factors):
        starts, phase = zip(*(divmod(o - p, s) for o, p, s in zip(offset, window.pad, stride)))
        edges = [(-start, start + count - b) for start, count, b in zip(starts, positions, blocks)]
        view = _moved(phases[phase], edges)
        terms.append(jnp.where(factor, view, 0) if factor.dtype == bool else view * factor)
    return total(terms)


def _moved(data: Array, edges: Sequence[tuple[int, int]]) -> Array:
    """`pad_size`, which also allows a crop to reach past the far end."""
    size = data.shape[1:-1]
    if any(min(pair) <= -n for pair, n in zip(edges, size)):
        return jnp.zeros(
            (data.shape[0], *(n + sum(pair) for pair, n in zip(edges, size)), data.shape[-1]), data.dtype
        )
    return pad_size(data, edges)

"""A window as one shifted view of the data for each kernel offset.

XLA's CPU back end fuses such views into one vectorised loop, which is many times faster than its
own depthwise convolution and `select_and_scatter`. Data is (batch, *size, channels).
"""

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax

from mxjax.ops.attributes import Array, Shape
from mxjax.ops.windows import Window

MOST_SHIFTS = 49
"""Larger kernels compile too slowly this way."""


def total(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def pad_size(data: Array, edges: Iterable[tuple[int, int]], fill: Any = 0) -> Array:
    """Pad each spatial axis by (before, after). A negative number crops."""
    config = [(0, 0, 0), *((before, after, 0) for before, after in edges), (0, 0, 0)]
    return lax.pad(data, jnp.asarray(fill, data.dtype), config)


def edges_for(size: Shape, window: Window, positions: Shape) -> list[tuple[int, int]]:
    """The padding with which exactly `positions` windows fit."""
    axes = zip(size, positions, window.stride, window.extent, window.pad)
    return [(p, (count - 1) * s + e - n - p) for n, count, s, e, p in axes]


def offsets(window: Window) -> list[Shape]:
    """Where each kernel item lies in the window, in row-major order."""
    return list(itertools.product(*(range(0, e, d) for e, d in zip(window.extent, window.dilate))))


def shifted(data: Array, window: Window, positions: Shape, fill: Any = 0) -> list[Array]:
    """For each kernel item, the data under it in every window."""
    padded = pad_size(data, edges_for(data.shape[1:-1], window, positions), fill)
    views = []
    for offset in offsets(window):
        limit = (o + (count - 1) * s + 1 for o, count, s in zip(offset, positions, window.stride))
        views.append(
            lax.slice(
                padded, (0, *offset, 0), (data.shape[0], *limit, data.shape[-1]), (1, *window.stride, 1)
            )
        )
    return views


def weighted_sum(data: Array, weights: Sequence[Array], window: Window, positions: Shape) -> Array:
    return total(view * weight for view, weight in zip(shifted(data, window, positions), weights))

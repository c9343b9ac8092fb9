"""Pooling of (batch, *size, channels) data into `positions` windows. Padding takes no part."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.ad_checkpoint import checkpoint_name

from mxjax._core.arrays import Array, Shape
from mxjax._core.jax_compat import classic_scan_and_remat
from mxjax._core.kernels.platforms import by_platform
from mxjax._core.kernels.shifts import MOST_SHIFTS, edges_for, pad_size, shifted, total, weighted_tangent
from mxjax._core.kernels.windows import Window, count_windows
from mxjax._core.sizes import is_free


def window_sum(data: Array, window: Window, positions: Shape) -> Array:
    if _is_global(data, window):
        return data.sum(tuple(range(1, data.ndim - 1)), keepdims=True)
    plain = functools.partial(_reduce_window, 0, lax.add)
    return _pool(data, window, positions, plain, _sum_of_shifts)


def window_max(data: Array, window: Window, positions: Shape) -> Array:
    """Of tied maxima the first gets the gradient. An empty window gives the lowest finite number."""
    plain = functools.partial(_reduce_window, -np.inf, lax.max)
    if is_free(*window.kernel) and _is_global(data, window):
        output = _global_max(data)
    else:
        output = _pool(data, window, positions, plain, _max_of_shifts)
    return jnp.where(output == -np.inf, jnp.finfo(data.dtype).min, output)


def _is_global(data: Array, window: Window) -> bool:
    return window.kernel == data.shape[1:-1] and not any(window.pad)


def _global_max(data: Array) -> Array:
    batch, *size, channels = data.shape
    flat = data.reshape(batch, math.prod(size), channels)
    output = jnp.take_along_axis(flat, flat.argmax(1, keepdims=True), 1)
    return output.reshape(batch, *(1,) * len(size), channels)


def _pool(
    data: Array, window: Window, positions: Shape, plain: Callable[..., Array], shifts: Callable[..., Array]
) -> Array:
    if is_free(*data.shape[1:-1]) or math.prod(window.kernel) > MOST_SHIFTS:
        return plain(data, window, positions)
    return by_platform(
        data, cpu=lambda x: shifts(x, window, positions), default=lambda x: plain(x, window, positions)
    )


def _fixed_edges(size: Shape, window: Window, positions: Shape) -> list[tuple[int, int]]:
    """Padding that gives `positions` windows whatever the free `size` is, as XLA needs it to be constant."""
    return [
        (p, next(after for after in range(p + k + s) if count_windows(n + p + after, k, s) == count))
        for n, count, k, s, p in zip(size, positions, window.kernel, window.stride, window.pad)
    ]


def _reduce_window(start: float, combine: Any, data: Array, window: Window, positions: Shape) -> Array:
    size = data.shape[1:-1]
    edges = (_fixed_edges if is_free(*size) else edges_for)(size, window, positions)
    data = pad_size(data, [(0, min(after, 0)) for _, after in edges])  # JAX cannot differentiate a crop here
    padding = [(0, 0), *((before, max(after, 0)) for before, after in edges), (0, 0)]
    kernel, stride = (1, *window.kernel, 1), (1, *window.stride, 1)
    return lax.reduce_window(data, np.array(start, data.dtype), combine, kernel, stride, padding)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def _sum_of_shifts(data: Array, window: Window, positions: Shape) -> Array:
    return total(shifted(data, window, positions))


@_sum_of_shifts.defjvp
@classic_scan_and_remat()
def _sum_jvp(window: Window, positions: Shape, primals: tuple[Array], tangents: tuple[Array]) -> Any:
    ones = [jnp.ones((), tangents[0].dtype)] * math.prod(window.kernel)
    output = checkpoint_name(_sum_of_shifts(primals[0], window, positions), "pool")
    return output, weighted_tangent(tangents[0], ones, window, positions)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def _max_of_shifts(data: Array, window: Window, positions: Shape) -> Array:
    return functools.reduce(jnp.maximum, shifted(data, window, positions, -np.inf))


@_max_of_shifts.defjvp
@classic_scan_and_remat()
def _max_jvp(window: Window, positions: Shape, primals: tuple[Array], tangents: tuple[Array]) -> Any:
    output = checkpoint_name(_max_of_shifts(primals[0], window, positions), "pool")
    views = shifted(primals[0], window, positions, -np.inf)
    winner = jnp.zeros(output.shape, jnp.int8)
    for i in reversed(range(len(views))):
        winner = jnp.where(views[i] == output, jnp.int8(i), winner)

    @jax.checkpoint  # so that backward keeps the winners, and not one mask for each kernel item
    def select(tangent: Array, winner: Array) -> Array:
        masks = [winner == i for i in range(len(views))]
        return weighted_tangent(tangent, masks, window, positions)

    return output, select(tangents[0], checkpoint_name(winner, "winner"))

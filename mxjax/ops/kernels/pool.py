"""Pooling of (batch, *size, channels) data into `positions` windows. Padding takes no part."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax.ops.attributes import Array, Shape
from mxjax.ops.kernels.shifts import edges_for
from mxjax.ops.windows import Window


def window_sum(data: Array, window: Window, positions: Shape) -> Array:
    edges = [(0, 0), *edges_for(data.shape[1:-1], window, positions), (0, 0)]
    return lax.reduce_window(
        data, np.zeros((), data.dtype), lax.add, (1, *window.kernel, 1), (1, *window.stride, 1), edges
    )


def window_max(data: Array, window: Window, positions: Shape) -> Array:
    edges = [(0, 0), *edges_for(data.shape[1:-1], window, positions), (0, 0)]
    out = lax.reduce_window(
        data, np.array(-np.inf, data.dtype), lax.max, (1, *window.kernel, 1), (1, *window.stride, 1), edges
    )
    return jnp.where(out == -np.inf, jnp.finfo(data.dtype).min, out)

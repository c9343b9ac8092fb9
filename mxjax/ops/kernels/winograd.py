"""A 3x3 convolution with a quarter of the multiplications: Winograd's F(4x4, 3x3), at the points 0, ±1, ±2.

Each 6x6 tile of the data and each filter is transformed so that their convolution becomes 36
independent products over the channels. The transformed weight is four times as large.
"""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax.ops.attributes import Array, Shape
from mxjax.ops.common import precision
from mxjax.ops.kernels.shifts import pad_size
from mxjax.ops.windows import Window

LEAST_POSITIONS, LEAST_CHANNELS = 190, 64

_FILTER = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


def pays(window: Window, shape: Shape, filters: int) -> bool:
    """Whether this form applies to data of this shape, and saves more than its transforms cost."""
    batch, *size, channels = shape
    return (
        (window.kernel, window.stride, window.dilate) == ((3, 3), (1, 1), (1, 1))
        and batch * math.prod(window.positions(tuple(size))) >= LEAST_POSITIONS
        and min(channels, filters) >= LEAST_CHANNELS
        and min(size) >= 7
    )


def arrange(weight: Array) -> Array:
    """(3, 3, channels, filters) to (36, channels, filters), with the column varying slowest."""
    both_axes = jnp.asarray(np.kron(_FILTER, _FILTER), weight.dtype)
    return jnp.tensordot(
        both_axes, weight.swapaxes(0, 1).reshape(9, *weight.shape[2:]), 1, precision=lax.Precision.HIGHEST
    )


def _forward(d: Sequence[Array]) -> Array:
    a, b, c, e = d[4] - 4 * d[2], d[3] - 4 * d[1], d[4] - d[2], 2 * (d[3] - d[1])
    return jnp.stack([4 * d[0] - 5 * d[2] + d[4], a + b, a - b, c + e, c - e, 4 * d[1] - 5 * d[3] + d[5]])


def _back(m: Sequence[Array], axis: int) -> Array:
    a, b, c, d = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return jnp.stack([m[0] + a + c, b + 2 * d, a + 4 * c, b + 8 * d + m[5]], axis)


def compute(data: Array, weight: Array, pad: Shape) -> Array:
    batch, *size, channels = data.shape
    height, width = (n + 2 * p - 2 for n, p in zip(size, pad))
    down, across = -(-height // 4), -(-width // 4)
    data = pad_size(data, [(p, 4 * tiles + 2 - n - p) for p, tiles, n in zip(pad, (down, across), size)])
    rows = _forward([data[:, i : i + 4 * down - 3 : 4] for i in range(6)])
    tiles = _forward([rows[:, :, :, j : j + 4 * across - 3 : 4] for j in range(6)])
    products = jnp.matmul(tiles.reshape(36, -1, channels), weight, precision=precision())
    columns = _back(jnp.unstack(products.reshape(6, 6, batch, down, across, -1)), axis=4)
    output = _back(jnp.unstack(columns), axis=2)
    return output.reshape(batch, 4 * down, 4 * across, -1)[:, :height, :width]

"""A layer computed a band of its output at a time, for the sake of the weight's gradient.

The transpose then sums over data that is in the cache. Data is (batch, *size, channels).
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.kernels.shifts import edges_for, pad_size
from mxjax._core.kernels.windows import Window

BAND_ITEMS = 2**21
"""The working memory of one band."""


class Band(NamedTuple):
    samples: int
    rows: int


def even_share(count: int, most: int) -> int:
    """A size of at most `most` that divides `count`, if one is more than half as large."""
    return next((n for n in range(most, most // 2, -1) if count % n == 0), most)


def band_for(data: Array, window: Window, items: int, most_rows: int | None = None) -> Band | None:
    """The largest band, at `items` of memory for each position. None if the whole output fits in one."""
    batch, (rows, *rest) = data.shape[0], window.positions(data.shape[1:-1])
    if not isinstance(batch, int) or batch * rows * math.prod(rest) * items <= BAND_ITEMS:
        return None
    fitting = max(1, BAND_ITEMS // (math.prod(rest) * items))
    # Splitting the batch spares a transpose, but not if its samples may lie on several devices.
    samples = batch
    if jax.device_count() == 1:
        most = 1 if most_rows else max(1, fitting // rows)
        samples = next(n for n in range(most, 0, -1) if batch % n == 0)
    return Band(samples, even_share(rows, min(rows, most_rows or max(1, fitting // samples))))


def in_bands(
    function: Callable[[Array, Any, Window], Array],
    data: Array,
    weight: Any,
    window: Window,
    band: Band | None,
) -> Array:
    """`function(data, weight, window)`. Backward keeps the data, and makes each shifted view of it again."""
    if band is None:
        return jax.checkpoint(function, static_argnums=(2,))(data, weight, window)
    batch, (rows, *rest), stride = len(data), window.positions(data.shape[1:-1]), window.stride[0]
    groups, count = batch // band.samples, -(-rows // band.rows)
    inner = dataclasses.replace(window, pad=(0, *window.pad[1:]))
    ((before, after),) = edges_for(data.shape[1:-1], window, (count * band.rows,))
    size = (band.samples, (band.rows - 1) * stride + window.extent[0], *data.shape[2:])

    @jax.checkpoint
    def banded(data: Array, weight: Any) -> Array:
        data = pad_size(data, [(before, max(after, 0))] + [(0, 0)] * len(rest))

        @functools.partial(jax.checkpoint, prevent_cse=False)
        def one(number: Array) -> Array:
            group, place = lax.div(number, jnp.int32(count)), lax.rem(number, jnp.int32(count))
            start = [group * band.samples, place * (band.rows * stride), *[jnp.int32(0)] * (data.ndim - 2)]
            return function(lax.dynamic_slice(data, start, size, allow_negative_indices=False), weight, inner)

        return lax.map(one, jnp.arange(groups * count, dtype=jnp.int32))

    bands = banded(data, weight)
    bands = bands.reshape(groups, count, *bands.shape[1:]).swapaxes(1, 2)
    return bands.reshape(batch, count * band.rows, *bands.shape[4:])[:, :rows]

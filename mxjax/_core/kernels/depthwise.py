"""Depthwise convolution as shifted multiply-adds, for the CPU."""

import math

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.kernels.bands import band_for, in_bands
from mxjax._core.kernels.shifts import offsets, pad_size, padded, shifted, total, weighted_tangent
from mxjax._core.kernels.tangents import with_tangents
from mxjax._core.kernels.windows import Window


def depthwise(data: Array, weight: Array, window: Window) -> Array:
    """Convolve each channel alone. `weight` is (*kernel, 1, channels * multiplier)."""
    if (multiplier := weight.shape[-1] // data.shape[-1]) > 1:
        data = jnp.repeat(data, multiplier, axis=-1)
    # Without the barrier, XLA transposes the weight inside the loop, and so reads it element by element.
    rows = lax.optimization_barrier(weight.reshape(math.prod(window.kernel), weight.shape[-1]))
    return _depthwise(data, rows, window)


def _factors(rows: Array, rank: int) -> list[Array]:
    return [row.reshape((1,) * (rank + 1) + row.shape) for row in jnp.unstack(rows)]


def _weighted_sum(data: Array, rows: Array, window: Window) -> Array:
    views = shifted(data, window, window.positions(data.shape[1:-1]))
    return total(view * factor for view, factor in zip(views, _factors(rows, window.rank)))


def _scattered(tangent: Array, factors: list[Array], window: Window) -> Array:
    """`_weighted_sum` at stride 1, written so that its transpose has the forward pass's form."""
    reach = [extent - 1 for extent in window.extent]
    whole = total(
        pad_size(tangent * factor, [(r - o, o) for r, o in zip(reach, offset)])
        for offset, factor in zip(offsets(window), factors)
    )
    return pad_size(lax.optimization_barrier(whole), [(p - r, p - r) for p, r in zip(window.pad, reach)])


def _by_data(tangent: Array, rows: Array, window: Window) -> Array:
    factors = _factors(rows, window.rank)
    if max(window.stride) == 1:
        return _scattered(tangent, factors, window)
    return weighted_tangent(tangent, factors, window, window.positions(tangent.shape[1:-1]))


def _by_weight(data: Array, rows: Array, window: Window) -> Array:
    """`_weighted_sum`, written so that its transpose adds products up item by item, and sums once at the end.

    XLA fuses the former with the shifts, whereas it copies each shifted view before a sum.
    """
    data, window = padded(data, window, window.positions(data.shape[1:-1]))
    if (band := band_for(data, window, rows.size, most_rows=8)) is None:
        return in_bands(_weighted_sum, data, rows, window, None)
    # One running sum for each column of the kernel: a loop of more steps is dealt out to threads, slowly.
    columns = jnp.unstack(
        rows.reshape(window.kernel[0], -1, *(1,) * (window.rank - 1), data.shape[-1]), axis=1
    )
    shape = (band.samples, window.kernel[0], *window.positions(data.shape[1:-1])[1:], data.shape[-1])
    return in_bands(_row_by_row, data, [jnp.broadcast_to(x, shape) for x in columns], window, band)


def _row_by_row(data: Array, columns: list[Array], window: Window) -> Array:
    count, *rest = window.positions(data.shape[1:-1])
    across = Window((1, *window.kernel[1:]), (1, *window.stride[1:]), window.dilate, window.pad)
    views = shifted(data, across, (data.shape[1], *rest))

    def row(top: int) -> Array:
        under = (lax.slice_in_dim(view, top, top + window.extent[0], window.dilate[0], 1) for view in views)
        return total(map(jnp.multiply, under, columns)).sum(1)

    return jnp.stack([row(i * window.stride[0]) for i in range(count)], axis=1)


_depthwise = with_tangents(_weighted_sum, _by_data, _by_weight)

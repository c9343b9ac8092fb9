"""Convolution with one group as a matrix product, and the gradients that are fastest that way on the CPU."""

import dataclasses
import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, precision
from mxjax._core.kernels import varying, winograd
from mxjax._core.kernels.bands import band_for, in_bands
from mxjax._core.kernels.linear import FEW_ROWS, contract
from mxjax._core.kernels.nonfinite import with_fallback
from mxjax._core.kernels.plain import Convolution, plain
from mxjax._core.kernels.shifts import MOST_SHIFTS, pad_size, shifted, total
from mxjax._core.kernels.tangents import with_tangents
from mxjax._core.kernels.windows import Window

BLOCK_ROWS = 512


def dot(rows: Array, matrix: Array) -> Array:
    return contract(rows, matrix, (((1,), (0,)), ((), ())))


tall_dot = jax.custom_jvp(dot)
"""`dot`, with the matrix's gradient summed over blocks of rows, so that no whole operand is transposed."""


def _block_copies(matrix: Array, rows: int) -> Array | None:
    """The matrix, once for each equal block of so many rows. None if they make no such blocks."""
    least = max(BLOCK_ROWS, 2 * max(matrix.shape))
    sizes = range(least, min(rows // 2, 4 * least) + 1) if isinstance(rows, int) else ()
    size = next((size for size in sizes if rows % size == 0), None)
    if size is None:
        return None
    # Without the barrier, XLA merges the blocks again.
    return lax.optimization_barrier(jnp.broadcast_to(matrix, (rows // size, *matrix.shape)))


def _in_blocks(tangent: Array, output: Array, rows: Array, matrix: Array) -> Array:
    if (copies := _block_copies(tangent, rows.shape[0])) is None:
        return dot(rows, tangent)
    blocks = rows.reshape(len(copies), -1, len(matrix))
    return jnp.matmul(blocks, copies, precision=precision()).reshape(output.shape)


tall_dot.defjvps(lambda tangent, _, rows, matrix: dot(tangent, matrix), _in_blocks)


def from_patches(
    data: Array, matrix: Array, window: Window, product: Callable[[Array, Array], Array] = dot
) -> Array:
    """One 2-D product of each window's items with the weight."""
    patches = jnp.concatenate(shifted(data, window, window.positions(data.shape[1:-1])), axis=-1)
    output = product(patches.reshape(math.prod(patches.shape[:-1]), patches.shape[-1]), matrix)
    return output.reshape(*patches.shape[:-1], output.shape[1])


def _planes(data: Array, window: Window) -> Array:
    """Patches with the positions last, as (items, positions of all samples)."""
    positions = window.positions(data.shape[1:-1])
    planes = jnp.pad(jnp.moveaxis(data, -1, 0), [(0, 0), (0, 0), *((p, p) for p in window.pad)])
    for axis in range(-1, -window.rank - 1, -1):
        stride, starts = window.stride[axis], range(0, window.extent[axis], window.dilate[axis])
        span = (positions[axis] - 1) * stride + 1
        planes = jnp.stack(
            [lax.slice_in_dim(planes, i, i + span, stride, planes.ndim + axis) for i in starts]
        )
    return planes.reshape(math.prod(window.kernel) * data.shape[-1], -1)


def from_planes(data: Array, matrix: Array, window: Window) -> Array:
    """The same with the positions last, which vectorises when there are few channels, as in an image."""
    output = dot(_planes(data, window).T, matrix)
    return output.reshape(data.shape[0], *window.positions(data.shape[1:-1]), matrix.shape[1])


def _from_blocks_of_planes(data: Array, matrix: Array, window: Window) -> Array:
    """`from_planes`, whose transpose is many short sums. One long sum to so small a matrix is slow."""
    shape = (data.shape[0], *window.positions(data.shape[1:-1]))
    if (copies := _block_copies(matrix, math.prod(shape))) is None:
        return from_planes(data, matrix, window)
    blocks = _planes(data, window).reshape(len(matrix), len(copies), -1).swapaxes(0, 1)
    return jnp.einsum("bip,bif->bpf", blocks, copies, precision=precision()).reshape(*shape, matrix.shape[1])


def from_terms(data: Array, matrix: Array, window: Window) -> Array:
    """The product as multiply-adds of the matrix's rows, which XLA fuses with the bias and the rectifier."""
    # Without the barrier, XLA computes the data again for each filter.
    views = shifted(lax.optimization_barrier(data), window, window.positions(data.shape[1:-1]))
    items = (item for view in views for item in jnp.unstack(view, axis=-1))
    shape, axes = (*views[0].shape[:-1], matrix.shape[1]), range(data.ndim - 1)
    return total(
        lax.broadcast_in_dim(item, shape, axes) * lax.broadcast(row, shape[:-1])
        for item, row in zip(items, jnp.unstack(matrix))
    )


def _from_columns(data: Array, weight: Array, window: Window) -> Array:
    """Patches over all axes but the last, along which the products are shifted and added instead.

    That copies a 3x3 convolution's data 3 + 3 times, not 9. The last axis must have stride 1.
    """
    *_, width, _, filters = weight.shape
    column = Window((*window.kernel[:-1], 1), window.stride, window.dilate, (*window.pad[:-1], 0))
    products = from_patches(data, weight.swapaxes(-2, -3).reshape(-1, width * filters), column)
    starts = [j * window.dilate[-1] - window.pad[-1] for j in range(width)]
    growth = 2 * window.pad[-1] - window.extent[-1] + 1
    edges = ([(0, 0)] * (window.rank - 1) + [(-start, start + growth)] for start in starts)
    return total(map(pad_size, jnp.split(products, width, axis=-1), edges))


def _suits_winograd(shape: Shape, filters: int, window: Window) -> bool:
    """The weight is transformed at each call, so there must be many positions to share that."""
    batch, *size, channels = shape
    positions = math.prod(window.positions(tuple(size)))
    return (
        isinstance(batch, int)
        and winograd.pays(window, shape, filters)
        and batch * positions >= 4 * max(channels, filters)
    )


def _from_tiles(data: Array, weight: Array, window: Window) -> Array:
    return winograd.Tiling(window).compute(data, weight)


def _quickest(data: Array, weight: Array, window: Window) -> Array:
    if _suits_winograd(data.shape, weight.shape[-1], window):
        return _from_tiles(data, winograd.Tiling(window).arrange(weight), window)
    is_small = math.prod(window.positions(data.shape[1:-1])) <= FEW_ROWS and math.prod(window.kernel) <= 9
    if isinstance(data.shape[0], int) and is_small and min(weight.shape[-2:]) >= winograd.LEAST_CHANNELS:
        return from_patches(data, weight.reshape(-1, weight.shape[-1]), window)
    return plain(data, weight, Convolution(window))


def _backward_window(window: Window) -> Window:
    """At stride 1, the data's gradient is a convolution in this window, with the flipped weight."""
    return dataclasses.replace(window, pad=tuple(e - 1 - p for e, p in zip(window.extent, window.pad)))


def _by_data(tangent: Array, weight: Array, window: Window) -> Array:
    back = _backward_window(window)
    if max(window.stride) > 1 or min(back.pad) < 0 or min(weight.shape[-2:]) < winograd.LEAST_CHANNELS:
        # Transposition makes this layout the usual one. In a loop any other is 20 times slower.
        return plain(tangent, weight.swapaxes(-1, -2), Convolution(window), "N.C .OI N.C")
    # The gradient is a convolution with the flipped weight. Transposing that twice gives it back.
    flipped = jnp.flip(weight, range(window.rank)).swapaxes(-1, -2)
    shape = (tangent.shape[0], *window.positions(tangent.shape[1:-1]), weight.shape[-1])
    output = varying.example(shape, tangent.dtype, tangent)
    return jax.linear_transpose(lambda cotangent: _quickest(cotangent, flipped, back), output)(tangent)[0]


def _by_weight(data: Array, weight: Array, window: Window) -> Array:
    """As a convolution, the weight's gradient has a huge kernel, and XLA runs it 10 times too slowly."""
    *_, channels, filters = weight.shape
    items = math.prod(window.kernel)
    matrix = weight.reshape(-1, filters)
    function: Callable[[Array, Array, Window], Array] = from_patches
    if channels <= 4 and sum(window.kernel) <= MOST_SHIFTS:
        function = _from_blocks_of_planes
    elif _suits_winograd(data.shape, weight.shape[-1], window):
        function, matrix, items = _from_tiles, winograd.Tiling(window).arrange(weight), 4
    elif items > MOST_SHIFTS:
        return plain(data, weight, Convolution(window))
    elif window.rank > 1 and window.stride[-1] == 1 and window.extent[-1] <= data.shape[-2]:
        function, matrix, items = _from_columns, weight, items // window.kernel[-1]
    return in_bands(function, data, matrix, window, band_for(data, window, items * channels))


_ungrouped = with_tangents(_quickest, _by_data, _by_weight)


def ungrouped(data: Array, weight: Array, window: Window) -> Array:
    """A convolution with one group."""
    *_, channels, filters = weight.shape
    output = (data.shape[0], *window.positions(data.shape[1:-1]), filters)
    if not (
        _suits_winograd(data.shape, filters, window)
        or _suits_winograd(output, channels, _backward_window(window))
    ):
        return _ungrouped(data, weight, window)
    exact = functools.partial(plain, convolution=Convolution(window))
    return with_fallback(lambda x: _ungrouped(x, weight, window), exact, data, weight)

"""A 2-D convolution of stride 1 with fewer multiplications, by Winograd's minimal filtering.

The output is cut into tiles. Each filter, and the data under each tile, is evaluated as a polynomial at
a few points, where their convolution is one product over the channels. For a 3x3 kernel and 4x4 tiles
that takes a quarter of the multiplications, and a weight four times as large.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, precision
from mxjax._core.kernels.shifts import pad_size, total
from mxjax._core.kernels.windows import Window

LEAST_POSITIONS, LEAST_CHANNELS = 190, 64
"""For a weight that is transformed at each call."""
LEAST_TILES = 16
"""With fewer, reading the larger weight takes longer than the multiplications that it saves."""
TRANSFORM_COST = 36
"""The multiplications that fit in the time of transforming one value along one axis."""

_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
"""With infinity. More would cost too much accuracy."""
_LARGE, _SMALL = {1: 1, 3: 4, 5: 4, 7: 2}, {1: 1, 3: 2, 5: 2, 7: 2}
"""A tile's length for each length of kernel."""


class _Matrices(NamedTuple):
    """The transforms along one axis."""

    weight: np.ndarray
    data: np.ndarray
    output: np.ndarray


@functools.cache
def _matrices(kernel: int, tile: int) -> _Matrices:
    count = kernel + tile - 1
    points = np.array(_POINTS[: count - 1], float)

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    # Scaled so, the data's coefficients are exact in binary, and many are 1.
    scale = np.array([*(math.prod(a - b for b in points if b != a) for a in points), 1])[:, None]
    data = np.round(np.linalg.inv(evaluation(count)).T * scale, 10)
    return _Matrices(evaluation(kernel) / scale, data, evaluation(tile).T)


def _combine(matrix: np.ndarray, arrays: Sequence[Array], axis: int) -> Array:
    def terms(row: Iterable[float]) -> Iterable[Array]:
        return (x if factor == 1 else factor * x for factor, x in zip(row, arrays) if factor)

    return jnp.stack([total(terms(row)) for row in matrix.tolist()], axis)


class Tiling(NamedTuple):
    """A window, and the outputs in one tile."""

    window: Window
    tile: Shape = (4, 4)
    weight_first: bool = False

    def counts(self, size: Shape) -> list[int]:
        return [-(-n // tile) for n, tile in zip(self.window.positions(size), self.tile)]

    def arrange(self, weight: Array) -> Array:
        """One matrix for each pair of points, with the column's varying slowest."""
        down, across = map(_matrices, self.window.kernel, self.tile)
        items = weight.reshape(-1, *weight.shape[2:])
        both_axes = np.einsum("aj,di->adij", across.weight, down.weight).reshape(-1, len(items))
        matrices = jnp.tensordot(
            jnp.asarray(both_axes, weight.dtype), items, 1, precision=lax.Precision.HIGHEST
        )
        return matrices.swapaxes(1, 2) if self.weight_first else matrices

    def compute(self, data: Array, weight: Array) -> Array:
        return self.compute_and_check(data, weight)[0]

    def compute_and_check(self, data: Array, weight: Array) -> tuple[Array, Array]:
        """The output, and a sum of shape (1,). If that is not finite, NaN may have spread over its tile."""
        window, batch, size = self.window, data.shape[0], data.shape[1:-1]
        down, across = map(_matrices, window.kernel, self.tile)
        (height, width), counts = window.positions(size), self.counts(size)
        whole = [count * tile for count, tile in zip(counts, self.tile)]
        data = pad_size(data, [(p, p + w - n) for p, w, n in zip(window.pad, whole, (height, width))])
        if max(window.kernel) > 3:
            data = lax.optimization_barrier(data)  # or XLA computes the data again for each point
        for axis, matrix, tile, length in zip((-3, -2), (down.data, across.data), self.tile, whole):
            starts = range(len(matrix))
            views = [lax.slice_in_dim(data, i, i + length - tile + 1, tile, data.ndim + axis) for i in starts]
            data = _combine(matrix, views, 0)
        products = self._multiply(data.reshape(len(weight), -1, data.shape[-1]), weight)
        products = products.reshape(*data.shape[:-1], products.shape[-1])
        columns = _combine(across.output, jnp.unstack(products), 4)
        output = _combine(down.output, jnp.unstack(columns), 2)
        return output.reshape(batch, *whole, output.shape[-1])[:, :height, :width], products.sum().reshape(1)

    def _multiply(self, tiles: Array, weight: Array) -> Array:
        if not self.weight_first:
            return jnp.matmul(tiles, weight, precision=precision())
        # The barriers keep the transpose out of the product, and out of the loops that follow it.
        products = lax.optimization_barrier(jnp.einsum("pfc,ptc->pft", weight, tiles, precision=precision()))
        return lax.optimization_barrier(products.swapaxes(1, 2))


def _applies(window: Window, size: Sequence[int]) -> bool:
    return window.stride == window.dilate == (1, 1) and min(size) >= 7


def pays(window: Window, shape: Shape, filters: int) -> bool:
    """Whether the default tiling applies to data of this shape, and gains in training."""
    batch, *size, channels = shape
    return (
        window.kernel == (3, 3)
        and _applies(window, size)
        and batch * math.prod(window.positions(tuple(size))) >= LEAST_POSITIONS
        and min(channels, filters) >= LEAST_CHANNELS
    )


def for_prediction(window: Window, shape: Shape, filters: int) -> Tiling | None:
    """The tiling for a weight that is arranged once, if any saves more than its transforms cost."""
    batch, size, channels = shape[0], shape[1:-1], shape[-1]
    if not _applies(window, size) or not set(window.kernel) <= set(_LARGE):
        return None
    for lengths in (_LARGE, _SMALL):
        tiling = Tiling(window, tuple(lengths[k] for k in window.kernel), weight_first=lengths is _SMALL)
        points = math.prod((k + tile - 1) / tile for k, tile in zip(window.kernel, tiling.tile))
        saved = (math.prod(window.kernel) - points) * channels * filters
        spent = TRANSFORM_COST * points * (channels + filters) * sum(k > 1 for k in window.kernel)
        if saved > spent and batch * math.prod(tiling.counts(size)) >= LEAST_TILES:
            return tiling
    return None

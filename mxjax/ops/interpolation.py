"""Reading an image between its pixels: at fixed positions along an axis, or at computed points."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape
from mxjax._core.errors import require

Taps = list[tuple[Array, Array]]
"""The (index, weight) pairs that make up positions on one axis. Every index is in range."""

_MOST_UNROLLED_TAPS = 4


def require_images(shape: Shape | None, name: str = "data") -> None:
    require(
        shape is None or len(shape) == 4,
        f"{name} must have shape (batch, channels, height, width), not {shape}",
    )


def resample(data: Array, axis: int, indices: np.ndarray | Array, weights: np.ndarray | Array) -> Array:
    """Make element `i` of `axis` the sum of the elements at `indices[i]`, weighted by `weights[i]`."""

    def weighted(chosen: Any, factors: Any) -> Array:
        shape = (1,) * axis + factors.shape + (1,) * (data.ndim - axis - 1)
        elements = jnp.take(data, chosen.astype("int32"), axis, mode="clip")
        if factors.dtype == bool:  # a product with 0 would turn infinity into NaN
            return jnp.where(factors.reshape(shape), elements, 0)
        return elements * factors.astype(data.dtype).reshape(shape)

    if indices.shape[1] > _MOST_UNROLLED_TAPS:
        return weighted(indices, weights).sum(axis + 1)
    return functools.reduce(jnp.add, map(weighted, indices.T, weights.T))


def zero_padded_taps(position: Array, size: int) -> Taps:
    """Linear interpolation on an axis that is zero outside its `size` pixels."""
    low = jnp.floor(position)
    fraction = position - low
    return [
        (jnp.clip(pixel.astype(jnp.int32), 0, size - 1), jnp.where((pixel >= 0) & (pixel < size), weight, 0))
        for pixel, weight in ((low, 1 - fraction), (low + 1, fraction))
    ]


def clamped_taps(position: Array, size: int, inside: Array) -> Taps:
    """Linear interpolation on an axis whose edge pixels repeat. It gives zero where not `inside`."""
    position = jnp.where(position < 0, 0, jnp.where(position >= size - 1, size - 1, position))
    return [(index, jnp.where(inside, weight, 0)) for index, weight in zero_padded_taps(position, size)]


def interpolate(images: Array, image: Array, rows: Taps, columns: Taps) -> Array:
    """Read points from `images`, of shape (count, height, width, channels), a whole pixel at a time.

    `image` says which image each point is in, and broadcasts with the taps to the points' shape.
    The result has that shape and then the channels.
    """
    _, height, width, channels = images.shape
    pixels = images.reshape(-1, channels)
    corners = (
        jnp.take(pixels, (image * height + y) * width + x, axis=0, mode="clip") * (down * across)[..., None]
        for y, down in rows
        for x, across in columns
    )
    return functools.reduce(jnp.add, corners)

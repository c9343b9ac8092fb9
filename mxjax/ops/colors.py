"""Image operators that change colors. An image is (height, width, 1 or 3), grey or RGB, from 0 to 255."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels import varying
from mxjax._core.operator.attributes import Key, Scalar
from mxjax._core.operator.registry import operator
from mxjax.ops import color_filters
from mxjax.ops.images import one_image

Adjustment = Callable[[Array, Array], Array]
"""From a float image and an amount to the changed image."""


def _adjust(adjustment: Adjustment, data: Array, amount: Array) -> Array:
    """Compute in floats, and return to the image's dtype, where uint8 saturates."""
    wide = wide_float(data.dtype)
    output = adjustment(data.astype(wide), amount.astype(wide))
    return convert(jnp.clip(output, 0, 255) if data.dtype == jnp.uint8 else output, data.dtype)


def _factor(key: Array, low: float, high: float) -> Array:
    require(min(low, high) >= 0, f"min_factor and max_factor must not be negative, but are {low} and {high}")
    return low + (high - low) * jax.random.uniform(key, (), jnp.float32)


@operator("_image_random_brightness", shapes=one_image)
def image_random_brightness(data: Array, *, min_factor: float, max_factor: float, key: Key) -> Array:
    """Multiply an image by a factor drawn evenly between the two given."""
    return _adjust(color_filters.brightness, data, _factor(key, min_factor, max_factor))


@operator("_image_random_contrast", shapes=one_image)
def image_random_contrast(data: Array, *, min_factor: float, max_factor: float, key: Key) -> Array:
    """Multiply each value's distance from the image's mean grey by one random factor."""
    return _adjust(color_filters.contrast, data, _factor(key, min_factor, max_factor))


@operator("_image_random_saturation", shapes=one_image)
def image_random_saturation(data: Array, *, min_factor: float, max_factor: float, key: Key) -> Array:
    """Multiply each value's distance from its pixel's grey by one random factor."""
    return _adjust(color_filters.saturation, data, _factor(key, min_factor, max_factor))


@operator("_image_random_hue", shapes=one_image)
def image_random_hue(data: Array, *, min_factor: float, max_factor: float, key: Key) -> Array:
    """Rotate an image's hues by a random fraction of a full turn. Factors of 0 and 1 change nothing."""
    return _adjust(color_filters.hue, data, _factor(key, min_factor, max_factor))


@operator("_image_random_color_jitter", shapes=one_image)
def image_random_color_jitter(
    data: Array, *, brightness: float, contrast: float, saturation: float, hue: float, key: Key
) -> Array:
    """Change an image's brightness, contrast, saturation and hue at random, and in a random order.

    The first three factors lie within their attribute of 1, and the hue moves by up to `hue` turns.
    """
    changes = [
        (color_filters.brightness, 1, brightness),
        (color_filters.contrast, 1, contrast),
        (color_filters.saturation, 1, saturation),
        (color_filters.hue, 0, hue),
    ]
    order_key, amount_key = jax.random.split(key)
    draws = jax.random.uniform(amount_key, (len(changes),), jnp.float32, -1, 1)
    steps = [
        functools.partial(_adjust, adjustment, amount=neutral + spread * draw)
        for (adjustment, neutral, spread), draw in zip(changes, draws)
        if spread > 0
    ]
    if not steps:
        return data
    order = jax.random.permutation(order_key, jnp.arange(len(steps), dtype=jnp.int32))
    return varying.scan(lambda image, step: (lax.switch(step, steps, image), None), data, order)[0]


@operator("_image_adjust_lighting", shapes=one_image)
def image_adjust_lighting(data: Array, *, alpha: tuple[Scalar, ...]) -> Array:
    """Add `alpha` times the three principal components of ImageNet's colors, as AlexNet does."""
    require(len(alpha) == 3, f"alpha must have 3 elements, not {len(alpha)}")
    return _adjust(
        color_filters.lighting, data, jnp.stack([convert(x, wide_float(data.dtype)) for x in alpha])
    )


@operator("_image_random_lighting", shapes=one_image)
def image_random_lighting(data: Array, *, alpha_std: Scalar = 0.05, key: Key) -> Array:
    """Adjust an image's lighting by an `alpha` drawn from a normal distribution around 0."""
    return _adjust(
        color_filters.lighting,
        data,
        jax.random.normal(key, (3,), jnp.float32) * convert(alpha_std, "float32"),
    )

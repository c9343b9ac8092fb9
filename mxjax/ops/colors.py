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
    """Multiply an image by one random factor.

    Args:
        data: One grey or RGB image of shape (height, width, 1 or 3), with values from 0 to 255.
        min_factor, max_factor: The range from which the factor is drawn evenly. Neither may be negative.
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype. uint8 saturates at 0 and 255.
    """
    return _adjust(color_filters.brightness, data, _factor(key, min_factor, max_factor))


@operator("_image_random_contrast", shapes=one_image)
def image_random_contrast(data: Array, *, min_factor: float, max_factor: float, key: Key) -> Array:
    """Multiply each value's distance from the image's mean grey by one random factor.

    The result is `factor * data + (1 - factor) * mean(grey)`, where grey is `0.299 R + 0.587 G + 0.114 B`.

    Args:
        data: One grey or RGB image of shape (height, width, 1 or 3), with values from 0 to 255.
        min_factor, max_factor: The range from which the factor is drawn evenly. Neither may be negative.
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype. uint8 saturates at 0 and 255.
    """
    return _adjust(color_filters.contrast, data, _factor(key, min_factor, max_factor))


@operator("_image_random_saturation", shapes=one_image)
def image_random_saturation(data: Array, *, min_factor: float, max_factor: float, key: Key) -> Array:
    """Multiply each value's distance from its pixel's grey by one random factor.

    The result is `factor * data + (1 - factor) * grey`, where grey is `0.299 R + 0.587 G + 0.114 B`. A grey
    image does not change.

    Args:
        data: One grey or RGB image of shape (height, width, 1 or 3), with values from 0 to 255.
        min_factor, max_factor: The range from which the factor is drawn evenly. Neither may be negative.
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype. uint8 saturates at 0 and 255.
    """
    return _adjust(color_filters.saturation, data, _factor(key, min_factor, max_factor))


@operator("_image_random_hue", shapes=one_image)
def image_random_hue(data: Array, *, min_factor: float, max_factor: float, key: Key) -> Array:
    """Rotate an image's hues by a random fraction of a full turn.

    The factor is that fraction, so 0 and 1 change nothing. A grey image does not change.

    Args:
        data: One grey or RGB image of shape (height, width, 1 or 3), with values from 0 to 255.
        min_factor, max_factor: The range from which the factor is drawn evenly. Neither may be negative.
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype. uint8 saturates at 0 and 255.
    """
    return _adjust(color_filters.hue, data, _factor(key, min_factor, max_factor))


@operator("_image_random_color_jitter", shapes=one_image)
def image_random_color_jitter(
    data: Array, *, brightness: float, contrast: float, saturation: float, hue: float, key: Key
) -> Array:
    """Change an image's brightness, contrast, saturation and hue at random, and in a random order.

    Each change is that of `image_random_brightness` and its kin. One whose attribute is 0 is left out.

    Args:
        data: One grey or RGB image of shape (height, width, 1 or 3), with values from 0 to 255.
        brightness, contrast, saturation: For a value `v`, that change's factor is drawn from `1 - v` to
            `1 + v`.
        hue: The most that the hues move either way, in full turns.
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype. uint8 saturates at 0 and 255.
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
    """Add `alpha` times the three principal components of ImageNet's colors, as AlexNet does.

    Every pixel moves by `eigenvectors @ (eigenvalues * alpha)`. A grey image does not change.

    Args:
        data: One grey or RGB image of shape (height, width, 1 or 3), with values from 0 to 255.
        alpha: Three weights, of which the first is for the strongest component.

    Returns:
        An image of the same shape and dtype. uint8 saturates at 0 and 255.
    """
    require(len(alpha) == 3, f"alpha must have 3 elements, not {len(alpha)}")
    return _adjust(
        color_filters.lighting, data, jnp.stack([convert(x, wide_float(data.dtype)) for x in alpha])
    )


@operator("_image_random_lighting", shapes=one_image)
def image_random_lighting(data: Array, *, alpha_std: Scalar = 0.05, key: Key) -> Array:
    """Apply `image_adjust_lighting` with a random `alpha`.

    Args:
        data: One grey or RGB image of shape (height, width, 1 or 3), with values from 0 to 255.
        alpha_std: The standard deviation of the three weights, which are normal around 0.
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype. uint8 saturates at 0 and 255.
    """
    return _adjust(
        color_filters.lighting,
        data,
        jax.random.normal(key, (3,), jnp.float32) * convert(alpha_std, "float32"),
    )

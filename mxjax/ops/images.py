"""Image operators that rearrange or rescale pixels. An image is (height, width, channels)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Key, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Slots, like_first, usual_dtypes
from mxjax._core.sizes import at_least, require_fixed
from mxjax.ops.image_filters import resize_image, resized_shape

operator = family(amp="widest")
_NO_MEAN, _NO_STD = (0.0,) * 4, (1.0,) * 4


def one_image(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    """The shape rule of operators that take one grey or RGB image, and keep its shape."""
    like_first(inputs, outputs, settings)
    shape = inputs[0]
    require(
        shape is None or (len(shape) == 3 and shape[2] in (1, 3, UNKNOWN)),
        f"data must be one image of shape (height, width, 1 or 3), not {shape}",
    )


def _require_image_or_batch(data: Array) -> None:
    require(data.ndim in (3, 4), f"data must be an image or a batch of images, not of shape {data.shape}")


@operator("_image_to_tensor", dtypes=usual_dtypes(output="float32"), amp="float32")
def image_to_tensor(data: Array) -> Array:
    """Turn an image or a batch with values up to 255 into float32 up to 1, with channels before height.

    The values are divided by 255, whatever their dtype.

    Args:
        data: An image of shape (height, width, channels), or a batch of them.

    Returns:
        A float32 array of shape (channels, height, width), or a batch of them.

    Examples:
        >>> ops.image_to_tensor(jnp.zeros((4, 6, 3), "uint8")).shape
        (3, 4, 6)
    """
    _require_image_or_batch(data)
    return divide(jnp.moveaxis(data, -1, -3).astype(jnp.float32), 255)


@operator("_image_normalize", shapes=like_first, amp="float32")
def image_normalize(
    data: Array, *, mean: tuple[float, ...] = _NO_MEAN, std: tuple[float, ...] = _NO_STD
) -> Array:
    """Compute `(data - mean) / std` for each channel of an image.

    Args:
        data: Shape (channels, height, width) as `image_to_tensor` gives it, or a batch. It has 1 or 3
            channels.
        mean, std: One number for each channel, or one for all. The defaults change nothing.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.image_normalize(jnp.ones((3, 1, 1)), mean=(0.0, 0.5, 1.0), std=(0.5,)).ravel().tolist()
        [2.0, 1.0, 0.0]
    """
    _require_image_or_batch(data)
    channels, wide = data.shape[-3], wide_float(data.dtype)
    require(channels in (1, 3), f"data must have 1 or 3 channels, before its height, not {channels}")

    def per_channel(name: str, values: tuple[float, ...], default: tuple[float, ...]) -> np.ndarray:
        values = values[:1] if values == default else values
        require(
            len(values) in (1, channels), f"{name} must have 1 element or one for each channel, not {values}"
        )
        return np.array(values, wide).reshape((1,) * (data.ndim - 3) + (-1, 1, 1))

    centered = data.astype(wide) - per_channel("mean", mean, _NO_MEAN)
    return convert(divide(centered, per_channel("std", std, _NO_STD)), data.dtype)


@operator("_image_crop")
def image_crop(data: Array, *, x: int, y: int, width: int, height: int) -> Array:
    """Cut a rectangle out of an image or a batch of images.

    Args:
        data: An image of shape (height, width, channels), or a batch of them.
        x, y: The column and the row of its top left pixel.
        width, height: Its size. It must lie within the image, and not be empty.

    Returns:
        An array of shape (height, width, channels), or a batch of them.
    """
    _require_image_or_batch(data)
    rows, columns = data.shape[-3:-1]
    require(
        all(map(at_least, (x, y, width, height, columns, rows), (0, 0, 1, 1, x + width, y + height))),
        f"the rectangle must not be empty, and must lie in the image of width {columns} and height {rows}",
    )
    return lax.slice_in_dim(lax.slice_in_dim(data, y, y + height, axis=-3), x, x + width, axis=-2)


@operator("_image_resize", amp="float32")
def image_resize(data: Array, *, size: Shape = (), keep_ratio: bool = False, interp: int = 1) -> Array:
    """Resize an image or a batch of images as OpenCV does.

    Args:
        data: An image of shape (height, width, channels), or a batch of them.
        size: (width, height), in that order, or one length for both sides.
        keep_ratio: With one length, give it to the shorter side, and scale the other in proportion.
        interp: 0 for nearest, 1 for linear, 2 for cubic, 3 for area and 4 for Lanczos.

    Returns:
        An array with the new height and width, in the dtype of `data`.

    Examples:
        >>> ops.image_resize(jnp.zeros((4, 6, 3)), size=(2,), keep_ratio=True).shape
        (2, 3, 3)
    """
    _require_image_or_batch(data)
    # OpenCV's pixel positions depend on float64's rounding, so their tables are made on the host.
    require_fixed("the height and width (unlike those of bilinear_resize_2d)", *data.shape[-3:-1], *size)
    return resize_image(data, *resized_shape(data.shape[-3:-1], size, keep_ratio), interp)


@operator("_image_flip_left_right", shapes=one_image)
def image_flip_left_right(data: Array) -> Array:
    """Reverse the columns of an image.

    Args:
        data: One image of shape (height, width, 1 or 3).

    Returns:
        An image of the same shape and dtype.
    """
    return jnp.flip(data, 1)


@operator("_image_flip_top_bottom", shapes=one_image)
def image_flip_top_bottom(data: Array) -> Array:
    """Reverse the rows of an image.

    Args:
        data: One image of shape (height, width, 1 or 3).

    Returns:
        An image of the same shape and dtype.
    """
    return jnp.flip(data, 0)


@operator("_image_random_flip_left_right", shapes=one_image)
def image_random_flip_left_right(data: Array, *, key: Key) -> Array:
    """Reverse the columns of an image, half of the time.

    Args:
        data: One image of shape (height, width, 1 or 3).
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype.
    """
    return jnp.where(jax.random.bernoulli(key, np.float32(0.5)), image_flip_left_right(data), data)


@operator("_image_random_flip_top_bottom", shapes=one_image)
def image_random_flip_top_bottom(data: Array, *, key: Key) -> Array:
    """Reverse the rows of an image, half of the time.

    Args:
        data: One image of shape (height, width, 1 or 3).
        key: A JAX random key.

    Returns:
        An image of the same shape and dtype.
    """
    return jnp.where(jax.random.bernoulli(key, np.float32(0.5)), image_flip_top_bottom(data), data)

"""Spatial transformers: sampling grids, and images read through them.

A grid has shape (batch, 2, height, width). It holds x and then y, from -1 at an image's first pixel
to 1 at its last.
"""

from typing import Literal

import jax.numpy as jnp
import numpy as np

from mxjax._core import sizes
from mxjax._core.arrays import Array, Shape, require_float, require_length, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, like_first
from mxjax.ops.interpolation import interpolate, require_images, zero_padded_taps


def _from_edge_to_edge(length: int, dtype: np.dtype) -> Array | np.ndarray:
    if not sizes.is_free(length):
        return np.linspace(-1, 1, length, dtype=dtype)
    return divide(2 * jnp.arange(length, dtype=dtype), jnp.maximum(length - 1, 1)) - 1


def _affine_grid(matrices: Array, size: Shape) -> Array:
    require(
        len(size) == 2 and sizes.all_at_least(size, 1),
        f"target_shape must be two positive lengths, not {size}",
    )
    for length in size:
        require_length(length, "target_shape")
    rows = matrices.astype(wide_float(matrices.dtype)).reshape(-1, 2, 3, 1, 1)
    y, x = (_from_edge_to_edge(length, rows.dtype) for length in size)
    return rows[:, :, 0] * x.reshape(1, 1, 1, -1) + rows[:, :, 1] * y.reshape(1, 1, -1, 1) + rows[:, :, 2]


def _sample(data: Array, grid: Array) -> Array:
    require_float(data)
    batch, _, height, width = data.shape
    wide = wide_float(data.dtype)
    x, y = grid.astype(wide).swapaxes(0, 1)
    rows = zero_padded_taps((y + 1) * (height - 1) / 2, height)
    columns = zero_padded_taps((x + 1) * (width - 1) / 2, width)
    image = jnp.arange(batch, dtype=jnp.int32)[:, None, None]
    output = interpolate(data.astype(wide).transpose(0, 2, 3, 1), image, rows, columns)
    return output.astype(data.dtype).transpose(0, 3, 1, 2)


def _grid_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["transform_type"] == "affine":
        inputs[0] = (UNKNOWN, 6)
    else:
        inputs[0] = (UNKNOWN, 2, UNKNOWN, UNKNOWN)
        like_first(inputs, outputs, settings)


@operator("GridGenerator", shapes=_grid_shapes)
def grid_generator(
    data: Array, *, transform_type: Literal["affine", "warp"], target_shape: Shape = (0, 0)
) -> Array:
    """Make a grid for `bilinear_sampler`.

    A grid holds, for each output pixel, the x and then the y to read, from -1 at an image's first pixel to 1
    at its last.

    Args:
        data: For `affine`, 2 by 3 matrices as shape (batch, 6). For `warp`, an optical flow of shape
            (batch, 2, height, width), in pixels and with x first.
        transform_type: `affine` multiplies each output pixel's (x, y, 1) by the matrix. `warp` adds the flow
            to each pixel's position.
        target_shape: The grid's (height, width), which `affine` needs and `warp` does not use.

    Returns:
        A grid of shape (batch, 2, height, width).
    """
    require_float(data)
    if transform_type == "affine":
        return _affine_grid(data, target_shape).astype(data.dtype)
    wide = wide_float(data.dtype)
    pixels = sizes.grid(data.shape[2:], wide)[None, ::-1]
    half = (sizes.arrays_for(*data.shape[2:]).array(data.shape[:1:-1], wide).reshape(1, 2, 1, 1) - 1) / 2
    return (divide(data.astype(wide) + pixels, half) - 1).astype(data.dtype)


def _sampler_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_images(inputs["data"])
    batch, channels, _, _ = inputs["data"] or (UNKNOWN,) * 4
    inputs["grid"] = (batch, 2, UNKNOWN, UNKNOWN)
    outputs[0] = (inputs["grid"][0], channels, *inputs["grid"][2:])


@operator("BilinearSampler", shapes=_sampler_shapes)
def bilinear_sampler(data: Array, grid: Array, *, cudnn_off: bool | None = None) -> Array:
    """Read images at the points of `grid`, by bilinear interpolation.

    Pixels outside the image are zero. Both inputs get a gradient.

    Args:
        data: Floats of shape (batch, channels, height, width).
        grid: Shape (batch, 2, rows, columns). It holds x and then y, from -1 at the first pixel to 1 at the
            last.
        cudnn_off: A hint for cuDNN, without effect.

    Returns:
        An array of shape (batch, channels, rows, columns).

    Examples:
        >>> centre = jnp.zeros((1, 2, 1, 1))
        >>> ops.bilinear_sampler(jnp.array([[[[1.0, 2.0], [3.0, 4.0]]]]), centre).tolist()
        [[[[2.5]]]]
    """
    return _sample(data, grid)


def _transformer_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_images(inputs["data"])
    inputs["loc"] = (inputs["data"][0] if inputs["data"] else UNKNOWN, 6)


@operator("SpatialTransformer", shapes=_transformer_shapes)
def spatial_transformer(
    data: Array,
    loc: Array,
    *,
    target_shape: Shape = (0, 0),
    transform_type: Literal["affine"],
    sampler_type: Literal["bilinear"],
    cudnn_off: bool | None = None,
) -> Array:
    """Warp each image by its own affine matrix.

    This is `bilinear_sampler` on the grid that `grid_generator` makes of `loc`.

    Args:
        data: Floats of shape (batch, channels, height, width).
        loc: 2 by 3 matrices as shape (batch, 6). Each takes an output pixel's (x, y, 1) to the point that it
            reads, in coordinates from -1 to 1.
        target_shape: The result's (height, width). Both must be positive.
        transform_type, sampler_type: Must be `affine` and `bilinear`, the only choices.
        cudnn_off: A hint for cuDNN, without effect.

    Returns:
        An array of shape `(batch, channels, *target_shape)`.
    """
    return _sample(data, _affine_grid(loc, target_shape))

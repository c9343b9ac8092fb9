"""Deformable convolutions, whose kernel taps move by a learned offset at each position."""

from typing import Literal

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape, precision, require_float, require_length, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.windows import Window
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Slots
from mxjax._core.sizes import arrays_for, at_least
from mxjax.ops.convolutions import FILTER_SIZES
from mxjax.ops.dense import has_bias
from mxjax.ops.interpolation import clamped_taps, interpolate, require_images, zero_padded_taps

Layout = Literal["NCW", "NCHW", "NCDHW"]


def _deformable_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    window = Window.of(settings["kernel"], settings["stride"], settings["dilate"], settings["pad"])
    require(window.rank == 2 and settings["layout"] in (None, "NCHW"), "takes only 2-D kernels, in NCHW")
    filters, groups, fields = settings["num_filter"], settings["num_group"], settings["num_deformable_group"]
    require(
        at_least(filters, 1) and min(groups, fields) > 0,
        "num_filter, num_group and num_deformable_group must be positive",
    )
    require(filters % groups == 0, f"num_group {groups} must divide num_filter {filters}")
    require_images(inputs["data"])
    batch, channels, *size = inputs["data"] or (UNKNOWN,) * 4
    require(
        channels == UNKNOWN or channels % groups == channels % fields == 0,
        f"num_group {groups} and num_deformable_group {fields} must divide the {channels} channels",
    )
    positions, taps = window.positions(tuple(size)), fields * window.kernel[0] * window.kernel[1]
    inputs["offset"] = (batch, 2 * taps, *positions)
    inputs["mask"] = (batch, taps, *positions)
    inputs["weight"] = (filters, UNKNOWN if channels == UNKNOWN else channels // groups, *window.kernel)
    inputs["bias"] = (filters,)
    outputs[0] = (batch, filters, *positions)


operator = family(when={"bias": has_bias}, inferred=FILTER_SIZES, shapes=_deformable_shapes)


def _tap_positions(offset: Array, window: Window) -> tuple[Array, Array]:
    """The row and the column that each tap reads, of shape (batch, height, width, taps, fields)."""
    batch, _, height, width = offset.shape
    require_length(height, "a side of the offsets")
    require_length(width, "a side of the offsets")
    taps = np.indices(window.kernel, "int32").reshape(2, -1)
    moves = offset.reshape(batch, -1, taps.shape[1], 2, height, width).transpose(3, 0, 4, 5, 2, 1)

    def along(axis: int) -> Array:
        steps = arrays_for(height, width).arange((height, width)[axis], dtype="int32")
        steps = steps.reshape(1, -1, 1, 1, 1) if axis == 0 else steps.reshape(1, 1, -1, 1, 1)
        rest = (
            steps * window.stride[axis]
            - window.pad[axis]
            + taps[axis].reshape(1, 1, 1, -1, 1) * window.dilate[axis]
        )
        return moves[axis] + rest.astype(offset.dtype)

    return along(0), along(1)


def _convolve(
    data: Array, offset: Array, mask: Array | None, weight: Array, bias: Array | None, window: Window
) -> Array:
    """Gather every tap's channels, then multiply once. A field is the channels that share offsets."""
    require_float(data)
    wide = wide_float(data.dtype)
    batch, channels, height, width = data.shape
    y, x = _tap_positions(offset.astype(wide), window)
    *_, taps, fields = y.shape
    if mask is None:
        rows = clamped_taps(y, height, (y >= 0) & (y < height))
        columns = clamped_taps(x, width, (x >= 0) & (x < width))
    else:
        strength = mask.astype(wide).reshape(batch, fields, taps, *mask.shape[2:]).transpose(0, 3, 4, 2, 1)
        rows = [(index, share * strength) for index, share in zero_padded_taps(y, height)]
        columns = zero_padded_taps(x, width)
    images = data.astype(wide).reshape(batch * fields, -1, height, width).transpose(0, 2, 3, 1)
    image = jnp.arange(batch * fields, dtype=jnp.int32).reshape(batch, 1, 1, 1, fields)
    filters, per_group = weight.shape[:2]
    groups = channels // per_group
    patches = interpolate(images, image, rows, columns).reshape(-1, taps, groups, per_group)
    kernels = weight.astype(wide).reshape(groups, -1, per_group, taps).transpose(0, 3, 2, 1)
    output = jnp.matmul(
        patches.transpose(2, 0, 1, 3).reshape(groups, -1, taps * per_group),
        kernels.reshape(groups, taps * per_group, -1),
        precision=precision(),
    )
    output = output.transpose(1, 0, 2).reshape(*y.shape[:3], filters)
    if bias is not None:
        output += bias.astype(wide).reshape(1, 1, 1, filters)
    return output.astype(data.dtype).transpose(0, 3, 1, 2)


@operator("_contrib_DeformableConvolution")
def deformable_convolution(
    data: Array,
    offset: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Shape,
    stride: Shape = (),
    dilate: Shape = (),
    pad: Shape = (),
    num_filter: int,
    num_group: int = 1,
    num_deformable_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    layout: Layout | None = None,
) -> Array:
    """Convolve NCHW data, reading each tap of the kernel at an offset, by bilinear interpolation.

    A tap reads zero before the first pixel, and the last pixel up to one step past it. With zero offsets this
    is `convolution`.

    Args:
        data: Floats of shape (batch, channels, height, width).
        offset: Moves in pixels, of shape (batch, 2 * taps, rows, columns), where `taps` is
            `num_deformable_group * kernel[0] * kernel[1]`. The channels are a (down, across) pair for each
            tap of each deformable group.
        weight: Shape `(num_filter, channels / num_group, *kernel)`.
        bias: Shape (num_filter,), added to each output channel.
        kernel: The filters' (height, width).
        stride, dilate: The steps between windows and between a filter's taps, as (down, across). Empty means
            1.
        pad: The zeros added at both ends of the height and of the width. Empty means 0.
        num_filter: The number of output channels.
        num_group: Splits channels and filters into this many groups, which do not mix.
        num_deformable_group: Splits the channels into this many groups, each with its own offsets.
        workspace: A hint for scratch memory, without effect.
        no_bias: Whether there is no `bias` input.
        layout: Only `NCHW`, the default, is supported.

    Returns:
        An array of shape (batch, num_filter, rows, columns), where the last two are as in `convolution`.
    """
    return _convolve(data, offset, None, weight, bias, Window.of(kernel, stride, dilate, pad))


@operator("_contrib_ModulatedDeformableConvolution")
def modulated_deformable_convolution(
    data: Array,
    offset: Array,
    mask: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Shape,
    stride: Shape = (),
    dilate: Shape = (),
    pad: Shape = (),
    num_filter: int,
    num_group: int = 1,
    num_deformable_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    im2col_step: int = 64,
    layout: Layout | None = None,
) -> Array:
    """Convolve as `deformable_convolution` does, and scale each tap by its channel of `mask`.

    Here the image fades linearly to zero within one pixel of each edge.

    Args:
        data: Floats of shape (batch, channels, height, width).
        offset: Moves in pixels, of shape (batch, 2 * taps, rows, columns), where `taps` is
            `num_deformable_group * kernel[0] * kernel[1]`. The channels are a (down, across) pair for each
            tap of each deformable group.
        mask: Each tap's factor, of shape (batch, taps, rows, columns). No sigmoid is applied to it.
        weight: Shape `(num_filter, channels / num_group, *kernel)`.
        bias: Shape (num_filter,), added to each output channel.
        kernel: The filters' (height, width).
        stride, dilate: The steps between windows and between a filter's taps, as (down, across). Empty means
            1.
        pad: The zeros added at both ends of the height and of the width. Empty means 0.
        num_filter: The number of output channels.
        num_group: Splits channels and filters into this many groups, which do not mix.
        num_deformable_group: Splits the channels into this many groups, each with its own offsets.
        workspace: A hint for scratch memory, without effect.
        no_bias: Whether there is no `bias` input.
        im2col_step: A hint for MXNet's batching, without effect.
        layout: Only `NCHW`, the default, is supported.

    Returns:
        An array of shape (batch, num_filter, rows, columns), where the last two are as in `convolution`.
    """
    return _convolve(data, offset, mask, weight, bias, Window.of(kernel, stride, dilate, pad))

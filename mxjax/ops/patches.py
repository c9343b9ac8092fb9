"""Operators on the sliding patches of an image: listing them, adding them back, and comparing them."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, require_float, require_length, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels import varying
from mxjax._core.kernels.division import divide
from mxjax._core.kernels.shifts import strided
from mxjax._core.kernels.windows import Window
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, tie
from mxjax._core.sizes import all_at_least
from mxjax.ops.interpolation import require_images


def _columns(data: Array, window: Window) -> Array:
    batch, channels, *size = data.shape
    positions = window.positions(tuple(size))
    patches = jnp.pad(data, [(0, 0), (0, 0), *((pad, pad) for pad in window.pad)])
    for axis, (count, stride, dilate) in enumerate(zip(positions, window.stride, window.dilate)):
        taps = [
            strided(patches, patches.ndim - window.rank + axis, start, count, stride)
            for start in range(0, window.extent[axis], dilate)
        ]
        patches = jnp.stack(taps, axis=2 + axis)
    return patches.reshape(batch, channels * math.prod(window.kernel), math.prod(positions))


@operator("im2col", amp="widest")
def im2col(data: Array, *, kernel: Shape, stride: Shape = (), dilate: Shape = (), pad: Shape = ()) -> Array:
    """List the patches that a convolution would read, one in each column.

    Within a column the channel varies slowest. The positions are those of `convolution`, in row-major order.

    Args:
        data: Floats of shape `(batch, channels, *size)`.
        kernel: A patch's length along each spatial axis.
        stride: The step between patches along each axis. Empty means 1.
        dilate: The step between a patch's elements along each axis. Empty means 1.
        pad: The number of zeros around both ends of each axis. Empty means 0.

    Returns:
        An array of shape `(batch, channels * prod(kernel), positions)`.
    """
    require_float(data)
    window = Window.of(kernel, stride, dilate, pad)
    require(data.ndim == window.rank + 2, f"kernel {kernel} needs data of {window.rank + 2} dimensions")
    return _columns(data, window)


@operator("col2im", amp="widest")
def col2im(
    data: Array, *, output_size: Shape, kernel: Shape, stride: Shape = (), dilate: Shape = (), pad: Shape = ()
) -> Array:
    """Add patches, laid out as `im2col` lists them, back into images.

    Where patches overlap they add up, so this is the transpose of `im2col`, not its inverse.

    Args:
        data: Floats of shape `(batch, channels * prod(kernel), positions)`.
        output_size: The images' length along each spatial axis, without padding.
        kernel: A patch's length along each spatial axis.
        stride: The step between patches along each axis. Empty means 1.
        dilate: The step between a patch's elements along each axis. Empty means 1.
        pad: The number of zeros around both ends of each axis. Empty means 0.

    Returns:
        An array of shape `(batch, channels, *output_size)`.
    """
    require_float(data)
    window = Window.of(kernel, stride, dilate, pad)
    require(
        len(output_size) == window.rank and all_at_least(output_size, 1),
        f"output_size {output_size} must have a positive length for each element of kernel {kernel}",
    )
    taps, positions = math.prod(kernel), math.prod(window.positions(output_size))
    require(
        data.ndim == 3 and data.shape[1] % taps == 0 and data.shape[2] == positions,
        f"data must have shape (batch, channels * {taps}, {positions}), not {data.shape}",
    )
    images = varying.example(
        (data.shape[0], data.shape[1] // taps, *output_size), wide_float(data.dtype), data
    )
    (output,) = jax.linear_transpose(lambda x: _columns(x, window), images)(data.astype(images.dtype))
    return output.astype(data.dtype)


def _correlation_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, "data1"), (inputs, "data2"))
    require_images(inputs["data1"], "data1")


@operator("Correlation", shapes=_correlation_shapes, gradient_from_output=True)
def correlation(
    data1: Array,
    data2: Array,
    *,
    kernel_size: int = 1,
    max_displacement: int = 1,
    stride1: int = 1,
    stride2: int = 1,
    pad_size: int = 0,
    is_multiply: bool = True,
) -> Array:
    """Compare each patch of NCHW `data1` with the nearby patches of `data2`, as FlowNet does.

    There is an output channel for each displacement, row by row. It holds the product of the two patches,
    averaged over their pixels and channels.

    Args:
        data1, data2: Floats of one shape, (batch, channels, height, width).
        kernel_size: A patch's side, which must be odd.
        max_displacement: How far a patch of `data2` may lie from that of `data1`, along each axis.
        stride1: The step between the patches of `data1`.
        stride2: The step between displacements.
        pad_size: The number of zeros added on every side of both inputs.
        is_multiply: Whether to compare by the product, or by the absolute difference.

    Returns:
        An array of shape `(batch, d * d, rows, columns)`, where `d` is
            `2 * (max_displacement // stride2) + 1`. A side `n` becomes `(n + 2 * (pad_size -
            max_displacement) - kernel_size) // stride1 + 1`.
    """
    require_float(data1)
    require(kernel_size > 0 and kernel_size % 2 == 1, f"kernel_size must be odd, not {kernel_size}")
    require(min(stride1, stride2) > 0, "stride1 and stride2 must be positive")
    require(min(max_displacement, pad_size) >= 0, "max_displacement and pad_size must not be negative")
    batch, channels, *size = data1.shape
    inner = (batch, *(length + 2 * (pad_size - max_displacement) for length in size), channels)
    require(
        all_at_least(inner[1:3], kernel_size), f"the kernel and its displacements do not fit in {tuple(size)}"
    )
    padding = [(0, 0), (pad_size, pad_size), (pad_size, pad_size), (0, 0)]
    first, second = (
        jnp.pad(x.astype(wide_float(x.dtype)).transpose(0, 2, 3, 1), padding) for x in (data1, data2)
    )
    still = lax.dynamic_slice(first, (0, max_displacement, max_displacement, 0), inner)

    @jax.checkpoint
    def compare(corner: Array) -> Array:
        moved = lax.dynamic_slice(second, list(jnp.pad(corner, 1)), inner)
        # At a difference of zero MXNet's slope is 1.
        scores = still * moved if is_multiply else jnp.where(still >= moved, still - moved, moved - still)
        kernel, stride = (1, kernel_size, kernel_size), (1, stride1, stride1)
        return lax.reduce_window(scores.sum(axis=3), 0.0, lax.add, kernel, stride, "VALID")

    radius = max_displacement // stride2
    require_length((2 * radius + 1) ** 2, "the number of displacements")
    steps = np.indices((2 * radius + 1,) * 2, "int32").reshape(2, -1).T - radius
    sums = lax.map(compare, steps * stride2 + max_displacement)
    return divide(sums.swapaxes(0, 1), kernel_size**2 * channels).astype(data1.dtype)

"""Operators that put an array's elements in another order."""

import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, like_first

operator = family(amp="widest")


def permutation(axes: Shape, rank: int) -> list[int]:
    order = [normalize_axis(axis, rank) for axis in axes or reversed(range(rank))]
    require(sorted(order) == list(range(rank)), f"axes must name each of the {rank} axes once")
    return order


def _transpose_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if data := inputs[0]:
        outputs[0] = tuple(data[axis] for axis in permutation(settings["axes"], len(data)))
    if result := outputs[0]:
        order = permutation(settings["axes"], len(result))
        inputs[0] = tuple(result[order.index(axis)] for axis in range(len(result)))


@operator("transpose", shapes=_transpose_shapes, rearranges=True)
def transpose(data: Array, *, axes: Shape = ()) -> Array:
    """Permute the axes.

    Args:
        data: An array of any shape.
        axes: For each axis of the result, the axis of `data` that it is. Empty reverses their order.

    Returns:
        An array whose axis `i` has the length `data.shape[axes[i]]`.

    Examples:
        >>> ops.transpose(jnp.zeros((2, 3, 4)), axes=(0, 2, 1)).shape
        (2, 4, 3)
    """
    return data.transpose(permutation(axes, data.ndim))


def _swap_axis_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is not None:
        lengths = list(inputs[0])
        first, second = (normalize_axis(settings[name], len(lengths)) for name in ("dim1", "dim2"))
        lengths[first], lengths[second] = lengths[second], lengths[first]
        outputs[0] = tuple(lengths)


@operator("SwapAxis", "swapaxes", shapes=_swap_axis_shapes, rearranges=True)
def swap_axis(data: Array, *, dim1: int = 0, dim2: int = 0) -> Array:
    """Exchange two axes.

    Args:
        data: An array of any shape.
        dim1, dim2: The two axes. A negative one counts from the end.

    Returns:
        An array of the shape of `data`, with those two lengths exchanged.

    Examples:
        >>> ops.swap_axis(jnp.zeros((2, 3, 4)), dim1=0, dim2=2).shape
        (4, 3, 2)
    """
    return jnp.swapaxes(data, dim1, dim2)


@operator("reverse", "flip", shapes=like_first)
def reverse(data: Array, *, axis: Shape) -> Array:
    """Reverse the order of the elements along some axes.

    Args:
        data: An array of any shape.
        axis: The axis or axes to reverse.

    Returns:
        An array of the shape of `data`.

    Examples:
        >>> ops.reverse(jnp.array([[1, 2], [3, 4]]), axis=1).tolist()
        [[2, 1], [4, 3]]
    """
    for i in axis:
        data = jnp.flip(data, normalize_axis(i, data.ndim))
    return data


swapaxes = swap_axis
flip = reverse


def _require_blocks(data: Array, block_size: int) -> None:
    require(data.ndim == 4, "data must have the four axes (batch, channel, height, width)")
    require(0 not in data.shape, "data must not be empty")
    require(block_size > 0, f"block_size must be positive, not {block_size}")


@operator("depth_to_space")
def depth_to_space(data: Array, *, block_size: int) -> Array:
    """Spread channels over square blocks of pixels.

    The position within the block varies slowest along the input's channels. That is ONNX's mode `DCR`, and
    not the order of a pixel shuffle.

    Args:
        data: Shape `(batch, b * b * channels, height, width)`.
        block_size: The side `b` of a block.

    Returns:
        An array of shape `(batch, channels, height * b, width * b)`.

    Examples:
        >>> ops.depth_to_space(jnp.arange(4).reshape(1, 4, 1, 1), block_size=2).tolist()
        [[[[0, 1], [2, 3]]]]
    """
    _require_blocks(data, block_size)
    batch, depth, height, width = data.shape
    channels, extra = divmod(depth, block_size**2)
    require(extra == 0, f"{depth} channels are no multiple of block_size squared")
    blocks = data.reshape(batch, block_size, block_size, channels, height, width)
    return blocks.transpose(0, 3, 4, 1, 5, 2).reshape(
        batch, channels, height * block_size, width * block_size
    )


@operator("space_to_depth")
def space_to_depth(data: Array, *, block_size: int) -> Array:
    """Gather square blocks of pixels into channels: the inverse of `depth_to_space`.

    The position within the block varies slowest along the result's channels.

    Args:
        data: Shape (batch, channels, height, width), where `b` divides the height and the width.
        block_size: The side `b` of a block.

    Returns:
        An array of shape `(batch, b * b * channels, height / b, width / b)`.
    """
    _require_blocks(data, block_size)
    batch, channels, height, width = data.shape
    require(height % block_size == width % block_size == 0, "block_size must divide the height and width")
    rows, columns = height // block_size, width // block_size
    blocks = data.reshape(batch, channels, rows, block_size, columns, block_size)
    return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(batch, channels * block_size**2, rows, columns)

"""Operators that enlarge an array by broadcasting, repeating or padding it."""

from collections.abc import Mapping, Sequence
from typing import Literal

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Slots, describe, usual_dtypes, with_axis
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sizes import at_least, is_free

operator = family(amp="widest")


def _stretched(data: Shape, lengths: Mapping[int, int]) -> Shape:
    """The shape `data`, with some axes broadcast to the given lengths."""
    for axis, length in lengths.items():
        old = data[axis]
        require(
            at_least(length, 0) and old in (1, length), f"cannot broadcast axis {axis} from {old} to {length}"
        )
    return tuple(lengths.get(axis, length) for axis, length in enumerate(data))


def broadcast_to_shape(data: Shape, shape: Shape) -> Shape:
    return _stretched(data, {axis: length for axis, length in enumerate(shape) if length})


def broadcast_axis_shape(data: Shape, axis: Shape, size: Shape) -> Shape:
    require(len(axis) == len(size), "axis and size must be equally long")
    lengths = {normalize_axis(i, len(data)): length for i, length in zip(axis, size)}
    require(all(data[i] == 1 for i in lengths), "only an axis of length 1 can be broadcast")
    return _stretched(data, lengths)


def broadcast_like_shape(lhs: Shape, rhs: Shape, lhs_axes: Shape | None, rhs_axes: Shape | None) -> Shape:
    if lhs_axes is None or rhs_axes is None:
        require(len(lhs) == len(rhs), "the inputs must have the same rank")
        return _stretched(lhs, dict(enumerate(rhs)))
    require(len(lhs_axes) == len(rhs_axes) > 0, "lhs_axes and rhs_axes must be equally long, and not empty")
    lengths = [rhs[normalize_axis(axis, len(rhs))] for axis in rhs_axes]
    return _stretched(lhs, {normalize_axis(i, len(lhs)): length for i, length in zip(lhs_axes, lengths)})


def _broadcast_to_rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if (data := inputs[0]) is not None:
        shape = settings["shape"]
        require(len(shape) == len(data), f"cannot broadcast {describe(data)} to {shape}: the ranks differ")
        outputs[0] = tuple(new or old for old, new in zip(data, shape))


@operator("broadcast_to", shapes=_broadcast_to_rule)
def broadcast_to(data: Array, *, shape: Shape = ()) -> Array:
    """Broadcast `data` to a shape of the same rank.

    Unlike `jnp.broadcast_to`, it adds no axes.

    Args:
        data: An array with length 1 along each axis that is to grow.
        shape: A length for each axis. 0 keeps the axis as it is.

    Returns:
        An array of that shape.

    Examples:
        >>> ops.broadcast_to(jnp.array([[1], [2]]), shape=(0, 3)).tolist()
        [[1, 1, 1], [2, 2, 2]]
    """
    return jnp.broadcast_to(data, broadcast_to_shape(data.shape, shape))


@operator("broadcast_axis", "broadcast_axes")
def broadcast_axis(data: Array, *, axis: Shape = (), size: Shape = ()) -> Array:
    """Broadcast some axes of length 1 to given lengths.

    Args:
        data: An array with length 1 along each axis in `axis`.
        axis: The axes that grow.
        size: The new length of each of them.

    Returns:
        An array of the rank of `data`.

    Examples:
        >>> ops.broadcast_axis(jnp.ones((1, 2, 1)), axis=(0, 2), size=(4, 3)).shape
        (4, 2, 3)
    """
    return jnp.broadcast_to(data, broadcast_axis_shape(data.shape, axis, size))


broadcast_axes = broadcast_axis


@operator("broadcast_like", dtypes=usual_dtypes(free=("rhs",)))
def broadcast_like(
    lhs: Array, rhs: Array, *, lhs_axes: Shape | None = None, rhs_axes: Shape | None = None
) -> Array:
    """Broadcast `lhs` to the shape of `rhs`, or to some of its lengths.

    Args:
        lhs: An array with length 1 along each axis that is to grow.
        rhs: An array of which only the shape is read. Unless the axes are given, it has the rank of `lhs`.
        lhs_axes, rhs_axes: If both are given, axis `lhs_axes[i]` gets the length of axis `rhs_axes[i]`, and
            the others stay.

    Returns:
        An array of the rank and dtype of `lhs`.

    Examples:
        >>> ops.broadcast_like(jnp.ones((1, 3)), jnp.zeros((2, 3))).shape
        (2, 3)
    """
    return jnp.broadcast_to(lhs, broadcast_like_shape(lhs.shape, rhs.shape, lhs_axes, rhs_axes))


@operator("tile")
def tile(data: Array, *, reps: Shape) -> Array:
    """Repeat the whole array along each axis.

    Args:
        data: The block to repeat, of any shape.
        reps: The positive number of copies along each axis. It aligns with the axes on the right, and the
            shorter of the two is extended with ones.

    Returns:
        An array whose lengths are those of `data` times `reps`.

    Examples:
        >>> ops.tile(jnp.array([1, 2]), reps=(2, 2)).tolist()
        [[1, 2, 1, 2], [1, 2, 1, 2]]
    """
    require(all(count > 0 or (count == 0 and numpy_shapes.value) for count in reps), "reps must be positive")
    return jnp.tile(data, reps)


def _repeat_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if (data := inputs[0]) and settings["axis"] is not None and settings["repeats"] > 0:
        axis = normalize_axis(settings["axis"], len(data))
        outputs[0] = with_axis(
            data, axis, UNKNOWN if data[axis] == UNKNOWN else data[axis] * settings["repeats"]
        )


@operator("repeat", shapes=_repeat_shapes)
def repeat(data: Array, *, repeats: int, axis: int | None = None) -> Array:
    """Repeat each element `repeats` times along `axis`, or along the flattened array.

    Args:
        data: An array of any shape.
        repeats: One count for all elements. As in MXNet, 0 gives shape (0,), whatever the axis.
        axis: The axis that grows. None flattens `data` first.

    Returns:
        An array that is `repeats` times as long along `axis`.

    Examples:
        >>> ops.repeat(jnp.array([[1, 2], [3, 4]]), repeats=2, axis=1).tolist()
        [[1, 1, 2, 2], [3, 3, 4, 4]]
    """
    require(repeats >= 0, "repeats must not be negative")
    if repeats == 0:  # MXNet's result is then flat, whatever the axis
        return jnp.zeros(0, data.dtype)
    return jnp.repeat(data, repeats, None if axis is None else normalize_axis(axis, data.ndim))


def _pad_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if (data := inputs[0]) is None:
        return
    widths = settings["pad_width"]
    require(len(data) in (4, 5), "data must have 4 or 5 dimensions")
    require(len(widths) == 2 * len(data), "pad_width must hold two amounts for each axis")
    require(not any(widths[:4]), "the batch and channel axes cannot be padded")
    axes = list(zip(data, widths[::2], widths[1::2]))
    require(all(axis[0] == UNKNOWN or at_least(sum(axis), 0) for axis in axes), "pad_width cuts off too much")
    outputs[0] = tuple(UNKNOWN if axis[0] == UNKNOWN else sum(axis) for axis in axes)


def repeat_edges(data: Array, widths: Sequence[Sequence[int]], mode: str) -> Array:
    """`jnp.pad` in mode edge, reflect or symmetric, also of axes whose lengths are free."""
    if not is_free(*data.shape):
        return jnp.pad(data, widths, mode)
    for axis, (before, after) in enumerate(widths):
        if before or after:
            length = jnp.int32(data.shape[axis])
            index = jnp.arange(before + data.shape[axis] + after, dtype="int32") - before
            if mode != "edge":
                period = jnp.maximum(2 * length - 2, 1) if mode == "reflect" else 2 * length
                index = jnp.minimum(index % period, period - int(mode == "symmetric") - index % period)
            data = jnp.take(data, index, axis, mode="clip")
    return data


@operator("Pad", "pad", shapes=_pad_shapes, operands=("constant_value",))
def pad(
    data: Array,
    *,
    mode: Literal["constant", "edge", "reflect"],
    pad_width: Shape,
    constant_value: Scalar = 0.0,
) -> Array:
    """Pad the spatial axes of 4-D or 5-D `data` with a constant, the edge, or a reflection.

    Args:
        data: Shape (batch, channels, height, width), or with a depth before the height.
        mode: `constant` adds `constant_value`, and `edge` repeats the outermost element. `reflect` mirrors
            without repeating the edge, and must add less than the axis's length.
        pad_width: The amounts before and after each axis in turn. The first four must be 0. A negative one
            cuts.
        constant_value: The number that mode `constant` adds.

    Returns:
        An array with each axis longer by its two amounts.

    Examples:
        >>> ops.pad(jnp.array([[[[1, 2, 3]]]]), mode="reflect", pad_width=(0, 0, 0, 0, 0, 0, 2, 1)).tolist()
        [[[[3, 2, 1, 2, 3, 2]]]]
    """
    widths = list(zip(pad_width[::2], pad_width[1::2]))
    if mode == "constant":
        return lax.pad(data, convert(constant_value, data.dtype), [(*pair, 0) for pair in widths])
    fits = all(at_least(length, max(pair) + 1) for pair, length in zip(widths[2:], data.shape[2:]))
    require(fits or mode == "edge", "a reflection must be shorter than its axis")
    padded = repeat_edges(data, np.maximum(widths, 0).tolist(), mode)
    cuts = [(min(before, 0), min(after, 0), 0) for before, after in widths]
    return lax.pad(padded, jnp.zeros((), data.dtype), cuts)

"""Operators that read or replace a regular part of an array."""

import builtins
import itertools

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Slots, like_first, usual_dtypes, with_axis
from mxjax._core.sizes import all_at_least, at_least, is_free

operator = family(amp="widest")
Bounds = tuple[int | None, ...]


def region(rank: int, begin: Bounds, end: Bounds, step: Bounds) -> tuple[builtins.slice, ...]:
    """One Python slice for each axis."""
    require(len(begin) <= rank, f"begin has more elements than the input's {rank} dimensions")
    require(len(end) == len(begin), "begin and end must be equally long")
    require(len(step) in (0, len(begin)), "step must be empty, or as long as begin")
    require(0 not in step, "a step cannot be 0")
    return tuple(builtins.slice(*parts) for _, *parts in itertools.zip_longest(range(rank), begin, end, step))


def _region_shape(shape: Shape, settings: Settings) -> Shape:
    parts = region(len(shape), settings["begin"], settings["end"], settings["step"])
    return tuple(map(_part_length, shape, parts))


def _part_length(length: int, part: builtins.slice) -> int:
    if length == UNKNOWN or jax.export.is_symbolic_dim(length):  # tracing works out a symbolic length
        return UNKNOWN
    return len(range(length)[part])


def _slice_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is not None:
        outputs[0] = _region_shape(inputs[0], settings)


@operator("slice", "crop", "_sparse_slice", shapes=_slice_shapes, rearranges=True)
def slice(data: Array, *, begin: Bounds, end: Bounds, step: Bounds = ()) -> Array:
    """Take `begin[i]:end[i]:step[i]` along each leading axis `i`, by Python's rules for slices.

    Axes past the length of `begin` stay whole.

    Args:
        data: An array of any shape.
        begin, end: The start and the stop for each leading axis. None is open, a negative one counts from the
            end, and one past the end is clamped.
        step: The step for each of those axes, which may be negative. Empty, or None, means 1.

    Returns:
        An array of the rank of `data`.

    Examples:
        >>> x = jnp.array([[1, 2, 3], [4, 5, 6]])
        >>> ops.slice(x, begin=(1, None), end=(2, None), step=(1, -1)).tolist()
        [[6, 5, 4]]
    """
    return data[region(data.ndim, begin, end, step)]


crop = slice


def _slice_assign_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    if inputs[0] is not None:
        inputs["rhs"] = _region_shape(inputs[0], settings)


@operator("_slice_assign", "_crop_assign", shapes=_slice_assign_shapes)
def slice_assign(lhs: Array, rhs: Array, *, begin: Bounds, end: Bounds, step: Bounds = ()) -> Array:
    """Replace the part of `lhs` that `slice` would take with `rhs`.

    Args:
        lhs: The array whose other elements are kept.
        rhs: The new values, in exactly that part's shape.
        begin, end: The start and the stop for each leading axis. None is open, a negative one counts from the
            end, and one past the end is clamped.
        step: The step for each of those axes, which may be negative. Empty, or None, means 1.

    Returns:
        A changed copy of `lhs`.
    """
    return lhs.at[region(lhs.ndim, begin, end, step)].set(rhs)


@operator("_slice_assign_scalar", "_crop_assign_scalar", shapes=like_first)
def slice_assign_scalar(
    data: Array, *, scalar: Scalar = 0.0, begin: Bounds, end: Bounds, step: Bounds = ()
) -> Array:
    """Fill the part of `data` that `slice` would take with `scalar`.

    Args:
        data: An array of any shape.
        scalar: The number to fill with, which is converted to the dtype of `data`.
        begin, end: The start and the stop for each leading axis. None is open, a negative one counts from the
            end, and one past the end is clamped.
        step: The step for each of those axes, which may be negative. Empty, or None, means 1.

    Returns:
        A changed copy of `data`.
    """
    return data.at[region(data.ndim, begin, end, step)].set(convert(scalar, data.dtype))


def axis_bounds(length: int, begin: int, end: int | None) -> tuple[int, int]:
    start, stop = (x + length if x < 0 else x for x in (begin, length if end is None else end))
    require(
        all(map(at_least, (start, stop, length), (0, start + 1, stop))),
        f"{begin} to {end} is no range within a length of {length}",
    )
    return start, stop


def _slice_axis_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if (data := inputs[0]) is not None:
        axis = normalize_axis(settings["axis"], len(data))
        outputs[0] = with_axis(data, axis, UNKNOWN)
        if data[axis] != UNKNOWN:
            start, stop = axis_bounds(data[axis], settings["begin"], settings["end"])
            outputs[0] = with_axis(data, axis, stop - start)


@operator("slice_axis", shapes=_slice_axis_shapes, rearranges=True, axis_attribute="axis")
def slice_axis(data: Array, *, axis: int, begin: int, end: int | None) -> Array:
    """Take `begin:end` along one axis.

    Unlike in `slice`, the range must lie within the axis, and not be empty.

    Args:
        data: An array of any shape.
        axis: The axis to cut.
        begin, end: The start and the stop. A negative one counts from the end, and an `end` of None is open.

    Returns:
        An array of the shape of `data`, except along `axis`.

    Examples:
        >>> ops.slice_axis(jnp.array([[1, 2, 3], [4, 5, 6]]), axis=1, begin=-2, end=None).tolist()
        [[2, 3], [5, 6]]
    """
    axis = normalize_axis(axis, data.ndim)
    return lax.slice_in_dim(data, *axis_bounds(data.shape[axis], begin, end), axis=axis)


def without(data: Array, position: int, axis: int) -> Array:
    """`jnp.delete` of one position, also along an axis whose length is free."""
    if not is_free(length := data.shape[axis]):
        return jnp.delete(data, position, axis)
    steps = jnp.arange(length - 1, dtype="int32")
    return jnp.take(data, jnp.where(steps < position + length * (position < 0), steps, steps + 1), axis)


def slice_like_shape(data: Shape, like: Shape, axes: Shape) -> Shape:
    require(bool(axes) or len(data) == len(like), "without axes, the inputs must have the same rank")
    lengths = list(data)
    for axis in (normalize_axis(axis, len(data)) for axis in axes or range(len(data))):
        lengths[axis] = like[normalize_axis(axis, len(like))]
        require(at_least(data[axis], lengths[axis]), f"shape_like is longer than data along axis {axis}")
    return tuple(lengths)


@operator("slice_like", dtypes=usual_dtypes(free=("shape_like",)))
def slice_like(data: Array, shape_like: Array, *, axes: Shape = ()) -> Array:
    """Cut off the ends of axes, to the lengths that they have in `shape_like`.

    Args:
        data: An array of any shape.
        shape_like: An array of which only the shape is read. It must not be longer than `data` along those
            axes.
        axes: The axes to cut. Empty means all, and then the inputs must have the same rank.

    Returns:
        The leading part of `data`, with the same rank.

    Examples:
        >>> ops.slice_like(jnp.zeros((4, 5)), jnp.zeros((2, 3)), axes=(1,)).shape
        (4, 3)
    """
    return lax.slice(data, [0] * data.ndim, slice_like_shape(data.shape, shape_like.shape, axes))


@operator("Crop", count="num_args")
def spatial_crop(
    *data: Array, offset: Shape = (0, 0), h_w: Shape = (0, 0), center_crop: bool = False
) -> Array:
    """Crop the height and width of images to a given size, or to that of a second input.

    This is MXNet's `Crop`; its `crop` is `slice`.

    Args:
        *data: Images of shape (batch, channels, height, width), and optionally a second array of four axes,
            of which only the height and width are read.
        offset: The (y, x) at which the window starts.
        h_w: The window's (height, width), if there is no second input.
        center_crop: Centre the window, in place of `offset`.

    Returns:
        An array of shape (batch, channels, new height, new width).
    """
    start, size = crop_window([x.shape for x in data], offset, h_w, center_crop)
    return lax.slice(data[0], (0, 0, *start), (*data[0].shape[:2], start[0] + size[0], start[1] + size[1]))


def crop_window(shapes: list[Shape], offset: Shape, h_w: Shape, center_crop: bool) -> tuple[Shape, Shape]:
    """Where the window of `spatial_crop` starts, and its size."""
    require(len(shapes) in (1, 2), f"takes 1 or 2 inputs, but got {len(shapes)}")
    require(
        all(len(x) == 4 for x in shapes), "inputs must have the four axes (batch, channel, height, width)"
    )
    require(len(offset) == len(h_w) == 2, "offset and h_w must each hold two numbers")
    size, whole = shapes[1][2:] if len(shapes) == 2 else h_w, shapes[0][2:]
    start = tuple((n - kept) // 2 for n, kept in zip(whole, size)) if center_crop else offset
    fits = all(
        all_at_least((first, kept - 1, n - first - kept), 0) for first, kept, n in zip(start, size, whole)
    )
    require(fits, f"a window of size {size} at {start} does not fit into {whole}")
    return start, size

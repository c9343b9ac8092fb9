"""Operators that give an array another shape, and leave its elements in order."""

import math

from mxjax._core.arrays import Array, Shape, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Slots, describe, is_complete, usual_dtypes, with_axis
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sizes import all_at_least, at_least, is_free

operator = family(amp="widest")
_KEEP, _INFER, _KEEP_REST, _MERGE, _SPLIT = 0, -1, -2, -3, -4


def size_of(shape: Shape) -> int:
    return UNKNOWN if UNKNOWN in shape else math.prod(shape)


def length_quotient(total: int, part: int) -> int:
    return UNKNOWN if UNKNOWN in (total, part) else total // (part if is_free(part) else max(part, 1))


def _decode(source: Shape, codes: Shape) -> Shape:
    """The shape that `reshape`'s codes make of `source`, which may have unknown axes."""
    remaining, lengths, open_axis = list(source), list[int](), None

    def consume() -> int:
        require(bool(remaining), f"the codes use more axes than the input's {len(source)}")
        return remaining.pop(0)

    stream = iter(codes)
    for code in stream:
        require(at_least(code, _SPLIT), f"{code} is neither a length nor one of the codes 0 to -4")
        if code == _KEEP:
            lengths.append(consume())
        elif code == _KEEP_REST:
            lengths += remaining
            remaining.clear()
        elif code == _MERGE:
            lengths.append(size_of((consume(), consume())))
        elif code == _SPLIT:
            lengths += _split_length(consume(), next(stream, 0), next(stream, 0))
        else:
            if code == _INFER:
                require(open_axis is None, "only one length can be -1")
                open_axis = len(lengths)
            lengths.append(1 if code == _INFER else code)
            del remaining[:1]
    if open_axis is not None:
        lengths[open_axis] = length_quotient(size_of(source), size_of(tuple(lengths)))
    return tuple(lengths)


def _split_length(length: int, first: int, second: int) -> Shape:
    valid = all(part == _INFER or at_least(part, 1) for part in (first, second)) and (first, second) != (
        _INFER,
        _INFER,
    )
    require(valid, "-4 needs two lengths after it, of which one may be -1")
    parts = tuple(length_quotient(length, -first * second) if x == _INFER else x for x in (first, second))
    require(
        length in (UNKNOWN, size_of(parts)), f"cannot split a length of {length} into {first} and {second}"
    )
    return parts


def _reshaped(source: Shape, shape: Shape, reverse: bool, target_shape: Shape, keep_highest: bool) -> Shape:
    if shape:
        result = _decode(source[::-1], shape[::-1])[::-1] if reverse else _decode(source, shape)
    elif numpy_shapes.value and not target_shape:
        result = ()
    else:
        require(bool(target_shape), "needs a shape")
        require(all_at_least(target_shape, 0), "target_shape takes no negative codes; use shape")
        codes = tuple(length or _INFER for length in target_shape)
        result = _decode(source, (_KEEP, *codes[1:]) if keep_highest else codes)
    sizes = size_of(source), size_of(result)
    require(
        UNKNOWN in sizes or sizes[0] == sizes[1],
        f"cannot put the {sizes[0]} elements of shape {describe(source)} into shape {describe(result)}",
    )
    return result


def same_size_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    """The input's one open axis follows from the output's size."""
    source, result = inputs[0], outputs[0]
    if source is not None and source.count(UNKNOWN) == 1 and is_complete(result):
        rest = math.prod(length for length in source if length != UNKNOWN)
        inputs[0] = with_axis(source, source.index(UNKNOWN), length_quotient(math.prod(result), rest))


def _reshape_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is not None:
        outputs[0] = _reshaped(inputs[0], **settings)
        same_size_shapes(inputs, outputs, settings)


@operator("Reshape", "reshape", shapes=_reshape_shapes, rearranges=True)
def reshape(
    data: Array,
    *,
    shape: Shape = (),
    reverse: bool = False,
    target_shape: Shape = (),
    keep_highest: bool = False,
) -> Array:
    """Give `data` a new shape, which may hold codes in place of lengths.

    The codes use up the input's axes from left to right. 0 keeps an axis, -1 takes whatever length is left,
    -2 keeps all remaining axes, -3 merges two axes, and -4 splits one into the next two values, of which one
    may be -1. A plain length, or -1, uses up one axis too.

    Args:
        data: An array of any shape.
        shape: The lengths and codes, with at most one -1 outside a split.
        reverse: Match the codes and the axes from the right. Then -4 must follow its two values.
        target_shape: The older spelling, used if `shape` is empty. There 0 is the length that is left.
        keep_highest: With `target_shape`, keep the first axis, whatever its first value is.

    Returns:
        An array with the same elements, in row-major order.

    Examples:
        >>> x = jnp.zeros((2, 3, 4))
        >>> ops.reshape(x, shape=(0, -1)).shape
        (2, 12)
        >>> ops.reshape(x, shape=(-3, -4, 2, -1)).shape
        (6, 2, 2)
    """
    return data.reshape(_reshaped(data.shape, shape, reverse, target_shape, keep_highest))


def _axis_range(shape: Shape, begin: int | None, end: int | None) -> slice:
    rank = len(shape)
    first, last = (x + rank if x < 0 else x for x in (begin or 0, rank if end is None else end))
    require(0 <= first < last <= rank, f"axes {begin} to {end} are no range within {rank} dimensions")
    return slice(first, last)


@operator("reshape_like", dtypes=usual_dtypes(free=("rhs",)))
def reshape_like(
    lhs: Array,
    rhs: Array,
    *,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> Array:
    """Reshape `lhs` to the shape of `rhs`, or a range of its axes to a range of those of `rhs`.

    The two ranges must hold equally many elements. A negative bound counts from the end.

    Args:
        lhs: The array to reshape.
        rhs: An array of which only the shape is read.
        lhs_begin, lhs_end: The axes of `lhs` to replace, as in a slice. By default, all.
        rhs_begin, rhs_end: The axes of `rhs` that replace them. By default, all.

    Returns:
        `lhs`, with that part of its shape replaced.

    Examples:
        >>> ops.reshape_like(jnp.zeros(6), jnp.zeros((2, 3))).shape
        (2, 3)
    """
    replaced = _axis_range(lhs.shape, lhs_begin, lhs_end)
    old, new = lhs.shape[replaced], rhs.shape[_axis_range(rhs.shape, rhs_begin, rhs_end)]
    require(math.prod(old) == math.prod(new), f"cannot reshape the axes {old} to {new}")
    return lhs.reshape(*lhs.shape[: replaced.start], *new, *lhs.shape[replaced.stop :])


def _flatten_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if data := inputs[0]:
        outputs[0] = (data[0], size_of(data[1:]))


@operator("Flatten", "flatten", shapes=_flatten_shapes, rearranges=True)
def flatten(data: Array) -> Array:
    """Keep the first axis, and merge all others into one.

    Unlike NumPy's, the result is always a matrix. A vector becomes a column.

    Args:
        data: An array of shape (batch, ...).

    Returns:
        An array of shape `(batch, prod(data.shape[1:]))`.

    Examples:
        >>> ops.flatten(jnp.zeros((2, 3, 4))).shape
        (2, 12)
    """
    return data.reshape(data.shape[0], math.prod(data.shape[1:]))


def insert_axis(shape: Shape, axis: int, length: int) -> Shape:
    """`shape` with a new axis, which has the position `axis` in the result."""
    axis = normalize_axis(axis, len(shape) + 1)
    return (*shape[:axis], length, *shape[axis:])


def remove_axis(shape: Shape, axis: int) -> Shape:
    axis = normalize_axis(axis, len(shape))
    return (*shape[:axis], *shape[axis + 1 :])


def _expand_dims_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is not None:
        outputs[0] = insert_axis(inputs[0], settings["axis"], 1)
    if outputs[0] is not None:
        inputs[0] = remove_axis(outputs[0], settings["axis"])


@operator("expand_dims", shapes=_expand_dims_shapes, rearranges=True)
def expand_dims(data: Array, *, axis: int) -> Array:
    """Insert an axis of length 1.

    Args:
        data: An array of any shape.
        axis: The new axis's position in the result. -1 puts it last.

    Returns:
        An array with one more axis.

    Examples:
        >>> ops.expand_dims(jnp.zeros((2, 3)), axis=1).shape
        (2, 1, 3)
    """
    return data.reshape(insert_axis(data.shape, axis, 1))


@operator("squeeze", rearranges=True)
def squeeze(data: Array, *, axis: Shape | None = None) -> Array:
    """Remove axes of length 1.

    Args:
        data: An array of any shape.
        axis: The axis or axes to remove, each of which must have length 1. None removes all such axes.

    Returns:
        An array without those axes, or of shape (1,) if none is left.

    Examples:
        >>> ops.squeeze(jnp.zeros((1, 3, 1))).shape
        (3,)
    """
    if axis is None:
        removed = [i for i, length in enumerate(data.shape) if length == 1]
    else:
        removed = [normalize_axis(i, data.ndim) for i in axis]
        require(len(set(removed)) == len(removed), "an axis is given twice")
        require(all(data.shape[i] == 1 for i in removed), "only an axis of length 1 can be removed")
    return data.reshape([length for i, length in enumerate(data.shape) if i not in removed] or [1])

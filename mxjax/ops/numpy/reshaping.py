"""NumPy mode's operators that reshape, broadcast or reorder one array."""

from collections.abc import Callable
from typing import Any, Literal

import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family, register
from mxjax._core.operator.rules import UNKNOWN, Rule, Slots, describe, like_first, tie
from mxjax.ops.permuting import permutation
from mxjax.ops.reshaping import length_quotient, same_size_shapes, size_of

operator = family(amp="widest")
_INFER, _KEEP, _DROP, _KEEP_REST, _MERGE, _SPLIT = -1, -2, -3, -4, -5, -6


def _shape_from(find: Callable[..., Shape]) -> Rule:
    """The rule that the output's shape is `find(shape, **settings)`."""

    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        if inputs[0] is not None:
            outputs[0] = find(inputs[0], **settings)

    return rule


def _completed(source: Shape, lengths: list[int | None]) -> Shape:
    """`lengths`, in which None takes what is left of the size of `source`."""
    require(lengths.count(None) <= 1, "only one length can be -1")
    size, given = size_of(source), size_of(tuple(n for n in lengths if n is not None))
    require(None not in lengths or given != 0, "a length of -1 is ambiguous beside a length of 0")
    result = tuple(length_quotient(size, given) if n is None else n for n in lengths)
    require(
        UNKNOWN in (size, given) or size == size_of(result),
        f"cannot put the {size} elements of shape {describe(source)} into shape {describe(result)}",
    )
    return result


def reshaped(source: Shape, newshape: Shape) -> Shape:
    require(min(newshape, default=0) >= _INFER, "a length is at least 0, or -1 to take what is left")
    return _completed(source, [None if n == _INFER else n for n in newshape])


def decoded(source: Shape, newshape: Shape, reverse: bool) -> Shape:
    """The shape that the codes of `npx_reshape` make of `source`, which may have unknown axes."""
    if reverse:
        return decoded(source[::-1], newshape[::-1], False)[::-1]
    remaining, lengths, codes = list(source), list[int | None](), iter(newshape)

    def consume() -> int:
        require(bool(remaining), f"the codes use more axes than the input's {len(source)}")
        return remaining.pop(0)

    for code in codes:
        require(code >= _SPLIT, f"{code} is neither a length nor one of the codes -1 to -6")
        if code == _KEEP:
            lengths.append(consume())
        elif code == _DROP:
            require(consume() in (1, UNKNOWN), "-3 drops only an axis of length 1")
        elif code == _KEEP_REST:
            lengths += remaining
            remaining.clear()
        elif code == _MERGE:
            lengths.append(size_of((consume(), consume())))
        elif code == _SPLIT:
            parts = next(codes, _SPLIT), next(codes, _SPLIT)
            require(min(parts) >= _INFER, "-6 needs two lengths after it, of which one may be -1")
            lengths += reshaped((consume(),), parts)
        else:
            lengths.append(None if code == _INFER else code)
            del remaining[:1]
    return _completed(source, lengths)


def _reshape_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if (source := inputs[0]) is not None:
        codes = settings["newshape"]
        outputs[0] = (
            decoded(source, codes, settings["reverse"]) if "reverse" in settings else reshaped(source, codes)
        )
        same_size_shapes(inputs, outputs, settings)


@operator("_np_reshape", shapes=_reshape_shapes, rearranges=True)
def np_reshape(a: Array, *, newshape: Shape, order: Literal["C"] = "C") -> Array:
    """Give an array a new shape, with its elements in the same row-major order.

    Unlike in the classic `reshape`, 0 is a length, and -1 is the only code.

    Args:
        a: An array of any shape.
        newshape: The lengths, whose product is the size of `a`. One may be -1, to take what is left.
        order: Only "C", row by row, is implemented.

    Returns:
        An array of shape `newshape`.

    Examples:
        >>> ops.np_reshape(jnp.zeros((2, 3, 4)), newshape=(-1, 4)).shape
        (6, 4)
    """
    return a.reshape(reshaped(a.shape, newshape))


@operator("_npx_reshape", "_npi_reshape", shapes=_reshape_shapes, rearranges=True)
def npx_reshape(a: Array, *, newshape: Shape, reverse: bool = False, order: Literal["C"] = "C") -> Array:
    """Give an array a new shape, which may hold codes in place of lengths.

    The codes are not those of the classic `reshape`, and 0 is a length. Each length or code uses up the
    input's next axis, or as many as it names.

    Args:
        a: An array of any shape.
        newshape: Lengths and codes. -1 takes whatever length is left, -2 keeps the input's axis, -3 drops an
            axis of length 1, -4 keeps all remaining axes, -5 merges two axes, and -6 splits one into the next
            two values, of which one may be -1.
        reverse: Whether the codes and the axes are both read from the right.
        order: Only "C", row by row, is implemented.

    Returns:
        The same elements, in the decoded shape.

    Examples:
        >>> ops.npx_reshape(jnp.zeros((2, 3, 4)), newshape=(-5, -6, 2, -1)).shape
        (6, 2, 2)
    """
    return a.reshape(decoded(a.shape, newshape, reverse))


def distinct_axes(axes: Shape, rank: int) -> list[int]:
    found = [normalize_axis(axis, rank) for axis in axes]
    require(len(set(found)) == len(found), f"{axes} names an axis twice")
    return found


def squeezed(shape: Shape, axis: Shape | None) -> Any:
    if axis is None:
        return None if UNKNOWN in shape else tuple(n for n in shape if n != 1)
    removed = distinct_axes(axis, len(shape) or 1)
    require(
        all(shape[i] in (1, UNKNOWN) for i in removed if shape), "only an axis of length 1 can be removed"
    )
    return tuple(n for i, n in enumerate(shape) if i not in removed)


@operator("_np_squeeze", shapes=_shape_from(squeezed), rearranges=True)
def np_squeeze(a: Array, *, axis: Shape | None = None) -> Array:
    """Remove axes of length 1.

    Args:
        a: An array of any shape.
        axis: The axes to remove, each of length 1. None means all such axes.

    Returns:
        The same elements without those axes; 0-d if none is left.
    """
    return a.reshape(squeezed(a.shape, axis))


@operator("_np_copy", elementwise=True, rearranges=True)
def np_copy(a: Array) -> Array:
    """Give the same values in a new array.

    Args:
        a: An array of any shape.

    Returns:
        An array of the same shape and dtype, through which the gradient passes.
    """
    return a


def with_rank(shape: Shape, rank: int) -> Shape:
    """`shape`, with the axes of length 1 that `numpy.atleast_1d`, `atleast_2d` or `atleast_3d` adds."""
    if len(shape) >= rank:
        return shape
    return (*with_rank(shape, 2), 1) if rank == 3 else (1,) * (rank - len(shape)) + shape


def _at_least(rank: int, gains: str) -> Any:
    def function(*arys: Array, num_args: int) -> tuple[Array, ...]:
        require(len(arys) == num_args, f"num_args is {num_args}, but there are {len(arys)} arrays")
        return tuple(x.reshape(with_rank(x.shape, rank)) for x in arys)

    def shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        for i, shape in enumerate(inputs.values[: len(outputs)]):
            outputs[i] = None if shape is None else with_rank(shape, rank)

    def dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        for i in range(min(len(inputs), len(outputs))):
            tie((inputs, i), (outputs, i))

    doc = f"""Add axes of length 1 to each array that has fewer than {rank}.

    {gains}

    Args:
        *arys: Arrays of any shapes and dtypes.
        num_args: The number of arrays.

    Returns:
        An array for each, with the same elements and a rank of at least {rank}.
    """
    facts: dict[str, Any] = {
        "count": "num_args",
        "outputs": lambda settings: settings["num_args"],
        "amp": "unchanged",
    }
    return register(function, f"_np_atleast_{rank}d", doc, shapes=shapes, dtypes=dtypes, **facts)


np_atleast_1d = _at_least(1, "The shape () becomes (1,).")
np_atleast_2d = _at_least(2, "The shape (n,) becomes (1, n).")
np_atleast_3d = _at_least(3, "The shape (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1).")


def broadcast_target(source: Shape, shape: Shape) -> Shape:
    extra = len(shape) - len(source)
    target = (*shape[:extra], *(old if new == _KEEP else new for old, new in zip(source, shape[extra:])))
    fits = extra >= 0 and all(old in (1, UNKNOWN, new) for old, new in zip(source, target[extra:]))
    fits = fits and all(n >= 0 or (n == _KEEP and i >= extra) for i, n in enumerate(shape))
    require(fits, f"cannot broadcast {describe(source)} to {shape}")
    return target


@operator("_npi_broadcast_to", shapes=_shape_from(broadcast_target))
def np_broadcast_to(array: Array, *, shape: Shape = ()) -> Array:
    """Repeat an array along its axes of length 1, and along new first axes.

    Args:
        array: The array to repeat. Its axes line up with the last ones of `shape`.
        shape: The result's shape, in which -2 keeps an axis as it is. Unlike in the classic `broadcast_to`, 0
            is a length.

    Returns:
        An array of that shape.
    """
    return jnp.broadcast_to(array, broadcast_target(array.shape, shape))


def transposed_order(rank: int, axes: Shape | None) -> list[int]:
    require(axes is None or len(axes) == rank, f"axes must name each of the {rank} axes once")
    return permutation(axes or (), rank)


def moved_order(rank: int, source: Shape, destination: Shape) -> list[int]:
    require(len(source) == len(destination), "source and destination must be equally long")
    moves = dict(zip(distinct_axes(destination, rank), distinct_axes(source, rank)))
    others = (axis for axis in range(rank) if axis not in moves.values())
    return [moves[i] if i in moves else next(others) for i in range(rank)]


def _rotated_order(rank: int, k: int, axes: Shape | None) -> list[int]:
    require(axes is not None and len(axes) == 2, "axes must name two axes")
    first, second = distinct_axes(axes or (), rank)
    return [{first: second, second: first}.get(i, i) if k % 2 else i for i in range(rank)]


def _permuted(order: Callable[..., list[int]]) -> Rule:
    return _shape_from(lambda shape, **settings: tuple(shape[i] for i in order(len(shape), **settings)))


@operator("_np_transpose", shapes=_permuted(transposed_order), rearranges=True)
def np_transpose(a: Array, *, axes: Shape | None = None) -> Array:
    """Permute the axes.

    Args:
        a: An array of any shape.
        axes: For each axis of the result, the axis of `a` that it is. None reverses their order.

    Returns:
        An array whose axis `i` is axis `axes[i]` of `a`.

    Examples:
        >>> ops.np_transpose(jnp.zeros((2, 3, 4)), axes=(2, 0, 1)).shape
        (4, 2, 3)
    """
    return a.transpose(transposed_order(a.ndim, axes))


@operator("_np_moveaxis", shapes=_permuted(moved_order), rearranges=True)
def np_moveaxis(a: Array, *, source: Shape, destination: Shape) -> Array:
    """Move some axes to new positions, while the others keep their order.

    Args:
        a: An array of any shape.
        source: The axes to move.
        destination: The position of each in the result.

    Returns:
        `a`, with its axes permuted.
    """
    return a.transpose(moved_order(a.ndim, source, destination))


@operator("_npi_rot90", shapes=_permuted(_rotated_order), rearranges=True)
def np_rot90(data: Array, *, k: int = 1, axes: Shape | None = None) -> Array:
    """Turn an array by right angles, in the plane of two axes.

    Args:
        data: An array of two or more axes.
        k: The number of right angles. A negative one turns the other way.
        axes: Two different axes, which must be given. The turn is from the first towards the second:
            counterclockwise for (0, 1).

    Returns:
        The turned array, in which those axes swap their lengths if `k` is odd.
    """
    first, second = axes or ()
    return jnp.rot90(data, k, (first, second))


@operator("_npi_flip", shapes=like_first, rearranges=True)
def np_flip(data: Array, *, axis: Shape | None) -> Array:
    """Reverse the order of the elements along some axes.

    Args:
        data: An array of any shape.
        axis: The axes to reverse. None means all.

    Returns:
        An array of the same shape.
    """
    return jnp.flip(data, None if axis is None else distinct_axes(axis, data.ndim))


@operator("_np_roll", shapes=like_first, rearranges=True)
def np_roll(data: Array, *, shift: Shape | None = None, axis: Shape | None = None) -> Array:
    """Shift elements along some axes, so that those that leave at one end come in at the other.

    Args:
        data: An array of any shape.
        shift: How far to move towards the end: one number, or one for each axis in `axis`. It must be given.
        axis: The axes to shift along. With None, the elements move in the flattened array.

    Returns:
        An array of the same shape.
    """
    rolled, axes = (data.ravel(), [0]) if axis is None else (data, distinct_axes(axis, data.ndim))
    shift = shift or ()
    require(len(shift) in (1, len(axes)), "shift must be one number, or one for each axis")
    for count, i in zip(shift * len(axes), axes if data.size else ()):
        rolled = jnp.roll(rolled, count, i)
    return rolled.reshape(data.shape)

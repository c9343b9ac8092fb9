"""Operators that join several arrays into one, or split one into several."""

import functools
import itertools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Slots, tie, with_axis
from mxjax._core.sizes import at_least, min_dim
from mxjax.ops.reshaping import insert_axis, remove_axis

operator = family(amp="widest")


def concat_shapes(inputs: Slots, outputs: Slots, settings: Settings, most_open: int = 1) -> None:
    """All other axes are shared. Along the joined one, `most_open` inputs share what is left."""
    require(len(inputs) > 0, "needs at least one input")
    known = [shape for shape in (*inputs, *outputs) if shape is not None]
    if not known:
        return
    axis = normalize_axis(settings["dim"], len(known[0]))
    outputs[0] = with_axis(known[0], axis, UNKNOWN)
    for i in range(len(inputs)):
        inputs[i] = with_axis(outputs[0], axis, UNKNOWN)
        outputs[0] = with_axis(inputs[i], axis, UNKNOWN)
    for i in range(len(inputs)):
        inputs[i] = with_axis(outputs[0], axis, UNKNOWN)

    open_inputs = [i for i, shape in enumerate(inputs) if shape[axis] == UNKNOWN]
    filled = sum(shape[axis] for shape in inputs if shape[axis] != UNKNOWN)
    total = outputs[0][axis]
    if not open_inputs:
        outputs[0] = with_axis(outputs[0], axis, filled)
    elif len(open_inputs) <= most_open and total != UNKNOWN:
        require(filled <= total, f"the inputs' lengths add up to over {filled}, but {total} is needed")
        for i in open_inputs:
            inputs[i] = with_axis(outputs[0], axis, (total - filled) // len(open_inputs))


@operator(
    "Concat",
    "concat",
    "_sparse_concat",
    count="num_args",
    joins=True,
    shapes=concat_shapes,
    axis_attribute="dim",
)
def concat(*data: Array, dim: int = 1) -> Array:
    """Join arrays along the axis `dim`, which is 1 by default.

    Args:
        *data: Arrays of one dtype, whose shapes agree except along `dim`.
        dim: The axis to join along. A negative one counts from the end.

    Returns:
        An array whose length along `dim` is the sum of the inputs'.

    Examples:
        >>> ops.concat(jnp.array([[1, 2]]), jnp.array([[3, 4]])).tolist()
        [[1, 2, 3, 4]]
        >>> ops.concat(jnp.array([[1, 2]]), jnp.array([[3, 4]]), dim=0).tolist()
        [[1, 2], [3, 4]]
    """
    return jnp.concatenate(data, dim)


@operator(
    "_rnn_param_concat", count="num_args", joins=True, shapes=functools.partial(concat_shapes, most_open=2)
)
def rnn_param_concat(*data: Array, dim: int = 1) -> Array:
    """Join flattened weights and biases into the parameter vector of `RNN`.

    It computes what `concat` does, and lets inference find the length of the first layer's input weights, of
    which a bidirectional network has two.

    Args:
        *data: The flattened matrices and then the biases, in the order that `rnn` describes.
        dim: The axis to join along. Vectors need 0, which is not the default.

    Returns:
        An array whose length along `dim` is the sum of the inputs'.
    """
    return jnp.concatenate(data, dim)


def stack_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(len(inputs) > 0, "needs at least one input")
    if outputs[0] is not None:
        inputs[0] = remove_axis(outputs[0], settings["axis"])
    tie(*((inputs, i) for i in range(len(inputs))))
    if inputs[0] is not None:
        outputs[0] = insert_axis(inputs[0], settings["axis"], len(inputs))


@operator("stack", count="num_args", joins=True, shapes=stack_shapes)
def stack(*data: Array, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis.

    Args:
        *data: Arrays of one shape and dtype.
        axis: The position of the new axis in the result.

    Returns:
        An array with one more axis, whose length is the number of inputs.

    Examples:
        >>> ops.stack(jnp.array([1, 2]), jnp.array([3, 4]), axis=1).tolist()
        [[1, 3], [2, 4]]
    """
    return jnp.stack(data, axis)


def cut(data: Array, bounds: Sequence[int], axis: int, squeeze_axis: bool) -> tuple[Array, ...]:
    """The pieces between each two neighbouring `bounds` along `axis`."""
    sizes = [stop - start for start, stop in itertools.pairwise(bounds)]
    pieces = lax.split(data, sizes, axis)
    if not squeeze_axis:
        return tuple(pieces)
    require(all(size == 1 for size in sizes), f"squeeze_axis needs pieces of length 1, not {sizes}")
    return tuple(piece.squeeze(axis) for piece in pieces)


def _slice_channel_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    count, squeeze_axis, data = settings["num_outputs"], settings["squeeze_axis"], inputs[0]
    require(count > 0, f"num_outputs must be positive, not {count}")
    if data is None:
        return
    axis = normalize_axis(settings["axis"], len(data))
    length = data[axis]
    require(length == UNKNOWN or length % count == 0, f"cannot split a length of {length} into {count}")
    if squeeze_axis:
        require(length in (UNKNOWN, count), f"squeeze_axis needs pieces of length 1, not {length // count}")
        outputs[0] = remove_axis(data, axis)
    else:
        outputs[0] = with_axis(data, axis, UNKNOWN if length == UNKNOWN else length // count)
    tie(*((outputs, i) for i in range(count)))
    piece = outputs[0]
    if squeeze_axis:
        inputs[0] = insert_axis(piece, axis, count)
    else:
        inputs[0] = with_axis(piece, axis, UNKNOWN if piece[axis] == UNKNOWN else piece[axis] * count)


def _numbered(count: int) -> list[str]:
    return [f"output{i}" for i in range(count)]


@operator(
    "SliceChannel",
    "split",
    outputs=lambda settings: _numbered(settings["num_outputs"]),
    shapes=_slice_channel_shapes,
    rearranges=True,
    axis_attribute="axis",
)
def slice_channel(
    data: Array, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False
) -> tuple[Array, ...]:
    """Split `data` into `num_outputs` equal pieces along `axis`, which is 1 by default.

    Args:
        data: An array whose length along `axis` is a multiple of `num_outputs`.
        num_outputs: The number of pieces.
        axis: The axis to split.
        squeeze_axis: Remove `axis` from the pieces, each of which must then have length 1.

    Returns:
        The pieces in order, each `num_outputs` times shorter along `axis`.

    Examples:
        >>> [piece.tolist() for piece in ops.slice_channel(jnp.array([[1, 2, 3, 4]]), num_outputs=2)]
        [[[1, 2]], [[3, 4]]]
    """
    axis = normalize_axis(axis, data.ndim)
    length = data.shape[axis] // num_outputs
    return cut(data, [i * length for i in range(num_outputs + 1)], axis, squeeze_axis)


split = slice_channel


def split_bounds(length: int, indices: Shape, sections: int) -> list[int]:
    """Where each piece of `split_v2` starts, and then where the last one ends."""
    require(sections > 0 or (sections == 0 and bool(indices)), "needs indices, or a positive sections")
    if sections:
        size, longer = divmod(length, sections)
        indices = tuple(i * size + min_dim(i, longer) for i in range(sections))
    bounds = [*indices, length]
    require(
        bounds[0] == 0 and all(map(at_least, bounds[1:], bounds)),
        f"indices must rise from 0 to at most {length}",
    )
    return bounds


@operator("_split_v2", outputs=lambda settings: settings["sections"] or len(settings["indices"]))
def split_v2(
    data: Array, *, indices: Shape, axis: int = 1, squeeze_axis: bool = False, sections: int = 0
) -> tuple[Array, ...]:
    """Split `data` along `axis` into `sections` pieces, or else into pieces that start at `indices`.

    Unlike NumPy's, `indices` begin with 0, the start of the first piece.

    Args:
        data: The array to split.
        indices: Where each piece starts, in rising order. It is unused if `sections` is positive.
        axis: The axis to split, which is 1 by default.
        squeeze_axis: Remove `axis` from the pieces, each of which must then have length 1.
        sections: If positive, the number of pieces. Where it does not divide the length, the first are longer
            by 1.

    Returns:
        The pieces in order, which differ from `data` only along `axis`.

    Examples:
        >>> [piece.tolist() for piece in ops.split_v2(jnp.arange(5), indices=(0, 2), axis=0)]
        [[0, 1], [2, 3, 4]]
    """
    axis = normalize_axis(axis, data.ndim)
    return cut(data, split_bounds(data.shape[axis], indices, sections), axis, squeeze_axis)

"""NumPy mode's operators that join several arrays into one, or split one into several."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import UNKNOWN, Rule, Slots, with_axis
from mxjax.ops.joining import concat_shapes, cut, split_bounds, stack_shapes
from mxjax.ops.numpy.reshaping import with_rank
from mxjax.ops.reshaping import size_of

operator = family(amp="widest")

Layout = Callable[[Shape], tuple[Shape, int]]
"""From an input's shape, the shape in which it is joined, and the axis along which."""

LAYOUTS: dict[str, Layout] = {
    "flat": lambda shape: ((size_of(shape),), 0),
    "vstack": lambda shape: (with_rank(shape, 2), 0),
    "hstack": lambda shape: (with_rank(shape, 1), int(len(shape) > 1)),
    "column_stack": lambda shape: (shape if len(shape) > 1 else (size_of(shape), 1), 1),
    "dstack": lambda shape: (with_rank(shape, 3), 2),
}


def _join(layout: Layout, data: Sequence[Array]) -> Array:
    return jnp.concatenate([x.reshape(layout(x.shape)[0]) for x in data], layout(data[0].shape)[1])


def _joined(layout: Layout) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        require(len(inputs) > 0, "needs at least one input")
        if None not in inputs.values:
            shapes, axes = zip(*map(layout, inputs))
            concat_shapes(Slots(inputs.names, shapes), outputs, {"dim": axes[0]})

    return rule


def _concatenate_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["axis"] is None:
        _joined(LAYOUTS["flat"])(inputs, outputs, settings)
    else:
        concat_shapes(inputs, outputs, {"dim": settings["axis"]})


@operator(
    "_npi_concatenate",
    count="num_args",
    joins=True,
    outputs=("out",),
    shapes=_concatenate_shapes,
    axis_attribute="axis",
)
def np_concatenate(*data: Array, axis: int | None = 0) -> Array:
    """Join arrays along an axis that they have.

    Args:
        *data: Arrays of one dtype, whose shapes differ only along `axis`.
        axis: The axis to join along. With None, each array is flattened first, and may have any shape.

    Returns:
        An array whose length along `axis` is the sum of theirs.

    Examples:
        >>> ops.np_concatenate(jnp.ones((1, 2)), jnp.ones((3, 2))).shape
        (4, 2)
    """
    return _join(LAYOUTS["flat"], data) if axis is None else jnp.concatenate(data, axis)


@operator("_npi_stack", count="num_args", joins=True, shapes=stack_shapes)
def np_stack(*data: Array, axis: int = 0) -> Array:
    """Join arrays along a new axis.

    Args:
        *data: Arrays of one shape and dtype.
        axis: The new axis's position in the result.

    Returns:
        An array with one more axis, whose length is the number of arrays.
    """
    return jnp.stack(data, axis)


@operator("_npi_vstack", count="num_args", joins=True, shapes=_joined(LAYOUTS["vstack"]))
def np_vstack(*data: Array) -> Array:
    """Join arrays along the first axis.

    Args:
        *data: Arrays of one dtype that agree in their other axes. A vector is a row, of shape (1, n).

    Returns:
        An array of two or more axes, with the rows of all.
    """
    return _join(LAYOUTS["vstack"], data)


@operator("_npi_hstack", count="num_args", joins=True, outputs=("out",), shapes=_joined(LAYOUTS["hstack"]))
def np_hstack(*data: Array, dim: int = 1) -> Array:
    """Join arrays along the second axis, or vectors end to end.

    Args:
        *data: Arrays of one dtype that agree in their other axes. A 0-d array is a vector of one element.
        dim: Has no effect, as in MXNet.

    Returns:
        An array whose length along that axis is the sum of theirs.
    """
    return _join(LAYOUTS["hstack"], data)


@operator("_npi_column_stack", count="num_args", joins=True, shapes=_joined(LAYOUTS["column_stack"]))
def np_column_stack(*data: Array) -> Array:
    """Join arrays along the second axis, with vectors as columns.

    Args:
        *data: Arrays of one dtype that agree in their other axes. A vector counts as of shape (n, 1).

    Returns:
        An array of two or more axes, with the columns of all.
    """
    return _join(LAYOUTS["column_stack"], data)


@operator("_npi_dstack", count="num_args", joins=True, outputs=("out",), shapes=_joined(LAYOUTS["dstack"]))
def np_dstack(*data: Array, dim: int = 1) -> Array:
    """Join arrays along the third axis.

    Args:
        *data: Arrays of one dtype that agree in their other axes. A matrix counts as of shape (m, n, 1), and
            a vector as (1, n, 1).
        dim: Has no effect, as in MXNet.

    Returns:
        An array of three or more axes, whose third length is the sum of theirs.
    """
    return _join(LAYOUTS["dstack"], data)


def _splitting(axis_of_rank: Callable[[int], int]) -> dict[str, Any]:
    def shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        if (shape := inputs[0]) is None or settings["squeeze_axis"]:
            return
        axis = normalize_axis(axis_of_rank(len(shape)), len(shape))
        if shape[axis] != UNKNOWN:
            bounds = split_bounds(shape[axis], settings["indices"], settings["sections"])
            for i, (start, stop) in enumerate(itertools.pairwise(bounds)):
                outputs[i] = with_axis(shape, axis, stop - start)

    return {"shapes": shapes, "outputs": lambda settings: settings["sections"] or len(settings["indices"])}


def _split(data: Array, axis: int, indices: Shape, sections: int, squeeze_axis: bool) -> tuple[Array, ...]:
    axis = normalize_axis(axis, data.ndim)
    return cut(data, split_bounds(data.shape[axis], indices, sections), axis, squeeze_axis)


@operator("_npi_hsplit", **_splitting(lambda rank: int(rank > 1)))
def np_hsplit(
    data: Array, *, indices: Shape, axis: int = 1, squeeze_axis: bool = False, sections: int = 0
) -> tuple[Array, ...]:
    """Split an array along its second axis, or a vector along its only one.

    Args:
        data: An array of one or more axes.
        indices: Where each piece starts. Unlike NumPy's, they begin with 0. Unused if `sections` is positive.
        axis: Has no effect, as in MXNet.
        squeeze_axis: Whether to remove the split axis, along which each piece must then have length 1.
        sections: The number of pieces, or 0 to use `indices`. If it does not divide the length, the first
            pieces are longer by one.

    Returns:
        The pieces, in order, each with the other axes of `data`.
    """
    return _split(data, int(data.ndim > 1), indices, sections, squeeze_axis)


@operator("_npi_dsplit", **_splitting(lambda rank: 2))
def np_dsplit(
    data: Array, *, indices: Shape, axis: int = 1, squeeze_axis: bool = False, sections: int = 0
) -> tuple[Array, ...]:
    """Split an array along its third axis.

    Args:
        data: An array of three or more axes.
        indices: Where each piece starts. Unlike NumPy's, they begin with 0. Unused if `sections` is positive.
        axis: Has no effect, as in MXNet.
        squeeze_axis: Whether to remove the split axis, along which each piece must then have length 1.
        sections: The number of pieces, or 0 to use `indices`. If it does not divide the length, the first
            pieces are longer by one.

    Returns:
        The pieces, in order, each with the other axes of `data`.
    """
    return _split(data, 2, indices, sections, squeeze_axis)

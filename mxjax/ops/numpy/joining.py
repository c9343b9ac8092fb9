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
    """Join arrays along `axis`, or with None after flattening each."""
    return _join(LAYOUTS["flat"], data) if axis is None else jnp.concatenate(data, axis)


@operator("_npi_stack", count="num_args", joins=True, shapes=stack_shapes)
def np_stack(*data: Array, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    return jnp.stack(data, axis)


@operator("_npi_vstack", count="num_args", joins=True, shapes=_joined(LAYOUTS["vstack"]))
def np_vstack(*data: Array) -> Array:
    """Join arrays along the first axis. A vector is a row."""
    return _join(LAYOUTS["vstack"], data)


@operator("_npi_hstack", count="num_args", joins=True, outputs=("out",), shapes=_joined(LAYOUTS["hstack"]))
def np_hstack(*data: Array, dim: int = 1) -> Array:
    """Join arrays along the second axis, or vectors end to end. `dim` has no effect, as in MXNet."""
    return _join(LAYOUTS["hstack"], data)


@operator("_npi_column_stack", count="num_args", joins=True, shapes=_joined(LAYOUTS["column_stack"]))
def np_column_stack(*data: Array) -> Array:
    """Join arrays along the second axis. A vector is a column."""
    return _join(LAYOUTS["column_stack"], data)


@operator("_npi_dstack", count="num_args", joins=True, outputs=("out",), shapes=_joined(LAYOUTS["dstack"]))
def np_dstack(*data: Array, dim: int = 1) -> Array:
    """Join arrays along the third axis, which a matrix or a row gains. `dim` has no effect, as in MXNet."""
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
    """Compute `split_v2` along the second axis, or along a vector. `axis` has no effect, as in MXNet."""
    return _split(data, int(data.ndim > 1), indices, sections, squeeze_axis)


@operator("_npi_dsplit", **_splitting(lambda rank: 2))
def np_dsplit(
    data: Array, *, indices: Shape, axis: int = 1, squeeze_axis: bool = False, sections: int = 0
) -> tuple[Array, ...]:
    """Compute `split_v2` along the third axis. `axis` has no effect."""
    return _split(data, 2, indices, sections, squeeze_axis)

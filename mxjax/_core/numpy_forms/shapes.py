"""NumPy forms that only move elements: reshaping, slicing, joining, splitting and enlarging."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape, normalize_axis
from mxjax._core.errors import require
from mxjax._core.numpy_forms.common import (
    Array,
    Result,
    cached,
    filled,
    number,
    numbers_or_bools,
    passes,
    phantom,
    same_gradient,
    unbroadcast,
)
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops import enlarging, slicing
from mxjax.ops.joining import split_bounds
from mxjax.ops.permuting import permutation

_ALL = slice(None)
Region = tuple[Any, ...]


def along(axis: int, part: Any) -> Region:
    """The index that takes `part` of one axis."""
    return (..., part, *(_ALL,) * (-1 - axis)) if axis < 0 else (*(_ALL,) * axis, part, ...)


def _register(definition: Any, plan: Callable[..., Any], move: Callable[[Array, Any], Result]) -> None:
    """Register `move(data, plan(*shapes, **settings))`. A second input only lends its shape."""
    plan = cached(plan)

    def form(x: Array, **settings: Any) -> Result:
        return move(x, plan(x.shape, **settings))

    def form_like(x: Array, like: Array, **settings: Any) -> Result:
        outputs, pullback = move(x, plan(x.shape, like.shape, **settings))
        assert pullback
        return outputs, lambda needed, g: (*pullback(needed[:1], g), None)

    is_valid = passes(plan)
    numpy_form(definition, when=lambda settings, inputs: inputs[0].shape and is_valid(settings, inputs))(
        form if len(definition.operator.declared_inputs) == 1 else form_like
    )


def _reshape(x: Array, target: Shape) -> Result:
    shape = x.shape
    return (x.reshape(target),), lambda needed, g: (g.reshape(shape),)


def _result_shape(definition: Any) -> Callable[..., Shape]:
    body = definition.operator.function
    return lambda *shapes, **settings: body(*map(phantom, shapes), **settings).shape


for _definition in (ops.reshape, ops.reshape_like, ops.flatten, ops.expand_dims, ops.squeeze):
    _register(_definition, _result_shape(_definition), _reshape)


@cached
def _orders(axes: Shape, rank: int) -> tuple[Sequence[int], Sequence[int]]:
    order = permutation(axes, rank)
    return order, [order.index(axis) for axis in range(rank)]


@numpy_form(ops.transpose, when=passes(lambda shape, axes: _orders(axes, len(shape))))
def _transpose(x: Array, *, axes: Shape) -> Result:
    order, inverse = _orders(axes, x.ndim)
    return (x.transpose(order),), lambda needed, g: (g.transpose(inverse),)


@numpy_form(ops.swap_axis)
def _swap_axis(x: Array, *, dim1: int, dim2: int) -> Result:
    return (x.swapaxes(dim1, dim2),), lambda needed, g: (g.swapaxes(dim1, dim2),)


def _reversed_region(shape: Shape, axis: Shape) -> Region:
    axes = [normalize_axis(i, len(shape)) for i in axis]
    return tuple(slice(None, None, (-1) ** axes.count(i)) for i in range(len(shape)))


_register(ops.reverse, _reversed_region, lambda x, region: ((x[region],), lambda needed, g: (g[region],)))


def _slice(x: Array, region: Region) -> Result:
    shape = x.shape

    def pullback(needed: Any, g: Array) -> Any:
        gradient = np.zeros(shape, g.dtype)
        gradient[region] = g
        return (gradient,)

    return (x[region],), pullback


def _axis_region(shape: Shape, axis: int, begin: int, end: int | None) -> Region:
    return along(axis, slice(*slicing.axis_bounds(shape[axis], begin, end)))


_register(ops.slice, lambda shape, **bounds: slicing.region(len(shape), **bounds), _slice)
_register(ops.slice_axis, _axis_region, _slice)
_register(
    ops.slice_like,
    lambda shape, like, axes: tuple(map(slice, slicing.slice_like_shape(shape, like, axes))),
    _slice,
)


def _assigned(x: Array, region: Region, values: Any) -> Array:
    result = x.copy()
    result[region] = values
    return result


@numpy_form(ops.slice_assign, when=numbers_or_bools)
def _slice_assign(x: Array, values: Array, **bounds: Any) -> Result:
    region = slicing.region(x.ndim, **bounds)
    return (_assigned(x, region, values),), lambda needed, g: (
        _assigned(g, region, 0) if needed[0] else None,
        g[region],
    )


_has_region = passes(lambda shape, scalar, **bounds: slicing.region(len(shape), **bounds))


@numpy_form(ops.slice_assign_scalar, when=lambda *call: numbers_or_bools(*call) and _has_region(*call))
def _slice_assign_scalar(x: Array, *, scalar: float, **bounds: Any) -> Result:
    region = slicing.region(x.ndim, **bounds)
    return (_assigned(x, region, number(scalar, x.dtype)),), lambda needed, g: (_assigned(g, region, 0),)


def _pieces(x: Array, bounds: Any, axis: int) -> list[Array]:
    before = (_ALL,) * (axis % x.ndim)
    return [x[(*before, slice(start, stop))] for start, stop in itertools.pairwise(bounds)]


def _unstacked(x: Array, axis: int) -> list[Array]:
    axis %= x.ndim
    return list(x.transpose(axis, *range(axis), *range(axis + 1, x.ndim)) if axis else x)


def _stacked(arrays: Sequence[Array], axis: int) -> Array:
    x = np.array(arrays)
    axis %= x.ndim
    return x.transpose(*range(1, axis + 1), 0, *range(axis + 1, x.ndim)) if axis else x


@numpy_form(ops.concat, ops.rnn_param_concat)
def _concat(*arrays: Array, dim: int) -> Result:
    lengths = [x.shape[dim] for x in arrays]
    return (np.concatenate(arrays, dim),), lambda needed, g: _pieces(
        g, itertools.accumulate(lengths, initial=0), dim
    )


@numpy_form(ops.stack, when=lambda settings, inputs: inputs[0].shape)
def _stack(*arrays: Array, axis: int) -> Result:
    return (_stacked(arrays, axis),), lambda needed, g: _unstacked(g, axis)


def _split(x: Array, bounds: Sequence[int], axis: int, squeeze_axis: bool) -> Result:
    if squeeze_axis:
        return _unstacked(x, axis), lambda needed, *cotangents: (_stacked(cotangents, axis),)
    return _pieces(x, bounds, axis), lambda needed, *cotangents: (np.concatenate(cotangents, axis),)


def _can_split(settings: Settings, inputs: Sequence[Any]) -> bool:
    return len(inputs[0].shape) > settings["squeeze_axis"] and 0 not in inputs[0].shape


@numpy_form(ops.slice_channel, when=_can_split)
def _slice_channel(x: Array, *, num_outputs: int, axis: int, squeeze_axis: bool) -> Result:
    length = x.shape[axis]
    return _split(x, range(0, length + 1, length // num_outputs), axis, squeeze_axis)


@cached
def _bounds(shape: Shape, indices: Shape, axis: int, squeeze_axis: bool, sections: int) -> Sequence[int]:
    length = shape[normalize_axis(axis, len(shape))]
    bounds = split_bounds(length, indices, sections)
    require(not squeeze_axis or bounds == list(range(length + 1)), "squeeze_axis needs pieces of length 1")
    return bounds


@numpy_form(ops.split_v2, when=lambda *call: _can_split(*call) and passes(_bounds)(*call))
def _split_v2(x: Array, **settings: Any) -> Result:
    return _split(x, _bounds(x.shape, **settings), settings["axis"], settings["squeeze_axis"])


def _broadcast(x: Array, target: Shape) -> Result:
    shape = x.shape
    if shape == target:
        return (x,), same_gradient
    return (filled(target, x, x.dtype),), lambda needed, g: (unbroadcast(g, shape),)


_register(ops.broadcast_to, enlarging.broadcast_to_shape, _broadcast)
_register(ops.broadcast_axis, enlarging.broadcast_axis_shape, _broadcast)
_register(ops.broadcast_like, enlarging.broadcast_like_shape, _broadcast)


@numpy_form(ops.tile, when=lambda settings, inputs: inputs[0].shape and min(settings["reps"], default=1) > 0)
def _tile(x: Array, *, reps: Shape) -> Result:
    shape = x.shape
    pairs = list(itertools.zip_longest(reps[::-1], shape[::-1], fillvalue=1))[::-1]
    spread = tuple(itertools.chain(*pairs))
    single = tuple(itertools.chain(*[(1, length) for _, length in pairs]))
    y = filled(spread, x.reshape(single), x.dtype).reshape([count * length for count, length in pairs])
    return (y,), lambda needed, g: (unbroadcast(g.reshape(spread), single).reshape(shape),)


@numpy_form(ops.repeat, when=lambda settings, inputs: inputs[0].shape and settings["repeats"] > 0)
def _repeat(x: Array, *, repeats: int, axis: int | None) -> Result:
    shape = x.shape
    cut = x.ndim if axis is None else axis % x.ndim + 1
    return (x.repeat(repeats, axis),), lambda needed, g: (
        unbroadcast(g.reshape(*shape[:cut], repeats, *shape[cut:]), (*shape[:cut], 1, *shape[cut:])).reshape(
            shape
        ),
    )


def _can_pad(settings: Settings, inputs: Sequence[Any]) -> bool:
    widths, shape = settings["pad_width"], inputs[0].shape
    fits = settings["mode"] != "reflect" or all(width < shape[i // 2] for i, width in enumerate(widths))
    return fits and min(widths) >= 0 and 0 not in shape and numbers_or_bools(settings, inputs)


@numpy_form(ops.pad, when=_can_pad)
def _pad(x: Array, *, mode: str, pad_width: Shape, constant_value: float) -> Result:
    axes = list(zip(pad_width[::2], x.shape, pad_width[1::2]))
    inside = tuple([slice(before, before + length) for before, length, _ in axes])
    y = np.empty([sum(axis) for axis in axes], x.dtype)
    if mode == "constant":
        y[...] = number(constant_value, x.dtype)
        y[inside] = x
        return (y,), lambda needed, g: (g[inside],)
    y[inside] = x
    copies = []
    for axis, (before, length, after) in enumerate(axes):
        for edge, outward, width in ((before, -1, before), (before + length - 1, 1, after)):
            for offset in range(outward, outward * (width + 1), outward):
                source = edge - offset if mode == "reflect" else edge
                copies.append((along(axis, edge + offset), along(axis, source)))
    for border, origin in copies:
        y[border] = y[origin]

    def pullback(needed: Any, g: Array) -> Any:
        g = g.copy()
        for border, origin in reversed(copies):
            g[origin] += g[border]
        return (g[inside],)

    return (y,), pullback

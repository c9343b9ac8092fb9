"""Equivalents of a convolution that XLA's CPU back end runs faster, and the choice among them.

Each is split into the work on the weight alone and the rest, so that a graph pass can do the first once.
"""

import functools
import itertools
import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from mxjax.ops.attributes import Array, Shape
from mxjax.ops.common import precision
from mxjax.ops.kernels import winograd
from mxjax.ops.kernels.depthwise import depthwise
from mxjax.ops.kernels.linear import has_few_rows, weight_first
from mxjax.ops.kernels.plain import Convolution, plain, ungrouped
from mxjax.ops.kernels.shifts import MOST_SHIFTS, pad_size, shifted
from mxjax.ops.windows import Window

GROUP_WIDTH = 32
"""Narrower groups are merged up to this many channels: the wasted products cost less than small ones."""
WINOGRAD_POSITIONS, WINOGRAD_CHANNELS = 700, 64
"""The least for which the saved multiplications outweigh the transforms and the larger weight."""
PATCH_POSITIONS = 256
"""Up to this many positions, copying out the patches for one product beats XLA's convolution."""
PLANE_ITEMS = 32
"""The most items in a window, over all channels, for `_from_planes`."""


class Form(NamedTuple):
    """A way to convolve: `compute(data, arrange(weight))`."""

    arrange: Callable[[Array], Any]
    compute: Callable[[Array, Any], Array]


@functools.lru_cache(maxsize=1024)
def cpu_form(convolution: Convolution, sample: Shape, filters: int, batch: int | None = None) -> Form:
    """The fastest form for samples of this shape. Equal arguments give the same functions.

    Give `batch` only for prediction with a weight that is arranged once. It allows forms that are
    costly to arrange or to differentiate. The form stays right for any batch.
    """
    arrange, compute = _choose(convolution, sample, filters, batch)

    def widened(data: Array, weight: Any) -> Array:
        return compute(_native(data), weight).astype(data.dtype)

    return Form(jax.jit(lambda weight: arrange(_native(weight)), inline=True), jax.jit(widened, inline=True))


def _native(array: Array) -> Array:
    """Processors compute in at least float32."""
    return array.astype(jnp.promote_types(array.dtype, jnp.float32))


def _choose(convolution: Convolution, sample: Shape, filters: int, batch: int | None) -> Form:
    window, groups, channels = convolution.window, convolution.groups, sample[-1]
    if convolution.adj is not None:
        if max(window.dilate) == 1:
            return _by_phases(convolution, sample, filters, batch)
    elif groups == 1:
        return _for_one_group(window, sample, filters, batch)
    elif groups < channels:
        return _by_groups(convolution, sample, filters)
    elif math.prod(window.kernel) <= MOST_SHIFTS:
        return Form(jnp.asarray, functools.partial(depthwise, window=window))
    return Form(jnp.asarray, functools.partial(plain, convolution=convolution))


def _for_one_group(window: Window, sample: Shape, filters: int, batch: int | None) -> Form:
    items, channels = math.prod(window.kernel), sample[-1]

    def as_matrix(weight: Array) -> Array:
        return weight.reshape(items * channels, filters)

    if batch is not None:
        positions = batch * math.prod(window.positions(sample[:-1]))
        if (
            (window.kernel, window.stride, window.dilate) == ((3, 3), (1, 1), (1, 1))
            and positions >= WINOGRAD_POSITIONS
            and min(channels, filters) >= WINOGRAD_CHANNELS
            and min(sample[:-1]) >= 7
        ):
            return Form(winograd.arrange, functools.partial(winograd.compute, pad=window.pad))
        if has_few_rows(positions, filters) and (items == 1 or (items <= 9 and positions <= PATCH_POSITIONS)):
            return Form(
                lambda w: as_matrix(w).T,
                functools.partial(_from_patches, window=window, product=weight_first),
            )
        if 1 < items <= PLANE_ITEMS // channels and channels <= 4:
            return Form(as_matrix, functools.partial(_from_planes, window=window))
    if items == 1:
        return Form(as_matrix, functools.partial(_from_patches, window=window, product=_dot))
    return Form(jnp.asarray, lambda data, weight: ungrouped(data, weight, window))


def _dot(rows: Array, matrix: Array) -> Array:
    return jnp.dot(rows, matrix, precision=precision())


def _from_patches(
    data: Array, matrix: Array, window: Window, product: Callable[[Array, Array], Array]
) -> Array:
    """One 2-D product of each window's items with the weight."""
    patches = jnp.concatenate(shifted(data, window, window.positions(data.shape[1:-1])), axis=-1)
    output = product(patches.reshape(math.prod(patches.shape[:-1]), patches.shape[-1]), matrix)
    return output.reshape(*patches.shape[:-1], output.shape[1])


def _from_planes(data: Array, matrix: Array, window: Window) -> Array:
    """The same with the positions last, which vectorises when there are few channels, as in an image."""
    positions = window.positions(data.shape[1:-1])
    planes = jnp.pad(jnp.moveaxis(data, -1, 0), [(0, 0), (0, 0), *((p, p) for p in window.pad)])
    for axis in range(-1, -window.rank - 1, -1):
        stride, starts = window.stride[axis], range(0, window.extent[axis], window.dilate[axis])
        span = (positions[axis] - 1) * stride + 1
        planes = jnp.stack(
            [lax.slice_in_dim(planes, i, i + span, stride, planes.ndim + axis) for i in starts]
        )
    output = _dot(planes.reshape(len(matrix), -1).T, matrix)
    return output.reshape(data.shape[0], *positions, matrix.shape[1])


def _by_groups(convolution: Convolution, sample: Shape, filters: int) -> Form:
    """Ordinary convolutions on slices of the channels, whose gradients are fast too."""
    window, groups = convolution.window, convolution.groups
    width = sample[-1] // groups
    merged = max(m for m in range(1, groups + 1) if groups % m == 0 and (m == 1 or m * width <= GROUP_WIDTH))
    count = groups // merged
    part = _for_one_group(window, (*sample[:-1], merged * width), filters // count, None)

    def arrange(weight: Array) -> list[Any]:
        blocks = weight.reshape(*window.kernel, 1, width, count, merged, filters // groups)
        diagonal = jnp.eye(merged, dtype=bool).reshape((1,) * window.rank + (merged, 1, 1, merged, 1))
        blocks = jnp.where(diagonal, blocks, 0).reshape(
            *window.kernel, merged * width, count, filters // count
        )
        return part_weights(jnp.moveaxis(blocks, -2, 0))

    part_weights = jax.vmap(part.arrange)

    def compute(data: Array, weights: Array) -> Array:
        slices = jnp.moveaxis(data.reshape(*data.shape[:-1], count, merged * width), -2, 0)
        if count > 1 and int(os.environ.get("GM", 0)):
            outputs = lax.map(lambda pair: part.compute(*pair), (slices, weights))
            return jnp.moveaxis(outputs, 0, -2).reshape(*outputs.shape[1:-1], filters)
        parts = zip(jnp.split(data, count, axis=-1), jnp.unstack(weights))
        return jnp.concatenate([part.compute(*pair) for pair in parts], axis=-1)

    return Form(arrange, compute)


def _by_phases(convolution: Convolution, sample: Shape, filters: int, batch: int | None) -> Form:
    """A transposed convolution that multiplies no inserted zeros.

    Each phase of the stride is an ordinary convolution with every stride-th kernel item. One
    convolution computes all phases as channels, and they are then interleaved.
    """
    window, groups, adj = convolution.window, convolution.groups, convolution.adj or ()
    rank, stride = window.rank, window.stride
    kernel = tuple(-(-k // s) for k, s in zip(window.kernel, stride))
    inner = Window.of(kernel, pad=tuple(k - 1 for k in kernel))
    part = _choose(Convolution(inner, groups), sample, filters * math.prod(stride), batch)
    phase_axes = range(1, 2 * rank, 2)

    def arrange(weight: Array) -> Any:
        front = [(k * s - whole, 0) for k, s, whole in zip(kernel, stride, window.kernel)]
        dealt = jnp.pad(weight, [*front, (0, 0), (0, 0)]).reshape(
            *itertools.chain(*zip(kernel, stride)), weight.shape[-2], groups, filters // groups
        )
        dealt = jnp.moveaxis(jnp.flip(dealt, phase_axes), phase_axes, range(-rank - 1, -1))
        return part.arrange(dealt.reshape(*kernel, weight.shape[-2], -1))

    def compute(data: Array, weight: Any) -> Array:
        phases = part.compute(data, weight)
        samples, *blocks, _ = phases.shape
        phases = phases.reshape(samples, *blocks, groups, *stride, filters // groups)
        woven = jnp.moveaxis(phases, range(-rank - 1, -1), [axis + 1 for axis in phase_axes])
        woven = woven.reshape(samples, *(b * s for b, s in zip(blocks, stride)), filters)
        axes = zip(kernel, stride, window.kernel, window.pad, adj)
        return pad_size(woven, [(-p, whole - k * s - p + a) for k, s, whole, p, a in axes])

    return Form(arrange, compute)

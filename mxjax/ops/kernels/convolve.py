"""Convolution of (batch, *size, channels) data with a (*kernel, channels / groups, filters) weight.

Accelerators get one plain convolution. For the CPU, `cpu_form` picks an equivalent that XLA runs
faster, split into the work on the weight alone and the rest, so that a graph pass can do the first once.
"""

import functools
import itertools
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from mxjax.ops.attributes import Array, Shape
from mxjax.ops.common import precision
from mxjax.ops.kernels.depthwise import depthwise
from mxjax.ops.kernels.shifts import MOST_SHIFTS, pad_size, shifted
from mxjax.ops.windows import Window

E = lambda k, d: int(os.environ.get(k, d))
_GROUP_WIDTH = E("GW", 32)
"""Narrower groups are merged up to this many channels: the wasted products cost less than small ones."""


@dataclass(frozen=True)
class Convolution:
    """All that is static about a convolution. With `adj` it is transposed, and its weight already flipped."""

    window: Window
    groups: int
    adj: Shape | None = None


class Form(NamedTuple):
    """A way to convolve: `compute(data, arrange(weight))`."""

    arrange: Callable[[Array], Array]
    compute: Callable[[Array, Array], Array]


@functools.partial(jax.jit, static_argnums=2, inline=True)
def convolve(data: Array, weight: Array, convolution: Convolution) -> Array:
    def on_cpu(data: Array, weight: Array) -> Array:
        form = cpu_form(convolution, data.shape[1:], weight.shape[-1])
        return form.compute(data, form.arrange(weight))

    return lax.platform_dependent(
        data, weight, cpu=on_cpu, default=functools.partial(plain, convolution=convolution)
    )


def plain(data: Array, weight: Array, convolution: Convolution) -> Array:
    """XLA's own convolution."""
    window, adj = convolution.window, convolution.adj
    axes, ones = "DHW"[-window.rank :], (1,) * window.rank
    if adj is None:
        stride, spread, edges = window.stride, ones, [(p, p) for p in window.pad]
    else:
        stride, spread = ones, window.stride
        edges = [(e - 1 - p, e - 1 - p + a) for e, p, a in zip(window.extent, window.pad, adj)]
    layouts = (f"N{axes}C", f"{axes}IO", f"N{axes}C")
    return lax.conv_general_dilated(
        data, weight, stride, edges, spread, window.dilate, layouts, convolution.groups, precision=precision()
    )


@functools.lru_cache(maxsize=1024)
def cpu_form(convolution: Convolution, sample: Shape, filters: int) -> Form:
    """The fastest form for one sample of this shape. Equal arguments give the same functions."""
    arrange, compute = _choose(convolution, sample, filters)

    def widened(data: Array, weight: Array) -> Array:
        return compute(_native(data), weight).astype(data.dtype)

    return Form(lambda weight: arrange(_native(weight)), jax.jit(widened, inline=True))


def _native(array: Array) -> Array:
    """Processors compute in at least float32."""
    return array.astype(jnp.promote_types(array.dtype, jnp.float32))


def _as_it_is(weight: Array) -> Array:
    return weight


def _choose(convolution: Convolution, sample: Shape, filters: int) -> Form:
    window, groups, channels = convolution.window, convolution.groups, sample[-1]
    items = math.prod(window.kernel)
    if convolution.adj is not None:
        if max(window.dilate) == 1:
            return _by_phases(convolution, sample, filters)
    elif groups == channels > 1 and items <= MOST_SHIFTS:
        return Form(_as_it_is, functools.partial(depthwise, window=window))
    elif groups > 1 and channels // groups > 1:
        return _by_groups(convolution, sample, filters)
    elif groups == 1 and (
        items == 1 or (math.prod(window.positions(sample[:-1])) <= E("I2C", 0) and items <= 27)
    ):
        return Form(lambda weight: weight.reshape(-1, filters), functools.partial(_as_product, window=window))
    return Form(_as_it_is, functools.partial(plain, convolution=convolution))


def _as_product(data: Array, matrix: Array, window: Window) -> Array:
    """One 2-D product of each window's items with the weight."""
    patches = jnp.concatenate(shifted(data, window, window.positions(data.shape[1:-1])), axis=-1)
    product = jnp.dot(patches.reshape(-1, patches.shape[-1]), matrix, precision=precision())
    return product.reshape(*patches.shape[:-1], matrix.shape[1])


def _by_groups(convolution: Convolution, sample: Shape, filters: int) -> Form:
    """Ordinary convolutions on slices of the channels, whose gradients are fast too."""
    window, groups = convolution.window, convolution.groups
    width = sample[-1] // groups
    merged = max(m for m in range(1, groups + 1) if groups % m == 0 and (m == 1 or m * width <= _GROUP_WIDTH))
    count = groups // merged
    part = _choose(Convolution(window, 1), (*sample[:-1], merged * width), filters // count)

    def arrange(weight: Array) -> Array:
        blocks = weight.reshape(*window.kernel, 1, width, count, merged, filters // groups)
        diagonal = jnp.eye(merged, dtype=bool).reshape((1,) * window.rank + (merged, 1, 1, merged, 1))
        blocks = jnp.where(diagonal, blocks, 0).reshape(
            *window.kernel, merged * width, count, filters // count
        )
        return tuple(part.arrange(block) for block in jnp.unstack(blocks, axis=-2))

    def compute(data: Array, weights: Array) -> Array:
        parts = zip(jnp.split(data, count, axis=-1), weights)
        return jnp.concatenate([part.compute(*pair) for pair in parts], axis=-1)

    return Form(arrange, compute)


def _by_phases(convolution: Convolution, sample: Shape, filters: int) -> Form:
    """A transposed convolution that multiplies no inserted zeros.

    Each phase of the stride is an ordinary convolution with every stride-th kernel item. One
    convolution computes all phases as channels, and they are then interleaved.
    """
    window, groups, adj = convolution.window, convolution.groups, convolution.adj or ()
    rank, stride = window.rank, window.stride
    kernel = tuple(-(-k // s) for k, s in zip(window.kernel, stride))
    inner = Window.of(kernel, pad=tuple(k - 1 for k in kernel))
    part = _choose(Convolution(inner, groups), sample, filters * math.prod(stride))
    phase_axes = range(1, 2 * rank, 2)

    def arrange(weight: Array) -> Array:
        front = [(k * s - whole, 0) for k, s, whole in zip(kernel, stride, window.kernel)]
        dealt = jnp.pad(weight, [*front, (0, 0), (0, 0)]).reshape(
            *itertools.chain(*zip(kernel, stride)), weight.shape[-2], groups, filters // groups
        )
        dealt = jnp.moveaxis(jnp.flip(dealt, phase_axes), phase_axes, range(-rank - 1, -1))
        return part.arrange(dealt.reshape(*kernel, weight.shape[-2], -1))

    def compute(data: Array, weight: Array) -> Array:
        phases = part.compute(data, weight)
        batch, *blocks, _ = phases.shape
        phases = phases.reshape(batch, *blocks, groups, *stride, filters // groups)
        woven = jnp.moveaxis(phases, range(-rank - 1, -1), [axis + 1 for axis in phase_axes])
        woven = woven.reshape(batch, *(b * s for b, s in zip(blocks, stride)), filters)
        axes = zip(kernel, stride, window.kernel, window.pad, adj)
        return pad_size(woven, [(-p, whole - k * s - p + a) for k, s, whole, p, a in axes])

    return Form(arrange, compute)

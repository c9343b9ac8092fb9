"""Equivalents of a convolution that XLA's CPU back end runs faster, and the choice among them.

Each is split into the work on the weight alone and the rest, so that a graph pass can do the first once.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, wide_float
from mxjax._core.kernels import winograd
from mxjax._core.kernels.depthwise import depthwise
from mxjax._core.kernels.linear import has_few_rows, weight_first
from mxjax._core.kernels.nonfinite import with_fallback
from mxjax._core.kernels.patches import from_patches, from_planes, from_terms, tall_dot, ungrouped
from mxjax._core.kernels.plain import Convolution, plain
from mxjax._core.kernels.shifts import MOST_SHIFTS, pad_size, shifted
from mxjax._core.kernels.windows import Window

GROUP_WIDTH = 32
"""Narrower groups are merged up to this many channels: the wasted products cost less than small ones."""
PLANE_ITEMS = 32
"""The most items in a window, over all channels, for `from_planes`."""
LANES = 16
"""The float32 values in a wide vector register."""


class Form(NamedTuple):
    """A way to convolve: `compute(data, arrange(weight))`."""

    arrange: Callable[[Array], Any]
    compute: Callable[[Array, Any], Any]


@functools.lru_cache(maxsize=1024)
def cpu_form(convolution: Convolution, sample: Shape, filters: int, batch: int | None = None) -> Form:
    """The fastest form for samples of this shape. Equal arguments give the same functions.

    Give `batch` only for prediction with a weight that is arranged once. It allows forms that are
    costly to arrange or to differentiate. The form stays right for any batch.
    """
    arrange, compute = _choose(convolution, sample, filters, batch)
    return _jitted(arrange, lambda data, weight: compute(_native(data), weight).astype(data.dtype))


@functools.lru_cache(maxsize=1024)
def form_with_check(convolution: Convolution, sample: Shape, filters: int, batch: int) -> Form | None:
    """Winograd's form for prediction, if it pays. It also gives a sum that the caller must find finite.

    Unlike a fallback inside the program, that lets XLA fuse the output with the steps that follow.
    """
    is_ordinary = convolution.adj is None and convolution.groups == 1
    if not (tiling := is_ordinary and winograd.for_prediction(convolution.window, (batch, *sample), filters)):
        return None

    def compute(data: Array, weight: Array) -> tuple[Array, Array]:
        output, check = tiling.compute_and_check(_native(data), weight)
        return output.astype(data.dtype), check

    return _jitted(tiling.arrange, compute)


def _jitted(arrange: Callable[[Array], Any], compute: Callable[[Array, Any], Any]) -> Form:
    return Form(jax.jit(lambda weight: arrange(_native(weight)), inline=True), jax.jit(compute, inline=True))


def _native(array: Array) -> Array:
    """Processors compute in at least float32."""
    return array.astype(wide_float(array.dtype))


def _with_fallback(form: Form, convolution: Convolution) -> Form:
    """For a form that would spread NaN and infinity beyond their group or the kernel's reach."""
    exact = functools.partial(plain, convolution=convolution)

    def compute(data: Array, weights: tuple[Any, Array]) -> Array:
        return with_fallback(lambda x: form.compute(x, weights[0]), exact, data, weights[1])

    return Form(lambda weight: (form.arrange(weight), weight), compute)


def _choose(convolution: Convolution, sample: Shape, filters: int, batch: int | None) -> Form:
    window, groups, channels = convolution.window, convolution.groups, sample[-1]
    if convolution.adj is not None:
        if max(window.dilate) == 1:
            return _by_phases(convolution, sample, filters, batch)
    elif groups == 1 and window.rank == 3 and math.prod(window.kernel) > 1:
        return _by_slices(window, sample, filters, batch)
    elif groups == 1:
        return _for_one_group(window, sample, filters, batch)
    elif groups < channels:
        return _by_groups(convolution, sample, filters, batch is not None)
    elif math.prod(window.kernel) <= MOST_SHIFTS:
        return Form(jnp.asarray, functools.partial(depthwise, window=window))
    return Form(jnp.asarray, functools.partial(plain, convolution=convolution))


def _for_one_group(window: Window, sample: Shape, filters: int, batch: int | None) -> Form:
    items, channels = math.prod(window.kernel), sample[-1]

    def as_matrix(weight: Array) -> Array:
        return weight.reshape(items * channels, filters)

    if batch is not None:
        positions = batch * math.prod(window.positions(sample[:-1]))
        if tiling := winograd.for_prediction(window, (batch, *sample), filters):
            return _with_fallback(Form(tiling.arrange, tiling.compute), Convolution(window))
        if has_few_rows(positions, filters) and items <= 9:
            return Form(
                lambda w: as_matrix(w).T,
                functools.partial(from_patches, window=window, product=weight_first),
            )
        if _suits_terms(items, channels, filters):
            return Form(as_matrix, functools.partial(from_terms, window=window))
        if 1 < items <= PLANE_ITEMS // channels and channels <= 4:
            return Form(as_matrix, functools.partial(from_planes, window=window))
    if items == 1:
        return Form(as_matrix, functools.partial(from_patches, window=window, product=tall_dot))
    return Form(jnp.asarray, lambda data, weight: ungrouped(data, weight, window))


def _suits_terms(items: int, channels: int, filters: int) -> bool:
    """The filters must fill a register. An image may have more terms, as its patches are slow to copy."""
    most = PLANE_ITEMS if channels <= 4 and filters <= 2 * LANES else 16
    return filters >= LANES and items * channels <= most


def _by_slices(window: Window, sample: Shape, filters: int, batch: int | None) -> Form:
    """A 3-D convolution as a 2-D one of each slice, which has the slices under the kernel as its channels."""
    fields = window.kernel, window.stride, window.dilate, window.pad
    deep, flat = Window(*(x[:1] for x in fields)), Window(*(x[1:] for x in fields))
    (depth,), channels = deep.positions(sample[:1]), deep.kernel[0] * sample[-1]
    part = _for_one_group(flat, (*sample[1:-1], channels), filters, batch and batch * depth)

    def arrange(weight: Array) -> Any:
        return part.arrange(jnp.moveaxis(weight, 0, 2).reshape(*flat.kernel, channels, filters))

    def compute(data: Array, weight: Any) -> Array:
        samples = data.shape[0]
        views = shifted(data.reshape(samples, sample[0], math.prod(sample[1:])), deep, (depth,))
        slices = jnp.concatenate([view.reshape(samples * depth, *sample[1:]) for view in views], axis=-1)
        output = part.compute(slices, weight)
        return output.reshape(samples, depth, *output.shape[1:])

    return Form(arrange, compute)


def _by_groups(convolution: Convolution, sample: Shape, filters: int, predicting: bool) -> Form:
    """Wider groups, with block-diagonal weights."""
    window, groups = convolution.window, convolution.groups
    width = sample[-1] // groups
    merged = max(m for m in range(1, groups + 1) if groups % m == 0 and (m == 1 or m * width <= GROUP_WIDTH))
    count = groups // merged

    def merge(weight: Array) -> Array:
        blocks = weight.reshape(*window.kernel, 1, width, count, merged, filters // groups)
        diagonal = jnp.eye(merged, dtype=bool).reshape((1,) * window.rank + (merged, 1, 1, merged, 1))
        return jnp.where(diagonal, blocks, 0).reshape(*window.kernel, merged * width, filters)

    # XLA's gradient of a grouped convolution is some 60 times too slow, so each group gets its own.
    part = _for_one_group(window, (*sample[:-1], merged * width), filters // count, None)

    def compute(data: Array, weights: list[Any]) -> Array:
        return jnp.concatenate(list(map(part.compute, jnp.split(data, count, axis=-1), weights)), axis=-1)

    if predicting and window.rank == 2 and math.prod(window.kernel) > 1:
        form = Form(merge, functools.partial(plain, convolution=Convolution(window, count)))
    else:
        form = Form(lambda weight: list(map(part.arrange, jnp.split(merge(weight), count, axis=-1))), compute)
    return form if merged == 1 else _with_fallback(form, convolution)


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

    pads_kernel = any(k % s for k, s in zip(window.kernel, stride))
    return _with_fallback(Form(arrange, compute), convolution) if pads_kernel else Form(arrange, compute)

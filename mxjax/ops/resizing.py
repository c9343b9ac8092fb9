"""Operators that change the height and width of feature maps.

Each has a plain core that takes the two spatial axes, so that it also serves channels-last data.
"""

import functools
import warnings
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape, require_float, require_length, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import average, divide
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import Call
from mxjax._core.operator.rules import UNKNOWN, Slots
from mxjax._core.sizes import at_least, is_free, require_fixed
from mxjax.ops.batch_normalization import along
from mxjax.ops.convolutions import deconvolution
from mxjax.ops.interpolation import require_images, resample

Axes = tuple[int, int]
"""The positions of the height and the width: (2, 3) in NCHW, (1, 2) in NHWC."""
ResizeMode = Literal["size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]
MAX_FREE_SIDE = 2**15
"""The longest that a symbolic height or width may turn out to be, as positions are products in int32."""
operator = family(amp="widest", per_sample=True)


def _keeps_batch_and_channels(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_images(inputs[0])
    if inputs[0] is not None:
        outputs[0] = (*inputs[0][:2], UNKNOWN, UNKNOWN)


def _scaled(length: int, scale: float) -> int:
    """`length * scale`, rounded to float32 before it truncates, so that 10 * 0.7 is 7."""
    if not is_free(length):
        return int(np.float32(length) * np.float32(scale))
    above, below = Fraction(scale).limit_denominator(1024).as_integer_ratio()
    tried = np.arange(MAX_FREE_SIDE)
    agrees = np.array_equal((tried.astype("float32") * np.float32(scale)).astype(int), tried * above // below)
    require(agrees, f"a symbolic size cannot be scaled by {scale}, which rounds unlike any simple fraction")
    return length * above // below


def bilinear_size(size: Shape, like: Shape | None, settings: Settings) -> Shape:
    """The height and width that BilinearResize2D makes of `size`. `like` is those of its second input."""
    mode = settings["mode"]
    if like is not None:
        return tuple(like)
    if mode.startswith("to_"):
        remainder, step = int("odd" in mode), 1 if mode.endswith("up") else -1
        return tuple(n + step * ((n + remainder) % 2) for n in size)

    def length(n: int, name: str) -> int:
        scale = settings[f"scale_{name}"]
        if scale is None:
            require(mode == "size", f"mode {mode} needs scale_{name}")
            return settings[name]
        odd = n % 2 if mode == "odd_scale" else 0
        return _scaled(n - odd, scale) + odd

    return length(size[0], "height"), length(size[1], "width")


def bilinear_filter(old: int, new: int, align_corners: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each new pixel of an axis, the two old ones that it reads, and their weights."""
    steps = np.arange(new)
    # MXNet fills a length of 1 from the first pixel, in either alignment.
    if align_corners or new == 1:
        position = steps * (old - 1) / max(new - 1, 1)
    else:
        position = np.maximum((steps + 0.5) * old / new - 0.5, 0)
    fraction, low = np.modf(position)
    indices = np.stack([low, np.minimum(low + 1, old - 1)], axis=1)
    return indices.astype("int32"), np.stack([1 - fraction, fraction], axis=1)


def _free_bilinear_filter(old: Any, new: Any, align_corners: bool, dtype: Any) -> tuple[Array, Array]:
    """`bilinear_filter` for free lengths. A position is a ratio of integers, as float32 is too coarse."""
    steps, old, new = jnp.arange(new, dtype="int32"), jnp.int32(old), jnp.int32(new)
    if align_corners:
        above, below = steps * (old - 1), jnp.maximum(new - 1, 1)
    else:
        above, below = jnp.where(new == 1, 0, jnp.maximum((2 * steps + 1) * old - new, 0)), 2 * new
    low, fraction = above // below, (above % below).astype(dtype) / below.astype(dtype)
    return jnp.stack([low, jnp.minimum(low + 1, old - 1)], 1), jnp.stack([1 - fraction, fraction], 1)


def resize_bilinear(data: Array, *_like: Array, size: Shape, align_corners: bool, axes: Axes) -> Array:
    """Interpolate `axes` linearly to the lengths in `size`."""
    require_float(data)
    for new in size:
        require(at_least(new, 1), f"the output's height and width must be positive, not {size}")
        require_length(new, "the output's height or width")
    output = data.astype(wide_float(data.dtype))
    for axis, new in zip(axes[::-1], size[::-1]):
        if new == (old := data.shape[axis]):
            continue
        if is_free(old, new):
            output = resample(output, axis, *_free_bilinear_filter(old, new, align_corners, output.dtype))
        else:
            output = resample(output, axis, *bilinear_filter(old, new, align_corners))
    return output.astype(data.dtype)


def _bilinear_channels_last(settings: Settings, shapes: Sequence[Shape]) -> Call:
    size = bilinear_size(shapes[0][2:], shapes[1][2:] if shapes[1:] else None, settings)
    return functools.partial(resize_bilinear, size=size, align_corners=settings["align_corners"], axes=(1, 2))


@operator(
    "_contrib_BilinearResize2D",
    when={"like": lambda settings: settings["mode"] == "like"},
    shapes=_keeps_batch_and_channels,
    channels_last=_bilinear_channels_last,
)
def bilinear_resize_2d(
    data: Array,
    like: Array | None = None,
    *,
    height: int = 1,
    width: int = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: ResizeMode = "size",
    align_corners: bool = True,
) -> Array:
    """Resize feature maps by bilinear interpolation, without antialiasing.

    Args:
        data: Floats of shape (batch, channels, height, width).
        like: For mode `like` only, an array of four axes whose height and width the result gets.
        height, width: In mode `size`, the new length of an axis that has no scale.
        scale_height, scale_width: The factors of the lengths. A product truncates, so 3 times 1.5 is 4.
        mode: `size` uses the four attributes above. `odd_scale` needs both scales, and takes an odd length
            `n` to `(n - 1) * scale + 1`. `like` copies the size of `like`. The `to_*` modes change each
            length by at most 1, up or down, to make it even or odd.
        align_corners: Whether the centres of the corner pixels coincide, as they do by default. Otherwise the
            images' outer edges do, as in `jax.image.resize`.

    Returns:
        An array of shape (batch, channels, new height, new width).

    Examples:
        >>> ops.bilinear_resize_2d(jnp.array([[[[0.0, 4.0]]]]), height=1, width=5).tolist()
        [[[[0.0, 1.0, 2.0, 3.0, 4.0]]]]
    """
    if like is not None:
        require_images(like.shape, "like")
    settings = {
        "mode": mode,
        "height": height,
        "width": width,
        "scale_height": scale_height,
        "scale_width": scale_width,
    }
    size = bilinear_size(data.shape[2:], None if like is None else like.shape[2:], settings)
    return resize_bilinear(data, size=size, align_corners=align_corners, axes=(2, 3))


def _pool_free_axis(data: Array, axis: int, count: Any) -> Array:
    """Average over `count` windows, each a mask on the whole axis, as their lengths are not known."""
    length = data.shape[axis]
    steps, old, new = jnp.arange(count, dtype="int32"), jnp.int32(length), jnp.int32(count)
    start, end = steps * old // new, ((steps + 1) * old + new - 1) // new
    pixels = jnp.arange(length, dtype="int32")[None]
    inside = (pixels >= start[:, None]) & (pixels < end[:, None])
    inside = inside.reshape((1,) * axis + inside.shape + (1,) * (data.ndim - axis - 1))
    sums = jnp.where(inside, jnp.expand_dims(data, axis), 0).sum(axis + 1)
    return divide(sums, along(end - start, axis, sums.ndim))


def pool_adaptively(data: Array, output_size: Shape, axes: Axes) -> Array:
    """Average `axes` down to `output_size`, which has two lengths, one for both, or none for 1."""
    require_float(data)
    if len(output_size) > 2:
        warnings.warn(f"output_size {output_size} has over two lengths, so as in MXNet it is 1", stacklevel=2)
    size = (output_size * 2)[:2] if len(output_size) in (1, 2) else (1, 1)
    for new in size:
        require(at_least(new, 1), f"output_size must have positive lengths, not {output_size}")
        require_length(new, "output_size")
    output = data.astype(wide_float(data.dtype))
    for axis, new in zip(axes, size):
        old = data.shape[axis]
        if is_free(old, new) and new != 1:
            output = _pool_free_axis(output, axis, new)
            continue
        if old % new == 0:
            split = (*output.shape[:axis], new, old // new, *output.shape[axis + 1 :])
            output = average(output.reshape(split), (axis + 1,))
            continue
        require_length(old, "the side to pool")
        steps = np.arange(new)[:, None]
        start, end = steps * old // new, -(-(steps + 1) * old // new)
        indices = start + np.arange((end - start).max())
        sums = resample(output, axis, np.minimum(indices, end - 1), indices < end)
        output = divide(sums, along(jnp.asarray((end - start)[:, 0]), axis, sums.ndim))
    return output.astype(data.dtype)


@operator(
    "_contrib_AdaptiveAvgPooling2D",
    shapes=_keeps_batch_and_channels,
    channels_last=lambda settings, _: functools.partial(pool_adaptively, **settings, axes=(1, 2)),
)
def adaptive_avg_pooling_2d(data: Array, *, output_size: Shape = ()) -> Array:
    """Average feature maps over windows that are chosen to give `output_size`.

    Of `m` windows on `n` pixels, window `i` runs from `floor(i * n / m)` to just before
    `ceil((i + 1) * n / m)`, so windows may overlap.

    Args:
        data: Floats of shape (batch, channels, height, width).
        output_size: (height, width), one length for both, or empty for 1 by 1.

    Returns:
        An array of shape (batch, channels, new height, new width).

    Examples:
        >>> ops.adaptive_avg_pooling_2d(jnp.array([[[[1.0, 3.0, 5.0]]]]), output_size=(1, 2)).tolist()
        [[[[2.0, 4.0]]]]
    """
    return pool_adaptively(data, output_size, (2, 3))


def upsample_nearest(*arrays: Array, scale: int, multi_input_mode: str, axes: Axes) -> Array:
    """Repeat each array's pixels up to `scale` times the first one's size, then join or add them."""
    require_float(*arrays)
    require(scale > 0, f"scale must be positive, not {scale}")
    size = tuple(arrays[0].shape[axis] * scale for axis in axes)

    def enlarge(array: Array) -> Array:
        own = tuple(array.shape[axis] for axis in axes)
        factor = size[0] // own[0]
        require(tuple(n * factor for n in own) == size, f"no whole scale takes the size {own} to {size}")
        return jnp.repeat(jnp.repeat(array, factor, axes[1]), factor, axes[0])

    enlarged = [enlarge(array) for array in arrays]
    if multi_input_mode == "concat":
        (channels,) = {1, 2, 3} - set(axes)
        return jnp.concatenate(enlarged, channels)
    require(len({x.shape for x in enlarged}) == 1, "a sum needs equal batch sizes and numbers of channels")
    return functools.reduce(jnp.add, enlarged)


def _up_sampling_inputs(settings: Settings, count: int) -> Sequence[str]:
    return ("data", "weight") if settings["sample_type"] == "bilinear" else [f"arg{i}" for i in range(count)]


def _up_sampling_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    scale = settings["scale"]
    require(len(inputs) > 0, "needs at least one input")
    require(scale > 0, f"scale must be positive, not {scale}")
    for name, shape in zip(inputs.names, inputs):
        require_images(shape, name)
    if inputs[0] is not None:
        inputs["weight"] = (inputs[0][1], 1, *(2 * scale - scale % 2,) * 2)
        batch, channels, *size = inputs[0]
        is_joined = settings["sample_type"] == "nearest" and len(inputs) > 1
        lengths = (UNKNOWN if length == UNKNOWN else length * scale for length in size)
        outputs[0] = (batch, UNKNOWN if is_joined else channels, *lengths)


def _up_sampling_channels_last(settings: Settings, shapes: Sequence[Shape]) -> Call | None:
    options = {name: settings[name] for name in ("scale", "multi_input_mode")}
    nearest = settings["sample_type"] == "nearest"
    return functools.partial(upsample_nearest, **options, axes=(1, 2)) if nearest else None


@operator(
    "UpSampling",
    count="num_args",
    inputs=_up_sampling_inputs,
    initial={"weight": '["bilinear", {}]'},
    shapes=_up_sampling_shapes,
    channels_last=_up_sampling_channels_last,
)
def up_sampling(
    *data: Array,
    scale: int,
    num_filter: int = 0,
    sample_type: Literal["nearest", "bilinear"],
    multi_input_mode: Literal["concat", "sum"] = "concat",
    workspace: int = 512,
) -> Array:
    """Enlarge the height and width of feature maps by a whole factor.

    `nearest` repeats pixels. `bilinear` is a deconvolution of each channel with a weight that is an input, so
    the borders fade; `bilinear_resize_2d` interpolates without one.

    Args:
        *data: For `nearest`, one or more float arrays of shape (batch, channels, height, width). Each is
            enlarged by a whole factor to the first one's new size. For `bilinear`, one such array and a
            weight of shape (channels, 1, k, k), where `k` is `2 * scale - scale % 2`.
        scale: The factor for the first input.
        num_filter: For `bilinear`, the number of channels, or 0 to take it from the data.
        sample_type: The method.
        multi_input_mode: Whether `nearest` joins the channels of several inputs, or adds them.
        workspace: A hint for scratch memory, without effect.

    Returns:
        An array of shape `(batch, channels, height * scale, width * scale)`. With `concat`, it has the
            channels of all inputs.

    Examples:
        >>> ops.up_sampling(jnp.array([[[[1.0, 2.0]]]]), scale=2, sample_type="nearest").tolist()
        [[[[1.0, 1.0, 2.0, 2.0], [1.0, 1.0, 2.0, 2.0]]]]
    """
    if sample_type == "nearest":
        return upsample_nearest(*data, scale=scale, multi_input_mode=multi_input_mode, axes=(2, 3))
    images, weight = data
    channels = images.shape[1]
    require_fixed("the number of channels, which is that of the groups,", channels)
    require(num_filter in (0, channels), f"num_filter is {num_filter}, but data has {channels} channels")
    return deconvolution(
        images,
        weight,
        kernel=weight.shape[2:],
        stride=(scale, scale),
        pad=(scale // 2, scale // 2),
        num_filter=channels,
        num_group=channels,
    )

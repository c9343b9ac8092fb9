"""Convolution and its transpose, in MXNet's layouts. `kernels.convolve` does the arithmetic."""

import functools
from typing import Any, Literal

import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, require_float
from mxjax._core.errors import require
from mxjax._core.kernels.convolve import convolve
from mxjax._core.kernels.plain import Convolution
from mxjax._core.kernels.windows import Window, is_channels_last, join_shape, split_shape
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.conveniences import Given, length_of
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import operator_of
from mxjax._core.operator.rules import UNKNOWN, Slots
from mxjax._core.sizes import at_least, is_free, require_fixed
from mxjax.ops.dense import has_bias

Layout = Literal["NCW", "NCHW", "NCDHW", "NHWC", "NDHWC"]
Tuning = Literal["off", "limited_workspace", "fastest"]


def window_of(settings: Settings) -> Window:
    return Window.of(settings["kernel"], settings["stride"], settings["dilate"], settings["pad"])


def _has_channels_last(given: Given) -> bool:
    return (given.setting("layout") or "").endswith("C")


def _kernel(given: Given) -> Shape:
    return given.shapes["weight"][1:-1] if _has_channels_last(given) else given.shapes["weight"][2:]


def _transposed_filters(given: Given) -> int:
    return given.shapes["weight"][-1 if _has_channels_last(given) else 1] * given.setting("num_group")


FILTER_SIZES = {"kernel": _kernel, "num_filter": length_of("weight", 0)}
operator = family(when={"bias": has_bias}, inferred=FILTER_SIZES, per_sample=True)


def _check_groups(channels: int, filters: int, groups: int) -> None:
    require(
        groups > 0 and at_least(filters, 1),
        f"num_group and num_filter must be positive, not {groups} and {filters}",
    )
    require(filters % groups == 0, f"num_filter={filters} is no multiple of num_group={groups}")
    require(
        channels == UNKNOWN or channels % groups == 0,
        f"{channels} channels do not make {groups} equal groups",
    )


def _convolution_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    window, filters, groups = window_of(settings), settings["num_filter"], settings["num_group"]
    last = is_channels_last(settings["layout"], window.rank)
    if inputs["data"] is None:
        return
    batch, channels, size = split_shape(inputs["data"], window.rank, last)
    _check_groups(channels, filters, groups)
    _, per_group, _ = split_shape(inputs["weight"], window.rank, last)
    if UNKNOWN not in (channels, per_group):
        require(
            channels == per_group * groups,
            f"data has {channels} channels, but weight is for {per_group * groups}",
        )
    inputs["weight"] = join_shape(
        filters, UNKNOWN if channels == UNKNOWN else channels // groups, window.kernel, last
    )
    inputs["bias"] = (filters,)
    outputs[0] = join_shape(batch, filters, window.positions(size), last)
    # Backwards, an axis is decided only if its stride is 1.
    batch, _, positions = split_shape(outputs[0], window.rank, last)
    axes = zip(positions, window.stride, window.extent, window.pad)
    size = tuple(
        n + e - 1 - 2 * p if n != UNKNOWN and s == 1 and not is_free(n) else UNKNOWN for n, s, e, p in axes
    )
    inputs["data"] = join_shape(batch, UNKNOWN, size, last)


def convolution_weight(weight: Array, channels_last: bool) -> Array:
    """MXNet's convolution weight as (*kernel, channels / groups, filters)."""
    filters, channels = weight.shape[0], weight.shape[-1 if channels_last else 1]
    if weight.size == filters * channels:  # XLA folds the transpose of a matrix into its product
        return weight.reshape(filters, channels).T.reshape(*(1,) * (weight.ndim - 2), channels, filters)
    return jnp.moveaxis(weight, 0, -1) if channels_last else jnp.moveaxis(weight, (1, 0), (-2, -1))


def add_bias(output: Array, bias: Array) -> Array:
    return output + jnp.broadcast_to(bias, output.shape)


def _finish(output: Array, bias: Array | None, channels_last: bool) -> Array:
    output = output if bias is None else add_bias(output, bias)
    return output if channels_last else jnp.moveaxis(output, -1, 1)


@operator("Convolution", shapes=_convolution_shapes, amp="low")
def convolution(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Shape,
    stride: Shape = (),
    dilate: Shape = (),
    pad: Shape = (),
    num_filter: int,
    num_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    cudnn_tune: Tuning | None = None,
    cudnn_off: bool = False,
    layout: Layout | None = None,
) -> Array:
    """Slide `num_filter` filters over 1, 2 or 3 spatial axes, without flipping them.

    An axis of length `n` becomes `(n + 2 * pad - dilate * (kernel - 1) - 1) // stride + 1` long.

    Args:
        data: Floats of shape `(batch, channels, *size)`.
        weight: Shape `(num_filter, channels / num_group, *kernel)`.
        bias: Shape (num_filter,), added to each output channel.
        kernel: The filters' length along each spatial axis.
        stride: The step between windows along each axis. Empty means 1.
        dilate: The step between a filter's taps along each axis. Empty means 1.
        pad: The number of zeros added at both ends of each axis. Empty means 0.
        num_filter: The number of output channels.
        num_group: Splits channels and filters into this many groups, which do not mix. With one group for
            each channel, it is depthwise.
        workspace, cudnn_tune, cudnn_off: Hints for MXNet's kernels, without effect.
        no_bias: Whether there is no `bias` input.
        layout: The order of the axes, channels first by default. With `NHWC` or `NDHWC`, axis 1 of `data`,
            `weight` and the result comes last instead.

    Returns:
        An array of shape `(batch, num_filter, *new_size)`.

    Examples:
        >>> ops.convolution(jnp.array([[[1.0, 2.0, 3.0]]]), jnp.array([[[1.0, 10.0]]])).tolist()
        [[[21.0, 32.0]]]
        >>> ops.convolution(jnp.ones((1, 3, 8, 8)), jnp.ones((16, 3, 3, 3)), stride=(2, 2), pad=(1, 1)).shape
        (1, 16, 4, 4)
    """
    require_float(data)
    window = Window.of(kernel, stride, dilate, pad)
    last = is_channels_last(layout, window.rank)
    data = data if last else jnp.moveaxis(data, 1, -1)
    return _finish(
        convolve(data, convolution_weight(weight, last), Convolution(window, num_group)), bias, last
    )


@functools.wraps(operator_of(convolution).function)
def _convolution_v1(*inputs: Array, **attributes: Any) -> Array:
    return operator_of(convolution).function(*inputs, **attributes)


_convolution_v1.__doc__ = (
    "Compute `convolution`, under the name that older graphs use.\n"
    + (convolution.__doc__ or "").partition("\n")[2].partition("Examples:")[0]
)
convolution_v1 = operator("Convolution_v1", shapes=_convolution_shapes)(_convolution_v1)


def transposed_window(window: Window, size: Shape, adj: Shape, target_shape: Shape) -> tuple[Window, Shape]:
    """A deconvolution's window and `adj`, after `target_shape` has overridden them."""
    adj = adj or (0,) * window.rank
    if any(target_shape):
        require(
            len(target_shape) == window.rank, f"target_shape {target_shape} must have {window.rank} elements"
        )
        require_fixed("with target_shape, the size of data", *size)
        whole = tuple((n - 1) * s + e for n, s, e in zip(size, window.stride, window.extent))
        excess = [most - target for most, target in zip(whole, target_shape)]
        require(min(excess) >= 0, f"target_shape {target_shape} is larger than the whole result, {whole}")
        pad, adj = tuple((n + 1) // 2 for n in excess), tuple(n % 2 for n in excess)
        window = Window(window.kernel, window.stride, window.dilate, pad)
    fits = len(adj) == window.rank and all(0 <= a < s for a, s in zip(adj, window.stride))
    require(fits, f"each element of adj {adj} must be below its stride in {window.stride}")
    return window, adj


def _deconvolution_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    window, filters, groups = window_of(settings), settings["num_filter"], settings["num_group"]
    last = is_channels_last(settings["layout"], window.rank)
    if inputs["data"] is None:
        return
    batch, channels, size = split_shape(inputs["data"], window.rank, last)
    _check_groups(channels, filters, groups)
    inputs["weight"] = join_shape(channels, filters // groups, window.kernel, last)
    inputs["bias"] = (filters,)
    result = (UNKNOWN,) * window.rank
    if UNKNOWN not in size and not is_free(*size):  # tracing works out a free size
        window, adj = transposed_window(window, size, settings["adj"], settings["target_shape"])
        axes = zip(size, window.stride, window.extent, window.pad, adj)
        result = tuple((n - 1) * s + e - 2 * p + a for n, s, e, p, a in axes)
        require(min(result) > 0, f"pad {window.pad} leaves nothing of the result")
    outputs[0] = join_shape(batch, filters, result, last)
    inputs["data"] = join_shape(outputs[0][0], UNKNOWN, size, last)


def deconvolution_weight(weight: Array, groups: int, channels_last: bool) -> Array:
    """MXNet's deconvolution weight as that of the equivalent convolution: flipped, and in its order."""
    weight = weight if channels_last else jnp.moveaxis(weight, 1, -1)
    channels, *kernel, per_group = weight.shape
    grouped = weight.reshape(groups, channels // groups, *kernel, per_group)
    grouped = jnp.moveaxis(grouped, (1, 0), (-3, -2))
    return jnp.flip(grouped.reshape(*kernel, channels // groups, groups * per_group), range(len(kernel)))


@operator(
    "Deconvolution",
    inferred=FILTER_SIZES | {"num_filter": _transposed_filters},
    shapes=_deconvolution_shapes,
    amp="low",
)
def deconvolution(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Shape,
    stride: Shape = (),
    dilate: Shape = (),
    pad: Shape = (),
    adj: Shape = (),
    target_shape: Shape = (),
    num_filter: int,
    num_group: int = 1,
    workspace: int = 512,
    no_bias: bool = True,
    cudnn_tune: Tuning | None = None,
    cudnn_off: bool = False,
    layout: Layout | None = None,
) -> Array:
    """Apply the transpose of a convolution, over 1, 2 or 3 spatial axes.

    Each input element adds a scaled copy of its filters to the output. An axis of length `n` becomes
    `(n - 1) * stride + dilate * (kernel - 1) + 1 - 2 * pad + adj` long. Unlike `convolution`, it has no bias
    by default.

    Args:
        data: Floats of shape `(batch, channels, *size)`.
        weight: Shape `(channels, num_filter / num_group, *kernel)`, with the input's channels first.
        bias: Shape (num_filter,), added to each output channel.
        kernel: The filters' length along each spatial axis.
        stride: The step between the copies in the output, and so the factor of enlargement. Empty means 1.
        dilate: The step between a filter's taps along each axis. Empty means 1.
        pad: How much is cut from both ends of each output axis. Empty means 0.
        adj: How much is added back at the end of each output axis. It must be below `stride`.
        target_shape: The output's spatial size, which overrides `pad` and `adj`. An odd excess is cut more at
            the front.
        num_filter: The number of output channels.
        num_group: Splits channels and filters into this many groups, which do not mix. With one group for
            each channel, it is depthwise.
        workspace, cudnn_tune, cudnn_off: Hints for MXNet's kernels, without effect.
        no_bias: Whether there is no `bias` input.
        layout: The order of the axes, channels first by default. With `NHWC` or `NDHWC`, axis 1 of `data`,
            `weight` and the result comes last instead.

    Returns:
        An array of shape `(batch, num_filter, *new_size)`.

    Examples:
        >>> weight = jnp.array([[[1.0, 10.0, 100.0]]])
        >>> ops.deconvolution(jnp.array([[[1.0, 2.0]]]), weight, stride=(2,)).tolist()
        [[[1.0, 10.0, 102.0, 20.0, 200.0]]]
    """
    require_float(data)
    window = Window.of(kernel, stride, dilate, pad)
    last = is_channels_last(layout, window.rank)
    data = data if last else jnp.moveaxis(data, 1, -1)
    window, adj = transposed_window(window, data.shape[1:-1], adj, target_shape)
    weight = deconvolution_weight(weight, num_group, last)
    return _finish(convolve(data, weight, Convolution(window, num_group, adj)), bias, last)

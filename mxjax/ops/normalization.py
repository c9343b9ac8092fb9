"""Normalisation within each sample."""

import functools
import math
from typing import Literal

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, normalize_axis, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import average, divide
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, like_first, tie, with_axis
from mxjax._core.sizes import is_free
from mxjax.ops.batch_normalization import along

__all__ = ["group_norm", "instance_norm", "l2_normalization", "layer_norm", "lrn"]


def _widened(data: Array, least_rank: int = 1) -> Array:
    require_float(data)
    require(data.ndim >= least_rank, f"needs at least {least_rank} dimensions, not {data.ndim}")
    return data.astype(wide_float(data.dtype))


def standardize(
    x: Array, gamma: Array, beta: Array, *, over: int, channels: int, eps: float
) -> tuple[Array, Array, Array]:
    """Standardise `x` over one axis and scale it along another. Also gives the mean and deviation."""
    mean = average(x, (over,), keepdims=True)
    centred = x - mean
    variance = average(centred * centred, (over,), keepdims=True) + eps
    scale, shift = (along(vector.astype(x.dtype), channels, x.ndim) for vector in (gamma, beta))
    output = centred * lax.rsqrt(variance) * scale + shift
    mean, deviation = lax.stop_gradient((mean, jnp.sqrt(variance)))
    return output.astype(gamma.dtype), mean.astype(gamma.dtype), deviation.astype(gamma.dtype)


def _output_names(settings: Settings) -> tuple[str, ...]:
    return ("output", "mean", "std") if settings["output_mean_var"] else ("output",)


def _layer_norm_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    if (data := inputs["data"]) is not None:
        axis = normalize_axis(settings.get("axis", 1), len(data))
        inputs["gamma"] = (data[axis],)
        outputs["mean"] = outputs["std"] = with_axis(data, axis, 1)
    tie((inputs, "gamma"), (inputs, "beta"))


@operator("LayerNorm", outputs=_output_names, shapes=_layer_norm_shapes, axis_attribute="axis")
def layer_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> Array | tuple[Array, Array, Array]:
    """Compute `gamma * (data - mean) / sqrt(var + eps) + beta`, with statistics over `axis`.

    The variance is the biased one. Only one axis is normalised, not all from `axis` on.

    Args:
        data: Floats of any shape.
        gamma, beta: The scale and the shift, of shape `(data.shape[axis],)`.
        axis: The axis to normalise, usually the features.
        eps: Added to the variance.
        output_mean_var: Also return the mean and, despite the name, `sqrt(var + eps)`. Neither has a
            gradient.

    Returns:
        An array of the shape of `data`. The two statistics, if asked for, have length 1 along `axis`.

    Examples:
        >>> ops.layer_norm(jnp.array([[1.0, 5.0]]), jnp.ones(2), jnp.zeros(2), eps=0.0).round(3).tolist()
        [[-1.0, 1.0]]
    """
    axis = normalize_axis(axis, data.ndim)
    results = standardize(_widened(data), gamma, beta, over=axis, channels=axis, eps=eps)
    return results if output_mean_var else results[0]


def _group_norm_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    groups = settings["num_groups"]
    require(groups > 0, f"num_groups must be positive, not {groups}")
    inputs["gamma"] = inputs["beta"] = (groups,)
    if data := inputs["data"]:
        outputs["mean"] = outputs["std"] = (data[0], groups)


@operator("GroupNorm", outputs=_output_names, shapes=_group_norm_shapes)
def group_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    *,
    num_groups: int = 1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> Array | tuple[Array, Array, Array]:
    """Standardise each group of channels in each sample, then scale and shift it.

    The result is `gamma * (data - mean) / sqrt(var + eps) + beta`, with the mean and the biased variance of a
    group's channels at all positions.

    Args:
        data: Floats of shape (batch, channels, ...), with at least one further axis.
        gamma, beta: The scale and the shift, of shape (num_groups,). There is one for each group, not for
            each channel as in other libraries.
        num_groups: The number of groups of neighbouring channels. It must divide the channels.
        eps: Added to the variance.
        output_mean_var: Also return the mean and, despite the name, `sqrt(var + eps)`. Neither has a
            gradient.

    Returns:
        An array of the shape of `data`. The two statistics, if asked for, have shape (batch, num_groups).

    Examples:
        >>> ops.group_norm(jnp.ones((1, 6, 4, 4)), jnp.ones(2), jnp.zeros(2), num_groups=2).shape
        (1, 6, 4, 4)
    """
    x = _widened(data, least_rank=3)
    require(x.shape[1] % num_groups == 0, f"{x.shape[1]} channels do not divide into {num_groups} groups")
    x = x.reshape(x.shape[0], num_groups, math.prod(x.shape[1:]) // num_groups)
    output, mean, deviation = standardize(x, gamma, beta, over=2, channels=1, eps=eps)
    output = output.reshape(data.shape)
    return (output, mean[..., 0], deviation[..., 0]) if output_mean_var else output


def _instance_norm_channels_last(data: Array, gamma: Array, beta: Array, *, eps: float) -> Array:
    rows = _widened(data).reshape(data.shape[0], -1, data.shape[-1])
    return standardize(rows, gamma, beta, over=1, channels=2, eps=eps)[0].reshape(data.shape)


@operator(
    "InstanceNorm",
    shapes=_layer_norm_shapes,
    per_sample=True,
    channels_last=lambda settings, _: functools.partial(_instance_norm_channels_last, **settings),
)
def instance_norm(data: Array, gamma: Array, beta: Array, *, eps: float = 1e-3) -> Array:
    """Standardise each channel of each sample, then scale and shift it.

    The result is `gamma * (data - mean) / sqrt(var + eps) + beta`, with the mean and the biased variance over
    all axes after the second.

    Args:
        data: Floats of shape (batch, channels, ...), with at least one further axis.
        gamma, beta: The scale and the shift, of shape (channels,).
        eps: Added to the variance. The default is larger than the usual 1e-5.

    Returns:
        An array of the shape of `data`.

    Examples:
        >>> x = jnp.array([[[1.0, 5.0]]])
        >>> ops.instance_norm(x, jnp.ones(1), jnp.zeros(1), eps=0.0).round(3).tolist()
        [[[-1.0, 1.0]]]
    """
    x = _widened(data, least_rank=3).reshape(*data.shape[:2], math.prod(data.shape[2:]))
    return standardize(x, gamma, beta, over=2, channels=1, eps=eps)[0].reshape(data.shape)


@operator("L2Normalization", shapes=like_first, gradient_from_output=True)
def l2_normalization(
    data: Array, *, eps: float = 1e-10, mode: Literal["channel", "instance", "spatial"] = "instance"
) -> Array:
    """Compute `data / sqrt(sum(data ** 2) + eps)`.

    Args:
        data: Floats of shape (batch, ...). `channel` and `spatial` need at least three axes.
        eps: Added under the root, so a vector shorter than about `sqrt(eps)` does not reach length 1.
        mode: The sum runs over all axes after the first (`instance`), over axis 1 (`channel`), or over the
            axes after the second (`spatial`).

    Returns:
        An array of the shape of `data`.

    Examples:
        >>> print(ops.l2_normalization(jnp.array([[3.0, 4.0]])))
        [[0.6 0.8]]
    """
    x = _widened(data, least_rank=1 if mode == "instance" else 3)
    axes = {"instance": range(1, x.ndim), "channel": [1], "spatial": range(2, x.ndim)}[mode]
    return divide(x, jnp.sqrt((x * x).sum(tuple(axes), keepdims=True) + eps)).astype(data.dtype)


@operator("LRN", shapes=like_first, per_sample=True)
def lrn(data: Array, *, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2.0, nsize: int) -> Array:
    """Divide each value by a power of the energy in nearby channels (local response normalisation).

    The result is `data / (knorm + alpha / nsize * s) ** beta`, where `s` is the sum of squares over the
    `nsize` channels centred on each one. Channels past either end count as 0.

    Args:
        data: Floats of shape (batch, channels, height, width).
        alpha: The weight of the squares. It is divided by `nsize`, unlike in AlexNet's paper.
        beta: The exponent.
        knorm: The constant in the divisor.
        nsize: The number of channels in the window. If it is even, the window holds one fewer.

    Returns:
        An array of the shape of `data`.
    """
    require(data.ndim == 4, f"needs 4 dimensions, not {data.ndim}")
    require(nsize > 0, f"nsize must be positive, not {nsize}")
    x, channels = _widened(data), data.shape[1]
    reach = (nsize - 1) // 2 if is_free(channels) else min((nsize - 1) // 2, channels)
    squares = jnp.pad(x * x, ((0, 0), (reach, reach), (0, 0), (0, 0)))
    total = sum(squares[:, start : start + channels] for start in range(2 * reach + 1))
    base = knorm + alpha / nsize * total
    # Two square roots are much quicker than a power, and nearly every model has this exponent.
    factor = lax.rsqrt(base * jnp.sqrt(base)) if beta == 0.75 else base**-beta
    return (x * factor).astype(data.dtype)

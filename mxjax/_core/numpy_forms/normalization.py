"""Normalisation over the batch, and within each sample."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core.numpy_forms.common import Result
from mxjax._core.numpy_forms.layers import layer_form
from mxjax._core.numpy_forms.registry import Pullback, numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops import batch_normalization, normalization

_LARGEST_FOLDED_MEAN = 16
"""Up to this many deviations, folding the mean into the shift saves a pass and costs little precision."""

Rearrange = Callable[[np.ndarray], np.ndarray]


def _around(x: np.ndarray, axis: int) -> tuple[Rearrange, Rearrange]:
    """Functions to the shape (outer, `axis`, inner) and back, which follow the order of `x` in memory."""
    order = sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True)
    shape, place = [x.shape[i] for i in order], order.index(axis % x.ndim)
    return (
        lambda y: np.ascontiguousarray(y.transpose(order)).reshape(
            math.prod(shape[:place]), shape[place], -1
        ),
        lambda y: y.reshape(shape).transpose([order.index(i) for i in range(len(order))]),
    )


def _channel_sums(x: np.ndarray, factor: np.ndarray | None = None) -> np.ndarray:
    """Sum (outer, channels, inner) data, or its product with `factor`, into a column."""
    if x.shape[2] >= 32:
        return np.vecdot(x, np.ones(x.shape[2], x.dtype) if factor is None else factor).sum(0)[:, None]
    rows = (x if factor is None else x * factor).reshape(len(x), -1)
    return (np.ones(len(x), x.dtype) @ rows).reshape(x.shape[1:]).sum(1, keepdims=True)


def _batch_norm(
    data: np.ndarray, *vectors: np.ndarray, eps: float, momentum: float, training: bool, **settings: Any
) -> Result:
    gamma, beta, mean, variance = [vector[:, None] for vector in vectors]
    flatten, restore = _around(data, settings.get("axis", 1))
    x, fixed = flatten(data).astype(beta.dtype, copy=False), settings["fix_gamma"]
    from_batch, count = training and not settings["use_global_stats"], x.size // len(beta)
    output, state = None, []
    if from_batch:
        mean = _channel_sums(x) / count
        output = x - mean
        variance = _channel_sums(output, output) / count
        state = [
            old * momentum + new[:, 0] * (1 - momentum) for old, new in zip(vectors[2:], (mean, variance))
        ]
    inverse = 1 / np.sqrt(variance + eps)
    scale = inverse if fixed else gamma * inverse
    if output is None and np.abs(shift := mean * scale).max() < _LARGEST_FOLDED_MEAN:
        output = x * scale
        output += beta - shift
    else:
        output = x - mean if output is None else output
        output *= scale
        output += beta
    statistics = [mean[:, 0], (inverse if "axis" in settings else variance)[:, 0]] * settings[
        "output_mean_var"
    ]

    def pullback(needed: Sequence[bool], cotangent: np.ndarray, *unused: np.ndarray) -> list[Any]:
        dy = flatten(cotangent).astype(x.dtype, copy=False)
        dx = dgamma = dbeta = None
        if from_batch or needed[1] or needed[2]:
            centred = x - mean
            dbeta, dgamma = _channel_sums(dy)[:, 0], (_channel_sums(dy, centred) * inverse)[:, 0]
            if from_batch and needed[0]:
                dx = centred
                dx *= dgamma[:, None] * inverse / -count
                dx += dy
                dx -= dbeta[:, None] / count
                dx *= scale
        if needed[0]:
            dx = restore(dy * scale if dx is None else dx).astype(data.dtype, copy=False)
        return [dx, None if fixed else dgamma, dbeta, None, None]

    return [restore(output).astype(data.dtype, copy=False), *statistics, *state], pullback


def _takes_batch(settings: Settings, inputs: Sequence[Any]) -> bool:
    data = inputs[0]
    return data.dtype.kind == "f" and 0 not in data.shape and settings.get("ndev", 1) == 1


numpy_form(
    batch_normalization.batch_norm,
    batch_normalization.batch_norm_v1,
    batch_normalization.sync_batch_norm,
    when=_takes_batch,
)(_batch_norm)


def _standardize(
    data: np.ndarray, x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, eps: float, statistics: Any
) -> tuple[list[np.ndarray], Pullback]:
    """Standardise `x`, a reshaped `data`, over its last axis. `gamma` and `beta` broadcast to it.

    The mean and the deviation are outputs too, if `statistics` gives their shape.
    """
    x, ones = np.ascontiguousarray(x), np.ones(x.shape[-1], x.dtype)

    def average(y: np.ndarray, factor: np.ndarray = ones) -> np.ndarray:
        return np.vecdot(y, factor)[..., None] / len(ones)

    mean = average(x)
    output = x - mean
    deviation = np.sqrt(average(output, output) + eps)
    output /= deviation
    output *= gamma
    output += beta

    def pullback(needed: Sequence[bool], cotangent: np.ndarray, *unused: np.ndarray) -> list[np.ndarray]:
        dy, unit = np.ascontiguousarray(cotangent).reshape(x.shape), x - mean
        unit /= deviation
        others = 0 if gamma.ndim == 1 else (0, 2)
        dgamma, dbeta, dx = (dy * unit).sum(others), dy.sum(others), dy * gamma
        unit *= average(dx, unit)
        dx -= average(dx)
        dx -= unit
        dx /= deviation
        return [dx.reshape(data.shape), dgamma, dbeta]

    extra = [mean.reshape(statistics), deviation.reshape(statistics)] if statistics else []
    return [output.reshape(data.shape), *extra], pullback


@layer_form(normalization.layer_norm)
def layer_norm(
    data: np.ndarray, gamma: np.ndarray, beta: np.ndarray, *, axis: int, eps: float, output_mean_var: bool
) -> Result:
    x = data.swapaxes(axis, -1)
    statistics = output_mean_var and (*x.shape[:-1], 1)
    outputs, pull = _standardize(x, x.reshape(-1, len(gamma)), gamma, beta, eps, statistics)

    def pullback(needed: Sequence[bool], cotangent: np.ndarray, *unused: np.ndarray) -> list[np.ndarray]:
        dx, *rest = pull(needed, cotangent.swapaxes(axis, -1))
        return [dx.swapaxes(axis, -1), *rest]

    return [y.swapaxes(axis, -1) for y in outputs], pullback


def _has_whole_groups(settings: Settings, inputs: Sequence[Any]) -> bool:
    return len(inputs[0].shape) >= 3 and inputs[0].shape[1] % inputs[1].shape[0] == 0


@layer_form(normalization.group_norm, normalization.instance_norm, when=_has_whole_groups)
def group_norm(
    data: np.ndarray, gamma: np.ndarray, beta: np.ndarray, *, eps: float, **settings: Any
) -> Result:
    x = data.reshape(len(data), len(gamma), -1)
    statistics = settings.get("output_mean_var") and x.shape[:2]
    return _standardize(data, x, gamma[:, None], beta[:, None], eps, statistics)


@layer_form(
    normalization.l2_normalization,
    when=lambda settings, inputs: settings["mode"] == "instance" or len(inputs[0].shape) >= 3,
)
def l2_normalization(data: np.ndarray, *, eps: float, mode: str) -> Result:
    axes = (1,) if mode == "channel" else tuple(range(1 if mode == "instance" else 2, data.ndim))
    norm = np.sqrt((data * data).sum(axes, keepdims=True) + eps)
    output = data / norm
    return [output], lambda needed, dy: [(dy - output * (dy * output).sum(axes, keepdims=True)) / norm]


def _sum_nearby_channels(x: np.ndarray, count: int) -> np.ndarray:
    total = x.copy("K")
    for shift in range(1, min(count // 2 + 1, x.shape[1])):
        total[:, shift:] += x[:, :-shift]
        total[:, :-shift] += x[:, shift:]
    return total


@layer_form(
    normalization.lrn,
    when=lambda settings, inputs: (
        len(inputs[0].shape) == 4 and settings["nsize"] > 0 and settings["nsize"] % 2
    ),
)
def lrn(data: np.ndarray, *, alpha: float, beta: float, knorm: float, nsize: int) -> Result:
    base = _sum_nearby_channels(data * data, nsize)
    base *= alpha / nsize
    base += knorm
    factor = 1 / np.sqrt(base * np.sqrt(base)) if beta == 0.75 else base**-beta
    output = data * factor

    def pullback(needed: Sequence[bool], dy: np.ndarray) -> list[np.ndarray]:
        return [
            dy * factor - 2 * alpha * beta / nsize * data * _sum_nearby_channels(dy * output / base, nsize)
        ]

    return [output], pullback

"""Normalisation layers, and the mean."""

from collections.abc import Sequence
from typing import Any

from mxjax.export.onnx.builder import Builder, Tensor
from mxjax.export.onnx.rules import layer
from mxjax.ops.reductions import reduced_axes


@layer("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm")
def _batch_norm(
    g: Builder,
    data: Tensor,
    gamma: Tensor,
    *others: Tensor,
    eps: float,
    fix_gamma: bool,
    output_mean_var: bool,
    axis: int = 1,
) -> Tensor | None:
    if output_mean_var or data.ndim < 2 or axis % data.ndim != 1:
        return None
    if fix_gamma:
        gamma = g.constant([1] * gamma.shape[0], gamma.dtype, gamma.wire.name)
    # Half-precision data has float32 parameters.
    return g.cast(
        g.op("BatchNormalization", g.cast(data, gamma.dtype), gamma, *others, epsilon=eps), data.dtype
    )


@layer("LayerNorm")
def _layer_norm(
    g: Builder, data: Tensor, gamma: Tensor, beta: Tensor, *, axis: int, eps: float, output_mean_var: bool
) -> Tensor | None:
    if output_mean_var or data.dtype == "float64":  # ONNX takes the statistics in float32
        return None
    rows = g.move_axis(data, axis, -1)
    return g.move_axis(g.op("LayerNormalization", rows, gamma, beta, shape=rows.shape, epsilon=eps), -1, axis)


@layer("InstanceNorm")
def _instance_norm(g: Builder, data: Tensor, gamma: Tensor, beta: Tensor, *, eps: float) -> Tensor | None:
    return None if data.dtype == "float64" else g.op("InstanceNormalization", data, gamma, beta, epsilon=eps)


@layer("LRN")
def _lrn(g: Builder, data: Tensor, *, alpha: float, beta: float, knorm: float, nsize: int) -> Tensor | None:
    if nsize % 2 == 0 or min(alpha, beta) <= 0 or data.dtype == "float64":
        return None
    return g.op("LRN", data, alpha=alpha, beta=beta, bias=knorm, size=nsize)


@layer("mean")
def _mean(
    g: Builder, data: Tensor, *, axis: Sequence[int], keepdims: bool, exclude: bool, result: Any
) -> Tensor:
    axes = reduced_axes(tuple(axis or ()), data.ndim, exclude)
    return g.reshape(g.reduce("ReduceMean", data, axes, keepdims), result.shape)

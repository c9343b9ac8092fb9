"""Convolution and pooling."""

import math
from typing import Any

from mxjax._core.arrays import Shape
from mxjax._core.kernels.windows import Window, is_channels_last
from mxjax._core.sizes import is_free
from mxjax.export.onnx.builder import Builder, Tensor
from mxjax.export.onnx.rules import layer
from mxjax.ops.convolutions import transposed_window
from mxjax.ops.pools import pooling_geometry


def _geometry(window: Window) -> dict[str, Shape]:
    return {
        "kernel_shape": window.kernel,
        "strides": window.stride,
        "dilations": window.dilate,
        "pads": window.pad * 2,
    }


@layer("Convolution", "Convolution_v1")
def _convolution(
    g: Builder,
    data: Tensor,
    *weights: Tensor,
    kernel: Shape,
    stride: Shape,
    dilate: Shape,
    pad: Shape,
    num_group: int,
    layout: str | None,
) -> Tensor | None:
    if is_channels_last(layout, len(kernel)):
        return None
    return g.op("Conv", data, *weights, **_geometry(Window.of(kernel, stride, dilate, pad)), group=num_group)


@layer("Deconvolution")
def deconvolution(
    g: Builder,
    data: Tensor,
    *weights: Tensor,
    kernel: Shape,
    stride: Shape,
    pad: Shape,
    num_group: int,
    dilate: Shape = (),
    adj: Shape = (),
    target_shape: Shape = (),
    layout: str | None = None,
) -> Tensor | None:
    if is_channels_last(layout, len(kernel)):
        return None
    window, adj = transposed_window(Window.of(kernel, stride, dilate, pad), data.shape[2:], adj, target_shape)
    return g.op("ConvTranspose", data, *weights, **_geometry(window), output_padding=adj, group=num_group)


@layer("Pooling")
def _pooling(
    g: Builder,
    data: Tensor,
    *,
    kernel: Shape,
    stride: Shape,
    pad: Shape,
    pool_type: str,
    global_pool: bool,
    pooling_convention: str,
    count_include_pad: bool | None,
    layout: str | None,
    result: Any,
) -> Tensor | None:
    if pool_type == "lp" or data.dtype == "float64":
        return None
    last, shape = is_channels_last(layout, data.ndim - 2), result.shape
    if last:
        data, shape = g.move_axis(data, -1, 1), (shape[0], shape[-1], *shape[1:-1])
    if global_pool and pool_type == "sum":
        output = g.reduce("ReduceSum", data, range(2, data.ndim), keepdims=True)
    elif global_pool:
        output = g.op("GlobalMaxPool" if pool_type == "max" else "GlobalAveragePool", data, shape=shape)
    else:
        window = pooling_geometry(data.shape[2:], kernel, stride, pad, pooling_convention)[0]
        ends = _end_pads(window, data.shape[2:], shape[2:], pooling_convention)
        counts_pad = pool_type == "sum" or (count_include_pad is not False and any(window.pad))
        # Runtimes refuse a window of nothing but padding, and ONNX counts either all padding or none.
        if any(n >= k for n, k in zip(ends, kernel)) or (
            pool_type == "avg" and counts_pad and ends != window.pad
        ):
            return None
        geometry: Any = {"kernel_shape": kernel, "strides": window.stride, "pads": (*window.pad, *ends)}
        if pool_type == "max":
            output = g.op("MaxPool", data, shape=shape, **geometry)
        else:
            output = g.op("AveragePool", data, shape=shape, **geometry, count_include_pad=int(counts_pad))
            output = g.elementwise("Mul", output, math.prod(kernel)) if pool_type == "sum" else output
    return g.move_axis(output, 1, -1) if last else output


def _end_pads(window: Window, size: Shape, positions: Shape, convention: str) -> Shape:
    """The padding that gives MXNet's number of windows. ONNX's `ceil_mode` sometimes gives one fewer."""
    return tuple(
        p + {"valid": 0, "full": s - 1, "same": k - 1}[convention]
        if is_free(n)
        else max(p, (count - 1) * s + k - n - p)
        for n, count, k, s, p in zip(size, positions, window.kernel, window.stride, window.pad)
    )


@layer("_contrib_AdaptiveAvgPooling2D")
def _adaptive_pooling(g: Builder, data: Tensor, *, result: Any) -> Tensor | None:
    size, new = data.shape[2:], result.shape[2:]
    if data.dtype == "float64":
        return None
    if new == (1, 1):
        return g.op("GlobalAveragePool", data)
    if is_free(*size) or any(old % count for old, count in zip(size, new)):
        return None
    kernel = [old // count for old, count in zip(size, new)]
    return g.op("AveragePool", data, kernel_shape=kernel, strides=kernel)

"""Matrix products and convolutions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax import lax

from mxjax._core.arrays import is_float
from mxjax._core.interpreter.rules import supported
from mxjax.export.onnx.builder import Builder, Tensor
from mxjax.export.onnx.primitives.layout import pad
from mxjax.export.onnx.rules import primitive


@primitive("dot_general")
def _dot(g: Builder, lhs: Tensor, rhs: Tensor, *, dimension_numbers: Any, result: Any) -> Tensor:
    if 0 in (*lhs.shape, *rhs.shape):
        return g.full(result.shape, 0, result.dtype)

    def matrices(x: Tensor, summed: Sequence[int], batch: Sequence[int], is_left: bool) -> Tensor:
        kept = [i for i in range(x.ndim) if i not in (*summed, *batch)]
        groups = (kept, summed) if is_left else (summed, kept)
        shape = [*(x.shape[i] for i in batch), *(math.prod(x.shape[i] for i in axes) for axes in groups)]
        return g.reshape(g.transpose(g.cast(x, result.dtype), [*batch, *groups[0], *groups[1]]), shape)

    left, right = map(matrices, (lhs, rhs), *dimension_numbers, (True, False))
    return g.reshape(g.op("MatMul", left, right, shape=(*left.shape[:-1], right.shape[-1])), result.shape)


@primitive("conv_general_dilated")
def _convolve(
    g: Builder,
    data: Tensor,
    weight: Tensor,
    *,
    window_strides: Sequence[int],
    padding: Sequence[tuple[Any, Any]],
    lhs_dilation: Sequence[int],
    rhs_dilation: Sequence[int],
    dimension_numbers: lax.ConvDimensionNumbers,
    feature_group_count: int,
    batch_group_count: int,
    result: Any,
) -> Tensor:
    supported(batch_group_count == 1 and is_float(result), "a convolution of integers or of batch groups")
    data = g.cast(g.transpose(data, dimension_numbers.lhs_spec), result.dtype)
    weight = g.cast(g.transpose(weight, dimension_numbers.rhs_spec), result.dtype)
    amounts = [pair[side] for side in (0, 1) for pair in padding]
    if max(lhs_dilation) > 1 or not all(isinstance(n, int) and n >= 0 for n in amounts):
        config = [(0, 0, 0)] * 2 + [(*edges, spread - 1) for edges, spread in zip(padding, lhs_dilation)]
        data, amounts = pad(g, data, g.constant(0, data.dtype), padding_config=config), [0] * len(amounts)
    output = g.op(
        "Conv",
        data,
        weight,
        shape=[result.shape[i] for i in dimension_numbers.out_spec],
        strides=window_strides,
        pads=amounts,
        dilations=rhs_dilation,
        group=feature_group_count,
    )
    return g.transpose(output, np.argsort(dimension_numbers.out_spec).tolist())

"""Fully connected layers, embeddings and Fourier transforms."""

import math
from typing import Any

import jax.numpy as jnp

from mxjax._core.arrays import is_float
from mxjax.export.onnx.builder import INT64, Builder, Tensor
from mxjax.export.onnx.rules import layer


@layer("FullyConnected")
def _fully_connected(
    g: Builder, data: Tensor, weight: Tensor, *bias: Tensor, flatten: bool, num_hidden: int, result: Any
) -> Tensor | None:
    if weight.shape[1] != (math.prod(data.shape[1:]) if flatten else data.shape[-1]):
        return None  # a free length, of which the operator will complain
    biases = [g.reshape(x, (num_hidden,)) for x in bias]
    if flatten or data.ndim == 2:
        return g.op("Gemm", data if data.ndim == 2 else g.op("Flatten", data), weight, *biases, transB=1)
    product = g.op("MatMul", data, g.transpose(weight, (1, 0)), shape=result.shape)
    return g.elementwise("Add", product, *biases) if biases else product


@layer("Embedding", "_contrib_SparseEmbedding", standalone=True)
def _embedding(g: Builder, data: Tensor, weight: Tensor, *, input_dim: int) -> Tensor:
    if is_float(data):  # so that a huge index does not wrap around
        data = g.clip(g.cast(data, jnp.promote_types(data.dtype, "float32")), 0, 2.0**62)
    return g.take(weight, g.clip(g.cast(data, INT64), 0, input_dim - 1), 0)


@layer("_contrib_fft")
def _fft(g: Builder, data: Tensor, *, result: Any) -> Tensor:
    rows = g.reshape(data, (math.prod(data.shape[:-1]), data.shape[-1], 1))
    return g.reshape(g.op("DFT", rows, axis=1), result.shape)


@layer("_contrib_ifft")
def _ifft(g: Builder, data: Tensor, *, result: Any) -> Tensor:
    pairs = g.reshape(data, (math.prod(result.shape[:-1]), result.shape[-1], 2))
    real = g.slice(g.op("DFT", pairs, shape=pairs.shape, axis=1, inverse=1), 2, 0, 1)
    return g.elementwise("Mul", g.reshape(real, result.shape), g.scalar(result.shape[-1], data.dtype))

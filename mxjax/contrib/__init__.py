"""MXNet's `contrib` package: mixed precision, quantization, data helpers, and older paths to operators."""

from mxjax.contrib import amp, autograd, io, onnx, quantization, tensorboard, text
from mxjax.ndarray import contrib as nd
from mxjax.symbol import contrib as sym

ndarray, symbol = nd, sym

quant = quantization

__all__ = [
    "amp",
    "autograd",
    "onnx",
    "tensorboard",
    "io",
    "quantization",
    "quant",
    "text",
    "nd",
    "ndarray",
    "sym",
    "symbol",
]

"""MXNet's `contrib` package: mixed precision, quantization, data helpers, and older paths to operators."""

import importlib

from mxjax.contrib import amp, autograd, io, quantization, tensorboard, text
from mxjax.ndarray import contrib as nd
from mxjax.symbol import contrib as sym

ndarray, symbol = nd, sym

quant = quantization
onnx = importlib.import_module("mxjax.contrib.onnx")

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

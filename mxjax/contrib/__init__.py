"""MXNet's `contrib` package: mixed precision, quantization, data helpers, and older paths to operators."""

import importlib
from types import ModuleType

from mxjax.contrib import amp, autograd, io, quantization, tensorboard, text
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


def __getattr__(name: str) -> ModuleType:
    if name != "onnx":
        raise AttributeError(f"module 'mxjax.contrib' has no attribute {name!r}")
    return importlib.import_module("mxjax.contrib.onnx")  # only now, as it brings all of the exporter

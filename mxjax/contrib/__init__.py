"""MXNet's `contrib` package: mixed precision, quantization, data helpers, and older paths to operators."""

from mxjax.contrib import amp, io, quantization, text
from mxjax.ndarray import contrib as nd
from mxjax.symbol import contrib as sym

ndarray, symbol = nd, sym

__all__ = ["amp", "io", "quantization", "text", "nd", "ndarray", "sym", "symbol"]

"""MXNet's `contrib` package: mixed precision, data helpers, and older paths to the contrib operators."""

from mxjax.contrib import amp, io, text
from mxjax.ndarray import contrib as nd
from mxjax.symbol import contrib as sym

ndarray, symbol = nd, sym

__all__ = ["amp", "io", "text", "nd", "ndarray", "sym", "symbol"]

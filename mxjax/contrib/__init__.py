"""MXNet's `contrib` package: mixed precision, and the contrib operators under their older paths."""

from mxjax.contrib import amp
from mxjax.ndarray import contrib as nd
from mxjax.symbol import contrib as sym

ndarray, symbol = nd, sym

__all__ = ["amp", "nd", "ndarray", "sym", "symbol"]

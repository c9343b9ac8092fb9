"""The path of MXNet's generated operators for `symbol.linalg`."""

from mxjax.symbol.symbol import SYM as _SYM

_SYM.populate(globals(), "linalg")

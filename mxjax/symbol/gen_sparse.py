"""The path of MXNet's generated operators for `symbol.sparse`."""

from mxjax.symbol.symbol import SYM as _SYM

_SYM.populate(globals(), "sparse")

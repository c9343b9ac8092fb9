"""The path of MXNet's generated operators for `symbol._internal`."""

from mxjax.symbol.symbol import SYM as _SYM

_SYM.populate(globals(), "_internal")

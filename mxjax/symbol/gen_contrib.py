"""The operators of `sym.contrib`."""

from mxjax.symbol.symbol import SYM as _SYM

_SYM.populate(globals(), "contrib")

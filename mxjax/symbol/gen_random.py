"""The `*_like` samplers of `sym.random`."""

from mxjax.symbol.symbol import SYM as _SYM

_SYM.populate(globals(), "random")

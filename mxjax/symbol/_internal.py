"""The operators whose names begin with an underscore, on symbols."""

from mxjax.symbol.symbol import SYM as _SYM

_SYM.populate(globals(), "_internal")

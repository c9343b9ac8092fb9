"""Linear algebra on symbols."""

from mxjax.symbol.symbol import SYM as _SYM

_SYM.populate(globals(), "linalg")

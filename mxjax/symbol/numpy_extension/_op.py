"""The operators whose names begin with `_npx_`, on `mx.sym.np` symbols."""

from mxjax.symbol.numpy._symbol import SYM_NP as _NP

_NP.populate(globals(), "npx")

"""Image operators on `mx.sym.np` symbols."""

from mxjax.symbol.numpy._symbol import SYM_NP as _NP

_NP.populate(globals(), "npx__image")

"""The functions of `mx.np` on `_Symbol`s."""

from mxjax._core.frontend.numpy import FAMILIES as _FAMILIES
from mxjax.symbol.numpy._symbol import SYM_NP as _SYM_NP

_SYM_NP.bind(globals(), *_FAMILIES)

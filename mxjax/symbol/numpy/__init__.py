"""The functions of `mx.np` on symbols. This is `F.np` in a hybridized block."""

from mxjax._core.frontend.numpy import FAMILIES
from mxjax.symbol.numpy import _internal, linalg, random  # noqa: F401
from mxjax.symbol.numpy._symbol import SYM_NP, _Symbol  # noqa: F401

SYM_NP.bind(globals(), *FAMILIES)

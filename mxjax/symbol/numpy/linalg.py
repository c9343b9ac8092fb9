"""The functions of `np.linalg` on symbols."""

from mxjax._core.frontend.numpy import linalg as _family
from mxjax.symbol.numpy._symbol import SYM_NP as _SYM_NP

_SYM_NP.bind(globals(), _family)

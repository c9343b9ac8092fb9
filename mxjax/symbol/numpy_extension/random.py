"""The samplers of `npx.random` on symbols."""

from mxjax._core.frontend.numpy import random_extension as _family
from mxjax.symbol.numpy._symbol import SYM_NP as _SYM_NP

_SYM_NP.bind(globals(), _family)

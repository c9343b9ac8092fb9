"""The functions of `mx.np` on symbols. This is `F.np` in a hybridized block."""

from mxjax.symbol.numpy import _internal, _op, linalg, random  # noqa: F401
from mxjax.symbol.numpy._op import *  # noqa: F403
from mxjax.symbol.numpy._symbol import _Symbol  # noqa: F401

__all__ = []
__all__ += _op.__all__

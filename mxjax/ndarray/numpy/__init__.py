"""The functions of `mx.np` that mxjax computes itself. This is `F.np` in a block that is not hybridized."""

from mxjax.ndarray.numpy import _internal, _op, concrete, linalg, random  # noqa: F401
from mxjax.ndarray.numpy._op import *  # noqa: F403
from mxjax.ndarray.numpy.concrete import *  # noqa: F403

__all__ = []
__all__ += _op.__all__
__all__ += concrete.__all__

"""The functions of `mx.np` that mxjax computes itself. This is `F.np` in a block that is not hybridized."""

from mxjax._core.frontend.numpy import FAMILIES
from mxjax.ndarray.numpy import _internal, concrete, linalg, random  # noqa: F401
from mxjax.ndarray.numpy.concrete import *  # noqa: F403
from mxjax.ndarray.numpy.multiarray import NP

__all__ = []
__all__ += concrete.__all__
NP.bind(globals(), *FAMILIES)

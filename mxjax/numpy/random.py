"""`np.random`: MXNet's samplers under NumPy's names. `npx.random.seed` seeds them."""

from mxjax.ndarray.numpy import random as _samplers
from mxjax.ndarray.numpy.random import *  # noqa: F403

__all__ = []
__all__ += _samplers.__all__

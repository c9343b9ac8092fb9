"""The functions of `np.random` on `np.ndarray`s."""

from mxjax._core.frontend.numpy import random as _family
from mxjax.ndarray.numpy.multiarray import NP as _NP

_NP.bind(globals(), _family)

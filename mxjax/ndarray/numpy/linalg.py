"""The functions of `np.linalg` on `np.ndarray`s."""

from mxjax._core.frontend.numpy import linalg as _family
from mxjax.ndarray.numpy.multiarray import NP as _NP

_NP.bind(globals(), _family)

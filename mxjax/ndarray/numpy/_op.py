"""The functions of `mx.np` that symbols have too, on `np.ndarray`s."""

from mxjax._core.frontend.numpy import FAMILIES as _FAMILIES
from mxjax.ndarray.numpy.multiarray import NP as _NP

_NP.bind(globals(), *_FAMILIES)

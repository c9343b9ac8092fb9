"""`np.linalg`: MXNet's operators for matrices, and the functions that it leaves to NumPy."""

from mxjax.ndarray.numpy import linalg as _operators
from mxjax.ndarray.numpy.linalg import *  # noqa: F403
from mxjax.numpy import fallback_linalg as _fallback
from mxjax.numpy.fallback_linalg import *  # noqa: F403

__all__ = []
__all__ += _operators.__all__
__all__ += _fallback.__all__

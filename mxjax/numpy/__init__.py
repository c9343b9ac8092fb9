"""MXNet's NumPy interface, `mx.np`."""

from mxjax.ndarray import numpy as _functions
from mxjax.ndarray.numpy import *  # noqa: F403
from mxjax.ndarray.numpy.multiarray import ndarray
from mxjax.numpy import fallback, io, linalg, multiarray, random, utils  # noqa: F401
from mxjax.numpy.fallback import *  # noqa: F403
from mxjax.numpy.io import *  # noqa: F403
from mxjax.numpy.utils import *  # noqa: F403

__all__ = ["ndarray"]
__all__ += _functions.__all__
__all__ += fallback.__all__
__all__ += io.__all__
__all__ += utils.__all__

"""MXNet's path to `np.ndarray` and the functions of `mx.np`."""

from mxjax._core.aliases import package_names
from mxjax.ndarray.numpy.multiarray import ndarray

__all__ = ["ndarray"]

__getattr__ = package_names(__name__)

"""MXNet's path to `np.set_printoptions`."""

from mxjax.numpy.io import set_printoptions

__all__ = ["set_printoptions"]

"""MXNet's path to `np.broadcast_arrays`."""

from mxjax.ndarray.numpy import broadcast_arrays

__all__ = ["broadcast_arrays"]

"""MXNet's path to `np.meshgrid`."""

from mxjax.ndarray.numpy import meshgrid

__all__ = ["meshgrid"]

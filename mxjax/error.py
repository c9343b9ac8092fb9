"""MXNet's path to its error class."""

from mxjax.errors import MXNetError

__all__ = ["MXNetError"]

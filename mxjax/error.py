"""MXNet's path to its error class."""

from mxjax._core.errors import MXNetError

__all__ = ["MXNetError"]

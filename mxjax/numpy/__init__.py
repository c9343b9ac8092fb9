"""MXNet's NumPy interface, `mx.np`."""

from mxjax._core.errors import MXNetError
from mxjax.ndarray import numpy as _functions
from mxjax.ndarray.numpy import *  # noqa: F403
from mxjax.ndarray.numpy.multiarray import ndarray

__all__ = ["ndarray"]
__all__ += _functions.__all__  # type: ignore[attr-defined]


class MissingNumpyError(MXNetError, AttributeError):
    """A name of `mx.np` or `mx.npx` was used. To `hasattr` it is simply absent."""

    def __init__(self, name: str) -> None:
        super().__init__(f"mxjax lacks MXNet's NumPy interface, and so {name}; use mx.nd or jax.numpy")

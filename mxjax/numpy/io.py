"""Reading arrays from text, and how they are printed."""

from typing import Any

import numpy as np

from mxjax.context import Context
from mxjax.ndarray.numpy.concrete import array
from mxjax.ndarray.numpy.multiarray import ndarray

__all__ = ["genfromtxt", "set_printoptions"]


def genfromtxt(*args: Any, ctx: Context | None = None, **kwargs: Any) -> ndarray:
    """NumPy's `genfromtxt`, as an array in a context. The default dtype is float64."""
    return array(np.genfromtxt(*args, **kwargs), ctx=ctx)


def set_printoptions(precision: int | None = None, threshold: int | None = None, **kwarg: Any) -> None:
    """Set the digits to print, and the size from which an array is cut short. It affects NumPy too."""
    if kwarg:
        raise NotImplementedError(
            f"set_printoptions implements precision and threshold, not {', '.join(kwarg)}"
        )
    np.set_printoptions(precision, threshold)

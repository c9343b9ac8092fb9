"""Which of NumPy's functions run as those of `mx.np`, under the names that MXNet's tests import."""

from typing import TypeVar

import numpy as np

from mxjax.ndarray import numpy as _functions
from mxjax.ndarray.numpy.protocols import FUNCTIONS

__all__ = ["with_array_function_protocol", "with_array_ufunc_protocol"]

Function = TypeVar("Function")

_NUMPY_ARRAY_FUNCTION_LIST = FUNCTIONS
# These run as ours too, but MXNet's list lacks them or has them among the functions.
_UNLISTED = {"deg2rad", "divide", "fix", "isfinite", "isinf", "isnan", "ldexp", "log1p", "rad2deg", "radians"}
_NUMPY_ARRAY_UFUNC_LIST = [
    name for name in _functions.__all__ if isinstance(vars(np).get(name), np.ufunc) and name not in _UNLISTED
]


def with_array_function_protocol(func: Function) -> Function:
    """Mark a function that needs NumPy's dispatch. Every NumPy that mxjax runs on has it."""
    return func


with_array_ufunc_protocol = with_array_function_protocol

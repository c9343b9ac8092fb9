"""The matrix and tensor products of `mx.np`."""

from typing import Any

import numpy as np

from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd
from mxjax.util import require_ufunc_defaults

__all__ = ["dot", "inner", "matmul", "outer", "tensordot", "vdot"]


def dot(F: NumpyFrontEnd, a: Any, b: Any, out: Any = None, **kwargs: Any) -> Any:
    """The sum of products over the last axis of `a`, and the last but one of `b` or its only one."""
    return F.invoke("_np_dot", a, b, out=out, **kwargs)


def matmul(F: NumpyFrontEnd, a: Any, b: Any, out: Any = None, **kwargs: Any) -> Any:
    """The matrix product over the last two axes. The others broadcast."""
    require_ufunc_defaults("matmul", kwargs)
    return F.invoke("_npi_matmul", a, b, out=out)


def tensordot(F: NumpyFrontEnd, a: Any, b: Any, axes: Any = 2) -> Any:
    """The sum of products over a pair of lists of axes, or over so many last of `a` and first of `b`."""
    if np.isscalar(axes):
        return F.invoke("_npi_tensordot_int_axes", a, b, axes=axes)
    first, second = [(each,) if np.isscalar(each) else tuple(each) for each in axes[:2]]
    return F.invoke("_npi_tensordot", a, b, a_axes_summed=first, b_axes_summed=second)


def inner(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """The sum of products over the last axis of both."""
    return tensordot(F, a, b, (-1, -1))


def outer(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """The matrix of the products of each element of `a` with each of `b`."""
    return tensordot(F, a.flatten(), b.flatten(), 0)


def vdot(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """The dot product of the flattened arrays."""
    return tensordot(F, a.flatten(), b.flatten(), 1)

"""The matrix and tensor products of `mx.np`."""

from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd
from mxjax.util import require_ufunc_defaults

__all__ = ["dot", "inner", "matmul", "outer", "tensordot", "vdot"]


@inherits("_np_dot")
def dot(F: NumpyFrontEnd, a: Any, b: Any, out: Any = None, **kwargs: Any) -> Any:
    """The sum of products over the last axis of `a`, and the last but one of `b` or its only one."""
    return F.invoke("_np_dot", a, b, out=out, **kwargs)


@inherits("_npi_matmul")
def matmul(F: NumpyFrontEnd, a: Any, b: Any, out: Any = None, **kwargs: Any) -> Any:
    """The matrix product over the last two axes. The others broadcast.

    Args:
        kwargs: The options of NumPy's ufuncs, such as `where`. Any value but the default raises.
    """
    require_ufunc_defaults("matmul", kwargs)
    return F.invoke("_npi_matmul", a, b, out=out)


@inherits("_npi_tensordot")
def tensordot(F: NumpyFrontEnd, a: Any, b: Any, axes: Any = 2) -> Any:
    """The sum of products over pairs of axes.

    Args:
        axes: A pair of lists, with the axes of `a` and those of `b`; or a number n, for the last n of `a` and
            the first n of `b`.
    """
    if np.isscalar(axes):
        return F.invoke("_npi_tensordot_int_axes", a, b, axes=axes)
    first, second = [(each,) if np.isscalar(each) else tuple(each) for each in axes[:2]]
    return F.invoke("_npi_tensordot", a, b, a_axes_summed=first, b_axes_summed=second)


@inherits()
def inner(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """The sum of products over the last axis of both.

    Args:
        a, b: Arrays of one dtype, whose last axes have one length.

    Returns:
        An array with the other axes of `a`, and then those of `b`.
    """
    return tensordot(F, a, b, (-1, -1))


@inherits()
def outer(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """The matrix of the products of each element of `a` with each of `b`.

    Args:
        a, b: Arrays of one dtype, which are flattened.

    Returns:
        A matrix of shape `(a.size, b.size)`.
    """
    return tensordot(F, a.flatten(), b.flatten(), 0)


@inherits()
def vdot(F: NumpyFrontEnd, a: Any, b: Any) -> Any:
    """The dot product of the flattened arrays.

    Args:
        a, b: Arrays of one size and dtype.

    Returns:
        A 0-d array.
    """
    return tensordot(F, a.flatten(), b.flatten(), 1)

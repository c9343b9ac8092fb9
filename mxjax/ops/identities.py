"""Operators that return their input, and differ only in what they do to its gradient."""

import jax
from jax import lax

from mxjax._core.arrays import Array, convert, is_float
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.families import family

operator = family(amp="widest")


@operator("_copy", "identity", elementwise=True, rearranges=True)
def copy(data: Array) -> Array:
    """Return `data`, and pass its gradient on unchanged.

    Args:
        data: An array of any shape and dtype.

    Returns:
        An array with the shape, dtype and values of `data`.
    """
    return data


identity = copy


@operator("_copyto", elementwise=True, amp="unchanged")
def copyto(data: Array) -> Array:
    """Return `data`. With `out=`, `mx.nd` uses this to copy between arrays and devices.

    Args:
        data: An array of any shape and dtype.

    Returns:
        An array with the shape, dtype and values of `data`.
    """
    return data


@operator("BlockGrad", "stop_gradient", "_sparse_stop_gradient", elementwise=True, rearranges=True)
def block_grad(data: Array) -> Array:
    """Return `data`, and give it a zero gradient.

    Args:
        data: An array of any shape and dtype.

    Returns:
        An array with the shape, dtype and values of `data`.

    Examples:
        >>> jax.grad(lambda x: (x * ops.block_grad(x)).sum())(jnp.array([3.0])).tolist()
        [3.0]
    """
    return lax.stop_gradient(data)


stop_gradient = block_grad


@operator("_identity_with_attr_like_rhs", elementwise=True)
def identity_with_attr_like_rhs(lhs: Array, rhs: Array) -> Array:
    """Return `lhs`. In a graph, this ties its shape and dtype to those of `rhs`.

    Args:
        lhs: The array to return.
        rhs: An array of the same shape and dtype, whose values are not read.

    Returns:
        An array with the shape, dtype and values of `lhs`.
    """
    return lhs


@jax.custom_jvp
def _scale_gradient(data: Array, factor: Array) -> Array:
    return data


_scale_gradient.defjvps(lambda tangent, _, data, factor: tangent * factor, None)


@operator("_contrib_gradientmultiplier", elementwise=True)
def gradientmultiplier(data: Array, *, scalar: Scalar = 1.0, is_int: bool = True) -> Array:
    """Return `data`, and multiply its gradient by `scalar`.

    Args:
        data: An array of any shape and dtype.
        scalar: The gradient's factor. A negative one reverses the gradient, as in domain adaptation.
        is_int: Describes how `scalar` was written, and cannot change this operator's result.

    Returns:
        An array with the shape, dtype and values of `data`.
    """
    return _scale_gradient(data, convert(scalar, data.dtype)) if is_float(data) else data

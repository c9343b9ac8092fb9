"""Operators that return their input, and differ only in what they do to its gradient."""

import jax
from jax import lax

from mxjax._core.arrays import Array, convert, is_float
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.families import family

operator = family(amp="widest")


@operator("_copy", "identity", elementwise=True, rearranges=True)
def copy(data: Array) -> Array:
    """Return `data`."""
    return data


identity = copy


@operator("_copyto", elementwise=True, amp="unchanged")
def copyto(data: Array) -> Array:
    """Return `data`. With `out=`, `mx.nd` uses this to copy between arrays and devices."""
    return data


@operator("BlockGrad", "stop_gradient", "_sparse_stop_gradient", elementwise=True, rearranges=True)
def block_grad(data: Array) -> Array:
    """Return `data`, and give it a zero gradient."""
    return lax.stop_gradient(data)


stop_gradient = block_grad


@operator("_identity_with_attr_like_rhs", elementwise=True)
def identity_with_attr_like_rhs(lhs: Array, rhs: Array) -> Array:
    """Return `lhs`. In a graph, this ties its shape and dtype to those of `rhs`."""
    return lhs


@jax.custom_jvp
def _scale_gradient(data: Array, factor: Array) -> Array:
    return data


_scale_gradient.defjvps(lambda tangent, _, data, factor: tangent * factor, None)


@operator("_contrib_gradientmultiplier", elementwise=True)
def gradientmultiplier(data: Array, *, scalar: Scalar = 1.0, is_int: bool = True) -> Array:
    """Return `data`, and multiply its gradient by `scalar`.

    `is_int` only describes how `scalar` was written, and cannot change this operator's result.
    """
    return _scale_gradient(data, convert(scalar, data.dtype)) if is_float(data) else data

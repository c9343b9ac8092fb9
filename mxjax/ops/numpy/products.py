"""NumPy mode's products: `dot`, `matmul` and `tensordot`."""

from collections.abc import Callable

import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape
from mxjax._core.errors import require
from mxjax._core.kernels.linear import contract
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Rule, Slots, with_axis
from mxjax.ops.binary import broadcast_shape
from mxjax.ops.numpy.reshaping import distinct_axes
from mxjax.ops.products import require_contractible

operator = family(amp="widest")

Summed = tuple[Shape, Shape]
"""The axes of each operand that a product sums over. With a 0-d operand there are none."""


def dot_axes(a: int, b: int) -> Summed:
    """From the operands' ranks, like the next two."""
    return ((a - 1,), (max(b - 2, 0),)) if a and b else ((), ())


def named_axes(a: int, b: int, a_axes_summed: Shape, b_axes_summed: Shape) -> Summed:
    require(len(a_axes_summed) == len(b_axes_summed), "needs as many axes of a as of b")
    return (
        (tuple(distinct_axes(a_axes_summed, a)), tuple(distinct_axes(b_axes_summed, b)))
        if a and b
        else ((), ())
    )


def inner_axes(a: int, b: int, axes: int) -> Summed:
    count = axes if a and b else 0
    require(0 <= count <= min(a, b), f"axes must lie between 0 and {min(a, b)}")
    return tuple(range(a - count, a)), tuple(range(count))


def _pair_axes(inputs: Slots, summed: Summed) -> None:
    """Axes that are summed together have one length, which completes the shape of a deferred weight."""
    for i, j in zip(*summed):
        a, b = inputs
        require_contractible(a[i], b[j])
        if a[i] != b[j]:
            length = max(a[i], b[j])
            inputs[0], inputs[1] = with_axis(a, i, length), with_axis(b, j, length)


def _contraction(find: Callable[..., Summed]) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        a, b = inputs
        if a is not None and b is not None:
            summed = find(len(a), len(b), **settings)
            _pair_axes(inputs, summed)
            outputs[0] = tuple(n for x, axes in zip(inputs, summed) for i, n in enumerate(x) if i not in axes)

    return rule


def _contract(a: Array, b: Array, summed: Summed) -> Array:
    return contract(a, b, (summed, ((), ())))


@operator("_np_dot", shapes=_contraction(dot_axes))
def np_dot(a: Array, b: Array) -> Array:
    """Multiply two arrays as NumPy's `dot` does.

    It sums the products over the last axis of `a` and the last but one of `b`, or its only one: for matrices,
    `a @ b`. The classic `dot` takes the first axis of `b` instead. A 0-d operand scales the other.

    Args:
        a: An array of shape (..., k).
        b: An array of the same dtype, of shape (..., k, n) or (k,).

    Returns:
        An array with the other axes of `a`, and then those of `b`.

    Examples:
        >>> ops.np_dot(jnp.ones((2, 3)), jnp.ones((5, 3, 4))).shape
        (2, 5, 4)
    """
    return _contract(a, b, dot_axes(a.ndim, b.ndim))


@operator("_npi_tensordot", shapes=_contraction(named_axes))
def np_tensordot(a: Array, b: Array, *, a_axes_summed: Shape, b_axes_summed: Shape) -> Array:
    """Sum the products of two arrays over pairs of axes.

    Args:
        a, b: Arrays of one dtype. If either is 0-d, it scales the other.
        a_axes_summed, b_axes_summed: The axes of each to sum over, paired in order. A pair has one length.

    Returns:
        An array with the other axes of `a`, and then those of `b`.
    """
    return _contract(a, b, named_axes(a.ndim, b.ndim, a_axes_summed, b_axes_summed))


@operator("_npi_tensordot_int_axes", shapes=_contraction(inner_axes))
def np_tensordot_int_axes(a: Array, b: Array, *, axes: int) -> Array:
    """Sum the products over the last axes of `a` and the first axes of `b`.

    Args:
        a, b: Arrays of one dtype. If either is 0-d, it scales the other.
        axes: How many axes of each to sum over, paired in order. 0 gives the outer product.

    Returns:
        An array with the other axes of `a`, and then those of `b`.
    """
    return _contract(a, b, inner_axes(a.ndim, b.ndim, axes))


def _matmul_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    a, b = inputs
    if a is not None and b is not None:
        require(bool(a and b), "takes no 0-d operand; multiply with * instead")
        _pair_axes(inputs, dot_axes(len(a), len(b)))
        outputs[0] = (*broadcast_shape(a[:-2], b[:-2]), *a[-2:-1], *b[-2:][1:])


@operator("_npi_matmul", outputs=("out",), shapes=_matmul_shapes)
def np_matmul(a: Array, b: Array) -> Array:
    """Multiply stacks of matrices, as `a @ b`.

    The axes before the last two broadcast. A vector is a row in `a` and a column in `b`, and that added axis
    is left out of the result. A 0-d operand raises.

    Args:
        a: An array of shape (..., m, k) or (k,).
        b: An array of the same dtype, of shape (..., k, n) or (k,).

    Returns:
        The products, of shape (..., m, n).

    Examples:
        >>> ops.np_matmul(jnp.ones((5, 2, 3)), jnp.ones((3, 4))).shape
        (5, 2, 4)
    """
    if a.ndim == 1 or b.ndim <= 2:
        return _contract(a, b, dot_axes(a.ndim, b.ndim))
    stack = jnp.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b, batch = *(jnp.broadcast_to(x, stack + x.shape[-2:]) for x in (a, b)), tuple(range(len(stack)))
    return contract(a, b, (((a.ndim - 1,), (b.ndim - 2,)), (batch, batch)))

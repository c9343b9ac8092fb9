"""Steps along the gradient or its sign, with or without momentum."""

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.rules import all_same
from mxjax.ops.updates.shared import clipped, mixed_precision, moving_average, operator, widened


@operator("sgd_update", "_sparse_sgd_update", shapes=all_same)
@widened
def sgd_update(
    weight: Array,
    grad: Array,
    *,
    lr: Scalar,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    lazy_update: bool = True,
) -> Array:
    """Take a step of stochastic gradient descent.

    The new weight is `weight - lr * (clip(rescale_grad * grad) + wd * weight)`. `nd` changes `weight` only if
    it is also given as `out`.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        lr: The learning rate.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.
        lazy_update: With a row-sparse `grad`, whether to leave the rows that it lacks as they are, without
            decay.

    Returns:
        The new weight, of the same shape and dtype.

    Examples:
        >>> ops.sgd_update(jnp.array([1.0, 2.0]), jnp.array([1.0, -1.0]), lr=0.5).tolist()
        [0.5, 2.5]
    """
    return (1 - lr * wd) * weight - lr * clipped(rescale_grad * grad, clip_gradient)


@operator("sgd_mom_update", "_sparse_sgd_mom_update", state=("mom",), shapes=all_same)
@widened
def sgd_mom_update(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: Scalar,
    momentum: Scalar = 0.0,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    lazy_update: bool = True,
) -> tuple[Array, Array]:
    """Take a step of stochastic gradient descent with momentum.

    `mom` becomes `momentum * mom - lr * (clip(rescale_grad * grad) + wd * weight)`, and is added to the
    weight. Unlike in PyTorch and Optax, it includes the learning rate.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        mom: The last step, of the same shape; zeros at first.
        lr: The learning rate.
        momentum: The share of `mom` that carries over.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.
        lazy_update: With a row-sparse `grad`, whether to leave the rows that it lacks as they are, in the
            weight and the state. That needs the state to have the weight's storage type.

    Returns:
        The new weight, of the same shape and dtype, and then the new `mom`.

    Examples:
        >>> weight, mom = ops.sgd_mom_update(jnp.ones(1), jnp.ones(1), -jnp.ones(1), lr=0.25, momentum=0.5)
        >>> weight.tolist(), mom.tolist()
        ([0.25], [-0.75])
    """
    mom = momentum * mom - lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight)
    return weight + mom, mom


@operator("nag_mom_update", state=("mom",), shapes=all_same)
@widened
def nag_mom_update(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: Scalar,
    momentum: Scalar = 0.0,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
) -> tuple[Array, Array]:
    """Take a step with Nesterov's momentum, in which the weight looks ahead.

    With `step = -lr * (clip(rescale_grad * grad) + wd * weight)`, `mom` becomes `momentum * mom + step`. The
    weight then moves by `momentum * mom + step`, with that new `mom`.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        mom: The last step, of the same shape; zeros at first.
        lr: The learning rate.
        momentum: The share of `mom` that carries over.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.

    Returns:
        The new weight, of the same shape and dtype, and then the new `mom`.
    """
    step = -lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight)
    mom = momentum * mom + step
    return weight + momentum * mom + step, mom


def _sign(values: Array) -> Array:
    """The sign, which in MXNet is 0 for NaN."""
    return jnp.nan_to_num(jnp.sign(values))


@operator("signsgd_update", shapes=all_same)
@widened
def signsgd_update(
    weight: Array,
    grad: Array,
    *,
    lr: Scalar,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
) -> Array:
    """Step against the sign of the gradient.

    The new weight is `weight - lr * (sign(grad) + wd * weight)`. The sign of NaN is 0.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        lr: The learning rate.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad, clip_gradient: Have no effect: as in MXNet, the sign is the raw gradient's.

    Returns:
        The new weight, of the same shape and dtype.
    """
    return (1 - lr * wd) * weight - lr * _sign(grad)


@operator("signum_update", state=("mom",), shapes=all_same)
@widened
def signum_update(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: Scalar,
    momentum: Scalar = 0.0,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    wd_lh: Scalar = 0.0,
) -> tuple[Array, Array]:
    """Step by the sign of a moving average of the negated gradient.

    `mom` becomes `momentum * mom - (1 - momentum) * (clip(rescale_grad * grad) + wd * weight)`, and the
    weight `(1 - lr * wd_lh) * weight + lr * sign(mom)`.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        mom: The moving average, of the same shape; zeros at first.
        lr: The learning rate.
        momentum: The share of `mom` that carries over.
        wd: The weight decay that enters the average.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.
        wd_lh: The weight decay that shrinks the weight directly.

    Returns:
        The new weight, of the same shape and dtype, and then the new `mom`.
    """
    mom = moving_average(mom, -clipped(rescale_grad * grad, clip_gradient) - wd * weight, momentum)
    return (1 - lr * wd_lh) * weight + lr * _sign(mom), mom


mp_sgd_update = mixed_precision("mp_sgd_update", sgd_update)
mp_sgd_mom_update = mixed_precision("mp_sgd_mom_update", sgd_mom_update)
mp_nag_mom_update = mixed_precision("mp_nag_mom_update", nag_mom_update)

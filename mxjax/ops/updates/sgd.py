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
    """Compute `weight - lr * (clip(rescale_grad * grad) + wd * weight)`.

    A negative `clip_gradient` turns clipping off. `lazy_update` concerns row-sparse gradients only.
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
    """Add `sgd_update`'s step to `momentum * mom`, and move the weight by that new `mom`."""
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
    """Take a step with Nesterov's momentum: `mom` is as in `sgd_mom_update`, and the weight looks ahead."""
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
    """Compute `weight - lr * (sign(grad) + wd * weight)`.

    As in MXNet, the sign is the raw gradient's, whatever `rescale_grad` and `clip_gradient` are.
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
    """Step by the sign of `mom`, a moving average of the negated gradient.

    `wd` enters that average, whereas `wd_lh` shrinks the weight directly.
    """
    mom = moving_average(mom, -clipped(rescale_grad * grad, clip_gradient) - wd * weight, momentum)
    return (1 - lr * wd_lh) * weight + lr * _sign(mom), mom


mp_sgd_update = mixed_precision("mp_sgd_update", sgd_update)
mp_sgd_mom_update = mixed_precision("mp_sgd_mom_update", sgd_mom_update)
mp_nag_mom_update = mixed_precision("mp_nag_mom_update", nag_mom_update)

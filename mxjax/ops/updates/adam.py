"""Adam, and AdamW, which applies weight decay apart from the gradient."""

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.rules import all_same, usual_dtypes
from mxjax.ops.updates.shared import (
    Layout,
    alike_except,
    clipped,
    mixed_precision,
    moving_average,
    operator,
    widened,
)


def moments(grad: Array, mean: Array, var: Array, beta1: Scalar, beta2: Scalar) -> tuple[Array, Array]:
    """The new moving averages of the gradient and of its square."""
    return moving_average(mean, grad, beta1), moving_average(var, grad * grad, beta2)


@operator("adam_update", "_sparse_adam_update", state=("mean", "var"), shapes=all_same)
@widened
def adam_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Scalar,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    lazy_update: bool = True,
) -> tuple[Array, Array, Array]:
    """Take a step of Adam, without bias correction.

    With `g = clip(rescale_grad * grad + wd * weight)`, the averages are updated, and the weight moves by
    `-lr * mean / (sqrt(var) + epsilon)`. So decay joins the gradient before clipping, unlike in `sgd_update`.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        mean, var: The moving averages of `g` and of `g**2`, of the same shape; zeros at first.
        lr: The learning rate. For bias correction at step t, multiply it by
            `sqrt(1 - beta2**t) / (1 - beta1**t)`.
        beta1, beta2: The share of `mean`, and of `var`, that carries over.
        epsilon: Keeps the divisor from 0. It is added outside the root.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.
        lazy_update: With a row-sparse `grad`, whether to leave the rows that it lacks as they are, in the
            weight and the state. That needs the state to have the weight's storage type.

    Returns:
        The new weight, of the same shape and dtype, and then the new `mean` and `var`.

    Examples:
        >>> one, zero = jnp.ones(1), jnp.zeros(1)
        >>> [x.item() for x in ops.adam_update(one, 2 * one, zero, zero, lr=0.5, beta1=0.5, beta2=0.75)]
        [0.5, 1.0, 1.0]
    """
    mean, var = moments(clipped(rescale_grad * grad + wd * weight, clip_gradient), mean, var, beta1, beta2)
    return weight - lr * mean / (jnp.sqrt(var) + epsilon), mean, var


@operator(
    "_adamw_update",
    state=("mean", "var"),
    shapes=alike_except("rescale_grad"),
    dtypes=usual_dtypes(free=("rescale_grad",)),
)
@widened
def adamw_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    rescale_grad: Array,
    *,
    lr: Scalar,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    wd: Scalar = 0.0,
    eta: Scalar,
    clip_gradient: Scalar = -1.0,
) -> tuple[Array, ...]:
    """Take a step of AdamW, which applies weight decay apart from the gradient.

    With `g = clip(rescale_grad * grad)`, the averages are updated, and the weight moves by
    `-eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)`. There is no bias correction.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        mean, var: The moving averages of `g` and of `g**2`, of the same shape; zeros at first.
        rescale_grad: The factor for `grad`, as an array of one number. If it is 0, infinite or NaN, nothing
            changes, which lets a loss scaler skip a step.
        lr: The learning rate. It does not scale the decay.
        beta1, beta2: The share of `mean`, and of `var`, that carries over.
        epsilon: Keeps the divisor from 0. It is added outside the root.
        wd: The share of the weight that decays, before `eta`.
        eta: The schedule's factor for the whole step.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.

    Returns:
        The new weight, of the same shape and dtype, and then the new `mean` and `var`.
    """
    scale = rescale_grad.reshape(())
    new_mean, new_var = moments(clipped(scale * grad, clip_gradient), mean, var, beta1, beta2)
    new_weight = weight - eta * (lr * new_mean / (jnp.sqrt(new_var) + epsilon) + wd * weight)
    pairs = (new_weight, weight), (new_mean, mean), (new_var, var)
    return tuple(jnp.where(jnp.isfinite(scale) & (scale != 0), new, old) for new, old in pairs)


mp_adamw_update = mixed_precision("_mp_adamw_update", adamw_update, "rescale_grad")


def _multi_adamw(
    layout: Layout,
    *data: Array,
    lrs: tuple[Scalar, ...],
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    wds: tuple[Scalar, ...],
    etas: tuple[Scalar, ...],
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> tuple[Array, ...]:
    each = {"lr": lrs, "wd": wds, "eta": etas}
    common = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "clip_gradient": clip_gradient}
    return layout.run(adamw_update, data[:-1], each, rescale_grad=data[-1], **common)


_ON_EACH = (
    "on several weights in one call.\n\n"
    "The last input, `rescale_grad`, scales every gradient. If it is 0, infinite or NaN, nothing changes."
)
multi_adamw_update = Layout(("mean", "var"), ("rescale_grad",)).operator(
    "_multi_adamw_update", _multi_adamw, f"Run `adamw_update` {_ON_EACH}"
)
multi_mp_adamw_update = Layout(("mean", "var", "weight32"), ("rescale_grad",)).operator(
    "_multi_mp_adamw_update", _multi_adamw, f"Run `mp_adamw_update` {_ON_EACH}"
)

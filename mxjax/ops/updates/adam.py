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
    """Update the moments, and step by `lr * mean / (sqrt(var) + epsilon)`.

    Decay joins the gradient before clipping. There is no bias correction: callers fold it into `lr`.
    `lazy_update` concerns row-sparse gradients only.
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
    """Update the moments, and step by `eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)`.

    `rescale_grad` is an input of one number. If it is 0, infinite or NaN, nothing changes.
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


_ON_EACH = "on each {} in `data`.\n\nThe last input is `rescale_grad`."
multi_adamw_update = Layout(("mean", "var"), ("rescale_grad",)).operator(
    "_multi_adamw_update", _multi_adamw, f"Run `adamw_update` {_ON_EACH}"
)
multi_mp_adamw_update = Layout(("mean", "var", "weight32"), ("rescale_grad",)).operator(
    "_multi_mp_adamw_update", _multi_adamw, f"Run `mp_adamw_update` {_ON_EACH}"
)

"""The update rules that MXNet has no single operator for, as pure functions in the style of `ops.updates`."""

from typing import Any

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, wide_float
from mxjax._core.operator.attributes import Scalar
from mxjax.ops.updates.adam import adamw_update, moments
from mxjax.ops.updates.layerwise import multi_lamb_update, multi_lars
from mxjax.ops.updates.sgd import sgd_mom_update, sgd_update
from mxjax.ops.updates.shared import clipped, moving_average, widened


@widened
def adadelta(
    weight: Array,
    grad: Array,
    squares: Array,
    moves: Array,
    *,
    wd: Scalar,
    rho: Scalar,
    epsilon: Scalar,
    rescale_grad: Scalar,
    clip_gradient: Scalar,
) -> tuple[Array, ...]:
    """Scale the gradient by the root of the ratio of past squared moves to past squared gradients."""
    grad = clipped(rescale_grad * grad, clip_gradient)
    squares = moving_average(squares, grad * grad, rho)
    move = jnp.sqrt(moves + epsilon) / jnp.sqrt(squares + epsilon) * grad
    return weight - move - wd * weight, squares, moving_average(moves, move * move, rho)


@widened
def adamax(
    weight: Array,
    grad: Array,
    mean: Array,
    peak: Array,
    *,
    lr: Scalar,
    wd: Scalar,
    beta1: Scalar,
    beta2: Scalar,
    rescale_grad: Scalar,
    clip_gradient: Scalar,
) -> tuple[Array, ...]:
    """Divide the mean gradient by a fading maximum. A weight that never had a gradient stays."""
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean, peak = moving_average(mean, grad, beta1), jnp.maximum(beta2 * peak, jnp.abs(grad))
    return weight - jnp.where(peak == 0, 0, lr * mean / peak), mean, peak


@widened
def nadam(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Scalar,
    wd: Scalar,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: Scalar,
    share: Scalar,
    rescale_grad: Scalar,
    clip_gradient: Scalar,
) -> tuple[Array, ...]:
    """Adam along a blend of the gradient, which has `share` in it, and its mean."""
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean, var = moments(grad, mean, var, beta1, beta2)
    return weight - lr * (share * grad + (1 - share) * mean) / (jnp.sqrt(var) + epsilon), mean, var


def adamw(
    weight: Array, grad: Array, mean: Array, var: Array, *, rescale_grad: Scalar, **numbers: Any
) -> tuple[Array, ...]:
    """`adamw_update`, with `rescale_grad` as a number."""
    return adamw_update(weight, grad, mean, var, jnp.full(1, rescale_grad, "float32"), **numbers)


def _descend(weight: Array, grad: Array, *mom: Array, momentum: Scalar, **numbers: Any) -> Any:
    """A step of SGD, with momentum if there is a state for it."""
    if mom:
        return sgd_mom_update(weight, grad, *mom, momentum=momentum, **numbers)
    return (sgd_update(weight, grad, **numbers),)


def delay_compensated(
    weight: Array,
    grad: Array,
    *state: Array,
    lamda: Scalar,
    rescale_grad: Scalar,
    clip_gradient: Scalar,
    **numbers: Any,
) -> tuple[Array, ...]:
    """SGD on a gradient corrected for the weight's last move. The state ends with the previous weight."""
    *mom, previous = state
    wide = wide_float(weight.dtype)
    grad = clipped(rescale_grad * grad.astype(wide), clip_gradient)
    grad += lamda * grad * grad * (weight - previous)
    return *_descend(weight, grad.astype(weight.dtype), *mom, **numbers), weight


def langevin(weight: Array, grad: Array, *, key: Array, lr: Scalar, **numbers: Any) -> Array:
    """Half a step of SGD, plus normal noise of variance `lr`."""
    noise = jnp.sqrt(lr) * jax.random.normal(key, weight.shape, wide_float(weight.dtype))
    return sgd_update(weight, grad, lr=lr / 2, **numbers) + noise.astype(weight.dtype)


def _sum_of_squares(array: Array) -> Array:
    return jnp.sum(jnp.square(array.astype("float32"))).reshape(1)


def lars(
    weight: Array, grad: Array, *mom: Array, lr: Scalar, eta: Scalar, eps: Scalar, **numbers: Any
) -> tuple[Array, ...]:
    """SGD at the rate that `multi_lars` gives this weight."""
    rates, decays = (jnp.full(1, x, "float32") for x in (lr, numbers["wd"]))
    squares = _sum_of_squares(weight), _sum_of_squares(grad)
    (rate,) = multi_lars(rates, *squares, decays, eta=eta, eps=eps, rescale_grad=numbers["rescale_grad"])
    return _descend(weight, grad, *mom, lr=rate, **numbers)


def bounded_lars(weight: Array, grad: Array, *mom: Array, lr: Scalar, **numbers: Any) -> tuple[Array, ...]:
    """SGD at `lr` times a ratio of norms, kept from 0.01 to 100. The gradient's norm is the raw one."""
    (weights,), (grads,) = _sum_of_squares(weight), _sum_of_squares(grad)
    ratio = jnp.sqrt(weights / (grads + numbers["wd"] * weights + 1e-18))
    return _descend(weight, grad, *mom, lr=lr * jnp.clip(ratio, 0.01, 100), **numbers)


def lamb(*arrays: Array, lr: Scalar, wd: Scalar, t: Scalar, **settings: Any) -> tuple[Array, ...]:
    """`multi_lamb_update` on one weight."""
    return multi_lamb_update(*arrays, learning_rates=(lr,), wds=(wd,), step_count=(t,), **settings)


def uncorrected_lamb(*arrays: Array, **numbers: Any) -> tuple[Array, ...]:
    return lamb(*arrays, bias_correction=False, **numbers)

"""Steps that divide by the root of past squared gradients: AdaGrad, RMSProp, FTRL and FTML."""

from collections.abc import Sequence

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.rules import Slots, all_same, tie
from mxjax.ops.updates.shared import clipped, moving_average, operator, widened


def _check_no_decay(inputs: Sequence[Array], settings: Settings) -> None:
    require(settings["wd"] == 0, f"takes no weight decay, but wd is {settings['wd']}")


@operator("_sparse_adagrad_update", state=("history",), shapes=all_same, check_values=_check_no_decay)
@widened
def sparse_adagrad_update(
    weight: Array,
    grad: Array,
    history: Array,
    *,
    lr: Scalar,
    epsilon: Scalar = 1e-7,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
) -> tuple[Array, Array]:
    """Add the squared gradient to `history`, and step by `lr * grad / sqrt(history + epsilon)`.

    `wd` must be 0. Under `jit`, where it cannot be checked, it decays the weight as in `sgd_update`.
    """
    grad = clipped(rescale_grad * grad, clip_gradient)
    history = history + grad * grad
    return weight - lr * (grad / jnp.sqrt(history + epsilon) + wd * weight), history


def _group_adagrad_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, "weight"), (inputs, "grad"), (outputs, 0))
    if weight := inputs["weight"]:
        inputs["history"] = (weight[0],) + (1,) * (len(inputs["history"] or weight) - 1)


@operator("_contrib_group_adagrad_update", state=("history",), shapes=_group_adagrad_shapes)
@widened
def group_adagrad_update(
    weight: Array,
    grad: Array,
    history: Array,
    *,
    lr: Scalar,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    epsilon: Scalar = 1e-5,
) -> tuple[Array, Array]:
    """Run AdaGrad with one `history` for each row, which sums the row's mean squared gradients."""
    grad = clipped(rescale_grad * grad, clip_gradient)
    squares = jnp.mean(grad * grad, tuple(range(1, grad.ndim)), keepdims=True)
    total = history.reshape(squares.shape) + squares
    return weight - lr * grad / jnp.sqrt(total + epsilon), total.reshape(history.shape)


@operator("rmsprop_update", state=("n",), shapes=all_same)
@widened
def rmsprop_update(
    weight: Array,
    grad: Array,
    n: Array,
    *,
    lr: Scalar,
    gamma1: Scalar = 0.95,
    epsilon: Scalar = 1e-8,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    clip_weights: Scalar = -1.0,
) -> tuple[Array, Array]:
    """Average the squared gradient in `n`, and step by `lr * grad / sqrt(n + epsilon)`.

    Decay joins the gradient before clipping. `clip_weights` limits the result, unless it is negative.
    """
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    n = moving_average(n, grad * grad, gamma1)
    return clipped(weight - lr * grad / jnp.sqrt(n + epsilon), clip_weights), n


@operator("rmspropalex_update", state=("n", "g", "delta"), shapes=all_same)
@widened
def rmspropalex_update(
    weight: Array,
    grad: Array,
    n: Array,
    g: Array,
    delta: Array,
    *,
    lr: Scalar,
    gamma1: Scalar = 0.95,
    gamma2: Scalar = 0.9,
    epsilon: Scalar = 1e-8,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    clip_weights: Scalar = -1.0,
) -> tuple[Array, Array, Array, Array]:
    """Run centred RMSProp: `g` averages the gradient, `n` its square, and `delta` is the momentum."""
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    n, g = moving_average(n, grad * grad, gamma1), moving_average(g, grad, gamma1)
    delta = gamma2 * delta - lr * grad / jnp.sqrt(n - g * g + epsilon)
    return clipped(weight + delta, clip_weights), n, g, delta


@operator("ftrl_update", "_sparse_ftrl_update", state=("z", "n"), shapes=all_same)
@widened
def ftrl_update(
    weight: Array,
    grad: Array,
    z: Array,
    n: Array,
    *,
    lr: Scalar,
    lamda1: Scalar = 0.01,
    beta: Scalar = 1.0,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
) -> tuple[Array, Array, Array]:
    """Follow the regularised leader. A weight is exactly 0 while its `z` is within `lamda1` of 0."""
    grad = clipped(rescale_grad * grad, clip_gradient)
    new_n = n + grad * grad
    z = z + grad - (jnp.sqrt(new_n) - jnp.sqrt(n)) * weight / lr
    shrunk = (jnp.sign(z) * lamda1 - z) / ((beta + jnp.sqrt(new_n)) / lr + wd)
    return jnp.where(jnp.abs(z) <= lamda1, 0, shrunk), z, new_n


@operator("ftml_update", state=("d", "v", "z"), shapes=all_same)
@widened
def ftml_update(
    weight: Array,
    grad: Array,
    d: Array,
    v: Array,
    z: Array,
    *,
    lr: Scalar,
    beta1: Scalar = 0.6,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    t: Scalar,
    wd: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_grad: Scalar = -1.0,
) -> tuple[Array, Array, Array, Array]:
    """Follow the moving leader, at step `t`. Decay joins the gradient before clipping."""
    grad = clipped(rescale_grad * grad + wd * weight, clip_grad)
    v = moving_average(v, grad * grad, beta2)
    new_d = (1 - beta1**t) / lr * (jnp.sqrt(v / (1 - beta2**t)) + epsilon)
    z = moving_average(z, grad, beta1) - (new_d - beta1 * d) * weight
    return -z / new_d, new_d, v, z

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
    """Take a step of AdaGrad.

    With `g = clip(rescale_grad * grad)`, `history` grows by `g**2`, and the weight moves by
    `-lr * g / sqrt(history + epsilon)`. MXNet needs a row-sparse `grad`; here a dense one works too.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        history: The sum of the past `g**2`, of the same shape; zeros at first.
        lr: The learning rate.
        epsilon: Keeps the divisor from 0. It is added inside the root.
        wd: Must be 0. Under `jit`, where it cannot be checked, it decays the weight as in `sgd_update`.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.

    Returns:
        The new weight, of the same shape and dtype, and then the new `history`.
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
    """Take a step of AdaGrad with one rate for each row, as for an embedding.

    With `g = clip(rescale_grad * grad)`, `history` grows by each row's mean of `g**2`, and the weight moves
    by `-lr * g / sqrt(history + epsilon)`. MXNet needs a row-sparse `grad`; here a dense one works too.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        history: The sum of the past means, of shape (rows,) or (rows, 1); zeros at first.
        lr: The learning rate.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.
        epsilon: Keeps the divisor from 0. It is added inside the root.

    Returns:
        The new weight, of the same shape and dtype, and then the new `history`.
    """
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
    """Take a step of RMSProp.

    With `g = clip(rescale_grad * grad + wd * weight)`, `n` is updated, and the weight moves by
    `-lr * g / sqrt(n + epsilon)`. So decay joins the gradient before clipping.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        n: The moving average of `g**2`, of the same shape; zeros at first.
        lr: The learning rate.
        gamma1: The share of `n` that carries over.
        epsilon: Keeps the divisor from 0. It is added inside the root.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.
        clip_weights: A bound on the magnitude of the new weight's elements. A negative one turns it off.

    Returns:
        The new weight, of the same shape and dtype, and then the new `n`.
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
    """Take a step of centred RMSProp with momentum, after Alex Graves.

    With `x = clip(rescale_grad * grad + wd * weight)`, the averages are updated. Then `delta` becomes
    `gamma2 * delta - lr * x / sqrt(n - g**2 + epsilon)`, and is added to the weight.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        n, g: The moving averages of `x**2` and of `x`, of the same shape; zeros at first.
        delta: The last step, of the same shape; zeros at first.
        lr: The learning rate.
        gamma1: The share of `n` and of `g` that carries over.
        gamma2: The momentum: the share of `delta` that carries over.
        epsilon: Keeps the divisor from 0. It is added inside the root.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.
        clip_weights: A bound on the magnitude of the new weight's elements. A negative one turns it off.

    Returns:
        The new weight, of the same shape and dtype, and then the new `n`, `g` and `delta`.
    """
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
    """Take a step of FTRL (follow the regularised leader), which makes weights sparse.

    With `g = clip(rescale_grad * grad)`, `z` grows by `g - (sqrt(n + g**2) - sqrt(n)) * weight / lr`, and `n`
    by `g**2`. The new weight is `(sign(z) * lamda1 - z) / ((beta + sqrt(n)) / lr + wd)`, or exactly 0 while
    `z` is within `lamda1` of 0.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        z, n: The sums of the adjusted gradients and of `g**2`, of the same shape; zeros at first.
        lr: The learning rate.
        lamda1: The coefficient of the L1 penalty, in MXNet's spelling.
        beta: Added to `sqrt(n)`, to damp the first steps.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.

    Returns:
        The new weight, of the same shape and dtype, and then the new `z` and `n`.
    """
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
    """Take a step of FTML (follow the moving leader).

    With `g = clip(rescale_grad * grad + wd * weight)`, `v` is updated, and `d` becomes
    `new_d = (1 - beta1**t) / lr * (sqrt(v / (1 - beta2**t)) + epsilon)`. Then `z` becomes
    `beta1 * z + (1 - beta1) * g - (new_d - beta1 * d) * weight`, and the weight `-z / new_d`.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        d, v, z: The last divisor, the moving average of `g**2`, and that of the adjusted gradient. They have
            the same shape, and are zeros at first.
        lr: The learning rate.
        beta1, beta2: The share of `z`, and of `v`, that carries over.
        epsilon: Keeps the divisor from 0. It is added outside the root.
        t: The number of this step, from 1.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_grad: The bound of `clip`, which other steps call `clip_gradient`. Only a negative one turns it
            off.

    Returns:
        The new weight, of the same shape and dtype, and then the new `d`, `v` and `z`.
    """
    grad = clipped(rescale_grad * grad + wd * weight, clip_grad)
    v = moving_average(v, grad * grad, beta2)
    new_d = (1 - beta1**t) / lr * (jnp.sqrt(v / (1 - beta2**t)) + epsilon)
    z = moving_average(z, grad, beta1) - (new_d - beta1 * d) * weight
    return -z / new_d, new_d, v, z

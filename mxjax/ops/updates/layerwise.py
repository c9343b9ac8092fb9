"""LAMB and LARS, which scale each weight's step by the ratio of two norms."""

from typing import Any

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.rules import all_same
from mxjax.ops.updates.adam import moments
from mxjax.ops.updates.shared import Layout, alike_except, clipped, float32_for, operator, widened


@operator("lamb_update_phase1", state=("mean", "var"), shapes=all_same)
@widened
def lamb_update_phase1(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-6,
    t: Scalar,
    bias_correction: bool = True,
    wd: Scalar,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
) -> tuple[Array, Array, Array]:
    """Find the direction of a step of LAMB, which `lamb_update_phase2` then takes.

    With `g = clip(rescale_grad * grad)`, the averages are updated, and the direction is
    `mean / (sqrt(var) + epsilon) + wd * weight`.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        grad: Its gradient, of the same shape.
        mean, var: The moving averages of `g` and of `g**2`, of the same shape; zeros at first.
        beta1, beta2: The share of `mean`, and of `var`, that carries over.
        epsilon: Keeps the divisor from 0. It is added outside the root.
        t: The number of this step, from 1.
        bias_correction: Whether the direction uses `mean / (1 - beta1**t)` and `var / (1 - beta2**t)`.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.

    Returns:
        The direction, of the weight's shape and dtype, and then the new `mean` and `var`.
    """
    mean, var = moments(clipped(rescale_grad * grad, clip_gradient), mean, var, beta1, beta2)
    first, second = (mean / (1 - beta1**t), var / (1 - beta2**t)) if bias_correction else (mean, var)
    return first / (jnp.sqrt(second) + epsilon) + wd * weight, mean, var


@operator("lamb_update_phase2", shapes=alike_except("r1", "r2"))
@widened
def lamb_update_phase2(
    weight: Array,
    g: Array,
    r1: Array,
    r2: Array,
    *,
    lr: Scalar,
    lower_bound: Scalar = -1.0,
    upper_bound: Scalar = -1.0,
) -> Array:
    """Take a step of LAMB, whose length is in proportion to the weight's norm.

    The new weight is `weight - lr * r1 / r2 * g`. If either norm is 0, the ratio counts as 1.

    Args:
        weight: The parameter to update, of any shape and a floating-point dtype.
        g: The direction from `lamb_update_phase1`, of the same shape.
        r1, r2: The L2 norms of `weight` and of `g`, each an array of one number.
        lr: The learning rate.
        lower_bound, upper_bound: Limits for `r1`. A negative one is off.

    Returns:
        The new weight, of the same shape and dtype.
    """
    r1, r2 = r1.reshape(()), r2.reshape(())
    r1 = jnp.where(lower_bound >= 0, jnp.maximum(r1, lower_bound), r1)
    r1 = jnp.where(upper_bound >= 0, jnp.minimum(r1, upper_bound), r1)
    return weight - jnp.where((r1 == 0) | (r2 == 0), lr, lr * r1 / r2) * g


@operator(
    "mp_lamb_update_phase1",
    state=("mean", "var"),
    shapes=all_same,
    dtypes=float32_for("mean", "var", "weight32", "output"),
)
def mp_lamb_update_phase1(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    weight32: Array,
    *,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-6,
    t: Scalar,
    bias_correction: bool = True,
    wd: Scalar,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
) -> tuple[Array, Array, Array]:
    """Run `lamb_update_phase1` on the float32 copy of a weight.

    With `g = clip(rescale_grad * grad)`, the averages are updated, and the direction is
    `mean / (sqrt(var) + epsilon) + wd * weight32`.

    Args:
        weight: The parameter, usually in float16. Its values are not read.
        grad: Its gradient, of the same shape and dtype.
        mean, var: The float32 moving averages of `g` and of `g**2`, of the same shape; zeros at first.
        weight32: The float32 copy of `weight`.
        beta1, beta2: The share of `mean`, and of `var`, that carries over.
        epsilon: Keeps the divisor from 0. It is added outside the root.
        t: The number of this step, from 1.
        bias_correction: Whether the direction uses `mean / (1 - beta1**t)` and `var / (1 - beta2**t)`.
        wd: The weight decay: the coefficient of an L2 penalty.
        rescale_grad: The factor for `grad`, such as 1 / batch size.
        clip_gradient: The bound of `clip`, on each element's magnitude. Only a negative one turns it off.

    Returns:
        The direction, of the weight's shape, in float32, and then the new `mean` and `var`.
    """
    return lamb_update_phase1(
        weight32,
        grad.astype("float32"),
        mean,
        var,
        beta1=beta1,
        beta2=beta2,
        epsilon=epsilon,
        t=t,
        bias_correction=bias_correction,
        wd=wd,
        rescale_grad=rescale_grad,
        clip_gradient=clip_gradient,
    )


@operator(
    "mp_lamb_update_phase2", shapes=alike_except("r1", "r2"), dtypes=float32_for("g", "r1", "r2", "weight32")
)
def mp_lamb_update_phase2(
    weight: Array,
    g: Array,
    r1: Array,
    r2: Array,
    weight32: Array,
    *,
    lr: Scalar,
    lower_bound: Scalar = -1.0,
    upper_bound: Scalar = -1.0,
) -> Array:
    """Run `lamb_update_phase2` on the float32 copy of a weight.

    The new weight is `weight32 - lr * r1 / r2 * g`, where the ratio counts as 1 if either norm is 0. As in
    MXNet, and unlike in every other `mp_` step, `weight32` itself is not replaced.

    Args:
        weight: The parameter, usually in float16. It gives only the result's dtype.
        g: The float32 direction from `mp_lamb_update_phase1`, of the same shape.
        r1, r2: The L2 norms of the weight and of `g`, each a float32 array of one number.
        weight32: The float32 copy of `weight`.
        lr: The learning rate.
        lower_bound, upper_bound: Limits for `r1`. A negative one is off.

    Returns:
        The new weight, with the shape and dtype of `weight`.
    """
    return lamb_update_phase2(
        weight32, g, r1, r2, lr=lr, lower_bound=lower_bound, upper_bound=upper_bound
    ).astype(weight.dtype)


@widened
def _lamb_step(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    measured: Array,
    lr: Scalar,
    lower_bound: Scalar,
    upper_bound: Scalar,
    **first_phase: Any,
) -> tuple[Array, Array, Array]:
    """Both phases. MXNet takes `r1` from `measured`, the weight as given, and not from its float32 copy."""
    g, mean, var = lamb_update_phase1(weight, grad, mean, var, **first_phase)
    norms = jnp.linalg.vector_norm(measured), jnp.linalg.vector_norm(g)
    return (
        lamb_update_phase2(weight, g, *norms, lr=lr, lower_bound=lower_bound, upper_bound=upper_bound),
        mean,
        var,
    )


def _multi_lamb(
    layout: Layout,
    *data: Array,
    learning_rates: tuple[Scalar, ...],
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-6,
    wds: tuple[Scalar, ...],
    rescale_grad: Scalar = 1.0,
    lower_bound: Scalar = -1.0,
    upper_bound: Scalar = -1.0,
    clip_gradient: Scalar = -1.0,
    bias_correction: bool = True,
    step_count: tuple[Scalar, ...],
    num_tensors: int = 1,
) -> tuple[Array, ...]:
    each = {"lr": learning_rates, "wd": wds, "t": step_count, "measured": data[:: 2 + len(layout.state)]}
    return layout.run(
        _lamb_step,
        data,
        each,
        beta1=beta1,
        beta2=beta2,
        epsilon=epsilon,
        rescale_grad=rescale_grad,
        lower_bound=lower_bound,
        upper_bound=upper_bound,
        clip_gradient=clip_gradient,
        bias_correction=bias_correction,
    )


_BOTH_PHASES = """Run both phases of LAMB on several weights in one call.

For each, `lamb_update_phase1` finds a direction `g`, and the weight moves by
`-lr * norm(weight) / norm(g) * g`. As in MXNet, the norm is never that of a float32 copy."""
multi_lamb_update = Layout(("mean", "var"), count="num_tensors").operator(
    "_multi_lamb_update", _multi_lamb, _BOTH_PHASES
)
multi_mp_lamb_update = Layout(("mean", "var", "weight32"), count="num_tensors").operator(
    "_multi_mp_lamb_update", _multi_lamb, _BOTH_PHASES
)


@operator("multi_lars", shapes=all_same)
@widened
def multi_lars(
    lrs: Array,
    weights_sum_sq: Array,
    grads_sum_sq: Array,
    wds: Array,
    *,
    eta: Scalar,
    eps: Scalar,
    rescale_grad: Scalar = 1.0,
) -> Array:
    """Scale the learning rates of several weights as LARS does.

    For a weight of norm `w` with a gradient of norm `g`, the factor is
    `eta * w / (rescale_grad * g + wd * w + eps)`. A rate stays as it is where either norm is 0.

    Args:
        lrs: A vector with each weight's learning rate.
        weights_sum_sq, grads_sum_sq: Vectors of each weight's and each gradient's sum of squares, as from
            `multi_sum_sq`.
        wds: A vector with each weight's decay, `wd`.
        eta: The trust coefficient, which scales every rate.
        eps: Keeps the divisor from 0.
        rescale_grad: The factor for the gradients, such as 1 / batch size.

    Returns:
        The new rates, of the shape of `lrs`.
    """
    weight_norm, grad_norm = jnp.sqrt(weights_sum_sq), jnp.sqrt(grads_sum_sq)
    scaled = lrs * eta * weight_norm / (rescale_grad * grad_norm + wds * weight_norm + eps)
    return jnp.where((weight_norm > 0) & (grad_norm > 0), scaled, lrs)

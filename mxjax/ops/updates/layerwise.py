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
    """Update the moments, and return the direction `mean / (sqrt(var) + epsilon) + wd * weight`.

    With `bias_correction`, the direction uses the moments as corrected for step `t`.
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
    """Step along `g` by `lr * r1 / r2`, where `r1` is the weight's norm and `r2` that of `g`.

    Each bound limits `r1`, unless it is negative. If either norm is 0, the ratio counts as 1.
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
    """Run `lamb_update_phase1` on `weight32`, the float32 copy of `weight`. The direction is float32."""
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
    """Run `lamb_update_phase2` on `weight32`, and give the result the dtype of `weight`.

    As in MXNet, and unlike in every other `mp_` step, `weight32` itself is not replaced.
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


_BOTH_PHASES = "Run both phases of LAMB on each {} in `data`."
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
    """Scale each weight's rate by `eta * |w| / (rescale_grad * |g| + wd * |w| + eps)`.

    Each input has one element for each weight. A rate stays as it is where either norm is 0.
    """
    weight_norm, grad_norm = jnp.sqrt(weights_sum_sq), jnp.sqrt(grads_sum_sq)
    scaled = lrs * eta * weight_norm / (rescale_grad * grad_norm + wds * weight_norm + eps)
    return jnp.where((weight_norm > 0) & (grad_norm > 0), scaled, lrs)

"""One Optax transformation for each update operator, with the arguments of MXNet's optimizer class."""

import math
from typing import Any, Unpack

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar
from mxjax.ops.reductions import norm
from mxjax.ops.updates.adam import adam_update, adamw_update
from mxjax.ops.updates.adaptive import (
    ftml_update,
    ftrl_update,
    group_adagrad_update,
    rmsprop_update,
    rmspropalex_update,
    sparse_adagrad_update,
)
from mxjax.ops.updates.layerwise import lamb_update_phase1, lamb_update_phase2, multi_lars
from mxjax.ops.updates.sgd import nag_mom_update, sgd_mom_update, sgd_update, signsgd_update, signum_update
from mxjax.optax.transformation import Options, Rate, Step, Transformation, rate_at, transformation

__all__ = [
    "sgd",
    "nag",
    "signum",
    "adam",
    "adamw",
    "adagrad",
    "group_adagrad",
    "rmsprop",
    "ftrl",
    "ftml",
    "lamb",
    "lars",
]


def _plain(operator: Any, slots: int, rate: Rate, options: Options, **own: Any) -> Transformation:
    return transformation(
        lambda step, *arrays: operator(*arrays, **step.settings, **own), slots, rate, options
    )


def _is_zero(number: Scalar) -> bool:
    return not isinstance(number, Array) and number == 0


def _or_off(bound: Scalar | None) -> Scalar:
    return -1.0 if bound is None else bound


def _bias_corrected(step: Step, beta1: Scalar, beta2: Scalar) -> Array:
    """Adam's rate. `1 - beta ** t` would lose most of its digits in float32."""
    logs = (
        jnp.log(beta) if isinstance(beta, Array) or not beta else math.log(beta) for beta in (beta1, beta2)
    )
    first, second = (-jnp.expm1(step.t * log) for log in logs)
    return step.lr * jnp.sqrt(second) / first


def sgd(learning_rate: Rate = 0.01, *, momentum: Scalar = 0.0, **options: Unpack[Options]) -> Transformation:
    """Gradient descent. Unlike in `optax.sgd`, the momentum holds past steps at the rate that they had."""
    if _is_zero(momentum):
        return _plain(sgd_update, 0, learning_rate, options)
    return _plain(sgd_mom_update, 1, learning_rate, options, momentum=momentum)


def nag(learning_rate: Rate = 0.01, *, momentum: Scalar = 0.0, **options: Unpack[Options]) -> Transformation:
    """Gradient descent with Nesterov's momentum."""
    return _plain(nag_mom_update, 1, learning_rate, options, momentum=momentum)


def signum(
    learning_rate: Rate = 0.01, *, momentum: Scalar = 0.9, wd_lh: Scalar = 0.0, **options: Unpack[Options]
) -> Transformation:
    """Steps by the sign of the momentum, or with no momentum by that of the gradient (signSGD)."""
    if not _is_zero(momentum):
        return _plain(signum_update, 1, learning_rate, options, momentum=momentum, wd_lh=wd_lh)
    require(_is_zero(wd_lh), "wd_lh needs a momentum; without one, wd has the same effect")
    return _plain(signsgd_update, 0, learning_rate, options)


def adam(
    learning_rate: Rate = 0.001,
    *,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    **options: Unpack[Options],
) -> Transformation:
    """Adam. The bias correction goes into the rate, so `epsilon` meets the uncorrected variance."""

    def rule(step: Step, *arrays: Array) -> Any:
        settings = step._replace(lr=_bias_corrected(step, beta1, beta2)).settings
        return adam_update(*arrays, **settings, beta1=beta1, beta2=beta2, epsilon=epsilon)

    return transformation(rule, 2, learning_rate, options)


def adamw(
    learning_rate: Rate = 0.001,
    *,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-6,
    bias_correction: bool = True,
    **options: Unpack[Options],
) -> Transformation:
    """Adam that also shrinks each weight by `learning_rate * wd`, apart from the gradient."""

    def rule(step: Step, weight: Array, grad: Array, mean: Array, var: Array) -> Any:
        return adamw_update(
            weight,
            grad,
            mean,
            var,
            rescale_grad=jnp.full(1, step.rescale_grad, "float32"),
            eta=step.lr,
            lr=_bias_corrected(step._replace(lr=1.0), beta1, beta2) if bias_correction else 1.0,
            wd=step.wd,
            clip_gradient=step.clip_gradient,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
        )

    return transformation(rule, 2, learning_rate, options)


def adagrad(learning_rate: Rate = 0.01, *, eps: Scalar = 1e-7, **options: Unpack[Options]) -> Transformation:
    """AdaGrad. Decay stays out of the history."""

    def rule(step: Step, weight: Array, *arrays: Array) -> Any:
        decayed = weight - step.lr * step.wd * weight  # the operator itself takes no decay
        return sparse_adagrad_update(decayed, *arrays, **step._replace(wd=0.0).settings, epsilon=eps)

    return transformation(rule, 1, learning_rate, options)


def group_adagrad(
    learning_rate: Rate = 0.01, *, eps: Scalar = 1e-5, **options: Unpack[Options]
) -> Transformation:
    """AdaGrad with one history for each row of a weight. It takes no decay."""
    require(_is_zero(options.get("wd", 0)), "group_adagrad takes no weight decay")

    def rule(step: Step, *arrays: Array) -> Any:
        settings = {name: value for name, value in step.settings.items() if name != "wd"}
        return group_adagrad_update(*arrays, **settings, epsilon=eps)

    return transformation(rule, 1, learning_rate, options, lambda x: (len(x),) + (1,) * (x.ndim - 1))


def rmsprop(
    learning_rate: Rate = 0.001,
    *,
    gamma1: Scalar = 0.9,
    gamma2: Scalar = 0.9,
    epsilon: Scalar = 1e-8,
    centered: bool = False,
    clip_weights: Scalar | None = None,
    **options: Unpack[Options],
) -> Transformation:
    """RMSProp. `centered` chooses Graves's form, whose momentum is `gamma2`."""
    own = {"gamma1": gamma1, "epsilon": epsilon, "clip_weights": _or_off(clip_weights)}
    if centered:
        return _plain(rmspropalex_update, 3, learning_rate, options, gamma2=gamma2, **own)
    return _plain(rmsprop_update, 1, learning_rate, options, **own)


def ftrl(
    learning_rate: Rate = 0.1, *, lamda1: Scalar = 0.01, beta: Scalar = 1.0, **options: Unpack[Options]
) -> Transformation:
    """Follow the regularised leader, whose L1 penalty `lamda1` makes weights exactly 0."""
    return _plain(ftrl_update, 2, learning_rate, options, lamda1=lamda1, beta=beta)


def ftml(
    learning_rate: Rate = 0.01,
    *,
    beta1: Scalar = 0.6,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    **options: Unpack[Options],
) -> Transformation:
    """Follow the moving leader."""

    def rule(step: Step, *arrays: Array) -> Any:
        settings = step.settings
        settings["clip_grad"] = settings.pop("clip_gradient")
        return ftml_update(*arrays, **settings, t=step.t, beta1=beta1, beta2=beta2, epsilon=epsilon)

    return transformation(rule, 3, learning_rate, options)


def lamb(
    learning_rate: Rate = 0.001,
    *,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-6,
    lower_bound: Scalar | None = None,
    upper_bound: Scalar | None = None,
    bias_correction: bool = True,
    **options: Unpack[Options],
) -> Transformation:
    """LAMB: Adam's direction, at a length that follows the weight's norm within the bounds."""

    def rule(step: Step, weight: Array, *arrays: Array) -> Any:
        settings: dict[str, Any] = step.settings | {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        lr, bounds = (
            settings.pop("lr"),
            {"lower_bound": _or_off(lower_bound), "upper_bound": _or_off(upper_bound)},
        )
        direction, *moments = lamb_update_phase1(
            weight, *arrays, **settings, t=step.t, bias_correction=bias_correction
        )
        return lamb_update_phase2(weight, direction, norm(weight), norm(direction), lr=lr, **bounds), moments

    return transformation(rule, 2, learning_rate, options)


def lars(
    learning_rate: Rate = 0.01,
    *,
    momentum: Scalar = 0.0,
    eta: Scalar = 0.001,
    eps: Scalar = 0.0,
    momentum_correction: bool = True,
    **options: Unpack[Options],
) -> Transformation:
    """SGD at a rate that follows each weight's norm, except for a `gamma`, a `beta` or a `bias`.

    `momentum_correction` rescales the momentum when the schedule changes the rate.
    """

    def rule(step: Step, weight: Array, grad: Array, mom: Array) -> Any:
        settings, kept = step.settings, momentum
        if not step.name.endswith(("gamma", "beta", "bias")):
            lr, wd = (jnp.full(1, x, weight.dtype) for x in (step.lr, step.wd))
            weight_squares, grad_squares = (jnp.sum(x * x).reshape(1) for x in (weight, grad))
            settings["lr"] = multi_lars(
                lr, weight_squares, grad_squares, wd, eta=eta, eps=eps, rescale_grad=step.rescale_grad
            )
        if momentum_correction:
            now, last = (
                rate_at(learning_rate, jnp.maximum(step.t - back, 0).astype("int32")) for back in (1, 2)
            )
            kept = momentum * jnp.where(last == 0, 1, now / jnp.where(last == 0, 1, last))
        return sgd_mom_update(weight, grad, mom, **settings, momentum=kept)

    return transformation(rule, 1, learning_rate, options)

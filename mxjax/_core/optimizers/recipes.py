"""Each optimizer's recipe: which update rule a weight takes at one step, and with which numbers.

`mxjax.optimizer` calls a recipe with Python numbers and compiles only the rule, so a new rate compiles
nothing. `mxjax.optax` calls both under the user's trace. Any number here may therefore be traced.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import Scalar
from mxjax._core.optimizers import rules
from mxjax.base import check
from mxjax.ops.updates import adaptive
from mxjax.ops.updates.adam import adam_update
from mxjax.ops.updates.sgd import nag_mom_update, sgd_mom_update, sgd_update, signsgd_update, signum_update

Rule = Callable[..., Any]
"""A pure function from a weight, its gradient, its state and named numbers to the new weight and state."""
Update = tuple[Rule, dict[str, Any]]
"""A rule and its numbers."""


class Common(NamedTuple):
    """The hyperparameters that all optimizers have, for one weight at one step."""

    name: int | str
    t: Scalar
    """The number of this step, from 1."""
    lr: Scalar
    wd: Scalar
    rescale_grad: Scalar
    clip_gradient: Scalar | None
    has_state: bool
    """This chooses the rule, and not `momentum`, which may be traced or change after the state is made."""

    def update(self, rule: Rule, *unused: str, **own: Scalar) -> Update:
        """`rule` with the common numbers, except for those `unused`, and with its `own`."""
        _, _, lr, wd, rescale_grad, clip, _ = self
        numbers = {"lr": lr, "wd": wd, "rescale_grad": rescale_grad, "clip_gradient": _bound(clip), **own}
        for name in unused:
            del numbers[name]
        return rule, numbers


def is_zero(number: Scalar) -> bool:
    """Whether a number is known to be 0 before anything runs."""
    return not isinstance(number, Array) and number == 0


def _bound(limit: Scalar | None) -> Scalar:
    """A limit as the operators take it, negative for none. To an optimizer, 0 also means none."""
    return -1.0 if limit is None else limit - (limit == 0) * 1.0


def _one_minus_power(beta: Scalar, t: Scalar) -> Scalar:
    """`1 - beta ** t`, which as written would lose most of its digits in float32."""
    if isinstance(t, int):
        return 1 - beta**t
    return -jnp.expm1(t * (jnp.log(beta) if isinstance(beta, Array) or not beta else math.log(beta)))


def _bias_correction(beta1: Scalar, beta2: Scalar, t: Scalar) -> Scalar:
    """The factor on Adam's rate that makes up for moments that started at 0."""
    return _one_minus_power(beta2, t) ** 0.5 / _one_minus_power(beta1, t)


def sgd(common: Common, momentum: Scalar) -> Update:
    return common.update(sgd_mom_update, momentum=momentum) if common.has_state else common.update(sgd_update)


def nag(common: Common, momentum: Scalar) -> Update:
    return common.update(nag_mom_update, momentum=momentum) if common.has_state else common.update(sgd_update)


def signum(common: Common, momentum: Scalar, wd_lh: Scalar) -> Update:
    if common.has_state:
        return common.update(signum_update, momentum=momentum, wd_lh=wd_lh)
    return common.update(signsgd_update, wd=common.wd + wd_lh)  # without a momentum, the two are alike


def adam(common: Common, beta1: Scalar, beta2: Scalar, epsilon: Scalar) -> Update:
    lr = common.lr * _bias_correction(beta1, beta2, common.t)
    return common.update(adam_update, lr=lr, beta1=beta1, beta2=beta2, epsilon=epsilon)


def adamw(common: Common, beta1: Scalar, beta2: Scalar, epsilon: Scalar, bias_correction: bool) -> Update:
    lr = _bias_correction(beta1, beta2, common.t) if bias_correction else 1.0
    return common.update(rules.adamw, eta=common.lr, lr=lr, beta1=beta1, beta2=beta2, epsilon=epsilon)


def adagrad(common: Common, eps: Scalar) -> Update:
    return common.update(adaptive.sparse_adagrad_update, epsilon=eps)


def group_adagrad(common: Common, eps: Scalar) -> Update:
    check(is_zero(common.wd), f"GroupAdaGrad takes no weight decay, but wd is {common.wd}")
    return common.update(adaptive.group_adagrad_update, "wd", epsilon=eps)


def rmsprop(
    common: Common, gamma1: Scalar, gamma2: Scalar, epsilon: Scalar, centered: bool, clip: Scalar | None
) -> Update:
    own = {"gamma1": gamma1, "epsilon": epsilon, "clip_weights": _bound(clip)}
    if centered:
        return common.update(adaptive.rmspropalex_update, gamma2=gamma2, **own)
    return common.update(adaptive.rmsprop_update, **own)


def ftrl(common: Common, lamda1: Scalar, beta: Scalar) -> Update:
    return common.update(adaptive.ftrl_update, lamda1=lamda1, beta=beta)


def ftml(common: Common, beta1: Scalar, beta2: Scalar, epsilon: Scalar) -> Update:
    own = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "clip_grad": _bound(common.clip_gradient)}
    return common.update(adaptive.ftml_update, "clip_gradient", t=common.t, **own)


def lamb(
    common: Common,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: Scalar,
    bounds: tuple[Scalar | None, Scalar | None],
    bias_correction: bool,
) -> Update:
    rule, (lower, upper) = rules.lamb if bias_correction else rules.uncorrected_lamb, map(_bound, bounds)
    own = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "lower_bound": lower, "upper_bound": upper}
    return common.update(rule, t=common.t, **own)


def lars(
    common: Common, momentum: Scalar, eta: Scalar, eps: Scalar, rates: tuple[Scalar, Scalar] | None
) -> Update:
    """`rates` are the last step's and this one's. If given, the momentum follows their ratio."""
    if rates:
        last, now = rates
        was_zero = (last == 0) * 1.0  # the ratio is then 1; arithmetic, as `last` may be traced
        momentum = momentum * ((now * (1 - was_zero) + was_zero) / (last + was_zero))
    if str(common.name).endswith(("gamma", "beta", "bias")):
        return sgd(common, momentum)
    return common.update(rules.lars, momentum=momentum, eta=eta, eps=eps)

"""MXNet's optimizers as Optax transformations, with the arguments of their classes."""

from functools import partial
from typing import Unpack

import jax.numpy as jnp

from mxjax._core.operator.attributes import Scalar
from mxjax._core.optimizers import recipes
from mxjax._core.optimizers.recipes import Common, Update, is_zero
from mxjax.optax.transformation import Options, Rate, Transformation, rate_at, transformation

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


def sgd(learning_rate: Rate = 0.01, *, momentum: Scalar = 0.0, **options: Unpack[Options]) -> Transformation:
    """Gradient descent. Unlike in `optax.sgd`, the momentum holds past steps at the rate that they had."""
    slots = 0 if is_zero(momentum) else 1
    return transformation(partial(recipes.sgd, momentum=momentum), slots, learning_rate, options)


def nag(learning_rate: Rate = 0.01, *, momentum: Scalar = 0.0, **options: Unpack[Options]) -> Transformation:
    """Gradient descent with Nesterov's momentum."""
    return transformation(partial(recipes.nag, momentum=momentum), 1, learning_rate, options)


def signum(
    learning_rate: Rate = 0.01, *, momentum: Scalar = 0.9, wd_lh: Scalar = 0.0, **options: Unpack[Options]
) -> Transformation:
    """Steps by the sign of the momentum, or with no momentum by that of the gradient (signSGD)."""
    slots = 0 if is_zero(momentum) else 1
    recipe = partial(recipes.signum, momentum=momentum, wd_lh=wd_lh)
    return transformation(recipe, slots, learning_rate, options)


def adam(
    learning_rate: Rate = 0.001,
    *,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    **options: Unpack[Options],
) -> Transformation:
    """Adam. The bias correction goes into the rate, so `epsilon` meets the uncorrected variance."""
    recipe = partial(recipes.adam, beta1=beta1, beta2=beta2, epsilon=epsilon)
    return transformation(recipe, 2, learning_rate, options)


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
    recipe = partial(
        recipes.adamw, beta1=beta1, beta2=beta2, epsilon=epsilon, bias_correction=bias_correction
    )
    return transformation(recipe, 2, learning_rate, options)


def adagrad(learning_rate: Rate = 0.01, *, eps: Scalar = 1e-7, **options: Unpack[Options]) -> Transformation:
    """AdaGrad. Decay stays out of the history."""
    return transformation(partial(recipes.adagrad, eps=eps), 1, learning_rate, options)


def group_adagrad(
    learning_rate: Rate = 0.01, *, eps: Scalar = 1e-5, **options: Unpack[Options]
) -> Transformation:
    """AdaGrad with one history for each row of a weight. It takes no decay."""
    recipe = partial(recipes.group_adagrad, eps=eps)
    return transformation(recipe, 1, learning_rate, options, lambda x: (len(x),) + (1,) * (x.ndim - 1))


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

    def recipe(common: Common) -> Update:
        return recipes.rmsprop(common, gamma1, gamma2, epsilon, centered, clip_weights)

    return transformation(recipe, 3 if centered else 1, learning_rate, options)


def ftrl(
    learning_rate: Rate = 0.1, *, lamda1: Scalar = 0.01, beta: Scalar = 1.0, **options: Unpack[Options]
) -> Transformation:
    """Follow the regularised leader, whose L1 penalty `lamda1` makes weights exactly 0."""
    return transformation(partial(recipes.ftrl, lamda1=lamda1, beta=beta), 2, learning_rate, options)


def ftml(
    learning_rate: Rate = 0.01,
    *,
    beta1: Scalar = 0.6,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    **options: Unpack[Options],
) -> Transformation:
    """Follow the moving leader."""
    recipe = partial(recipes.ftml, beta1=beta1, beta2=beta2, epsilon=epsilon)
    return transformation(recipe, 3, learning_rate, options)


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

    def recipe(common: Common) -> Update:
        return recipes.lamb(common, beta1, beta2, epsilon, (lower_bound, upper_bound), bias_correction)

    return transformation(recipe, 2, learning_rate, options)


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

    def recipe(common: Common) -> Update:
        last, now = (rate_at(learning_rate, jnp.maximum(common.t - n, 0).astype("int32")) for n in (2, 1))
        return recipes.lars(common, momentum, eta, eps, (last, now) if momentum_correction else None)

    return transformation(recipe, 1, learning_rate, options)

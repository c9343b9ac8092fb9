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
    """Gradient descent. Unlike in `optax.sgd`, the momentum holds past steps at the rate that they had.

    The formula is that of `mxjax.optimizer.SGD`.

    Args:
        learning_rate: A number, or an Optax schedule.
        momentum: The share of the momentum that is kept at each step.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.sgd(0.1, momentum=0.9)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.9 1.2]
    """
    slots = 0 if is_zero(momentum) else 1
    return transformation(partial(recipes.sgd, momentum=momentum), slots, learning_rate, options)


def nag(learning_rate: Rate = 0.01, *, momentum: Scalar = 0.0, **options: Unpack[Options]) -> Transformation:
    """Gradient descent with Nesterov's momentum.

    The formula is that of `mxjax.optimizer.NAG`.

    Args:
        learning_rate: A number, or an Optax schedule.
        momentum: The share of the momentum that is kept at each step.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.nag(0.1, momentum=0.9)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.81 1.38]
    """
    return transformation(partial(recipes.nag, momentum=momentum), 1, learning_rate, options)


def signum(
    learning_rate: Rate = 0.01, *, momentum: Scalar = 0.9, wd_lh: Scalar = 0.0, **options: Unpack[Options]
) -> Transformation:
    """Steps by the sign of the momentum, or with no momentum by that of the gradient (signSGD).

    The formula is that of `mxjax.optimizer.Signum`.

    Args:
        learning_rate: A number, or an Optax schedule.
        momentum: The share of the momentum that is kept at each step.
        wd_lh: A weight decay that stays out of the momentum.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.signum(0.1)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.9 1.1]
    """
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
    """Adam. The bias correction goes into the rate, so `epsilon` meets the uncorrected variance.

    The formula is that of `mxjax.optimizer.Adam`.

    Args:
        learning_rate: A number, or an Optax schedule.
        beta1: The decay of the gradient's moving average.
        beta2: The decay of the squared gradient's moving average.
        epsilon: Keeps the divisor above 0.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.adam(0.1)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.9 1.1]
    """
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
    """Adam that also shrinks each weight by `learning_rate * wd`, apart from the gradient.

    With `m` and `v` as in `mxjax.optimizer.Adam`, but of the gradient alone, and `c` as its bias correction:

        w = w - lr * (c * m / (sqrt(v) + epsilon) + wd * w)

    Args:
        learning_rate: A number, or an Optax schedule.
        beta1: The decay of the gradient's moving average.
        beta2: The decay of the squared gradient's moving average.
        epsilon: Keeps the divisor above 0.
        bias_correction: Whether to correct both averages for having started at 0.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.adamw(0.1, wd=0.5)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.85 1.05]
    """
    recipe = partial(
        recipes.adamw, beta1=beta1, beta2=beta2, epsilon=epsilon, bias_correction=bias_correction
    )
    return transformation(recipe, 2, learning_rate, options)


def adagrad(learning_rate: Rate = 0.01, *, eps: Scalar = 1e-7, **options: Unpack[Options]) -> Transformation:
    """AdaGrad. Decay stays out of the history.

    The formula is that of `mxjax.optimizer.AdaGrad`.

    Args:
        learning_rate: A number, or an Optax schedule.
        eps: Keeps the divisor above 0.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.adagrad(0.1)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.9 1.1]
    """
    return transformation(partial(recipes.adagrad, eps=eps), 1, learning_rate, options)


def group_adagrad(
    learning_rate: Rate = 0.01, *, eps: Scalar = 1e-5, **options: Unpack[Options]
) -> Transformation:
    """AdaGrad with one history for each row of a weight. It takes no decay.

    The formula is that of `mxjax.optimizer.GroupAdaGrad`.

    Args:
        learning_rate: A number, or an Optax schedule.
        eps: Keeps the divisor above 0.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.group_adagrad(0.1)
        >>> params, grads = {"w": jnp.array([[1.0, 1.0]])}, {"w": jnp.array([[1.0, 7.0]])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [[0.98 0.86]]
    """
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
    """RMSProp. `centered` chooses Graves's form, whose momentum is `gamma2`.

    The formula is that of `mxjax.optimizer.RMSProp`.

    Args:
        learning_rate: A number, or an Optax schedule.
        gamma1: The decay of the moving averages.
        gamma2: The momentum of the centered form.
        epsilon: Keeps the divisor above 0.
        centered: Divide by the gradient's deviation, and not by its root mean square.
        clip_weights: Limits each element of the new weight to this, either way.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.rmsprop(0.1)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.684 1.316]
    """

    def recipe(common: Common) -> Update:
        return recipes.rmsprop(common, gamma1, gamma2, epsilon, centered, clip_weights)

    return transformation(recipe, 3 if centered else 1, learning_rate, options)


def ftrl(
    learning_rate: Rate = 0.1, *, lamda1: Scalar = 0.01, beta: Scalar = 1.0, **options: Unpack[Options]
) -> Transformation:
    """Follow the regularised leader, whose L1 penalty `lamda1` makes weights exactly 0.

    The formula is that of `mxjax.optimizer.Ftrl`.

    Args:
        learning_rate: A number, or an Optax schedule.
        lamda1: The L1 penalty. The spelling is MXNet's.
        beta: Added to the root of the summed squared gradients, which damps the first steps.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.ftrl(0.1, lamda1=1.0)
        >>> params, grads = {"w": jnp.array([0.0, 0.0])}, {"w": jnp.array([0.5, -4.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.   0.06]
    """
    return transformation(partial(recipes.ftrl, lamda1=lamda1, beta=beta), 2, learning_rate, options)


def ftml(
    learning_rate: Rate = 0.01,
    *,
    beta1: Scalar = 0.6,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    **options: Unpack[Options],
) -> Transformation:
    """Follow the moving leader.

    The formula is that of `mxjax.optimizer.FTML`.

    Args:
        learning_rate: A number, or an Optax schedule.
        beta1: The decay of the gradient's moving average.
        beta2: The decay of the squared gradient's moving average.
        epsilon: Keeps the divisor above 0.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.ftml(0.1)
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.9 1.1]
    """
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
    """LAMB: Adam's direction, at a length that follows the weight's norm within the bounds.

    The formula is that of `mxjax.optimizer.LAMB`.

    Args:
        learning_rate: A number, or an Optax schedule.
        beta1: The decay of the gradient's moving average.
        beta2: The decay of the squared gradient's moving average.
        epsilon: Keeps the divisor above 0.
        lower_bound: The least that a weight's norm counts as, or None.
        upper_bound: The most that it counts as, or None.
        bias_correction: Whether to correct both averages for having started at 0.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.lamb(0.1)
        >>> params, grads = {"w": jnp.array([10.0, 10.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [ 9. 11.]
    """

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

    The formula is that of `mxjax.optimizer.LARS`.

    Args:
        learning_rate: A number, or an Optax schedule.
        momentum: The share of the momentum that is kept at each step.
        eta: The trust coefficient: a step's length, as a share of the rate times the weight's norm.
        eps: Keeps the divisor above 0.
        momentum_correction: Rescale the momentum when the schedule changes the rate.
        **options: `wd`, `clip_gradient` and the other keywords of `Options`.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.lars(1.0, eta=0.1)
        >>> params, grads = {"w": jnp.array([3.0, 4.0])}, {"w": jnp.array([0.0, 2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [3.  3.5]
    """

    def recipe(common: Common) -> Update:
        last, now = (rate_at(learning_rate, jnp.maximum(common.t - n, 0).astype("int32")) for n in (2, 1))
        return recipes.lars(common, momentum, eta, eps, (last, now) if momentum_correction else None)

    return transformation(recipe, 1, learning_rate, options)

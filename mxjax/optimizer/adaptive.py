"""Optimizers that scale each element's step by its past gradients."""

import math
from typing import Any

from mxjax._core.optimizers import recipes, rules
from mxjax._core.optimizers.recipes import Common, Update
from mxjax.ndarray import NDArray
from mxjax.optimizer.base import Optimizer
from mxjax.optimizer.compiled import CompiledOptimizer, zeros_for


@Optimizer.register
class Adam(CompiledOptimizer):
    """Adam, which divides the gradient's moving average by the root of its square's.

    Weight decay joins the gradient before clipping: here `g = clip(rescale_grad * grad + wd * w)`. So it is
    not AdamW. The bias correction goes into the rate, so `epsilon` meets the uncorrected `v`, unlike in
    PyTorch and Optax. The symbols and the other arguments are those of `Optimizer`.

        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g * g
        w = w - lr * sqrt(1 - beta2**t) / (1 - beta1**t) * m / (sqrt(v) + epsilon)

    Args:
        beta1: The decay of the gradient's moving average `m`.
        beta2: The decay of the squared gradient's moving average `v`.
        epsilon: Keeps the divisor above 0.
        lazy_update: With a row-sparse gradient, update only its rows, and not the decay or the state of the
            others.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.Adam(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.9 1.1]
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon, self.lazy_update = beta1, beta2, epsilon, lazy_update

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 2, self.lazy_update)

    def _recipe(self, common: Common) -> Update:
        return recipes.adam(common, self.beta1, self.beta2, self.epsilon)


@Optimizer.register
class Adamax(CompiledOptimizer):
    """Adam with a fading maximum of the gradient in place of its second moment.

    Weight decay joins the gradient before clipping: here `g = clip(rescale_grad * grad + wd * w)`. A weight
    whose gradient has always been 0 stays. The symbols and the other arguments are those of `Optimizer`.

        m = beta1 * m + (1 - beta1) * g
        u = max(beta2 * u, abs(g))
        w = w - lr / (1 - beta1**t) * m / u

    Args:
        beta1: The decay of the gradient's moving average `m`.
        beta2: The decay of the maximum `u`.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.Adamax(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.9 1.1]
    """

    def __init__(
        self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2 = beta1, beta2

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 2)

    def _recipe(self, common: Common) -> Update:
        lr = common.lr / (1 - self.beta1**common.t)
        return common.update(rules.adamax, lr=lr, beta1=self.beta1, beta2=self.beta2)


@Optimizer.register
class Nadam(CompiledOptimizer):
    """Adam with Nesterov's momentum.

    `m`, `v` and the weight decay are as in `Adam`. `p` is the product of every `mu(t)` so far. As in MXNet,
    it gains a factor for each weight that is updated, and not once for each step. The symbols and the other
    arguments are those of `Optimizer`.

        mu(t) = beta1 * (1 - 0.96**(t * schedule_decay) / 2)
        ahead = (1 - mu(t)) * g / (1 - p) + mu(t + 1) * m / (1 - p * mu(t + 1))
        w = w - lr * ahead / (sqrt(v / (1 - beta2**t)) + epsilon)

    Args:
        beta1: The decay of the gradient's moving average `m`.
        beta2: The decay of the squared gradient's moving average `v`.
        epsilon: Keeps the divisor above 0.
        schedule_decay: The pace at which the momentum `mu` rises from half of `beta1` towards it.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.Nadam(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.894 1.106]
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.schedule_decay, self.m_schedule = schedule_decay, 1.0

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 2)

    def _recipe(self, common: Common) -> Update:
        t, betas = int(common.t), {"beta1": self.beta1, "beta2": self.beta2}
        now, then = (self.beta1 * (1 - 0.96 ** (step * self.schedule_decay) / 2) for step in (t, t + 1))
        self.m_schedule *= now  # as in MXNet, once for each weight and not once for each step
        of_grad, of_mean = (1 - now) / (1 - self.m_schedule), then / (1 - self.m_schedule * then)
        correction = math.sqrt(1 - self.beta2**t)
        lr, share = common.lr * ((of_grad + of_mean) * correction), of_grad / (of_grad + of_mean)
        return common.update(rules.nadam, lr=lr, share=share, epsilon=self.epsilon * correction, **betas)


@Optimizer.register
class AdaGrad(CompiledOptimizer):
    """AdaGrad, which divides by the root of the sum of all squared gradients.

    A row-sparse gradient allows no weight decay. The symbols and the other arguments are those of
    `Optimizer`.

        h = h + g * g
        w = w - lr * (g / sqrt(h + eps) + wd * w)

    Args:
        eps: Keeps the divisor above 0.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.AdaGrad(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> for _ in range(2):
        ...     update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.829 1.171]
    """

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1, True)[0]

    def _recipe(self, common: Common) -> Update:
        return recipes.adagrad(common, self.float_stable_eps)


@Optimizer.register
class AdaDelta(CompiledOptimizer):
    """AdaDelta, which sizes each step by the earlier ones, and has no use for a learning rate.

    The symbols and the other arguments are those of `Optimizer`.

        v = rho * v + (1 - rho) * g * g
        step = sqrt(u + epsilon) / sqrt(v + epsilon) * g
        u = rho * u + (1 - rho) * step * step
        w = w - step - wd * w

    Args:
        rho: The decay of both moving averages.
        epsilon: Keeps both roots above 0, and so sets the size of the first steps.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.AdaDelta())
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.99 1.01]
    """

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 2)

    def _recipe(self, common: Common) -> Update:
        return common.update(rules.adadelta, "lr", rho=self.rho, epsilon=self.epsilon)


@Optimizer.register
class RMSProp(CompiledOptimizer):
    """RMSProp, which divides by the root of the squared gradient's moving average.

    Weight decay joins the gradient before clipping: here `g = clip(rescale_grad * grad + wd * w)`. The
    symbols and the other arguments are those of `Optimizer`.

        v = gamma1 * v + (1 - gamma1) * g * g
        w = w - lr * g / sqrt(v + epsilon)

    The centered form, that of Graves, divides by the deviation instead, and has a momentum:

        m = gamma1 * m + (1 - gamma1) * g
        step = gamma2 * step - lr * g / sqrt(v - m * m + epsilon)
        w = w + step

    Args:
        gamma1: The decay of the moving averages.
        gamma2: The momentum of the centered form. The other form has none.
        epsilon: Keeps the divisor above 0.
        centered: Whether to use the centered form.
        clip_weights: Limits each element of the new weight to this, either way.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.RMSProp(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.684 1.316]
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 3 if self.centered else 1, True)

    def _recipe(self, common: Common) -> Update:
        return recipes.rmsprop(
            common, self.gamma1, self.gamma2, self.epsilon, self.centered, self.clip_weights
        )


@Optimizer.register
class Ftrl(CompiledOptimizer):
    """Follow the regularised leader (FTRL-Proximal), whose L1 penalty drives weights to exactly 0.

    A weight is 0 while `abs(z) <= lamda1`. The symbols and the other arguments are those of `Optimizer`.

        z = z + g - (sqrt(h + g * g) - sqrt(h)) * w / lr
        h = h + g * g
        w = (sign(z) * lamda1 - z) / ((beta + sqrt(h)) / lr + wd)

    Args:
        lamda1: The L1 penalty. The spelling is MXNet's.
        learning_rate: The rate `lr`. Unlike in other optimizers, it leaves a schedule's `base_lr` alone.
        beta: Added to the root of `h`, which damps the first steps.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.Ftrl(lamda1=1))
        >>> weight = nd.array([0, 0])
        >>> update(0, nd.array([0.5, -4]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.   0.06]
    """

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.lamda1, self.beta, self.lr = lamda1, beta, learning_rate  # as in MXNet, a schedule keeps its own

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 2, True)

    def _recipe(self, common: Common) -> Update:
        return recipes.ftrl(common, self.lamda1, self.beta)


@Optimizer.register
class FTML(CompiledOptimizer):
    """Follow the moving leader.

    Weight decay joins the gradient before clipping: here `g = clip(rescale_grad * grad + wd * w)`. The
    symbols and the other arguments are those of `Optimizer`.

        v = beta2 * v + (1 - beta2) * g * g
        new_d = (1 - beta1**t) / lr * (sqrt(v / (1 - beta2**t)) + epsilon)
        z = beta1 * z + (1 - beta1) * g - (new_d - beta1 * d) * w
        w, d = -z / new_d, new_d

    Args:
        beta1: The decay of `z`, which sums the gradients.
        beta2: The decay of the squared gradient's moving average `v`.
        epsilon: Keeps the divisor above 0.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.FTML(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.9 1.1]
    """

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 3)

    def _recipe(self, common: Common) -> Update:
        return recipes.ftml(common, self.beta1, self.beta2, self.epsilon)

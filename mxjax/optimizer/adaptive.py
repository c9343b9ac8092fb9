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
    """Adam. Decay joins the gradient. With `lazy_update`, a row-sparse gradient touches only its rows."""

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
    """Adam with a fading maximum of the gradient in place of its second moment."""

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
    """Adam with Nesterov's momentum, which rises towards `beta1` at the pace `schedule_decay`."""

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
    """Divide by the root of the sum of squared gradients. A row-sparse gradient allows no decay."""

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1, True)[0]

    def _recipe(self, common: Common) -> Update:
        return recipes.adagrad(common, self.float_stable_eps)


@Optimizer.register
class AdaDelta(CompiledOptimizer):
    """AdaDelta, which has no use for a learning rate. `rho` is the decay of its two averages."""

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 2)

    def _recipe(self, common: Common) -> Update:
        return common.update(rules.adadelta, "lr", rho=self.rho, epsilon=self.epsilon)


@Optimizer.register
class RMSProp(CompiledOptimizer):
    """RMSProp, whose averages decay by `gamma1`. The `centered` form also has the momentum `gamma2`."""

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
    """Follow the regularised leader. `lamda1` is the L1 penalty, which drives weights to exactly 0."""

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
    """Follow the moving leader."""

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 3)

    def _recipe(self, common: Common) -> Update:
        return recipes.ftml(common, self.beta1, self.beta2, self.epsilon)

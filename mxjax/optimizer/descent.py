"""Optimizers that step along the gradient or its sign."""

from typing import Any

from mxjax._core.optimizers import recipes, rules
from mxjax._core.optimizers.recipes import Common, Update
from mxjax.ndarray import NDArray
from mxjax.optimizer.base import Optimizer
from mxjax.optimizer.compiled import CompiledOptimizer, zeros_for


class WithMomentum(CompiledOptimizer):
    """Its state is one array, or None while `momentum` is 0."""

    momentum: float

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1, getattr(self, "lazy_update", True))[0] if self.momentum else None

    def _recipe(self, common: Common) -> Update:
        return recipes.sgd(common, self.momentum)


@Optimizer.register
class SGD(WithMomentum):
    """Gradient descent with momentum. With `lazy_update`, a row-sparse gradient touches only its rows."""

    _master_last = True

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update, self.aggregate_num = momentum, lazy_update, 4


@Optimizer.register
class ccSGD(SGD):
    """An old name of `SGD`."""


@Optimizer.register
class NAG(WithMomentum):
    """Gradient descent with Nesterov's momentum."""

    _master_last = True

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1)[0] if self.momentum else None

    def _recipe(self, common: Common) -> Update:
        return recipes.nag(common, self.momentum)


@Optimizer.register
class Signum(WithMomentum):
    """Step by the sign of the momentum. `wd_lh` is a decay that stays out of the momentum."""

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _recipe(self, common: Common) -> Update:
        return recipes.signum(common, self.momentum, self.wd_lh)


@Optimizer.register
class DCASGD(CompiledOptimizer):
    """Delay-compensated SGD. `lamda` scales the correction for the weight's last move."""

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1)[0] if self.momentum else None, weight.copy()

    def _recipe(self, common: Common) -> Update:
        return common.update(rules.delay_compensated, momentum=self.momentum, lamda=self.lamda)


@Optimizer.register
class SGLD(CompiledOptimizer):
    """Stochastic gradient Langevin dynamics: half a step of SGD, plus noise whose variance is the rate."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def _recipe(self, common: Common) -> Update:
        return common.update(rules.langevin)


@Optimizer.register
class Test(Optimizer):
    """Add the rescaled gradient to the weight, and keep the result as the state. It serves tests."""

    __test__ = False  # pytest would collect it by its name

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1)[0]

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        weight += grad * self.rescale_grad
        weight.copyto(state)

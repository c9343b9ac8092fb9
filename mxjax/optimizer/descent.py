"""Optimizers that step along the gradient or its sign."""

from typing import Any

from mxjax.ndarray import NDArray
from mxjax.ops.updates import sgd
from mxjax.optimizer import rules
from mxjax.optimizer.base import Index, Optimizer
from mxjax.optimizer.compiled import CompiledOptimizer, Numbers, zeros_for
from mxjax.optimizer.steps import Rule, Step


class WithMomentum(CompiledOptimizer):
    """Its state is one array, or None while `momentum` is 0."""

    momentum: float

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1, getattr(self, "lazy_update", True))[0] if self.momentum else None

    def _rule(self, index: Index, numbers: Numbers) -> Rule:
        numbers["momentum"] = self.momentum
        return sgd.sgd_mom_update

    def _step(self, index: Index, weight: NDArray, grad: NDArray, state: Any, master: Any) -> Step | None:
        step = super()._step(index, weight, grad, state, master)
        # The state decides, not `momentum`, which a program may change after the state is made.
        return step if step is None or step.state else without_momentum(step)


def without_momentum(step: Step) -> Step:
    """The step for a weight that has no state. Rules that are no operator need no change."""
    if not hasattr(step.rule, "operator"):
        return step
    del step.numbers["momentum"]
    if step.rule is not sgd.signum_update:
        return step._replace(rule=sgd.sgd_update)
    step.numbers["wd"] += step.numbers.pop("wd_lh")
    return step._replace(rule=sgd.signsgd_update)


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

    def _rule(self, index: Index, numbers: Numbers) -> Rule:
        numbers["momentum"] = self.momentum
        return sgd.nag_mom_update


@Optimizer.register
class Signum(WithMomentum):
    """Step by the sign of the momentum. `wd_lh` is a decay that stays out of the momentum."""

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _rule(self, index: Index, numbers: Numbers) -> Rule:
        numbers.update(momentum=self.momentum, wd_lh=self.wd_lh)
        return sgd.signum_update


@Optimizer.register
class DCASGD(CompiledOptimizer):
    """Delay-compensated SGD. `lamda` scales the correction for the weight's last move."""

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1)[0] if self.momentum else None, weight.copy()

    def _rule(self, index: Index, numbers: Numbers) -> Rule:
        numbers.update(momentum=self.momentum, lamda=self.lamda)
        return rules.delay_compensated


@Optimizer.register
class SGLD(CompiledOptimizer):
    """Stochastic gradient Langevin dynamics: half a step of SGD, plus noise whose variance is the rate."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def _rule(self, index: Index, numbers: Numbers) -> Rule:
        return rules.langevin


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

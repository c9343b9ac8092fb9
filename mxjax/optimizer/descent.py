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
    """Stochastic gradient descent, with momentum.

    The rate is inside the momentum, unlike in PyTorch and Optax, so a new rate takes effect gradually. The
    symbols and the other arguments are those of `Optimizer`.

        m = momentum * m - lr * (g + wd * w)
        w = w + m

    Args:
        momentum: The share of `m` that is kept at each step. With 0 there is no state.
        lazy_update: With a row-sparse gradient, update only its rows, and not the decay or the state of the
            others.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=0.1, momentum=0.9))
        >>> weight = nd.array([1, 1])
        >>> for _ in range(2):
        ...     update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.71 1.58]
    """

    _master_last = True

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update, self.aggregate_num = momentum, lazy_update, 4


@Optimizer.register
class ccSGD(SGD):
    """An old name of `SGD`.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.ccSGD(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.9 1.2]
    """


@Optimizer.register
class NAG(WithMomentum):
    """Gradient descent with Nesterov's momentum.

    The symbols and the other arguments are those of `Optimizer`.

        step = -lr * (g + wd * w)
        m = momentum * m + step
        w = w + momentum * m + step

    Args:
        momentum: The share of `m` that is kept at each step. With 0 there is no state.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.NAG(learning_rate=0.1, momentum=0.9))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.81 1.38]
    """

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
    """Steps by the sign of the momentum, or without one by that of the gradient (signSGD).

    The symbols and the other arguments are those of `Optimizer`.

        m = momentum * m + (1 - momentum) * (g + wd * w)
        w = (1 - lr * wd_lh) * w - lr * sign(m)

    Args:
        momentum: The decay of `m`. With 0, the sign is the raw gradient's, and `wd` acts as `wd_lh` does.
        wd_lh: A weight decay that stays out of the momentum.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.Signum(learning_rate=0.1))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.9 1.1]
    """

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _recipe(self, common: Common) -> Update:
        return recipes.signum(common, self.momentum, self.wd_lh)


@Optimizer.register
class DCASGD(CompiledOptimizer):
    """Delay-compensated SGD, for gradients that were computed on an earlier weight.

    It is `SGD` on `g + lamda * g * g * (w - previous)`, where `previous` is the weight before the last
    update. The symbols and the other arguments are those of `Optimizer`.

    Args:
        momentum: As for `SGD`.
        lamda: The strength of the correction. The spelling is MXNet's.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.DCASGD(learning_rate=0.1, lamda=0.5))
        >>> weight = nd.array([1, 1])
        >>> for _ in range(2):
        ...     update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.805 1.36 ]
    """

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1)[0] if self.momentum else None, weight.copy()

    def _recipe(self, common: Common) -> Update:
        return common.update(rules.delay_compensated, momentum=self.momentum, lamda=self.lamda)


@Optimizer.register
class SGLD(CompiledOptimizer):
    """Stochastic gradient Langevin dynamics: half a step of SGD, plus noise whose variance is the rate.

    It samples from a posterior, and does not settle at a minimum. The symbols and the arguments are those of
    `Optimizer`.

        w = w - lr / 2 * (g + wd * w) + sqrt(lr) * normal()

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.SGLD(learning_rate=0.01))
        >>> weight = nd.zeros(10_000)
        >>> update(0, nd.zeros(10_000), weight)
        >>> round(float(weight.asnumpy().std()), 1)
        0.1
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def _recipe(self, common: Common) -> Update:
        return common.update(rules.langevin)


@Optimizer.register
class Test(Optimizer):
    """Add the rescaled gradient to the weight, and keep the result as the state. It serves tests.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.Test(rescale_grad=0.5))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [1.5 0. ]
    """

    __test__ = False  # pytest would collect it by its name

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 1)[0]

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        weight += grad * self.rescale_grad
        weight.copyto(state)

"""Optimizers for large batches, which give each weight a rate of its own."""

import warnings
from typing import Any

from mxjax._core.optimizers import recipes, rules
from mxjax._core.optimizers.recipes import Common, Update
from mxjax.ndarray import NDArray
from mxjax.ndarray.op import multi_lars
from mxjax.ops.updates.sgd import sgd_mom_update, sgd_update
from mxjax.optimizer.base import Index, Optimizer
from mxjax.optimizer.compiled import CompiledOptimizer, zeros_for
from mxjax.optimizer.descent import WithMomentum
from mxjax.optimizer.steps import Step


@Optimizer.register
class LAMB(CompiledOptimizer):
    """LAMB: a step in Adam's direction, whose length is `lr` times the weight's norm.

    The norms are those of a whole weight. If either is 0, their ratio counts as 1. The symbols and the other
    arguments are those of `Optimizer`.

        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g * g
        r = m / (sqrt(v) + epsilon) + wd * w
        w = w - lr * clip(norm(w), lower_bound, upper_bound) / norm(r) * r

    Args:
        beta1: The decay of the gradient's moving average `m`.
        beta2: The decay of the squared gradient's moving average `v`.
        epsilon: Keeps the divisor above 0.
        lower_bound: The least that the weight's norm counts as, or None.
        upper_bound: The most that it counts as, or None.
        bias_correction: Whether `r` takes `m / (1 - beta1**t)` and `v / (1 - beta2**t)`.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.LAMB(learning_rate=0.1))
        >>> weight = nd.array([10, 10])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [ 9. 11.]
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon, self.bias_correction = beta1, beta2, epsilon, bias_correction
        self.lower_bound, self.upper_bound, self.aggregate_num = lower_bound, upper_bound, 45

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, 2, True)

    def _recipe(self, common: Common) -> Update:
        bounds = self.lower_bound, self.upper_bound
        return recipes.lamb(common, self.beta1, self.beta2, self.epsilon, bounds, self.bias_correction)


@Optimizer.register
class LARS(WithMomentum):
    """Layer-wise adaptive rate scaling: `SGD` at a rate that follows each weight's norm.

    The rate is `lr * eta * norm(w) / (norm(g) + wd * norm(w) + eps)`. A weight whose name ends in `gamma`,
    `beta` or `bias` takes plain `lr`. Those names come from `param_idx2name`, which `Module` sets and
    `Trainer` does not. Among them, only a `_weight` decays by default. The symbols and the other arguments
    are those of `Optimizer`.

    Args:
        momentum: As for `SGD`.
        lazy_update: With a row-sparse gradient, update only its rows, and not the decay or the state of the
            others.
        eta: The trust coefficient: a step's length, as a share of `lr * norm(w)`.
        eps: Added to the divisor.
        momentum_correction: Rescale the momentum at each change of the learning rate, so that the change acts
            at once.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.LARS(learning_rate=1, eta=0.1))
        >>> weight = nd.array([3, 4])
        >>> update(0, nd.array([0, 2]), weight)
        >>> print(weight.asnumpy().round(3))
        [3.  3.5]
    """

    _decayed = ("_weight",)
    _master_last = True
    _rate_read_at = -1

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update, self.eta, self.eps = momentum, lazy_update, eta, eps
        self.momentum_correction, self.aggregate_num = momentum_correction, 4
        self.last_lr: Any = None
        self.cur_lr: Any = None

    def _recipe(self, common: Common) -> Update:
        if self._rate_read_at != self.num_update:
            self._rate_read_at, self.last_lr, self.cur_lr = self.num_update, self.cur_lr, self.learning_rate
        rates = (self.last_lr or 0, self.cur_lr) if self.momentum_correction else None
        return recipes.lars(common, self.momentum, self.eta, self.eps, rates)

    def _step(self, index: Index, weight: NDArray, grad: NDArray, state: Any, master: Any) -> Step | None:
        step = super()._step(index, weight, grad, state, master)
        if step is None or grad.stype == "default" or step.rule is not rules.lars:
            return step
        # Only an operator updates lazily, so find the rate first.
        numbers = step.numbers
        weights, grads = (x.astype("float32").norm() ** 2 for x in (weight, grad))
        rate, decay = (weights.ones_like() * numbers[name] for name in ("lr", "wd"))
        settings = {"eta": numbers.pop("eta"), "eps": numbers.pop("eps"), "rescale_grad": self.rescale_grad}
        numbers["lr"] = float(multi_lars(rate, weights, grads, decay, **settings))
        if not step.state:
            del numbers["momentum"]
        return step._replace(rule=sgd_mom_update if step.state else sgd_update)


_WARMUP_POWERS = {"linear": 1, "power2": 2, "sqrt": 0.5}


@Optimizer.register
class LBSGD(WithMomentum):
    """Large-batch SGD: one step of `SGD` on the mean of every `batch_scale` gradients.

    During a warm-up, a multiplier on the rate rises from 1 to `batch_scale`. The other arguments are those of
    `Optimizer`.

    Args:
        momentum: As for `SGD`.
        warmup_strategy: The curve of that rise: "linear", "power2" or "sqrt". With "lars", the multiplier is
            always `norm(w) / sqrt(norm(grad)**2 + wd * norm(w)**2)`, kept from 0.01 to 100.
        warmup_epochs: The length of the warm-up.
        batch_scale: The number of gradients in one step.
        updates_per_epoch: The number of gradients in an epoch.
        begin_epoch: The number of epochs that were done before.
        num_epochs: Has no effect, as in MXNet.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.LBSGD(batch_scale=2, warmup_epochs=0))
        >>> weight = nd.array([1, 1])
        >>> for _ in range(2):
        ...     update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.98 1.04]
    """

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        super().__init__(multi_precision=multi_precision, **kwargs)
        if warmup_strategy not in (*_WARMUP_POWERS, "lars"):
            message = (
                f"warmup_strategy is linear, power2, sqrt or lars, so {warmup_strategy!r} counts as none"
            )
            warnings.warn(message, stacklevel=2)
        self.momentum, self.warmup_strategy, self.warmup_epochs = momentum, warmup_strategy, warmup_epochs
        self.batch_scale, self.updates_per_epoch, self.num_epochs = batch_scale, updates_per_epoch, num_epochs
        self.init_updates = begin_epoch * updates_per_epoch
        self.cumgrads: dict[Any, dict[str, Any]] = {}

    def _get_lbmult(self, nup: int) -> float:
        length = self.warmup_epochs * self.updates_per_epoch
        progress = 1 if nup >= length else nup / length
        if self.warmup_strategy not in _WARMUP_POWERS:
            return self.batch_scale if progress == 1 else 1
        return 1 + (self.batch_scale - 1) * progress ** _WARMUP_POWERS[self.warmup_strategy]

    def _recipe(self, common: Common) -> Update:
        if self.warmup_strategy == "lars":
            return common.update(rules.bounded_lars, momentum=self.momentum)
        return recipes.sgd(common, self.momentum)

    def _step(self, index: Index, weight: NDArray, grad: NDArray, state: Any, master: Any) -> Step | None:
        # As in MXNet, this optimizer reads its schedule before it counts the update.
        rate = self._get_lr(index)
        step = super()._step(index, weight, grad, state, master)
        assert step
        device = weight.context.device_id
        first = {"cum_grad": 0, "num_cums": self.init_updates}
        sums = self.cumgrads.setdefault((index, device) if device else index, first)
        sums["num_cums"] += 1
        if isinstance(sums["cum_grad"], NDArray):
            grad = grad + sums["cum_grad"].as_in_context(grad.context)
        if sums["num_cums"] % self.batch_scale:
            sums["cum_grad"] = grad.copy()
            return None
        sums["cum_grad"] = 0
        step.numbers["lr"] = rate * (
            1 if self.warmup_strategy == "lars" else self._get_lbmult(sums["num_cums"])
        )
        return step._replace(grad=grad if self.batch_scale == 1 else grad / self.batch_scale)

"""The optimizers that MXNet keeps in `optimizer.contrib`."""

from typing import Any

from mxjax.base import check
from mxjax.ndarray import NDArray, zeros
from mxjax.ops.updates.adaptive import group_adagrad_update
from mxjax.optimizer.base import Index, Optimizer
from mxjax.optimizer.compiled import CompiledOptimizer, Numbers
from mxjax.optimizer.steps import Rule

__all__ = ["GroupAdaGrad"]


@Optimizer.register
class GroupAdaGrad(CompiledOptimizer):
    """AdaGrad with one rate for each row of a matrix. It allows no weight decay."""

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        check(weight.ndim == 2, f"GroupAdaGrad updates matrices, not an array of shape {weight.shape}")
        return zeros((len(weight), 1), weight.context, weight.dtype, stype=weight.stype)

    def _rule(self, index: Index, numbers: Numbers) -> Rule:
        check(numbers.pop("wd") == 0, f"GroupAdaGrad takes no weight decay, but wd is {self.wd}")
        numbers["epsilon"] = self.float_stable_eps
        return group_adagrad_update

"""The optimizers that MXNet keeps in `optimizer.contrib`."""

from typing import Any

from mxjax._core.optimizers import recipes
from mxjax._core.optimizers.recipes import Common, Update
from mxjax.base import check
from mxjax.ndarray import NDArray, zeros
from mxjax.optimizer.base import Optimizer
from mxjax.optimizer.compiled import CompiledOptimizer

__all__ = ["GroupAdaGrad"]


@Optimizer.register
class GroupAdaGrad(CompiledOptimizer):
    """AdaGrad with one rate for each row of a matrix. It allows no weight decay.

    That suits embeddings, as the state is one number for each row. The symbols and the other arguments are
    those of `Optimizer`.

        h = h + mean(g * g, axis=1, keepdims=True)
        w = w - lr * g / sqrt(h + eps)

    Args:
        eps: Keeps the divisor above 0.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.GroupAdaGrad(learning_rate=0.1))
        >>> weight = nd.array([[1, 1]])
        >>> update(0, nd.array([[1, 7]]), weight)
        >>> print(weight.asnumpy().round(3))
        [[0.98 0.86]]
    """

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        check(weight.ndim == 2, f"GroupAdaGrad updates matrices, not an array of shape {weight.shape}")
        return zeros((len(weight), 1), weight.context, weight.dtype, stype=weight.stype)

    def _recipe(self, common: Common) -> Update:
        return recipes.group_adagrad(common, self.float_stable_eps)

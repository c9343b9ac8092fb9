"""The base of the built-in optimizers, which keep hyperparameters and states for a recipe."""

from typing import Any

from mxjax._core.optimizers.recipes import Common, Update
from mxjax.ndarray import NDArray, zeros
from mxjax.optimizer import steps
from mxjax.optimizer.base import Index, Optimizer
from mxjax.optimizer.steps import Step


def zeros_for(weight: NDArray, count: int, sparse: bool = False) -> tuple[NDArray, ...]:
    """`count` arrays of zeros like `weight`, with its storage type only if `sparse`."""
    stype = weight.stype if sparse else "default"
    return tuple(zeros(weight.shape, weight.context, weight.dtype, stype=stype) for _ in range(count))


class CompiledOptimizer(Optimizer):
    """Its two update methods also take lists, and then update all the dense weights in one program."""

    def _recipe(self, common: Common) -> Update:
        """The rule for a weight, and its numbers. The update is already counted."""
        raise NotImplementedError

    def _step(self, index: Index, weight: NDArray, grad: NDArray, state: Any, master: Any) -> Step | None:
        self._update_count(index)
        arrays = [state] if isinstance(state, NDArray) else [x for x in state or () if x is not None]
        name, t = self.idx2name.get(index, index), int(self._index_update_count[index])
        lr, wd = self._get_lr(index), self._get_wd(index)
        common = Common(name, t, lr, wd, self.rescale_grad, self.clip_gradient, bool(arrays))
        return Step(*self._recipe(common), weight, grad, arrays, master)

    def _run(self, members: Any, multi_precision: bool) -> None:
        planned = []
        for index, weight, grad, state in members:
            master, state = self._split_master(weight, state) if multi_precision else (None, state)
            if step := self._step(index, weight, grad, state, master):
                planned.append(step)
        steps.run(planned, getattr(self, "lazy_update", True))

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._run(_members(index, weight, grad, state), False)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        members = _members(index, weight, grad, state)
        if inherits(self, "update"):
            self._run(members, True)
        else:
            for member in members:
                super().update_multi_precision(*member)


def inherits(optimizer: Optimizer, method: str) -> bool:
    """Whether an optimizer's method is `CompiledOptimizer`'s own, and not a user's."""
    return getattr(getattr(optimizer, method), "__func__", None) is getattr(CompiledOptimizer, method)


def _members(index: Any, *others: Any) -> Any:
    return zip(index, *others, strict=True) if isinstance(index, list | tuple) else [(index, *others)]

"""`Optimizer`: the rates, multipliers and update counts that every optimizer has."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from mxjax._core.errors import MXNetError, suggestion
from mxjax.base import BadValueError
from mxjax.ndarray import NDArray
from mxjax.util import is_np_array

__all__ = ["Optimizer"]

Index = int | str
Class = TypeVar("Class", bound=type)


class _ScheduledError(MXNetError, UserWarning):
    """The learning rate belongs to a schedule. MXNet raises a `UserWarning` for that."""


class _RemovedError(MXNetError, DeprecationWarning):
    """MXNet keeps the method only to raise a `DeprecationWarning`."""


def is_half(array: NDArray) -> bool:
    return array._storage.dtype.itemsize == 2


class Optimizer:
    """The base of optimizers. A subclass defines `update`, and `create_state` if it has any.

    Hand an optimizer to a `gluon.Trainer` or a `Module`, or apply it yourself with `get_updater`. Every
    optimizer takes the arguments below. In their formulas, `w` is the weight, `t` counts its updates from 1,
    `lr` and `wd` include its multipliers, and `g = clip(rescale_grad * grad)`. States start at 0.

    Args:
        rescale_grad: A factor on the gradient. `Trainer.step` and `Module` set it, to divide by the batch
            size.
        param_idx2name: The name for each index. Among named weights, only those that end in `_weight` or
            `_gamma` decay, unless `set_wd_mult` says otherwise.
        wd: The weight decay. Most optimizers add `wd * w` to the gradient, as an L2 penalty does.
        clip_gradient: Limits each element of the rescaled gradient to this, either way. None and 0 mean no
            limit.
        learning_rate: The rate `lr`, by default 0.01. If given, it replaces the `base_lr` of `lr_scheduler`,
            as does the default of an optimizer that has its own, such as `Adam`.
        lr_scheduler: An `LRScheduler`, which gives the rate from the number of updates.
        sym: A symbol whose variables state multipliers, as `lr_mult` and `wd_mult`.
        begin_num_update: The number of updates that were made before, as when resuming.
        multi_precision: Update a 16-bit weight through a float32 copy, so that small steps are not lost.
        param_dict: Gluon's parameters by index, which a `Trainer` sets. Their multipliers take precedence
            over those of `set_lr_mult` and `set_wd_mult`.

    Examples:
        >>> class Plain(mx.optimizer.Optimizer):
        ...     def update(self, index, weight, grad, state):
        ...         weight -= self.learning_rate * self.rescale_grad * grad
        >>> weight = nd.array([1, 1])
        >>> mx.optimizer.get_updater(Plain(learning_rate=0.5))(0, nd.array([1, -2]), weight)
        >>> weight.asnumpy().tolist()
        [0.5, 2.0]
    """

    opt_registry: ClassVar[dict[str, type["Optimizer"]]] = {}
    _decayed: ClassVar[tuple[str, ...]] = ("_weight", "_gamma")
    """The endings of the names whose weights decay by default."""
    _master_last: ClassVar[bool] = False
    """Whether the float32 copy follows the state in their pair, as it does for MXNet's SGD."""

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: dict[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: dict[Any, Any] | None = None,
    ) -> None:
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr_scheduler = lr_scheduler
        self.lr: Any = 0.01 if learning_rate is None and lr_scheduler is None else learning_rate
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.begin_num_update = self.num_update = begin_num_update
        self._index_update_count: dict[Index, int] = {}
        self._all_index_update_counts = {0: self._index_update_count}
        self.multi_precision = multi_precision
        self.aggregate_num = 0
        self.allow_np_array = is_np_array()
        self.idx2name = dict(param_idx2name or {})
        self.sym_info: tuple[Any, ...] = () if sym is None else (sym.attr_dict(), sym.list_arguments())
        self.param_dict = param_dict or {}
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: Class) -> Class:
        """Let `create` find an optimizer class by its name, in any case.

        Args:
            klass: A subclass of `Optimizer`, which is returned, so that this can be a decorator. It replaces
                one of the same name, with a warning.

        Examples:
            >>> @mx.optimizer.register
            ... class MySGD(mx.optimizer.SGD):
            ...     pass
            >>> type(mx.optimizer.create("mysgd")).__name__
            'MySGD'
            >>> del mx.optimizer.Optimizer.opt_registry["mysgd"]  # unregisters it
        """
        name = klass.__name__.lower()
        if name in Optimizer.opt_registry:
            warnings.warn(f"{klass.__module__}.{klass.__name__} replaces the optimizer {name}", stacklevel=2)
        Optimizer.opt_registry[name] = klass
        return klass

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> "Optimizer":
        """Make an optimizer by its name. This is also `mx.optimizer.create`.

        Args:
            name: That of a registered class, in any case, such as "sgd".
            **kwargs: The arguments of that class.

        Examples:
            >>> mx.optimizer.create("adam", beta1=0.5).learning_rate
            0.001
        """
        known, wanted = Optimizer.opt_registry, str(name).lower()
        if wanted not in known:
            raise BadValueError(f"Cannot find optimizer {name}{suggestion(wanted, known)}")
        return known[wanted](**kwargs)

    # What a subclass defines

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What `update` keeps for a weight between steps."""

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Change `weight` and `state` in place.

        Args:
            index: The weight's number or name, which selects its multipliers and its count of updates.
            weight: The array to update.
            grad: Its gradient, not yet rescaled or clipped.
            state: What `create_state` gave for this weight.
        """
        raise NotImplementedError(f"{type(self).__name__} must define update")

    # Float32 copies

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """`create_state`, paired with a float32 copy of the weight where `multi_precision` calls for one."""
        if not is_half(weight):
            return self.create_state(index, weight)
        if not self.multi_precision:
            warnings.warn("16-bit weights lose small updates; consider multi_precision=True", stacklevel=2)
            return self.create_state(index, weight)
        master = weight.astype("float32")
        state = self.create_state(index, master)
        return (state, master) if self._master_last else (master, state)

    def _split_master(self, weight: NDArray, state: Any) -> tuple[NDArray | None, Any]:
        """The float32 copy, if there is one, and the state proper."""
        if self.multi_precision and is_half(weight):
            return state[::-1] if self._master_last else state
        return None, state

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, with a state from `create_state_multi_precision`."""
        master, state = self._split_master(weight, state)
        if master is None:
            self.update(index, weight, grad, state)
        else:
            self.update(index, master, grad.astype("float32"), state)
            master.astype(weight.dtype).copyto(weight)

    # Rates and decay

    @property
    def learning_rate(self) -> float:
        """The present rate, before any parameter's multiplier."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate to `lr`. It raises if the optimizer has an `lr_scheduler`."""
        if self.lr_scheduler is not None:
            raise _ScheduledError("cannot set the learning rate of an optimizer that has an lr_scheduler")
        self.lr = lr

    def set_lr_scale(self, args_lrscale: Any) -> None:
        """Raise, as MXNet does."""
        raise _RemovedError("use set_lr_mult in place of set_lr_scale")

    def _from_symbol(self, attribute: str) -> dict[Index, float]:
        attributes, names = self.sym_info or ({}, ())
        return {n: float(attributes[n][attribute]) for n in names if attribute in attributes.get(n, ())}

    def set_lr_mult(self, args_lr_mult: dict[Any, float]) -> None:
        """Set multipliers of the rate, by name or index, over those that the symbol's variables state."""
        self.lr_mult = self._from_symbol("__lr_mult__") | dict(args_lr_mult)

    def set_wd_mult(self, args_wd_mult: dict[Any, float]) -> None:
        """Set multipliers of the decay. Names that end in neither `_weight` nor `_gamma` default to 0."""
        spared: dict[Index, float] = {n: 0.0 for n in self.idx2name.values() if not n.endswith(self._decayed)}
        self.wd_mult = spared | self._from_symbol("__wd_mult__") | dict(args_wd_mult)

    def _multiplier(self, index: Index, kind: str) -> float:
        if index in self.param_dict:
            return getattr(self.param_dict[index], kind)
        table = getattr(self, kind)
        return table[index] if index in table else table.get(self.idx2name.get(index), 1.0)

    def _get_lrs(self, indices: Sequence[Index]) -> list[float]:
        rate = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        return [rate * self._multiplier(index, "lr_mult") for index in indices]

    def _get_lr(self, index: Index) -> float:
        return self._get_lrs([index])[0]

    def _get_wds(self, indices: Sequence[Index]) -> list[float]:
        return [self.wd * self._multiplier(index, "wd_mult") for index in indices]

    def _get_wd(self, index: Index) -> float:
        return self._get_wds([index])[0]

    # Counting

    def _set_current_context(self, device_id: int) -> None:
        """Count each device's updates apart, as each holds a replica of the weights."""
        self._index_update_count = self._all_index_update_counts.setdefault(device_id, {})

    def _update_count(self, index: Index | Sequence[Index]) -> None:
        counts = self._index_update_count
        for each in index if isinstance(index, (list, tuple)) else (index,):
            counts[each] = count = counts.get(each, self.begin_num_update) + 1
            if count > self.num_update:
                self.num_update = count

    def __getstate__(self) -> dict[str, Any]:
        """Everything but `param_dict`, which belongs to the trainer."""
        return {name: value for name, value in vars(self).items() if name != "param_dict"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, param_dict={})
        current = state.get("_index_update_count", {})
        self._all_index_update_counts = every = state.get("_all_index_update_counts", {0: current})
        self._index_update_count = next((counts for counts in every.values() if counts == current), current)

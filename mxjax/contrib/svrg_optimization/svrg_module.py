"""`SVRGModule`."""

import inspect
import logging
from collections.abc import Iterator, Sequence
from typing import Any

from mxjax.base import BadTypeError, BadValueError, check
from mxjax.module.module import CPU, Module
from mxjax.ndarray import NDArray

__all__ = ["SVRGModule"]


class SVRGModule(Module):
    """A `Module` that steps along `g(w) - g(snapshot) + the snapshot's mean gradient over all the data`.

    `fit` takes a new snapshot of the weights every `update_freq` epochs. Your own loop calls
    `update_full_grads` for that.
    """

    def __init__(
        self,
        symbol: Any,
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Any = CPU,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
        update_freq: int | None = None,
    ) -> None:
        if not isinstance(update_freq, int):
            raise BadTypeError(f"update_freq must be a number of epochs, not {update_freq!r}")
        if update_freq <= 0:
            raise BadValueError(f"update_freq must be positive, not {update_freq}")
        options = (logger, context, work_load_list, fixed_param_names, state_names, group2ctxs)
        super().__init__(symbol, data_names, label_names, *options, compression_params)
        self.update_freq = update_freq
        self._mod_aux = Module(symbol, data_names, label_names, *options, compression_params)
        self._full_grads: list[NDArray] | None = None

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        rebinds = force_rebind or not self.binded
        super().bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, force_rebind, shared_module, grad_req
        )
        if rebinds and for_training:
            self._mod_aux.bind(data_shapes, label_shapes, force_rebind=True, grad_req=grad_req)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        super().forward(data_batch, is_train)
        if self._full_grads is not None and (self.for_training if is_train is None else is_train):
            self._mod_aux.forward(data_batch, True)

    def backward(self, out_grads: Any = None) -> None:
        super().backward(out_grads)
        if self._full_grads is not None:
            self._mod_aux.backward(out_grads)

    def update(self) -> None:
        check(self._full_grads is not None, "call update_full_grads before the first update")
        for own, old, full in zip(_gradients(self), _gradients(self._mod_aux), self._full_grads or ()):
            own[:] = own - old + full
        super().update()

    def update_full_grads(self, train_data: Any) -> None:
        """Take a snapshot of the weights, and average its gradient over the batches of `train_data`."""
        self._mod_aux.set_params(*self.get_params())
        totals, batches = [x.zeros_like() for x in _gradients(self._mod_aux)], 0.0
        train_data.reset()
        for batch in train_data:
            self._mod_aux.forward_backward(batch)
            totals = [total + x for total, x in zip(totals, _gradients(self._mod_aux))]
            batches += 1 - (batch.pad or 0) / self._exec_group.batch_size
        check(batches, "the training data has no batches")
        self._full_grads = [total / batches for total in totals]

    def fit(self, train_data: Any, *args: Any, **kwargs: Any) -> None:
        """`Module.fit`, with a snapshot before each epoch whose number `update_freq` divides."""
        given = inspect.signature(super().fit).bind(train_data, *args, **kwargs).arguments
        super().fit(_Epochs(self, train_data, given.get("begin_epoch", 0)), *args, **kwargs)


def _gradients(module: Module) -> list[NDArray]:
    """Each context's gradient of each parameter that has one."""
    return [x for replicas in module._exec_group.grad_arrays for x in replicas if x is not None]


class _Epochs:
    """The training data, which has its module take a snapshot when an epoch that is due starts."""

    def __init__(self, module: SVRGModule, data: Any, epoch: int) -> None:
        self._module, self._data, self._epoch = module, data, epoch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._data, name)

    def __iter__(self) -> Iterator[Any]:
        if self._epoch % self._module.update_freq == 0 or self._module._full_grads is None:
            self._module.update_full_grads(self._data)
            self._data.reset()
        self._epoch += 1
        return iter(self._data)

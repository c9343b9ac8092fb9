"""`SequentialModule`: modules in a chain."""

import copy
import logging
from collections import Counter
from typing import Any, Self

from mxjax._core.errors import listed, warn_of_unknown
from mxjax.base import check
from mxjax.module.base_module import SGD_PARAMS, UNIFORM, BaseModule
from mxjax.module.checkpoints import Params

__all__ = ["SequentialModule"]


class SequentialModule(BaseModule):
    """A chain of modules, in which each one's outputs are the next one's data.

    Fill it with `add`. No two modules may have a parameter of the same name.

    Args:
        logger: Where progress and warnings are logged.

    Examples:
        >>> first = mx.mod.Module(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4), label_names=None)
        >>> last = mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.var("data"), name="softmax"))
        >>> chain = mx.mod.SequentialModule().add(first).add(last, take_labels=True, auto_wiring=True)
        >>> chain.bind([("data", (2, 3))], [("softmax_label", (2,))])
        >>> chain.output_shapes
        [('softmax_output', (2, 4))]
    """

    META_TAKE_LABELS = "take_labels"
    META_AUTO_WIRING = "auto_wiring"

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[BaseModule] = []
        self._metas: list[dict[str, bool]] = []
        self._label_shapes: Any = None

    def add(self, module: BaseModule, **kwargs: bool) -> Self:
        """Append a module, and return the chain, which must then be bound again.

        Args:
            module: The next in the chain.
            **kwargs: With `take_labels=True`, the module gets the labels. With `auto_wiring=True`, it takes
                the previous outputs in order, whatever their names.
        """
        unknown = kwargs.keys() - {self.META_TAKE_LABELS, self.META_AUTO_WIRING}
        check(not unknown, f"add takes take_labels and auto_wiring, not {listed(unknown)}")
        self._modules.append(module)
        self._metas.append(kwargs)
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    @property
    def data_names(self) -> Any:
        return self._modules[0].data_names if self._modules else []

    @property
    def output_names(self) -> Any:
        return self._modules[-1].output_names if self._modules else []

    @property
    def data_shapes(self) -> Any:
        self._require()
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        self._require()
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._require()
        return self._modules[-1].output_shapes

    def _labelled(self) -> list[BaseModule]:
        return [module for module, meta in zip(self._modules, self._metas) if meta.get(self.META_TAKE_LABELS)]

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
        if self._skips_bind(force_rebind):
            return
        check(shared_module is None, "a SequentialModule takes no shared_module")
        check(self._modules, "add a module first")
        for i, (module, meta) in enumerate(zip(self._modules, self._metas)):
            if meta.get(self.META_AUTO_WIRING):
                check(
                    len(module.data_names) == len(data_shapes),
                    f"module {i} cannot take {len(data_shapes)} inputs",
                )
                data_shapes = [(name, shape) for name, (_, shape) in zip(module.data_names, data_shapes)]
            labels = label_shapes if meta.get(self.META_TAKE_LABELS) else None
            needs_grad = inputs_need_grad or (for_training and i > 0)
            module.bind(data_shapes, labels, for_training, needs_grad, force_rebind, None, grad_req)
            data_shapes = module.output_shapes
        self._label_shapes = label_shapes if self._labelled() else None
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def get_params(self) -> tuple[Params, Params]:
        self._require(params=True)
        args, auxes = zip(*(module.get_params() for module in self._modules))
        return {k: v for x in args for k, v in x.items()}, {k: v for x in auxes for k, v in x.items()}

    def init_params(
        self,
        initializer: Any = UNIFORM,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self.params_initialized and not force_init:
            return
        self._require()
        for module in self._modules:
            module.init_params(initializer, arg_params, aux_params, allow_missing, force_init, True)
        names = Counter(name for module in self._modules for params in module.get_params() for name in params)
        if not allow_extra:
            given = [*(arg_params or ()), *(aux_params or ())]
            warn_of_unknown("without allow_extra, the dict of parameters", given, names, stacklevel=2)
        repeated = [name for name, count in names.items() if count > 1]
        check(not repeated, f"several modules have a parameter named {listed(repeated)}")
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = SGD_PARAMS,
        force_init: bool = False,
    ) -> None:
        if self._skips_optimizer(force_init):
            return
        for module in self._modules:
            module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require(params=True)
        self._modules[0].forward(data_batch, is_train)
        for previous, module in zip(self._modules, self._modules[1:]):
            batch = copy.copy(data_batch)
            batch.data = previous.get_outputs()
            batch.provide_data = [(name, x.shape) for name, x in zip(module.data_names, batch.data)]
            module.forward(batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._require(params=True)
        for module in reversed(self._modules[1:]):
            module.backward(out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads)

    def update(self) -> None:
        self._require(params=True, optimizer=True)
        for module in self._modules:
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(params=True)
        return self._modules[-1].get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(params=True)
        return self._modules[0].get_input_grads(merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        for module in self._labelled():
            module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        for module in self._modules:
            module.install_monitor(mon)

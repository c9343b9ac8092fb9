"""`Module`: one symbol, trained or run on one or more contexts."""

import logging
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from mxjax import ndarray as nd
from mxjax import optimizer as opt
from mxjax._core.errors import listed, require, warn_of_unknown
from mxjax._core.formats.files import PathLike
from mxjax.base import BadValueError, _as_list, check, check_type
from mxjax.context import cpu
from mxjax.initializer import InitDesc, _refuse_class
from mxjax.io import DataDesc
from mxjax.kvstore import KVStore
from mxjax.kvstore.choosing import configure_store
from mxjax.module import checkpoints, updating
from mxjax.module.base_module import SGD_PARAMS, UNIFORM, BaseModule, _check_input_names, _parse_data_desc
from mxjax.module.checkpoints import Params
from mxjax.module.executor_group import DataParallelExecutorGroup, assign
from mxjax.optimizer.updater import load_states, save_states

__all__ = ["Module"]

CPU = cpu()


class Module(BaseModule):
    """Trains or runs one symbol, on one or more contexts.

    Every argument of the symbol that is no data, label or state is a parameter. `BaseModule` explains the
    methods.

    Args:
        symbol: The graph. For training, it usually ends in a loss head such as `SoftmaxOutput`.
        data_names: A list of the names of its inputs.
        label_names: The same for its labels, or None if it has none. A head named `x` calls its label
            `x_label`.
        logger: Where progress and warnings are logged.
        context: A context, or a list of them that each get a share of the batch.
        work_load_list: The proportions of those shares, by default equal.
        fixed_param_names: The parameters that training leaves alone.
        state_names: Inputs that keep their values from batch to batch, and are set by `set_states`.
        group2ctxs: A dict from each `ctx_group` attribute in the symbol to a context, or a list of such
            dicts, one for each of `context`.
        compression_params: The store's gradient compression, such as `{"type": "2bit", "threshold": 0.5}`.

    Examples:
        >>> scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
        >>> module = mx.mod.Module(mx.sym.SoftmaxOutput(scores, name="softmax"))
        >>> data = mx.io.NDArrayIter(np.eye(2), np.array([1, 0]), batch_size=2)
        >>> module.fit(data, num_epoch=2, optimizer_params={"learning_rate": 1})
        >>> module.predict(data).argmax(axis=1).asnumpy().tolist()
        [1.0, 0.0]
    """

    def __init__(
        self,
        symbol: Any,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Any = CPU,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        check_type(
            hasattr(symbol, "list_arguments"), "Module takes a Symbol, and Module.load a prefix", symbol
        )
        for role, names in (("data", data_names), ("state", state_names), ("fixed_param", fixed_param_names)):
            if isinstance(names, str) and len(names) > 1 and names in symbol.list_arguments():
                raise BadValueError(f"{role}_names must be a list: write [{names!r}]")
        self._symbol, self._context = symbol, list(_as_list(context))
        self._work_load_list = work_load_list or [1] * len(self._context)
        check(
            len(self._work_load_list) == len(self._context), "work_load_list needs a number for each context"
        )
        self._group2ctxs, self._compression_params = group2ctxs, compression_params
        self._data_names, self._label_names = list(data_names or ()), list(label_names or ())
        self._state_names, self._fixed_param_names = list(state_names or ()), list(fixed_param_names or ())
        _check_input_names(symbol, self._data_names, "data", True)
        _check_input_names(symbol, self._label_names, "label", False)
        _check_input_names(symbol, self._state_names, "state", True)
        _check_input_names(symbol, self._fixed_param_names, "fixed_param", True)
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in symbol.list_arguments() if name not in inputs]
        self._aux_names, self._output_names = symbol.list_auxiliary_states(), symbol.list_outputs()
        self._arg_params: Params = {}
        self._aux_params: Params = {}
        self._params_dirty = False
        self._exec_group: Any = None
        self._optimizer: Any = None
        self._kvstore: Any = None
        self._updater: Any = None
        self._update_on_kvstore = False
        self._positions: dict[str, int] = {}
        self._preload_opt_states: str | None = None

    @staticmethod
    def load(prefix: PathLike, epoch: int, load_optimizer_states: bool = False, **kwargs: Any) -> "Module":
        """Make a module from a checkpoint. It has its parameters, but still needs `bind` or `fit`.

        Args:
            prefix: The start of the files' paths.
            epoch: The number in the name of the `.params` file.
            load_optimizer_states: Whether `init_optimizer` should read the `.states` file too.
            **kwargs: Arguments of `Module`, such as `context` or `label_names`.
        """
        symbol, arg_params, aux_params = checkpoints.load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)
        module._arg_params, module._aux_params, module.params_initialized = arg_params, aux_params, True
        if load_optimizer_states:
            module._preload_opt_states = checkpoints.epoch_file(prefix, epoch, "states")
        return module

    def save_checkpoint(
        self, prefix: PathLike, epoch: int, save_optimizer_states: bool = False, remove_amp_cast: bool = True
    ) -> None:
        """Write `PREFIX-symbol.json` and `PREFIX-0001.params`, which MXNet reads too.

        Args:
            prefix: The start of the files' paths.
            epoch: The number in the name of the `.params` file.
            save_optimizer_states: Also write `PREFIX-0001.states`, in a format that only mxjax reads.
            remove_amp_cast: Leave the casts of mixed precision out of the graph.
        """
        checkpoints.save_checkpoint(prefix, epoch, self._symbol, *self.get_params(), remove_amp_cast)
        if save_optimizer_states:
            self.save_optimizer_states(name := checkpoints.epoch_file(prefix, epoch, "states"))
            logging.info('Saved optimizer state to "%s"', name)

    def _group(self, params: bool = True) -> DataParallelExecutorGroup:
        self._require(params)
        return self._exec_group

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        return self._label_names

    @property
    def output_names(self) -> list[str]:
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        return self._group(False).data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._group(False).label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._group(False).get_output_shapes()

    @property
    def _total_exec_bytes(self) -> int:
        return self._group(False)._total_exec_bytes

    # Binding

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
        check(for_training or not inputs_need_grad, "inputs_need_grad requires for_training")
        if shared_module is not None:
            check(isinstance(shared_module, Module), "shared_module must be a Module")
            check(
                len(shared_module._group().execs) >= len(self._context), "shared_module has too few contexts"
            )
        if self._params_dirty:
            self._sync_params_from_devices()
        self._data_shapes, self._label_shapes = _parse_data_desc(
            self.data_names, self.label_names, data_shapes, label_shapes
        )
        self._exec_group = group = DataParallelExecutorGroup(
            self._symbol,
            self._context,
            self._work_load_list,
            self._data_shapes,
            self._label_shapes,
            self._param_names,
            for_training,
            inputs_need_grad,
            shared_module and shared_module._exec_group,
            self.logger,
            self._fixed_param_names,
            grad_req,
            self._state_names,
            self._group2ctxs,
        )
        self.for_training, self.inputs_need_grad, self._grad_req = for_training, inputs_need_grad, grad_req
        if shared_module is not None:
            self._arg_params, self._aux_params = shared_module._arg_params, shared_module._aux_params
            self.params_initialized = True
            if shared_module.optimizer_initialized:
                self.borrow_optimizer(shared_module)
        elif self.params_initialized:
            absent = {*self._param_names, *self._aux_names} - {*self._arg_params, *self._aux_params}
            if missing := sorted(name for name in absent if not name.endswith("label")):
                warnings.warn(
                    f"the loaded parameters lack {listed(missing)}, which start as zeros", stacklevel=2
                )
            group.set_params(self._arg_params, self._aux_params)
        group.get_params(self._arg_params, self._aux_params)
        self.binded = True

    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Bind to new shapes of the inputs, keeping the parameters.

        `data_shapes` and `label_shapes` are as for `bind`. `forward` does this by itself for a batch of
        another shape.
        """
        shapes = _parse_data_desc(self.data_names, self.label_names, data_shapes, label_shapes)
        self._group(False).reshape(*shapes)
        self._data_shapes, self._label_shapes = shapes

    # Parameters

    def get_params(self) -> tuple[Params, Params]:
        check(self.params_initialized, "call init_params or set_params first")
        if self._params_dirty:
            self._sync_params_from_devices()
        return self._arg_params, self._aux_params

    def _sync_params_from_devices(self) -> None:
        self._exec_group.get_params(self._arg_params, self._aux_params)
        for name, array in self._arg_params.items() if self._update_on_kvstore else ():
            if array.stype == "row_sparse":  # the replicas hold only the rows of the latest batch
                self._kvstore.row_sparse_pull(name, array, row_ids=nd.arange(len(array), dtype="int64"))
        self._params_dirty = False

    def _keeps_params(self, force_init: bool) -> bool:
        self._require()
        if self.params_initialized and not force_init:
            warnings.warn(
                "the parameters are already initialized; force_init=True replaces them", stacklevel=3
            )
        return self.params_initialized and not force_init

    def init_params(
        self,
        initializer: Any = UNIFORM,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self._keeps_params(force_init):
            return
        _refuse_class(initializer)
        need = "initializer must be an instance such as mx.init.Xavier()"
        check_type(initializer is None or callable(initializer), need, initializer)
        if self._params_dirty:
            self._sync_params_from_devices()
        kinds = (self._arg_params, arg_params), (self._aux_params, aux_params)
        for own, given in kinds:
            if not allow_extra:  # MXNet documents an error, but raises none
                warn_of_unknown("without allow_extra, the dict of parameters", given or (), own, stacklevel=2)
            if not allow_missing and (given is not None or initializer is None):
                missing = sorted(name for name in own if name not in (given or ()))
                require(
                    not missing, f"the given parameters lack {listed(missing)}; allow_missing permits that"
                )
        attributes = self._symbol.attr_dict()
        for own, given in kinds:
            for name in sorted(own):
                if given and name in given:
                    assign(name, given[name], own[name])
                elif initializer is not None:
                    initializer(InitDesc(name, attributes.get(name)), own[name])
        self._spread(self._arg_params, self._aux_params, allow_extra=True)

    def set_params(
        self,
        arg_params: Params | None,
        aux_params: Params | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        # As in MXNet, extra names are an error only together with `allow_missing`.
        if not allow_missing:
            super().set_params(arg_params, aux_params, allow_missing, force_init, allow_extra)
        elif not self._keeps_params(force_init):
            self._spread(arg_params or {}, aux_params or {}, allow_extra)
            self._params_dirty = True

    def _spread(self, arg_params: Params, aux_params: Params, allow_extra: bool) -> None:
        """Copy values to every context, and to a store that would otherwise bring the old ones back."""
        self._exec_group.set_params(arg_params, aux_params, allow_extra)
        if self._update_on_kvstore and isinstance(self._kvstore, KVStore):
            for name in filter(self._kvstore._values.__contains__, arg_params):
                assign(name, arg_params[name], self._kvstore._values[name])
        self.params_initialized = True

    # The optimizer

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = SGD_PARAMS,
        force_init: bool = False,
    ) -> None:
        if self._skips_optimizer(force_init):
            return
        arg_params, count = self.get_params()[0], len(self._context)
        store, on_store = updating._create_kvstore(kvstore, count, arg_params)
        rescale = 1 / (self._exec_group.batch_size * (store.num_workers if store else 1))
        copies = 1 if on_store else count
        names = dict(enumerate(name for name in self._param_names for _ in range(copies)))
        if isinstance(optimizer, str):
            need = "optimizer_params must be a dict, such as {'learning_rate': 0.1}"
            check_type(isinstance(optimizer_params, Iterable), need, optimizer_params)
            settings = {"rescale_grad": rescale, **dict(optimizer_params)}
            optimizer = opt.create(optimizer, sym=self.symbol, param_idx2name=names, **settings)
        else:
            check(isinstance(optimizer, opt.Optimizer), "optimizer must be an Optimizer or its name")
            if optimizer_params and optimizer_params != SGD_PARAMS:
                warnings.warn("optimizer_params is unused, as the optimizer is an instance", stacklevel=2)
            if optimizer.rescale_grad != rescale:
                warnings.warn(
                    f"rescale_grad is {optimizer.rescale_grad}, whereas 1 / batch size is {rescale}",
                    stacklevel=2,
                )
            optimizer.idx2name = optimizer.idx2name or names
        configure_store(store, self._compression_params, optimizer if on_store else None, stacklevel=2)
        if store:
            updating.fill_store(store, self._exec_group, arg_params)
        self._optimizer, self._kvstore, self._update_on_kvstore = optimizer, store, on_store
        self._updater = None if on_store else opt.get_updater(optimizer)
        self._positions = {name: i for i, name in enumerate(self._param_names)}
        self.optimizer_initialized = True
        if self._preload_opt_states is not None:
            self.load_optimizer_states(self._preload_opt_states)
            self._preload_opt_states = None

    def borrow_optimizer(self, shared_module: "Module") -> None:
        """Use the optimizer, its states and the store of a module with the same parameters."""
        shared_module._require(optimizer=True)
        self._optimizer, self._updater = shared_module._optimizer, shared_module._updater
        self._kvstore, self._update_on_kvstore = shared_module._kvstore, shared_module._update_on_kvstore
        self._positions = shared_module._positions  # by name, as the symbols may list them in other orders
        for name in self._param_names:
            self._positions.setdefault(name, len(self._positions))
        self.optimizer_initialized = True

    def save_optimizer_states(self, fname: PathLike) -> None:
        """Write the optimizer's states, such as momenta, to the file `fname`. MXNet cannot read it."""
        self._require(optimizer=True)
        if self._update_on_kvstore:
            self._kvstore.save_optimizer_states(fname)
        else:
            save_states(self._updater, fname)

    def load_optimizer_states(self, fname: PathLike) -> None:
        """Read the optimizer's states from a file that mxjax or MXNet wrote, after `init_optimizer`."""
        self._require(optimizer=True)
        if self._update_on_kvstore:
            self._kvstore.load_optimizer_states(fname)
        else:
            load_states(self._updater, fname)

    # Running

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        group = self._group(False)
        if sparse_row_id_fn is None:
            return
        if not self._update_on_kvstore:
            warnings.warn("sparse_row_id_fn is needed only where a kvstore updates the weights", stacklevel=2)
            return
        for name, rows in sparse_row_id_fn(data_batch).items():
            require(name in self._param_names, f"sparse_row_id_fn names {name}, which is no parameter")
            replicas = group.param_arrays[self._param_names.index(name)]
            if replicas[0].stype == "row_sparse":
                self._kvstore.row_sparse_pull(name, replicas, row_ids=rows)
            else:
                warnings.warn(f"sparse_row_id_fn names {name}, which is not row_sparse", stacklevel=2)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        group = self._group()
        for part in data_batch if isinstance(data_batch, list) else [data_batch]:
            check_type(hasattr(part, "data"), "forward takes a batch, as in mx.io.DataBatch([x])", part)
        if not isinstance(data_batch, list):
            data = _described(data_batch, "data", self._data_shapes)
            check(len(data) == len(self._data_names), f"a batch needs data for {self._data_names}")
            labels = _described(data_batch, "label", self._label_shapes)
            # A batch of the bound shape that has no labels needs no new executors.
            if data != group.data_shapes or (labels and labels != group.label_shapes):
                group.reshape(data, labels or None)
        group.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._group().backward(out_grads)
        self._params_dirty = True  # it moves the moving statistics

    def update(self) -> None:
        self._require(params=True, optimizer=True)
        check(self.for_training, "update needs a module that is bound with for_training=True")
        self._params_dirty = True
        updating.update(self._exec_group, self._kvstore, self._updater, self._positions)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return self._group().get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return self._group().get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return self._group().get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._group().set_states(states, value)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._group().update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        self._group(False).install_monitor(mon)


def _described(batch: Any, field: str, bound: Sequence[DataDesc] | None) -> list[DataDesc]:
    """The bound descriptions, with the shapes of a batch's arrays. A list of parts keeps the bound shape."""
    pairs = zip(bound or (), getattr(batch, field, None) or ())
    return [DataDesc(x.name, getattr(array, "shape", x.shape), x.dtype, x.layout) for x, array in pairs]

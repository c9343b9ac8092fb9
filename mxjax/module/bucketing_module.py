"""`BucketingModule`: a symbol for each bucket key, all on one set of parameters."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.formats.files import PathLike, path_text
from mxjax.base import check
from mxjax.module import checkpoints
from mxjax.module.base_module import SGD_PARAMS, UNIFORM, BaseModule
from mxjax.module.checkpoints import Params
from mxjax.module.module import CPU, Module
from mxjax.name import NameManager

__all__ = ["BucketingModule"]


class BucketingModule(BaseModule):
    """A module with one symbol for each bucket, such as each length of sentence, on shared parameters.

    A batch's `bucket_key` chooses the symbol, and its `provide_data` gives the shapes, as in those of
    `rnn.BucketSentenceIter`. Each bucket compiles on first use. The other arguments are those of `Module`.

    Args:
        sym_gen: A function from a key to a symbol, its data names and its label names.
        default_bucket_key: Required. The key of the bucket that `bind` binds, usually the longest. Its symbol
            must have every parameter.

    Examples:
        >>> def sym_gen(length):
        ...     words = mx.sym.Embedding(mx.sym.var("data"), input_dim=9, output_dim=4, name="words")
        ...     return words.reshape((-1, length * 4)), ["data"], []
        >>> module = mx.mod.BucketingModule(sym_gen, default_bucket_key=5)
        >>> module.bind([("data", (2, 5))], for_training=False)
        >>> module.init_params()
        >>> batch = mx.io.DataBatch([nd.ones((2, 3))], bucket_key=3, provide_data=[("data", (2, 3))])
        >>> module.forward(batch)
        >>> module.get_outputs()[0].shape
        (2, 12)
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], Any],
        default_bucket_key: Any = None,
        logger: Any = logging,
        context: Any = CPU,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        check(default_bucket_key is not None, "a BucketingModule needs a default_bucket_key")
        self._sym_gen, self._default_bucket_key, self._context = sym_gen, default_bucket_key, context
        self._fixed_param_names, self._state_names = list(fixed_param_names or ()), list(state_names or ())
        self._work_load_list, self._group2ctxs = work_load_list, group2ctxs
        self._compression_params = compression_params
        self._buckets: dict[Any, Module] = {}
        self._curr_bucket_key = default_bucket_key
        self._monitor: Any = None
        self._bucket(default_bucket_key)

    def _bucket(self, key: Any, symbol: Any = None) -> Module:
        """The module for a key, made on first use, or afresh if `symbol` is to stand in for `sym_gen`'s."""
        if key not in self._buckets or symbol is not None:
            with NameManager():  # so that unnamed layers get the same names in every bucket
                generated, data_names, label_names = self._sym_gen(key)
            self._buckets[key] = Module(
                generated if symbol is None else symbol,
                data_names,
                label_names,
                self.logger,
                self._context,
                self._work_load_list,
                self._fixed_param_names,
                self._state_names,
                self._group2ctxs,
                self._compression_params,
            )
        return self._buckets[key]

    @property
    def _curr_module(self) -> Module:
        return self._buckets[self._curr_bucket_key]

    @property
    def _default_module(self) -> Module:
        return self._buckets[self._default_bucket_key]

    @property
    def symbol(self) -> Any:
        """The present bucket's symbol."""
        return self._curr_module.symbol

    @property
    def data_names(self) -> Any:
        return self._curr_module.data_names

    @property
    def output_names(self) -> Any:
        return self._curr_module.output_names

    @property
    def data_shapes(self) -> Any:
        return self._curr_module.data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._curr_module.label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._curr_module.output_shapes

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
        """Bind the default bucket."""
        if self._skips_bind(force_rebind):
            return
        check(shared_module is None, "a BucketingModule takes no shared_module")
        self._default_module.bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, True, None, grad_req
        )
        for module in self._buckets.values():
            module.binded = module is self._default_module
        self.for_training, self.inputs_need_grad, self._grad_req = for_training, inputs_need_grad, grad_req
        self.binded, self._curr_bucket_key = True, self._default_bucket_key

    def switch_bucket(self, bucket_key: Any, data_shapes: Any, label_shapes: Any = None) -> None:
        """Make a bucket the present one, and bind it to these shapes if it is new."""
        self._require()
        module = self._bucket(bucket_key)
        if not module.binded:
            check(data_shapes is not None, f"the first batch of bucket {bucket_key!r} needs provide_data")
            modes = self.for_training, self.inputs_need_grad
            module.bind(data_shapes, label_shapes, *modes, False, self._default_module, self._grad_req)
        if self._monitor is not None:
            module.install_monitor(self._monitor)
        self._curr_bucket_key = bucket_key

    def get_params(self) -> tuple[Params, Params]:
        return self._default_module.get_params()

    def init_params(
        self,
        initializer: Any = UNIFORM,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if force_init or not self.params_initialized:
            self._default_module.init_params(
                initializer, arg_params, aux_params, allow_missing, force_init, allow_extra
            )
            self.params_initialized = True

    def set_params(
        self,
        arg_params: Params | None,
        aux_params: Params | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        self._default_module.set_params(arg_params, aux_params, allow_missing, force_init, allow_extra)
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
        self._default_module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        for module in self._buckets.values():
            module.borrow_optimizer(self._default_module)
        self.optimizer_initialized = True

    def _switch_to(self, batch: Any) -> None:
        key = self._default_bucket_key if batch.bucket_key is None else batch.bucket_key
        self.switch_bucket(key, batch.provide_data, batch.provide_label)

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        present = self._curr_bucket_key
        self._switch_to(data_batch)
        self._curr_module.prepare(data_batch, sparse_row_id_fn)
        self._curr_bucket_key = present

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._switch_to(data_batch)
        self._curr_module.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._curr_module.backward(out_grads)
        self._default_module._params_dirty = True

    def update(self) -> None:
        self._curr_module.update()
        self._default_module._params_dirty = True

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._curr_module.set_states(states, value)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        self._curr_module.install_monitor(mon)
        self._monitor = mon

    def save_checkpoint(self, prefix: PathLike, epoch: int, remove_amp_cast: bool = False) -> None:
        """Write the parameters, each bucket's `PREFIX-KEY-symbol.json`, and the keys in `PREFIX.buckets`.

        Only integer keys can be saved.

        Args:
            prefix: The start of the files' paths.
            epoch: The number in the name of the `.params` file.
            remove_amp_cast: Leave the casts of mixed precision out of the graph.
        """
        check(
            all(hasattr(key, "__index__") for key in self._buckets), "only integer bucket keys can be saved"
        )
        self.save_params(checkpoints.epoch_file(prefix, epoch))
        for key, module in self._buckets.items():
            module.symbol.save(f"{path_text(prefix)}-{key}-symbol.json", remove_amp_cast)
        nd.save(f"{path_text(prefix)}.buckets", nd.array(list(self._buckets), dtype="int32"))

    @staticmethod
    def load(
        prefix: PathLike, epoch: int, sym_gen: Any = None, default_bucket_key: Any = None, **kwargs: Any
    ) -> "BucketingModule":
        """A module from what `save_checkpoint` wrote. `sym_gen` still supplies the names and new buckets.

        Args:
            prefix: The start of the files' paths.
            epoch: The number in the name of the `.params` file.
            sym_gen: Required, as for the constructor.
            default_bucket_key: Required too.
            **kwargs: Other arguments of the constructor.
        """
        stored = nd.load(path := f"{path_text(prefix)}.buckets")
        check(isinstance(stored, list) and len(stored) == 1, f"{path} must hold one array, of bucket keys")
        keys = stored[0].asnumpy().tolist()
        symbols = {key: sym.load(f"{path_text(prefix)}-{key}-symbol.json") for key in keys}
        params = checkpoints.load_params(prefix, epoch)
        return BucketingModule.load_dict(symbols, sym_gen, default_bucket_key, *params, **kwargs)

    @staticmethod
    def load_dict(
        sym_dict: Mapping[Any, Any] | None = None,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        **kwargs: Any,
    ) -> "BucketingModule":
        """A module from symbols by bucket key, and their parameters."""
        needed = {
            "sym_dict": sym_dict,
            "sym_gen": sym_gen,
            "arg_params": arg_params,
            "aux_params": aux_params,
        }
        for name, value in needed.items():
            check(value is not None, f"{name} is required")
        bucketing = BucketingModule(sym_gen, default_bucket_key, **kwargs)
        for key, symbol in (sym_dict or {}).items():
            bucketing._bucket(key, symbol)
        default = bucketing._default_module
        default._arg_params, default._aux_params = (
            {name: array.copy() for name, array in (given or {}).items()}
            for given in (arg_params, aux_params)
        )
        default.params_initialized = bucketing.params_initialized = True
        return bucketing

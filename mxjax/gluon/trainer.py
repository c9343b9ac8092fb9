"""`Trainer`, which applies an optimizer to parameters."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mxjax import kvstore as kv
from mxjax import optimizer as opt
from mxjax._core.errors import MXNetError
from mxjax._core.formats import files
from mxjax._core.frontend.modes import is_numpy
from mxjax.base import BadValueError, check, check_type
from mxjax.context import Context
from mxjax.gluon.parameter import Parameter, ParameterDict
from mxjax.kvstore.choosing import choose_store, configure_store, is_distributed
from mxjax.ndarray import NDArray
from mxjax.optimizer.updater import load_states, save_states

__all__ = ["Trainer"]


class _TrainerWarning(MXNetError, UserWarning):
    """MXNet raises, rather than issues, a `UserWarning` for these."""


class Trainer:
    """Updates parameters from their gradients, all in one compiled call for each context.

    Record a forward pass, call `backward`, and then `step`. Unlike under `Module`, weight decay reaches
    biases too, unless their `wd_mult` is 0.

    Args:
        params: A `ParameterDict`, or a dict or list of parameters, all initialized in the same contexts.
        optimizer: An `Optimizer`, or its name, such as "sgd" or "adam".
        optimizer_params: With a name, the optimizer's arguments, such as `{"learning_rate": 0.1}`.
        kvstore: A store, its name, or None. With several contexts, a distributed store or sparse weights,
            gradients are summed through it.
        compression_params: The store's gradient compression, such as `{"type": "2bit", "threshold": 0.5}`.
        update_on_kvstore: Whether the store updates one copy of the weights and hands it out, or each context
            updates its own. None chooses by the store and the parameters.

    Examples:
        >>> net = mx.gluon.nn.Dense(1, use_bias=False, in_units=2)
        >>> net.initialize(mx.init.One())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> with mx.autograd.record():
        ...     loss = net(nd.array([[1, 0], [1, 2]]))
        >>> loss.backward()
        >>> trainer.step(batch_size=2)
        >>> net.weight.data().asnumpy().tolist()
        [[0.5, 0.5]]
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: Any,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if isinstance(params, Mapping | ParameterDict):
            params = [params[name] for name in sorted(params.keys())]  # saved states go by this order
        if not isinstance(params, list | tuple) or not all(isinstance(x, Parameter) for x in params):
            raise BadValueError(f"Trainer takes a list or dict of Parameters, not {params!r:.80}")
        self._params: list[Parameter] = list(dict.fromkeys(params))
        self._param2idx = {param.name: i for i, param in enumerate(self._params)}
        self._contains_sparse_weight = any(param._stype != "default" for param in self._params)
        self._contains_sparse_grad = any(param._grad_stype != "default" for param in self._params)
        self._compression_params = compression_params
        self._kvstore_params = {"kvstore": kvstore, "update_on_kvstore": update_on_kvstore}
        self._contexts = self._check_contexts()
        self._init_optimizer(optimizer, optimizer_params or {})
        self._scale = self._optimizer.rescale_grad
        self._reset_kvstore()
        for param in self._params:
            param._set_trainer(self)

    def _check_contexts(self) -> list[Context]:
        contexts = self._params[0].list_ctx() if self._params else []
        for param in self._params:
            check(
                param.list_ctx() == contexts,
                f"all Parameters must be in the same contexts, but '{param.name}' is on "
                f"{param.list_ctx()} and '{self._params[0].name}' on {contexts}",
            )
        return contexts

    def _init_optimizer(self, optimizer: Any, optimizer_params: Mapping[str, Any]) -> None:
        need = "optimizer_params must be a dict, such as {'learning_rate': 0.1}"
        check_type(isinstance(optimizer_params, Mapping), need, optimizer_params)
        by_index = dict(enumerate(self._params))
        if isinstance(optimizer, opt.Optimizer):
            check(
                not optimizer_params, "optimizer_params goes with an optimizer's name, not with an instance"
            )
            optimizer.param_dict = by_index
        else:
            optimizer = opt.create(optimizer, param_dict=by_index, **optimizer_params)
        self._optimizer = optimizer
        self._updaters = [opt.get_updater(optimizer) for _ in self._contexts]

    @property
    def optimizer(self) -> Any:
        """The optimizer."""
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        """The optimizer's present learning rate."""
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the learning rate. Nothing is compiled again."""
        self._optimizer.set_learning_rate(lr)

    # The store

    def _reset_kvstore(self) -> None:
        self._kvstore: Any = None
        self._kv_initialized = False
        self._update_on_kvstore: bool | None = None
        self._params_to_init = list(self._params)

    def _parameter_changed(self, param: Parameter) -> None:
        """Someone else has written to a parameter, so the store's copy is out of date."""
        if not self._update_on_kvstore or param in self._params_to_init:
            return
        own = isinstance(self._kvstore_params["kvstore"], str) and not is_distributed(self._kvstore)
        if own and not self._contains_sparse_weight:  # of a sparse weight, only the store has every row
            self._reset_kvstore()  # as in MXNet, the optimizer's states start again
        else:
            del self._kvstore._values[self._param2idx[param.name]]
            self._params_to_init.append(param)

    def _init_kvstore(self) -> None:
        store, asked = self._kvstore_params["kvstore"], self._kvstore_params["update_on_kvstore"]
        # With loss scaling, workers must look for overflow in the sum, so that all skip the same steps.
        needs_sum = self._contains_sparse_grad or (
            is_distributed(store) and hasattr(self, "_amp_loss_scaler")
        )
        on_store = False if asked is None and needs_sum else asked
        if self._contains_sparse_weight or (self._contains_sparse_grad and is_distributed(store)):
            if store is None or asked is False:
                raise BadValueError("sparse weights and distributed sparse gradients need update_on_kvstore")
            store, on_store = kv.create(store) if isinstance(store, str) else store, True
        sizes = (math.prod(param.shape or ()) for param in self._params)
        store, on_store = choose_store(store, len(self._contexts) > 1, sizes, on_store)
        if store is not None and not on_store and (asked or self._contains_sparse_weight):
            raise BadValueError(f"a {store.type} kvstore cannot run the optimizer")
        configure_store(store, self._compression_params, self._optimizer if on_store else None, stacklevel=4)
        if store is not None:
            self._kvstore, self._update_on_kvstore = store, on_store
        self._kv_initialized = True

    def _init_params(self) -> None:
        """Give the store each parameter that has got its values since the last call."""
        waiting = []
        for param in self._params_to_init if self._kvstore else ():
            if param._deferred_init:
                waiting.append(param)
                continue
            arrays, index = param._check_and_get(param._data, list), self._param2idx[param.name]
            if param._stype == "default":
                self._kvstore.broadcast(index, arrays[0], arrays)
            else:
                self._kvstore.init(index, arrays[0])
        self._params_to_init = waiting

    def _prepare(self) -> None:
        if not self._kv_initialized:
            self._init_kvstore()
        if self._params_to_init:
            self._init_params()

    def _row_sparse_pull(self, parameter: Parameter, out: Any, row_id: NDArray) -> None:
        self._prepare()
        self._kvstore.row_sparse_pull(self._param2idx[parameter.name], out=out, row_ids=row_id)

    # Updating

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Sum the gradients over the contexts, divide them by `batch_size`, and update the weights.

        Args:
            batch_size: The gradients are divided by this. Pass 1 if the loss is already a mean over the
                batch.
            ignore_stale_grad: Skip a parameter that no `backward` has reached since the last step. Otherwise
                that raises.
        """
        self._rescale(batch_size)
        self._prepare()
        self._allreduce_grads()
        self._update(ignore_stale_grad)

    def _rescale(self, batch_size: float) -> None:
        try:
            self._optimizer.rescale_grad = self._scale / (
                float(batch_size) if is_numpy(batch_size) else batch_size
            )
        except (TypeError, ZeroDivisionError):
            raise BadValueError(f"batch_size must be a number other than 0, not {batch_size!r}") from None

    def allreduce_grads(self) -> None:
        """The first half of `step`: afterwards every context holds the sum of the gradients."""
        self._require_halves()
        self._allreduce_grads()

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for use after changing the summed gradients.

        Call `allreduce_grads` first. Neither works while the store updates the weights, so with several
        contexts pass `update_on_kvstore=False`. The arguments are those of `step`.
        """
        self._require_halves()
        self._rescale(batch_size)
        self._update(ignore_stale_grad)

    def _require_halves(self) -> None:
        self._prepare()
        check(not self._update_on_kvstore, "allreduce_grads() and update() need update_on_kvstore=False")

    def _trained(self) -> list[tuple[int, Parameter]]:
        return [(i, param) for i, param in enumerate(self._params) if param._grad_req != "null"]

    def _allreduce_grads(self) -> None:
        if not self._kvstore or self._update_on_kvstore:
            return
        grads = {i: param.list_grad() for i, param in self._trained() if not param._deferred_init}
        if self._contains_sparse_grad:
            self._kvstore.push(list(grads), list(grads.values()))
            self._kvstore.pull(list(grads), list(grads.values()), ignore_sparse=False)
        elif isinstance(self._kvstore, kv.KVStore):
            self._kvstore.pushpull(list(grads), list(grads.values()))
        else:  # a store of the user's own need only take one key at a time
            for i, arrays in grads.items():
                self._kvstore.pushpull(i, arrays)

    def _update(self, ignore_stale_grad: bool = False) -> None:
        scaler = getattr(self, "_amp_loss_scaler", None)
        due: list[tuple[int, Parameter]] = []
        for i, param in self._trained():
            if ignore_stale_grad and param._deferred_init:
                continue
            stale = [x.ctx for x in param._check_and_get(param._data, list) if not x._fresh_grad]
            if stale and not ignore_stale_grad:
                raise _TrainerWarning(
                    f"Gradient of Parameter `{param.name}` on context {stale[0]} has not been updated "
                    "by backward since last `step`. If this pass was meant to use only some parameters, "
                    "call step with ignore_stale_grad=True"
                )
            if len(stale) < len(param._data):
                due.append((i, param))
        if not due or (scaler is not None and scaler.has_overflow([param for _, param in due])):
            return
        if self._update_on_kvstore:
            self._kvstore.push([i for i, _ in due], [param._grad for _, param in due])
            if dense := {i: param._data for i, param in due if param._stype == "default"}:
                self._kvstore.pull(list(dense), list(dense.values()))
        else:
            for place, updater in enumerate(self._updaters):
                if fresh := [
                    (i, p._grad[place], p._data[place]) for i, p in due if p._data[place]._fresh_grad
                ]:
                    updater(*map(list, zip(*fresh)))
        for _, param in due:
            for array in param._data:
                array._fresh_grad = False

    # States

    def _state_holders(self) -> list[Any]:
        self._prepare()
        return [self._kvstore._updater] if self._update_on_kvstore else self._updaters

    def save_states(self, fname: files.PathLike) -> None:
        """Write the optimizer with its states, such as momenta. A failure leaves an earlier file whole."""
        save_states(self._state_holders()[0], fname, dump_optimizer=True)

    def load_states(self, fname: files.PathLike) -> None:
        """Take the optimizer and its states from a file that mxjax or MXNet wrote.

        `lr_mult` and `wd_mult` stay those of the parameters.
        """
        updaters = self._state_holders()
        for updater in updaters:
            load_states(updater, fname)
            updater.optimizer = updaters[0].optimizer
        self._optimizer = updaters[0].optimizer
        self._optimizer.param_dict = dict(enumerate(self._params))

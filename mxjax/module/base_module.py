"""`BaseModule`: the steps that a module provides, and the loops that are built from them."""

import itertools
import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxjax import metric
from mxjax import ndarray as nd
from mxjax._core.errors import listed
from mxjax._core.formats.files import PathLike
from mxjax.base import BadValueError, _as_list, check, check_type
from mxjax.initializer import Uniform
from mxjax.io import DataBatch, DataDesc
from mxjax.module.checkpoints import Params, read_tagged, tagged
from mxjax.ndarray import NDArray

__all__ = ["BaseModule", "BatchEndParam"]

UNIFORM = Uniform(0.01)
SGD_PARAMS = (("learning_rate", 0.01),)


class BatchEndParam(NamedTuple):
    """What a callback gets at the end of a batch. `locals` holds the variables of the loop."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def notify(callbacks: Any, *arguments: Any) -> None:
    """Call a function, each of a list of them, or none."""
    for callback in () if callbacks is None else _as_list(callbacks):
        callback(*arguments)


def _refuse(message: str, throw: bool) -> None:
    if throw:
        raise BadValueError(message)
    warnings.warn(message, stacklevel=4)


def _check_input_names(symbol: Any, names: Sequence[str], typename: str, throw: bool) -> None:
    arguments = symbol.list_arguments()
    if unknown := [name for name in names if name not in arguments]:
        inputs = [x for x in arguments if not x.endswith(("_weight", "_bias", "_gamma", "_beta"))]
        _refuse(
            f"{typename}_names has {listed(unknown)}, but the symbol's inputs are {listed(inputs)}", throw
        )


def _check_names_match(data_names: Sequence[str], data_shapes: Sequence[Any], name: str, throw: bool) -> None:
    given = [shape[0] for shape in data_shapes]
    if sorted(given) != sorted(data_names):
        _refuse(f"{name}_shapes describes {given}, but {name}_names is {list(data_names)}", throw)


def _descriptions(role: str, shapes: Any) -> list[DataDesc]:
    given = list(shapes or ())
    need = f"{role}_shapes must be a list such as [({role!r}, (32, 10))], so each item is a name and a shape"
    for x in given:
        check_type(isinstance(x, tuple | list), need, x)
    return [x if isinstance(x, DataDesc) else DataDesc(*x) for x in given]


def _parse_data_desc(
    data_names: Sequence[str], label_names: Sequence[str], data_shapes: Any, label_shapes: Any
) -> tuple[list[DataDesc], list[DataDesc] | None]:
    data, labels = _descriptions("data", data_shapes), _descriptions("label", label_shapes)
    _check_names_match(data_names, data, "data", True)
    _check_names_match(label_names, labels, "label", False)
    return data, None if label_shapes is None else labels


def _as_metric(given: Any) -> Any:
    return given if isinstance(given, metric.EvalMetric) else metric.create(given)


def _require_iterator(data: Any, attribute: str) -> None:
    check_type(hasattr(data, attribute), "the data must be an iterator such as mx.io.NDArrayIter(x, y)", data)


class BaseModule:
    """A computation that is bound to shapes, given parameters and an optimizer, and then run on batches.

    The steps are `bind`, `init_params` and `init_optimizer`, and then for each batch `forward`, `backward`
    and `update`. `fit` takes them all; `predict` and `score` need only the first two. A subclass defines the
    steps, and inherits those loops. See `Module` for an example.

    Args:
        logger: Where progress and warnings are logged.
    """

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.for_training = self.inputs_need_grad = False
        self.params_initialized = self.optimizer_initialized = False
        self._symbol: Any = None

    def __getstate__(self) -> dict[str, Any]:
        # The module `logging` cannot be pickled, but the logger that it stands for can.
        return vars(self) | ({"logger": logging.root} if self.logger is logging else {})

    def _require(self, params: bool = False, optimizer: bool = False) -> None:
        check(self.binded, "call bind first")
        check(self.params_initialized or not params, "call init_params or set_params first")
        check(self.optimizer_initialized or not optimizer, "call init_optimizer first")

    def _skips_bind(self, force_rebind: bool) -> bool:
        if self.binded and not force_rebind:
            self.logger.warning("Already bound, ignoring bind()")
        return self.binded and not force_rebind

    def _skips_optimizer(self, force_init: bool) -> bool:
        self._require(params=True)
        if self.optimizer_initialized and not force_init:
            self.logger.warning("optimizer already initialized, ignoring...")
        return self.optimizer_initialized and not force_init

    # Loops

    def forward_backward(self, data_batch: Any) -> None:
        """`forward` in training mode, and then `backward`."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def _predictions(
        self, data: Any, num_batch: int | None, reset: bool, rows: Any
    ) -> Iterator[tuple[int, Any]]:
        """Each numbered batch, after its forward pass."""
        self._require(params=True)
        if reset:
            _require_iterator(data, "reset")
            data.reset()
        for number, batch in enumerate(itertools.islice(data, num_batch)):
            self.prepare(batch, sparse_row_id_fn=rows)
            self.forward(batch, is_train=False)
            yield number, batch

    def _measure(self, eval_metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(eval_metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(eval_metric, batch.label)

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, float]]:
        """Measure the predictions over an iterator. As in MXNet, the padding of the last batch counts.

        Args:
            eval_data: A `DataIter` with labels.
            eval_metric: A metric, its name, a function of labels and predictions, or a list of those.
            num_batch: Stop after this many batches. None takes them all.
            batch_end_callback: A function, or a list of them, called with a `BatchEndParam` after each batch.
            score_end_callback: The same, called once at the end.
            reset: Whether to reset the iterator first.
            epoch: The number that the callbacks are told.
            sparse_row_id_fn: For row_sparse weights in a store, a function from a batch to a dict of the row
                ids that it needs of each.

        Returns:
            A list of each metric's (name, value).
        """
        eval_metric = _as_metric(eval_metric)
        eval_metric.reset()
        nbatch = -1
        for nbatch, eval_batch in self._predictions(eval_data, num_batch, reset, sparse_row_id_fn):
            self._measure(eval_metric, eval_batch)
            notify(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        notify(score_end_callback, BatchEndParam(epoch, nbatch + 1, eval_metric, locals()))
        return eval_metric.get_name_value()

    def iter_predict(
        self, eval_data: Any, num_batch: int | None = None, reset: bool = True, sparse_row_id_fn: Any = None
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """For each batch: its outputs without the padding, its number, and the batch.

        The arguments are those of `predict`.
        """
        for number, batch in self._predictions(eval_data, num_batch, reset, sparse_row_id_fn):
            yield (
                [(x[: len(x) - batch.pad] if batch.pad else x).copy() for x in self.get_outputs()],
                number,
                batch,
            )

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """Compute the outputs in prediction mode, without the padding of the last batch.

        Args:
            eval_data: A `DataIter`. Or one array, which is run as one batch and gives the first output alone.
            num_batch: Stop after this many batches. None takes them all.
            merge_batches: Join each output's batches along the first axis. Otherwise the result is a list of
                outputs for each batch.
            reset: Whether to reset the iterator first.
            always_output_list: Give a list even if there is only one output.
            sparse_row_id_fn: For row_sparse weights in a store, a function from a batch to a dict of the row
                ids that it needs of each.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            self.forward(DataBatch([nd.array(eval_data)]), is_train=False)
            return self.get_outputs()[0].copy()
        batches = [
            outputs for outputs, _, _ in self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        ]
        if not batches or not merge_batches:
            return batches
        check(len(set(map(len, batches))) == 1, "cannot merge batches whose numbers of outputs differ")
        # On the host, as each number of batches would otherwise compile a program of its own.
        merged = [
            nd.array(np.concatenate([x.asnumpy() for x in parts]), parts[0].context, parts[0].dtype)
            for parts in zip(*batches)
        ]
        return merged if always_output_list or len(merged) != 1 else merged[0]

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = SGD_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = UNIFORM,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: Any = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Bind, initialize and train.

        The metrics are logged at the level INFO, so they show only after
        `logging.basicConfig(level=logging.INFO)`. A second call goes on with the parameters and the optimizer
        that the module has, and ignores new `optimizer_params`.

        Args:
            train_data: A `DataIter`, which is reset after each epoch.
            eval_data: A `DataIter` to score after each epoch.
            eval_metric: A metric, its name, a function of labels and predictions, or a list of those.
            epoch_end_callback: A function, or a list of them, called with
                `(epoch, symbol, arg_params, aux_params)` after each epoch, as `mx.callback.do_checkpoint` is.
            batch_end_callback: A function, or a list of them, called with a `BatchEndParam` after each batch.
            kvstore: The store that sums the gradients of several contexts or workers, its name, or None.
            optimizer: An `Optimizer`, or its name.
            optimizer_params: With a name, the optimizer's arguments. See `init_optimizer`.
            eval_end_callback: As `batch_end_callback`, but called after each pass over `eval_data`.
            eval_batch_end_callback: The same, called after each of its batches.
            initializer: Draws the parameters that are not given.
            arg_params: Weights to start from, as a dict of arrays by name.
            aux_params: The same for the auxiliary states, such as BatchNorm's moving statistics.
            allow_missing: Let those dicts lack parameters, which `initializer` then draws.
            force_rebind: Bind again, even if the module is bound.
            force_init: Initialize the parameters again, even if they have values.
            begin_epoch: The number of the first epoch, as when resuming from a checkpoint.
            num_epoch: Required. The number of the epoch before which to stop, so `num_epoch - begin_epoch`
                are run.
            validation_metric: The metric for `eval_data`, by default `eval_metric`.
            monitor: A `Monitor`, to log the values inside the graph.
            sparse_row_id_fn: For row_sparse weights in a store, a function from a batch to a dict of the row
                ids that it needs of each.
        """
        check(num_epoch is not None, "please specify the number of epochs, num_epoch")
        _require_iterator(train_data, "provide_data")
        self.bind(
            train_data.provide_data, train_data.provide_label, for_training=True, force_rebind=force_rebind
        )
        if monitor is not None:
            self.install_monitor(monitor)
        self.init_params(
            initializer=initializer,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
        )
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        validation_metric = _as_metric(eval_metric if validation_metric is None else validation_metric)
        eval_metric = _as_metric(eval_metric)
        for epoch in range(begin_epoch, num_epoch):
            tic, nbatch = time.time(), -1
            eval_metric.reset()
            for nbatch, data_batch in enumerate(train_data):
                self.prepare(data_batch, sparse_row_id_fn=sparse_row_id_fn)
                if monitor is not None:
                    monitor.tic()
                self.forward_backward(data_batch)
                self.update()
                self._measure(eval_metric, data_batch)
                if monitor is not None:
                    monitor.toc_print()
                results = eval_metric.get_global_name_value()  # before a callback can reset the metric
                notify(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            check(
                nbatch >= 0, "the training data has no batches; an iterator that has been used needs reset()"
            )
            for name, value in results:
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - tic)
            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)  # every context gets the mean of the moving statistics
            notify(epoch_end_callback, epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                for name, value in self.score(
                    eval_data,
                    validation_metric,
                    batch_end_callback=eval_batch_end_callback,
                    score_end_callback=eval_end_callback,
                    epoch=epoch,
                    sparse_row_id_fn=sparse_row_id_fn,
                ):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    # Parameters and states

    def set_params(
        self,
        arg_params: Params | None,
        aux_params: Params | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copy these values into the parameters of a bound module.

        Args:
            arg_params: The weights, as a dict of arrays by name.
            aux_params: The same for the auxiliary states, such as BatchNorm's moving statistics.
            allow_missing: Leave the parameters that the dicts lack as they are. Otherwise those raise.
            force_init: If False, a module that has its parameters keeps them.
            allow_extra: Pass over names that the module lacks in silence. Otherwise they warn, or together
                with `allow_missing`, raise.
        """
        self.init_params(None, arg_params, aux_params, allow_missing, force_init, allow_extra)

    def save_params(self, fname: PathLike) -> None:
        """Write the parameters to the file `fname`, with `arg:` or `aux:` before each name."""
        nd.save(fname, tagged(*self.get_params()))

    def load_params(self, fname: PathLike) -> None:
        """Read the parameters of a bound module from a file of `save_params`, or a checkpoint's."""
        self.set_params(*read_tagged(fname))

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs named in `state_names`, which keep their values from batch to batch."""
        self._require(params=True)
        return []

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Copy a list of arrays into the states, or fill them all with `value`."""
        check(not states and not value, f"a {type(self).__name__} has no states")

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Get ready for a batch. `sparse_row_id_fn(batch)` gives the rows to fetch of row-sparse weights."""
        if sparse_row_id_fn is not None:
            warnings.warn(f"a {type(self).__name__} has no use for sparse_row_id_fn", stacklevel=2)

    @property
    def symbol(self) -> Any:
        """The module's symbol, or None if it has none."""
        return self._symbol

    # What a subclass defines

    @property
    def data_names(self) -> Any:
        raise NotImplementedError

    @property
    def output_names(self) -> Any:
        raise NotImplementedError

    @property
    def data_shapes(self) -> Any:
        """The (name, shape) of each input, as bound."""
        raise NotImplementedError

    @property
    def label_shapes(self) -> Any:
        """The (name, shape) of each label, as bound, or None."""
        raise NotImplementedError

    @property
    def output_shapes(self) -> Any:
        raise NotImplementedError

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
        """Make the arrays for inputs of these shapes.

        Args:
            data_shapes: A (name, shape) or `DataDesc` for each input, as an iterator's `provide_data` is. The
                shapes include the batch axis.
            label_shapes: The same for the labels. None suits prediction.
            for_training: Whether to keep gradients, so that `backward` and `update` can run.
            inputs_need_grad: Whether to compute the data's gradients too, for `get_input_grads`.
            force_rebind: Bind again. Otherwise a bound module logs a warning, and stays as it is.
            shared_module: A bound and initialized module, whose parameters this one then shares.
            grad_req: "write" replaces the gradients at each `backward`, "add" accumulates them, and "null"
                skips them. A dict gives one for each name.
        """
        raise NotImplementedError

    def init_params(
        self,
        initializer: Any = UNIFORM,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Copy the given parameters, and draw the others.

        Args:
            initializer: Draws the parameters that are not given, by their names. The default is uniform from
                -0.01 to 0.01.
            arg_params: The weights, as a dict of arrays by name.
            aux_params: The same for the auxiliary states, such as BatchNorm's moving statistics.
            allow_missing: Let a given dict lack parameters. Otherwise those raise.
            force_init: Initialize again. Otherwise a module that has its parameters keeps them.
            allow_extra: Pass over names that the module lacks in silence. Otherwise they warn.
        """
        raise NotImplementedError

    def get_params(self) -> tuple[Params, Params]:
        """The arguments and the auxiliary states by name, on the CPU."""
        raise NotImplementedError

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = SGD_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Set the optimizer, once the module has its parameters.

        With an optimizer's name, gradients are divided by the batch size, and only weights whose names end in
        `_weight` or `_gamma` decay. An instance keeps its own `rescale_grad`, with a warning if that differs.

        Args:
            kvstore: The store that sums the gradients of several contexts or workers, its name, or None.
            optimizer: An `Optimizer`, or its name.
            optimizer_params: With a name, the optimizer's arguments, as a dict or as pairs. They may set
                `rescale_grad`.
            force_init: Replace an optimizer that is already set. Otherwise that one stays, with a warning in
                the log.
        """
        raise NotImplementedError

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Run on one batch. `get_outputs` then gives the results.

        Args:
            data_batch: A `DataBatch`, whose shapes may differ from those bound.
            is_train: Whether dropout and BatchNorm are in training mode. It defaults to `for_training`, so
                pass False to predict with a module that is bound for training.
        """
        raise NotImplementedError

    def backward(self, out_grads: Any = None) -> None:
        """Compute the gradients of the latest `forward`.

        Args:
            out_grads: A list with the gradient of each output. Outputs that are losses, such as
                `SoftmaxOutput`, need none.
        """
        raise NotImplementedError

    def update(self) -> None:
        """Take one step of the optimizer."""
        raise NotImplementedError

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The list of outputs of the latest `forward`, with any padding.

        Args:
            merge_multi_context: Whether to join the contexts' parts along the batch axis. Otherwise each item
                is a list of its parts.
        """
        raise NotImplementedError

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data, for a module bound with `inputs_need_grad`."""
        raise NotImplementedError

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the latest outputs to a metric.

        Args:
            eval_metric: An `EvalMetric`.
            labels: A list of arrays, such as `batch.label`.
            pre_sliced: Whether `labels` has such a list for each context.
        """
        raise NotImplementedError

    def install_monitor(self, mon: Any) -> None:
        """Let the `Monitor` `mon` see the values inside a bound module's graph."""
        raise NotImplementedError

"""`FeedForward`: MXNet's oldest training interface, in terms of `Module`."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mxjax import io, metric
from mxjax._core.formats.files import PathLike
from mxjax.base import BadTypeError, BadValueError, _as_list
from mxjax.context import cpu
from mxjax.module import checkpoints
from mxjax.module.base_module import UNIFORM, BaseModule
from mxjax.module.bucketing_module import BucketingModule
from mxjax.module.module import Module
from mxjax.ndarray import NDArray

__all__ = ["FeedForward"]


class FeedForward:
    """MXNet's oldest training interface: a symbol and its parameters, which take an iterator or arrays.

    It is deprecated in favour of `Module`, and warns of that.

    Args:
        symbol: The graph, or a function from a bucket key to one.
        ctx: A context or a list of them, by default the CPU.
        num_epoch: The number of the epoch before which `fit` stops.
        epoch_size: The number of batches in an epoch, if that is not one pass over the data.
        optimizer: An `Optimizer`, or its name.
        initializer: Draws the parameters that are not given.
        numpy_batch_size: The batch size for data that are given as arrays.
        arg_params: The weights, as a dict of arrays by name.
        aux_params: The same for the auxiliary states, such as BatchNorm's moving statistics.
        allow_extra_params: Pass over names in those dicts that the symbol lacks.
        begin_epoch: The number of the first epoch.
        **kwargs: The optimizer's arguments, such as `learning_rate`.

    Examples:
        >>> import warnings
        >>> scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
        >>> net = mx.sym.SoftmaxOutput(scores, name="softmax")
        >>> with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        ...     model = mx.model.FeedForward(net, num_epoch=2, learning_rate=1)
        >>> model.fit(np.eye(2), np.array([1, 0]))
        >>> model.predict(np.eye(2)).argmax(axis=1).tolist()
        [1, 0]
    """

    def __init__(
        self,
        symbol: Any,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = UNIFORM,
        numpy_batch_size: int = 128,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        warnings.warn("FeedForward is deprecated in MXNet; use mod.Module", DeprecationWarning, stacklevel=2)
        is_symbol = hasattr(symbol, "list_arguments")
        self.symbol: Any = symbol if is_symbol else None
        self.sym_gen: Callable[[Any], Any] | None = None if is_symbol else symbol
        self.ctx = list(_as_list(ctx or cpu()))
        self.num_epoch, self.epoch_size, self.begin_epoch = num_epoch, epoch_size, begin_epoch
        self.optimizer, self.kwargs, self.initializer = optimizer, kwargs, initializer
        self.arg_params, self.aux_params, self.allow_extra_params = arg_params, aux_params, allow_extra_params
        self.numpy_batch_size = numpy_batch_size

    def _iterator(self, X: Any, y: Any, is_train: bool) -> Any:
        if not isinstance(X, np.ndarray | NDArray):
            if not hasattr(X, "provide_data"):
                raise BadTypeError(f"X must be a DataIter or an array, not {type(X).__name__}")
            return X
        if y is None and is_train:
            raise BadValueError("training on an array needs the labels, y")
        y = np.zeros(len(X)) if y is None else np.asarray(y)
        if len(y) != len(X) or y.size != len(y):
            raise BadValueError(f"y must have one label for each of {len(X)} examples, not shape {y.shape}")
        size = min(len(X), self.numpy_batch_size)
        return io.NDArrayIter(X, y.ravel(), size, is_train, "roll_over" if is_train else "pad")

    def _module(self, data: Any, contexts: Any, **options: Any) -> BaseModule:
        sym_gen = self.sym_gen
        if sym_gen is not None:
            self.symbol = sym_gen(data.default_bucket_key)
        data_names, arguments = [x[0] for x in data.provide_data], self.symbol.list_arguments()
        given = {x[0] for x in data.provide_label or ()}
        label_names = [name for name in arguments if name in given or name.endswith("label")]
        if sym_gen is None:
            return Module(self.symbol, data_names, label_names, context=contexts, **options)
        return BucketingModule(
            lambda key: (sym_gen(key), data_names, label_names),
            data.default_bucket_key,
            context=contexts,
            **options,
        )

    def _without_extras(self, params: Any) -> Any:
        if not (params and self.allow_extra_params):
            return params
        return {name: params[name] for name in self.symbol.list_inputs() if name in params}

    def _predictor(self, data: Any) -> BaseModule:
        module = self._module(data, self.ctx[0])
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # predicting needs no labels
            module.bind(data.provide_data, for_training=False)
        module.set_params(
            self.arg_params, self.aux_params, allow_missing=True, allow_extra=self.allow_extra_params
        )
        return module

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """Compute the outputs, as NumPy arrays.

        Args:
            X: A `DataIter`, or an array with one example in each row.
            num_batch: Stop after this many batches. None takes them all.
            return_data: Give the outputs, the data and the labels, as a tuple.
            reset: Whether to reset the iterator first.
        """
        data = self._iterator(X, None, False)
        rows = []
        for outputs, _, batch in self._predictor(data).iter_predict(data, num_batch, reset):
            inputs = [batch.data, batch.label or ()] if return_data else []
            trimmed = [[x.asnumpy()[: len(x) - (batch.pad or 0)] for x in arrays] for arrays in inputs]
            rows.append([[x.asnumpy() for x in outputs], *trimmed])
        joined = [[np.concatenate(parts) for parts in zip(*kind)] for kind in zip(*rows)]
        results = tuple(arrays[0] if len(arrays) == 1 else arrays for arrays in joined)
        return results[0] if len(results) == 1 else results

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over an iterator."""
        data, measure = self._iterator(X, None, False), metric.create(eval_metric)
        self._predictor(data).score(data, measure, num_batch, batch_end_callback, reset=reset)
        return measure.get()[1]

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        monitor: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Train, from the parameters that the model has so far.

        `work_load_list` is as for `Module`, and the other arguments as for `BaseModule.fit`.

        Args:
            X: A `DataIter`, or an array with one example in each row, which is shuffled.
            y: With an array, one label for each example.
            eval_data: A `DataIter` or a pair (X, y), to score after each epoch.
        """
        data = self._iterator(X, y, True)
        if isinstance(eval_data, tuple | list):
            eval_data = self._iterator(np.asarray(eval_data[0]), eval_data[1], True)
        module = self._module(data, self.ctx, logger=logger or logging, work_load_list=work_load_list)
        data.reset()
        module.fit(
            data if self.epoch_size is None else io.ResizeIter(data, self.epoch_size, reset_internal=False),
            eval_data,
            eval_metric,
            epoch_end_callback,
            batch_end_callback,
            kvstore,
            self.optimizer,
            self.kwargs,
            eval_end_callback,
            eval_batch_end_callback,
            self.initializer,
            self._without_extras(self.arg_params),
            self._without_extras(self.aux_params),
            allow_missing=True,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )
        self.arg_params, self.aux_params = module.get_params()

    def save(self, prefix: PathLike, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        """Write a checkpoint, numbered `num_epoch` by default."""
        number: Any = self.num_epoch if epoch is None else epoch
        checkpoints.save_checkpoint(
            prefix, number, self.symbol, self.arg_params, self.aux_params, remove_amp_cast
        )

    @staticmethod
    def load(prefix: PathLike, epoch: int, ctx: Any = None, **kwargs: Any) -> "FeedForward":
        """A model from a checkpoint, ready to train on from that epoch."""
        symbol, arg_params, aux_params = checkpoints.load_checkpoint(prefix, epoch)
        return FeedForward(
            symbol, ctx, arg_params=arg_params, aux_params=aux_params, begin_epoch=epoch, **kwargs
        )

    @staticmethod
    def create(
        symbol: Any,
        X: Any,
        y: Any = None,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = UNIFORM,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        **kwargs: Any,
    ) -> "FeedForward":
        """Make a model and train it."""
        model = FeedForward(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        training = (
            eval_data,
            eval_metric,
            epoch_end_callback,
            batch_end_callback,
            kvstore,
            logger,
            work_load_list,
        )
        model.fit(X, y, *training, None, eval_end_callback, eval_batch_end_callback)
        return model

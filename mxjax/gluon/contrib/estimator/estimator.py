"""`Estimator`: a network, a loss and a trainer, with the loops that fit and evaluate them."""

import copy
import logging
import sys
import warnings
from typing import Any

from mxjax import metric
from mxjax.base import BadValueError, _as_list, check
from mxjax.context import Context, cpu, gpu, num_gpus
from mxjax.gluon.contrib.estimator import event_handler as events
from mxjax.gluon.contrib.estimator.batch_processor import BatchProcessor
from mxjax.gluon.contrib.estimator.utils import _check_handler_metric_ref, _check_metrics
from mxjax.gluon.data import DataLoader
from mxjax.gluon.loss import Loss, SoftmaxCrossEntropyLoss
from mxjax.gluon.trainer import Trainer

__all__ = ["Estimator"]


def _checked(name: str, value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise BadValueError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def _announce(handlers: list[Any], event: type, method: str, estimator: "Estimator", **details: Any) -> bool:
    """Tell every handler of an event. Whether any of them asks to stop."""
    answers = [getattr(x, method)(estimator, **details) for x in handlers if isinstance(x, event)]
    return any(answers)


def _with_defaults(given: Any, defaults: list[Any]) -> list[Any]:
    """The given handlers and the defaults that none of them replaces, by priority."""
    handlers = [_checked("a handler", x, events.EventHandler) for x in _as_list(given or [])]
    kept = [x for x in defaults if not any(isinstance(handler, type(x)) for handler in handlers)]
    return sorted(kept + handlers, key=lambda handler: getattr(handler, "priority", 0))


class Estimator:
    """A network, a loss and a trainer, with the loops that fit and evaluate them.

    It logs its progress to standard output, through `logger`. Event handlers add checkpoints, early stopping
    and the like.

    Args:
        net: The block to train. It is initialized if it has not been.
        loss: A `gluon.loss.Loss`, which is called with the predictions and the labels.
        train_metrics: A metric or a list of them. The default is the loss, and for `SoftmaxCrossEntropyLoss`
            also the accuracy. Their names get "training " in front.
        val_metrics: The same for validation, by default copies of those. Their names get "validation ".
        initializer: For a network that is not yet initialized.
        trainer: None warns, and uses SGD with a learning rate of 0.001.
        context: A context, or a list of them that share each batch. The default is `gpu(0)` if there is one,
            and else the CPU.
        val_net: The block to evaluate, by default `net`. It should share `net`'s parameters.
        val_loss: The loss for validation, by default `loss`.
        batch_processor: A `BatchProcessor`, to change what is done with each batch.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> model.fit(data, epochs=1)
        >>> net.bias.data().asnumpy().tolist()
        [0.75]
    """

    def __init__(
        self,
        net: Any,
        loss: Loss,
        train_metrics: Any = None,
        val_metrics: Any = None,
        initializer: Any = None,
        trainer: Trainer | None = None,
        context: Any = None,
        val_net: Any = None,
        val_loss: Loss | None = None,
        batch_processor: BatchProcessor | None = None,
    ) -> None:
        self.net, self.val_net = net, net if val_net is None else val_net
        self.loss = _checked("loss", loss, Loss)
        self.val_loss = _checked("val_loss", val_loss or loss, Loss)
        self.batch_processor = _checked(
            "batch_processor", batch_processor or BatchProcessor(), BatchProcessor
        )
        self.max_epoch: int | None = None
        self.max_batch: int | None = None
        self._choose_metrics(_check_metrics(train_metrics), _check_metrics(val_metrics))
        self.logger = logging.Logger("Estimator", logging.INFO)
        self.logger.addHandler(logging.StreamHandler(sys.stdout))
        given = _as_list(context or (gpu() if num_gpus() else cpu()))
        self.context = [_checked("context", x, Context) for x in given]
        for ctx in self.context:
            check(ctx.device_type != "gpu" or ctx.device_id < num_gpus(), f"{ctx} is not available")
        if not all(param._data or param._deferred_init for param in net.collect_params().values()):
            net.initialize(*([initializer] if initializer else []), ctx=self.context)
        elif initializer:
            warnings.warn("Network already fully initialized; the initializer is not used", stacklevel=2)
        if trainer is None:
            warnings.warn("No trainer specified; using SGD with a learning rate of 0.001", stacklevel=2)
            trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
        self.trainer = _checked("trainer", trainer, Trainer)

    def _choose_metrics(self, training: list[Any], validation: list[Any]) -> None:
        if not training:
            training = [metric.Accuracy()] if isinstance(self.loss, SoftmaxCrossEntropyLoss) else []
            training.append(metric.Loss(self.loss.name.rstrip("0123456789")))
        self.train_metrics, self.val_metrics = training, validation or copy.deepcopy(training)
        for stage, metrics in (("training", self.train_metrics), ("validation", self.val_metrics)):
            for item in metrics:
                item.name = f"{stage} {item.name}"

    def evaluate(self, val_data: DataLoader, batch_axis: int = 0, event_handlers: Any = None) -> None:
        """Measure `val_metrics` on one pass over `val_data`.

        Args:
            val_data: A `DataLoader` of (data, label) batches.
            batch_axis: The axis along which a batch is split among the contexts.
            event_handlers: A handler or a list of them, beside the default `MetricHandler` and
                `LoggingHandler`.
        """
        _checked("val_data", val_data, DataLoader)
        for item in self.val_metrics:
            item.reset()
        defaults = [events.MetricHandler(self.val_metrics), events.LoggingHandler(metrics=self.val_metrics)]
        handlers = _with_defaults(event_handlers, defaults)
        self._epoch(handlers, val_data, self.batch_processor.evaluate_batch, batch_axis)

    def fit(
        self,
        train_data: DataLoader,
        val_data: DataLoader | None = None,
        epochs: int | None = None,
        event_handlers: Any = None,
        batches: int | None = None,
        batch_axis: int = 0,
    ) -> None:
        """Train for `epochs` or for `batches`, or until a handler asks to stop.

        Args:
            train_data: A `DataLoader` of (data, label) batches.
            val_data: Another, which is evaluated after each epoch.
            epochs: The number of passes over `train_data`. Give this or `batches`.
            event_handlers: A handler or a list of them. A `GradientUpdateHandler`, `MetricHandler`,
                `ValidationHandler` or `LoggingHandler` replaces the default one.
            batches: The number of batches to train on, over as many passes as that takes.
            batch_axis: The axis along which a batch is split among the contexts.
        """
        _checked("train_data", train_data, DataLoader)
        if bool(epochs) == bool(batches):
            raise BadValueError("give either epochs or batches")
        self.max_epoch, self.max_batch, self.batch_axis = epochs, batches, batch_axis
        defaults: list[Any] = [events.GradientUpdateHandler(), events.MetricHandler(self.train_metrics)]
        if val_data is not None:
            defaults.append(events.ValidationHandler(val_data, self.evaluate))
        defaults.append(events.LoggingHandler(metrics=self.train_metrics))
        handlers = _with_defaults([*_as_list(event_handlers or []), events.StoppingHandler()], defaults)
        for handler in handlers:
            _check_handler_metric_ref(handler, [*self.train_metrics, *self.val_metrics])
        _announce(handlers, events.TrainBegin, "train_begin", self)
        while not self._epoch(handlers, train_data, self.batch_processor.fit_batch, batch_axis):
            pass
        _announce(handlers, events.TrainEnd, "train_end", self)

    def _epoch(self, handlers: list[Any], loader: Any, process: Any, batch_axis: int) -> bool:
        """One pass. Whether a handler asks for it to be the last."""
        if not len(loader):
            raise BadValueError("the DataLoader has no batches")
        _announce(handlers, events.EpochBegin, "epoch_begin", self)
        for batch in loader:
            _announce(handlers, events.BatchBegin, "batch_begin", self, batch=batch)
            _, label, pred, loss = process(self, batch, batch_axis)
            details = {"batch": batch, "pred": pred, "label": label, "loss": loss}
            if _announce(handlers, events.BatchEnd, "batch_end", self, **details):
                break
        return _announce(handlers, events.EpochEnd, "epoch_end", self)

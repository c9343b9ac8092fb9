"""Handlers for the events of an `Estimator`'s loops. A lower `priority` is called earlier."""

import math
import time
import warnings
from collections.abc import Callable
from typing import Any

from mxjax.base import BadValueError, _as_list
from mxjax.gluon.contrib.estimator.checkpoints import CheckpointHandler
from mxjax.gluon.contrib.estimator.events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    EventHandler,
    TrainBegin,
    TrainEnd,
    direction,
)
from mxjax.gluon.contrib.estimator.utils import _check_metrics
from mxjax.metric import EvalMetric, Loss

__all__ = [
    "EventHandler",
    "CheckpointHandler",
    "TrainBegin",
    "TrainEnd",
    "EpochBegin",
    "EpochEnd",
    "BatchBegin",
    "BatchEnd",
    "StoppingHandler",
    "MetricHandler",
    "GradientUpdateHandler",
    "ValidationHandler",
    "LoggingHandler",
    "EarlyStoppingHandler",
]


class StoppingHandler(TrainBegin, BatchEnd, EpochEnd):
    """Ends the training at a limit.

    `fit` always adds one for its own limit, and the first to be reached counts.

    Args:
        max_epoch: The number of epochs, by default that given to `fit`.
        max_batch: The number of batches over all epochs, by default that given to `fit`.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> stopper = estimator.StoppingHandler(max_batch=3)
        >>> model.fit(data, epochs=10, event_handlers=[stopper])
        >>> stopper.current_batch
        3
    """

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch, self.max_batch = max_epoch, max_batch
        self.current_epoch, self.current_batch, self.stop_training = 0, 0, False

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.max_epoch = self.max_epoch or estimator.max_epoch
        self.max_batch = self.max_batch or estimator.max_batch
        self.current_epoch, self.current_batch, self.stop_training = 0, 0, False

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        self.current_batch += 1
        self.stop_training |= self.current_batch == self.max_batch
        return self.stop_training

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        self.current_epoch += 1
        self.stop_training |= self.current_epoch == self.max_epoch
        return self.stop_training


class MetricHandler(EpochBegin, BatchEnd):
    """Resets the metrics before each epoch, and updates them after each batch.

    A `metric.Loss` gets the losses, and any other metric the predictions. `fit` adds one by default.

    Args:
        metrics: A metric or a list of them. In `fit`, they must be the estimator's own.
        priority: Handlers with a lower one are called earlier. One without a priority has 0.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> accuracy = mx.metric.Accuracy()
        >>> handler = estimator.MetricHandler([accuracy])
        >>> handler.batch_end(None, label=[nd.array([1, 0])], pred=[nd.array([[0, 9], [0, 9]])])
        >>> float(accuracy.get()[1])
        0.5
    """

    def __init__(self, metrics: Any, priority: float = -1000) -> None:
        self.metrics, self.priority = _check_metrics(metrics), priority

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for item in self.metrics:
            item.reset()

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for item in self.metrics:
            item.update(kwargs["label"], kwargs["loss" if isinstance(item, Loss) else "pred"])


class GradientUpdateHandler(BatchEnd):
    """Takes the trainer's step after each batch, with the number of losses as the batch size.

    `fit` adds one by default. Pass a subclass to clip or accumulate gradients.

    Args:
        priority: Handlers with a lower one are called earlier. One without a priority has 0.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> class Clipped(estimator.GradientUpdateHandler):
        ...     def batch_end(self, model, *args, **kwargs):
        ...         mx.gluon.utils.clip_global_norm([net.bias.grad()], 0.5)
        ...         super().batch_end(model, *args, **kwargs)
        >>> model.fit(data, batches=1, event_handlers=[Clipped()])
        >>> print(net.bias.data().asnumpy().round(3))
        [0.25]
    """

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        estimator.trainer.step(sum(len(loss) for loss in _as_list(kwargs["loss"])))


class ValidationHandler(TrainBegin, BatchEnd, EpochEnd):
    """Evaluates during the training. Given `val_data`, `fit` adds one that does so after each epoch.

    Args:
        val_data: A `DataLoader` of (data, label) batches.
        eval_fn: Called with the keywords `val_data`, `batch_axis` and `event_handlers`. It is usually the
            estimator's `evaluate`.
        epoch_period: Evaluate after every so many epochs, or with None never.
        batch_period: The same for batches.
        priority: Handlers with a lower one are called earlier. One without a priority has 0.
        event_handlers: The handlers of the evaluation's own loop.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> validator = estimator.ValidationHandler(data, model.evaluate, batch_period=1)
        >>> model.fit(data, batches=1, event_handlers=[validator])
        >>> float(model.val_metrics[0].get()[1])
        0.125
    """

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., Any],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: Any = None,
    ) -> None:
        self.val_data, self.eval_fn, self.event_handlers = val_data, eval_fn, event_handlers
        self.epoch_period, self.batch_period, self.priority = epoch_period, batch_period, priority
        self.current_epoch = self.current_batch = 0

    def _validate(self, estimator: Any, count: int, period: int | None) -> None:
        if period and count % period == 0:
            self.eval_fn(
                val_data=self.val_data, batch_axis=estimator.batch_axis, event_handlers=self.event_handlers
            )

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.current_batch = 0

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_batch += 1
        self._validate(estimator, self.current_batch, self.batch_period)

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_epoch += 1
        self._validate(estimator, self.current_epoch, self.epoch_period)


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Logs the metrics and the time taken, to the estimator's `logger`. `fit` adds one by default.

    Args:
        log_interval: "epoch" logs after each epoch. A number also logs every so many batches.
        metrics: Those of the estimator's own metrics to show. None shows none.
        priority: Handlers with a lower one are called earlier. One without a priority has 0.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> logger = estimator.LoggingHandler(log_interval=1, metrics=model.train_metrics)
        >>> model.fit(data, epochs=2, event_handlers=[logger])
        >>> logger.processed_samples
        4
    """

    def __init__(
        self, log_interval: int | str = "epoch", metrics: Any = None, priority: float = math.inf
    ) -> None:
        if not isinstance(log_interval, int) and log_interval != "epoch":
            raise BadValueError(f"log_interval must be 'epoch' or an int, not {log_interval!r}")
        self.log_interval, self.metrics, self.priority = log_interval, _check_metrics(metrics), priority
        self.current_epoch = self.batch_index = self.processed_samples = 0
        self.log_interval_time, self.batch_start = 0.0, time.time()

    # Users parse these lines, so they are MXNet's to the letter.

    def _log(self, estimator: Any, heading: str) -> None:
        values = ", ".join("{}: {:.4f}".format(*item.get()) for item in self.metrics)
        estimator.logger.info((heading + values).rstrip(", "))

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.train_start = time.time()
        self.current_epoch = self.batch_index = self.processed_samples = 0
        optimizer, rate = type(estimator.trainer.optimizer).__name__, estimator.trainer.learning_rate
        estimator.logger.info(
            "Training begin: using optimizer %s with current learning rate %.4f ", optimizer, rate
        )
        limit = f"{estimator.max_epoch} epochs" if estimator.max_epoch else f"{estimator.max_batch} batches"
        estimator.logger.info("Train for %s.", limit)

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        seconds = int(time.time() - self.train_start)
        self._log(estimator, f"Train finished using total {seconds}s with {self.current_epoch} epochs. ")

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.epoch_start, self.batch_index = time.time(), 0
        if any("training" in item.name for item in self.metrics):
            rate = estimator.trainer.learning_rate
            estimator.logger.info("[Epoch %d] Begin, current learning rate: %.4f", self.current_epoch, rate)
        else:
            estimator.logger.info("Validation Begin")

    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.batch_start = time.time()

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(self.log_interval, int):
            self.processed_samples += len(kwargs["batch"][0])
            self.log_interval_time += time.time() - self.batch_start
            if self.batch_index % self.log_interval == 0:
                place = f"[Epoch {self.current_epoch}][Batch {self.batch_index}]"
                progress = f"[Samples {self.processed_samples}] time/interval: {self.log_interval_time:.3f}s "
                self._log(estimator, place + progress)
                self.log_interval_time = 0.0
        self.batch_index += 1

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        seconds = time.time() - self.epoch_start
        self._log(estimator, f"[Epoch {self.current_epoch}] Finished in {seconds:.3f}s, ")
        self.current_epoch += 1


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Ends the training once a metric has stopped improving.

    Args:
        monitor: One of the estimator's own `train_metrics` or `val_metrics`, which is read after each epoch.
        min_delta: An improvement must beat the best value by more than this.
        patience: Stop after this many epochs in a row without one. 0 acts as 1.
        mode: Whether the "min" or the "max" of `monitor` is best. "auto" takes the maximum of a metric with
            "acc" or "f1" in its name.
        baseline: The value to beat at first. Without it, the first epoch is an improvement.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> stopper = estimator.EarlyStoppingHandler(model.train_metrics[0], min_delta=0.1)
        >>> model.fit(data, epochs=10, event_handlers=[stopper])
        >>> stopper.stopped_epoch
        2
    """

    def __init__(
        self,
        monitor: EvalMetric,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        self.monitor, self.min_delta, self.patience, self.baseline = monitor, min_delta, patience, baseline
        self._sign = direction(monitor, mode)
        self.train_begin(None)

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.wait, self.current_epoch, self.stopped_epoch, self.stop_training = 0, 0, 0, False
        self.best = -self._sign * math.inf if self.baseline is None else self.baseline

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        name, value = self.monitor.get()
        if math.isnan(value):
            warnings.warn(f"{name} has no value; monitor one of the estimator's own metrics", stacklevel=2)
        elif self._sign * (value - self.best) > self.min_delta:
            self.best, self.wait = value, 0
        else:
            self.wait += 1
            if self.wait >= self.patience:
                self.stopped_epoch, self.stop_training = self.current_epoch, True
        self.current_epoch += 1
        return self.stop_training

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.stop_training:  # the misspelling is MXNet's, and users search their logs for it
            estimator.logger.info(
                "[Epoch %d] EarlyStoppingHanlder: early stopping due to %s not improving",
                self.stopped_epoch,
                self.monitor.name,
            )

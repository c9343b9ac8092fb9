"""The events of an `Estimator`'s loops."""

import warnings
from typing import Any

from mxjax.base import BadValueError
from mxjax.metric import EvalMetric


def direction(monitor: Any, mode: str) -> int:
    """1 if more of the metric is better, and -1 if less is. "auto" takes more for "acc" and "f1"."""
    if not isinstance(monitor, EvalMetric):
        raise BadValueError("monitor must be one of estimator.train_metrics or estimator.val_metrics")
    if mode not in ("auto", "min", "max"):
        warnings.warn(f"mode {mode!r} is unknown, so it is taken as 'auto'", RuntimeWarning, stacklevel=3)
        mode = "auto"
    rising = mode == "max" or (mode == "auto" and any(x in monitor.name.lower() for x in ("acc", "f1")))
    return 1 if rising else -1


class EventHandler:
    """The base of the events. A handler inherits from each one that it wants to hear of.

    The events are `TrainBegin`, `EpochBegin`, `BatchBegin`, `BatchEnd`, `EpochEnd` and `TrainEnd`. Each
    method gets the estimator, and any details as keyword arguments. Handlers are called in the order of their
    attribute `priority`, lowest first, and by default it is 0.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> class Report(estimator.BatchEnd, estimator.TrainEnd):
        ...     def batch_end(self, model, *args, **kwargs):
        ...         print(kwargs["loss"][0].asscalar())
        ...     def train_end(self, model, *args, **kwargs):
        ...         print("done")
        >>> model.fit(data, epochs=1, event_handlers=[Report()])
        0.5
        0.125
        done
    """


class TrainBegin(EventHandler):
    """The base of handlers whose `train_begin` is called before the first epoch. See `EventHandler`."""

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called before the first epoch."""


class TrainEnd(EventHandler):
    """The base of handlers whose `train_end` is called after the last epoch. See `EventHandler`."""

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called after the last epoch."""


class EpochBegin(EventHandler):
    """The base of handlers whose `epoch_begin` is called before each epoch. See `EventHandler`."""

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called before each epoch."""


class EpochEnd(EventHandler):
    """The base of handlers whose `epoch_end` is called after each epoch. See `EventHandler`."""

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called after each epoch. True ends the training."""


class BatchBegin(EventHandler):
    """The base of handlers whose `batch_begin` is called before each batch. See `EventHandler`."""

    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called with `batch`."""


class BatchEnd(EventHandler):
    """The base of handlers whose `batch_end` is called after each batch. See `EventHandler`."""

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called with `batch`, `pred`, `label` and `loss`. True ends the epoch."""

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
    """The base of the events. A handler inherits from each one that it wants to hear of."""


class TrainBegin(EventHandler):
    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called before the first epoch."""


class TrainEnd(EventHandler):
    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called after the last epoch."""


class EpochBegin(EventHandler):
    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called before each epoch."""


class EpochEnd(EventHandler):
    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called after each epoch. True ends the training."""


class BatchBegin(EventHandler):
    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called with `batch`."""


class BatchEnd(EventHandler):
    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Called with `batch`, `pred`, `label` and `loss`. True ends the epoch."""

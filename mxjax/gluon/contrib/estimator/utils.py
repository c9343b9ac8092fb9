"""Checks of the metrics that an `Estimator` and its handlers are given."""

from collections.abc import Sequence
from typing import Any

from mxjax.base import BadValueError, _as_list
from mxjax.metric import CompositeEvalMetric, EvalMetric


def _check_metrics(metrics: Any) -> list[Any]:
    """A flat list of metrics."""
    if isinstance(metrics, CompositeEvalMetric):
        return [item for part in metrics.metrics for item in _check_metrics(part)]
    found = list(_as_list(metrics or []))
    if not all(isinstance(item, EvalMetric) for item in found):
        raise BadValueError(f"metrics must be an EvalMetric or a list of them, not {metrics!r}")
    return found


def _check_handler_metric_ref(handler: Any, known_metrics: Sequence[EvalMetric]) -> None:
    """Raise if a handler holds a metric that is not the estimator's, and so would never have a value."""
    for name, held in vars(handler).items():
        for item in _as_list(held) if "metric" in name else ():
            if isinstance(item, EvalMetric) and item not in known_metrics:
                raise BadValueError(
                    f"{type(handler).__name__} refers to a metric {item.name!r} that is not the estimator's; "
                    "take it from estimator.train_metrics or estimator.val_metrics"
                )

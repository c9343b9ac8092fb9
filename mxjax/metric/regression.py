"""Metrics of real-valued predictions. Each batch counts once, whatever its size."""

from typing import Any

import numpy as np

from mxjax.base import check
from mxjax.metric.base import EvalMetric, Names, alias, check_label_shapes, pairs, register

__all__ = ["MAE", "MSE", "RMSE", "PearsonCorrelation"]


def _errors(labels: Any, preds: Any) -> list[np.ndarray]:
    """The differences, in which a vector counts as a column."""
    columns = ([x[:, None] if x.ndim == 1 else x for x in pair] for pair in pairs(labels, preds))
    return [np.subtract(label, pred, dtype="float64") for label, pred in columns]


@register
class MAE(EvalMetric):
    """The mean absolute error."""

    def __init__(self, name: str = "mae", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: Any, preds: Any) -> None:
        for error in _errors(labels, preds):
            self._add(np.abs(error).mean(), 1)


@register
class MSE(EvalMetric):
    """The mean squared error."""

    def __init__(self, name: str = "mse", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: Any, preds: Any) -> None:
        for error in _errors(labels, preds):
            self._add(np.square(error).mean(), 1)


@register
class RMSE(EvalMetric):
    """The mean over batches of the root of each one's mean squared error."""

    def __init__(self, name: str = "rmse", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: Any, preds: Any) -> None:
        for error in _errors(labels, preds):
            self._add(np.sqrt(np.square(error).mean()), 1)


@register
@alias("pearsonr")
class PearsonCorrelation(EvalMetric):
    """Pearson's correlation: the mean over batches ("macro"), or of all items together ("micro")."""

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        check(average in ("macro", "micro"), f"average must be 'macro' or 'micro', not {average!r}")
        self.average = average
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def reset(self) -> None:
        super().reset()
        self._products = np.zeros((2, 3, 3))  # local and global sums of products among 1, label and pred

    def reset_local(self) -> None:
        super().reset_local()
        self._products[0] = 0

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            check_label_shapes(label, pred, shape=True)
            items = np.stack([label.ravel(), pred.ravel()]).astype("float64")
            if self.average == "macro":
                self._add(np.corrcoef(items)[0, 1], 1)
                continue
            if not self.global_num_inst:  # sums about a nearby point do not cancel
                self._origin = items.mean(1, keepdims=True)
            rows = np.vstack([np.ones(label.size), items - self._origin])
            self._products += rows @ rows.T
            self._add(0, 1)
            self.sum_metric = _correlation(self._products[0]) * self.num_inst
            self.global_sum_metric = _correlation(self._products[1]) * self.global_num_inst


def _correlation(products: np.ndarray) -> float:
    spread = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:]) / products[0, 0]
    return spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])

"""Metrics of predicted classes and their probabilities."""

import math
import warnings
from typing import Any

import numpy as np

from mxjax.base import BadIndexError, BadValueError, check
from mxjax.metric.base import EvalMetric, Names, alias, check_label_shapes, pairs, register

__all__ = [
    "Accuracy",
    "TopKAccuracy",
    "F1",
    "MCC",
    "PCC",
    "Perplexity",
    "CrossEntropy",
    "NegativeLogLikelihood",
]


def _classes(label: np.ndarray, pred: np.ndarray, axis: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The true and the predicted classes as vectors. Predictions shaped like the labels are classes."""
    if pred.shape != label.shape:
        if not -pred.ndim <= axis < pred.ndim:
            raise BadValueError(f"predictions of shape {pred.shape} have no axis {axis} of classes")
        pred = pred.argmax(axis)
    return check_label_shapes(label.astype("int64").ravel(), pred.astype("int64").ravel())


@register
@alias("acc")
class Accuracy(EvalMetric):
    """The share of labels that are the highest score along `axis`."""

    def __init__(
        self, axis: int = 1, name: str = "accuracy", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis, has_global_stats=True)
        self.axis = axis

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            right = np.equal(*_classes(label, pred, self.axis))
            self._add(right.sum(), right.size)


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(EvalMetric):
    """The share of labels that are among the `top_k` highest scores in their row."""

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        check(top_k > 1, f"top_k must be above 1, not {top_k}; use Accuracy for 1")
        super().__init__(f"{name}_{top_k}", output_names, label_names, top_k=top_k, has_global_stats=True)
        self.top_k = top_k

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            check(
                pred.ndim == 2,
                f"predictions must have a row of scores for each label, not shape {pred.shape}",
            )
            check_label_shapes(label.ravel(), pred)
            count = min(self.top_k, pred.shape[1])
            best = np.argpartition(pred.astype("float32"), -count)[:, -count:]
            self._add((best == label.astype("int64").reshape(-1, 1)).sum(), len(pred))


class _Confusion:
    """How often each class (row) was predicted as each class (column)."""

    def __init__(self) -> None:
        self.counts = np.zeros((2, 2))

    def add(self, label: np.ndarray, pred: np.ndarray) -> None:
        if min(label.min(), pred.min()) < 0:
            raise BadValueError("classes must not be negative")
        if (growth := max(label.max(), pred.max()) + 1 - len(self.counts)) > 0:
            self.counts = np.pad(self.counts, (0, growth))
        np.add.at(self.counts, (label, pred), 1)

    @property
    def total_examples(self) -> int:
        return int(self.counts.sum())

    @property
    def precision(self) -> float:
        return self.counts[1, 1] / max(self.counts[:, 1].sum(), 1)

    @property
    def recall(self) -> float:
        return self.counts[1, 1] / max(self.counts[1].sum(), 1)

    @property
    def fscore(self) -> float:
        return 2 * self.counts[1, 1] / max(self.counts[1].sum() + self.counts[:, 1].sum(), 1)

    def correlation(self, undefined: float) -> float:
        """Matthews' correlation, or `undefined` where the labels or the predictions are all alike."""
        total, true, predicted = self.counts.sum(), self.counts.sum(1), self.counts.sum(0)
        spread = (true @ (total - true)) * (predicted @ (total - predicted))
        return (total * self.counts.trace() - true @ predicted) / math.sqrt(spread) if spread else undefined


class _FromConfusion(EvalMetric):
    """A score of a confusion matrix. `metrics` is the matrix of the batches since `reset_local`."""

    def reset(self) -> None:
        super().reset()
        self.metrics, self._global_metrics = _Confusion(), _Confusion()

    def reset_local(self) -> None:
        super().reset_local()
        self.metrics = _Confusion()

    def _score(self, confusion: _Confusion) -> float:
        raise NotImplementedError

    def _pool(self, label: np.ndarray, pred: np.ndarray) -> None:
        self.metrics.add(label, pred)
        self._global_metrics.add(label, pred)

    def _rescore(self, count: int) -> None:
        self._add(0, count)
        self.sum_metric = self._score(self.metrics) * self.num_inst
        self.global_sum_metric = self._score(self._global_metrics) * self.global_num_inst


class _Binary(_FromConfusion):
    """Class 1 against the other: the mean over batches ("macro"), or of all items together ("micro")."""

    def __init__(self, name: str, output_names: Names, label_names: Names, average: str) -> None:
        if average not in ("macro", "micro"):
            warnings.warn(f"average is 'macro' or 'micro', so {average!r} counts as 'micro'", stacklevel=3)
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self.average = average

    def update(self, labels: Any, preds: Any) -> None:
        batch = _Confusion()
        for label, pred in pairs(labels, preds):
            if pred.shape == label.shape:
                raise BadValueError(f"{self.name} needs a score for each class, not shape {pred.shape}")
            label, pred = _classes(label, pred)
            if len(np.unique(label)) > 2:
                raise BadValueError(f"{self.name} supports only two classes; PCC takes more")
            positives = (label == 1).astype("int64"), (pred == 1).astype("int64")
            batch.add(*positives)
            self._pool(*positives)
        if self.average == "macro":
            self._add(self._score(batch), 1)
        else:
            self._rescore(batch.total_examples)


@register
class F1(_Binary):
    """The harmonic mean of precision and recall for class 1, by batch ("macro") or pooled ("micro")."""

    def __init__(
        self, name: str = "f1", output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, confusion: _Confusion) -> float:
        return confusion.fscore


@register
class MCC(_Binary):
    """Matthews' correlation for two classes, by batch ("macro") or pooled ("micro")."""

    def __init__(
        self, name: str = "mcc", output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, confusion: _Confusion) -> float:
        return confusion.correlation(0.0)


@register
class PCC(_FromConfusion):
    """Matthews' correlation for any number of classes, over all batches together."""

    def __init__(
        self,
        name: str = "pcc",
        output_names: Names = None,
        label_names: Names = None,
        has_global_stats: bool = True,
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=has_global_stats)

    def _score(self, confusion: _Confusion) -> float:
        return confusion.correlation(math.nan)

    @property
    def lcm(self) -> np.ndarray:
        """The counts since `reset_local`, with a row for each predicted class."""
        return self.metrics.counts.T

    @property
    def gcm(self) -> np.ndarray:
        """The counts since `reset`, with a row for each predicted class."""
        return self._global_metrics.counts.T

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            self._pool(*_classes(label, pred))
        self._rescore(1)


@register
class Perplexity(EvalMetric):
    """The exponential of the mean negative log probability of the labels, less those of `ignore_label`."""

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, ignore_label=ignore_label, has_global_stats=True)
        self.ignore_label, self.axis = ignore_label, axis

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            rows, flat = np.moveaxis(pred, self.axis, -1).reshape(-1, pred.shape[self.axis]), label.ravel()
            check(
                len(rows) == len(flat),
                f"labels of shape {label.shape} do not fit predictions of {pred.shape}",
            )
            kept = np.flatnonzero(flat != self.ignore_label)
            chances = rows[kept, flat[kept].astype("int64").clip(0, rows.shape[1] - 1)].astype("float64")
            self._add(-np.log(np.maximum(chances, 1e-10)).sum(), len(kept))

    def _value(self, total: Any, count: Any) -> Any:
        return math.exp(super()._value(total, count))


class _LogLoss(EvalMetric):
    def __init__(self, eps: float, name: str, output_names: Names, label_names: Names) -> None:
        super().__init__(name, output_names, label_names, eps=eps, has_global_stats=True)
        self.eps = eps

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            check(label.size == len(pred), f"got {label.size} labels for {len(pred)} rows of predictions")
            try:
                chances = pred[np.arange(len(pred)), label.ravel().astype("int64")]
            except IndexError as error:
                raise BadIndexError(f"a label is no class of predictions of shape {pred.shape}") from error
            self._add(-np.log(chances.astype("float64") + self.eps).sum(), len(pred))


@register
@alias("ce")
class CrossEntropy(_LogLoss):
    """The mean of `-log(p + eps)`, where `p` is the probability that a row gives its label."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


@register
@alias("nll_loss")
class NegativeLogLikelihood(_LogLoss):
    """`CrossEntropy`, under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)

"""Losses as blocks. Each gives one value for each sample, unless it says otherwise.

`weight` is a number that scales the loss. `sample_weight` is an array that scales it item by item, and is
broadcast against the loss before that is averaged over every axis but `batch_axis`.
"""

import math
import warnings
from typing import Any

from mxjax._core.frontend.fluent import Fluent
from mxjax._core.frontend.modes import is_numpy
from mxjax.base import BadValueError, check, check_type, numeric_types
from mxjax.gluon.block import HybridBlock
from mxjax.ndarray import NDArray

__all__ = [
    "Loss",
    "L2Loss",
    "L1Loss",
    "SigmoidBinaryCrossEntropyLoss",
    "SigmoidBCELoss",
    "SoftmaxCrossEntropyLoss",
    "SoftmaxCELoss",
    "KLDivLoss",
    "CTCLoss",
    "HuberLoss",
    "HingeLoss",
    "SquaredHingeLoss",
    "LogisticLoss",
    "TripletLoss",
    "PoissonNLLLoss",
    "CosineEmbeddingLoss",
    "SDMLLoss",
]

_TINY = 1e-12  # keeps logarithms and quotients finite


def _apply_weighting(F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None) -> Any:
    """`loss` times an array and a number, each where it is given."""
    check(weight is None or isinstance(weight, numeric_types), f"weight must be a number, not {weight!r}")
    weighted = loss if sample_weight is None else F.broadcast_mul(loss, sample_weight)
    return weighted if weight is None else weighted * weight


def _is_scalar(x: Any) -> bool:
    """Whether it is a 0-d array of `mx.np`, for which classic operators have no axes to work on."""
    return is_numpy(x) and isinstance(x, NDArray) and not x.ndim


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    """`x` in the shape of `y`."""
    return x.reshape(()) if _is_scalar(y) else F.reshape_like(x, y)


def _logit_cross_entropy(F: Any, logit: Any, label: Any, pos_weight: Any = None) -> Any:
    """The cross-entropy of `sigmoid(logit)`, in a form that cannot overflow."""
    tail = F.Activation(-F.abs(logit), act_type="softrelu")
    if pos_weight is None:
        return F.relu(logit) - logit * label + tail
    return logit - logit * label + (F.broadcast_mul(pos_weight - 1, label) + 1) * (tail + F.relu(-logit))


class Loss(HybridBlock):
    """The base of all losses."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        is_data = isinstance(batch_axis, Fluent)
        check_type(
            not is_data,
            "make the loss first, as in L2Loss()(pred, label): batch_axis is a number",
            batch_axis,
        )
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _per_sample(self, F: Any, loss: Any, sample_weight: Any, reduction: str = "mean") -> Any:
        weighted = _apply_weighting(F, loss, self._weight, sample_weight)
        if _is_scalar(weighted):
            return weighted
        return getattr(F, reduction)(weighted, axis=self._batch_axis, exclude=True)


class _ItemLoss(Loss):
    """The mean of `_items`, a function of the prediction and of the label in the prediction's shape."""

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        raise NotImplementedError

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(F, self._items(F, pred, _reshape_like(F, label, pred)), sample_weight)


class L2Loss(_ItemLoss):
    """`(label - pred)**2 / 2`."""

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(label - pred) * 0.5


class L1Loss(_ItemLoss):
    """`abs(label - pred)`."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(label - pred)


class HuberLoss(_ItemLoss):
    """`d**2 / (2 * rho)` while `d = abs(label - pred)` is at most `rho`, and then `d - rho / 2`."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        distance, rho = F.abs(label - pred), self._rho
        is_far = F._internal._greater_scalar(
            distance, scalar=rho
        )  # MXNet's `where` fails on mx.np's booleans
        return F.where(is_far, distance - rho / 2, F.square(distance) * (0.5 / rho))


class _MarginLoss(_ItemLoss):
    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class HingeLoss(_MarginLoss):
    """`max(0, margin - pred * label)`, for labels of -1 and 1."""


class SquaredHingeLoss(_MarginLoss):
    """`max(0, margin - pred * label)**2`, for labels of -1 and 1."""

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._items(F, pred, label))


class LogisticLoss(_ItemLoss):
    """`log(1 + exp(-pred * label))`, for "signed" labels (-1 and 1). "binary" labels are 0 and 1."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, label_format: str = "signed", **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        if label_format not in ("signed", "binary"):
            raise BadValueError(f"label_format must be 'signed' or 'binary', not {label_format!r}")
        self._label_format = label_format

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return _logit_cross_entropy(F, pred, (label + 1) / 2 if self._label_format == "signed" else label)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """The cross-entropy of labels from 0 to 1 and logits, or probabilities if `from_sigmoid`.

    `pos_weight`, broadcast against the labels, scales the term of the positive class.
    """

    def __init__(
        self, from_sigmoid: bool = False, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        label = _reshape_like(F, label, pred)
        if not self._from_sigmoid:
            return self._per_sample(F, _logit_cross_entropy(F, pred, label, pos_weight), sample_weight)
        positive = _apply_weighting(F, F.log(pred + _TINY) * label, sample_weight=pos_weight)
        return self._per_sample(F, -(positive + F.log(1 - pred + _TINY) * (1 - label)), sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """The cross-entropy of scores along `axis`, or of log-probabilities if `from_logits`.

    Labels are class numbers if `sparse_label`, and otherwise distributions shaped like the scores.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            likelihood = F.pick(logs, label, axis=self._axis, keepdims=True)
        else:
            likelihood = F.sum(logs * _reshape_like(F, label, logs), axis=self._axis, keepdims=True)
        return self._per_sample(F, -likelihood, sample_weight)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss


class KLDivLoss(Loss):
    """The sum of `label * (log(label) - pred)`. Without `from_logits`, `pred` holds scores along `axis`."""

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        return self._per_sample(F, label * (F.log(label + _TINY) - logs), sample_weight, "sum")


class CTCLoss(Loss):
    """Connectionist temporal classification. The last class is the blank, and labels are padded with -1."""

    def __init__(
        self, layout: str = "NTC", label_layout: str = "NT", weight: float | None = None, **kwargs: Any
    ) -> None:
        check(layout in ("NTC", "TNC"), f"layout must be 'NTC' or 'TNC', not {layout!r}")
        check(label_layout in ("NT", "TN"), f"label_layout must be 'NT' or 'TN', not {label_layout!r}")
        super().__init__(weight, label_layout.index("N"), **kwargs)
        self._layout, self._label_layout = layout, label_layout

    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        loss = F.CTCLoss(
            pred if self._layout == "TNC" else F.swapaxes(pred, 0, 1),
            label if self._label_layout == "NT" else F.swapaxes(label, 0, 1),
            data_lengths=pred_lengths,
            label_lengths=label_lengths,
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
            blank_label="last",
        )
        return _apply_weighting(F, loss, self._weight, sample_weight)


class TripletLoss(_MarginLoss):
    """`max(0, |positive - pred|**2 - |negative - pred|**2 + margin)`."""

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:  # type: ignore[override]
        near, far = (F.square(_reshape_like(F, other, pred) - pred) for other in (positive, negative))
        gap = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(gap + self._margin), self._weight)


class PoissonNLLLoss(Loss):
    """`rate - target * log(rate)`, averaged over the whole batch. With `from_logits`, `pred` is `log(rate)`.

    `compute_full` adds Stirling's estimate of `log(target!)` where the target is above 1.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-08
    ) -> Any:
        target = _reshape_like(F, target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - target * log_rate
        if self._compute_full:
            count = F.maximum(target, 1)
            loss = loss + (count * F.log(count) - count + F.log(count * math.tau) / 2) * (target > 1)
        return F.mean(_apply_weighting(F, loss, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """`1 - cosine` where the label is 1, and `max(0, cosine - margin)` where it is -1, as one column."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None) -> Any:
        input1 = _reshape_like(F, input1, input2)
        lengths = F.maximum(F.norm(input1, axis=-1) * F.norm(input2, axis=-1), _TINY)
        cosine, label = (F.sum(input1 * input2, axis=-1) / lengths).reshape((-1, 1)), label.reshape((-1, 1))
        loss = (1 - cosine) * (label == 1) + F.relu(cosine - self._margin) * (label == -1)
        return _apply_weighting(F, loss, self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning: each row of `x1` should be nearest to the same row of `x2`.

    It is the KL divergence of the softmax of negated squared distances from a target that shares
    `smoothing_parameter` among the other rows.
    """

    def __init__(
        self, smoothing_parameter: float = 0.3, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        if batch_axis != 0:
            warnings.warn(f"SDMLLoss compares rows, so batch_axis={batch_axis} is unused", stacklevel=2)
        self.kl_loss, self.smoothing_parameter = KLDivLoss(from_logits=False), smoothing_parameter

    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        distances = F.square(F.broadcast_sub(F.expand_dims(x1, 1), F.expand_dims(x2, 0))).sum(axis=2)
        rows = F.contrib.arange_like(distances, axis=0)
        others = F.broadcast_not_equal(F.expand_dims(rows, 1), F.expand_dims(rows, 0))
        spread = F.broadcast_div(others, others.sum(axis=1, keepdims=True))
        target = (1 - others) * (1 - self.smoothing_parameter) + spread * self.smoothing_parameter
        return _apply_weighting(F, self.kl_loss(-distances, target), self._weight)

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
    """The base of all losses. A subclass defines `hybrid_forward`.

    Make a loss once, and then call it on predictions and labels, with every argument by position. It gives
    one value for each sample, unless it says otherwise: the mean over every axis but `batch_axis`. `backward`
    sums those values, and `Trainer.step(batch_size)` divides by their number.

    Most losses take a third array, `sample_weight`, which multiplies the elements before the mean. It is
    broadcast against them, so for (N, C) predictions a weight for each sample has shape (N, 1).

    Args:
        weight: A number that scales the loss, or None.
        batch_axis: The axis of the samples.

    Examples:
        >>> class WorstError(mx.gluon.loss.Loss):
        ...     def hybrid_forward(self, F, pred, label):
        ...         return F.max(F.abs(pred - label), axis=1)
        >>> WorstError(weight=None, batch_axis=0)(nd.array([[1, 5]]), nd.array([[0, 2]])).asnumpy().tolist()
        [3.0]
    """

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
    """Half the mean squared error: the mean of `(label - pred)**2 / 2`.

    Call it as `loss(pred, label, sample_weight=None)`. `label` is reshaped like `pred`, and the result has
    shape (batch,).

    Examples:
        >>> mx.gluon.loss.L2Loss()(nd.array([[1, 3], [0, 0]]), nd.zeros((2, 2))).asnumpy().tolist()
        [2.5, 0.0]
    """

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(label - pred) * 0.5


class L1Loss(_ItemLoss):
    """The mean absolute error: the mean of `abs(label - pred)`.

    Call it as `loss(pred, label, sample_weight=None)`. `label` is reshaped like `pred`, and the result has
    shape (batch,).

    Examples:
        >>> mx.gluon.loss.L1Loss()(nd.array([[1, -3], [0, 0]]), nd.zeros((2, 2))).asnumpy().tolist()
        [2.0, 0.0]
    """

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(label - pred)


class HuberLoss(_ItemLoss):
    """The smooth L1 loss, which is quadratic for small errors and linear for large ones.

    With `d = abs(label - pred)`, it is the mean of `d**2 / (2 * rho)` up to `rho`, and of `d - rho / 2`
    beyond. That is the textbook Huber loss divided by `rho`. Call it as
    `loss(pred, label, sample_weight=None)`. `label` is reshaped like `pred`, and the result has shape
    (batch,).

    Args:
        rho: The error at which the loss turns linear.

    Examples:
        >>> mx.gluon.loss.HuberLoss()(nd.array([0.5, 3]), nd.zeros(2)).asnumpy().tolist()
        [0.125, 2.5]
    """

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
    """The mean of `max(0, margin - pred * label)`, for labels of -1 and 1.

    Call it as `loss(pred, label, sample_weight=None)`. `label` is reshaped like `pred`, and the result has
    shape (batch,).

    Args:
        margin: The score on the right side of 0 from which the loss is 0.

    Examples:
        >>> mx.gluon.loss.HingeLoss()(nd.array([2, 0.5]), nd.array([1, -1])).asnumpy().tolist()
        [0.0, 1.5]
    """


class SquaredHingeLoss(_MarginLoss):
    """The mean of `max(0, margin - pred * label)**2`, for labels of -1 and 1.

    Call it as `loss(pred, label, sample_weight=None)`. `label` is reshaped like `pred`, and the result has
    shape (batch,).

    Args:
        margin: The score on the right side of 0 from which the loss is 0.

    Examples:
        >>> mx.gluon.loss.SquaredHingeLoss()(nd.array([2, 0.5]), nd.array([1, -1])).asnumpy().tolist()
        [0.0, 2.25]
    """

    def _items(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._items(F, pred, label))


class LogisticLoss(_ItemLoss):
    """The mean of `log(1 + exp(-pred * label))`, for logits and labels of -1 and 1.

    Call it as `loss(pred, label, sample_weight=None)`. `label` is reshaped like `pred`, and the result has
    shape (batch,).

    Args:
        label_format: "signed" for labels of -1 and 1, or "binary" for 0 and 1.

    Examples:
        >>> print(mx.gluon.loss.LogisticLoss()(nd.array([0, 2]), nd.array([1, -1])).asnumpy().round(3))
        [0.693 2.127]
    """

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
    """Binary cross-entropy, for labels from 0 to 1. `SigmoidBCELoss` is another name for it.

    With `p = sigmoid(pred)`, it is the mean of `-(pos_weight * label * log(p) + (1 - label) * log(1 - p))`.
    Call it as `loss(pred, label, sample_weight=None, pos_weight=None)`, for a result of shape (batch,).
    `pos_weight` is an array that is broadcast against the labels, such as (1, C).

    Args:
        from_sigmoid: Whether `pred` is already `p`. Logits are numerically safer.

    Examples:
        >>> print(mx.gluon.loss.SigmoidBCELoss()(nd.array([0, 2]), nd.array([1, 0])).asnumpy().round(3))
        [0.693 2.127]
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
    """Cross-entropy over classes: `-log(softmax(pred)[label])`. `SoftmaxCELoss` is another name for it.

    Call it as `loss(pred, label, sample_weight=None)`. The result has shape (batch,): any other axes, such as
    time, are averaged. For (N, C) scores, `sample_weight` is (N, 1).

    Args:
        axis: The axis of the classes in `pred`.
        sparse_label: Whether labels are class numbers, shaped like `pred` without `axis`. Otherwise they are
            distributions, shaped like `pred`.
        from_logits: Whether `pred` holds log-probabilities, so that no softmax is applied. Despite the name,
            leave it False for raw scores.

    Examples:
        >>> scores, labels = nd.array([[0, 0], [0, 2]]), nd.array([0, 1])
        >>> print(mx.gluon.loss.SoftmaxCELoss()(scores, labels).asnumpy().round(3))
        [0.693 0.127]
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
    """The Kullback-Leibler divergence: the sum of `label * (log(label) - pred)` for each sample.

    Call it as `loss(pred, label, sample_weight=None)`, where `label` holds probabilities and is shaped like
    `pred`. The result has shape (batch,).

    Args:
        from_logits: Whether `pred` holds log-probabilities. Despite the name, pass False for raw scores,
            which then go through `log_softmax`.
        axis: The axis of that softmax.

    Examples:
        >>> loss = mx.gluon.loss.KLDivLoss(from_logits=False)
        >>> print(loss(nd.array([[0, 0]]), nd.array([[1, 0]])).asnumpy().round(3))
        [0.693]
    """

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
    """Connectionist temporal classification: minus the log-probability of a label over all its alignments.

    Call it as `loss(pred, label, pred_lengths=None, label_lengths=None, sample_weight=None)`. `pred` holds
    scores before the softmax, and its last class is the blank. `label` holds class numbers from 0, padded
    with -1. The lengths and the result have shape (batch,).

    Args:
        layout: That of `pred`: "NTC" (batch, time, classes) or "TNC".
        label_layout: That of `label`: "NT" or "TN".

    Examples:
        >>> pred = nd.zeros((1, 2, 2))  # 3 of the 4 equally likely paths spell the label
        >>> print(mx.gluon.loss.CTCLoss()(pred, nd.array([[0, -1]])).asnumpy().round(3))
        [0.288]
    """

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
    """`max(0, |positive - pred|**2 - |negative - pred|**2 + margin)`.

    Call it as `loss(pred, positive, negative)`, with arrays of one size. The squared distances are summed
    over every axis but `batch_axis`, and the result has shape (batch,).

    Args:
        margin: How much greater the squared distance to `negative` must be for a loss of 0.

    Examples:
        >>> pred, positive, negative = nd.array([[0, 0]]), nd.array([[1, 1]]), nd.array([[0, 1]])
        >>> mx.gluon.loss.TripletLoss()(pred, positive, negative).asnumpy().tolist()
        [2.0]
    """

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:  # type: ignore[override]
        near, far = (F.square(_reshape_like(F, other, pred) - pred) for other in (positive, negative))
        gap = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(gap + self._margin), self._weight)


class PoissonNLLLoss(Loss):
    """The negative log-likelihood of counts under a Poisson distribution: `rate - target * log(rate)`.

    Call it as `loss(pred, target, sample_weight=None, epsilon=1e-8)`. Unlike the other losses, it gives one
    number, the mean over the whole batch.

    Args:
        from_logits: Whether `pred` is `log(rate)`. Otherwise it is the rate, and `epsilon` is added to it
            inside the logarithm.
        compute_full: Add Stirling's estimate of `log(target!)` where the target is above 1.

    Examples:
        >>> mx.gluon.loss.PoissonNLLLoss()(nd.array([0, 0]), nd.array([1, 3])).asnumpy().tolist()
        [1.0]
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
    """`1 - cosine` for pairs with the label 1, and `max(0, cosine - margin)` for those with -1.

    Call it as `loss(input1, input2, label, sample_weight=None)`, with two (N, C) arrays and N labels. The
    result is a column, of shape (N, 1).

    Args:
        margin: The cosine below which a dissimilar pair costs nothing.

    Examples:
        >>> a, b = nd.array([[1, 0], [1, 0]]), nd.array([[0, 1], [0, 1]])
        >>> mx.gluon.loss.CosineEmbeddingLoss()(a, b, nd.array([1, -1])).asnumpy().tolist()
        [[1.0], [0.0]]
    """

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

    Call it as `loss(x1, x2)`, with two (N, C) arrays, for a result of shape (N,). It is the KL divergence
    between a smoothed one-hot target and the softmax of the negated squared distances to the rows of `x2`. So
    the other rows of the batch serve as negatives.

    Args:
        smoothing_parameter: The probability that the target shares among the other rows.
        batch_axis: Unused. Anything but 0 warns.

    Examples:
        >>> x = nd.array([[0, 0], [1, 0]])
        >>> print(mx.gluon.loss.SDMLLoss()(x, x).asnumpy().round(3))
        [0.002 0.002]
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

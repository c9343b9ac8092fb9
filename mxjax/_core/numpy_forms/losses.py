"""Loss heads, which ignore their cotangent, and losses that are computed in the forward pass."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core.numpy_forms.common import Result, as_index
from mxjax._core.numpy_forms.layers import layer_form
from mxjax._core.numpy_forms.softmaxes import probabilities
from mxjax.ops import loss_heads, losses
from mxjax.ops.losses import LOG_ZERO


def _head(output: np.ndarray, gradient: Callable[[], Any], scale: float, weighted: bool = False) -> Result:
    """`output`, whose data gets `scale * gradient()`, times the cotangent or else the present loss scale."""

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[Any]:
        result = gradient().reshape(output.shape)
        result *= scale * cotangent if weighted else scale
        return [result, None][: len(needed)]

    return [output], pullback


def _is_labelled(settings: Any, inputs: Sequence[Any]) -> bool:
    return len(inputs) == 2


def _log_softmax(x: np.ndarray) -> np.ndarray:
    logs = x - x.max(-1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(-1, keepdims=True))
    return logs


@layer_form(loss_heads.softmax_output, when=lambda settings, inputs: len(inputs[0].shape) >= 2)
def softmax_output(
    data: np.ndarray,
    label: np.ndarray | None = None,
    *,
    smooth_alpha: float,
    normalization: str,
    **settings: Any,
) -> Result:
    if settings["multi_output"]:
        grouped = data.reshape(*data.shape[:2], -1)
    else:
        grouped = data.reshape((-1, data.shape[-1], 1) if settings["preserve_shape"] else (len(data), -1, 1))
    chances = probabilities(grouped, 1)
    output, (rows, count, positions) = chances.reshape(data.shape), chances.shape
    if label is None:

        def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[np.ndarray]:
            dy = cotangent.reshape(chances.shape)
            return [(chances * (dy - (dy * chances).sum(1, keepdims=True))).reshape(data.shape)]

        return [output], pullback

    def gradient() -> np.ndarray:
        if label.shape == data.shape:
            return output - label.astype(data.dtype)
        every, ignored = label.astype(np.int32), int(settings["ignore_label"])
        classes = every.reshape(-1)[: rows * positions].reshape(rows, positions)
        elsewhere = smooth_alpha / max(count - 1, 1)
        error = chances - elsewhere
        row, position = ((classes >= 0) & (classes < count)).nonzero()
        error[row, classes[row, position], position] -= 1 - smooth_alpha - elsewhere
        if settings["use_ignore"]:
            error.swapaxes(1, 2)[classes == ignored] = 0
        if normalization == "valid":
            error /= max(int(np.count_nonzero(every != ignored)), 1)
        elif (divisor := label.size if normalization == "batch" else positions) > 1:
            error /= divisor
        return error

    return _head(output, gradient, settings["grad_scale"], settings["out_grad"])


def _regression(output: np.ndarray, label: np.ndarray, scale: float, slope: Any = np.asarray) -> Result:
    def gradient() -> np.ndarray:
        return slope(output - label.reshape(output.shape).astype(output.dtype, copy=False))

    return _head(output, gradient, scale / math.prod(output.shape[1:]))


@layer_form(loss_heads.linear_regression_output, when=_is_labelled)
def linear_regression_output(data: np.ndarray, label: np.ndarray, *, grad_scale: float) -> Result:
    return _regression(data, label, grad_scale)


@layer_form(loss_heads.logistic_regression_output, when=_is_labelled)
def logistic_regression_output(data: np.ndarray, label: np.ndarray, *, grad_scale: float) -> Result:
    return _regression(1 / (1 + np.exp(-data)), label, grad_scale)


@layer_form(loss_heads.mae_regression_output, when=_is_labelled)
def mae_regression_output(data: np.ndarray, label: np.ndarray, *, grad_scale: float) -> Result:
    return _regression(data, label, grad_scale, lambda error: np.where(error > 0, 1, -1).astype(data.dtype))


@layer_form(
    loss_heads.make_loss,
    loss_heads.plain_make_loss,
    when=lambda settings, inputs: inputs[0].dtype != "float16",
)
def make_loss(
    data: np.ndarray, *, grad_scale: float = 1, valid_thresh: float = 0, normalization: str = "null"
) -> Result:
    def gradient() -> np.ndarray:
        if normalization == "valid":
            return np.full_like(data, 1 / max(int(np.count_nonzero(data > valid_thresh)), 1))
        return np.full_like(data, 1 / len(data) if normalization == "batch" else 1)

    return _head(data, gradient, grad_scale)


@layer_form(losses.softmax_cross_entropy)
def softmax_cross_entropy(data: np.ndarray, label: np.ndarray) -> Result:
    logs = _log_softmax(data)
    chosen = np.arange(len(data)), as_index(label).clip(0, data.shape[1] - 1)

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[Any]:
        error = np.exp(logs)
        error[chosen] -= 1
        return [error * cotangent, None]

    return [np.minimum(-logs[chosen], -math.log(1e-8)).sum(keepdims=True)], pullback


@layer_form(losses.ctc_loss)
def ctc_loss(
    data: np.ndarray, label: np.ndarray, *lengths: np.ndarray, blank_label: str, **settings: Any
) -> Result:
    """The forward algorithm on the whole batch at once, in arrays of shape (steps, states, batch)."""
    total, batch, classes = data.shape
    steps = as_index(lengths[0]).clip(0, total) if settings["use_data_lengths"] else np.full(batch, total)
    label, sequences = as_index(label), np.arange(batch)
    length = losses.label_lengths_of(
        label, as_index(lengths[-1]) if settings["use_label_lengths"] else None, blank_label
    )
    blank = 0 if blank_label == "first" else classes - 1
    path = np.full((2 * length.max() + 1, batch), blank)
    path[1::2] = label.T[: length.max()]
    no_skip = np.where((path != blank) & (path != np.roll(path, 2, 0)), 0, LOG_ZERO).astype(data.dtype)
    path, valid = path.clip(0, classes - 1), (np.arange(total)[:, None] < steps)[..., None]
    logs = _log_softmax(np.where(valid, data, 0))
    emissions = np.maximum(logs[:, sequences, path], LOG_ZERO)
    reached = np.full((steps.max() + 1, len(path) + 2, batch), LOG_ZERO, data.dtype)
    reached[0, 2] = 0

    def ways_into(step: int) -> tuple[np.ndarray, np.ndarray]:
        """The chances of staying, advancing and skipping to each state, over the best; and its log."""
        before = reached[step]
        ways = np.array([before[2:], before[1:-1], before[:-2] + no_skip])
        best = ways.max(0)
        ways -= best
        return np.exp(ways, out=ways), best

    for step in range(len(reached) - 1):
        ways, best = ways_into(step)
        np.add(np.log(ways.sum(0)) + best, emissions[step], out=reached[step + 1, 2:])
    ends = 2 * length + np.array([[2], [1]])
    finals = reached[steps, ends, sequences]
    likelihood = np.logaddexp(*finals)
    impossible = likelihood < LOG_ZERO / 2

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[Any]:
        weight, shares = np.where(impossible, 0, -cotangent), np.exp(finals - finals.max(0))
        visits = np.zeros_like(reached)
        visits[steps, ends, sequences] = shares / shares.sum(0) * weight
        for step in reversed(range(1, len(reached) - 1)):
            ways, _ = ways_into(step)
            ways *= visits[step + 1, 2:] / ways.sum(0)
            visits[step, 2:] += ways[0]
            visits[step, 1:-1] += ways[1]
            visits[step, :-2] += ways[2]
        gradient = np.exp(logs)
        gradient *= -weight[:, None]
        for state, emitted in enumerate(path):
            gradient[: len(visits) - 1, sequences, emitted] += visits[1:, state + 2]
        return [np.where(valid, gradient, 0), *[None] * (len(needed) - 1)]

    return [np.where(impossible, 0, -likelihood)], pullback

"""Output layers that predict in the forward pass, and start a loss's gradient in the backward pass.

Given a label, a head ignores the cotangent. Without one, it is its forward function and has that
function's true derivative.
"""

import math
from collections.abc import Callable
from typing import Literal

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.reverse_only import only_term, with_gradient
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, describe, is_complete, like_first, usual_dtypes
from mxjax._core.scopes import loss_scaled
from mxjax._core.sizes import max_dim
from mxjax.ops.losses import ctc_loss
from mxjax.ops.softmaxes import probabilities

__all__ = [
    "linear_regression_output",
    "logistic_regression_output",
    "mae_regression_output",
    "make_loss",
    "plain_make_loss",
    "softmax_output",
    "svm_output",
    "warp_ctc",
]

Normalization = Literal["batch", "null", "valid"]
_labelled = family(loss_head=True, gradient_from_output=True, dtypes=usual_dtypes(free=("label",)))


_NO_FORWARD_MODE = (
    "a loss head (softmax_output, make_loss and the like) returns a prediction, but has the gradient of a "
    "loss that it never computes, so that gradient is no derivative of its output. Use jax.grad or jax.vjp, "
    "or leave out the label or make_loss and write the loss yourself"
)


def _head(data: Array, output: Array, gradient: Array, scale: Scalar, *, weighted: bool = False) -> Array:
    """`output`, which gives `data` the gradient `scale * gradient`, times the cotangent if `weighted`."""
    require_float(data)
    wide = wide_float(data.dtype)
    gradient = gradient.astype(wide) * convert(scale, wide)
    gradient = (gradient if weighted else loss_scaled(gradient)).astype(data.dtype).reshape(data.shape)
    return with_gradient(data, output, gradient, jnp.multiply if weighted else only_term, _NO_FORWARD_MODE)


def _as_rows(data: Array) -> Array:
    return data.reshape(data.shape[0], math.prod(data.shape[1:]))


def _row_classes(label: Array, rows: int) -> Array:
    """A class for each row. Where a head merges axes there are more labels, and MXNet reads the first."""
    return convert(label, jnp.int32).reshape(-1)[:rows]


def _is_class(classes: Array, shape: Shape) -> Array:
    """Where axis 1 of an array of `shape` is at the class. A class out of range matches nothing."""
    return lax.broadcasted_iota(jnp.int32, shape, 1) == jnp.expand_dims(classes, 1)


def _fits(shape: Shape, wanted: Shape) -> bool:
    return len(shape) == len(wanted) and all(a == b or UNKNOWN in (a, b) for a, b in zip(shape, wanted))


def _softmax_output_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    data, label = inputs["data"], inputs["label"]
    if not data or (label and _fits(label, data)):
        return
    if not settings["multi_output"]:
        inputs["label"] = data[:-1] or (1,)
        return
    require(len(data) >= 2, "multi_output needs at least 2 dimensions")
    flat = (data[0], math.prod(data[2:]) if is_complete(data[2:]) else UNKNOWN)
    allowed = ((data[0], *data[2:]), (data[0], 1, *data[2:]))
    if not (label and any(_fits(label, shape) for shape in allowed)):
        inputs["label"] = flat


@_labelled("SoftmaxOutput", "Softmax", shapes=_softmax_output_shapes)
def softmax_output(
    data: Array,
    label: Array | None = None,
    *,
    grad_scale: Scalar = 1.0,
    ignore_label: float = -1.0,
    multi_output: bool = False,
    use_ignore: bool = False,
    preserve_shape: bool = False,
    normalization: Normalization = "null",
    out_grad: bool = False,
    smooth_alpha: Scalar = 0.0,
) -> Array:
    """Compute a softmax whose gradient is that of the cross-entropy: `grad_scale * (output - target)`.

    The softmax runs over all axes after the first together, unless `preserve_shape` or `multi_output` is set.
    The gradient ignores the cotangent, and by default is not averaged over the batch.

    Args:
        data: Float scores, usually of shape (batch, classes).
        label: Classes, in the shape of `data` without the class axis. One out of range matches no class. If
            it has the shape of `data`, it is the target itself, to which no ignoring, smoothing or
            normalisation applies. Without it, this is a plain softmax with its true derivative.
        grad_scale: The factor of the gradient.
        ignore_label: The class that `use_ignore` and `normalization="valid"` leave out.
        multi_output: Take the softmax over axis 1, at each position of (batch, classes, ...) data.
        use_ignore: Zero the gradient where the class is `ignore_label`.
        preserve_shape: Take the softmax over the last axis.
        normalization: Divides the gradient by the number of labels (`batch`), or of labels other than
            `ignore_label` (`valid`). `null` divides by 1, but with `multi_output` by the positions in a
            sample.
        out_grad: Multiply the gradient by the cotangent.
        smooth_alpha: Label smoothing. The class's target is `1 - smooth_alpha`, and the others share the
            rest.

    Returns:
        Probabilities in the shape of `data`, not the loss.

    Examples:
        >>> scores, label = jnp.zeros((1, 2)), jnp.array([1.0])
        >>> ops.softmax_output(scores, label).tolist()
        [[0.5, 0.5]]
        >>> jax.grad(lambda x: ops.softmax_output(x, label).sum())(scores).tolist()
        [[0.5, -0.5]]
    """
    if multi_output:
        grouped = data.reshape(*data.shape[:2], math.prod(data.shape[2:]))
    else:
        grouped = (
            data.reshape(math.prod(data.shape[:-1]), data.shape[-1]) if preserve_shape else _as_rows(data)
        )
    chances = probabilities(grouped, 1)
    output, wide = chances.reshape(data.shape), wide_float(data.dtype)
    if label is None:
        return output
    if label.shape == data.shape:
        return _head(data, output, output.astype(wide) - label.astype(wide), grad_scale, weighted=out_grad)

    positions = (grouped.shape[0], *grouped.shape[2:])
    classes = _row_classes(label, math.prod(positions)).reshape(positions)
    alpha = convert(smooth_alpha, wide)
    target = jnp.where(
        _is_class(classes, grouped.shape),
        1 - alpha,
        alpha / jnp.asarray(max_dim(grouped.shape[1] - 1, 1), wide),
    )
    gradient = chances.astype(wide) - target
    if use_ignore:
        gradient = jnp.where(jnp.expand_dims(classes, 1) == int(ignore_label), 0, gradient)
    if normalization == "valid":
        gradient /= jnp.maximum(jnp.sum(convert(label, jnp.int32) != int(ignore_label), dtype=wide), 1)
    else:
        gradient /= jnp.asarray(label.size if normalization == "batch" else math.prod(positions[1:]), wide)
    return _head(data, output, gradient, grad_scale, weighted=out_grad)


def _svm_output_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    if data := inputs["data"]:
        inputs["label"] = data[:-1] or (1,)


@_labelled("SVMOutput", shapes=_svm_output_shapes)
def svm_output(
    data: Array,
    label: Array | None = None,
    *,
    margin: Scalar = 1.0,
    regularization_coefficient: Scalar = 1.0,
    use_linear: bool = False,
) -> Array:
    """Return `data`, with the gradient of a one-against-all hinge loss on the classes in `label`.

    With `s` as 1 at the label's class and -1 elsewhere, the loss is the sum of
    `max(margin - s * data, 0)**2`. The gradient ignores the cotangent.

    Args:
        data: Float scores of shape (batch, classes).
        label: Classes of shape (batch,). Without it, this is the identity with its true derivative.
        margin: How far on the right side of 0 a score must lie to cost nothing.
        regularization_coefficient: The factor of the gradient.
        use_linear: Do not square the hinge.

    Returns:
        `data` unchanged, not the loss.
    """
    if label is None:
        return data
    scores = _as_rows(data).astype(wide_float(data.dtype))
    sign = jnp.where(_is_class(_row_classes(label, scores.shape[0]), scores.shape), 1, -1).astype(
        scores.dtype
    )
    shortfall = convert(margin, scores.dtype) - sign * scores
    gradient = jnp.where(shortfall > 0, -sign * (1 if use_linear else 2 * shortfall), 0)
    return _head(data, data, gradient, regularization_coefficient)


def _regression_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    data, label = inputs["data"], inputs["label"]
    if not data:
        return
    if not is_complete(label):
        inputs["label"] = data[:1] if data[1:] == (1,) and len(label or ()) < 2 else data
    elif is_complete(data):
        require(
            label[:1] == data[:1] and math.prod(label) == math.prod(data),
            f"label has shape {describe(label)}, but the batch and size of {describe(data)} are needed",
        )


def _regression(
    data: Array, output: Array, label: Array | None, grad_scale: Scalar, slope: Callable[[Array], Array]
) -> Array:
    """`slope` turns `output - label` into the gradient, which is averaged over each sample's outputs."""
    if label is None:
        return output
    wide = wide_float(data.dtype)
    error = output.astype(wide) - label.reshape(data.shape).astype(wide)
    return _head(data, output, slope(error) / math.prod(data.shape[1:]), grad_scale)


@_labelled("LinearRegressionOutput", "_sparse_LinearRegressionOutput", shapes=_regression_shapes)
def linear_regression_output(data: Array, label: Array | None = None, *, grad_scale: Scalar = 1.0) -> Array:
    """Return `data`, with the gradient of a squared error.

    The gradient is `grad_scale * (data - label) / n`, where `n` is the number of outputs in one sample, not
    the batch size. It ignores the cotangent.

    Args:
        data: Float predictions of shape (batch, ...).
        label: Targets with the batch size and number of elements of `data`. Without it, the output has its
            true derivative.
        grad_scale: The factor of the gradient.

    Returns:
        `data` unchanged, not the loss.

    Examples:
        >>> data, label = jnp.array([[1.0, 4.0]]), jnp.zeros((1, 2))
        >>> jax.grad(lambda x: ops.linear_regression_output(x, label).sum())(data).tolist()
        [[0.5, 2.0]]
    """
    return _regression(data, data, label, grad_scale, jnp.positive)


@_labelled("LogisticRegressionOutput", "_sparse_LogisticRegressionOutput", shapes=_regression_shapes)
def logistic_regression_output(data: Array, label: Array | None = None, *, grad_scale: Scalar = 1.0) -> Array:
    """Compute a sigmoid, with the gradient of the binary cross-entropy.

    The gradient is `grad_scale * (output - label) / n`, where `n` is the number of outputs in one sample, not
    the batch size. It ignores the cotangent.

    Args:
        data: Float logits of shape (batch, ...).
        label: Targets with the batch size and number of elements of `data`. Without it, the output has its
            true derivative.
        grad_scale: The factor of the gradient.

    Returns:
        Probabilities in the shape of `data`, not the loss.

    Examples:
        >>> logits, label = jnp.zeros((1, 1)), jnp.ones((1, 1))
        >>> jax.grad(lambda x: ops.logistic_regression_output(x, label).sum())(logits).tolist()
        [[-0.5]]
    """
    require_float(data)
    return _regression(data, jax.nn.sigmoid(data), label, grad_scale, jnp.positive)


@_labelled("MAERegressionOutput", "_sparse_MAERegressionOutput", shapes=_regression_shapes)
def mae_regression_output(data: Array, label: Array | None = None, *, grad_scale: Scalar = 1.0) -> Array:
    """Return `data`, with the gradient of an absolute error.

    The gradient is `grad_scale * sign(data - label) / n`, where `n` is the number of outputs in one sample.
    As in MXNet, the sign is -1 where the two are equal. It ignores the cotangent.

    Args:
        data: Float predictions of shape (batch, ...).
        label: Targets with the batch size and number of elements of `data`. Without it, the output has its
            true derivative.
        grad_scale: The factor of the gradient.

    Returns:
        `data` unchanged, not the loss.
    """
    return _regression(data, data, label, grad_scale, lambda x: jnp.where(x > 0, 1, -1).astype(x.dtype))


@operator("MakeLoss", loss_head=True, shapes=like_first)
def make_loss(
    data: Array,
    *,
    grad_scale: Scalar = 1.0,
    valid_thresh: Scalar = 0.0,
    normalization: Normalization = "null",
) -> Array:
    """Return `data` as a loss: the gradient of each element is `grad_scale`, whatever the cotangent.

    This is MXNet's `MakeLoss`. Its `make_loss`, which has no attributes, is `plain_make_loss`.

    Args:
        data: Float losses of shape (batch, ...).
        grad_scale: The factor of the gradient.
        valid_thresh: The value above which an element counts for `normalization="valid"`.
        normalization: Divides the gradient by 1 (`null`), by the batch size (`batch`), or by the number of
            elements above `valid_thresh` (`valid`).

    Returns:
        `data` unchanged.

    Examples:
        >>> jax.grad(lambda x: 100 * ops.make_loss(x, normalization="batch").sum())(jnp.ones(2)).tolist()
        [0.5, 0.5]
    """
    gradient = jnp.ones_like(data, wide_float(data.dtype))
    if normalization == "batch":
        gradient /= data.shape[0]
    elif normalization == "valid":
        gradient /= jnp.maximum(jnp.sum(data > convert(valid_thresh, data.dtype), dtype=gradient.dtype), 1)
    return _head(data, data, gradient, grad_scale)


@operator("make_loss", "_sparse_make_loss", loss_head=True, outputs=("loss",), shapes=like_first)
def plain_make_loss(data: Array) -> Array:
    """Return `data` as a loss: the gradient of each element is 1, whatever the cotangent.

    This is MXNet's `make_loss`. Its `MakeLoss`, which can scale the gradient, is `ops.make_loss`.

    Args:
        data: Losses of any shape.

    Returns:
        `data` unchanged.
    """
    return with_gradient(data, data, loss_scaled(jnp.ones_like(data)), only_term, _NO_FORWARD_MODE)


def _warp_ctc_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    data, steps = inputs["data"], settings["input_length"]
    require(not data or len(data) == 2, "data must have the shape (steps * batch, classes)")
    if data and data[0] != UNKNOWN and "label" in inputs.names:
        require(steps > 0 and data[0] % steps == 0, f"input_length {steps} does not divide {data[0]} rows")
        inputs["label"] = (data[0] // steps * settings["label_length"],)


@_labelled("WarpCTC", shapes=_warp_ctc_shapes)
def warp_ctc(
    data: Array, label: Array | None = None, *, label_length: int = 0, input_length: int = 0
) -> Array:
    """Compute the softmax of each row, with the gradient of the CTC loss, as MXNet's plug-in does.

    The gradient ignores the cotangent. `ctc_loss` gives the loss itself.

    Args:
        data: Float scores of shape `(input_length * batch, classes)`, step by step.
        label: `label_length` classes for each sequence in turn, as one vector. The blanks, class 0, are
            padding. Without it, this is a plain softmax with its true derivative.
        label_length: The number of labels of each sequence, padding included.
        input_length: The number of steps of each sequence.

    Returns:
        Probabilities in the shape of `data`.
    """
    require_float(data)
    output = jax.nn.softmax(data)
    if label is None:
        return output
    scores = lax.stop_gradient(data).reshape(input_length, -1, data.shape[1])
    rows = convert(lax.stop_gradient(label), jnp.int32).reshape(scores.shape[1], label_length)
    rows = jnp.take_along_axis(rows, jnp.argsort(rows == 0, axis=1, stable=True), axis=1)
    return _head(data, output, jax.grad(lambda x: ctc_loss(x, rows).sum())(scores), 1.0)

"""Losses and likelihoods that are computed in the forward pass."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, as_index, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels import varying
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.conveniences import Flag
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, describe, tie, usual_dtypes
from mxjax._core.sizes import at_least

__all__ = ["ctc_loss", "hawkesll", "softmax_cross_entropy"]

LOG_ZERO = -1e30  # finite, so that adding two impossible paths has a gradient


def _whole(values: Any) -> np.ndarray:
    """Concrete indices as integers in NumPy, so that checking them compiles nothing."""
    array = np.asarray(values)
    return np.nan_to_num(array.astype(np.float64)).clip(-(2**62), 2**62).astype(np.int64)


def _require_classes(classes: Any, count: int, name: str) -> None:
    wrong = classes[(classes < 0) | (classes >= count)]
    require(not wrong.size, f"{name} {wrong[:1].sum()} is out of range for {count} classes")


def _lengths(inputs: Slots, name: str, rank: int) -> tuple[int, ...]:
    """The shape of an input that must have `rank` axes, as far as it is known."""
    shape = (UNKNOWN,) * rank if inputs[name] is None else inputs[name]
    require(len(shape) == rank, f"{name} must have {rank} dimensions, not shape {describe(shape)}")
    return shape


@jax.custom_jvp
def _capped(surprise: Array) -> Array:
    """MXNet floors the probability at 1e-8 in the loss, but not in its gradient."""
    return jnp.minimum(surprise, -math.log(1e-8))


_capped.defjvps(lambda tangent, output, surprise: tangent)


def _cross_entropy_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["label"] = _lengths(inputs, "data", 2)[:1]
    outputs[0] = (1,)


@operator(
    "softmax_cross_entropy",
    shapes=_cross_entropy_shapes,
    dtypes=usual_dtypes(free=("label",)),
    check_values=lambda inputs, settings: _require_classes(_whole(inputs[1]), inputs[0].shape[1], "label"),
)
def softmax_cross_entropy(data: Array, label: Array) -> Array:
    """Sum `-log(softmax(data)[label])` over the rows of `data`.

    Each probability counts as at least 1e-8, which does not affect the gradient.

    Args:
        data: Float scores before the softmax, of shape (batch, classes).
        label: Classes of shape (batch,), in any dtype. One out of range raises, and is clipped under `jit`.

    Returns:
        The sum over the batch, not the mean, with shape (1,).

    Examples:
        >>> round(ops.softmax_cross_entropy(jnp.zeros((2, 2)), jnp.array([0, 1])).item(), 3)  # 2 * log(2)
        1.386
    """
    require_float(data)
    logs = jax.nn.log_softmax(data.astype(wide_float(data.dtype)))
    classes = jnp.clip(as_index(label), 0, data.shape[1] - 1)
    return _capped(-jnp.take_along_axis(logs, classes[:, None], 1)).sum(0).astype(data.dtype)


def _ctc_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    steps, batch, _ = _lengths(inputs, "data", 3)
    inputs["label"] = (batch, UNKNOWN)
    batch, longest = inputs["label"]
    require(steps == UNKNOWN or at_least(steps, longest), f"{longest} labels cannot fit in {steps} steps")
    inputs["data_lengths"] = inputs["label_lengths"] = outputs[0] = (batch,)


def label_lengths_of(label: Any, given: Any, blank_label: str) -> Any:
    """The `given` lengths, or else those that padding marks, for NumPy's or JAX's arrays."""
    if given is not None:
        return given.astype(label.dtype).clip(0, label.shape[1])
    return (label != (0 if blank_label == "first" else -1)).cumprod(1, np.int32).sum(1)


def _check_ctc_labels(inputs: Sequence[Array], settings: Settings) -> None:
    label, given = _whole(inputs[1]), _whole(inputs[-1]) if settings["use_label_lengths"] else None
    lengths = label_lengths_of(label, given, settings["blank_label"])
    _require_classes(label[np.arange(label.shape[1])[None] < lengths[:, None]], inputs[0].shape[2], "label")


@jax.jit  # or each uncompiled call would compile its loop again
def _ctc_log_likelihood(logs: Array, label: Array, steps: Array, length: Array, blank: int) -> Array:
    """Sum over the alignments of one sequence, by the forward algorithm."""
    path = jnp.full(2 * label.shape[0] + 1, blank, label.dtype).at[1::2].set(label)
    may_skip = (path != blank) & (path != jnp.roll(path, 2))

    def step(reached: Array, inputs: tuple[Array, Array]) -> tuple[Array, None]:
        emitted, is_valid = inputs
        earlier = jnp.pad(reached, (2, 0), constant_values=LOG_ZERO)
        ways = jnp.stack([reached, earlier[1:-1], jnp.where(may_skip, earlier[:-2], LOG_ZERO)])
        return jnp.where(is_valid, jax.nn.logsumexp(ways, 0) + emitted, reached), None

    start = jnp.full(path.shape, LOG_ZERO, logs.dtype).at[0].set(0)
    emissions = jnp.maximum(jnp.take(logs, path, 1, mode="clip"), LOG_ZERO)
    reached, _ = varying.scan(step, start, (emissions, jnp.arange(logs.shape[0], dtype=steps.dtype) < steps))
    return jnp.logaddexp(reached[2 * length], jnp.where(length > 0, reached[2 * length - 1], LOG_ZERO))


@operator(
    "CTCLoss",
    "_contrib_CTCLoss",
    "_contrib_ctc_loss",
    "ctc_loss",
    when={
        "data_lengths": Flag("use_data_lengths"),
        "label_lengths": Flag("use_label_lengths"),
    },
    outputs=("output0",),
    shapes=_ctc_shapes,
    dtypes=usual_dtypes(free=("label", "data_lengths", "label_lengths")),
    check_values=_check_ctc_labels,
    gradient_from_output=True,
)
def ctc_loss(
    data: Array,
    label: Array,
    data_lengths: Array | None = None,
    label_lengths: Array | None = None,
    *,
    use_data_lengths: bool = False,
    use_label_lengths: bool = False,
    blank_label: Literal["first", "last"] = "first",
) -> Array:
    """Compute the connectionist temporal classification loss of each sequence.

    That is minus the logarithm of the total probability of all paths that give the labels once repeats are
    merged and blanks removed. As in MXNet, a sequence that is too short for its labels has loss 0.

    Args:
        data: Float scores before the softmax, of shape (steps, batch, classes). The blank is one of the
            classes.
        label: Classes of shape (batch, labels). Without `label_lengths`, a row ends at its first 0, or with
            `blank_label="last"` at its first -1.
        data_lengths: Each sequence's number of steps, of shape (batch,).
        label_lengths: Each sequence's number of labels, of shape (batch,).
        use_data_lengths, use_label_lengths: Whether that input is given.
        blank_label: Whether the blank is class 0 (`first`) or the last class (`last`).

    Returns:
        The losses, of shape (batch,).

    Examples:
        >>> round(ops.ctc_loss(jnp.zeros((2, 1, 2)), jnp.array([[1]])).item(), 3)  # -log(3 / 4)
        0.288
    """
    require_float(data)
    count, batch, classes = data.shape
    label = as_index(label)
    steps = jnp.full(batch, count, jnp.int32) if data_lengths is None else as_index(data_lengths)
    valid = lax.broadcasted_iota(steps.dtype, (count, batch, 1), 0) < steps[None, :, None]
    logs = jax.nn.log_softmax(jnp.where(valid, data, 0).astype(wide_float(data.dtype)))
    lengths = label_lengths_of(label, label_lengths, blank_label)
    blank = 0 if blank_label == "first" else classes - 1
    likelihood = jax.vmap(_ctc_log_likelihood, (1, 0, 0, 0, None))(logs, label, steps, lengths, blank)
    return jnp.where(likelihood < LOG_ZERO / 2, 0, -likelihood).astype(data.dtype)


def _hawkes_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, "lda"), (inputs, "state"), (outputs, "out_state"))
    batch, kinds = _lengths(inputs, "lda", 2)
    inputs["alpha"] = inputs["beta"] = (kinds,)
    inputs["lags"] = (batch, UNKNOWN)
    tie((inputs, "lags"), (inputs, "marks"))
    inputs["valid_length"] = inputs["max_time"] = outputs[0] = (batch,)


def _hawkes_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs.suggest("marks", "int32")
    usual_dtypes(free=("marks", "valid_length"))(inputs, outputs, settings)


def _check_marks(inputs: Sequence[Array], settings: Settings) -> None:
    marks, lengths = np.asarray(inputs[5]).astype("int64"), np.asarray(inputs[6])
    _require_classes(marks[np.arange(marks.shape[1])[None] < lengths[:, None]], inputs[0].shape[1], "mark")


@operator(
    "_contrib_hawkesll",
    outputs=("output", "out_state"),
    shapes=_hawkes_shapes,
    dtypes=_hawkes_dtypes,
    check_values=_check_marks,
    exact_inputs=("marks", "valid_length"),
)
def hawkesll(
    lda: Array,
    alpha: Array,
    beta: Array,
    state: Array,
    lags: Array,
    marks: Array,
    valid_length: Array,
    max_time: Array,
) -> tuple[Array, Array]:
    """Compute the log-likelihood of marked event sequences under independent Hawkes processes.

    Mark `k` has the intensity `lda[k] + alpha[k] * beta[k] * state[k]`, where `state[k]` decays at the rate
    `beta[k]` and rises by 1 at each of its events. As in MXNet, no gradient passes through either state.

    Args:
        lda: The background intensities, of shape (batch, marks).
        alpha: Each mark's branching ratio, of shape (marks,).
        beta: Each mark's rate of decay, of shape (marks,).
        state: The state at time 0, of shape (batch, marks).
        lags: The time from the event before, or from 0, of shape (batch, events).
        marks: Each event's mark, of shape (batch, events). One out of range raises, and is skipped under
            `jit`.
        valid_length: How many of each row's events count, of shape (batch,).
        max_time: The end of each sequence's period of observation, of shape (batch,).

    Returns:
        The log-likelihoods, of shape (batch,), and the state at `max_time`, of shape (batch, marks).
    """
    require_float(lda)
    dtype, wide = lda.dtype, wide_float(lda.dtype)
    lda, state, lags, max_time = (x.astype(wide) for x in (lda, lax.stop_gradient(state), lags, max_time))
    alpha, beta = alpha.astype(wide)[None], beta.astype(wide)[None]
    valid = lax.broadcasted_iota(wide, lags.shape, 1) < lax.stop_gradient(valid_length).astype(wide)[:, None]
    lags = jnp.where(valid, lags, 0)
    events = jax.nn.one_hot(jnp.where(valid, as_index(marks), -1).T, lda.shape[1], dtype=bool)

    def decay(memory: Array, time: Array) -> tuple[Array, Array]:
        """The state after `time` without events, and the intensity's integral over that time."""
        lost = -memory * jnp.expm1(-beta * time[:, None])
        return memory * jnp.exp(-beta * time[:, None]), (lda * time[:, None] + alpha * lost).sum(1)

    def step(memory: Array, inputs: Any) -> tuple[Array, Array]:
        lag, happened = inputs
        memory, expected = decay(memory, lag)
        intensity = jnp.where(happened, lda + alpha * beta * memory, 1)
        return memory + happened.astype(wide), jnp.log(intensity).sum(1) - expected

    memory, terms = varying.scan(step, state, (lags.T, events))
    memory, expected = decay(memory, max_time - lags.sum(1))
    return (terms.sum(0) - expected).astype(dtype), lax.stop_gradient(memory).astype(dtype)

"""NumPy forms of softmax and its relatives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.numpy_forms.common import Array, Result, float_form, masked, reduced, total
from mxjax._core.operator.attributes import Settings


def _shifted(logits: Array, axis: int) -> Array:
    return logits - reduced(np.maximum, logits, (axis % logits.ndim,))


def probabilities(logits: Array, axis: int) -> Array:
    y = _shifted(logits, axis)
    np.exp(y, y)
    y /= total(y, (axis % y.ndim,))
    return y


def _gradient(g: Array, y: Array, axis: int) -> Array:
    gradient = g - total(g * y, (axis % y.ndim,))
    gradient *= y
    return gradient


def _cooled(x: Array, temperature: float | None) -> Array:
    return x if temperature is None else x / temperature


def _is_plain(settings: Settings, inputs: Sequence[Any]) -> bool:
    shape = inputs[0].shape
    return (
        0 not in shape
        and -len(shape) <= settings["axis"] < len(shape)
        and settings["dtype"] in (None, inputs[0].dtype)
        and len(inputs) == 1 + bool(settings["use_length"])
    )


@float_form(ops.softmax, when=lambda settings, inputs: len(inputs) == 1 and _is_plain(settings, inputs))
def _softmax(x: Array, *, axis: int, temperature: float | None, **_: Any) -> Result:
    y = probabilities(_cooled(x, temperature), axis)
    return (y,), lambda needed, g: (_cooled(_gradient(g, y, axis), temperature),)


@float_form(ops.softmax, when=_is_plain)
def _softmax_within(x: Array, length: Array, *, axis: int, temperature: float | None, **_: Any) -> Result:
    axis %= x.ndim
    limit = length.astype(np.int32).reshape(*x.shape[:axis], 1, *x.shape[axis + 1 :])
    within = np.arange(x.shape[axis], dtype=np.int32).reshape(-1, *(1,) * (x.ndim - axis - 1)) < limit
    y = masked(within, probabilities(np.where(within, _cooled(x, temperature), np.finfo(x.dtype).min), axis))
    return (y,), lambda needed, g: (
        _cooled(masked(within, _gradient(masked(within, g), y, axis)), temperature),
        None,
    )


@float_form(ops.log_softmax, when=_is_plain)
def _log_softmax(x: Array, *, axis: int, temperature: float | None, **_: Any) -> Result:
    y, axes = _shifted(_cooled(x, temperature), axis), (axis % x.ndim,)
    y -= np.log(total(np.exp(y), axes))

    def pullback(needed: Any, g: Array) -> Any:
        gradient = np.exp(y)
        gradient *= total(g, axes)
        return (_cooled(np.subtract(g, gradient, gradient), temperature),)

    return (y,), pullback


@float_form(
    ops.softmax_activation,
    when=lambda settings, xs: (
        0 not in xs[0].shape and (settings["mode"] == "instance" or len(xs[0].shape) > 2)
    ),
)
def _softmax_activation(x: Array, *, mode: str) -> Result:
    y = probabilities(x, 1 if mode == "channel" else -1)
    return (y,), lambda needed, g: (_gradient(g, y, min(1, y.ndim - 1)),)

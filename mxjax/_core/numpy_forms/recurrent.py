"""The fused RNN operator. Only the product with the hidden state, and its adjoint, stay inside the time loop.

A cell takes the `drive` (steps, batch, gates) from its input, which it overwrites, and `states` of shape
(kinds, steps + 1, batch, size), which it fills from step 0. It returns its backward pass. That takes the
cotangents of the outputs and of the last states, turns the latter into those of the first states, and gives
the gradients of the gates' input and hidden parts.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core import threefry
from mxjax._core.numpy_forms.common import Result
from mxjax._core.numpy_forms.layers import layer_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops import recurrent

Backward = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def _split(gates: np.ndarray, count: int) -> np.ndarray:
    """A view of (steps, batch, gates) as (count, steps, batch, size)."""
    return gates.reshape(*gates.shape[:2], count, -1).transpose(2, 0, 1, 3)


def _lstm(drive: np.ndarray, matrix: np.ndarray, bias: np.ndarray, states: np.ndarray) -> Backward:
    hidden, memory = states
    admit, forget, new, emit = _split(drive, 4)
    # sigmoid(x) is tanh(x / 2) / 2 + 1 / 2, so one call of tanh serves all four gates.
    scale = np.empty_like(drive[0])
    scale[:] = np.repeat([0.5, 0.5, 1, 0.5], hidden.shape[2])
    shift, squashed = 1 - scale, np.empty_like(memory[1:])
    drive += bias
    for t, gates in enumerate(drive):
        gates += hidden[t] @ matrix.T
        gates *= scale
        np.tanh(gates, out=gates)
        gates *= scale
        gates += shift
        np.add(forget[t] * memory[t], admit[t] * new[t], out=memory[t + 1])
        np.multiply(emit[t], np.tanh(memory[t + 1], out=squashed[t]), out=hidden[t + 1])

    def backward(dy: np.ndarray, carried: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dh, dc = carried
        dgates, floor = np.empty_like(drive), shift - scale
        parts = _split(dgates, 4)
        for t in reversed(range(len(drive))):
            dh += dy[t]
            dc += dh * (emit[t] - hidden[t + 1] * squashed[t])
            for part, a, b in zip(parts, (dc, dc, dc, dh), (new, memory, admit, squashed)):
                np.multiply(a, b[t], out=part[t])
            dgates[t] *= (1 - drive[t]) * (drive[t] - floor)
            dc *= forget[t]
            np.matmul(dgates[t], matrix, out=dh)
        return dgates, dgates

    return backward


def _gru(drive: np.ndarray, matrix: np.ndarray, bias: np.ndarray, states: np.ndarray) -> Backward:
    (hidden,), size = states, states.shape[3]
    (reset, update, new), recalled = _split(drive, 3), np.empty_like(hidden[1:])
    for t, gates in enumerate(drive[..., : 2 * size]):
        own = hidden[t] @ matrix.T
        own += bias
        np.divide(1, 1 + np.exp(-(gates + own[:, : 2 * size])), out=gates)
        recalled[t] = own[:, 2 * size :]
        np.tanh(new[t] + reset[t] * recalled[t], out=new[t])
        np.add(new[t], update[t] * (hidden[t] - new[t]), out=hidden[t + 1])

    def backward(dy: np.ndarray, carried: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (dh,), down, dnew = carried, np.empty_like(drive), np.empty_like(recalled)
        dreset, dupdate, drecalled = _split(down, 3)
        for t in reversed(range(len(drive))):
            dh += dy[t]
            kept = dh * update[t]
            dh -= kept
            np.multiply(dh, 1 - new[t] * new[t], out=dnew[t])
            np.multiply(dh * update[t], hidden[t] - new[t], out=dupdate[t])
            np.multiply(dnew[t], reset[t], out=drecalled[t])
            np.multiply(drecalled[t] * recalled[t], 1 - reset[t], out=dreset[t])
            np.add(down[t] @ matrix, kept, out=dh)
        return np.concatenate([down[..., : 2 * size], dnew], 2), down

    return backward


def _plain(
    drive: np.ndarray, matrix: np.ndarray, bias: np.ndarray, states: np.ndarray, relu: bool
) -> Backward:
    (hidden,) = states
    drive += bias
    for t, gates in enumerate(drive):
        gates += hidden[t] @ matrix.T
        hidden[t + 1] = np.maximum(gates, 0) if relu else np.tanh(gates)

    def backward(dy: np.ndarray, carried: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dgates = (hidden[1:] > 0).astype(dy.dtype) if relu else 1 - hidden[1:] ** 2
        for t in reversed(range(len(dgates))):
            dgates[t] *= carried[0] + dy[t]
            np.matmul(dgates[t], matrix, out=carried[0])
        return dgates, dgates

    return backward


_CELLS: dict[str, Callable[..., Backward]] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_relu": functools.partial(_plain, relu=True),
    "rnn_tanh": functools.partial(_plain, relu=False),
}


def _unpack(flat: np.ndarray, input_size: int, settings: Settings) -> list[list[np.ndarray]]:
    """Views of the two matrices and the pair of biases of each layer and direction."""
    weights, start = [], 0
    for shapes in recurrent.layer_shapes(input_size, settings):
        middle, end = start + math.prod(shapes[0]), start + sum(map(math.prod, shapes))
        weights.append([flat[start:middle].reshape(shapes[0]), flat[middle:end].reshape(shapes[1])])
        start = end
    return [[*pair, biases] for pair, biases in zip(weights, flat[start:].reshape(len(weights), 2, -1))]


def _rows(x: np.ndarray) -> np.ndarray:
    return x.reshape(-1, x.shape[-1])


def _direction(
    mode: str, x: np.ndarray, weights: Sequence[np.ndarray], first: np.ndarray
) -> tuple[np.ndarray, Any]:
    """A cell's states as it runs forwards over `x`, and a pullback that writes the weights' gradients."""
    inward, matrix, biases = weights
    rows, states = _rows(x), np.empty((len(first), len(x) + 1, *first.shape[1:]), x.dtype)
    states[:, 0] = first
    drive = (rows @ inward.T).reshape(*x.shape[:2], -1)
    drive += biases[0]
    backward = _CELLS[mode](drive, matrix, biases[1], states)

    def pull(dy: np.ndarray, carried: np.ndarray, into: Sequence[np.ndarray], needs_input: bool) -> Any:
        parts = [_rows(part) for part in backward(dy, carried)]
        for i, source in enumerate((rows, _rows(states[0, :-1]))):
            np.matmul(parts[i].T, source, out=into[i])
            np.matmul(np.ones(len(rows), rows.dtype), parts[i], out=into[2][i])
        return (parts[0] @ inward).reshape(x.shape) if needs_input else None

    return states, pull


def _is_usual(settings: Settings, inputs: Sequence[Any]) -> bool:
    is_plain = settings["projection_size"] is None and settings["lstm_state_clip_min"] is None
    return is_plain and not settings["use_sequence_length"] and settings["p"] < 1


@layer_form(recurrent.rnn, when=_is_usual)
def rnn(
    data: np.ndarray,
    parameters: np.ndarray,
    *initial: np.ndarray,
    p: float,
    key: Any,
    training: bool,
    **settings: Any,
) -> Result:
    weights, first = _unpack(np.ascontiguousarray(parameters), data.shape[2], settings), np.array(initial)
    orders = [slice(None), slice(None, None, -1)][: 1 + settings["bidirectional"]]
    x, last, masks, pulls = data, np.empty_like(first), {}, []
    for layer in range(settings["num_layers"]):
        if layer and training and p:
            fractions = threefry.random_bits(threefry.fold_in(key, layer), 32, x.shape) >> 9
            kept = fractions >= math.ceil(np.float32(p) * 2**23)
            masks[layer] = kept * x.dtype.type(1 / (1 - p))
            x = x * masks[layer]
        outputs = []
        for i, order in enumerate(orders, layer * len(orders)):
            states, pull = _direction(settings["mode"], x[order], weights[i], first[:, i])
            last[:, i] = states[:, -1]
            outputs.append(states[0, 1:][order])
            pulls.append(pull)
        x = np.concatenate(outputs, 2) if len(outputs) > 1 else outputs[0]

    def pullback(needed: Sequence[bool], dy: Any, *dlast: np.ndarray) -> list[Any]:
        carried, flat = (
            np.array(dlast) if dlast else np.zeros_like(first),
            np.empty(parameters.shape, data.dtype),
        )
        into = _unpack(flat, data.shape[2], settings)
        for layer in reversed(range(settings["num_layers"])):
            halves, dy = _split(dy, len(orders)), None
            for i, (order, half) in enumerate(zip(orders, halves), layer * len(orders)):
                dx = pulls[i](half[order], carried[:, i], into[i], layer or needed[0])
                if dx is not None:
                    dy = dx if dy is None else dy + dx[order]
            if layer in masks:
                dy *= masks[layer]
        return [dy, flat, *carried]

    return [x, *last] if settings["state_outputs"] else [x], pullback

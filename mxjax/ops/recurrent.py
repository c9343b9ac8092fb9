"""The fused RNN operator: unpack one flat parameter vector, then run layers of LSTM, GRU or plain cells."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, as_index, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.jax_compat import classic_scan_and_remat
from mxjax._core.kernels import varying
from mxjax._core.kernels.linear import linear
from mxjax._core.operator.attributes import Key, Settings
from mxjax._core.operator.conveniences import Flag, Given
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, describe, tie, usual_dtypes, with_axis
from mxjax.ops.activations import dropout

__all__ = ["Weights", "rnn", "run_layers", "unpack_weights"]

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


class Weights(NamedTuple):
    """One direction of one layer. Each matrix has shape (outputs, inputs)."""

    input: Array
    hidden: Array
    input_bias: Array
    hidden_bias: Array
    projection: Array | None = None


class _Cell(NamedTuple):
    mode: str
    reverse: bool
    clip: tuple[float, float] | None
    clip_nan: bool


def _directions(settings: Settings) -> int:
    return 2 if settings["bidirectional"] else 1


def _output_size(settings: Settings) -> int:
    return settings["projection_size"] or settings["state_size"]


def _matrix_shapes(input_size: int, settings: Settings) -> list[Shape]:
    """The matrices of one direction of a layer, as the flat vector holds them."""
    size, output = settings["state_size"], _output_size(settings)
    gates = _GATES[settings["mode"]] * size
    return [(gates, input_size), (gates, output), *([(output, size)] if settings["projection_size"] else [])]


def parameter_count(input_size: int, settings: Settings) -> int:
    """The length of the flat parameter vector."""
    directions, biases = _directions(settings), 2 * _GATES[settings["mode"]] * settings["state_size"]
    first, later = (
        sum(map(math.prod, _matrix_shapes(size, settings))) + biases
        for size in (input_size, directions * _output_size(settings))
    )
    return directions * (first + later * (settings["num_layers"] - 1))


def layer_shapes(input_size: int, settings: Settings) -> list[list[Shape]]:
    """The shapes of the matrices of each layer and direction, in the order of the states."""
    directions = _directions(settings)
    sizes = [input_size] + [directions * _output_size(settings)] * (settings["num_layers"] - 1)
    return [_matrix_shapes(size, settings) for size in sizes for _ in range(directions)]


def unpack_weights(parameters: Array, input_size: int, settings: Settings) -> list[Weights]:
    """Cut the flat vector into the weights of each layer and direction, in the order of the states.

    The vector holds every matrix first, and then every bias. `settings` are those of `rnn`.
    """
    layers = layer_shapes(input_size, settings)
    lengths = [math.prod(shape) for shapes in layers for shape in shapes]
    *flat, rest = lax.split(parameters, [*lengths, parameters.size - sum(lengths)])
    pieces, biases = iter(flat), rest.reshape(len(layers), 2, -1)
    matrices = [[next(pieces).reshape(shape) for shape in shapes] for shapes in layers]
    return [Weights(m[0], m[1], biases[i, 0], biases[i, 1], *m[2:]) for i, m in enumerate(matrices)]


def _times(x: Array, matrix: Array) -> Array:
    """`x @ matrix.T` as one 2-D product, in the matrix's dtype but accumulated in at least float32."""
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1]).astype(matrix.dtype)
    return linear(rows, matrix, wide_float(matrix.dtype)).reshape(*x.shape[:-1], matrix.shape[0])


def _advance(cell: _Cell, gates: Array, candidate: Any, state: Any, projection: Any) -> tuple[Array, ...]:
    """The next state, from the gates' inputs."""
    if cell.mode == "gru":
        reset, update, recalled = jnp.split(gates, 3, axis=1)
        new = jnp.tanh(candidate + jax.nn.sigmoid(reset) * recalled)
        return (new + jax.nn.sigmoid(update) * (state[0] - new),)
    if cell.mode != "lstm":
        return (jnp.tanh(gates) if cell.mode == "rnn_tanh" else jax.nn.relu(gates),)
    admit, forget, new, emit = jnp.split(gates, 4, axis=1)
    memory = jax.nn.sigmoid(forget) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(new)
    if cell.clip:
        low, high = cell.clip
        below = ~(memory >= low) if cell.clip_nan else memory < low
        memory = jnp.where(below, low, jnp.where(memory > high, high, memory))
    hidden = jax.nn.sigmoid(emit) * jnp.tanh(memory)
    return hidden if projection is None else _times(hidden, projection), memory


@classic_scan_and_remat()
def _scan(cell: _Cell, valid: Any, matrix: Array, drive: Array, rest: Any) -> tuple[Any, Array]:
    """The last state, and every step's hidden state. A step's gates get `drive + hidden @ matrix.T`."""
    candidates, first, projection = rest

    def step(state: Any, inputs: Any) -> tuple[Any, Array]:
        own_drive, candidate, is_valid = inputs
        new = _advance(cell, own_drive + _times(state[0], matrix), candidate, state, projection)
        if is_valid is not None:
            new = tuple(jnp.where(is_valid, after, before) for after, before in zip(new, state))
        return new, new[0]

    return varying.scan(step, first, (drive, candidates, valid), reverse=cell.reverse)


_recur = jax.custom_jvp(_scan, nondiff_argnums=(0,))


@_recur.defjvp
def _recur_jvp(cell: _Cell, primals: Any, tangents: Any) -> Any:
    """A change of the matrix acts as a change of the drive.

    So the backward loop leaves the matrix's gradient to one large product after it.
    """
    (valid, matrix, drive, rest), (_, dmatrix, ddrive, drest) = primals, tangents
    (last, hidden), tangent_of = jax.linearize(functools.partial(_scan, cell, valid, matrix), drive, rest)
    first = rest[1][0][None]
    before = jnp.concatenate([hidden, first])[1:] if cell.reverse else jnp.concatenate([first, hidden])[:-1]
    return (last, hidden), tangent_of(ddrive + _times(before, dmatrix), drest)


@functools.partial(jax.jit, static_argnums=0)  # or each uncompiled call would compile its loop again
def _run_direction(cell: _Cell, x: Array, weights: Weights, first: Any, valid: Any) -> tuple[Any, Array]:
    x, weights, first, valid = varying.vary_together(x, weights, first, valid)
    drive, candidates = _times(x, weights.input), None
    drive += weights.input_bias.astype(drive.dtype)[None, None]
    if cell.mode == "gru":  # the reset gate scales the hidden half of the candidate, so the halves stay apart
        gates, candidates = jnp.split(drive, [2 * weights.hidden.shape[1]], axis=2)
        drive = jnp.concatenate([gates, jnp.zeros_like(candidates)], axis=2)
    drive += weights.hidden_bias.astype(drive.dtype)[None, None]
    return _recur(cell, valid, weights.hidden, drive, (candidates, first, weights.projection))


def run_layers(
    data: Array,
    weights: Sequence[Weights],
    state: Array,
    state_cell: Array | None,
    sequence_length: Array | None,
    settings: Settings,
    *,
    key: Array | None = None,
    training: bool = False,
) -> Array | tuple[Array, ...]:
    """Compute `rnn` with these `settings`, on weights from `unpack_weights`."""
    require_float(data)
    directions, wide = _directions(settings), wide_float(data.dtype)
    low, high = settings["lstm_state_clip_min"], settings["lstm_state_clip_max"]
    clip = None if low is None else (low, high)
    states = [x.astype(wide) for x in (state, state_cell) if x is not None]
    x, valid, lasts = data, None, []
    if sequence_length is not None:
        valid = (
            lax.broadcasted_iota(jnp.int32, (*data.shape[:2], 1), 0)
            < as_index(sequence_length)[None, :, None]
        )
        x = jnp.where(valid, x, 0)  # NaN in the padding must not reach a gradient
    for layer in range(settings["num_layers"]):
        if layer:
            own_key = None if key is None else jax.random.fold_in(key, layer)
            x = dropout(x, p=settings["p"], key=own_key, training=training)
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            cell = _Cell(settings["mode"], i % directions == 1, clip, settings["lstm_state_clip_nan"])
            last, hidden = _run_direction(cell, x, weights[i], tuple(s[i] for s in states), valid)
            lasts.append(last)
            outputs.append(hidden)
        x = jnp.concatenate(outputs, axis=2)
    output = (x if valid is None else jnp.where(valid, x, 0)).astype(data.dtype)
    if not settings["state_outputs"]:
        return output
    return output, *(jnp.stack(parts).astype(data.dtype) for parts in zip(*lasts))


def _check_settings(settings: Settings) -> None:
    for name in ("state_size", "num_layers", "projection_size"):
        require(
            settings[name] is None or settings[name] > 0, f"{name} must be positive, not {settings[name]}"
        )
    require(0 <= settings["p"] <= 1, f"p must be between 0 and 1, not {settings['p']}")
    low, high = settings["lstm_state_clip_min"], settings["lstm_state_clip_max"]
    require(
        settings["mode"] == "lstm" or (settings["projection_size"], low, high) == (None, None, None),
        f"projection and state clipping are for lstm, not {settings['mode']}",
    )
    require((low is None) == (high is None), "lstm_state_clip_min and lstm_state_clip_max go together")
    require(low is None or low <= high, f"lstm_state_clip_min, {low}, is above lstm_state_clip_max, {high}")


def _rnn_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    _check_settings(settings)
    directions, width = _directions(settings), _output_size(settings)
    data = inputs["data"] or (UNKNOWN,) * 3
    require(len(data) == 3, f"data must have shape (steps, batch, features), not {describe(data)}")
    outputs[0] = (*data[:2], directions * width)
    inputs["state"] = (directions * settings["num_layers"], outputs[0][1], width)
    inputs["state_cell"] = with_axis(inputs["state"], 2, settings["state_size"])
    batch = (inputs["state_cell"] or inputs["state"])[1]
    inputs["state"] = (UNKNOWN, batch, UNKNOWN)
    inputs["sequence_length"] = (batch,)
    outputs[0] = (UNKNOWN, batch, UNKNOWN)
    inputs["data"] = with_axis(outputs[0], 2, UNKNOWN)
    inputs["parameters"] = (UNKNOWN if data[2] == UNKNOWN else parameter_count(data[2], settings),)
    tie((inputs, "state"), (outputs, "state_output"))
    tie((inputs, "state_cell"), (outputs, "statecell_output"))


def _rnn_outputs(settings: Settings) -> tuple[str, ...]:
    states = ("state_output", "statecell_output") if settings["mode"] == "lstm" else ("state_output",)
    return ("output", *states) if settings["state_outputs"] else ("output",)


def _state_size(given: Given) -> int:
    return given.shapes["state_cell" if "state_cell" in given.shapes else "state"][2]


STATE_SIZES = {
    "state_size": _state_size,
    "num_layers": lambda given: given.shapes["state"][0] // (1 + given.setting("bidirectional")),
}


@operator(
    "RNN",
    when={
        "state_cell": lambda settings: settings["mode"] == "lstm",
        "sequence_length": Flag("use_sequence_length"),
    },
    inferred=STATE_SIZES,
    outputs=_rnn_outputs,
    draws=lambda settings, training: training and 0 < settings["p"] < 1 and settings["num_layers"] > 1,
    shapes=_rnn_shapes,
    dtypes=usual_dtypes(free=("sequence_length",)),
    amp="low",
)
def rnn(
    data: Array,
    parameters: Array,
    state: Array,
    state_cell: Array | None = None,
    sequence_length: Array | None = None,
    *,
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    mode: Literal["gru", "lstm", "rnn_relu", "rnn_tanh"],
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    lstm_state_clip_nan: bool = False,
    use_sequence_length: bool = False,
    key: Key | None = None,
    training: bool = False,
) -> Array | tuple[Array, ...]:
    """Run layers of LSTM, GRU or plain recurrent cells over a batch of sequences.

    With `a = W @ x + b` from the input and `r = R @ h + d` from the hidden state, a plain cell computes
    `h = tanh(a + r)`, or ReLU of it. An LSTM splits `a + r` into the input, forget, cell and output gates
    `i, f, g, o`, and computes `c = sigmoid(f) * c + sigmoid(i) * tanh(g)` and `h = sigmoid(o) * tanh(c)`.

    A GRU splits both into reset, update and candidate parts. With `z = sigmoid(a1 + r1)`, it computes
    `h = z * h + (1 - z) * tanh(a2 + sigmoid(a0 + r0) * r2)`. So the reset gate acts after the product.

    Args:
        data: Floats of shape (steps, batch, features), with time first.
        parameters: One vector. It holds `W`, `R` and any projection matrix for each layer and direction, and
            after all of those, `b` and `d` for each. A matrix is (outputs, inputs), with its gates in the
            order above.
        state: The first hidden state, of shape (layers * directions, batch, size), where `size` is
            `projection_size` or else `state_size`.
        state_cell: For `lstm` only, the first cell state, of shape (layers * directions, batch, state_size).
        sequence_length: Shape (batch,). Each sequence runs over its own steps only, in both directions, and
            its output is zero past them.
        state_size: The number of units in each layer and direction.
        num_layers: The number of stacked layers.
        bidirectional: Also run each layer backwards, and join its outputs after the forward ones.
        mode: The kind of cell.
        p: The chance of dropout between layers, in training. The last layer's output has none.
        state_outputs: Also return the last states.
        projection_size: For `lstm`, the size to which a matrix projects `h` at each step.
        lstm_state_clip_min, lstm_state_clip_max: Bounds on `c` at each step. Give both or neither.
        lstm_state_clip_nan: Whether that clipping turns NaN into the lower bound.
        use_sequence_length: Whether `sequence_length` is given.
        key: A JAX random key, needed when dropout acts.
        training: Whether dropout acts.

    Returns:
        The last layer's outputs, of shape (steps, batch, directions * size). With `state_outputs`, the last
            `state` follows, and for `lstm` the last `state_cell`.

    Examples:
        >>> parameters = jnp.array([1.0, 1.0, 0.0, 0.0])  # W, R, b and d of one unit
        >>> ops.rnn(jnp.ones((3, 1, 1)), parameters, jnp.zeros((1, 1, 1)), mode="rnn_relu").ravel().tolist()
        [1.0, 2.0, 3.0]
    """
    settings = {
        "state_size": state_size,
        "num_layers": num_layers,
        "bidirectional": bidirectional,
        "mode": mode,
        "p": p,
        "state_outputs": state_outputs,
        "projection_size": projection_size,
        "lstm_state_clip_min": lstm_state_clip_min,
        "lstm_state_clip_max": lstm_state_clip_max,
        "lstm_state_clip_nan": lstm_state_clip_nan,
    }
    weights = unpack_weights(parameters, data.shape[2], settings)
    return run_layers(data, weights, state, state_cell, sequence_length, settings, key=key, training=training)

"""The LSTM on 8-bit integers."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.kernels import varying
from mxjax._core.kernels.linear import linear
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator, operator_of
from mxjax._core.operator.rules import Slots
from mxjax.ops.quantized.levels import BOUNDS, quotient, ratio
from mxjax.ops.recurrent import STATE_SIZES, Weights, rnn, unpack_weights


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    rule: Any = operator_of(rnn).shapes
    rule(inputs, outputs, settings)
    inputs["data_scale"] = inputs["data_shift"] = (1,)


def _dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["data"] = "uint8"
    for slots, first in ((inputs, 1), (outputs, 0)):
        for i in range(first, len(slots)):
            slots[i] = "float32"


def _run_direction(
    x: Array, weights: Weights, first: tuple[Array, Array], scale: Array, shift: Array, reverse: bool
) -> tuple[tuple[Array, Array], Array]:
    """The last state and every hidden state. Those are real values on the data's grid, as `x` is."""
    top = jnp.abs(jnp.concatenate([weights.input, weights.hidden], axis=1)).max(axis=1, keepdims=True)
    from_input, from_hidden = (
        jnp.clip(jnp.round(matrix * ratio(jnp, 127.0, top)), *BOUNDS["int8"]) * quotient(jnp, top, 127)
        for matrix in (weights.input, weights.hidden)
    )

    def rounded(hidden: Array) -> Array:
        return ratio(jnp, jnp.clip(jnp.round(hidden * scale + shift), *BOUNDS["uint8"]) - shift, scale)

    def step(state: tuple[Array, Array], drive: Array) -> tuple[tuple[Array, Array], Array]:
        admit, forget, new, emit = jnp.split(drive + linear(state[0], from_hidden, exact=True), 4, axis=1)
        memory = jax.nn.sigmoid(forget) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(new)
        hidden = rounded(jax.nn.sigmoid(emit) * jnp.tanh(memory))
        return (hidden, memory), hidden

    drives = linear(x.reshape(-1, x.shape[2]), from_input, exact=True)
    drives += (weights.input_bias + weights.hidden_bias)[None]
    return varying.scan(
        step, (rounded(first[0]), first[1]), drives.reshape(*x.shape[:2], -1), reverse=reverse
    )


@operator(
    "_contrib_quantized_rnn",
    inferred=STATE_SIZES,
    outputs=operator_of(rnn).outputs,
    shapes=_shapes,
    dtypes=_dtypes,
)
def quantized_rnn(
    data: Array,
    parameters: Array,
    state: Array,
    state_cell: Array,
    data_scale: Array,
    data_shift: Array,
    *,
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    mode: Literal["lstm"],
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    lstm_state_clip_nan: bool = False,
    use_sequence_length: bool = False,
    quantized: bool = True,
) -> Array | tuple[Array, ...]:
    """Run the LSTM of `rnn` on uint8 data from `quantize_asym`.

    Each gate's weights are rounded to int8, and each hidden state to the data's own grid. It only predicts,
    and has no gradient.

    Args:
        data: The uint8 sequences, of shape (time, batch, features).
        parameters: All float32 weights and then all biases in one vector, packed as for `rnn`.
        state, state_cell: The first hidden and cell states: float32, of shape (num_layers * directions,
            batch, state_size).
        data_scale, data_shift: The grid of `data`, whose real values are `(data - data_shift) / data_scale`:
            float32, of shape (1,).
        state_size: The length of a hidden state.
        num_layers: The number of stacked layers.
        bidirectional: Whether each layer also runs backwards, which makes two directions.
        mode: Must be "lstm".
        p: The dropout between layers, which never acts.
        state_outputs: Whether to give the last states too.
        projection_size, lstm_state_clip_min, lstm_state_clip_max, lstm_state_clip_nan, use_sequence_length:
            Options of `rnn` that raise if they are set.
        quantized: Must be True.

    Returns:
        The last layer's hidden states in float32, of shape (time, batch, directions * state_size). With
            `state_outputs`, also the last hidden and cell states, each of the shape of `state`.
    """
    require(quantized, "quantized must be true")
    extras = (
        projection_size,
        lstm_state_clip_min,
        lstm_state_clip_max,
        lstm_state_clip_nan,
        use_sequence_length,
    )
    require(not any(extras), "has no projection, state clipping or sequence lengths")
    sizes = {"state_size": state_size, "num_layers": num_layers, "projection_size": None}
    parameters, state, state_cell, scale, shift = lax.stop_gradient(
        (parameters, state, state_cell, data_scale.reshape(()), data_shift.reshape(()))
    )
    weights = unpack_weights(
        parameters, data.shape[2], {**sizes, "mode": mode, "bidirectional": bidirectional}
    )
    x, directions, lasts = ratio(jnp, data.astype(jnp.float32) - shift, scale), 1 + bidirectional, []
    for first in range(0, len(weights), directions):
        runs = [
            _run_direction(x, weights[i], (state[i], state_cell[i]), scale, shift, reverse=i > first)
            for i in range(first, first + directions)
        ]
        lasts += [last for last, _ in runs]
        x = jnp.concatenate([hidden for _, hidden in runs], axis=2)
    return (x, *map(jnp.stack, zip(*lasts))) if state_outputs else x

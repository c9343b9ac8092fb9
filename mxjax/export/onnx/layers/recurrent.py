"""The fused RNN operator, as one `LSTM`, `GRU` or `RNN` node for each layer."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax.export.onnx.builder import Builder, Tensor, placeholder
from mxjax.export.onnx.dtypes import working_dtype
from mxjax.export.onnx.jaxprs import trace
from mxjax.export.onnx.rules import layer
from mxjax.ops.recurrent import Weights, unpack_weights

_GATE_ORDER = {"lstm": (0, 3, 1, 2), "gru": (1, 0, 2), "rnn_relu": (0,), "rnn_tanh": (0,)}
"""MXNet's gates in ONNX's order."""


def _pack(directions: list[Weights], mode: str) -> list[Any]:
    """The W, R and B of one layer."""

    def ordered(gates: Any) -> Any:
        parts = jnp.split(gates, len(_GATE_ORDER[mode]))
        return jnp.concatenate([parts[i] for i in _GATE_ORDER[mode]])

    inputs, hidden, *biases = (jnp.stack([ordered(own[i]) for own in directions]) for i in range(4))
    return [inputs, hidden, jnp.concatenate(biases, 1)]


@layer("RNN")
def _rnn(
    g: Builder,
    data: Tensor,
    parameters: Tensor,
    *states: Tensor,
    state_size: int,
    num_layers: int,
    bidirectional: bool,
    mode: str,
    state_outputs: bool,
    projection_size: int | None,
    lstm_state_clip_min: float | None,
    use_sequence_length: bool,
) -> list[Tensor] | None:
    if projection_size or lstm_state_clip_min is not None or data.dtype == "float64":
        return None
    (steps, batch, features), sides = data.shape, 1 + bidirectional
    settings = {
        "state_size": state_size,
        "num_layers": num_layers,
        "bidirectional": bidirectional,
        "mode": mode,
        "projection_size": None,
    }

    def pack(flat: Any) -> list[Any]:
        weights = unpack_weights(flat, features, settings)
        return [x for i in range(num_layers) for x in _pack(weights[i * sides :][:sides], mode)]

    op_type = mode.partition("_")[0].upper()
    attributes: dict[str, Any] = {
        "hidden_size": state_size,
        "direction": "bidirectional" if bidirectional else "forward",
        **({"linear_before_reset": 1} if mode == "gru" else {}),
        **({"activations": ["Relu"] * sides} if mode == "rnn_relu" else {}),
    }
    dtype = working_dtype(op_type, data.dtype)
    lengths = g.clip(g.cast(states[-1], np.int32), 0, steps) if use_sequence_length else None
    firsts = [g.cast(x, dtype) for x in states[: len(states) - use_sequence_length]]
    x, packed, lasts = g.cast(data, dtype), trace(g, pack, g.cast(parameters, dtype)), []
    for i in range(num_layers):
        own = [g.slice(state, 0, i * sides, sides) for state in firsts]
        outputs = [
            placeholder(y, dtype) for y in ((steps, sides, batch, state_size), *(y.shape for y in own))
        ]
        x, *last = g.step(op_type, [x, *packed[3 * i :][:3], lengths, *own], outputs, **attributes)
        x = g.reshape(
            g.transpose(x, (0, 2, 1, 3)) if bidirectional else x, (steps, batch, sides * state_size)
        )
        lasts.append(last)
    finals = [g.concatenate(parts, 0) for parts in zip(*lasts)]
    if lengths:  # an empty sequence keeps its first state
        is_empty = g.along(g.compare("Equal", lengths, 0), 1, 3)
        finals = [g.where(is_empty, first, final) for first, final in zip(firsts, finals)]
    return [g.cast(y, data.dtype) for y in (x, *(finals if state_outputs else ()))]

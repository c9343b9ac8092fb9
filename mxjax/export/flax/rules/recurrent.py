"""Recurrent layers, sequences and attention."""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax import ops
from mxjax._core.operator.attributes import Settings
from mxjax.export.flax.builder import Builder, Tensor, fields, number, rule
from mxjax.export.flax.program import Constructor
from mxjax.export.flax.rules.layers import DROPOUT, keywords
from mxjax.ops.recurrent import unpack_weights

_CELLS = {
    mode: Constructor(name, 2, {"reverse": False})
    for mode, name in {"lstm": "LSTM", "gru": "GRU", "rnn_tanh": "TanhRNN", "rnn_relu": "ReluRNN"}.items()
}


@rule("RNN")
def _rnn(b: Builder, s: Settings, x: Tensor, parameters: Tensor, *states: Tensor) -> list[Tensor] | None:
    is_plain = not (s["projection_size"] or s["use_sequence_length"]) and s["lstm_state_clip_min"] is None
    if not is_plain or not b.owns(parameters) or s["p"] == 1 or x.dtype != "float32":
        return None
    weights = unpack_weights(jnp.asarray(b.array(parameters)), x.shape[2], s)
    outputs, name = ("output", "hidden", "cell")[: 1 + len(states)], b.name_of(b.node)
    name = name[:-1] if len(name) > 1 and name[-1].startswith("rnn") else name
    # Zeros are the layer's own default, and follow the batch where the graph's would fix its size.
    if all(entry.node.calls(ops.zeros, ops.np_zeros) for entry in b.node.inputs[2:]):
        states = ()
    x, lasts, directions = b.plain(x), [], 1 + s["bidirectional"]
    for depth in range(s["num_layers"]):
        if depth and s["p"]:
            label = (*name, f"dropout{depth}")
            dropout = b.layer(DROPOUT, form=depth, name=label, rate=number(s["p"]), broadcast_dims=())
            x = b.emit("{}({})", dropout, x, role="trailer")
        sides = []
        for i in range(depth * directions, (depth + 1) * directions):
            own, reverse = weights[i], i % directions == 1
            parts = {"i2h.kernel": own.input.T, "i2h.bias": own.input_bias}
            parts |= {"h2h.kernel": own.hidden.T, "h2h.bias": own.hidden_bias}
            layer = b.layer(
                _CELLS[s["mode"]],
                [parameters],
                {path: np.asarray(array) for path, array in parts.items()},
                part=i,
                name=(*name, f"{'lr'[reverse]}{depth}") if len(weights) > 1 else name,
                in_features=own.input.shape[1],
                features=s["state_size"],
                reverse=reverse,
            )
            call = "{}({}" + f", {{}}[{i}]" * len(states) + ")"
            output, *last = b.emit_many(call, layer, x, *map(b.plain, states), outputs=outputs)
            sides.append(output)
            lasts.append(last)
        x = b.emit("jnp.concatenate([{}, {}], axis=-1)", *sides) if directions > 1 else sides[0]
    stack = f"jnp.stack([{fields(len(lasts))}])" if len(lasts) > 1 else "{}[None]"
    return [x] + [
        dataclasses.replace(b.emit(stack, *parts).named(*name, word), shape=b.types.shape(entry))
        for parts, entry, word in zip(zip(*lasts), b.node.outputs[1:], outputs[1:])
    ]


@rule("SequenceMask")
def _sequence_mask(b: Builder, s: Settings, x: Tensor, lengths: Tensor | None = None) -> Tensor | None:
    if not lengths or not x.is_float:
        return None if lengths else x
    options: dict[str, Any] = {name: number(s[name], x.dtype) for name in ("axis", "value") if s[name]}
    return b.emit(f"mask_steps({{}}, {{}}{keywords(options)})", b.plain(x), lengths, **options)


@rule("SequenceLast")
def _sequence_last(b: Builder, s: Settings, x: Tensor, lengths: Tensor | None = None) -> Tensor:
    if not lengths:
        return b.emit("{}[:, -1]" if s["axis"] else "{}[-1]", b.plain(x))
    return b.emit(
        "last_step({}.swapaxes(0, 1), {})" if s["axis"] else "last_step({}, {})", b.plain(x), lengths
    )


@rule("SequenceReverse")
def _sequence_reverse(b: Builder, s: Settings, x: Tensor, lengths: Tensor | None = None) -> Tensor:
    return b.emit("reverse_steps({}, {})", b.plain(x), lengths) if lengths else b.emit("{}[::-1]", b.plain(x))


def _heads(b: Builder, x: Tensor, heads: int, *parts: str) -> list[Tensor]:
    """The parts of interleaved projections. Both products of an attention layer share the one split."""
    if (x, heads, parts) not in b.shared:
        call = f"split_heads({{}}, {{heads}}, {len(parts)})"
        b.shared[x, heads, parts] = b.emit_many(call, b.plain(x), outputs=parts, heads=heads)
    return b.shared[x, heads, parts]


@rule("_contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_encdec_qk")
def _attention_scores(b: Builder, s: Settings, x: Tensor, memory: Tensor | None = None) -> Tensor:
    if memory:
        (queries,), (keys, _) = (
            _heads(b, x, s["heads"], "queries"),
            _heads(b, memory, s["heads"], "keys", "values"),
        )
    else:
        queries, keys, _ = _heads(b, x, s["heads"], "queries", "keys", "values")
    return b.emit("attention_scores({}, {})", queries, keys)


@rule("_contrib_interleaved_matmul_selfatt_valatt _contrib_interleaved_matmul_encdec_valatt")
def _attend(b: Builder, s: Settings, x: Tensor, weights: Tensor) -> Tensor:
    parts = ("queries", "keys", "values")[not b.node.calls(ops.interleaved_matmul_selfatt_valatt) :]
    values = _heads(b, x, s["heads"], *parts)[-1]
    return b.emit("attend({}, {}, {heads})", b.plain(weights), values, heads=s["heads"])

"""Remove work that prediction does not need."""

from collections.abc import Collection, Sequence

import jax.numpy as jnp
from jax import lax

from mxjax import ops
from mxjax._core.arrays import Array, Shape
from mxjax._core.graph.inference import Types
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import call, is_pure, step

BATCH_NORMS = (ops.batch_norm, ops.batch_norm_v1, ops.sync_batch_norm)


def drop_dropout(graph: Graph) -> Graph:
    """Bypass the Dropout nodes that act only in training."""
    return graph.rewrite(
        lambda node, inputs: (
            inputs if node.calls(ops.dropout) and node.settings["mode"] == "training" else None
        )
    )


def merge_duplicates(graph: Graph) -> Graph:
    """Compute once what several nodes compute from the same inputs."""
    seen: dict[tuple[object, ...], Node] = {}

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not is_pure(node):
            return None
        return seen.setdefault(
            (node.operator, *node.settings.items(), *inputs), node.with_inputs(inputs)
        ).outputs

    return graph.rewrite(visit)


def fold_batch_norms(graph: Graph, types: Types, constant: Collection[Node]) -> Graph:
    """Turn each predicting BatchNorm into a scale and a shift, inside the layer before it if possible.

    `constant` holds the nodes that depend on weights alone: only for those is the work done just once.
    """

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.calls(*BATCH_NORMS) or node.settings["output_mean_var"]:
            return None
        if not all(entry.node in constant for entry in node.inputs[1:]):
            return None
        (data, gamma, beta, mean, variance), source, name = inputs, node.inputs[0], node.name
        rank = len(types.shape(source))
        axis = node.settings.get("axis", 1) % rank
        scale = step(
            _scale, name, gamma, variance, eps=node.settings["eps"], fixed=node.settings["fix_gamma"]
        )
        if len(graph.readers[source]) == 1 and _takes_scale(source.node, axis, rank, constant):
            layer = data.node
            weight = step(_scale_filters, name, layer.inputs[1], scale)
            bias = step(_shift, name, beta, mean, scale, *layer.inputs[2:])
            bias = call(ops.cast, name, bias, dtype=types.dtypes[source])
            return layer.with_attrs(no_bias=False).with_inputs([layer.inputs[0], weight, bias]).outputs
        if types.dtypes[source] != types.dtypes[node.inputs[1]]:
            return None  # half-precision data is normalised in float32
        shape = tuple(-1 if i == axis else 1 for i in range(rank))
        scaled = call(ops.broadcast_mul, name, data, step(jnp.reshape, name, scale, shape=shape))
        shift = step(jnp.reshape, name, step(_shift, name, beta, mean, scale), shape=shape)
        return [call(ops.broadcast_add, name, scaled, shift)]

    return graph.rewrite(visit)


def _takes_scale(layer: Node, axis: int, rank: int, constant: Collection[Node]) -> bool:
    """Whether the first axis of the layer's weight makes axis `axis` of its output."""
    is_linear = layer.calls(ops.convolution, ops.fully_connected)
    if not is_linear or not all(entry.node in constant for entry in layer.inputs[1:]):
        return False
    last = layer.calls(ops.fully_connected) or (layer.settings["layout"] or "").endswith("C")
    return axis == (rank - 1 if last else 1)


def _scale(gamma: Array, variance: Array, *, eps: float, fixed: bool) -> Array:
    return lax.rsqrt(variance + eps) * (1 if fixed else gamma)


def _shift(beta: Array, mean: Array, scale: Array, bias: Array | None = None) -> Array:
    return beta + ((0 if bias is None else bias.reshape(-1).astype(mean.dtype)) - mean) * scale


def _scale_filters(weight: Array, scale: Array) -> Array:
    shape: Shape = (-1,) + (1,) * (weight.ndim - 1)
    return (weight.astype(scale.dtype) * scale.reshape(shape)).astype(weight.dtype)

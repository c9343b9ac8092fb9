"""The order of the passes, and the compiler's options."""

from collections.abc import Collection
from typing import Any, Literal

import jax.numpy as jnp

from mxjax._core import jax_compat
from mxjax._core.arrays import Array
from mxjax._core.graph.inference import Types, infer
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes import chunks, simplify, weights
from mxjax._core.graph.passes.building import step
from mxjax._core.graph.passes.carries import store_carries
from mxjax._core.graph.passes.layout import CONVOLUTIONS, Layout

_YNNPACK = "xla_cpu_experimental_ynn_fusion_type"
_CPU_OPTIONS = {
    # YNNPACK keeps products and sums, and Eigen, which is faster at them, gets the convolutions.
    _YNNPACK: "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE",
    "xla_cpu_prefer_vector_width": 512,
}
_BACKWARD_OPTIONS = {
    _YNNPACK: "LIBRARY_FUSION_TYPE_REDUCE",  # it would copy the transposed operand of a weight's gradient
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
_GROUPED_OPTIONS = {
    # oneDNN halves the time of a grouped convolution, and gains nothing on other layers.
    "xla_cpu_use_onednn": True,
    "xla_cpu_experimental_onednn_custom_call": True,
    _YNNPACK: "",
}

Purpose = Literal["prediction", "forward", "backward"]


def for_transformation(graph: Graph, types: Types) -> Graph:
    """The graph to run on any platform, in either mode, with weights that change at every call."""
    return store_carries(Layout(types).run(graph))


def for_prediction(
    graph: Graph, types: Types, fixed: Collection[Node], on_one_cpu: bool, trusting: bool = False
) -> tuple[weights.Split, chunks.Chunks]:
    """The graph to predict with, with all work on the `fixed` variables set apart.

    A `trusting` one may end with one more output: a sum that must be finite for the others to be right.
    """
    graph = simplify.merge_duplicates(simplify.drop_dropout(graph))
    types = _retyped(graph, types)
    graph = simplify.fold_batch_norms(graph, types, weights.constant_nodes(graph, fixed))
    types = _retyped(graph, types)
    if on_one_cpu:
        graph, cut = _for_cpu(graph, types, fixed, trusting)
    else:
        graph, cut = Layout(types).run(graph), chunks.Chunks()
    return weights.split(weights.unpack_rnn_weights(store_carries(graph)), fixed), cut


def _for_cpu(
    graph: Graph, types: Types, fixed: Collection[Node], trusting: bool
) -> tuple[Graph, chunks.Chunks]:
    constant = weights.constant_nodes(graph, fixed)
    chunked, samples = chunks.choose(graph, types, constant)
    batches = {
        node: samples if Entry(node) in chunked else types.shape(Entry(node))[0]
        for node in graph.nodes
        if node.calls(*CONVOLUTIONS) and node.inputs[1].node in constant
    }
    checks: dict[Node, Entry] = {}
    layout = Layout(types, batches, checks if trusting else None)
    graph = layout.run(graph)
    if checks:
        graph = Graph((*graph.outputs, step(_total, "check", *checks.values())))
    if not chunked:
        return graph, chunks.Chunks()
    entries = [layout.computed[entry] for entry in chunked]
    entries += [check for node, check in checks.items() if Entry(node) in chunked]
    return chunks.in_chunks(graph, entries, weights.constant_nodes(graph, fixed), samples)


def _total(*sums: Array) -> Array:
    return jnp.concatenate(sums).sum()


def _retyped(graph: Graph, before: Types) -> Types:
    shapes = {node: before.shapes[Entry(node)] for node in graph.variables}
    return infer(graph, shapes, {node: before.dtypes[Entry(node)] for node in graph.variables})


def cpu_options(graph: Graph, purpose: Purpose) -> dict[str, Any]:
    """The compiler options for a graph on the CPU, less those that this JAX lacks."""
    layers = [node.settings for node in graph.nodes if node.calls(*CONVOLUTIONS)]
    if not layers:
        return {}
    options = dict(_CPU_OPTIONS)
    if purpose == "backward":
        options |= _BACKWARD_OPTIONS
    if purpose == "prediction":
        if 4 * sum(layer["num_group"] > 1 for layer in layers) > len(layers):
            options[_YNNPACK] = ""  # Eigen is faster at the thin products between depthwise layers
        if 8 * sum(1 < layer["num_group"] < layer["num_filter"] for layer in layers) > len(layers):
            options |= _GROUPED_OPTIONS
    return {name: value for name, value in options.items() if jax_compat.accepts_option(name, value)}

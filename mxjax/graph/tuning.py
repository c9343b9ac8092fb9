"""The order of the passes, and the compiler's options."""

import json
import os
from collections.abc import Collection
from typing import Any

from mxjax.graph.inference import Types, infer
from mxjax.graph.nodes import Entry, Graph, Node
from mxjax.graph.passes import chunks, simplify, weights
from mxjax.graph.passes.layout import Layout


def for_transformation(graph: Graph, types: Types) -> Graph:
    """The graph to run on any platform, in either mode, with weights that change at every call."""
    return Layout(types).run(graph)


def for_prediction(graph: Graph, types: Types, fixed: Collection[Node], on_one_cpu: bool) -> weights.Split:
    """The graph to predict with, with all work on the `fixed` variables set apart."""
    graph = simplify.merge_duplicates(simplify.drop_dropout(graph))
    types = _retyped(graph, types)
    graph = simplify.fold_batch_norms(graph, types, weights.constant_nodes(graph, fixed))
    types = _retyped(graph, types)
    chunked, samples = chunks.choose(graph, types, weights.constant_nodes(graph, fixed))
    layout = Layout(types, for_cpu=on_one_cpu)
    graph = layout.run(graph)
    if chunked and on_one_cpu:
        entries = [layout.computed[entry] for entry in chunked]
        graph = chunks.in_chunks(graph, entries, weights.constant_nodes(graph, fixed), samples)
    return weights.split(weights.unpack_rnn_weights(graph), fixed)


def _retyped(graph: Graph, before: Types) -> Types:
    shapes = {node: before.shapes[Entry(node)] for node in graph.variables}
    return infer(graph, shapes, {node: before.dtypes[Entry(node)] for node in graph.variables})


def compiler_options(graph: Graph, training: bool) -> dict[str, Any]:
    return json.loads(os.environ.get("CO", "{}"))

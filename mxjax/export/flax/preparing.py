"""Tidy a graph before it is translated: equal nodes merge, and weights that are only joined become one."""

from collections.abc import Mapping, Sequence

import numpy as np

from mxjax import ops
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax.export.flax import names

_RESHAPES = (ops.reshape, ops.np_reshape, ops.npx_reshape, ops.flatten, ops.expand_dims)
_REARRANGES = (*_RESHAPES, ops.transpose, ops.np_transpose, ops.concat, ops.rnn_param_concat, ops.stack)


def merge_equal_nodes(graph: Graph) -> Graph:
    """Variables of one name become one, and so do equal calls on the same inputs, unless they draw."""
    seen: dict[object, Sequence[Entry]] = {}

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.operator:
            return seen.setdefault(node.name, node.outputs)
        if not inputs or not node.kind or node.operator.takes_key or node.operator.takes_training:
            return None
        return seen.setdefault((node.kind, *inputs), node.with_inputs(inputs).outputs)

    return graph.rewrite(visit)


def join_weights(graph: Graph, weights: Mapping[str, np.ndarray]) -> tuple[Graph, dict[str, np.ndarray]]:
    """Make one variable of a layer's weight that is put together from variables with no other use.

    Gluon's recurrent layers and fused attention do this. Each element stays a parameter of its own.
    """
    weights, sources = dict(weights), dict[Node, list[Node]]()
    values = {node: weights[node.name] for node in graph.variables if node.name in weights}
    for node in graph.nodes:
        parts = [entry.node for entry in node.inputs]
        if node.calls(*_REARRANGES) and all(x in values and len(graph.readers[Entry(x)]) == 1 for x in parts):
            assert node.operator
            values[node] = np.asarray(node.operator.call([values[x] for x in parts], node.settings)[0])
            sources[node] = [source for x in parts for source in sources.get(x, [x])]

    def is_weight(node: Node) -> bool:
        return all(
            reader and reader.operator and name in reader.operator.weights
            for reader in graph.readers[Entry(node)]
            for name, entry in (zip(reader.input_names, reader.inputs) if reader else [("", Entry(node))])
            if entry.node is node
        )

    scope = names.Scope([*weights, *(node.name for node in graph.variables)])

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if node not in sources or not is_weight(node):
            return None
        name = scope.add(f"{sources[node][0].name}_joined")
        weights[name] = values[node]
        return Node(name).outputs

    return graph.rewrite(visit), weights

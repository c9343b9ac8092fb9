"""The policy applied to each `sym` call as it is made."""

import dataclasses

from mxjax._core.graph.nodes import Graph, Node
from mxjax._core.graph.subgraphs import Subgraph
from mxjax.amp.graphs import amp_cast, is_sparse, with_common_dtype
from mxjax.amp.policy import Policy, decide, exact_positions


def with_casts(node: Node, policy: Policy, low: str) -> Node:
    """A symbol's dtypes are not known yet, so every cast that may be needed goes in."""
    assert node.operator
    if node.subgraphs:
        return _carrying_float32(node)
    kind, shared = decide(policy, low, node.operator, node.settings, node.input_names)
    if kind == "unchanged" or is_sparse(node):
        return node
    inputs = list(node.inputs)
    exact = exact_positions(node.operator, node.settings, node.input_names)
    for i, entry in enumerate(inputs):
        if kind == "low" and i in shared:
            inputs[i] = amp_cast(entry, low)
        elif (kind == "float32" or i in exact) and i not in node.state_positions:
            inputs[i] = amp_cast(entry, "float32")
    if kind == "widest" and len(shared) > 1:
        inputs = with_common_dtype(inputs, shared, node.name)
    return node.with_inputs(inputs)


def _carrying_float32(node: Node) -> Node:
    """A loop's states must leave its body in the dtype that they came in with, and branches must agree."""
    settings = node.settings
    first, count = len(settings.get("in_data_locs", ())), len(settings.get("in_state_locs", ()))
    carried = {
        *range(first, first + count),
        *(settings["func_input_locs"][i] for i in settings.get("func_var_locs", ())),
    }
    inputs = tuple(amp_cast(x, "float32") if i in carried else x for i, x in enumerate(node.inputs))
    bodies = tuple(
        Subgraph(Graph(tuple(amp_cast(x, "float32") for x in body.outputs))) for body in node.subgraphs
    )
    return dataclasses.replace(node, inputs=inputs, subgraphs=bodies)

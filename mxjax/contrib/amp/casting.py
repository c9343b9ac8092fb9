"""The policy applied to each `nd` and `sym` call as it is made."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from mxjax._core.frontend import hooks
from mxjax._core.graph.nodes import Graph, Node
from mxjax._core.graph.subgraphs import Subgraph
from mxjax._core.operator.registry import Operator
from mxjax.amp.graphs import amp_cast, is_sparse, with_common_dtype
from mxjax.amp.policy import NARROW, decide, exact_positions
from mxjax.amp.scope import Casts
from mxjax.ndarray import NDArray
from mxjax.ndarray.calls import ND


def cast_arrays(
    casts: Casts, operator: Operator, inputs: Sequence[NDArray], attributes: dict[str, Any]
) -> Any:
    given = [x._storage.dtype.name for x in inputs]
    may_change = (
        operator.loss_head or casts.policy.kind(operator.name) == "low" or any(x in NARROW for x in given)
    )
    if not may_change or operator.name == "amp_cast":
        return inputs
    settings = operator.parse(attributes)
    wanted = casts.dtypes(operator, settings, given, [x.stype != "default" for x in inputs])
    inputs = [
        x if old == new else ND.invoke("amp_cast", x, dtype=new) for x, old, new in zip(inputs, given, wanted)
    ]
    starts_gradient = operator.loss_head and len(inputs) == len(operator.input_names(settings))
    if hooks.loss_scaler and starts_gradient and not settings.get("out_grad"):
        inputs[0] = ND.invoke("_contrib_gradientmultiplier", inputs[0], scalar=hooks.loss_scaler.loss_scale)
    return inputs


def cast_symbols(casts: Casts, node: Node) -> Node:
    """A symbol's dtypes are not known yet, so every cast that may be needed goes in."""
    assert node.operator
    if node.subgraphs:
        return _carrying_float32(node)
    kind, shared = decide(casts.policy, casts.low, node.operator, node.settings, node.input_names)
    if kind == "unchanged" or is_sparse(node):
        return node
    inputs = list(node.inputs)
    exact = exact_positions(node.operator, node.settings, node.input_names)
    for i, entry in enumerate(inputs):
        if kind == "low" and i in shared:
            inputs[i] = amp_cast(entry, casts.low)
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

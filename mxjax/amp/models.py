"""A `Model` in mixed precision."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from mxjax._core.errors import require
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax.amp.graphs import insert_casts, store_weights_in
from mxjax.amp.policy import Policy, as_list, half_dtype, policy_or_default
from mxjax.loader import Model

__all__ = ["convert"]


def convert(
    model: Model,
    dtype: Any,
    *,
    policy: Policy | None = None,
    exclude: Iterable[str] = (),
    cast_weights: bool = False,
) -> Model:
    """A model that computes in `dtype`, float16 or bfloat16, wherever the policy allows.

    It takes the same inputs, gives float32 outputs, and keeps its float32 weights, so it trains and
    saves like any other. The nodes named in `exclude` run in float32. `cast_weights` stores in
    `dtype` the weights that are only read in it, which suits prediction but not training.
    """
    require(isinstance(model, Model), f"convert takes a Model, not {type(model).__name__}; use mxjax.load")
    low, params = half_dtype(dtype), model.params
    known = {name: array.dtype.name for name, array in (params | model.state).items()}
    graph = insert_casts(model.graph, low, policy_or_default(policy), known, as_list(exclude))
    if cast_weights:
        graph, stored = store_weights_in(graph, known, low)
        params = {name: array.astype(low) if name in stored else array for name, array in params.items()}
    return model._on_graph(_with_output_names(graph, model.graph), params)


def _with_output_names(graph: Graph, original: Graph) -> Graph:
    """Give each final cast the name of its output in `original`, and the node before it another."""
    names: dict[Node, str] = {}
    for new, old in zip(graph.outputs, original.outputs):
        if new.name != old.name and old.node.output_names == ("output",):
            source = new.node.inputs[0].node
            names |= {new.node: old.node.name, source: f"{source.name}_narrow"}

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        return (
            dataclasses.replace(node, name=names[node], inputs=tuple(inputs)).outputs
            if node in names
            else None
        )

    return graph.rewrite(visit)

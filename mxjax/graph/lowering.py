"""Run a graph as JAX operations, node by node. Under `jax.jit` this traces one program."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax

from mxjax.graph.nodes import Entry, Graph, Node
from mxjax.ops.attributes import Array


class Result(NamedTuple):
    outputs: list[Any]
    updates: dict[int, Any]
    """New state, by the variable's position."""


def evaluate(
    graph: Graph,
    variables: Mapping[Node, Any],
    *,
    training: bool = False,
    key: Array | None = None,
    step: Callable[..., tuple[Any, ...]] | None = None,
) -> tuple[list[Any], dict[Node, Any]]:
    """The graph's outputs, and the new value of each variable whose state changed. `step` replaces `call`."""
    values = {Entry(node): variables[node] for node in graph.variables}
    updates: dict[Node, Any] = {}
    draws = 0
    for node in graph.nodes:
        if not node.operator:
            continue
        inputs = [values[entry] for entry in node.inputs]
        for i in node.state_positions:  # a layer that is applied twice updates its state twice
            inputs[i] = updates.get(node.inputs[i].node, inputs[i])
        own_key = None
        if node.operator.takes_key and key is not None:
            own_key, draws = jax.random.fold_in(key, draws), draws + 1
        results = (step or call)(node, inputs, training=training, key=own_key)
        values.update(zip(node.outputs, results))
        for i, state in zip(node.state_positions, results[len(node.output_names) :]):
            if not node.inputs[i].node.operator:
                updates[node.inputs[i].node] = state
    return [values[entry] for entry in graph.outputs], updates


def call(node: Node, inputs: list[Any], *, training: bool, key: Array | None) -> tuple[Any, ...]:
    """One node's outputs, then any new state."""
    assert node.operator
    settings = node.settings
    with node.blamed():
        return node.operator.call(inputs, settings, key=key, training=training)

"""Run a graph as JAX operations, node by node. Under `jax.jit` this traces one program."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import jax

from mxjax._core.arrays import Array
from mxjax._core.graph.nodes import Entry, Graph, Node


class Result(NamedTuple):
    outputs: list[Any]
    updates: dict[int, Any]
    """New state, by the variable's position."""


Step = Callable[..., tuple[Any, ...]]
"""A stand-in for `call`."""


def evaluate(
    graph: Graph,
    variables: Mapping[Node, Any],
    *,
    training: bool = False,
    key: Array | None = None,
    step: Step | None = None,
) -> tuple[list[Any], dict[Node, Any]]:
    """The graph's outputs, and the new value of each variable whose state changed. `step` replaces `call`."""
    values = {Entry(node): variables[node] for node in graph.variables}
    updates: dict[Node, Any] = {}
    run(graph.nodes, values, updates, training, keys_from(key), step or call)
    return [values[entry] for entry in graph.outputs], updates


def keys_from(key: Array | None) -> Iterator[Array | None]:
    """A key for each random node in turn."""
    return (None if key is None else jax.random.fold_in(key, draw) for draw in itertools.count())


def run(
    nodes: Iterable[Node],
    values: MutableMapping[Entry, Any],
    updates: MutableMapping[Node, Any],
    training: bool,
    keys: Iterator[Array | None],
    step: Step,
) -> None:
    """Run nodes in order. Their outputs go into `values`, and their new state into `updates`."""
    for node in nodes:
        if not node.operator:
            continue
        inputs = [values[entry] for entry in node.inputs]
        for i in node.state_positions:  # a layer that is applied twice updates its state twice
            inputs[i] = updates.get(node.inputs[i].node, inputs[i])
        results = step(node, inputs, training=training, key=next(keys) if node.operator.takes_key else None)
        values.update(zip(node.outputs, results))
        for i, state in zip(node.state_positions, results[len(node.output_names) :]):
            if not node.inputs[i].node.operator:
                updates[node.inputs[i].node] = state


def call(node: Node, inputs: list[Any], *, training: bool, key: Array | None) -> tuple[Any, ...]:
    """One node's outputs, then any new state."""
    assert node.operator
    settings = node.settings
    with node.error_context():
        return node.operator.call(inputs, settings, key=key, training=training)

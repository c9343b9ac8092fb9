"""Run a graph as JAX operations, node by node. Under `jax.jit` this traces one program."""

import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax

from mxjax._core.arrays import Array
from mxjax._core.errors import printable
from mxjax._core.graph.nodes import Entry, Graph, Node


class Result(NamedTuple):
    outputs: list[Any]
    updates: dict[int, Any]
    """New state, by the variable's position."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Moving:
    """The new value of a moving statistic, which MXNet writes in the backward pass."""

    value: Any
    decay: Any = field(metadata={"static": True})
    """How much of the old value is left in it."""

    def starting_from(self, now: Any, before: Any) -> Any:
        """The new value, had the old one been `now` and not `before`."""
        return (self.value + self.decay * (now - before)).astype(self.value.dtype)


def merge_update(updates: MutableMapping[Any, Any], key: Any, before: Any, new: Any) -> None:
    """Add a node's new state to those of the nodes before it. The backward pass meets the last one first."""
    if isinstance(new, Moving) and isinstance(earlier := updates.get(key), Moving):
        new = Moving(earlier.starting_from(new.value, before), earlier.decay * new.decay)
    updates[key] = new


def evaluate(
    graph: Graph,
    variables: Mapping[Node, Any],
    *,
    training: bool = False,
    key: Array | None = None,
    moving: Container[Node] | None = None,
) -> tuple[list[Any], dict[Node, Any]]:
    """The graph's outputs, and the new value of each variable whose state changed.

    Only the nodes in `moving`, if that is given, change their moving statistics.
    """
    values = {Entry(node): variables[node] for node in graph.variables}
    updates: dict[Node, Any] = {}
    run(graph.nodes, values, updates, training, keys_from(key), moving, call)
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
    moving: Container[Node] | None,
    step: Callable[..., tuple[Any, ...]],
) -> None:
    """Run nodes in order. Their outputs go into `values`, and their new state into `updates`."""
    for node in nodes:
        if not node.operator:
            continue
        inputs = [values[entry] for entry in node.inputs]
        for i in node.state_positions:  # a layer that is applied twice updates its state twice
            if not isinstance(state := updates.get(node.inputs[i].node, inputs[i]), Moving):
                inputs[i] = state
        results = step(node, inputs, training=training, key=next(keys) if node.operator.takes_key else None)
        values.update(zip(node.outputs, results))
        if (is_moving := node.operator.state_in_backward) and moving is not None and node not in moving:
            continue
        for i, state in zip(node.state_positions, results[len(node.output_names) :]):
            if not node.inputs[i].node.operator:
                new = Moving(state, node.settings.get("momentum", 0)) if is_moving else state
                merge_update(updates, node.inputs[i].node, inputs[i], new)


def call(node: Node, inputs: list[Any], *, training: bool, key: Array | None) -> tuple[Any, ...]:
    """One node's outputs, then any new state."""
    assert node.operator
    settings = node.settings
    with node.error_context(), jax.named_scope(printable(node.name)):
        return node.operator.call(inputs, settings, key=key, training=training)

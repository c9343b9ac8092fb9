"""Run a graph as JAX operations, node by node. Under `jax.jit` this traces one program."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax

from mxjax._core.arrays import Array
from mxjax._core.errors import printable
from mxjax._core.graph.nodes import Entry, Graph, Node

PREDICTS = "__predicts__"
"""The attribute of a node that runs as in prediction while its graph trains."""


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


def settled(updates: Mapping[Any, Any], before: Any, order: Sequence[Node] | None) -> dict[Any, Any]:
    """The new state by variable. In `updates` each `Moving` is under its variable and its node.

    The nodes in `order` move their statistics in turn, from the values `before`. By default all do, the last
    one first.
    """
    state = {key: new for key, new in updates.items() if not isinstance(new, Moving)}
    moves: list[Any] = [(*key, new) for key, new in updates.items() if isinstance(new, Moving)][::-1]
    if moves and order is not None:
        turn = {node: i for i, node in enumerate(order)}
        moves = sorted((move for move in moves if move[1] in turn), key=lambda move: turn[move[1]])
    for variable, _, new in moves:
        if isinstance(earlier := state.get(variable), Moving):
            new = Moving(new.starting_from(earlier.value, before[variable]), earlier.decay * new.decay)
        state[variable] = new
    return state


def evaluate(
    graph: Graph,
    variables: Mapping[Node, Any],
    *,
    training: bool = False,
    key: Array | None = None,
    order: Sequence[Node] | None = None,
) -> tuple[list[Any], dict[Node, Any]]:
    """The graph's outputs, and the new value of each variable whose state changed.

    `order` is that of `settled`.
    """
    values = {Entry(node): variables[node] for node in graph.variables}
    updates: dict[Node, Any] = {}
    run(graph.nodes, values, updates, training, keys_from(key), call)
    return [values[entry] for entry in graph.outputs], settled(updates, variables, order)


def keys_from(key: Array | None) -> Iterator[Array | None]:
    """A key for each random node in turn."""
    return (None if key is None else jax.random.fold_in(key, draw) for draw in itertools.count())


def run(
    nodes: Iterable[Node],
    values: MutableMapping[Entry, Any],
    updates: MutableMapping[Any, Any],
    training: bool,
    keys: Iterator[Array | None],
    step: Callable[..., tuple[Any, ...]],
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
            if (variable := node.inputs[i].node).operator:
                continue
            if node.operator.state_in_backward:
                updates[variable, node] = Moving(state, node.settings.get("momentum", 0))
            else:
                updates[variable] = state


def call(node: Node, inputs: list[Any], *, training: bool, key: Array | None) -> tuple[Any, ...]:
    """One node's outputs, then any new state."""
    with jax.named_scope(printable(node.name)):
        return call_unnamed(node, inputs, training=training, key=key)


def call_unnamed(node: Node, inputs: list[Any], *, training: bool, key: Array | None) -> tuple[Any, ...]:
    """`call`, which leaves the node's name out of the program."""
    assert node.operator
    settings = node.settings
    with node.error_context():
        return node.operator.call(inputs, settings, key=key, training=training and PREDICTS not in node.attrs)

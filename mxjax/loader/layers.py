"""A graph's layers: their weights, their modes and their parameter counts, and finding them by pattern."""

import dataclasses
import fnmatch
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.graph.inference import infer
from mxjax._core.graph.lowering import PREDICTS
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import is_pure
from mxjax._core.graph.subgraphs import Subgraph
from mxjax._core.operator.rules import is_complete

__all__ = ["LayerInfo"]


class LayerInfo(NamedTuple):
    """A node of a model, as `Model.layers` describes it.

    >>> import mxjax
    >>> (layer,) = mxjax.load(mxjax.demo.PREFIX).layers("conv1")
    >>> layer.op, layer.attributes["kernel"], layer.weights["weight"], layer.shapes["weight"]
    ('Convolution', (3, 3), 'conv1_weight', (16, 1, 3, 3))
    """

    name: str
    op: str
    """MXNet's name for its operator."""
    attributes: Mapping[str, Any]
    """As Python values, with the defaults."""
    weights: Mapping[str, str]
    """For inputs such as `weight` and `moving_mean`, the name in the model's `params` or `state`. Several
    weights that are joined into one input stand under their own names."""
    shapes: Mapping[str, Shape]
    """The shape of each input that follows from weights alone, by role."""


def matching(patterns: Iterable[str], names: Collection[str], what: str) -> list[str]:
    """The names, in their order, that equal a pattern or match it as in a shell. Each must find some."""
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        require(isinstance(pattern, str), f"a name or a pattern must be a string, not {pattern!r:.60}")
        matches = {name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)}
        if not matches:
            raise MXNetError(f"{what} matches {pattern!r}{suggestion(pattern, names)}")
        found |= matches
    return [name for name in names if name in found]


def weights_behind(graph: Graph, weights: Collection[str]) -> dict[Node, tuple[str, ...]]:
    """The nodes that follow from weights alone, such as a weight's cast, each with those weights."""
    behind: dict[Node, tuple[str, ...]] = {}
    for node in graph.nodes:
        if not node.operator and node.name in weights:
            behind[node] = (node.name,)
        elif node.inputs and is_pure(node) and all(source in behind for source, _ in node.inputs):
            behind[node] = tuple(dict.fromkeys(name for source, _ in node.inputs for name in behind[source]))
    return behind


def weights_by_role(node: Node, behind: Mapping[Node, tuple[str, ...]]) -> dict[str, str]:
    weights: dict[str, str] = {}
    for role, (source, _) in zip(node.input_names, node.inputs):
        names = behind.get(source, ())
        weights |= {role: names[0]} if len(names) == 1 else dict(zip(names, names))
    return weights


def describe(
    nodes: Sequence[Node], behind: Mapping[Node, tuple[str, ...]], weights: Mapping[str, Any]
) -> list[LayerInfo]:
    given = [
        {role: x for role, x in zip(node.input_names, node.inputs) if x.node in behind} for node in nodes
    ]
    part = Graph(tuple(entry for inputs in given for entry in inputs.values()))
    arrays = {node: weights[node.name] for node in part.variables}
    types = infer(part, {n: x.shape for n, x in arrays.items()}, {n: x.dtype.name for n, x in arrays.items()})
    return [
        LayerInfo(
            node.name,
            node.op,
            dict(node.settings),
            weights_by_role(node, behind),
            {role: types.shape(entry) for role, entry in inputs.items()},
        )
        for node, inputs in zip(nodes, given)
    ]


def main_layers(graph: Graph, behind: Collection[Node]) -> dict[str, Node]:
    """The nodes that apply weights to data, or that have a training mode. A repeated name gets a number."""
    found: dict[str, Node] = {}
    for node in graph.nodes:
        has_weights = node not in behind and any(source in behind for source, _ in node.inputs)
        if has_weights or has_dropout(node) or has_statistics(node):
            names = itertools.chain([node.name], (f"{node.name}_{number}" for number in itertools.count(2)))
            found[next(name for name in names if name not in found)] = node
    return found


# Modes


def has_statistics(node: Node) -> bool:
    """Whether it takes a batch's statistics in training, as BatchNorm does."""
    if node.subgraphs:
        return any(has_statistics(inner) for body in node.subgraphs for inner in body.nodes)
    return bool(node.operator and node.operator.takes_training and node.operator.state_in_backward)


def has_dropout(node: Node) -> bool:
    """Whether training changes it in any other way, which is mostly by dropout."""
    if node.subgraphs:
        return any(has_dropout(inner) for body in node.subgraphs for inner in body.nodes)
    operator = node.operator
    if not operator or not operator.takes_training or operator.state_in_backward:
        return False
    return not operator.takes_key or operator.needs_key(node.settings, True)


def partly_predicting(graph: Graph, deterministic: Collection[Node], averaging: Collection[Node]) -> Graph:
    """The graph in which, even in training, some nodes have no dropout and some use their moving averages."""

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if node not in deterministic and node not in averaging:
            return None
        new = node.with_inputs(inputs)
        if not node.subgraphs:
            predicts = node in (averaging if has_statistics(node) else deterministic)
            return (new.with_attrs(**{PREDICTS: True}) if predicts else new).outputs
        bodies = (
            partly_predicting(
                body, *(set(body.nodes) if node in x else () for x in (deterministic, averaging))
            )
            for body in node.subgraphs
        )
        return dataclasses.replace(new, subgraphs=tuple(map(Subgraph, bodies))).outputs

    return graph.rewrite(lambda node, inputs: visit(node, inputs) if node.operator else None)


# Parameter counts


class Layer(NamedTuple):
    node: Node
    parameters: int
    exact: bool
    """False if the layer also has weights of unknown size."""


def count_layers(graph: Graph, weights: Collection[str], shapes: Mapping[Entry, Shape | None]) -> list[Layer]:
    """Each operator node. A shared weight counts at its first use, and moving statistics do not count."""
    uncounted = {
        node.name: shapes[Entry(node)]
        for node in graph.variables
        if node.name in weights and node not in graph.auxiliary
    }
    layers = []
    for node in graph.nodes:
        if node.operator:
            names = {source.name for source, _ in node.inputs if not source.operator}
            own = [uncounted.pop(name) for name in names if name in uncounted]
            sizes = [math.prod(shape or ()) for shape in own if is_complete(shape)]
            layers.append(Layer(node, sum(sizes), len(sizes) == len(own)))
    return layers


def total_parameters(layers: Collection[Layer], spec: str = "") -> str:
    """Their number as text, formatted by `spec`."""
    at_least = "" if all(layer.exact for layer in layers) else "at least "
    return f"{at_least}{sum(layer.parameters for layer in layers):{spec}}"

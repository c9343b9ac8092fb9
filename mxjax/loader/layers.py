"""A graph's layers with their parameter counts, for the tables that describe a model."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from mxjax._core.arrays import Shape
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.rules import is_complete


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

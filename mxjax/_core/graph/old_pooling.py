"""Graphs of 2015, when pooling rounded its output size up and no attribute said so."""

import warnings

from mxjax import ops
from mxjax._core.errors import MXNetError, printable
from mxjax._core.graph.inference import infer_shapes
from mxjax._core.graph.nodes import Graph

_USUAL_SIDES = (224, 227, 299, 256, 128, 96, 64, 32, 28)


def with_fitting_pooling(graph: Graph, source: str) -> Graph:
    """The graph itself, unless its shapes fit an image of some usual size only when pooling rounds up."""
    # Files of that time spell out every attribute, and these two came later.
    later = {"global_pool", "pooling_convention"}
    old = {node for node in graph.nodes if node.calls(ops.pooling) and later.isdisjoint(node.attrs)}
    if not old or _fits(graph):
        return graph
    rounded = graph.rewrite(
        lambda node, inputs: (
            node.with_inputs(inputs).with_attrs(pooling_convention="full").outputs if node in old else None
        )
    )
    if not _fits(rounded):
        return graph
    warnings.warn(
        f"{printable(source)} has shapes that fit only if pooling rounds up, as it did in 2015, "
        "so it is loaded with pooling_convention='full'",
        stacklevel=4,
    )
    return rounded


def _fits(graph: Graph) -> bool:
    images = [node for node in graph.variables if node not in graph.weights and "label" not in node.name]
    for side in _USUAL_SIDES:
        try:
            infer_shapes(graph, dict.fromkeys(images[:1], (1, 3, side, side)))
        except MXNetError:
            continue
        return True
    return False

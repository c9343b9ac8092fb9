"""Where `mx.contrib.amp.init` reaches into `nd`, `sym` and hybridized blocks, for the whole process."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from mxjax._core import scopes
from mxjax._core.graph.nodes import Graph, Node

cast_arrays: Callable[..., Any] | None = None
"""From an operator, its input arrays and its attributes to the arrays that it gets."""
cast_symbols: Callable[[Node], Node] | None = None
"""From a new node to the one that takes its place."""
loss_scaler: Any = None
"""Its `loss_scale` multiplies the gradients that loss heads start."""


def scaled_heads(graph: Graph) -> AbstractContextManager[Any]:
    """The scope in which to record a graph. A graph with loss heads compiles once for each scale."""
    if loss_scaler is None or not any(node.operator and node.operator.loss_head for node in graph.nodes):
        return nullcontext()
    return scopes.loss_scale(float(loss_scaler.loss_scale))

"""Replace composite nodes by the plain ones that define them, so that other passes and NumPy forms apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.graph.inference import Types, output_shapes
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.composite import Placeholder
from mxjax._core.operator.registry import Operator, operator_of


@dataclass(eq=False)
class _Value(Placeholder):
    entry: Entry
    shape: Shape
    dtype: np.dtype
    name: str
    """That of the node which is being expanded."""
    narrowed: dict[Entry, Entry]
    """For each cast that the pass made, its float32 input. Composite operators cast whole numbers only."""

    def add_node(self, operator: Operator, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Sequence[Any]:
        is_cast = operator is operator_of(ops.cast)
        if is_cast and attrs["dtype"] == "float32" and (wide := self.narrowed.get(inputs[0].entry)):
            return [_Value(wide, inputs[0].shape, np.dtype("float32"), self.name, self.narrowed)]
        node = Node(self.name, operator, tuple(x.entry for x in inputs), attrs)
        types = [(x.shape, x.dtype.name) for x in inputs]
        dtypes = operator.output_dtypes([dtype for _, dtype in types], node.settings)
        if is_cast and inputs[0].dtype == np.float32:
            self.narrowed[Entry(node)] = inputs[0].entry
        return [
            _Value(entry, tuple(shape), np.dtype(dtype), self.name, self.narrowed)
            for entry, shape, dtype in zip(node.outputs, output_shapes(node, types), dtypes)
        ]


def inline_subgraphs(graph: Graph) -> Graph:
    """Replace each `_CachedOp` by its subgraph."""

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.calls(ops.cached_op):
            return None
        (body,) = node.subgraphs
        given = dict(zip(body.variables, inputs))
        return (
            inline_subgraphs(body)
            .rewrite(lambda inner, _: None if inner.operator else [given[inner]])
            .outputs
        )

    return graph.rewrite(visit) if any(node.calls(ops.cached_op) for node in graph.nodes) else graph


def expands(node: Node) -> bool:
    return bool(node.operator and (node.operator.composite or (node.subgraphs and not node.has_control_flow)))


def expand(graph: Graph, types: Types) -> Graph:
    """The graph without composite nodes. Integers that pass from one to the next stay in float32."""
    narrowed: dict[Entry, Entry] = {}

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not (node.operator and node.operator.composite):
            return None
        values = [
            _Value(new, types.shape(old), np.dtype(types.dtypes[old]), node.name, narrowed)
            for old, new in zip(node.inputs, inputs)
        ]
        with node.error_context():
            return [x.entry for x in node.operator.call(values, node.settings)]

    return graph.rewrite(visit)

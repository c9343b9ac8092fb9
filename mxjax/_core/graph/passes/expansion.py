"""Replace composite nodes by the plain ones that define them, so that other passes and NumPy forms apply."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape, dtype_name
from mxjax._core.graph.inference import Types, output_shapes
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.composite import FORMULA, RESCALE, Formula, Placeholder
from mxjax._core.operator.registry import Operator, operator_of

_FLOAT32 = np.dtype("float32")


@dataclass(eq=False)
class _Value(Placeholder):
    entry: Entry
    shape: Shape
    dtype: np.dtype
    builder: "_Builder"

    def add_node(self, operator: Operator, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Sequence[Any]:
        return self.builder.add_node(operator, inputs, attrs)


@dataclass
class _Builder:
    name: str = ""
    """That of the node which is being expanded."""
    narrowed: dict[Entry, _Value] = field(default_factory=dict)
    """For each cast from float32, its input. Composite operators cast only whole numbers that fit."""
    known: dict[Entry, np.ndarray] = field(default_factory=dict)
    """The values that follow from attributes alone, such as the scales of calibrated ranges."""

    def add_node(
        self, operator: Operator, inputs: Sequence[_Value], attrs: Mapping[str, Any]
    ) -> list[_Value]:
        if operator is FORMULA:
            return self._formula(attrs["formula"], [x.entry for x in inputs])
        is_cast, first = operator is operator_of(ops.cast), inputs[0]
        if is_cast and attrs["dtype"] == "float32" and first.entry in self.narrowed:
            return [self.narrowed[first.entry]]
        node = Node(self.name, operator, tuple(x.entry for x in inputs), attrs)
        if is_cast and first.dtype == _FLOAT32:
            self.narrowed[Entry(node)] = first
        if is_cast or operator is RESCALE:
            return [_Value(Entry(node), first.shape, np.dtype(attrs.get("dtype", _FLOAT32)), self)]
        types = [(x.shape, dtype_name(x.dtype)) for x in inputs]
        dtypes = [np.dtype(x) for x in operator.output_dtypes([name for _, name in types], node.settings)]
        return [_Value(*each, self) for each in zip(node.outputs, output_shapes(node, types), dtypes)]

    def _formula(self, formula: Formula, inputs: list[Entry]) -> list[_Value]:
        values: Sequence[np.ndarray] = ()
        if all(x in self.known for x in inputs) and all(math.prod(shape) == 1 for shape in formula.shapes):
            with np.errstate(all="ignore"):
                values = formula(np, *(self.known[x] for x in inputs))
            formula, inputs = Formula.of_constants([x.item() for x in values], formula.shapes), []
        node = Node(self.name, FORMULA, tuple(inputs), {"formula": formula})
        entries = [Entry(node, i) for i in range(len(formula.shapes))]
        self.known.update(zip(entries, values))
        return [_Value(entry, shape, _FLOAT32, self) for entry, shape in zip(entries, formula.shapes)]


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
    builder = _Builder()

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not (node.operator and node.operator.composite):
            return None
        builder.name = node.name
        values = [
            _Value(new, types.shape(old), np.dtype(types.dtypes[old]), builder)
            for old, new in zip(node.inputs, inputs)
        ]
        with node.error_context():
            return [x.entry for x in node.operator.call(values, node.settings)]

    return graph.rewrite(visit)

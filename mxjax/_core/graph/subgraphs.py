"""A graph inside a control-flow node, in the form that `ops/control_flow.py` takes."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from mxjax._core.arrays import Array
from mxjax._core.graph.inference import fill_inferred_shapes, infer, infer_dtypes, infer_shapes, is_open
from mxjax._core.graph.lowering import evaluate
from mxjax._core.graph.nodes import Entry, Graph
from mxjax.ops.control_flow import Kind


class Subgraph(Graph):
    """A graph as a function of its variables, in their order."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.outputs)
        self.input_count, self.output_count = len(graph.variables), len(graph.outputs)
        self.state_positions = [i for i, node in enumerate(graph.variables) if node in graph.auxiliary]
        # Without this memory, the work would multiply with each level of nesting.
        self._infer = functools.lru_cache(maxsize=32)(self._infer_anew)

    def __call__(
        self, inputs: Sequence[Array], *, key: Array | None, training: bool
    ) -> tuple[list[Array], Mapping[int, Array]]:
        graph: Graph = self
        given = dict(zip(self.variables, inputs))
        if any(map(is_open, graph.nodes)):
            shapes, dtypes = (
                {n: x.shape for n, x in given.items()},
                {n: x.dtype.name for n, x in given.items()},
            )
            graph = fill_inferred_shapes(graph, infer(graph, shapes, dtypes))
        outputs, updates = evaluate(graph, given, training=training, key=key)
        return outputs, {
            i: getattr(x, "value", x)
            for i, x in enumerate(map(updates.get, graph.variables))
            if x is not None
        }

    def infer(self, kind: Kind, inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        return self._infer(kind, tuple(inputs), tuple(outputs))

    def _infer_anew(
        self, kind: Kind, inputs: Sequence[Any], outputs: Sequence[Any]
    ) -> tuple[list[Any], list[Any]]:
        graph = self
        given = {node: value for node, value in zip(graph.variables, inputs) if value is not None}
        if kind == "shapes":
            known = infer_shapes(graph, given, outputs=outputs)
        else:
            known = infer_dtypes(graph, given, outputs=outputs, guess=False)
        return [known[Entry(node)] for node in graph.variables], [known[entry] for entry in graph.outputs]

"""Convert a model's graph, node by node."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.errors import InconclusiveDimensionOperation

from mxjax import ops
from mxjax._core.arrays import is_float, x64_scope
from mxjax._core.errors import MXNetError
from mxjax._core.graph.inference import (
    Types,
    fill_inferred_shapes,
    has_64_bits,
    infer,
    infer_dtypes,
    is_open,
    output_shapes,
)
from mxjax._core.graph.lowering import call
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.interpreter.rules import UnsupportedError
from mxjax._core.kernels.platforms import for_cpu
from mxjax._core.operator.rules import is_complete
from mxjax._core.scopes import accelerator_forms
from mxjax._core.sizes import is_free
from mxjax._core.sparse.arrays import dense_of
from mxjax.export.obstacles import host_steps
from mxjax.export.onnx import layers, primitives  # noqa: F401  (they register their rules)
from mxjax.export.onnx.builder import Builder, Tensor, placeholder
from mxjax.export.onnx.jaxprs import emit, jaxpr_of
from mxjax.export.onnx.rules import LAYERS, STANDALONE
from mxjax.export.signature import Shapes, accepted_dtype
from mxjax.loader import Model

_TRACING_ERRORS = (TypeError, ValueError, NotImplementedError, InconclusiveDimensionOperation)
"""What a symbolic length may raise when it meets code for whole numbers."""


class Conversion:
    """Converts on construction. `builder.root` is the result, unless there are `obstacles`."""

    def __init__(self, model: Model, shapes: Shapes, dtypes: Mapping[str, str]) -> None:
        self.builder = g = Builder()
        self.tensors: dict[Entry, Tensor] = {}
        self.obstacles = host_steps(model.graph)
        self._jaxprs: dict[Any, Any] = {}
        g.root.inputs = [
            g.lengths.settled(
                placeholder(
                    [g.lengths.named(n) if isinstance(n, str) else int(n) for n in shape], dtypes[name], name
                )
            )
            for name, shape in shapes.items()
        ]
        given = {name: g.constant(_on_host(x), name=name) for name, x in (model.params | model.state).items()}
        for name, tensor in zip(shapes, g.root.inputs):
            given[name] = g.cast(tensor, accepted_dtype(model, name, tensor.dtype))
        self.tensors.update({Entry(n): given[n.name] for n in model.graph.variables if n.name in given})
        inferred = infer_dtypes(
            model.graph, {n: x.dtype.name for (n, _), x in self.tensors.items()}, "float32"
        )
        with (
            jax.enable_x64(has_64_bits(model.graph, inferred.values())),
            model._architecture.shape_mode(),
            for_cpu(False),
            accelerator_forms(False),
        ):
            try:
                self._convert_all(model.graph)
            except (MXNetError, *_TRACING_ERRORS) as error:
                raise MXNetError(g.lengths.relabelled(str(error).partition("\n")[0])) from error
        if not self.obstacles:
            g.root.outputs = [self.tensors[entry] for entry in model.graph.outputs]

    def _convert_all(self, graph: Graph) -> None:
        g, types = self.builder, self._infer(graph) if any(map(is_open, graph.nodes)) else None
        for node in graph.nodes:
            if not node.operator:
                continue
            own = (
                fill_inferred_shapes(Graph(node.outputs), types).nodes[0] if types and is_open(node) else node
            )
            if (
                node.operator.loss_head
                and node.input_names[-1] == "label"
                and node.inputs[-1] not in self.tensors
            ):
                own = node.with_inputs(node.inputs[:-1])
            if not all(entry in self.tensors for entry in own.inputs):  # it needs a label or an obstacle
                continue
            g.source, inputs = node, _with_common_lengths(own, [self.tensors[entry] for entry in own.inputs])
            try:
                outputs = _stand_ins(own, inputs) if node in self.obstacles else self._convert(own, inputs)
            except UnsupportedError as error:
                self.obstacles[node] = f"needs {error}, for which ONNX has no counterpart"
                outputs = _stand_ins(own, inputs)
            for entry, tensor in zip(node.outputs, outputs):
                tensor.wire.name = tensor.wire.name or (entry.name if tensor.value is None else None)
                self.tensors[entry] = g.lengths.settled(tensor)

    def _infer(self, graph: Graph) -> Types:
        given = self.tensors.items()
        return infer(graph, {n: x.shape for (n, _), x in given}, {n: x.dtype.name for (n, _), x in given})

    def _convert(self, node: Node, inputs: list[Tensor]) -> Sequence[Tensor]:
        rule = None if any(0 in x.shape for x in inputs) else LAYERS.get(node.op)
        if rule and node.op in STANDALONE:
            with node.error_context():
                if made := rule(self.builder, inputs, node.settings):
                    return made
        elif rule and is_float(inputs[0]):
            types = _output_types(node, inputs)
            if made := rule(self.builder, inputs, {**node.settings, "result": types[0]}):
                return [x.with_shape(kind.shape) for x, kind in zip(made, types, strict=True)]

        def run(*arrays: Any) -> list[Any]:
            key = jax.random.key(0) if node.operator and node.operator.takes_key else None
            return list(map(dense_of, call(node, list(arrays), training=False, key=key)[: len(node.outputs)]))

        key = (node.kind or node, *((x.shape, x.dtype) for x in inputs))
        if key not in self._jaxprs:
            self._jaxprs[key] = jaxpr_of(run, inputs)
        return emit(self.builder, self._jaxprs[key], inputs)


def _on_host(weight: Any) -> np.ndarray:
    with x64_scope(weight.dtype):
        return np.asarray(dense_of(weight))


def _known_shapes(node: Node, inputs: Sequence[Tensor]) -> list[Any] | None:
    """The outputs' shapes, if the operator's rule gives them."""
    assert node.operator
    with node.error_context():
        shapes = node.operator.check_types(inputs, node.settings)
    return shapes if all(map(is_complete, shapes)) else None


def _output_types(node: Node, inputs: Sequence[Tensor]) -> list[jax.ShapeDtypeStruct]:
    assert node.operator
    shapes = _known_shapes(node, inputs) or output_shapes(node, [(x.shape, x.dtype.name) for x in inputs])
    dtypes = node.operator.output_dtypes([x.dtype.name for x in inputs], node.settings)
    return [jax.ShapeDtypeStruct(shape, np.dtype(dtype)) for shape, dtype in zip(shapes, dtypes)]


def _stand_ins(node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
    """Outputs for a node that cannot be exported, so that the search for other such nodes can go on."""
    try:
        return [placeholder(x.shape, x.dtype) for x in _output_types(node, inputs)]
    except (MXNetError, *_TRACING_ERRORS):  # the shapes depend on the values
        return []


def _with_common_lengths(node: Node, inputs: list[Tensor]) -> list[Tensor]:
    """Where an operator needs equal lengths, take free ones to be so, whatever their formulas.

    An upsampled map matches an earlier one only for some sizes of the image. The runtime rejects the others.
    """
    assert node.operator
    if not (node.operator.elementwise or node.calls(ops.concat, ops.stack)):
        return inputs
    rank = max((x.ndim for x in inputs), default=0)
    joined = node.settings["dim"] % rank - rank if node.calls(ops.concat) else None
    first: dict[int, Any] = {}
    return [
        x.with_shape(
            [
                first.setdefault(i, n) if is_free(n) and i != joined else n
                for i, n in enumerate(x.shape, -x.ndim)
            ]
        )
        for x in inputs
    ]

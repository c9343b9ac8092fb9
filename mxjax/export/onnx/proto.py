"""Turn a built graph into ONNX's message: drop what no output needs, and name the rest."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import mxjax
from mxjax._core.errors import import_extra
from mxjax.export.onnx.builder import Body, Builder, Step, Tensor, Wire

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto

OPSET = 18
_IR_VERSION = 8  # the oldest that has this opset

_MAIN_STEPS = {"Conv", "GRU", "LSTM", "MatMul", "MaxRoiPool", "NonMaxSuppression", "RNN", "RoiAlign"}
_GLUE = {"Cast", "Expand", "Identity", "Reshape", "Shape", "Transpose"}


def to_proto(g: Builder, output_names: Sequence[str]) -> "ModelProto":
    onnx = import_extra("onnx", "onnx")
    model = onnx.ModelProto(ir_version=_IR_VERSION, producer_name="mxjax", producer_version=mxjax.__version__)
    model.opset_import.add(domain="", version=OPSET)
    _Writer(onnx, g, output_names).write(model.graph)
    return model


class _Names:
    """Gives each name once. Later takers get a number after it."""

    def __init__(self) -> None:
        self._taken: set[str] = {""}
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            name = f"{wanted}_{next(self._numbers[wanted])}"
        self._taken.add(name)
        return name


class _Writer:
    def __init__(self, onnx: Any, g: Builder, output_names: Sequence[str]) -> None:
        self.onnx, self.g = onnx, g
        self.wire_names, self.step_names = _Names(), _Names()
        self.names: dict[Wire, str] = {x.wire: self.wire_names.take(x.wire.name or "") for x in g.root.inputs}
        self.outputs: list[Tensor] = []
        g.source = None
        for name, x in zip(output_names, g.root.outputs):
            # An input that is an output under its own name needs no node.
            if self.names.get(x.wire) != name or x in self.outputs:
                x = g.op("Identity", x, shape=x.shape) if x.wire in self.names or x.value is not None else x
                self.names[x.wire] = self.wire_names.take(name)
            self.outputs.append(x)

    def write(self, graph: "GraphProto") -> None:
        self.root, body = graph, Body(self.g.root.inputs, self.g.root.steps, self.outputs)
        _prune(body, set())
        # An MXNet node's name goes to its main step, or else to its last one that computes.
        ranked = sorted(body.steps, key=lambda step: (step.op_type in _MAIN_STEPS) - (step.op_type in _GLUE))
        self.main_steps = set({step.source: step for step in ranked}.values())
        self._fill(graph, body, "model")

    def _fill(self, graph: "GraphProto", body: Body, name: str) -> None:
        graph.name = name
        graph.input.extend(self._declared(x, f"{name}_input") for x in body.inputs)
        for step in body.steps:
            self._add(graph, step)
        graph.output.extend(self._declared(x, f"{name}_output") for x in body.outputs)

    def _add(self, graph: "GraphProto", step: Step) -> None:
        wanted = step.source.name if step.source else "output"
        name = self.step_names.take(wanted if step in self.main_steps else f"{wanted}/{step.op_type}")
        node = graph.node.add(name=name, op_type=step.op_type)
        node.input.extend(self._name(x, f"{name}_constant") if x else "" for x in step.inputs)
        node.output.extend(self._name(x, f"{name}_result") for x in step.outputs)
        for key, value in step.attributes.items():
            if isinstance(value, Body):
                self._fill(
                    node.attribute.add(name=key, type=self.onnx.AttributeProto.GRAPH).g,
                    value,
                    f"{name}/{key}",
                )
            else:
                value = self._element_type(value) if isinstance(value, np.dtype) else value
                node.attribute.append(self.onnx.helper.make_attribute(key, value))

    def _name(self, x: Tensor, default: str) -> str:
        if x.wire not in self.names:
            self.names[x.wire] = name = self.wire_names.take(x.wire.name or default)
            if x.value is not None:  # in place: appending would serialize it, which fails above 2 GiB
                tensor = self.root.initializer.add(
                    name=name, dims=x.shape, data_type=self._element_type(x.dtype)
                )
                tensor.raw_data = x.value.tobytes()
        return self.names[x.wire]

    def _declared(self, x: Tensor, default: str) -> Any:
        shape = list(map(self.g.lengths.label, x.shape))
        return self.onnx.helper.make_tensor_value_info(
            self._name(x, default), self._element_type(x.dtype), shape
        )

    def _element_type(self, dtype: np.dtype) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(dtype)


def _prune(body: Body, needed: set[Wire]) -> None:
    """Drop the steps that no output needs, and add all that the others read to `needed`."""
    needed.update(x.wire for x in body.outputs)
    kept = []
    for step in reversed(body.steps):
        if any(x.wire in needed for x in step.outputs):
            kept.append(step)
            needed.update(x.wire for x in step.inputs if x)
            for inner in step.attributes.values():
                if isinstance(inner, Body):
                    _prune(inner, needed)
    body.steps = kept[::-1]

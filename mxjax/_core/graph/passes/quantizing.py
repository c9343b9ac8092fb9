"""Turn a float graph into one on 8-bit integers, and write calibrated ranges into that.

Layers become the fused nodes that MXNet's CPU builds run. Sums stay out of them, as MXNet's fused sum can
saturate at half of its range.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.inference import infer_dtypes
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.subgraphs import Subgraph
from mxjax._core.operator.registry import operator_of

PREFIX = "quantized_"
SUFFIX = "_quantize"
"""Of the variable that holds a weight's integers. Its range is in `<that>_min` and `<that>_max`."""
Ranged = Sequence[Entry]
"""Integers, and the two ends of their range."""


def _node(function: Any, name: str, inputs: Sequence[Entry], **attrs: Any) -> Node:
    return Node(name, operator_of(function), tuple(inputs), attrs)


def _is_relu(node: Node) -> bool:
    return node.calls(ops.activation) and node.settings["act_type"] == "relu"


def _only_reader(graph: Graph, node: Node) -> Node | None:
    """The one node that reads any of a node's outputs, if that takes the first as its data."""
    readers = {reader for entry in node.outputs for reader in graph.readers.get(entry, ())}
    reader = readers.pop() if len(readers) == 1 else None
    return reader if reader and reader.inputs[0] == Entry(node) else None


def _body(chain: Sequence[Node]) -> Subgraph:
    outputs: list[Entry] = []
    for node in chain:
        variables = [Entry(Node(f"{entry.name}0")) for entry in node.inputs[len(outputs) :]]
        outputs = [Entry(node.with_inputs([*outputs, *variables]))]
    return Subgraph(Graph(tuple(outputs)))


@dataclass
class Quantizer:
    """The pass. Its result is not yet calibrated, and finds each range from the values."""

    graph: Graph
    weights: Mapping[str, Shape]
    """The shapes of the float32 variables whose values are known."""
    is_excluded: Callable[[str, str], bool]
    """From a node's name and its operator's."""
    dtype: str
    is_full: bool
    """Whether the cheap operators are also quantized where their inputs are floats."""
    is_channel_wise: bool
    will_calibrate: bool
    _integers: dict[Entry, Ranged] = field(default_factory=dict)
    """By float entry of the new graph."""
    _stored: dict[str, Ranged] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    def run(self) -> Graph:
        chains = {chain[-1]: chain for chain in map(self._chain, self.graph.nodes) if chain}
        inner = {node for chain in chains.values() for node in chain}
        dtypes, sources = infer_dtypes(self.graph, {}, "float32"), dict[Node, list[Entry]]()

        def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
            sources[node] = inputs
            if not node.operator or dtypes[Entry(node)] != "float32":
                return None
            if node in chains:
                first, *later = chains[node]
                return self._layer(
                    chains[node], [*sources[first], *(x for n in later for x in sources[n][1:])]
                )
            return (
                None if node in inner or self.is_excluded(node.name, node.op) else self._other(node, inputs)
            )

        return _with_float_outputs(self.graph.rewrite(visit))

    def _is_fusable(self, node: Node) -> bool:
        known = all(not source.operator and source.name in self.weights for source, _ in node.inputs[1:])
        return known and not self.is_excluded(node.name, node.op)

    def _chain(self, node: Node) -> list[Node]:
        """The layer that starts at this node, with what can be fused into it."""
        is_convolution = node.calls(ops.convolution) and _is_planar(node)
        if not (is_convolution or node.calls(ops.fully_connected)) or not self._is_fusable(node):
            return []

        def is_norm(node: Node) -> bool:
            is_plain = node.calls(ops.batch_norm) and not node.settings["output_mean_var"]
            return is_convolution and is_plain and node.settings["axis"] == 1

        def is_activation(node: Node) -> bool:
            # In MXNet only a calibrated range enforces the upper bound.
            return _is_relu(node) or (
                self.will_calibrate and node.calls(ops.clip) and node.settings["a_min"] == 0
            )

        chain = [node]
        for fits in (is_norm, is_activation):
            if (reader := _only_reader(self.graph, chain[-1])) and fits(reader) and self._is_fusable(reader):
                chain.append(reader)
        return chain

    def _layer(self, chain: Sequence[Node], inputs: Sequence[Entry]) -> Sequence[Entry] | None:
        has_norm = any(node.calls(ops.batch_norm) for node in chain)
        has_activation, is_dense = len(chain) > 1 + has_norm, chain[0].calls(ops.fully_connected)
        operator = operator_of(ops.sg_mkldnn_fully_connected if is_dense else ops.sg_mkldnn_conv)
        parts = ["bn"] * has_norm + ["eltwise" if is_dense else "act"] * has_activation
        name = "_".join([operator.name[1:], *parts, str(self._counts[operator.name])])
        self._counts[operator.name] += 1
        if self.is_excluded(name, operator.name):
            return None
        attrs = {"quantized": "true"} | {f"with_{part}": "true" for part in parts}
        (data, *limits), weights = self._quantized(inputs[0]), inputs[1:]
        if is_dense and self.is_channel_wise:
            attrs["channel_wise_quantize"] = "true"
        elif is_dense:
            stored = [self._stored_weight(entry.name) for entry in weights]
            weights, limits = [x[0] for x in stored], [*limits, *(end for x in stored for end in x[1:])]
        node = Node(PREFIX + name, operator, (data, *weights, *limits), attrs, (_body(chain),))
        return self._real(name, self._narrowed(node, "uint8" if has_activation else "int8"))

    def _other(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        name, attrs = PREFIX + node.name, node.attrs
        if node.calls(ops.embedding) and self.is_full and self._is_fusable(node):
            arrays = [inputs[0], *self._stored_weight(inputs[1].name)]
            return self._real(node.name, _node(ops.quantized_embedding, name, arrays, **attrs).outputs)
        function = _cheap_counterpart(node)
        if not function or not (self.is_full or all(entry in self._integers for entry in inputs)):
            return None
        given = [self._quantized(entry) for entry in inputs]
        arrays = [*(x[0] for x in given), *(end for x in given for end in x[1:])]
        if node.calls(ops.concat):
            attrs = {**attrs, "num_args": len(inputs)}
        new = _node(function, name, arrays, **attrs)
        return self._real(
            node.name, self._narrowed(new, "int8") if node.calls(ops.elemwise_add) else new.outputs
        )

    def _quantized(self, entry: Entry) -> Ranged:
        if entry not in self._integers:
            self._integers[entry] = _node(
                ops.quantize_v2, entry.name + SUFFIX, [entry], out_type=self.dtype
            ).outputs
        return self._integers[entry]

    def _stored_weight(self, name: str) -> Ranged:
        parts = ("", "int8", self.weights[name]), ("_min", "float32", (1,)), ("_max", "float32", (1,))
        variables = [
            Entry(
                Node(
                    name + SUFFIX + end,
                    attrs={"__dtype__": str(CODE_BY_DTYPE[dtype]), "__shape__": str(shape)},
                )
            )
            for end, dtype, shape in parts
        ]
        return self._stored.setdefault(name, variables)

    @staticmethod
    def _narrowed(node: Node, dtype: str) -> Ranged:
        return _node(
            ops.requantize, f"requantize_{node.name.removeprefix(PREFIX)}", node.outputs, out_type=dtype
        ).outputs

    def _real(self, name: str, integers: Ranged) -> Sequence[Entry]:
        outputs = _node(ops.dequantize, f"{name}_dequantize", integers).outputs
        self._integers[outputs[0]] = integers
        return outputs


def _is_planar(node: Node) -> bool:
    return len(node.settings["kernel"]) == 2 and node.settings["layout"] in (None, "NCHW")


def _cheap_counterpart(node: Node) -> Any:
    """The quantized form of an operator that is not worth a conversion by itself."""
    if node.calls(ops.pooling):
        settings = node.settings
        is_whole = settings["global_pool"] or settings["pooling_convention"] == "valid"
        fits = _is_planar(node) and (
            settings["pool_type"] == "max" or (settings["pool_type"] == "avg" and is_whole)
        )
        return ops.quantized_pooling if fits else None
    pairs = (
        (ops.flatten, ops.quantized_flatten),
        (ops.concat, ops.quantized_concat),
        (ops.elemwise_add, ops.quantized_elemwise_add),
    )
    return ops.quantized_act if _is_relu(node) else next((new for old, new in pairs if node.calls(old)), None)


def _with_float_outputs(graph: Graph) -> Graph:
    """Let a fully connected layer whose result is needed only as floats give those itself."""

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.calls(ops.dequantize) or _only_reader(graph, node.inputs[0].node) is not node:
            return None
        source = inputs[0].node
        if source.calls(ops.requantize) and (layer := source.inputs[0].node).calls(
            ops.sg_mkldnn_fully_connected
        ):
            return layer.with_attrs(enable_float_output="true").outputs
        return None

    return graph.rewrite(visit)


def without_idle_relus(graph: Graph) -> Graph:
    """Drop each ReLU of uint8 data, whose bits MXNet would take for int8."""
    dtypes = infer_dtypes(graph, {}, "float32")
    return graph.rewrite(
        lambda node, inputs: (
            inputs if node.calls(ops.quantized_act) and dtypes[node.inputs[0]] == "uint8" else None
        )
    )


def calibration_points(graph: Graph) -> dict[Node, str]:
    """The nodes of a `Quantizer`'s graph that want a range, each with the float graph's output name."""
    points = {}
    for node in graph.nodes:
        if node.calls(ops.quantize_v2) and node.name.endswith(SUFFIX):
            points[node] = node.name.removesuffix(SUFFIX)
        elif node.calls(ops.requantize) and (source := node.inputs[0].node).subgraphs:
            points[node] = source.subgraphs[0].outputs[0].name
        elif node.calls(ops.requantize):
            reader = _only_reader(graph, node)  # what a ReLU will drop may as well saturate
            last = reader if reader and reader.calls(ops.quantized_act) else node.inputs[0].node
            points[node] = f"{last.name.removeprefix(PREFIX)}_output"
    return points


def calibrate(graph: Graph, ranges: Mapping[str, tuple[float, float]]) -> Graph:
    """Fix the ranges that are given. A layer with a fixed range gives 8 bits, and needs no `requantize`."""
    points = calibration_points(graph)

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if points.get(node) not in ranges:
            return None
        low, high = (repr(float(end)) for end in ranges[points[node]])
        target = dataclasses.replace(node, inputs=tuple(inputs))
        if node.calls(ops.requantize) and not inputs[0].node.calls(
            ops.quantized_conv, ops.quantized_fully_connected
        ):
            target = inputs[0].node
        return target.with_attrs(min_calib_range=low, max_calib_range=high).outputs

    return without_idle_relus(graph.rewrite(visit))

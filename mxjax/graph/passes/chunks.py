"""Run the early layers of a large batch a few samples at a time, so that feature maps stay in the cache."""

import math
import os
from collections.abc import Collection, Sequence
from typing import Any

from jax import lax

from mxjax.graph.cutting import cut_out
from mxjax.graph.inference import Types
from mxjax.graph.lowering import evaluate
from mxjax.graph.nodes import Entry, Graph, Node
from mxjax.graph.passes.building import pick, step
from mxjax.graph.passes.layout import AXIS_ATTRIBUTES
from mxjax.ops.attributes import Array

_CHUNK_ITEMS = int(os.environ.get("CI_", 2**21))
"""The size to keep a chunk's largest feature map under."""
_LEAST_POSITIONS = int(os.environ.get("LP", 128))
"""With fewer output positions in a chunk, a convolution spends its time on reading the weight again."""
_ON_EACH_SAMPLE = (
    "Convolution",
    "Deconvolution",
    "Pooling",
    "InstanceNorm",
    "LRN",
    "UpSampling",
    "_contrib_BilinearResize2D",
    "_contrib_AdaptiveAvgPooling2D",
)


def choose(graph: Graph, types: Types, constant: Collection[Node]) -> tuple[list[Entry], int]:
    """The entries to compute in chunks, and the number of samples in a chunk. No entries, if it would not pay."""

    def shape(entry: Entry) -> tuple[int, ...]:
        return types.shapes[entry] or (0,)

    first = next((node for node in graph.nodes if node.op == "Convolution"), None)
    batch = shape(Entry(first))[0] if first else 0

    def region(samples: int) -> list[Entry]:
        ready = {
            Entry(node) for node in graph.variables if node not in constant and shape(Entry(node))[0] == batch
        }
        found = []
        for node in graph.nodes:
            varying = [entry for entry in node.inputs if entry.node not in constant]
            if varying and ready.issuperset(varying) and _is_per_sample(node, types, constant, samples):
                ready.update(node.outputs)
                found += node.outputs
        return found

    largest = max((math.prod(shape(entry)[1:]) for entry in region(batch)), default=0) if batch > 1 else 0
    samples = max(1, _CHUNK_ITEMS // max(largest, 1))
    samples = next((n for n in range(samples, samples // 2, -1) if batch % n == 0), samples)
    return (region(samples) if batch >= 2 * samples else []), samples


def _is_per_sample(node: Node, types: Types, constant: Collection[Node], samples: int) -> bool:
    assert node.operator
    shape = types.shapes[Entry(node)] or ()
    fixed = [types.shapes[entry] or () for entry in node.inputs if entry.node in constant]
    if (
        len(shape) < 3
        or node.inputs[0].node in constant
        or any(len(types.shapes[e] or ()) != len(shape) for e in node.inputs if e.node not in constant)
    ):
        return False
    if node.op in _ON_EACH_SAMPLE or (node.op == "LeakyReLU" and node.settings["act_type"] != "rrelu"):
        weights_are_fixed = all(entry.node in constant for entry in node.inputs[1:])
        if node.op == "UpSampling" and node.settings["sample_type"] == "nearest":
            return not fixed
        if (
            node.op == "Convolution"
            and math.prod(shape[2:]) * 1 > 1
            and math.prod(shape[2:]) * samples < _LEAST_POSITIONS
        ):
            return False
        return weights_are_fixed and all(len(own) != 2 for own in fixed)
    if node.operator.elementwise:
        return all(len(own) < len(shape) or own[0] == 1 for own in fixed)
    attribute = AXIS_ATTRIBUTES.get(node.op)
    return bool(
        attribute
        and node.settings[attribute] % len(shape)
        and not fixed
        and not node.settings.get("squeeze_axis")
    )


def in_chunks(graph: Graph, entries: Sequence[Entry], constant: Collection[Node], samples: int) -> Graph:
    """Compute `entries`, and all that they depend on, `samples` samples at a time."""
    nodes = {node for node in Graph(tuple(entries)).nodes if node.operator and node not in constant}
    part = cut_out(graph, nodes)
    varying = tuple(i for i, entry in enumerate(part.inputs) if entry.node not in constant)
    results = step(_map, "chunks", *part.inputs, graph=part.graph, varying=varying, samples=samples)
    picked = {entry: pick(results, i) for i, entry in enumerate(part.outputs)}
    return graph.rewrite(lambda node, _: [picked.get(e, e) for e in node.outputs] if node in nodes else None)


def _map(*inputs: Any, graph: Graph, varying: Sequence[int], samples: int) -> list[Array]:
    def run(chunk: dict[int, Array]) -> list[Array]:
        return evaluate(graph, {node: chunk.get(i, inputs[i]) for i, node in enumerate(graph.variables)})[0]

    count, left = divmod(len(inputs[varying[0]]), samples)
    whole = {i: inputs[i][: count * samples].reshape(count, samples, *inputs[i].shape[1:]) for i in varying}
    outputs = [x.reshape(count * samples, *x.shape[2:]) for x in lax.map(run, whole)]
    if not left:
        return outputs
    return [lax.concatenate(pair, 0) for pair in zip(outputs, run({i: inputs[i][-left:] for i in varying}))]

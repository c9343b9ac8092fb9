"""Run the early layers of a large batch a few samples at a time, so that feature maps stay in the cache."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from jax import lax

from mxjax.graph.cutting import cut_out
from mxjax.graph.inference import Types
from mxjax.graph.lowering import evaluate
from mxjax.graph.nodes import Entry, Graph, Node
from mxjax.graph.passes.building import pick, step
from mxjax.graph.passes.layout import AXIS_ATTRIBUTES, CONVOLUTIONS
from mxjax.ops.attributes import Array
from mxjax.ops.kernels.bands import even_share

CHUNK_ITEMS = 2**21
"""The size to keep a chunk's largest feature map under."""
LEAST_POSITIONS = 128
"""With fewer output positions in a chunk, a convolution spends its time on reading the weight again."""

_LAYERS = (
    *CONVOLUTIONS,
    "Pooling",
    "InstanceNorm",
    "LRN",
    "LeakyReLU",
    "UpSampling",
    "_contrib_BilinearResize2D",
    "_contrib_AdaptiveAvgPooling2D",
)
"""These treat each sample of their first input alone."""


def choose(graph: Graph, types: Types, constant: Collection[Node]) -> tuple[set[Entry], int]:
    """The entries to compute in chunks, if that pays, and the number of samples in a chunk."""
    first = next((node for node in graph.nodes if node.op in CONVOLUTIONS), None)
    batch = types.shape(Entry(first))[0] if first else 0
    given = {Entry(n) for n in graph.variables if n not in constant and types.shape(Entry(n))[:1] == (batch,)}

    def region(samples: int) -> set[Entry]:
        ready = set(given)
        for node in graph.nodes:
            varying = [entry for entry in node.inputs if entry.node not in constant]
            if (
                varying
                and ready.issuperset(varying)
                and _is_per_sample(node, types, constant)
                and not _wants_more_samples(node, types, samples)
            ):
                ready.update(node.outputs)
        return ready - given

    largest = max((math.prod(types.shape(entry)[1:]) for entry in region(batch)), default=0)
    most = max(1, CHUNK_ITEMS // max(largest, 1))
    if batch < 2 * most:
        return set(), batch
    samples = even_share(batch, most)
    return region(samples), samples


def _is_per_sample(node: Node, types: Types, constant: Collection[Node]) -> bool:
    assert node.operator
    ranks = {len(types.shape(e)) for e in (*node.inputs, *node.outputs) if e.node not in constant}
    rank, fixed = max(ranks), [types.shape(entry) for entry in node.inputs if entry.node in constant]
    if len(ranks) > 1 or rank < 3 or node.settings.get("act_type") == "rrelu":
        return False
    if node.operator.elementwise:
        return all(len(shape) < rank or shape[0] == 1 for shape in fixed)
    if node.op in AXIS_ATTRIBUTES:
        return not fixed and node.settings[AXIS_ATTRIBUTES[node.op]] % rank > 0
    if node.settings.get("sample_type") == "nearest":
        return not fixed
    if node.op == "LeakyReLU" and any(len(shape) > 1 for shape in fixed):
        return False
    return node.op in _LAYERS and node.inputs[0].node not in constant and len(fixed) == len(node.inputs) - 1


def _wants_more_samples(node: Node, types: Types, samples: int) -> bool:
    positions = math.prod(types.shape(Entry(node))[2:])
    # One position is the small gate of a squeeze-and-excitation block, which should not end the chunks.
    return node.op in CONVOLUTIONS and positions > 1 and positions * samples < LEAST_POSITIONS


def in_chunks(graph: Graph, entries: Collection[Entry], constant: Collection[Node], samples: int) -> Graph:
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

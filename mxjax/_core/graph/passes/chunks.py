"""Run the early layers of a large batch a few samples at a time, so that feature maps stay in the cache."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.graph.cutting import cut_out
from mxjax._core.graph.inference import Types
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import step
from mxjax._core.graph.passes.layout import CONVOLUTIONS
from mxjax._core.kernels.bands import even_share

CHUNK_ELEMENTS = 2**21
"""The size to keep a chunk's largest feature map under."""
LEAST_POSITIONS = 128
"""With fewer output positions in a chunk, a convolution spends its time on reading the weight again."""


class Chunks(NamedTuple):
    """A graph's first outputs are computed from `samples` samples of its `batched` variables at a time.

    For each of them, the other outputs read the list of all chunks' values from a variable in `results`.
    """

    batched: tuple[Node, ...] = ()
    samples: int = 0
    results: tuple[Node, ...] = ()


def choose(graph: Graph, types: Types, constant: Collection[Node]) -> tuple[set[Entry], int]:
    """The entries to compute in chunks, if that pays, and the number of samples in a chunk."""
    first = next((node for node in graph.nodes if node.calls(*CONVOLUTIONS)), None)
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
    most = max(1, CHUNK_ELEMENTS // max(largest, 1))
    if batch < 2 * most:
        return set(), batch
    samples = even_share(batch, most)
    return region(samples), samples


def _is_per_sample(node: Node, types: Types, constant: Collection[Node]) -> bool:
    assert node.operator
    ranks = {len(types.shape(e)) for e in (*node.inputs, *node.outputs) if e.node not in constant}
    rank, fixed = max(ranks), [types.shape(entry) for entry in node.inputs if entry.node in constant]
    if len(ranks) > 1 or rank < 3:
        return False
    if node.operator.elementwise:
        return all(len(shape) < rank or shape[0] == 1 for shape in fixed)
    if attribute := node.operator.axis_attribute:
        return not fixed and node.settings[attribute] % rank > 0
    weights = [name in node.operator.weights for name in node.input_names]
    if weights != [entry.node in constant for entry in node.inputs]:
        return False
    return node.operator.is_per_sample(node.settings, [types.shape(entry) for entry in node.inputs])


def _wants_more_samples(node: Node, types: Types, samples: int) -> bool:
    positions = math.prod(types.shape(Entry(node))[2:])
    # One position is the small gate of a squeeze-and-excitation block, which should not end the chunks.
    return node.calls(*CONVOLUTIONS) and positions > 1 and positions * samples < LEAST_POSITIONS


def in_chunks(
    graph: Graph, entries: Collection[Entry], constant: Collection[Node], samples: int
) -> tuple[Graph, Chunks]:
    """Cut the graph after `entries`. The new one gives a chunk's results first, and then the old outputs."""
    nodes = {node for node in Graph(tuple(entries)).nodes if node.operator and node not in constant}
    part = cut_out(graph, nodes)
    results = {entry: Node(entry.name) for entry in part.outputs}
    joined = {entry: step(_join, node.name, Entry(node)) for entry, node in results.items()}
    rest = graph.rewrite(lambda node, _: [joined.get(e, e) for e in node.outputs] if node in nodes else None)
    batched = tuple(entry.node for entry in part.inputs if entry.node not in constant)
    return Graph((*part.outputs, *rest.outputs)), Chunks(batched, samples, tuple(results.values()))


def _join(pieces: Sequence[Array]) -> Array:
    return lax.concatenate(pieces, 0)

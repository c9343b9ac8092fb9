"""Store each value that is carried down a chain of elementwise steps, such as an unrolled LSTM's cell state.

XLA's CPU back end would compute the chain from its start in the loop of every reader. Code and work then
grow with the square of the chain's length, and no two of the loops are alike enough to share their code.
"""

from collections.abc import Sequence

from jax import lax

from mxjax import ops
from mxjax._core import jax_compat
from mxjax._core.arrays import Array, is_float
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import step

LONG_CHAIN = 8
"""Along a shorter chain, computing a value again costs no more than storing it."""


def stored(value: Array) -> Array:
    if jax_compat.keeps_remat_barriers() or not is_float(value):
        return lax.optimization_barrier(value)
    # Older versions of XLA drop a barrier before they fuse, but never compute a quotient twice.
    return lax.div(value, lax.optimization_barrier(lax.full_like(value, 1)))


def _is_fused(node: Node) -> bool:
    """Whether XLA computes the node in the loops of its readers."""
    operator = node.operator
    return bool(
        operator and (operator.elementwise or operator.rearranges or node.calls(ops.where, ops.dropout))
    )


def store_carries(graph: Graph) -> Graph:
    def is_carry(node: Node) -> bool:
        return len(node.outputs) == 1 and len(graph.readers[Entry(node)]) > 1

    # The most carries on a path of fused nodes that ends at a node, and on one that starts after it.
    nodes = [node for node in graph.nodes if _is_fused(node)]
    up_to: dict[Node, int] = {}
    after: dict[Node, int] = {}
    for node in nodes:
        up_to[node] = is_carry(node) + max((up_to.get(entry.node, 0) for entry in node.inputs), default=0)
    for node in reversed(nodes):
        for source, _ in node.inputs:
            after[source] = max(after.get(source, 0), after.get(node, 0) + is_carry(node))
    carries = {node for node in nodes if is_carry(node) and up_to[node] + after.get(node, 0) >= LONG_CHAIN}

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        return [step(stored, node.name, Entry(node.with_inputs(inputs)))] if node in carries else None

    return graph.rewrite(visit) if carries else graph

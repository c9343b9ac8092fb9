"""Cut a part out of a graph, to run it by itself."""

from collections.abc import Collection
from typing import NamedTuple

from mxjax._core.graph.nodes import Entry, Graph, Node


class Part(NamedTuple):
    """`graph` computes the whole graph's entries `outputs` from its entries `inputs`."""

    graph: Graph
    inputs: tuple[Entry, ...]
    """One for each variable of `graph`."""
    outputs: tuple[Entry, ...]


def is_read_outside(graph: Graph, entry: Entry, nodes: Collection[Node]) -> bool:
    """Whether an entry is an output of the graph, or an input of any node but these."""
    return any(reader not in nodes for reader in graph.readers.get(entry, ()))


def cut_out(graph: Graph, nodes: Collection[Node]) -> Part:
    """The part made of these operator nodes, with every output that the rest of the graph reads."""
    inside: dict[Entry, Entry] = {}
    outside: dict[Node, Entry] = {}
    outputs = []
    for node in graph.nodes:
        if node not in nodes:
            continue
        for entry in node.inputs:
            if entry not in inside:
                inside[entry] = Entry(Node(entry.name))
                outside[inside[entry].node] = entry
        inside.update(zip(node.outputs, node.with_inputs([inside[entry] for entry in node.inputs]).outputs))
        outputs += [entry for entry in node.outputs if is_read_outside(graph, entry, nodes)]
    part = Graph(tuple(inside[entry] for entry in outputs))
    return Part(part, tuple(outside[variable] for variable in part.variables), tuple(outputs))


def cut_around(graph: Graph, nodes: Collection[Node]) -> list[Part]:
    """Parts to run in order. Each is either one of these nodes, or free of them."""
    stage: dict[Node, int] = {}
    groups: dict[tuple[int, int], set[Node]] = {}
    for position, node in enumerate(graph.nodes, 1):
        stage[node] = max((stage[entry.node] for entry in node.inputs), default=0)
        if node.operator:
            alone = node in nodes
            groups.setdefault((stage[node], position if alone else 0), set()).add(node)
            stage[node] += alone
    return [cut_out(graph, groups[order]) for order in sorted(groups)]

"""Say which nodes cannot be exported, all at once, and where to cut the graph to leave them out."""

import shlex
from collections.abc import Mapping

from mxjax._core.errors import MXNetError, listed
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax.loader import Model


def host_steps(graph: Graph) -> dict[Node, str]:
    """The nodes that no traced program can hold, each with the reason."""
    return {
        node: "runs in Python, on concrete values"
        for node in graph.nodes
        if node.operator and node.operator.is_host_step(node.settings)
    }


def refuse(model: Model, obstacles: Mapping[Node, str], format_name: str) -> None:
    """Raise if there are obstacles: nodes of `model.graph`, each with a reason that follows its name."""
    if not obstacles:
        return
    nodes = [node for node in model.graph.nodes if node in obstacles]
    lines = [f"cannot export {len(nodes)} node{'s' * (len(nodes) > 1)} to {format_name}:"]
    lines += [f"  {node.name} ({node.op}) {obstacles[node].rstrip('.')}." for node in nodes]
    if names := [entry.name for entry in cut_before(model.graph, obstacles)]:
        flags = " ".join(f"--select {shlex.quote(name)}" for name in names)
        call = f"model.select({listed(map(repr, names), len(names))})"
        lines.append(f"The rest of the graph, up to there, exports with {call}, or {flags}")
    raise MXNetError("\n".join(lines))


def cut_before(graph: Graph, obstacles: Mapping[Node, str]) -> list[Entry]:
    """The outputs of the largest part that needs no obstacle, less what only the weights decide."""
    blocked: set[Node] = set()
    computed: set[Node] = set()
    cut: list[Entry] = []
    for node in graph.nodes:
        if node in obstacles or any(source in blocked for source, _ in node.inputs):
            blocked.add(node)
            cut += node.inputs
        elif any(source in computed or _is_input(graph, source) for source, _ in node.inputs):
            computed.add(node)
    return [entry for entry in dict.fromkeys([*cut, *graph.outputs]) if entry.node in computed]


def _is_input(graph: Graph, node: Node) -> bool:
    return not node.operator and node not in graph.weights and node not in graph.auxiliary

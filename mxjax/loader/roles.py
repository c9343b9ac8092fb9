"""What a graph's variables are for. A symbol file does not say, so it is read from their use."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import WEIGHTS, find
from mxjax._core.operator.rules import UNKNOWN
from mxjax.base import check_type
from mxjax.loader.layers import matching


def variable_names(graph: Graph) -> tuple[str, ...]:
    """In the graph's order. Variables that share a name share a value."""
    return tuple(dict.fromkeys(node.name for node in graph.variables))


def state_names(graph: Graph) -> set[str]:
    return {node.name for node in graph.auxiliary}


def weight_names(graph: Graph) -> tuple[str, ...]:
    """The variables that a checkpoint is expected to hold."""
    # Gluon marks each of its parameters with a learning-rate multiplier.
    found = state_names(graph) | {node.name for node in graph.variables if "__lr_mult__" in node.attrs}
    # A layer's weight may also be an input of the model, which then goes by another name.
    found.update(node.name for node in graph.weights if node.name.endswith(WEIGHTS))
    return tuple(name for name in variable_names(graph) if name in found)


def label_names(graph: Graph) -> tuple[str, ...]:
    """The variables that reach the outputs only as the labels of loss heads."""
    needed = set(variable_names(without_labels(graph, variable_names(graph))))
    return tuple(name for name in variable_names(graph) if name not in needed)


def without_labels(graph: Graph, absent: Collection[str]) -> Graph:
    """Rebuild each loss head whose label needs an absent variable as its plain forward function."""
    absent, incomplete = set(absent), set[Node]()

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        is_head = node.operator and node.operator.loss_head and node.input_names[-1] == "label"
        if is_head and inputs[-1].node in incomplete:
            inputs = inputs[:-1]
        rebuilt = node.with_inputs(inputs)
        if any(source in incomplete for source, _ in inputs) or (not node.operator and node.name in absent):
            incomplete.add(rebuilt)
        return rebuilt.outputs

    return graph.rewrite(visit) if absent else graph


def holds_indices(graph: Graph, variable: Node) -> bool:
    """Whether a variable is only looked up or cast, so that any dtype serves, and rounding it would harm."""
    pending, seen = [Entry(variable)], set[Node]()
    while pending:
        entry = pending.pop()
        for reader in graph.readers.get(entry, ()):
            if reader is None or reader.operator is None:
                return False
            operator = reader.operator
            if operator.rearranges:
                pending.extend(() if reader in seen else reader.outputs)
                seen.add(reader)
            elif not operator.casts:
                pairs = zip(reader.input_names, reader.inputs)
                if any(source == entry and name not in operator.indices for name, source in pairs):
                    return False
    return True


def channel_hints(graph: Graph, weights: Mapping[str, Shape]) -> dict[Node, Shape]:
    """The channels that each convolution's weight demands of its data. Inference leaves them open."""
    hints = {}
    for node in graph.nodes:
        if node.calls(ops.convolution) and node.inputs[0].output == 0:
            weight = weights.get(node.inputs[1].name, ())
            if len(weight) == len(node.settings["kernel"]) + 2:
                shape, axis = [UNKNOWN] * len(weight), (node.settings["layout"] or "NC").index("C")
                shape[axis] = weight[axis] * node.settings["num_group"]
                hints[node.inputs[0].node] = tuple(shape)
    return hints


def find_outputs(graph: Graph, names: Sequence[str]) -> Graph:
    """The graph that ends at these inner outputs. A node's name or a pattern may stand for several."""
    check_type(isinstance(names, Iterable), "outputs must be a name or a list of names", names)
    require(names, "name at least one output")
    by_node: dict[str, list[tuple[Entry, ...]]] = {}
    by_output: dict[str, list[tuple[Entry, ...]]] = {}
    for node in graph.nodes:
        by_node.setdefault(node.name, []).append(node.outputs)
        for entry in node.outputs:
            by_output.setdefault(entry.name, []).append((entry,))
    known, chosen = by_node | by_output, list[Entry]()
    for name in names:
        if isinstance(name, str) and name in known:
            require(len(known[name]) == 1, f"{name!r} is ambiguous: {len(known[name])} nodes have that name")
            chosen.extend(known[name][0])
        elif matches := _matching_outputs(graph, name):
            chosen.extend(matches)
        else:
            hint = suggestion(name, by_output) or "; `mxjax inspect` lists them"
            raise MXNetError(f"the graph has no output or node called {name!r}{hint}")
    return Graph(tuple(chosen))


def _matching_outputs(graph: Graph, pattern: Any) -> list[Entry]:
    nodes = [node for node in graph.nodes if node.operator] if isinstance(pattern, str) else []
    entries = (entry for node in nodes for entry in node.outputs)
    return [x for x in entries if fnmatchcase(x.node.name, pattern) or fnmatchcase(x.name, pattern)]


def find_nodes(graph: Graph, patterns: Sequence[str], op: str | None = None) -> list[Node]:
    """The operator nodes that match any of the patterns, if there are some, and that call `op`."""
    nodes = [node for node in graph.nodes if node.operator]
    if patterns:
        names = set(matching(patterns, dict.fromkeys(node.name for node in nodes), "no layer"))
        nodes = [node for node in nodes if node.name in names]
    if op is None:
        return nodes
    wanted = op if any(node.op == op for node in nodes) else find(op).name
    return [node for node in nodes if node.op == wanted]

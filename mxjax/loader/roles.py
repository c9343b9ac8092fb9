"""What a graph's variables are for. A symbol file does not say, so it is read from their use."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.attributes import REQUIRED
from mxjax._core.operator.rules import UNKNOWN
from mxjax.base import check_type

_WEIGHT_SLOTS = ("weight", "bias", "gamma", "beta", "parameters")
_INDEX_SLOTS = ("indices", "index")
_READS_DATA_EXACTLY = ("Embedding", "_contrib_SparseEmbedding", "Cast")
_REARRANGES = (
    *("Reshape", "Flatten", "expand_dims", "squeeze", "transpose", "SwapAxis"),
    *("slice", "slice_axis", "SliceChannel", "BlockGrad", "_copy", "amp_cast"),
)


def variable_names(graph: Graph) -> tuple[str, ...]:
    """In the graph's order. Variables that share a name share a value."""
    return tuple(dict.fromkeys(node.name for node in graph.variables))


def state_names(graph: Graph) -> set[str]:
    return {node.name for node in graph.auxiliary}


def weight_names(graph: Graph) -> tuple[str, ...]:
    """The variables that a checkpoint is expected to hold."""
    # Gluon marks each of its parameters with a learning-rate multiplier.
    found = state_names(graph) | {node.name for node in graph.variables if "__lr_mult__" in node.attrs}
    found.update(name for name in in_weight_slots(graph) if name.endswith(_WEIGHT_SLOTS))
    return tuple(name for name in variable_names(graph) if name in found)


def in_weight_slots(graph: Graph) -> set[str]:
    """The variables that some layer takes as its weight, its bias or the like."""
    pairs = (pair for node in graph.nodes for pair in zip(node.input_names, node.inputs))
    return {source.name for slot, (source, _) in pairs if slot in _WEIGHT_SLOTS and not source.operator}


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
            if reader is None:
                return False
            if reader.op in _REARRANGES and reader not in seen:
                seen.add(reader)
                pending.extend(reader.outputs)
            slots = {slot for slot, source in zip(reader.input_names, reader.inputs) if source == entry}
            exact = ("data",) if reader.op in _READS_DATA_EXACTLY else _INDEX_SLOTS
            if reader.op not in _REARRANGES and not slots.issubset(exact):
                return False
    return True


def channel_hints(graph: Graph, weights: Mapping[str, Shape]) -> dict[Node, Shape]:
    """The channels that each convolution's weight demands of its data. Inference leaves them open."""
    hints = {}
    for node in graph.nodes:
        if node.op == "Convolution" and node.inputs[0].output == 0:
            weight = weights.get(node.inputs[1].name, ())
            if len(weight) == len(node.settings["kernel"]) + 2:
                shape, axis = [UNKNOWN] * len(weight), (node.settings["layout"] or "NC").index("C")
                shape[axis] = weight[axis] * node.settings["num_group"]
                hints[node.inputs[0].node] = tuple(shape)
    return hints


def draws_when_predicting(graph: Graph) -> bool:
    """Whether the graph needs a random key even outside training."""
    for node in graph.nodes:
        if node.operator and node.operator.takes_key:
            sampler = node.operator.parameters["key"].default is REQUIRED
            if sampler or node.settings.get("mode") == "always":
                return True
    return any(draws_when_predicting(inner) for node in graph.nodes for inner in node.subgraphs)


def find_outputs(graph: Graph, names: Sequence[str]) -> Graph:
    """The graph that ends at these inner outputs. A node's name stands for all of its outputs."""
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
        if not isinstance(name, str) or name not in known:
            hint = suggestion(name, by_output) or "; `mxjax inspect` lists them"
            raise MXNetError(f"the graph has no output or node called {name!r}{hint}")
        require(len(known[name]) == 1, f"{name!r} is ambiguous: {len(known[name])} nodes have that name")
        chosen.extend(known[name][0])
    return Graph(tuple(chosen))

"""Find the work that depends on weights alone, so that it is done once."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

from mxjax._core.arrays import Array
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import is_pure, pick, step
from mxjax._core.operator.composite import FORMULA
from mxjax.ops.recurrent import parameter_count, rnn, run_layers, unpack_weights


def constant_nodes(graph: Graph, weights: Collection[Node]) -> set[Node]:
    """The weights, and the nodes computed from nothing else."""
    constant = set(weights)
    for node in graph.nodes:
        is_kept = node.inputs or node.operator is FORMULA  # XLA fuses other arrays that come from nothing
        if is_kept and is_pure(node) and all(entry.node in constant for entry in node.inputs):
            constant.add(node)
    return constant


class Split(NamedTuple):
    """`main` takes the outputs of `prepare` as the variables in `prepared`."""

    prepare: Graph
    prepared: tuple[Node, ...]
    main: Graph


def split(graph: Graph, weights: Collection[Node]) -> Split:
    constant = constant_nodes(graph, weights)
    stand_ins = {
        entry: Node(entry.node.name)
        for entry, readers in graph.readers.items()
        if entry.node in constant and entry.node.operator and not constant.issuperset(readers)
    }

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if node not in constant:
            return None
        return [Entry(stand_ins[entry]) if entry in stand_ins else entry for entry in node.outputs]

    return Split(Graph(tuple(stand_ins)), tuple(stand_ins.values()), graph.rewrite(visit))


def structure(graph: Graph) -> Hashable:
    """A value that is equal for graphs that compute the same from the same variables."""
    position = {node: i for i, node in enumerate(graph.nodes)}

    def places(entries: Sequence[Entry]) -> Hashable:
        return tuple((position[source], output) for source, output in entries)

    nodes = ((node.operator or node, *node.settings.items(), places(node.inputs)) for node in graph.nodes)
    return (*nodes, places(graph.outputs))


def unpack_rnn_weights(graph: Graph) -> Graph:
    """Give the unpacking of each RNN's flat parameters a node of its own. For prediction only."""

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.calls(rnn):
            return None
        settings = tuple(node.settings.items())
        matrices = step(_unpack, node.name, inputs[1], settings=settings)
        results = step(
            _run, node.name, inputs[0], matrices, *inputs[2:], names=node.input_names[2:], settings=settings
        )
        return [pick(results, i) for i in range(len(node.outputs))]

    return graph.rewrite(visit)


def _unpack(parameters: Array, *, settings: Any) -> Any:
    base, with_one_input = (parameter_count(size, dict(settings)) for size in (0, 1))
    return unpack_weights(parameters, (parameters.size - base) // (with_one_input - base), dict(settings))


def _run(data: Array, matrices: Any, *rest: Array, names: Sequence[str], settings: Any) -> Any:
    given: Any = dict(zip(names, rest))
    states = given["state"], given.get("state_cell"), given.get("sequence_length")
    results = run_layers(data, matrices, *states, dict(settings))
    return results if isinstance(results, tuple) else (results,)

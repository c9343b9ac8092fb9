"""The graphs behind `Model.start_from` and `Model.replace_layers`."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from mxjax._core.errors import require
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax.loader import roles
from mxjax.loader.functions import Replacement, function_operator


def starting_from(graph: Graph, dtypes: Mapping[Entry, str]) -> Graph:
    """The graph with a variable, of the same name and dtype, in place of each of these entries."""
    taken = set(roles.variable_names(graph))
    variables = {}
    for entry, dtype in dtypes.items():
        require(entry.node.operator, f"{entry.name!r} is a variable, not the output of a layer")
        require(entry.name not in taken, f"the graph has a variable called {entry.name!r} already")
        taken.add(entry.name)
        attrs = {} if dtype == "float32" else {"__dtype__": str(CODE_BY_DTYPE[dtype])}
        variables[entry] = Entry(Node(entry.name, attrs=attrs))

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        return [variables.get(old, new) for old, new in zip(node.outputs, node.with_inputs(inputs).outputs)]

    return graph.rewrite(visit)


def with_function(
    graph: Graph, function: Callable[..., Any], weights: Mapping[Node, Mapping[str, str]]
) -> Graph:
    """The graph with `function` in place of each node in `weights`, which names its new variables."""
    require(
        callable(function) and isinstance(function, Hashable),
        f"a layer's replacement must be a function, not {function!r:.60}",
    )
    added = {name: Entry(Node(name)) for names in weights.values() for name in names.values()}

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if node not in weights:
            return None
        with node.error_context():
            replacement = Replacement.of(node, function, list(weights[node]))
            operator = function_operator(replacement)
        new = (added[name] for name in weights[node].values())
        return Node(node.name, operator, (*inputs[: replacement.arity], *new)).outputs

    return graph.rewrite(visit)

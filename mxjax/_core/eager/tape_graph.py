"""The tape as a graph, for `autograd.get_symbol`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mxjax._core.eager import tape
from mxjax._core.errors import MXNetError
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import find

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


def recorded_graph(array: "NDArray") -> Graph:
    """The graph of the recorded calls that gave `array`."""
    head = tape.live_entry(array)
    if head is None:
        raise MXNetError(
            "this array is not on the tape: it was not recorded, or backward has freed its graph"
        )
    entries: dict[tuple[Any, int], Entry] = {}
    numbers = {stem: itertools.count() for stem in ("var", "null", "node_")}

    def entry_for(entry: tape.Entry) -> Entry:
        if entry[:2] not in entries:
            stem = "var" if isinstance(entry.node, tape.Variable) else "null"
            entries[entry[:2]] = Entry(Node(f"{stem}{next(numbers[stem])}"))
        return entries[entry[:2]]

    for call in tape.reachable([head])[0]:
        inputs = [entry_for(x._entry) for x in call.inputs if x._entry]
        outputs = _nodes(call, inputs, (f"node_{number}" for number in numbers["node_"]))
        entries.update({(call, position): output for position, output in enumerate(outputs)})
    return Graph((entry_for(head),))


def _nodes(call: tape.Call, inputs: Sequence[Entry], names: Iterator[str]) -> Sequence[Entry]:
    if call.describe is None:
        raise MXNetError("a symbol cannot hold a Function, a gradient or indexing with arrays")
    described = call.describe()
    if isinstance(described, Graph):
        given = dict(zip(described.variables, inputs))
        return described.rewrite(lambda node, _: [given[node]] if node in given else None).outputs
    for name, attributes in described:
        operator = find(name)
        count = {operator.count: len(inputs)} if operator.count else {}
        inputs = Node(next(names), operator, tuple(inputs), {**attributes, **count}).outputs
    return inputs

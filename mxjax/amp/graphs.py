"""The graph pass that puts a policy's casts in front of each node."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence

from mxjax import ops
from mxjax._core.errors import require, suggestion
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.inference import infer_dtypes
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import call
from mxjax._core.graph.subgraphs import Subgraph
from mxjax._core.operator.registry import AmpKind
from mxjax.amp.policy import NARROW, Policy, decide, exact_positions, input_dtypes
from mxjax.ops.casts import AMP_DTYPES


def insert_casts(
    graph: Graph, dtype: str, policy: Policy, known: Mapping[str, str], exclude: Collection[str] = ()
) -> Graph:
    """The graph in mixed precision, with the same variables in the same order, and no half-precision output.

    `known` holds the dtypes of some variables. The nodes named in `exclude` run in float32.
    """
    names = node_names(graph)
    for name in exclude:
        require(name in names, f"the graph has no node called {name!r} to exclude{suggestion(name, names)}")
    conversion = _Conversion(graph, dtype, policy, known, exclude)
    outputs = conversion.run()
    return Graph(
        tuple(conversion.cast(x, "float32") if conversion.dtypes[x] in NARROW else x for x in outputs)
    )


def node_names(graph: Graph) -> set[str]:
    """The names of all nodes, those in loops and branches included."""
    return {node.name for node in graph.nodes}.union(
        *(node_names(body) for node in graph.nodes for body in node.subgraphs)
    )


def amp_cast(entry: Entry, dtype: str) -> Entry:
    return call(ops.amp_cast, f"{entry.name}_amp_cast_{dtype}", entry, dtype=dtype)


def with_common_dtype(inputs: Sequence[Entry], shared: Sequence[int], name: str) -> list[Entry]:
    """`inputs`, with those at the positions `shared` widened to one dtype."""
    first, last = shared[0], shared[-1] + 1
    if last - first != len(shared):  # one node for them all would change the order of the graph's variables
        return [amp_cast(entry, "float32") if i in shared else entry for i, entry in enumerate(inputs)]
    cast = call(ops.amp_multicast, f"{name}_amp_multicast", *inputs[first:last], num_outputs=len(shared))
    return [*inputs[:first], *cast.node.outputs, *inputs[last:]]


def is_sparse(node: Node) -> bool:
    """Whether a node reads a sparse variable or makes a sparse gradient, which a cast would make dense."""
    stored = (
        str(source.attrs.get("__storage_type__", 0)) for source, _ in node.inputs if not source.operator
    )
    return any(code in ("1", "2") for code in stored) or bool(node.settings.get("sparse_grad"))


class _Conversion:
    def __init__(
        self, graph: Graph, low: str, policy: Policy, known: Mapping[str, str], exclude: Collection[str]
    ) -> None:
        self.graph, self.low, self.policy, self.exclude = graph, low, policy, exclude
        given = {node: known[node.name] for node in graph.variables if node.name in known}
        self.before: dict[Entry, str] = infer_dtypes(graph, given, "float32")
        self.dtypes = {Entry(node): self.before[Entry(node)] for node in graph.variables}
        """Those of the new graph."""
        self.decisions = {
            node: decide(policy, low, node.operator, node.settings, node.input_names)
            for node in graph.nodes
            if node.operator
        }
        self.exact = _exact_nodes(graph, {node: kind for node, (kind, _) in self.decisions.items()})
        self._casts: dict[tuple[Entry, str], Entry] = {}

    def run(self) -> tuple[Entry, ...]:
        return self.graph.rewrite(self._visit).outputs

    def cast(self, entry: Entry, dtype: str) -> Entry:
        """One cast serves all readers."""
        if (entry, dtype) not in self._casts:
            self._casts[entry, dtype] = amp_cast(entry, dtype)
            self.dtypes[self._casts[entry, dtype]] = dtype
        return self._casts[entry, dtype]

    def _visit(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.operator:
            return None
        kind, shared = self.decisions[node]
        if is_sparse(node):
            kind, shared = "unchanged", []
        elif kind != "unchanged" and (node in self.exact or node.name in self.exclude):
            kind, shared = "float32", []
        have, had = [self.dtypes[x] for x in inputs], [self.before[x] for x in node.inputs]
        wanted = had if kind == "unchanged" else input_dtypes(kind, shared, have, self.low)
        for i in node.state_positions:
            wanted[i] = have[i]

        mixed = {have[i] for i in shared}
        if kind == "widest" and len(mixed) > 1 and mixed.issubset(AMP_DTYPES):
            inputs = with_common_dtype(inputs, shared, node.name)
            have = ["float32" if i in shared else dtype for i, dtype in enumerate(have)]
        for i, entry in enumerate(inputs):
            # Inference gives a free variable the dtype of the node's data, unless a cast stands between.
            exposed = wanted[0] in NARROW and wanted[i] == "float32" and not entry.node.operator
            if have[i] != wanted[i] or (exposed and not node.state_positions):
                inputs[i] = self.cast(entry, wanted[i])

        new = node.with_inputs(inputs)
        if node.subgraphs and not any(dtype in NARROW for dtype in had):
            new = dataclasses.replace(new, subgraphs=tuple(Subgraph(self._body(x)) for x in node.subgraphs))
        found = (
            [None] * len(new.outputs) if wanted == had else node.operator.output_dtypes(wanted, node.settings)
        )
        for entry, old, dtype in zip(new.outputs, node.outputs, found):
            self.dtypes[entry] = dtype or self.before[old]
        return new.outputs

    def _body(self, body: Graph) -> Graph:
        """A loop's or a branch's body, which takes and gives the dtypes that it did before."""
        inner = _Conversion(body, self.low, self.policy, {}, self.exclude)
        pairs = zip(inner.run(), (inner.before[entry] for entry in body.outputs))
        return Graph(tuple(x if inner.dtypes[x] == dtype else inner.cast(x, dtype) for x, dtype in pairs))


def _exact_nodes(graph: Graph, kinds: Mapping[Node, AmpKind]) -> set[Node]:
    """The nodes that compute indices and coordinates, or that would round them."""
    exact: set[Node] = set()
    for node in reversed(graph.nodes):  # from each use as an index back to the nearest layer
        if node.operator:
            passes_on = node in exact and kinds[node] == "widest" and not node.operator.compares
            positions = exact_positions(node.operator, node.settings, node.input_names)
            exact.update(x.node for i, x in enumerate(node.inputs) if passes_on or i in positions)
    indices = {node for node in exact if not node.operator}
    for node in graph.nodes:  # from each source of indices on to the first layer
        reads = [entry.node in indices for entry in node.inputs]
        if node.operator and node.operator.gives_indices:
            indices.add(node)
        elif node.operator and kinds[node] == "low" and any(reads[:1]):
            exact.add(node)
        elif node.operator and kinds[node] == "widest" and all(reads) and not node.operator.compares:
            indices.add(node)
    return exact


def store_weights_in(graph: Graph, dtypes: Mapping[str, str], low: str) -> tuple[Graph, set[str]]:
    """Of the variables in `dtypes`, store in `low` those that are only cast to it, and drop the casts."""

    def is_cast(node: Node | None) -> bool:
        return node is not None and node.calls(ops.amp_cast) and node.settings["dtype"] == low

    wide = {node.name for node in graph.variables if not all(map(is_cast, graph.readers[Entry(node)]))}
    chosen = {name for name, dtype in dtypes.items() if dtype in AMP_DTYPES and name not in wide}
    chosen &= {node.name for node in graph.variables}

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.operator:
            return declared(node, low).outputs if node.name in chosen else None
        return inputs if is_cast(node) and not inputs[0].node.operator and inputs[0].name in chosen else None

    return graph.rewrite(visit), chosen


def declared(variable: Node, dtype: str) -> Node:
    """`variable`, with `dtype` as its declared dtype."""
    return variable.with_attrs(__dtype__=str(CODE_BY_DTYPE[dtype]))

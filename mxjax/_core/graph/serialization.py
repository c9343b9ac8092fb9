"""Graphs to and from symbol JSON, with the upgrades that MXNet applies to older files."""

import dataclasses
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import mxjax.ops  # noqa: F401  (fills the registry)
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import symbol_json
from mxjax._core.formats.symbol_json import GraphRecord, NodeRecord
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.old_pooling import with_fitting_pooling
from mxjax._core.graph.passes.expansion import inline_subgraphs
from mxjax._core.graph.subgraphs import Subgraph
from mxjax._core.operator.attributes import to_text
from mxjax._core.operator.registry import OPERATORS, Operator
from mxjax._core.scopes import numpy_shapes

ONCE_BARE_KEYS = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage")
"""Hidden keys that are also spelled without their underscores."""

_FORMER_NAMES = {
    "CuDNNBatchNorm": "BatchNorm",
    "_CrossDeviceCopy": "_copy",
    **{
        name: f"_contrib_{name}"
        for name in ("MultiBoxPrior", "MultiBoxTarget", "MultiBoxDetection", "Proposal")
    },
}
"""Operators of older releases and GPU builds, and those that compute the same."""
_VENDOR_HINTS = ("cublas_", "cudnn_")
"""Vendors' builds add attributes with these prefixes, which only choose kernels."""


def from_json(text: str | bytes, source: str = "the symbol JSON") -> Graph:
    """Read a graph. `source` names the text in messages."""
    return from_record(symbol_json.parse(text, source), source)


def to_json(graph: Graph) -> str:
    return symbol_json.dump(to_record(inline_subgraphs(graph)))  # MXNet cannot read a `_CachedOp`


def to_numpy_mode_json(graph: Graph) -> str:
    """The JSON that MXNet would write under `npx.set_np()`, whatever this thread's mode is."""
    if numpy_shapes.value:
        return to_json(graph)

    def respell(node: Node, inputs: list[Entry]) -> tuple[Entry, ...] | None:
        if node.operator or "__shape__" not in node.attrs:
            return None
        return node.with_attrs(__shape__=_respelled(to_text(node.attrs["__shape__"]))).outputs

    with numpy_shapes(True):
        return to_json(graph.rewrite(respell))


def unsupported_operators(record: GraphRecord) -> Counter[str]:
    """How often the graph uses each operator that mxjax lacks."""
    counts = Counter(node.op for node in record.nodes if node.op != "null" and not _operator(node))
    return sum((unsupported_operators(inner) for node in record.nodes for inner in node.subgraphs), counts)


def from_record(record: GraphRecord, source: str = "the symbol JSON", needed: Collection[str] = ()) -> Graph:
    """Build a graph.

    If a node cannot be built but the `needed` outputs or nodes do not depend on it, the result is all of the
    graph that can be.
    """
    nodes, errors = _build_nodes(record)
    if errors:
        graph = _loadable_part(record, nodes)
        lost = {stored.name for stored, node in zip(record.nodes, nodes) if node is None}
        names = {name for node in graph.nodes for name in (node.name, *(e.name for e in node.outputs))}
        is_lost = (name not in names and str(name).startswith(tuple(lost)) for name in needed)
        if not needed or any(is_lost):
            raise MXNetError(_failure(record, source, errors[0]) + _cut_hint(graph)) from errors[0]
    else:
        graph = Graph(_entries(nodes, record.heads))
    return with_fitting_pooling(graph, source) if record.version == symbol_json.UNVERSIONED else graph


def _failure(record: GraphRecord, source: str, error: MXNetError) -> str:
    if not (unsupported := unsupported_operators(record)):
        return f"{source}: {error}"
    first = {node.op: node.name for node in reversed(record.nodes)}
    names = ", ".join(f"{op} (node {first[op]!r})" if op in first else op for op in sorted(unsupported))
    return f"{source} uses operators that mxjax does not have: {names}"


def _loadable_part(record: GraphRecord, nodes: list[Node | None]) -> Graph:
    """The graph that ends where the nodes that could not be built begin."""
    ends = [pair for stored, node in zip(record.nodes, nodes) if node is None for pair in stored.inputs]
    pairs = dict.fromkeys((*ends, *record.heads))
    return Graph(tuple(Entry(n, i) for index, i in pairs if (n := nodes[index]) and i < len(n.output_names)))


def _cut_hint(part: Graph) -> str:
    names = listed((repr(entry.name) for entry in part.outputs if entry.node.operator), 20)
    return names and f". The part before loads with mxjax.load(..., outputs=[{names}]), or run's --select"


def _operator(stored: NodeRecord) -> Operator | None:
    return OPERATORS.get(_FORMER_NAMES.get(stored.op, stored.op))


def _entries(nodes: list[Any], pairs: tuple[tuple[int, int], ...]) -> tuple[Entry, ...]:
    for index, output in pairs:
        count = len(nodes[index].output_names)
        require(output < count, f"output {output} of node {nodes[index].name!r} is used, but it has {count}")
    return tuple(Entry(nodes[index], output) for index, output in pairs)


def _build(record: GraphRecord) -> Graph:
    nodes, errors = _build_nodes(record)
    if errors:
        raise errors[0]
    return Graph(_entries(nodes, record.heads))


def _build_nodes(record: GraphRecord) -> tuple[list[Node | None], list[MXNetError]]:
    """The nodes, with None for each that fails or depends on one that does; and the failures."""
    # Upgrading an operator adds hidden keys to the variables before it, so these stay open until the end.
    attrs_of: dict[Node, dict[str, Any]] = {}
    nodes: list[Node | None] = []
    errors: list[MXNetError] = []
    for stored in record.nodes:
        node = None
        if not errors or all(nodes[index] for index, _ in stored.inputs):
            try:
                node = _build_node(stored, _entries(nodes, stored.inputs), record, attrs_of)
            except MXNetError as error:
                errors.append(error)
        nodes.append(node)
    try:
        _entries(nodes, tuple(head for head in record.heads if nodes[head[0]]))
    except MXNetError as error:
        errors.append(error)
    return nodes, errors


def _build_node(
    stored: NodeRecord, inputs: tuple[Entry, ...], record: GraphRecord, attrs_of: dict[Node, dict[str, Any]]
) -> Node:
    operator = _operator(stored)
    require(operator or stored.op == "null", f"unknown operator {stored.op}")
    attrs = {
        key: value
        for key, value in stored.attrs.items()
        if not (key.startswith(_VENDOR_HINTS) and operator)
        or key in operator.attributes
        or operator.takes_any_attribute
    }
    subgraphs = tuple(Subgraph(_build(inner)) for inner in stored.subgraphs)
    node = Node(stored.name, operator, inputs, attrs, subgraphs)
    attrs_of[node] = attrs
    if record.numpy_shapes != numpy_shapes.value and "__shape__" in attrs:
        attrs["__shape__"] = _respelled(attrs["__shape__"])
    if record.version < symbol_json.VERSION:
        node = _upgrade(node, attrs_of, record.version)
    node.input_names, node.output_names  # noqa: B018  (checks the attributes and the number of inputs now)
    return node


def _respelled(shape: str) -> str:
    """A shape's text from a file of the other shape mode, with its unknown lengths as this mode has them."""
    if not numpy_shapes.value:
        return shape.replace("-1", "0")
    return re.sub(r"\b0\b", "-1", shape) if re.search(r"\d", shape) else "None"


def _upgrade(node: Node, attrs_of: dict[Node, dict[str, Any]], version: int) -> Node:
    attrs = attrs_of[node]
    hidden = {key: attrs.pop(key) for key in list(attrs) if key.endswith(ONCE_BARE_KEYS)}
    if version < 905 and node.op in ("argmax", "argmin") and attrs.get("axis") == "-1":
        del attrs["axis"]  # it meant the flattened array then
    names = node.operator.input_names(node.settings, len(node.inputs)) if node.operator else ()
    if version < 900 and len(node.inputs) < len(names):  # auxiliary states were not stored
        copies = {name: dict(attrs) for name in names[len(node.inputs) :]}
        added = {Node(f"{node.name}_{name}", attrs=copy): copy for name, copy in copies.items()}
        attrs_of.update(added)
        node = dataclasses.replace(node, inputs=(*node.inputs, *map(Entry, added)))
    variables = {
        name: attrs_of[source] for name, (source, _) in zip(names, node.inputs) if not source.operator
    }
    for key, value in hidden.items():
        bare = next(bare for bare in ONCE_BARE_KEYS if key.endswith(bare))
        owner = key.removesuffix(bare).removesuffix("_")
        if not owner or owner in variables:
            (variables[owner] if owner else attrs)[f"__{bare}__"] = value
        elif not node.operator:  # a copy of its operator's attributes
            attrs[key] = value
    if version < 904 and node.operator:
        for name in node.operator.initial.keys() & variables.keys():
            variables[name].setdefault("__init__", node.operator.initial[name])
    return node


def to_record(graph: Graph) -> GraphRecord:
    position = {node: i for i, node in enumerate(graph.nodes)}
    nodes = []
    for node in graph.nodes:
        if node.operator and node.op not in OPERATORS:
            raise MXNetError(f"node {node.name!r} is a JAX function, which a symbol file cannot hold")
        attrs = {key: to_text(value) for key, value in node.attrs.items()}
        if node.operator and node.operator.count:
            attrs.setdefault(node.operator.count, str(len(node.inputs) + len(node.subgraphs)))
        inputs = tuple((position[source], output) for source, output in node.inputs)
        subgraphs = tuple(map(to_record, node.subgraphs))
        counts = len(node.output_names), () if node.has_control_flow else node.state_positions
        nodes.append(NodeRecord(node.op, node.name, attrs, inputs, subgraphs, *counts))
    heads = tuple((position[source], output) for source, output in graph.outputs)
    return GraphRecord(tuple(nodes), heads, numpy_shapes=numpy_shapes.value)


def without_amp_casts(graph: Graph) -> Graph:
    """The graph less its `amp_cast` and `amp_multicast` nodes, as MXNet saves it by default."""
    casts = ("amp_cast", "amp_multicast")
    heads = {entry.node for entry in graph.outputs}  # these stay, so that the outputs keep their names
    return graph.rewrite(lambda node, inputs: inputs if node.op in casts and node not in heads else None)

"""Symbol JSON, as MXNet 0.8 to 1.9.1 write it, to and from plain records."""

import json
from dataclasses import dataclass, field
from typing import Any

from mxjax.errors import MXNetError

VERSION = 10901
UNVERSIONED = 800


@dataclass(frozen=True)
class NodeRecord:
    """A variable (`op` is "null") or an operator. An input is (earlier node, output index)."""

    op: str
    name: str
    attrs: dict[str, str] = field(default_factory=dict)
    inputs: tuple[tuple[int, int], ...] = ()
    subgraphs: tuple["GraphRecord", ...] = ()
    output_count: int = 1
    """Used in writing only, as is `state_inputs`."""
    state_inputs: tuple[int, ...] = ()


@dataclass(frozen=True)
class GraphRecord:
    nodes: tuple[NodeRecord, ...]
    heads: tuple[tuple[int, int], ...]
    version: int = VERSION
    numpy_shapes: bool = False
    """An unknown axis is -1 rather than 0."""


def parse(text: str | bytes, source: str = "the symbol JSON") -> GraphRecord:
    """Read symbol JSON. `source` names it in messages."""
    try:
        return _record(json.loads(text))
    except (ValueError, KeyError, TypeError) as error:
        raise MXNetError(f"{source} is not a symbol file: {error}") from None


def _record(graph: Any, version: int | None = None) -> GraphRecord:
    attrs = graph.get("attrs", {})
    version = version or attrs.get("mxnet_version", ["int", UNVERSIONED])[1]
    nodes = tuple(
        NodeRecord(
            node["op"],
            node["name"],
            {**node.get("param", {}), **node.get("attr", {}), **node.get("attrs", {})},
            tuple((entry[0], entry[1]) for entry in node["inputs"]),
            tuple(_record(inner, version) for inner in node.get("subgraphs", ())),
        )
        for node in graph["nodes"]
    )
    heads = tuple((entry[0], entry[1]) for entry in graph["heads"])
    return GraphRecord(nodes, heads, version, attrs.get("is_np_shape", ["int", 0])[1] == 1)


def dump(graph: GraphRecord) -> str:
    """Write the JSON that MXNet 1.9.1 reads."""
    attrs: dict[str, Any] = {"is_np_shape": ["int", 1]} if graph.numpy_shapes else {}
    attrs["mxnet_version"] = ["int", VERSION]
    return json.dumps({**_plain(graph), "attrs": attrs}, indent=2, ensure_ascii=False)


def _plain(graph: GraphRecord) -> dict[str, Any]:
    nodes, row_ptr = [], [0]
    for node in graph.nodes:
        plain: dict[str, Any] = {"op": node.op, "name": node.name}
        if node.attrs:
            plain["attrs"] = dict(sorted(node.attrs.items()))
        plain["inputs"] = [[*entry, int(i in node.state_inputs)] for i, entry in enumerate(node.inputs)]
        if node.subgraphs:
            plain["subgraphs"] = [_plain(inner) for inner in node.subgraphs]
        nodes.append(plain)
        row_ptr.append(row_ptr[-1] + node.output_count)
    return {
        "nodes": nodes,
        "arg_nodes": [i for i, node in enumerate(graph.nodes) if node.op == "null"],
        "node_row_ptr": row_ptr,
        "heads": [[*entry, 0] for entry in graph.heads],
    }

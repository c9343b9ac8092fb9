"""Symbol JSON, as MXNet 0.8 to 1.9.1 write it, to and from plain records."""

import json
import re
from dataclasses import dataclass, field
from typing import IO, Any

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files
from mxjax._core.formats.files import PathLike

__all__ = ["GraphRecord", "NodeRecord", "load", "read", "parse", "dump"]

VERSION = 10901
UNVERSIONED = 800

MAX_BYTES = 256 * 2**20
MAX_NODES = 1_000_000
MAX_NESTING = 32

_KINDS: dict[type, str] = {dict: "a JSON object", list: "a list", str: "a string"}
_UNFINISHED = re.compile(r"[\w\\-]{0,6}\s*")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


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


def load(path: PathLike) -> GraphRecord:
    with files.reading(path) as stream:
        return read(stream, files.path_text(path))


def read(stream: IO[bytes], source: str) -> GraphRecord:
    """Read symbol JSON from a stream. One that holds something else is not read to its end."""
    start = stream.read(4096)
    _check_start(start, source)
    return parse(start + stream.read(MAX_BYTES), source)


def parse(text: str | bytes, source: str = "the symbol JSON") -> GraphRecord:
    """Read symbol JSON. `source` names it in messages."""
    require(isinstance(text, str | bytes), f"{source} must be text, not {type(text).__name__}")
    require(len(text) <= MAX_BYTES, f"{source} is larger than the limit of {MAX_BYTES >> 20} MiB")
    data = text.encode(errors="replace") if isinstance(text, str) else text
    _check_start(data[:4096], source)
    try:
        return _record(_decode(data), None, 0)
    except MXNetError as error:
        raise MXNetError(f"{source} is not a valid symbol file: {error}") from None


def _check_start(start: bytes, source: str) -> None:
    kind = files.describe_contents(start)
    require(kind in (None, files.SYMBOL_JSON), f"{source} is not a symbol file: it is {kind}")


def _decode(data: bytes) -> Any:
    try:
        # MXNet writes some control characters in names as they are, which strict JSON forbids.
        return json.loads(data, strict=False)
    except json.JSONDecodeError as error:
        at_end = error.pos > 0 and error.msg != "Extra data" and _UNFINISHED.fullmatch(error.doc, error.pos)
        if at_end or error.msg.startswith("Unterminated"):
            raise MXNetError(f"it is cut off at line {error.lineno}") from None
        raise MXNetError(f"bad JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except UnicodeDecodeError as error:
        cut = error.reason == "unexpected end of data"
        raise MXNetError("it is cut off" if cut else f"byte {error.start:,} is not UTF-8 text") from None
    except RecursionError:
        raise MXNetError("its brackets are nested too deeply") from None
    except ValueError:
        raise MXNetError("it holds a number with thousands of digits") from None


def _record(graph: Any, version: int | None, depth: int) -> GraphRecord:
    require(depth <= MAX_NESTING, f"its subgraphs are nested too deeply (the limit is {MAX_NESTING})")
    owner = "a subgraph" if depth else "the top level"
    stored = _field(graph, "nodes", list, owner)
    require(len(stored) <= MAX_NODES, f"it has {len(stored):,} nodes, and the limit is {MAX_NODES:,}")
    attrs = _field(graph, "attrs", dict, owner, {})
    version = _setting(attrs, "mxnet_version", UNVERSIONED) if version is None else version
    nodes = tuple(_node(node, i, len(stored), version, depth) for i, node in enumerate(stored))
    heads = _entries(_field(graph, "heads", list, owner), '"heads"', len(nodes), len(nodes))
    return GraphRecord(nodes, heads, version, _setting(attrs, "is_np_shape", 0) == 1)


def _node(node: Any, position: int, count: int, version: int, depth: int) -> NodeRecord:
    name = _field(node, "name", str, f"node {position}")
    owner = f"node {name!r}"
    op = _field(node, "op", str, owner)
    attrs = {}
    for key in ("param", "attr", "attrs"):
        attrs.update(_field(node, key, dict, owner, {}))
    for key, value in attrs.items():
        if not isinstance(value, str):
            raise MXNetError(f"attribute {key!r} of {owner} must be a string in quotes")
    if _HALF_CHARACTER.search("".join((name, op, *attrs, *attrs.values()))):
        raise MXNetError(f"{owner} holds an escape that is half of a character")
    inputs = _entries(_field(node, "inputs", list, owner), owner, position, count)
    subgraphs = tuple(
        _record(inner, version, depth + 1) for inner in _field(node, "subgraphs", list, owner, [])
    )
    require(op != "null" or not (inputs or subgraphs), f"{owner} is a variable, but has inputs or subgraphs")
    return NodeRecord(op, name, attrs, inputs, subgraphs)


def _entries(entries: list[Any], owner: str, earlier: int, count: int) -> tuple[tuple[int, int], ...]:
    """Check references to the outputs of the first `earlier` of `count` nodes."""
    for entry in entries:
        if not (isinstance(entry, list) and len(entry) in (2, 3) and all(type(x) is int for x in entry)):
            raise MXNetError(f"{owner} has an entry that is not [node, output] or [node, output, version]")
        node, output = entry[:2]
        if not 0 <= node < count:
            raise MXNetError(f"{owner} refers to node {node}, which does not exist (there are {count})")
        if node >= earlier:
            raise MXNetError(
                f"{owner} refers to node {node}, which is not before it: a cycle, or a wrong order"
            )
        if output < 0:
            raise MXNetError(f"{owner} refers to output {output} of node {node}, which does not exist")
    return tuple((entry[0], entry[1]) for entry in entries)


def _field(holder: Any, key: str, kind: type, owner: str, default: Any = None) -> Any:
    if not isinstance(holder, dict):
        raise MXNetError(f"{owner} must be {_KINDS[dict]}")
    value = holder.get(key, default)
    if not isinstance(value, kind):
        raise MXNetError(
            f'"{key}" of {owner} must be {_KINDS[kind]}' if key in holder else f'{owner} has no "{key}"'
        )
    return value


def _setting(attrs: dict[str, Any], key: str, default: int) -> int:
    match attrs.get(key, ["int", default]):
        case ["int", int(value)]:
            return value
    raise MXNetError(f'"{key}" must be ["int", a number]')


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

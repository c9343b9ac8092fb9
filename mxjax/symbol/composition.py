"""How new nodes get their names, attributes and missing inputs, and how graphs are copied."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from mxjax._core.errors import MXNetError, require
from mxjax._core.frontend import autocast
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.serialization import ONCE_BARE_KEYS
from mxjax._core.graph.subgraphs import Subgraph
from mxjax._core.operator.attributes import to_text
from mxjax._core.operator.registry import Operator, require_count
from mxjax.attribute import AttrScope
from mxjax.name import NameManager
from mxjax.ops.control_flow import SUBGRAPH_COUNTS


def stored_key(key: str) -> str:
    """The key under which an attribute is kept: `lr_mult` and its like gain double underscores."""
    return f"__{key}__" if key in ONCE_BARE_KEYS else key


def stored_attributes(attrs: Mapping[str, Any]) -> dict[str, str]:
    """Attributes under the keys, and as the text, that a symbol file holds."""
    for key in attrs:
        bare = next((bare for bare in ONCE_BARE_KEYS if key.endswith(f"_{bare}")), None)
        require(not bare, f"attribute {key} is not supported; give {bare} to the variable itself")
    return {stored_key(key): to_text(value) for key, value in attrs.items()}


def shown_attributes(node: Node) -> dict[str, str]:
    """A node's attributes as text, with both spellings of those that have two."""
    attrs = {key: to_text(value) for key, value in node.attrs.items()}
    return attrs | {key: attrs[f"__{key}__"] for key in ONCE_BARE_KEYS if f"__{key}__" in attrs}


def single(graph: Graph, role: str) -> Entry:
    """The graph's one output. `role` names it in the error if there are more."""
    require(len(graph.outputs) == 1, f"{role} must be one output, but is a group of {len(graph.outputs)}")
    return graph.outputs[0]


def compose(
    operator: Operator,
    hint: str,
    inputs: Sequence[Graph],
    named: Mapping[str, Graph],
    attrs: Mapping[str, Any],
    name: str | None = None,
) -> Graph:
    """Apply an operator. Each input that is not given becomes a new variable, `<name>_<input>`."""
    texts = stored_attributes(AttrScope.current.get(attrs))
    count = len(inputs) + len(named)
    if operator.count:
        stated = texts.setdefault(operator.count, str(count))
        require(stated.isdecimal(), f"{operator.name}: {operator.count} must be a count, not {stated!r}")
        require_count(f"{operator.name}: {operator.count}", count := int(stated))
    inner = SUBGRAPH_COUNTS.get(operator.name, 0)
    node = Node(
        NameManager.current.get(name, hint), operator, (), texts, tuple(map(Subgraph, inputs[:inner]))
    )
    settings, inputs = node.settings, inputs[inner:]
    with node.error_context():
        names = operator.input_names(settings, count - inner)
        free = names[len(inputs) :]
        if len(inputs) > len(names) or named.keys() - free:
            given = ", ".join([*(f"input {i}" for i in range(len(inputs))), *named])
            raise MXNetError(f"{operator.name} takes ({', '.join(names)}) here, but got ({given})")
        entries = [single(graph, f"input {key}") for key, graph in zip(names, inputs)]
        for key in free:
            made = Entry(Node(f"{node.name}_{key}", attrs=dict(texts)))
            entries.append(single(named[key], f"input {key}") if key in named else made)
    for key, (source, _) in zip(names, entries):
        if key in operator.initial and not source.operator and "__init__" not in source.attrs:
            set_attributes(source, {"__init__": operator.initial[key]})
    node = node.with_inputs(entries)
    return Graph((autocast.casts.of_node(node) if autocast.casts else node).outputs)


def set_attributes(node: Node, texts: Mapping[str, str]) -> None:
    """Change notes that no operator reads. As in MXNet, every symbol that holds the node sees it."""
    node.__dict__["attrs"] = {**node.attrs, **texts}


def copied(graph: Graph, replacements: Mapping[str, Entry]) -> Graph:
    """The graph on nodes of its own, with other entries in place of the variables so named."""

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if not node.operator and node.name in replacements:
            return [replacements[node.name]]
        return dataclasses.replace(node, inputs=tuple(inputs)).outputs

    return graph.rewrite(visit)

"""Nodes and graphs. Nothing here recurses over nodes, so a graph may be of any depth."""

import dataclasses
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mxjax._core.cache import Cache
from mxjax._core.errors import MXNetError
from mxjax._core.graph.orders import backward_order, depth_first
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator, OperatorValueError, operator_of

_kinds = Cache(4096)


class Entry(NamedTuple):
    """One output of a node."""

    node: "Node"
    output: int = 0

    @property
    def name(self) -> str:
        """MXNet's name for it: the variable's, or `<node>_<output>`."""
        node = self.node
        return f"{node.name}_{node.output_names[self.output]}" if node.operator else node.name


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A call of an operator, or without one a variable. Nodes compare by identity."""

    name: str
    operator: Operator | None = None
    inputs: tuple[Entry, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """As given: MXNet's strings or Python values, hidden keys included."""
    subgraphs: tuple["Graph", ...] = ()
    """The bodies of control flow or of a fused layer, each a `Subgraph`, which its operator can call."""

    def __repr__(self) -> str:
        return f"<{self.op} {self.name}>"

    @property
    def op(self) -> str:
        """The operator's name, or "null" for a variable."""
        return self.operator.name if self.operator else "null"

    def calls(self, *functions: Callable[..., Any]) -> bool:
        """Whether its operator is one of these functions of `mxjax.ops`."""
        return any(self.operator is operator_of(function) for function in functions)

    @cached_property
    def settings(self) -> Settings:
        operator = self.operator
        if self.subgraphs and not (operator and "subgraphs" in operator.attributes):
            raise MXNetError(f"node {self.name!r}: {self.op} takes no subgraphs")
        # An operator without attributes ignores any that a file gives it.
        if not operator or not (operator.attributes or operator.takes_any_attribute):
            return {}
        attrs = (
            {**self.attrs, "subgraphs": self.subgraphs} if "subgraphs" in operator.attributes else self.attrs
        )
        with self.error_context():
            return operator.parse(attrs)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        if not self.operator:
            return ()
        settings = self.settings
        with self.error_context():
            return self.operator.given_inputs(settings, len(self.inputs))

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        return self.operator.output_names(self.settings) if self.operator else (self.name,)

    @cached_property
    def kind(self) -> object:
        """The same object for nodes that differ only in their names and sources. User code makes it None."""
        if not self.operator or self.subgraphs or self.operator.vjp:
            return None
        return _kinds.obtain((self.operator, len(self.inputs), *self.settings.items()), object)

    @cached_property
    def outputs(self) -> tuple[Entry, ...]:
        return tuple(Entry(self, i) for i in range(len(self.output_names)))

    @property
    def has_control_flow(self) -> bool:
        """Whether its subgraphs are the bodies of a loop or a branch, and not layers that were fused."""
        return bool(self.subgraphs and self.operator and self.operator.count)

    @cached_property
    def state_positions(self) -> tuple[int, ...]:
        return self.operator.state_positions(self.settings) if self.operator else ()

    def with_inputs(self, inputs: Sequence[Entry]) -> "Node":
        """This node on other inputs. It is the node itself if they are the same."""
        if tuple(inputs) == self.inputs:
            return self
        node = dataclasses.replace(self, inputs=tuple(inputs))
        if len(inputs) == len(self.inputs):  # working these out again would be most of a pass's time
            vars(node).update(settings=self.settings, kind=self.kind, output_names=self.output_names)
        return node

    def with_attrs(self, **changes: Any) -> "Node":
        return dataclasses.replace(self, attrs={**self.attrs, **changes})

    @contextmanager
    def error_context(self) -> Iterator[None]:
        """Put this node's name on any `MXNetError`."""
        try:
            yield
        except MXNetError as error:
            kind = OperatorValueError if isinstance(error, OperatorValueError) else MXNetError
            raise kind(f"node {self.name!r}: {error}") from error


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Some outputs, and all that they depend on."""

    outputs: tuple[Entry, ...]

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Producers first, in MXNet's order: depth first, inputs from left to right."""
        roots = [entry.node for entry in self.outputs]
        return tuple(depth_first(roots, lambda node: [entry.node for entry in node.inputs]))

    @cached_property
    def inferred(self) -> Cache:
        """The latest results of inference. Binding a graph asks for the same ones several times."""
        return Cache(4)

    @cached_property
    def variables(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if not node.operator)

    @cached_property
    def weights(self) -> frozenset[Node]:
        """The variables that some layer takes as its weight, its bias or the like."""
        return frozenset(
            source
            for node in self.nodes
            for name, (source, _) in zip(node.input_names, node.inputs)
            if node.operator and name in node.operator.weights and not source.operator
        )

    @cached_property
    def auxiliary(self) -> Mapping[Node, Node]:
        """The variables that hold state, such as moving statistics, each with the node that writes it."""
        pairs = ((node.inputs[i].node, node) for node in self.nodes for i in node.state_positions)
        return {variable: writer for variable, writer in pairs if not variable.operator}

    @cached_property
    def shared_writers(self) -> frozenset[Node]:
        """The nodes that move statistics which another node moves too."""
        writers: dict[Entry, list[Node]] = {}
        for node in self.nodes:
            for i in node.state_positions if node.operator and node.operator.state_in_backward else ():
                writers.setdefault(node.inputs[i], []).append(node)
        return frozenset(node for nodes in writers.values() if len(nodes) > 1 for node in nodes)

    @cached_property
    def has_host_step(self) -> bool:
        return any(node.operator and node.operator.is_host_step(node.settings) for node in self.nodes)

    @cached_property
    def has_numpy_shapes(self) -> bool:
        """Whether it holds an operator of NumPy mode, and so was made where arrays may be 0-d or empty."""
        return any(
            node.operator.has_numpy_shapes or any(inner.has_numpy_shapes for inner in node.subgraphs)
            for node in self.nodes
            if node.operator
        )

    @cached_property
    def takes_key(self) -> bool:
        """Whether any node, in a subgraph or not, may draw random numbers."""
        return any(
            any(inner.takes_key for inner in node.subgraphs) if node.subgraphs else node.operator.takes_key
            for node in self.nodes
            if node.operator
        )

    def needs_key(self, training: bool) -> bool:
        """Whether any node draws random numbers in this mode."""
        return any(node.operator and node.operator.needs_key(node.settings, training) for node in self.nodes)

    def backward_order(self, wanted: Container[Node]) -> list[Node]:
        """The variables that want a gradient and all that depends on them, in the backward pass's order."""
        return backward_order(self.nodes, lambda node: node.inputs, wanted)

    @cached_property
    def readers(self) -> Mapping[Entry, Sequence[Node | None]]:
        """The nodes that read each entry, once for each use. None stands for an output of the graph."""
        readers: dict[Entry, list[Node | None]] = {}
        for node in self.nodes:
            for entry in node.inputs:
                readers.setdefault(entry, []).append(node)
        for entry in self.outputs:
            readers.setdefault(entry, []).append(None)
        return readers

    def rewrite(self, visit: Callable[[Node, list[Entry]], Sequence[Entry] | None]) -> "Graph":
        """A new graph, built producers first.

        `visit` gets each node and its inputs in the new graph. It returns the entries that replace
        the node's outputs, or None to keep the node.
        """
        replaced: dict[Node, Sequence[Entry]] = {}
        for node in self.nodes:
            inputs = [replaced[source][output] for source, output in node.inputs]
            replaced[node] = visit(node, inputs) or node.with_inputs(inputs).outputs
        return Graph(tuple(replaced[source][output] for source, output in self.outputs))

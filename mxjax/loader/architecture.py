"""All of a model but its weights' values: the static part of its pytree."""

import contextlib
import functools
import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.graph.inference import Types, declared_shape, infer
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.subgraphs import Subgraph
from mxjax._core.operator.attributes import is_hidden, to_text
from mxjax._core.operator.registry import find
from mxjax._core.operator.rules import merge
from mxjax._core.runtime.program import Program
from mxjax._core.scopes import numpy_shapes
from mxjax.loader import layers, roles, values
from mxjax.loader.functions import FunctionOperator, function_operator


class Predicting(NamedTuple):
    """The keys, in `Architecture.layers`, of those that predict while the others train."""

    deterministic: frozenset[str] = frozenset()
    averaging: frozenset[str] = frozenset()


NONE_PREDICTING = Predicting()


class Plan(NamedTuple):
    """The program for one choice of labels and modes, and the name of each value that it takes."""

    program: Program
    names: tuple[str, ...]
    draws: bool


class Architecture:
    """A graph, the role of each variable, and the compiled programs. Those of equal networks are equal.

    The inputs named in `order` come first, in that order.
    """

    def __init__(
        self, graph: Graph, weights: Collection[str], tuned: bool, order: Sequence[str] = ()
    ) -> None:
        self.graph, self.weights, self.tuned = graph, frozenset(weights), tuned
        self.output_names = tuple(entry.name for entry in graph.outputs)
        self.label_names = tuple(name for name in roles.label_names(graph) if name not in weights)
        not_inputs = {*weights, *self.label_names}
        self.missing_weights = tuple(
            name for name in roles.weight_names(graph) if name not in not_inputs and name not in order
        )
        not_inputs.update(self.missing_weights)
        inputs = _in_call_order([name for name in roles.variable_names(graph) if name not in not_inputs])
        self.input_names = tuple(dict.fromkeys([*(name for name in order if name in inputs), *inputs]))
        self._plans: dict[tuple[frozenset[str], Predicting], Plan] = {}
        self._types: dict[frozenset[tuple[str, str]], dict[str, values.InputType]] = {}

    # As a value

    @functools.cached_property
    def _identity(self) -> Hashable:
        """A frozenset remembers its hash."""
        return frozenset([(_plain(self.graph, _parsed), self.weights, self.tuned, self.input_names)])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Architecture):
            return NotImplemented
        if self is not other and self._identity is not other._identity:
            if self._identity != other._identity:
                return False
            other._identity = self._identity  # `jit` will compare the two at every call
        return True

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<Architecture ({listed(self.input_names)}) -> ({listed(self.output_names)})>"

    def __deepcopy__(self, memo: Any) -> "Architecture":
        return self

    def __getstate__(self) -> dict[str, Any]:
        graph = _plain(self.graph, lambda node: node.attrs)
        return {
            "graph": graph,
            "weights": sorted(self.weights),
            "tuned": self.tuned,
            "order": self.input_names,
        }

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        Architecture.__init__(
            self, _from_plain(*state["graph"]), state["weights"], state["tuned"], state["order"]
        )

    # Layers

    @functools.cached_property
    def weights_behind(self) -> dict[Node, tuple[str, ...]]:
        return layers.weights_behind(self.graph, self.weights)

    @functools.cached_property
    def layers(self) -> dict[str, Node]:
        """The nodes with weights or a training mode."""
        return layers.main_layers(self.graph, self.weights_behind)

    # Running

    def shape_mode(self) -> contextlib.AbstractContextManager[Any]:
        """NumPy's shapes for a graph of NumPy mode, whose classic operators then give 0-d results too."""
        return numpy_shapes(True) if self.graph.has_numpy_shapes else contextlib.nullcontext()

    def input_types(self, dtypes: Mapping[str, str]) -> dict[str, values.InputType]:
        """The rule for each input, given the weights' dtypes."""
        key = frozenset(dtypes.items())
        if key not in self._types:
            self._types[key] = values.input_types(self.graph, dtypes)
        return self._types[key]

    def named(self, arrays: Sequence[Any], inputs: dict[str, Any]) -> dict[str, Any]:
        """The inputs of a call by name."""
        names = self.input_names + self.label_names
        if len(arrays) > len(names):
            raise MXNetError(f"got {len(arrays)} inputs, but the model takes {len(names)}: {listed(names)}")
        named = dict(zip(names, arrays))
        if twice := named.keys() & inputs.keys():
            raise MXNetError(f"input {min(twice)!r} is given both by position and by name")
        return named | inputs

    def plan(self, inputs: Collection[str], predicting: Predicting = NONE_PREDICTING) -> Plan:
        given = frozenset(inputs)
        if (given, predicting) not in self._plans:
            self._check_input_names(given)
            graph = self.graph
            if any(predicting):
                graph = layers.partly_predicting(
                    graph, *({self.layers[x] for x in keys} for keys in predicting)
                )
            graph = roles.without_labels(graph, set(self.label_names) - given)
            names = tuple(node.name for node in graph.variables)
            weights = [i for i, name in enumerate(names) if name in self.weights]
            program = Program(graph, weights=weights, tuned=self.tuned)
            self._plans[given, predicting] = Plan(program, names, graph.needs_key(training=False))
        return self._plans[given, predicting]

    def _check_input_names(self, given: frozenset[str]) -> None:
        takes = f"the model's inputs are {listed(self.input_names) or 'none'}"
        if self.label_names:
            takes += f", and optionally {listed(self.label_names)}"
        for name in sorted(given - {*self.input_names, *self.label_names, *self.missing_weights}, key=str):
            require(name not in self.weights, f"{name!r} is a weight, not an input; change it with replace()")
            raise MXNetError(f"the graph does not use an input called {name!r}: {takes}")
        weights = [name for name in self.missing_weights if name not in given]
        require(
            not weights, f"the graph needs weights that are missing from the checkpoint: {listed(weights)}"
        )
        missing = [name for name in self.input_names if name not in given]
        require(not missing, f"no value is given for {listed(missing)}: {takes}")

    # Inference

    def infer(self, weights: Mapping[str, Any], input_shapes: Mapping[str, Shape | None]) -> Types:
        """An input whose shape is None ignores what the graph declares: the weights alone decide."""
        own = {name: array.shape for name, array in weights.items()}
        given, variables = {**own, **input_shapes}, self.graph.variables
        shapes: dict[Node, Shape | None] = {}
        if not any(input_shapes.values()):
            shapes.update(roles.channel_hints(self.graph, own))
        for node in variables:
            if shape := given[node.name] if node.name in given else declared_shape(node):
                shapes[node] = shape
            else:
                shapes.setdefault(node, shape)
        dtypes = {node: weights[node.name].dtype.name for node in variables if node.name in weights}
        with self.shape_mode():
            return infer(self.graph, shapes, dtypes)

    def explained(
        self, error: MXNetError, weights: Mapping[str, Any], shapes: Mapping[str, Shape]
    ) -> MXNetError:
        """Blame the weights if they contradict the graph by themselves, and otherwise name the inputs."""
        free = dict.fromkeys(node.name for node in self.graph.variables if node.name not in weights)
        try:
            implied = self.infer(weights, free).shapes
        except MXNetError as own:
            return MXNetError(f"the graph and its weights cannot run on any input: {own}")
        wanted = {node.name: implied[Entry(node)] for node in self.graph.variables}
        described = []
        for name, shape in shapes.items():
            try:
                merge(shape, wanted[name], f"input {name!r}")
            except MXNetError as mismatch:
                return MXNetError(f"{mismatch}: {error}")
            described.append(f"{name!r} of shape {shape}")
        return MXNetError(f"the model cannot run on input {listed(described)}: {error}") if shapes else error


def _in_call_order(names: list[str]) -> list[str]:
    """Gluon calls a block's arguments data0, data1 and so on, whichever the graph reads first."""
    numbered = all(re.fullmatch(r"data[0-9]{1,4}", name) for name in names)
    return sorted(names, key=lambda name: int(name[4:])) if numbered else names


def _parsed(node: Node) -> Mapping[str, Any]:
    """Attributes that do not depend on how a file spells them."""
    notes = {name: value for name, value in node.attrs.items() if is_hidden(name)}
    return notes | {name: value for name, value in node.settings.items() if name != "subgraphs"}


def _plain(graph: Graph, attributes: Callable[[Node], Mapping[str, Any]]) -> tuple[Any, Any]:
    """The nodes and outputs as flat tuples, which compare and pickle at any depth. Pickles hold this form."""
    position = {node: i for i, node in enumerate(graph.nodes)}

    def places(entries: Sequence[Entry]) -> Hashable:
        return tuple((position[source], output) for source, output in entries)

    nodes = tuple(
        (
            node.name,
            node.operator.replacement if isinstance(node.operator, FunctionOperator) else node.op,
            places(node.inputs),
            tuple(sorted((name, to_text(value)) for name, value in attributes(node).items())),
            tuple(_plain(body, attributes) for body in node.subgraphs),
        )
        for node in graph.nodes
    )
    return nodes, places(graph.outputs)


def _from_plain(stored: Sequence[Any], outputs: Sequence[tuple[int, int]]) -> Graph:
    nodes: list[Node] = []
    for name, op, inputs, attrs, bodies in stored:
        operator = None if op == "null" else find(op) if isinstance(op, str) else function_operator(op)
        subgraphs = tuple(Subgraph(_from_plain(*body)) for body in bodies)
        nodes.append(
            Node(name, operator, tuple(Entry(nodes[i], x) for i, x in inputs), dict(attrs), subgraphs)
        )
    return Graph(tuple(Entry(nodes[i], output) for i, output in outputs))

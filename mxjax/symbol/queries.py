"""What a symbol reports of its graph, in MXNet's conventions."""

import warnings
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.errors import listed, printable, require
from mxjax._core.graph import inference
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.attributes import to_text
from mxjax._core.operator.rules import is_complete, merge
from mxjax._core.scopes import numpy_shapes
from mxjax.base import check_type

Inferred = tuple[Any, Any, Any]
"""Lists for the arguments, the outputs and the auxiliary states, or three Nones."""


def split_variables(graph: Graph) -> tuple[list[Node], list[Node]]:
    """The arguments and the auxiliary states. MXNet counts state inside a loop's body as an argument."""
    states = {
        node.inputs[i].node for node in graph.nodes if not node.has_control_flow for i in node.state_positions
    }
    return [n for n in graph.variables if n not in states], [n for n in graph.variables if n in states]


def known_shapes(graph: Graph, given: Mapping[str, Sequence[int]]) -> dict[Node, Shape | None]:
    """Shapes by variable. The variable's own `shape` may supply a length that is unknown."""
    shapes: dict[Node, Shape | None] = {}
    for node in graph.variables:
        lengths = given.get(node.name)
        check_type(
            lengths is None or isinstance(lengths, Sized),
            f"the shape of {node.name} must be a tuple",
            lengths,
        )
        if (shape := inference.partial_shape(lengths)) is not None:
            shape = tuple(map(int, shape))
            shapes[node] = (
                shape if is_complete(shape) else merge(shape, inference.declared_shape(node), node.name)
            )
    return shapes


def known_dtypes(graph: Graph, given: Mapping[str, Any]) -> dict[Node, str]:
    return {n: np.dtype(given[n.name]).name for n in graph.variables if given.get(n.name) is not None}


def infer_shape(graph: Graph, partial: bool, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Inferred:
    given = by_name(graph, args, kwargs)
    for name, shape in given.items():
        if not isinstance(shape, tuple):
            raise TypeError(f"the shape of {name} must be a tuple, not {type(shape).__name__}")
    known = inference.infer_shapes(graph, known_shapes(graph, given))
    if not partial and not _decided(graph, "shapes", lambda entry: is_complete(known[entry])):
        return None, None, None
    if numpy_shapes.value:
        return _report(graph, known.get)
    return _report(graph, lambda entry: tuple(max(length, 0) for length in known[entry] or ()))


def infer_type(graph: Graph, partial: bool, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Inferred:
    known = inference.infer_dtypes(graph, known_dtypes(graph, by_name(graph, args, kwargs)))
    if not partial and not _decided(graph, "dtypes", known.get):
        return None, None, None
    return _report(graph, lambda entry: known[entry] and np.dtype(known[entry]).type)


def by_name(graph: Graph, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Values for the graph's arguments, given by position or by name, without those that are None."""
    if args and kwargs:
        raise ValueError("give the arguments either by position or by name, not both ways")
    if args:
        names = [node.name for node in split_variables(graph)[0]]
        require(len(args) <= len(names), f"the symbol has {len(names)} arguments, but {len(args)} were given")
        kwargs = dict(zip(names, args))
    require_variables(graph, kwargs)
    return {name: value for name, value in kwargs.items() if value is not None}


def require_variables(graph: Graph, names: Mapping[str, Any]) -> None:
    variables = [node.name for node in graph.variables]
    unknown = sorted(names.keys() - variables)
    require(not unknown, f"the symbol has no input {listed(unknown)}; it has {listed(variables)}")


def _decided(graph: Graph, what: str, is_known: Callable[[Entry], object]) -> bool:
    missing = [entry.name for entry in (*map(Entry, graph.variables), *graph.outputs) if not is_known(entry)]
    if missing:
        warnings.warn(f"Cannot decide the {what} of {listed(missing)}; give more of them", stacklevel=4)
    return not missing


def _report(graph: Graph, value: Callable[[Entry], Any]) -> Inferred:
    arguments, states = ([value(Entry(node)) for node in nodes] for nodes in split_variables(graph))
    return arguments, list(map(value, graph.outputs)), states


def debug_text(graph: Graph) -> str:
    """One paragraph for each node."""
    lines = ["Symbol Outputs:"]
    lines += [f"\toutput[{i}]={node.name}({output})" for i, (node, output) in enumerate(graph.outputs)]
    for node in graph.nodes:
        if not node.operator:
            lines.append(f"Variable:{node.name}")
            continue
        lines += ["-" * 20, f"Op:{node.op}, Name={node.name}", "Inputs:"]
        for i, (source, output) in enumerate(node.inputs):
            version = "" if source.operator else f" version={int(i in node.state_positions)}"
            lines.append(f"\targ[{i}]={source.name}({output}){version}")
        lines += ["Attrs:"] * bool(node.attrs)
        lines += [f"\t{key}={to_text(node.attrs[key])}" for key in sorted(node.attrs)]
    return "".join(printable(line, keep="\t") + "\n" for line in lines)

"""Shape and dtype inference, forwards and backwards, to a fixed point.

Each operator's rules pass on partial knowledge. `jax.eval_shape` gives the output shapes of a node
whose inputs are fully known.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax

from mxjax.errors import MXNetError, require
from mxjax.formats.dtypes import CODE_BY_DTYPE, DTYPE_BY_CODE
from mxjax.graph.nodes import Entry, Graph, Node
from mxjax.ops.attributes import Attribute, Shape
from mxjax.ops.registry import Operator
from mxjax.ops.rules import UNKNOWN, Rule, Slots, describe, is_complete, merge

_SHAPE = Attribute.from_annotation("__shape__", Shape, ())


@dataclass(frozen=True)
class Types:
    """What is known of each entry. A shape may be None, or hold `UNKNOWN` axes."""

    shapes: Mapping[Entry, Shape | None]
    dtypes: Mapping[Entry, str]


def infer(graph: Graph, shapes: Mapping[Node, Shape | None], dtypes: Mapping[Node, str]) -> Types:
    """Infer all that follows from some variables' shapes and dtypes. Raises on a contradiction.

    A variable that is not given starts from its `__shape__` and `__dtype__`. A dtype that nothing
    decides is float32.
    """
    every_dtype = infer_dtypes(graph, dtypes, default="float32")
    known: dict[Entry, Any] = {entry: None for node in graph.nodes for entry in node.outputs}
    for node in graph.nodes:
        known[Entry(node)] = shapes[node] if node in shapes else declared_shape(node)
    finished: set[Node] = set()

    def step(node: Node) -> bool:
        assert node.operator
        if node in finished:
            return False
        inputs = [known[entry] for entry in node.inputs]
        if all(map(is_complete, inputs)) and _can_run(node):
            types = tuple(zip(inputs, (every_dtype[entry] for entry in node.inputs)))
            for entry, shape in zip(node.outputs, output_shapes(node, types)):
                with node.blamed():
                    known[entry] = merge(shape, known[entry], f"the output of {node.op}")
            finished.add(node)
            return True
        return _apply(node.operator.shapes, node, known)

    _sweep(graph, step)
    return Types(known, every_dtype)


def infer_dtypes(graph: Graph, dtypes: Mapping[Node, str], default: str | None = None) -> dict[Entry, Any]:
    """Each entry's dtype name. Variables that nothing decides get `default`."""
    known: dict[Entry, Any] = {entry: None for node in graph.nodes for entry in node.outputs}
    for node in graph.variables:
        known[Entry(node)] = dtypes[node] if node in dtypes else declared_dtype(node)

    def step(node: Node) -> bool:
        assert node.operator
        return _apply(node.operator.dtypes, node, known)

    def follow_first_input(node: Node) -> bool:
        """An input whose dtype is free (a label, a length) takes the data's, as in MXNet."""
        changed = step(node)
        for entry in node.inputs[1:]:
            if known[entry] is None and not entry.node.operator and known[node.inputs[0]]:
                known[entry], changed = known[node.inputs[0]], True
        return changed

    _sweep(graph, step)
    _sweep(graph, follow_first_input)
    if default:
        for node in graph.nodes:
            if node.operator:
                step(node)
            known.update({entry: default for entry in node.outputs if known[entry] is None})
    return known


def declared_shape(node: Node) -> Shape | None:
    """The shape that a variable or a creation node states for itself, where 0 means unknown."""
    if node.operator:
        shape = None if node.inputs else node.settings.get("shape")
    else:
        with node.blamed():
            shape = _SHAPE.parse(node.attrs.get("__shape__", ()))
    return tuple(length if length > 0 else UNKNOWN for length in shape) if shape else None


def declared_dtype(variable: Node) -> str | None:
    code = str(variable.attrs.get("__dtype__", -1))
    names = {str(code): name for code, name in DTYPE_BY_CODE.items()}
    require(code in names or code == "-1", f"variable {variable.name!r} has the unknown dtype code {code}")
    return names.get(code)


def is_open(node: Node) -> bool:
    """Whether this is a creation node that leaves its shape or its dtype to inference."""
    if not node.operator or node.inputs:
        return False
    settings = node.settings
    open_range = settings.get("infer_range") and settings["stop"] is None
    return bool(open_range or 0 in (settings.get("shape") or ()) or settings.get("dtype") == -1)


def settle(graph: Graph, types: Types) -> Graph:
    """Write the inferred shapes into creation nodes such as `zeros(shape=(0, 4))`."""

    def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not is_open(node):
            return None
        shape, settings = types.shapes[Entry(node)], node.settings
        if shape is None or not is_complete(shape):
            raise MXNetError(f"node {node.name!r}: nothing decides its shape, {describe(shape)}")
        if "infer_range" in settings:
            stop = settings["start"] + settings["step"] * (shape[0] // settings["repeat"] - 0.5)
            return node.with_attrs(stop=stop, infer_range=False).outputs
        dtype = {"dtype": CODE_BY_DTYPE[types.dtypes[Entry(node)]]} if settings.get("dtype") == -1 else {}
        return node.with_attrs(shape=shape, **dtype).outputs

    return graph.rewrite(visit)


def output_shapes(node: Node, inputs: tuple[tuple[Shape, str], ...]) -> list[Shape]:
    """The shapes of a node's outputs, from each input's shape and dtype."""
    settings = tuple(node.settings.items())
    with node.blamed():
        return _traced_shapes(node.operator, settings, inputs)[: len(node.output_names)]


@functools.lru_cache(maxsize=4096)
def _traced_shapes(
    operator: Operator, settings: tuple[tuple[str, Any], ...], inputs: tuple[tuple[Shape, str], ...]
) -> list[Shape]:
    def run(*arrays: Any) -> Any:
        return operator.call(arrays, dict(settings), key=jax.random.key(0) if operator.takes_key else None)

    with jax.enable_x64(True):
        return [x.shape for x in jax.eval_shape(run, *(jax.ShapeDtypeStruct(*pair) for pair in inputs))]


def _can_run(node: Node) -> bool:
    assert node.operator
    return not is_open(node) and not node.operator.is_host_step(node.settings)


def _sweep(graph: Graph, step: Callable[[Node], bool]) -> None:
    """Call `step` on every operator node, forwards then backwards, until it reports no change."""
    nodes = [node for node in graph.nodes if node.operator]
    while any([step(node) for node in nodes]):  # noqa: C419  (every node must run)
        nodes.reverse()


def _apply(rule: Rule | None, node: Node, known: dict[Entry, Any]) -> bool:
    """Apply a rule to a node's slots. Returns whether anything new became known."""
    if rule is None:
        return False
    entries = (*node.inputs, *node.outputs)
    before = [known[entry] for entry in entries]
    inputs = Slots(node.input_names, before[: len(node.inputs)])
    outputs = Slots(node.output_names, before[len(node.inputs) :])
    try:
        rule(inputs, outputs, node.settings)
        for entry, value in zip(entries, (*inputs, *outputs)):
            known[entry] = merge(known[entry], value, "an input that is used twice")
    except (MXNetError, IndexError, ValueError, ZeroDivisionError) as error:
        given = (
            f"{e.name}: {x if isinstance(x, str) else describe(x)}" for e, x in zip(node.inputs[:8], before)
        )
        raise MXNetError(f"node {node.name!r}: {node.op}({', '.join(given)}): {error}") from error
    return before != [known[entry] for entry in entries]

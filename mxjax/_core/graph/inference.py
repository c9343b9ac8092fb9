"""Shape and dtype inference, forwards and backwards, to a fixed point.

Each operator's rules pass on partial knowledge. Where they do not decide the outputs of a node whose
inputs are fully known, `jax.eval_shape` does.
"""

import functools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.errors import InconclusiveDimensionOperation

from mxjax._core.arrays import Shape
from mxjax._core.cache import Cache
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.dtypes import CODE_BY_DTYPE, DTYPE_BY_CODE
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.numpy_forms import find_form
from mxjax._core.operator.attributes import Attribute
from mxjax._core.operator.registry import Operator
from mxjax._core.operator.rules import UNKNOWN, Rule, Slots, describe, is_complete, merge
from mxjax._core.operator.sparse_forms import ArrayType
from mxjax._core.scopes import accelerator_forms, numpy_shapes

_SHAPE = Attribute.from_annotation("__shape__", Shape | None, None)
_DTYPE_NAMES = {str(code): name for code, name in DTYPE_BY_CODE.items()}
_findings = Cache(4096)
_TRIAL_DTYPES = (
    ("float32", "float32"),
    ("float32", "int32"),
    ("int32", "float32"),
    ("int8", "float32"),
    ("uint8", "float32"),
)
"""For a node's first input, and for the others that its rule leaves free."""


@dataclass(frozen=True)
class Types:
    """What is known of each entry. A shape may be None, or hold `UNKNOWN` axes."""

    shapes: Mapping[Entry, Shape | None]
    dtypes: Mapping[Entry, str]

    def shape(self, entry: Entry) -> Shape:
        """An entry's shape, or () if not even its rank is known."""
        return self.shapes[entry] or ()


def infer(graph: Graph, shapes: Mapping[Node, Shape | None], dtypes: Mapping[Node, str]) -> Types:
    """Infer all that follows from some variables' shapes and dtypes. Raises on a contradiction.

    A variable that is not given starts from its `__shape__` and `__dtype__`. A dtype that nothing
    decides is float32.
    """
    cache = Cache(4) if graph.has_host_step else graph.inferred  # a custom operator may be registered anew
    variables = graph.variables
    every_dtype = cache.obtain(tuple(map(dtypes.get, variables)), infer_dtypes, graph, dtypes, "float32")
    found_dtypes = tuple([every_dtype[node.outputs[0]] for node in variables])
    cache.obtain(found_dtypes, lambda: every_dtype)

    def key(shapes: Iterable[Any]) -> Any:
        return numpy_shapes.value, found_dtypes, *shapes

    types = cache.obtain(
        key(shapes.get(node, "declared") for node in variables),
        lambda: Types(infer_shapes(graph, shapes, dtypes=every_dtype), every_dtype),
    )
    return cache.obtain(key(types.shapes[node.outputs[0]] for node in variables), lambda: types)


def infer_shapes(
    graph: Graph,
    shapes: Mapping[Node, Shape | None],
    *,
    dtypes: Mapping[Entry, str] | None = None,
    outputs: Sequence[Shape | None] = (),
) -> dict[Entry, Any]:
    """Each entry's shape, from those of some variables and outputs. Without `dtypes`, dtypes play no part."""
    known = _seed(graph, {n: shapes[n] if n in shapes else declared_shape(n) for n in graph.nodes}, outputs)

    def run(node: Node) -> None:
        inputs = [known[entry] for entry in node.inputs]
        if dtypes is None:
            found = _remembered(node, inputs, _output_shapes_for_any_dtype)
        else:
            found = _remembered(
                node, list(zip(inputs, [dtypes[entry] for entry in node.inputs])), output_shapes
            )
        for entry, shape in zip(node.outputs, found):
            if shape != known[entry]:
                with node.error_context():
                    known[entry] = merge(shape, known[entry], f"the output of {node.op}")

    def step(node: Node) -> bool:
        assert node.operator
        if is_open(node):
            return False
        _apply(node.operator.shapes, node, known)
        if node.subgraphs or node.operator.is_host_step(node.settings):
            return False
        if ready := all(is_complete(known[entry]) for entry in node.inputs):
            run(node)
        return ready

    propagate = _propagator(graph, known, step)
    propagate(graph.nodes)
    # With dtypes the graph is about to run, so a node without a shape takes its operator's default.
    if dtypes is not None:
        for node in graph.nodes:
            if is_open(node) and "shape" in node.settings and known[Entry(node)] is None:
                run(node)
                propagate(graph.readers.get(Entry(node), ()))
    return known


def infer_dtypes(
    graph: Graph,
    dtypes: Mapping[Node, str],
    default: str | None = None,
    *,
    outputs: Sequence[str | None] = (),
    guess: bool = True,
) -> dict[Entry, Any]:
    """Each entry's dtype name. Variables that nothing decides get `default`.

    With `guess`, a variable whose dtype is free (a label, a length) takes the data's, as in MXNet.
    """
    known = _seed(
        graph, {n: dtypes[n] if n in dtypes else declared_dtype(n) for n in graph.variables}, outputs
    )

    def step(node: Node) -> bool:
        assert node.operator
        settled = all(known[entry] for entry in node.inputs)
        _apply(node.operator.dtypes, node, known)
        return settled and all(known[entry] for entry in node.outputs)

    def assume(entry: Entry, dtype: str | None) -> None:
        if dtype and known[entry] is None:
            known[entry] = dtype
            propagate((entry.node, *graph.readers.get(entry, ())))

    propagate = _propagator(graph, known, step)
    propagate(graph.nodes)
    for node in graph.nodes if guess else ():
        for entry in node.inputs[1:]:
            if not entry.node.operator and node.op != "amp_multicast":  # it exists to join unlike dtypes
                assume(entry, known[node.inputs[0]])
    for entry in known:
        assume(entry, default)
    return known


def has_64_bits(graph: Graph, dtypes: Iterable[str] | None = None) -> bool:
    """Whether a graph or its subgraphs use 64 bits. Without `dtypes`, the variables are float32."""
    dtypes = infer_dtypes(graph, {}, "float32").values() if dtypes is None else dtypes
    inner = (body for node in graph.nodes for body in node.subgraphs)
    return any(dtype.endswith("64") for dtype in dtypes) or any(map(has_64_bits, inner))


def declared_shape(node: Node) -> Shape | None:
    """The shape that a variable or a creation node states for itself."""
    if node.operator:
        if node.inputs or not ("shape" in node.attrs or node.operator.has_numpy_shapes):
            return None
        shape = node.settings["shape"] if node.operator.takes_shape else None
        return partial_shape(shape, node.operator.has_numpy_shapes)
    with node.error_context():
        return partial_shape(_SHAPE.parse(node.attrs.get("__shape__")))


def partial_shape(shape: Sequence[int] | None, is_numpy: bool = False) -> Shape | None:
    """What a user's shape tells. A negative length is unknown, and so with classic shapes are 0 and ()."""
    smallest = 0 if is_numpy or numpy_shapes.value else 1
    if shape is None or len(shape) < smallest:
        return None
    return tuple(length if length >= smallest else UNKNOWN for length in shape)


def declared_dtype(variable: Node) -> str | None:
    code = str(variable.attrs.get("__dtype__", -1))
    require(
        code in _DTYPE_NAMES or code == "-1", f"variable {variable.name!r} has the unknown dtype code {code}"
    )
    return _DTYPE_NAMES.get(code)


def is_open(node: Node) -> bool:
    """Whether this is a creation node that leaves its shape or its dtype to inference."""
    if not node.operator or node.inputs:
        return False
    settings = node.settings
    open_range = settings.get("infer_range") and settings["stop"] is None
    open_shape = node.operator.takes_shape and not is_complete(declared_shape(node))
    return bool(open_range or open_shape or settings.get("dtype") == -1)


def fill_inferred_shapes(graph: Graph, types: Types) -> Graph:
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


def _remembered(node: Node, given: Sequence[Any], find: Callable[..., Any], *more: Any) -> Any:
    """`find(node, given, *more)`, which the many nodes of one kind in an unrolled graph share."""
    if node.kind is None:
        return find(node, given, *more)
    key = (node.kind, find, numpy_shapes.value, *more, *given)
    return _findings.get(key) or _findings.obtain(key, find, node, given, *more)


def output_shapes(node: Node, inputs: Sequence[tuple[Shape, str]]) -> Sequence[Shape]:
    """The shapes of a node's outputs, from each input's shape and dtype."""
    with node.error_context():
        return shapes_of_call(node.operator, tuple(node.settings.items()), tuple(inputs), numpy_shapes.value)


@functools.lru_cache(maxsize=4096)
def shapes_of_call(
    operator: Operator,
    attributes: tuple[tuple[str, Any], ...],
    inputs: tuple[tuple[Shape, str], ...],
    _mode: bool,
) -> Sequence[Shape]:
    """The outputs' shapes. Tracing takes milliseconds, so a call that is known to be good trusts the rule."""
    settings = dict(attributes)
    if all(type(length) is int for shape, _ in inputs for length in shape):  # and not symbolic
        types = [ArrayType("default", shape, np.dtype(dtype)) for shape, dtype in inputs]
        shapes = operator.check_types(types, settings)
        if not inputs and operator.context and operator.takes_shape and len(shapes) == 1:
            shapes = [shapes[0] or settings["shape"] or None]
        if all(map(is_complete, shapes)) and (
            operator.composite  # which the nodes that it expands into will check
            or find_form(operator, settings, types, is_checked=True)
        ):
            return shapes

    def run(*arrays: Any) -> Any:
        return operator.call(arrays, settings, key=jax.random.key(0) if operator.takes_key else None)

    with jax.enable_x64(True), accelerator_forms(False):
        results = jax.eval_shape(run, *(jax.ShapeDtypeStruct(*pair) for pair in inputs))
    return [x.shape for x in results[: len(operator.output_names(settings))]]


def _output_shapes_for_any_dtype(node: Node, shapes: Sequence[Shape]) -> Sequence[Shape]:
    """Try the node on float32, and then on the integers that some operators insist on."""
    assert node.operator
    errors = []
    for first, rest in _TRIAL_DTYPES:
        inputs = Slots(node.input_names, [None] * len(shapes))
        try:
            for i in range(len(shapes) + 1):
                node.operator.dtypes(
                    inputs, Slots(node.output_names, [None] * len(node.outputs)), node.settings
                )
                if None not in inputs.values:
                    break
                inputs.suggest(i, rest if i else first)
            return output_shapes(node, tuple(zip(shapes, inputs)))
        except MXNetError as error:
            errors.append(error)
    raise errors[0]


def _seed(graph: Graph, nodes: Mapping[Node, Any], outputs: Sequence[Any]) -> dict[Entry, Any]:
    # A `shape` attribute speaks only of the first output.
    known = {
        entry: None if entry.output else nodes.get(node) for node in graph.nodes for entry in node.outputs
    }
    for entry, value in zip(graph.outputs, outputs):
        known[entry] = merge(known[entry], value, entry.name)
    return known


def _propagator(
    graph: Graph, known: Mapping[Entry, Any], step: Callable[[Node], bool]
) -> Callable[[Iterable[Node | None]], None]:
    """A function that calls `step` on some nodes, then on the neighbours of whatever changes.

    `step` returns True for a node that has nothing more to tell.
    """
    finished: set[Node | None] = {None, *graph.variables}

    def propagate(nodes: Iterable[Node | None]) -> None:
        waiting = OrderedDict.fromkeys(nodes)
        while waiting:
            node, _ = waiting.popitem(last=False)
            if node is None or node in finished:
                continue
            entries = node.inputs + node.outputs
            before = [known[entry] for entry in entries]
            if step(node):
                finished.add(node)
            for entry, value in zip(entries, before):
                if known[entry] != value:
                    waiting[entry.node] = None
                    for reader in graph.readers.get(entry, ()):
                        waiting[reader] = None

    return propagate


def _apply(rule: Rule | None, node: Node, known: dict[Entry, Any]) -> None:
    """Apply a rule to a node's slots."""
    if rule is None:
        return
    entries = node.inputs + node.outputs
    before = [known[entry] for entry in entries]
    after = _remembered(node, before, _after_rule, rule)
    for entry, old, new in zip(entries, before, after):
        if new != old:
            try:
                known[entry] = merge(known[entry], new, "an input that is used twice")
            except MXNetError as error:
                raise _rule_error(node, before, error) from error


def _after_rule(node: Node, before: Sequence[Any], rule: Rule) -> list[Any]:
    inputs = Slots(node.input_names, before[: len(node.inputs)])
    outputs = Slots(node.output_names, before[len(node.inputs) :])
    try:
        rule(inputs, outputs, node.settings)
    except (MXNetError, IndexError, ValueError, ZeroDivisionError, InconclusiveDimensionOperation) as error:
        raise _rule_error(node, before, error) from error
    return [*inputs, *outputs]


def _rule_error(node: Node, known: Sequence[Any], error: Exception) -> MXNetError:
    given = (f"{e.name}: {x if isinstance(x, str) else describe(x)}" for e, x in zip(node.inputs[:8], known))
    return MXNetError(f"node {node.name!r}: {node.op}({', '.join(given)}): {error}")

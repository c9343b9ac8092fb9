"""Turn a graph into steps: by an operator's short form, or else by a call of `mxjax.ops`."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jax

from mxjax import ops
from mxjax._core.graph.inference import fill_inferred_shapes
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.expansion import inline_subgraphs
from mxjax._core.operator.registry import Operator
from mxjax.export.flax import rules  # noqa: F401
from mxjax.export.flax.builder import RULES, Builder, Tensor, fields, number
from mxjax.export.flax.defining import Definitions
from mxjax.export.flax.folding import fold
from mxjax.export.flax.ordering import in_reading_order
from mxjax.export.flax.program import Constructor, Step, Value
from mxjax.ops import control_flow

_MODE = Constructor("Mode")
_CONTROL_FLOW = {
    "_foreach": (control_flow.foreach_wiring, ["step"]),
    "_while_loop": (control_flow.while_wiring, ["condition", "step"]),
    "_cond": (control_flow.cond_wiring, ["condition", "if_true", "if_false"]),
}
_HINTS = ("workspace", "cudnn_off", "cudnn_tune")


@functools.cache
def _function_names() -> dict[Operator, str]:
    functions = sorted(vars(ops).items(), key=lambda pair: pair[0] == getattr(pair[1], "__name__", ""))
    return {function.operator: name for name, function in functions if hasattr(function, "operator")}


def obstacle(node: Node) -> str | None:
    """Why a node cannot be written, if it cannot."""
    if not node.operator or node.operator in RULES:
        return None
    if node.op in _CONTROL_FLOW or node.calls(ops.cached_op):
        reasons = ((inner, obstacle(inner)) for graph in node.subgraphs for inner in graph.nodes)
        return next((f"has a body in which {inner.op} {reason}" for inner, reason in reasons if reason), None)
    if node.subgraphs:
        return "is a fused layer of a quantized or optimized graph; export the original"
    return None if node.operator in _function_names() else "has no function in mxjax.ops"


@dataclass
class Translator:
    definitions: Definitions
    library_calls: dict[Step, str] = field(default_factory=dict)
    """The steps that call `mxjax.ops`, each with MXNet's name for the operator."""
    needed: set[str] = field(default_factory=set)
    """The operators of those that the outputs need."""

    def translate(self, b: Builder) -> tuple[list[Step], list[Value]]:
        """The steps of the builder's graph, whose variables have their tensors, and its outputs."""
        for node in b.graph.nodes:
            if node.operator and Entry(node) not in b.tensors:
                b.node, inputs = node, [b.tensors[entry] for entry in node.inputs]
                results = RULES[node.operator](b, node.settings, *inputs) if node.operator in RULES else None
                results = results or (self._control_flow if node.subgraphs else self._library_call)(b, inputs)
                b.tensors.update(zip(node.outputs, [results] if isinstance(results, Tensor) else results))
        outputs = []
        for entry in b.graph.outputs:
            b.node = entry.node
            outputs.append(_as_value(b, b.tensors[entry]))
        steps = in_reading_order(b.steps, outputs)
        self.needed.update(self.library_calls[step] for step in steps if step in self.library_calls)
        return fold(steps, outputs, self.definitions), outputs

    def _library_call(self, b: Builder, inputs: list[Tensor]) -> Sequence[Tensor]:
        node, operator = b.node, b.node.operator
        assert operator
        settings = _filled_settings(b)
        given = {
            name: value
            for name, value in settings.items()
            if value != operator.attributes[name].default and name not in _HINTS
        }
        options: dict[str, Any] = {name: _tidy(value, b.dtype) for name, value in given.items()}
        operands: list[Any] = [
            b.variable(x) if i in node.state_positions and isinstance(x.source, Node) else b.plain(x)
            for i, x in enumerate(inputs)
        ]
        has_state = any(not isinstance(x, Tensor) for x in operands)
        in_order = operator.variadic or node.input_names == operator.declared_inputs[: len(inputs)]
        parts = ["{}" if in_order else f"{name}={{}}" for name in node.input_names]
        parts += [f"{name}={{{name}}}" for name in options]
        extras = ["training={}.training"] * operator.takes_training + ["key={}.key()"] * operator.takes_key
        operands += [b.layer(_MODE)] * len(extras) if extras else []
        function, arguments = f"ops.{_function_names()[operator]}", ", ".join(parts + extras)
        if has_state:
            results = b.emit_many(
                f"with_state({function}, {len(node.outputs)}, {arguments})", *operands, **options
            )
        elif node.state_positions:
            call = f"jax.tree.leaves({function}({arguments}))[:{len(node.outputs)}]"
            results = b.emit_many(call, *operands, **options)
        elif len(node.outputs) > 1 or _gives_sequence(b, settings):
            results = b.emit_many(f"{function}({arguments})", *operands, **options)
        else:
            results = [b.emit(f"{function}({arguments})", *operands, **options)]
        self.library_calls[b.steps[-1]] = operator.name
        return results

    def _control_flow(self, b: Builder, inputs: list[Tensor]) -> Sequence[Tensor]:
        """Each subgraph becomes a class, which holds the weights that only it reads.

        They all take the same arguments: the rows of the data, the states, and the rest.
        """
        node, s = b.node, b.node.settings
        wire, titles = _CONTROL_FLOW[node.op]
        wiring, rows = wire(s), len(s.get("in_data_locs", ()))
        if "func_var_locs" in s:
            states = [wiring[1][i] for i in s["func_var_locs"]]
        else:
            states = list(range(rows, rows + len(s.get("in_state_locs", ()))))
        rest = [
            i
            for i, x in enumerate(inputs)
            if i >= rows and i not in states
            if not isinstance(x.source, Node)
            or len(b.readers(x.source)) * sum(i in feeds for feeds in wiring) > 1
        ]
        bodies = []
        for graph, feeds, title in zip(node.subgraphs, wiring, titles):
            arguments = {
                i: Value(("state" if i in states else "extra",)) for i in (*range(rows), *states, *rest)
            }
            tensors = {}
            for variable, i in zip(graph.variables, feeds):
                x = inputs[i]
                shape = x.shape[1:] or (1,) if i < rows else x.shape
                tensors[Entry(variable)] = Tensor(arguments[i], shape, x.dtype) if i in arguments else x
            steps, outputs = self.translate(b.inner(inline_subgraphs(graph), tensors))
            bodies.append(self.definitions.define_whole(title, list(arguments.values()), steps, outputs))
        passed = [b.emit("{}[:, None]", x) if x.rank == 1 else b.plain(x) for x in inputs[:rows]]
        passed += [b.plain(inputs[i]) for i in (*states, *rest)]
        call = {
            "_foreach": f"scan({{}}, [{fields(rows)}], [{fields(len(states))}]",
            "_while_loop": f"repeat_while({{}}, {{}}, {s.get('max_iterations')}, [{fields(len(states))}]",
            "_cond": "branch({}, {}, {}",
        }[node.op]
        return b.emit_many(call + ", {}" * len(rest) + ")", *bodies, *passed)


def _as_value(b: Builder, x: Tensor) -> Value:
    x = b.plain(x)
    source = x.source if isinstance(x.source, Value) else b.emit("{}", x).source
    assert isinstance(source, Value)
    return source


def _filled_settings(b: Builder) -> dict[str, Any]:
    """The node's settings, with what inference decided for one that creates an array."""
    node = b.node if b.node.inputs else fill_inferred_shapes(Graph(b.node.outputs), b.types).outputs[0].node
    return dict(node.settings)


def _tidy(value: Any, dtype: str) -> Any:
    if isinstance(value, tuple):
        return tuple(_tidy(x, dtype) for x in value)
    return float(number(value, dtype)) if isinstance(value, float) and "float" in dtype else value


def _gives_sequence(b: Builder, settings: dict[str, Any]) -> bool:
    """Whether the function of a node with one output puts that in a tuple."""
    operator = b.node.operator
    assert operator
    if not callable(operator.outputs):
        return False
    types = [jax.ShapeDtypeStruct(b.types.shape(x), b.types.dtypes[x]) for x in b.node.inputs]
    with jax.enable_x64(True):
        result = jax.eval_shape(lambda *x: operator._run(x, settings, jax.random.key(0), False), *types)
    return isinstance(result, tuple | list)

"""A graph that is ready to run."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Array
from mxjax._core.cache import Cache
from mxjax._core.graph.cutting import Part, cut_around
from mxjax._core.graph.inference import is_open
from mxjax._core.graph.lowering import Result
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.expansion import expands
from mxjax._core.graph.passes.simplify import drop_dropout
from mxjax._core.graph.storage import infer_storage
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.sparse_forms import requested, warn_of_fallback
from mxjax._core.runtime import backends
from mxjax._core.runtime.devices import ANYWHERE, Device, is_on_one_cpu, move_to_device, to_host
from mxjax._core.runtime.executable import Called, Donation, Executable, Extras, Needed, Variant, dense_of
from mxjax._core.runtime.plan import Plan
from mxjax._core.runtime.prediction import Prepared
from mxjax._core.runtime.residuals import Spare
from mxjax._core.runtime.stages import Schedule, Shortcut, Stage, node_by_node, node_stage
from mxjax._core.scopes import loss_scale, numpy_shapes
from mxjax._core.sparse.arrays import KINDS, storage_of

MAX_PLANS = 64
"""How many of the latest sets of input types a program keeps in each mode."""
_SPARSE = frozenset(KINDS.values())


def _compile_time(graph: Graph, training: bool) -> float:
    """Of one pass, in microseconds. Each convolution counts as many nodes."""
    nodes = [node for node in graph.nodes if node.operator]
    convolutions = sum(node.calls(ops.convolution) or node.calls(ops.deconvolution) for node in nodes)
    return 8_000 * len(nodes) + convolutions * (150_000 if training else 60_000)


class Program:
    """Runs a graph on one value for each of `graph.variables`, in that order.

    `weights` are the positions of the values that seldom change. Compiled prediction does the work that
    depends on those alone once, and again whenever one of them is another array.
    """

    def __init__(self, graph: Graph, weights: Collection[int] = (), *, tuned: bool = True) -> None:
        self.graph, self.weights, self.tuned = graph, frozenset(weights), tuned
        self._modes: dict[bool, GraphExecutable] = {}

    def in_mode(self, training: bool) -> "GraphExecutable":
        if training not in self._modes:
            self._modes.setdefault(training, GraphExecutable(self.graph, self.weights, self.tuned, training))
        return self._modes[training]

    def apply(self, values: Sequence[Any], *, training: bool = False, key: Array | None = None) -> Result:
        """Run as a pure function, under JAX's transformations and the caller's `jax_enable_x64`."""
        executable = self.in_mode(bool(training))
        return executable.as_result(executable.function((key,), *values))

    def run(
        self, values: Sequence[Any], device: Device = ANYWHERE, *, training: bool = False, key: Any = None
    ) -> Result:
        """Run with 64-bit values kept exact."""
        executable = self.in_mode(bool(training))
        return executable.as_result(executable.call((key,), list(values), device)[0])


class _GraphVariant(Variant):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.stages: Schedule | None = None
        self.nodes: Schedule | None = None
        self.shortcuts: list[Shortcut | None] = []


class GraphExecutable(Executable):
    """A graph in one mode. Its only extra is a key, which may be None unless it `draws`.

    In NumPy it runs node by node. XLA gets one program, which is cut only at host and sparse steps.
    """

    keeps_inputs = defers_state = moves_inputs = True

    def __init__(self, graph: Graph, weights: frozenset[int], tuned: bool, training: bool) -> None:
        super().__init__("graph", self._apply, lambda dtypes: True)
        self.graph, self.weights, self.tuned, self.training = graph, weights, tuned, training
        self.count, self.host, self.draws = len(graph.outputs), graph.has_host_step, graph.needs_key(training)
        self.state = [i for i, node in enumerate(graph.variables) if node in graph.auxiliary]
        nodes = [(node, node.operator) for node in graph.nodes if node.operator]
        self.name = f"graph of {graph.outputs[0].name}" if graph.outputs else self.name
        self.always = any(operator.starts_gradient(node.settings) for node, operator in nodes)
        self.compile_time += _compile_time(graph, training)
        self.gain = 1.0 if training else 0.6
        self._is_one_node = len(nodes) == 1
        self._is_rewritten = any(is_open(node) or expands(node) for node, _ in nodes)
        sparse = [node for node, operator in nodes if operator.is_sparse_by_itself(node.settings)]
        self._has_sparse_gradient = bool(sparse)
        self._has_sparse_result = any(requested(node.settings) for node in sparse)
        self._variants, self._schedules, self._prepared = Cache(MAX_PLANS), Cache(MAX_PLANS), Prepared()
        self._spare = Spare(maxlen=2)

    def as_result(self, results: Sequence[Any]) -> Result:
        pairs = zip(self.state, results[self.count :])
        return Result(
            list(results[: self.count]), {i: getattr(x, "value", x) for i, x in pairs if x is not None}
        )

    def call(
        self,
        extras: Extras,
        values: list[Any],
        device: Device,
        needed: Needed | None = None,
        donate: Donation = (),
        mode: str | None = None,
    ) -> Called:
        key, variant = extras[0] if self.draws else None, self._variant(values, needed)
        if variant.stages:
            return variant.stages.run(key, values, device, needed, mode)
        is_traced = is_tracing()
        if not is_traced and self._interprets(variant, device, mode) and all(map(is_on_one_cpu, values)):
            results, back = self._run_in_numpy(variant, key, list(map(to_host, values)), device, needed)
            if mode is None:
                self._charge(variant, variant.work or 0, backends.WITH_GRADIENT if needed else 1)
            mode = "interpreted"
        elif needed and variant.plan.has_integer_gradients:  # which only an operator's executable passes on
            return self._node_by_node(variant, needed).run(key, values, device, needed, mode)
        elif is_traced and needed is None:
            return variant.plan.traceable(list(values), key), None
        else:
            if not is_traced:
                move_to_device(values, device)
                variant.is_hot = variant.is_hot or mode is None  # the price is paid
            if needed is None:
                return variant.plan.run(values, key, device, self._prepared), None
            results, back = variant.plan.run_with_pullback(values, key, device, self._spare)

        scale = loss_scale.value

        def pullback(cotangents: Sequence[Any], wanted: Needed, changed: Mapping[int, Any]) -> Sequence[Any]:
            # The nodes that read a variable see it as it is now, which only their own pullbacks can.
            if changed.keys() - self.state or is_tracing() != is_traced:
                with loss_scale(scale):
                    again = self._node_by_node(variant, needed).run(key, list(values), device, needed, mode)
                return again[1](cotangents, wanted, changed)
            return back([dense_of(x, device) for x in cotangents])

        return results, pullback

    def _run_in_numpy(
        self, variant: _GraphVariant, key: Any, values: list[Any], device: Device, needed: Needed | None
    ) -> Called:
        schedule, before = self._node_by_node(variant, needed), backends.state.work
        shortcuts = None if self.annotates or isinstance(key, Array) else variant.shortcuts
        results, back = self._in_numpy(schedule.run, key, values, device, needed, "interpreted", shortcuts)
        variant.work = variant.work or backends.state.work - before
        outputs = results[: self.count] if needed and self.count > 1 else ()
        # As in MXNet and in XLA, zeros pass through an unused output, and an infinite slope makes them NaN.
        unused = {i: (x.shape, x.dtype) for i, x in enumerate(outputs) if x.dtype.kind == "f"}

        def pullback(cotangents: Sequence[Any]) -> Sequence[Any]:
            given = [
                np.zeros(*unused[i]) if x is None and i in unused else x for i, x in enumerate(cotangents)
            ]
            return self._in_numpy(back, given, needed, {})

        return results, pullback

    def _apply(self, extras: Extras, *values: Any) -> Sequence[Any]:
        key, variant = extras[0] if self.draws else None, self._variant(values, None)
        if variant.stages:
            return variant.stages.run(key, list(values), ANYWHERE, None, None)[0]
        return variant.plan.traceable(list(values), key)

    def _variant(self, values: Sequence[Any], needed: Needed | None) -> _GraphVariant:
        stypes = () if _SPARSE.isdisjoint(map(type, values)) else tuple(map(storage_of, values))
        key = (tuple([(x.shape, x.dtype) for x in values]), stypes, needed, numpy_shapes.value)
        return self._variants.get(key) or self._variants.obtain(key, self._new_variant, *key[:3])

    def _new_variant(
        self, types: Sequence[Any], stypes: Sequence[str], needed: Needed | None
    ) -> _GraphVariant:
        plan = Plan(self.graph, types, self.weights, self.state, self.training, self.tuned, needed)
        variant, graph = _GraphVariant(plan), plan.graph if self._is_rewritten else self.graph
        if stypes or self._has_sparse_result or (needed and self._has_sparse_gradient):
            storage = infer_storage(graph, plan.types, dict(zip(self.graph.variables, stypes)))
            for node, inputs in storage.fallbacks.items():
                warn_of_fallback(node.op, inputs)
            variant.stages = self._staged(graph, frozenset(storage.forms), True)
        elif self.host and self._is_one_node:
            variant.stages = self._node_by_node(variant, needed)
        elif self.host:
            steps = frozenset(n for n in graph.nodes if n.operator and n.operator.is_host_step(n.settings))
            variant.stages = self._staged(graph, steps, False)
        return variant

    def _node_by_node(self, variant: _GraphVariant, needed: Needed | None) -> Schedule:
        if variant.nodes is None:
            graph = variant.plan.graph if self._is_rewritten else self.graph
            # Tuned prediction drops Dropout, which changes the keys of the samplers behind it.
            drops = self.draws and self.tuned and not self.training and needed is None and not self.host
            variant.nodes = self._schedules.obtain((graph, drops), self._new_node_by_node, graph, drops)
        return variant.nodes

    def _new_node_by_node(self, graph: Graph, drops: bool) -> Schedule:
        graph = drop_dropout(graph) if drops else graph
        return Schedule(graph, self.graph.variables, self.state, node_by_node(graph, self.training))

    def _staged(self, graph: Graph, steps: frozenset[Node], are_sparse: bool) -> Schedule:
        """The schedule in which `steps` run by themselves, with a program between each two."""

        def build() -> Schedule:
            parts = enumerate(
                cut_around(graph, steps | graph.shared_writers)
            )  # whose order is the whole graph's
            stages = [self._stage(part, number, steps if are_sparse else None) for number, part in parts]
            return Schedule(graph, self.graph.variables, self.state, stages)

        return self._schedules.obtain((graph, steps, are_sparse), build)

    def _stage(self, part: Part, number: int, sparse_steps: frozenset[Node] | None) -> Stage:
        if (node := part.outputs[0].node) in (sparse_steps or ()):
            return node_stage(node, self.training, is_sparse=True)
        weights = frozenset(i for i, entry in enumerate(part.inputs) if entry in self._weight_entries)
        inner = GraphExecutable(part.graph, weights, self.tuned, self.training)
        call = inner.call if sparse_steps is None else inner.call_densified
        return Stage(inner, call, (), number if inner.draws else None, part.inputs, part.outputs, node)

    @functools.cached_property
    def _weight_entries(self) -> set[Entry]:
        return {Entry(self.graph.variables[i]) for i in self.weights}

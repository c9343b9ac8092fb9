"""A graph that is ready to run: tuned, and compiled once for each set of input types."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax

from mxjax._core.arrays import Array
from mxjax._core.graph.cutting import Part, cut_at_host_steps
from mxjax._core.graph.lowering import Result, evaluate
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.sparse_forms import requested, sparse_on_dense_inputs
from mxjax._core.runtime.plan import Plan, gradients, vjp
from mxjax._core.runtime.prediction import Prediction
from mxjax._core.runtime.sparse_plan import SparsePlan
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import KINDS, storage_of

__all__ = ["Program", "Result"]

MOST_PLANS = 64
"""How many sets of input types a program keeps compiled."""
_MOST_PREPARED = 2
_SPARSE = frozenset(KINDS.values())


class Program:
    """Runs a graph on one value for each of `graph.variables`, in that order.

    `weights` are the positions of the values that seldom change. Prediction does the work that
    depends on those alone once, and again whenever one of them is another array.
    """

    def __init__(self, graph: Graph, weights: Collection[int] = (), *, tuned: bool = True) -> None:
        self.graph, self.weights, self.tuned = graph, frozenset(weights), tuned
        self._plan_for = functools.lru_cache(maxsize=MOST_PLANS)(functools.partial(_new_plan, graph, tuned))
        self._prepared: tuple[list[weakref.ref[Array]], dict[object, list[Any]]] = [], {}

    def apply(self, values: Sequence[Any], *, training: bool = False, key: Array | None = None) -> Result:
        """Run as a pure function, under JAX's transformations and the caller's `jax_enable_x64`."""
        if self._is_sparse(values):
            return self._sparse_plan(values, training).run(values, (), self._key(key))[0]
        plan = self._plan(values, training)
        if self.graph.has_host_step:
            return self._run_in_parts(plan, values, key)
        return plan.traceable(list(values), self._key(key))

    def run(self, values: Sequence[Any], *, training: bool = False, key: Array | None = None) -> Result:
        """Run as one compiled program, cut only at host steps, with 64-bit values kept exact."""
        if is_tracing() or self._is_sparse(values):
            return self.apply(values, training=training, key=key)
        plan, key = self._plan(values, training), self._key(key)
        with _precision(plan):
            if self.graph.has_host_step:
                return self._run_in_parts(plan, values, key)
            if training or not plan.tuned:
                return plan.forward(self._on_one_cpu(values))(list(values), key)
            # A NumPy array may change in place, so only JAX's count as fixed.
            fixed = frozenset(i for i in self.weights if isinstance(values[i], Array))
            prediction = plan.prediction(fixed, self._on_one_cpu(values))
            return prediction.run(values, self._prepare(prediction, values, fixed), key)

    def run_with_pullback(
        self, values: Sequence[Any], wrt: Sequence[int], *, training: bool = False, key: Array | None = None
    ) -> tuple[Result, Callable[[Sequence[Any]], list[Any]]]:
        """Run, and return a function from one cotangent for each output to the gradients of `wrt`.

        The gradient of a table with `sparse_grad`, or of a weight that a csr input multiplies, is row-sparse.
        """
        if self._sparse_nodes or self._is_sparse(values):
            return self._sparse_plan(values, training).run(values, wrt, self._key(key))
        values, plan, key, traced = list(values), self._plan(values, training), self._key(key), is_tracing()
        scope = contextlib.nullcontext if traced else functools.partial(_precision, plan)
        with scope():
            if traced or self.graph.has_host_step:
                result, saved = vjp(
                    lambda xs, key: self.apply(xs, training=training, key=key), values, wrt, key
                )
                backward = lambda saved, values, cotangents: gradients(saved, values, wrt, cotangents)  # noqa: E731
            else:
                forward, backward = plan.differentiated(tuple(wrt), self._on_one_cpu(values))
                result, saved = forward(values, key)

        def pullback(cotangents: Sequence[Any]) -> list[Any]:
            with scope():
                return backward(saved, values, list(cotangents))

        return result, pullback

    def _plan(self, values: Sequence[Any], training: bool) -> Plan:
        return self._plan_for(tuple([(x.shape, x.dtype) for x in values]), bool(training), numpy_shapes.value)

    @functools.cached_property
    def _sparse_nodes(self) -> list[Node]:
        """The nodes that have a sparse result or gradient even on dense inputs."""
        return [node for node in self.graph.nodes if sparse_on_dense_inputs(node.op, node.settings)]

    def _is_sparse(self, values: Sequence[Any]) -> bool:
        """Whether the forward pass has a sparse value."""
        given = not _SPARSE.isdisjoint(map(type, values))
        return given or any(requested(node.settings) for node in self._sparse_nodes)

    def _sparse_plan(self, values: Sequence[Any], training: bool) -> SparsePlan:
        plan, stypes = self._plan(values, training), tuple(map(storage_of, values))
        return plan.once(("sparse", stypes), lambda: SparsePlan(plan, stypes, self._program_of))

    def _key(self, key: Array | None) -> Array | None:
        return key if self.graph.takes_key else None

    def _on_one_cpu(self, values: Sequence[Any]) -> bool:
        """Whether the call will compile for a single CPU device. One weight speaks for all."""
        some = [values[i] for i in self._telling if isinstance(values[i], Array)]
        devices = {device for x in some for device in x.devices()}
        return len(devices) <= 1 and (devices.pop().platform if devices else jax.default_backend()) == "cpu"

    @functools.cached_property
    def _telling(self) -> list[int]:
        return [
            *sorted(self.weights)[:1],
            *(i for i in range(len(self.graph.variables)) if i not in self.weights),
        ][:4]

    def _prepare(self, prediction: Prediction, values: Sequence[Any], fixed: Collection[int]) -> list[Any]:
        sources, prepared = self._prepared
        if len(sources) != len(fixed) or any(source() is not values[i] for source, i in zip(sources, fixed)):
            sources, prepared = [weakref.ref(values[i]) for i in fixed], {}
        if prediction.recipe not in prepared:
            kept = list(prepared.items())[1 - _MOST_PREPARED :]
            self._prepared = sources, dict(kept)  # let go of the old arrays before making new ones
            prepared = {**dict(kept), prediction.recipe: prediction.prepare(values)}
            self._prepared = sources, prepared
        return prepared[prediction.recipe]

    def _run_in_parts(self, plan: Plan, values: Sequence[Any], key: Array | None) -> Result:
        known = {Entry(node): x for node, x in zip(plan.variables, values)}
        position = {entry: i for i, entry in enumerate(known)}
        updates: dict[int, Any] = {}
        for number, (part, program) in enumerate(plan.once(("parts",), lambda: self._parts(plan.graph))):
            own_key = None if key is None else jax.random.fold_in(key, number)
            inputs = [known[entry] for entry in part.inputs]
            if program:
                outputs, changed = program.run(inputs, training=plan.training, key=own_key)
            else:
                variables = part.graph.variables
                outputs, states = evaluate(
                    part.graph, dict(zip(variables, inputs)), training=plan.training, key=own_key
                )
                changed = {variables.index(node): x for node, x in states.items()}
            known.update(zip(part.outputs, outputs))
            updates |= {position[part.inputs[i]]: x for i, x in changed.items() if part.inputs[i] in position}
        return Result([known[entry] for entry in plan.graph.outputs], updates)

    def _parts(self, graph: Graph) -> list[tuple[Part, "Program | None"]]:
        parts = cut_at_host_steps(graph)
        return [(part, None if part.graph.has_host_step else self._program_of(part)) for part in parts]

    def _program_of(self, part: Part) -> "Program":
        weights = {Entry(self.graph.variables[i]) for i in self.weights}
        return Program(part.graph, [i for i, e in enumerate(part.inputs) if e in weights], tuned=self.tuned)


def _new_plan(
    graph: Graph, tuned: bool, types: tuple[tuple[Any, Any], ...], training: bool, _mode: bool
) -> Plan:
    return Plan(graph, [(shape, dtype.name) for shape, dtype in types], training, tuned)


def _precision(plan: Plan) -> Any:
    return jax.enable_x64(True) if plan.needs_64_bits else contextlib.nullcontext()

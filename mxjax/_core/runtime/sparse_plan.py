"""A graph with sparse values, run as its sparse steps with a dense program between each two."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, x64_scope
from mxjax._core.graph.cutting import Part, cut_around
from mxjax._core.graph.lowering import Result
from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.graph.storage import infer_storage
from mxjax._core.operator.registry import find
from mxjax._core.operator.sparse_forms import choose, warn_of_fallback
from mxjax._core.runtime.plan import Plan
from mxjax._core.runtime.sparse import Step
from mxjax._core.sparse.arrays import Sparse, storage_of

if TYPE_CHECKING:
    from mxjax._core.runtime.program import Program

Back = Callable[[Sequence[Any]], Sequence[Any]]
"""From a cotangent or None for each of a stage's outputs, to a gradient or None for each wanted input."""


class _DenseStage:
    def __init__(self, part: Part, program: "Program", training: bool) -> None:
        self.inputs, self.outputs, self.program, self.training = part.inputs, part.outputs, program, training

    def run(
        self, given: Sequence[Any], wanted: tuple[int, ...], key: Array | None
    ) -> tuple[Result, Back | None]:
        values = list(map(_dense, given))
        if not wanted:
            return self.program.run(values, training=self.training, key=key), None
        result, pullback = self.program.run_with_pullback(values, wanted, training=self.training, key=key)
        types = [(x.shape, x.dtype) for x in result.outputs]
        return result, lambda arrived: pullback(
            [np.zeros(*kind) if x is None else _dense(x) for x, kind in zip(arrived, types)]
        )


class _SparseStage:
    def __init__(self, node: Node, step: Step, stypes: Sequence[str]) -> None:
        self.inputs, self.outputs, self.node, self.step, self.stypes = (
            node.inputs,
            node.outputs,
            node,
            step,
            stypes,
        )

    def run(
        self, given: Sequence[Any], wanted: tuple[int, ...], key: Array | None
    ) -> tuple[Result, Back | None]:
        values = [_dense(x) if stype == "default" else x for x, stype in zip(given, self.stypes)]
        with self.node.error_context():
            output, *states = self.step.forward(values)

        def back(arrived: Sequence[Any]) -> Sequence[Any]:
            (cotangent,) = arrived
            if cotangent is None and self.step.operator.loss_head:
                cotangent = output
            found = {} if cotangent is None else self.step.backward(values, cotangent, wanted)
            return [found.get(i) for i in wanted]

        return Result([output], dict(zip(self.node.state_positions, states))), back if wanted else None


class SparsePlan:
    """A `Plan`, for one storage type of each variable. `program` makes the `Program` of a dense part."""

    def __init__(self, plan: Plan, stypes: Sequence[str], program: Callable[[Part], "Program"]) -> None:
        graph, self.variables = plan.graph, [Entry(node) for node in plan.variables]
        self.outputs = graph.outputs
        storage = infer_storage(graph, plan.types, dict(zip(plan.variables, stypes)))
        for node, inputs in storage.fallbacks.items():
            warn_of_fallback(node.op, inputs)
        self.stages: list[_DenseStage | _SparseStage] = []
        for part in cut_around(graph, storage.forms):
            node = part.outputs[0].node
            if node.operator and node in storage.forms:
                step = Step(node.operator, storage.forms[node], node.settings)
                self.stages.append(_SparseStage(node, step, [x.stype for x in storage.inputs[node]]))
            else:
                self.stages.append(_DenseStage(part, program(part), plan.training))

    def run(
        self, values: Sequence[Any], wrt: Collection[int], key: Array | None
    ) -> tuple[Result, Callable[[Sequence[Any]], list[Any]]]:
        """The result, and a function from the outputs' cotangents to the gradients of `wrt`.

        Cotangents may have any storage type. A gradient is sparse where its operators' rules make it so.
        """
        known = dict(zip(self.variables, values))
        position = {entry: i for i, entry in enumerate(self.variables)}
        needed = {self.variables[i] for i in wrt}
        updates: dict[int, Any] = {}
        tape = []
        for number, stage in enumerate(self.stages):
            wanted = tuple(i for i, entry in enumerate(stage.inputs) if entry in needed)
            own_key = None if key is None else jax.random.fold_in(key, number)
            (outputs, changed), back = stage.run([known[entry] for entry in stage.inputs], wanted, own_key)
            known.update(zip(stage.outputs, outputs))
            updates |= {
                position[stage.inputs[i]]: x for i, x in changed.items() if stage.inputs[i] in position
            }
            if back:
                needed.update(stage.outputs)
                tape.append((stage.outputs, back, [stage.inputs[i] for i in wanted]))

        def pullback(cotangents: Sequence[Any]) -> list[Any]:
            arrived: dict[Entry, Any] = {}

            def send(entries: Sequence[Entry], gradients: Sequence[Any]) -> None:
                for entry, gradient in zip(entries, gradients):
                    if gradient is not None:
                        arrived[entry] = _sum(arrived[entry], gradient) if entry in arrived else gradient

            send(self.outputs, cotangents)
            for outputs, back, inputs in reversed(tape):
                send(inputs, back([arrived.pop(entry, None) for entry in outputs]))
            found = [arrived.get(self.variables[i]) for i in wrt]
            return [_zeros_like(values[i]) if x is None else x for i, x in zip(wrt, found)]

        return Result([known[entry] for entry in self.outputs], updates), pullback


def _dense(value: Any) -> Any:
    if not isinstance(value, Sparse):
        return value
    with x64_scope(value.dtype):
        return value.todense()


def _zeros_like(value: Any) -> Any:
    with x64_scope(value.dtype):
        return value.zeros(value.shape, value.dtype) if isinstance(value, Sparse) else jnp.zeros_like(value)


def _sum(first: Any, second: Any) -> Any:
    alike = storage_of(first) == storage_of(second)
    if alike and (form := choose("elemwise_add", [first, second], {})):
        return Step(find("elemwise_add"), form, {}).forward([first, second])[0]
    with x64_scope(first.dtype):
        return jnp.add(_dense(first), _dense(second))

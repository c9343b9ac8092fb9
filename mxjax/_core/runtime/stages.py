"""Running a graph as a list of calls: node by node, or as programs between its host and sparse steps."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from mxjax._core.arrays import fold_in
from mxjax._core.errors import MXNetError, printable
from mxjax._core.graph.lowering import PREDICTS, Moving, settled
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.jax_compat import is_tracing
from mxjax._core.numpy_forms import RowUpdate
from mxjax._core.runtime import operators
from mxjax._core.runtime.devices import Device, to_host
from mxjax._core.runtime.executable import Called, Executable, Extras, Form, Needed, Pullback
from mxjax._core.runtime.gradients import sweep, zero_filled
from mxjax._core.scopes import loss_scale


class Stage(NamedTuple):
    executable: Executable
    call: Callable[..., Called]
    """One of its methods."""
    scalars: Extras
    draw: int | None
    """What to fold into the graph's key to get the stage's, if it needs one."""
    inputs: Sequence[Entry]
    outputs: Sequence[Entry]
    node: Node
    """Its last node."""


def node_stage(node: Node, training: bool, draw: int = 0, is_sparse: bool = False) -> Stage:
    assert node.operator
    training = training and PREDICTS not in node.attrs
    executable = operators.executable_for(node.operator, node.settings, node.attrs, training)
    call = executable.call_sparse if is_sparse else executable.call
    scalars, inputs = executable.scalars_of(node.settings), node.inputs
    return Stage(executable, call, scalars, draw if executable.draws else None, inputs, node.outputs, node)


def node_by_node(graph: Graph, training: bool) -> list[Stage]:
    """A stage for each node, with the keys that `lowering.evaluate` gives them."""
    stages, draws = [], 0
    for node in graph.nodes:
        if node.operator:
            stages.append(node_stage(node, training, draws))
            draws += node.operator.takes_key
    return stages


@dataclass(slots=True)
class _Ran:
    """A stage that the backward pass needs."""

    output_keys: Sequence[int]
    always: bool
    inputs: Sequence[int]
    needed: Needed
    pullback: Pullback
    changed: dict[int, Any]
    """By slot. All the stages of a pass share it."""

    def send_back(self, cotangents: list[Any]) -> Iterable[tuple[int, Any]]:
        changed = self.changed and {
            i: self.changed[x] for i, x in enumerate(self.inputs) if x in self.changed
        }
        gradients = self.pullback(cotangents, self.needed, changed)
        return [(slot, x) for slot, x, need in zip(self.inputs, gradients, self.needed) if need]


class Shortcut(NamedTuple):
    """A stage's NumPy form at one set of types. On small arrays, calling it directly saves half the time."""

    form: Form
    needed: Needed | None
    types: Sequence[Any]
    """Of the outputs."""


@dataclass(slots=True)
class _RanDirectly:
    """Like `_Ran`, for a shortcut. It sees no later writes."""

    output_keys: Sequence[int]
    inputs: Sequence[int]
    shortcut: Any
    pullback: Any
    always = False

    def send_back(self, cotangents: list[Any]) -> Iterable[tuple[int, Any]]:
        _, needed, types = self.shortcut
        if len(cotangents) > 1:
            cotangents = zero_filled(cotangents, types)
        return itertools.compress(zip(self.inputs, self.pullback(needed, *map(to_host, cotangents))), needed)


class Schedule:
    """Stages in order. Each value has a numbered slot, and the variables' come first."""

    def __init__(
        self, graph: Graph, variables: Sequence[Node], state: Sequence[int], stages: Sequence[Stage]
    ) -> None:
        self._graph, self._nodes, outputs = graph, variables, graph.outputs
        entries = (*map(Entry, variables), *(entry for stage in stages for entry in stage.outputs))
        slots = {entry: i for i, entry in enumerate(entries)}
        self._variables, self._size, self._state = len(variables), len(entries), state
        self._outputs = [slots[entry] for entry in outputs]
        self._steps = []
        live = {*range(len(variables)), *self._outputs}
        for stage in reversed(stages):
            inputs, made = [slots[entry] for entry in stage.inputs], [slots[entry] for entry in stage.outputs]
            self._steps.append((stage, inputs, made, {*inputs, *made} - live))
            live.update(inputs)
        self._steps.reverse()

    def run(
        self,
        key: Any,
        values: list[Any],
        device: Device,
        needed: Needed | None,
        mode: str | None,
        shortcuts: list[Shortcut | None] | None = None,
    ) -> Called:
        """What `Executable.call` gives.

        A run on NumPy values, with its floating-point warnings off, may keep `shortcuts` for the next one on
        the same types. They start as an empty list.
        """
        known = values + [None] * (self._size - self._variables)
        has_gradient = [*(needed or [False] * self._variables), *[False] * (self._size - self._variables)]
        updates: dict[Any, Any] = {}
        changed: dict[int, Any] = {}
        ran: list[Any] = []
        found: list[Shortcut | None] | None = [] if shortcuts == [] else None
        scale, shows_names = loss_scale.value, Executable.annotates or is_tracing()
        for step, shortcut in zip(self._steps, shortcuts or itertools.repeat(None)):
            (executable, call, extras, draw, _, _, node), inputs, outputs, finished = step
            given = [known[slot] for slot in inputs]
            if draw is not None:
                extras = (*extras, fold_in(key, draw))
            if shortcut:
                results, pullback = shortcut.form(extras, given)
                for slot, value in zip(outputs, results):
                    known[slot], has_gradient[slot] = value, shortcut.needed is not None
                if shortcut.needed:
                    ran.append(_RanDirectly(outputs, inputs, shortcut, pullback))
                for slot in finished:
                    known[slot] = None
                continue
            for at in executable.state:  # a layer that is applied twice updates its state twice
                given[at] = updates.get(inputs[at], given[at])
            wanted = needed and tuple([has_gradient[slot] for slot in inputs])
            wanted = wanted if wanted and True in wanted else None
            is_operator = isinstance(executable, operators.OperatorExecutable)
            if scale is not None and is_operator and executable.always:
                call = functools.partial(_with_loss_scale, call, scale, node.settings.get("out_grad"))
            if shows_names and is_operator:
                call = functools.partial(_under_name, call, node)
            try:
                results, pullback = call(extras, given, device, wanted, (), mode)
            except MXNetError:
                if not is_operator:
                    raise
                with node.error_context():
                    raise
            if found is not None:
                found.append(_shortcut(executable, extras, given, results, wanted))
                if not all(type(x) is np.ndarray for x in results[: executable.count]):  # XLA had to step in
                    found = None
            if mode is None:  # keep XLA's copies of the variables
                for slot, value in zip(inputs, given):
                    if slot < self._variables and slot not in updates:
                        values[slot] = known[slot] = value
            if RowUpdate in map(type, results):
                results = [x.applied() if type(x) is RowUpdate else x for x in results]
            for slot, value in zip(outputs, results):
                known[slot] = value
            for at, value in zip(executable.state, results[executable.count :]):
                if value is not None and inputs[at] < self._variables:
                    if not isinstance(value, Moving):
                        updates[inputs[at]] = value
                    elif wanted or needed is None:
                        updates[inputs[at], node] = value
            if wanted:
                ran.append(_Ran(outputs, executable.always, inputs, wanted, pullback, changed))
                for slot in outputs:
                    has_gradient[slot] = True
            for slot in finished:
                known[slot] = None
        if found and shortcuts is not None:
            shortcuts[:] = found
        updates = settled(
            updates, known, self._order(needed) if needed and self._graph.shared_writers else None
        )
        results = [*(known[slot] for slot in self._outputs), *map(updates.get, self._state)]

        def pull_back(cotangents: Sequence[Any], needed: Needed, written: Mapping[int, Any]) -> list[Any]:
            changed.clear()
            changed.update({slot: x for slot, x in written.items() if slot not in self._state})
            arrived = sweep(
                ran, zip(self._outputs, cotangents), lambda a, b: operators.add(a, b, device, mode)
            )
            return [arrived.get(slot) if need else None for slot, need in enumerate(needed)]

        return results, None if needed is None else pull_back

    def _order(self, needed: Needed) -> list[Node]:
        return self._graph.backward_order({node for node, need in zip(self._nodes, needed) if need})


def _shortcut(
    executable: Executable,
    extras: Extras,
    values: Sequence[Any],
    results: Sequence[Any],
    needed: Needed | None,
) -> Shortcut | None:
    form = executable.plain_form(extras, values, results, needed)
    floats = needed and tuple([need and x.dtype.kind == "f" for need, x in zip(needed, values)])
    return form and Shortcut(form, floats, [(x.shape, x.dtype) for x in results] if len(results) > 1 else ())


def _under_name(call: Callable[..., Called], node: Node, *arguments: Any) -> Called:
    """The call of a node that runs by itself, with its name in the lowered program or the profile."""
    name = printable(node.name)
    with jax.named_scope(name) if is_tracing() else jax.profiler.TraceAnnotation(name, graph_node=1):
        return call(*arguments)


def _with_loss_scale(call: Callable[..., Called], scale: Any, is_weighted: Any, *arguments: Any) -> Called:
    """The call of a loss under AMP. Operators' executables are shared, and so must know of no scale."""
    device, factor = arguments[2], getattr(scale, "value", scale)
    with loss_scale(None):
        results, pullback = call(*arguments)

    def scaled(*cotangents: Any) -> list[Any]:
        with loss_scale(None):
            gradients = pullback(*cotangents)
        return [x if x is None or is_weighted else operators.scaled(x, factor, device) for x in gradients]

    return results, scaled

"""A block's graph as one compiled call on arrays, and as one node on the tape."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mxjax.base import check
from mxjax.context import Context
from mxjax.errors import listed
from mxjax.frontend import hooks
from mxjax.gluon.parameter import Parameter
from mxjax.graph.inference import infer_dtypes
from mxjax.graph.nodes import Graph
from mxjax.graph.program import Program, Result
from mxjax.ndarray import NDArray, tape
from mxjax.ndarray.handle import wrap
from mxjax.ndarray.kernel import Kernel
from mxjax.ndarray.placement import exact, place
from mxjax.ndarray.seeds import as_key, next_key_data
from mxjax.operator import Lifetime

OperatorHook = tuple[Callable[[bytes, bytes, NDArray], Any], bool]
"""A callback for the outputs of each operator, and whether it gets the inputs too."""


class CompiledGraph:
    """Runs a graph whose variables are the named inputs and parameters. Each call reads the weights anew."""

    def __init__(
        self, graph: Graph, inputs: Sequence[str], params: Mapping[str, Parameter], hook: OperatorHook | None
    ) -> None:
        names = [node.name for node in graph.variables]
        unknown = [name for name in names if name not in inputs and name not in params]
        check(
            not unknown,
            f"Unknown input to HybridBlock: {listed(unknown)}. A block in a list needs register_child",
        )
        self.graph, self._hook = graph, hook
        self._sources = [inputs.index(name) if name in inputs else params[name] for name in names]
        self.params = [source for source in self._sources if isinstance(source, Parameter)]
        watched = [entry for node in graph.nodes for entry in node.outputs] if hook else ()
        self._program = Program(
            Graph((*graph.outputs, *watched)) if hook else graph,
            [i for i, source in enumerate(self._sources) if isinstance(source, Parameter)],
        )
        writers = {i: graph.auxiliary.get(node) for i, node in enumerate(graph.variables)}
        self._momenta = {
            i: writer.settings.get("momentum", 0)
            for i, writer in writers.items()
            if writer and writer.operator and writer.operator.state_in_backward
        }
        """Of the moving statistics, which change in `backward`, by the variable's position."""
        self._kernels = [
            Kernel(
                functools.partial(_pure, self._program, len(graph.outputs), [*self._momenta], training),
                widens=functools.partial(_widens, graph),
                host=graph.has_host_step,
            )
            for training in (False, True)
        ]

    def __call__(self, args: Sequence[NDArray], ctx: Context) -> list[NDArray]:
        arrays = [args[source] if isinstance(source, int) else source.data(ctx) for source in self._sources]
        if not self.graph.has_host_step:
            return self._run(arrays, ctx)
        states = [x for x, node in zip(arrays, self.graph.variables) if node in self.graph.auxiliary]
        with Lifetime(ctx, states).running():
            return self._run(arrays, ctx)

    def _run(self, arrays: list[NDArray], ctx: Context) -> list[NDArray]:
        graph, training = self.graph, tape.mode.training
        values = [array._storage.read() for array in arrays]
        key = as_key(next_key_data(ctx)) if graph.takes_key else None
        wanted = [i for i, array in enumerate(arrays) if _has_gradient(array)] if tape.mode.recording else []
        if wanted:
            with hooks.scaled_heads(graph):
                result, pull = self._program.run_with_pullback(values, wanted, training=training, key=key)
        else:
            result = self._program.run(values, training=training, key=key)
        found = result.outputs
        if graph.has_host_step or not arrays:  # otherwise they are on the inputs' device
            found = [place(value, ctx) for value in found]
        outputs = [wrap(value, ctx) for value in found[: len(graph.outputs)]]
        for i, value in result.updates.items():
            if i not in self._momenta:
                arrays[i]._store(value)
        if self._hook:
            self._report(*self._hook, found, ctx)
        if not wanted:
            return outputs
        unused = [wrap(value, ctx).zeros_like().asjax() for value in found[len(outputs) :]]
        updates = result.updates

        def pullback(cotangents: list[NDArray]) -> list[Any]:
            gradients: list[Any] = [None] * len(arrays)
            for i, value in zip(wanted, pull([*(x._storage.read() for x in cotangents), *unused])):
                gradients[i] = wrap(value, ctx)
            if tape.mode.training:
                self._move_statistics(states, values, updates)
            return gradients

        states = {i: arrays[i] for i in self._momenta if i in updates}
        tape.record(
            arrays,
            outputs,
            pullback,
            kernel=self._kernels[training],
            extras=key,
            differentiable=True,  # a second derivative goes through the kernel, so nothing need be copied
            state=tuple(self._momenta),
            always=bool(states),
            describe=lambda _: graph,
        )
        return outputs

    def _move_statistics(
        self, states: Mapping[int, NDArray], before: Sequence[Any], updates: Mapping[int, Any]
    ) -> None:
        for i, array in states.items():
            value, now = updates[i], array._storage.read()
            if now is not before[i]:  # another pass has moved it since, and this one goes on from there
                with exact(now.dtype):
                    value = value + self._momenta[i] * (now - before[i])
            array._store(value)

    def _report(
        self, callback: Callable[..., Any], with_inputs: bool, outputs: Sequence[Any], ctx: Context
    ) -> None:
        values = dict(zip(self._program.graph.outputs, outputs))
        for node in self.graph.nodes:
            inputs = zip(node.input_names, node.inputs) if with_inputs else ()
            for name, entry in (*inputs, *zip(node.output_names, node.outputs)) if node.operator else ():
                callback(f"{node.name}_{name}".encode(), node.op.encode(), wrap(values[entry], ctx))


def _has_gradient(array: NDArray) -> bool:
    entry = tape.live_entry(array)
    return entry is not None and not isinstance(entry.node, tape.Constant)


def _pure(
    program: Program, count: int, states: Sequence[int], training: bool, key: Any, *values: Any
) -> tuple[Any, ...]:
    result: Result = program.apply(values, training=training, key=key)
    return (*result.outputs[:count], *(result.updates.get(i, values[i]) for i in states))


def _widens(graph: Graph, dtypes: Sequence[Any]) -> bool:
    found = infer_dtypes(graph, {node: x.name for node, x in zip(graph.variables, dtypes)}, "float32")
    return any(dtype.endswith("64") for dtype in found.values())

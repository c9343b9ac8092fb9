"""`CachedOp`: a symbol that is called on arrays, as one compiled program and one step of the tape."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import jax

from mxjax._core.arrays import Shape, x64_scope
from mxjax._core.eager import tape, views
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.kernel import Kernel, require_fit
from mxjax._core.eager.placement import place
from mxjax._core.eager.seeds import next_key
from mxjax._core.errors import MXNetError, require
from mxjax._core.frontend import hooks
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.attributes import Attribute
from mxjax._core.runtime.program import Program
from mxjax.base import _as_list
from mxjax.context import Context, current_context
from mxjax.ndarray.calls import as_input
from mxjax.ndarray.ndarray import NDArray

__all__ = ["CachedOp"]

# They tune MXNet's memory planning and scheduling, which XLA does by itself.
_HINTS = (
    "static_alloc",
    "static_shape",
    "inline_limit",
    "forward_bulk_size",
    "backward_bulk_size",
    "data_indices",
)
_PARAM_INDICES = Attribute.from_annotation("param_indices", Shape, ())


class CachedOp:
    """Call it with one array for each of `sym.list_inputs()`.

    The flag `param_indices` gives the positions of the inputs that seldom change.
    """

    def __init__(self, sym: Any, flags: Iterable[tuple[str, Any]] = ()) -> None:
        given = dict(flags)
        weights = _PARAM_INDICES.parse(given.pop("param_indices", ()))
        require(set(given) <= set(_HINTS), f"CachedOp: unknown flags {sorted(set(given) - set(_HINTS))}")
        self._graph = graph = sym.handle
        self._program = Program(graph, weights)
        calls = [node for node in graph.nodes if node.operator]
        self._draws = {} if any(node.operator.takes_key for node in calls) else {False: False, True: False}
        """By training mode, once a call has shown it: whether the graph needs a key."""
        writers = [graph.auxiliary.get(variable) for variable in graph.variables]
        self._momenta = {
            i: writer.settings.get("momentum", 0)
            for i, writer in enumerate(writers)
            if writer and writer.operator.state_in_backward
        }
        """Of the moving statistics, which change in `backward`, by the variable's position."""
        host = any(node.operator.is_host_step(node.settings) for node in calls)
        self._kernels = [
            Kernel(functools.partial(_outputs, self._program, training), widens=lambda _: True, host=host)
            for training in (False, True)
        ]

    def __call__(self, *args: NDArray, out: Any = None) -> Any:
        count, training = len(self._graph.variables), tape.mode.training
        require(len(args) == count, f"CachedOp: the symbol has {count} inputs, but got {len(args)}")
        inputs = [as_input(array, "CachedOp") for array in args]
        if self._draws.get(training) is None:
            try:
                outputs = self._run(inputs, None)
            except MXNetError:  # if it was not for want of a key, the same error comes again
                outputs = self._run(inputs, next_key(_context(inputs)))
                self._draws[training] = True
            self._draws.setdefault(training, False)
        else:
            outputs = self._run(inputs, next_key(_context(inputs)) if self._draws[training] else None)
        if out is None:
            return outputs[0] if len(outputs) == 1 else outputs
        targets = _as_list(out)
        require(
            len(targets) == len(outputs), f"CachedOp: has {len(outputs)} outputs, but out has {len(targets)}"
        )
        for output, target in zip(outputs, targets):
            require_fit(output._storage, target._storage)
            output.copyto(target)
        return out

    def _run(self, inputs: Sequence[NDArray], key: jax.Array | None) -> list[NDArray]:
        ctx, training, program = _context(inputs), tape.mode.training, self._program
        values = [views.value_in(array, ctx) for array in inputs]
        entries = list(map(tape.live_entry, inputs)) if tape.mode.recording else []
        wrt = [i for i, entry in enumerate(entries) if entry and not isinstance(entry.node, tape.Constant)]
        if wrt:
            with hooks.scaled_heads(self._graph):
                result, back = program.run_with_pullback(values, wrt, training=training, key=key)
        else:
            result = (program.apply if is_tracing() else program.run)(values, training=training, key=key)
        outputs = [wrap(value if inputs else place(value, ctx), ctx) for value in result.outputs]
        moving = {}
        for i, value in result.updates.items():
            if i in self._momenta:
                moving[i] = inputs[i].detach(), values[i], value
            else:
                inputs[i]._store(value)
        if not wrt:
            return outputs

        def pullback(cotangents: list[NDArray]) -> list[Any]:
            gradients: list[Any] = [None] * len(values)
            for i, value in zip(wrt, back([cotangent.asjax() for cotangent in cotangents])):
                gradients[i] = wrap(value, ctx)
            for i, change in moving.items() if tape.mode.training else ():
                _move(self._momenta[i], *change)
            return gradients

        kernel = self._kernels[training]
        tape.record(
            inputs,
            outputs,
            pullback,
            kernel=kernel,
            extras=key,
            differentiable=True,  # a second derivative goes through the kernel, so nothing need be copied
            always=bool(moving),
            describe=lambda _: self._graph,
            takes_sparse=any(x._is_sparse for x in outputs),
        )
        return outputs


def _context(inputs: Sequence[NDArray]) -> Context:
    return inputs[0].context if inputs else current_context()


def _outputs(program: Program, training: bool, key: jax.Array | None, *values: Any) -> Sequence[Any]:
    return tuple(program.apply(values, training=training, key=key).outputs)


def _move(momentum: float, statistic: NDArray, before: Any, after: Any) -> None:
    """Write a moving statistic. If another pass has moved it since `before`, go on from there."""
    if (now := statistic.asjax()) is not before:
        with x64_scope(now.dtype):
            after = after + momentum * (now - before)
    statistic._store(after)

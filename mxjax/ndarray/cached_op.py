"""`CachedOp`: a symbol that is called on arrays, as one step of the tape."""

import contextlib
from collections.abc import Iterable
from typing import Any

from mxjax._core import scopes
from mxjax._core.arrays import Shape
from mxjax._core.eager import execution, tape
from mxjax._core.eager.seeds import next_key_data
from mxjax._core.errors import require
from mxjax._core.frontend import autocast
from mxjax._core.operator.attributes import Attribute
from mxjax._core.runtime.executable import require_fit
from mxjax._core.runtime.program import Program
from mxjax.base import _as_list
from mxjax.context import current_context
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
_AS_IT_IS = contextlib.nullcontext()
_PARAM_INDICES = Attribute.from_annotation("param_indices", Shape, ())


class CachedOp:
    """Call it with one array for each of `sym.list_inputs()`.

    The flag `param_indices` gives the positions of the inputs that seldom change.
    """

    def __init__(self, sym: Any, flags: Iterable[tuple[str, Any]] = ()) -> None:
        given = dict(flags)
        weights = _PARAM_INDICES.parse(given.pop("param_indices", ()))
        require(set(given) <= set(_HINTS), f"CachedOp: unknown flags {sorted(set(given) - set(_HINTS))}")
        self._program = Program(sym.handle, weights)
        self._gives_numpy = sym._is_numpy

    def __call__(self, *args: NDArray, out: Any = None) -> Any:
        graph, executable = self._program.graph, self._program.in_mode(tape.mode.training)
        count = len(graph.variables)
        require(len(args) == count, f"CachedOp: the symbol has {count} inputs, but got {len(args)}")
        inputs = [x if isinstance(x, NDArray) else as_input(x, "CachedOp") for x in args]
        ctx = inputs[0].context if inputs else current_context()
        call = executable, (next_key_data(ctx) if executable.draws else None,), inputs, ctx, (), lambda: graph
        with ctx if executable.host else _AS_IT_IS:  # a custom operator runs in the current context
            if autocast.loss_scaler and executable.always and tape.mode.recording:
                with scopes.loss_scale(float(autocast.loss_scaler.loss_scale)):  # XLA compiles for each scale
                    outputs = execution.apply(*call)
            else:
                outputs = execution.apply(*call)
        if self._gives_numpy:
            outputs = [x if x._is_sparse else x.as_np_ndarray() for x in outputs]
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

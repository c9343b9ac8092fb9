"""Gradients of `nd` code, from a tape that is recorded as the code runs. Each thread has its own modes."""

import functools
from collections.abc import Sequence
from typing import Any

from mxjax._core.eager import backward as _backward
from mxjax._core.eager import functional, tape
from mxjax._core.eager.tape import Scope as _RecordingStateScope
from mxjax._core.eager.tape_graph import recorded_graph
from mxjax._core.errors import require
from mxjax._core.jax_compat import is_tracing
from mxjax.base import BadTypeError, _as_list
from mxjax.ndarray.ndarray import NDArray
from mxjax.symbol import Symbol

__all__ = [
    "record",
    "pause",
    "train_mode",
    "predict_mode",
    "is_recording",
    "is_training",
    "set_recording",
    "set_training",
    "mark_variables",
    "backward",
    "grad",
    "get_symbol",
    "Function",
    "NDArray",  # programs written for MXNet get it from `import *`
]

Arrays = NDArray | Sequence[NDArray]


def record(train_mode: bool = True) -> _RecordingStateScope:
    """A scope in which calls are recorded, by default in training mode."""
    return _RecordingStateScope(True, train_mode)


def pause(train_mode: bool = False) -> _RecordingStateScope:
    """A scope in which nothing is recorded, by default in predict mode."""
    return _RecordingStateScope(False, train_mode)


def train_mode() -> _RecordingStateScope:
    """A scope in which dropout is active and BatchNorm uses batch statistics, recording or not."""
    return _RecordingStateScope(None, True)


def predict_mode() -> _RecordingStateScope:
    """A scope in which operators behave as in inference, recording or not."""
    return _RecordingStateScope(None, False)


def is_recording() -> bool:
    """Whether this thread is recording."""
    return tape.mode.recording


def is_training() -> bool:
    """Whether this thread is in training mode."""
    return tape.mode.training


def set_recording(is_recording: bool) -> bool:
    """Switch recording on or off, and return the state before."""
    previous, tape.mode.recording = tape.mode.recording, bool(is_recording)
    return previous


def set_training(train_mode: bool) -> bool:
    """Switch training mode on or off, and return the state before."""
    previous, tape.mode.training = tape.mode.training, bool(train_mode)
    return previous


def mark_variables(variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write") -> None:
    """Like `attach_grad`, with the gradients going into arrays of the caller's."""
    arrays, grads = _as_list(variables), _as_list(gradients)
    requests = [grad_reqs] * len(arrays) if isinstance(grad_reqs, str) else grad_reqs
    require(
        len(arrays) == len(grads) == len(requests),
        f"there are {len(arrays)} variables, {len(grads)} gradients and {len(requests)} requests",
    )
    for array, gradient, request in zip(arrays, grads, requests):
        tape.mark_variable(array, gradient.detach(), request)


def backward(
    heads: Arrays, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Compute the gradients of `heads` into the `grad` of each variable that they depend on.

    A missing head gradient is all ones. Unless `retain_graph`, the recorded calls are freed.
    """
    _backward.backward(heads, head_grads, retain_graph, train_mode)


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """The gradients of `heads` with respect to `variables`, as a list. No `grad` changes.

    With `create_graph` they are recorded, and so can be differentiated in turn, to any order.
    `retain_graph` defaults to `create_graph`.
    """
    retain = create_graph if retain_graph is None else retain_graph
    return _backward.gradients(heads, variables, head_grads, retain, create_graph, train_mode)


def get_symbol(x: NDArray) -> Symbol:
    """The recorded computation of `x`, as a symbol.

    Arrays with a gradient become the variables `var0`, `var1`, ..., and other inputs `null0`, ....
    """
    return Symbol(recorded_graph(x))


class Function:
    """A function with a gradient of your own: define `forward` and `backward`, and call an instance once."""

    saved_tensors: tuple[Any, ...] = ()
    _used = False

    def forward(self, *inputs: Any) -> Any:
        """Compute an array or a sequence of arrays. Nothing is recorded meanwhile."""
        raise NotImplementedError

    def backward(self, *output_grads: Any) -> Any:
        """From a gradient for each output, compute one for each input."""
        raise NotImplementedError

    def save_for_backward(self, *args: Any) -> None:
        """Keep values for `backward`, as `saved_tensors`."""
        self.saved_tensors = args

    def __call__(self, *inputs: NDArray) -> Any:
        require(not self._used, "a Function keeps the state of one call; make a new instance for each")
        self._used = True
        with _RecordingStateScope(False, None):
            result = self.forward(*inputs)
        if not is_recording():
            return result
        if not all(isinstance(array, NDArray) for array in (*inputs, *_as_list(result))):
            raise BadTypeError(f"{type(self).__name__}.forward must take and return only NDArrays")
        outputs = [array.detach() for array in _as_list(result)]  # it may have returned an input
        kinds = [type(output) for output in outputs]

        def backward(function: Function, cotangents: list[NDArray]) -> Any:
            given = [x.as_np_ndarray() if kind._is_numpy else x for x, kind in zip(cotangents, kinds)]
            return _as_list(function.backward(*given))

        if functional.current.run and is_tracing():
            outputs = functional.with_gradient(self, inputs, outputs, backward)
        else:
            tape.record(inputs, outputs, functools.partial(backward, self))
        if isinstance(result, NDArray):
            return outputs[0]
        return outputs if isinstance(result, list) else tuple(outputs)

"""The first form of `autograd`, in which one switch both records and chooses training mode."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from mxjax import autograd
from mxjax.autograd import mark_variables
from mxjax.base import _as_list, check
from mxjax.ndarray import NDArray

__all__ = [
    "TrainingStateScope",
    "backward",
    "compute_gradient",
    "grad",
    "grad_and_loss",
    "mark_variables",
    "set_is_training",
    "test_section",
    "train_section",
]


def set_is_training(is_train: bool) -> bool:
    """Switch both recording and training mode, and return whether it was recording before."""
    autograd.set_training(is_train)
    return autograd.set_recording(is_train)


class TrainingStateScope(autograd._RecordingStateScope):
    """A scope in which recording and training mode are both `enter_state`."""

    def __init__(self, enter_state: bool) -> None:
        super().__init__(enter_state, enter_state)


def train_section() -> TrainingStateScope:
    """A scope like `autograd.record()`."""
    return TrainingStateScope(True)


def test_section() -> TrainingStateScope:
    """A scope like `autograd.pause()`."""
    return TrainingStateScope(False)


def backward(outputs: Sequence[NDArray], out_grads: Any = None, retain_graph: bool = False) -> None:
    """Write the gradients of `outputs` into the marked variables' arrays."""
    autograd.backward(outputs, out_grads, retain_graph)


def compute_gradient(outputs: Sequence[NDArray]) -> None:
    """`backward`, with head gradients of one."""
    backward(outputs)


def grad_and_loss(func: Callable[..., Any], argnum: int | Sequence[int] | None = None) -> Callable[..., Any]:
    """A function that gives a list of gradients, for the arguments `argnum` or all, and `func`'s result."""

    @functools.wraps(func)
    def differentiated(*args: Any) -> tuple[list[NDArray], Any]:
        variables = list(args) if argnum is None else [args[i] for i in _as_list(argnum)]
        check(all(isinstance(x, NDArray) for x in variables), "only an NDArray can have a gradient")
        gradients = [x.zeros_like() for x in variables]
        mark_variables(variables, gradients)
        with train_section():
            outputs = func(*args)
        backward(_as_list(outputs))
        return gradients, outputs

    return differentiated


def grad(func: Callable[..., Any], argnum: int | Sequence[int] | None = None) -> Callable[..., Any]:
    """`grad_and_loss`, for the gradients alone."""
    both = grad_and_loss(func, argnum)
    return functools.wraps(func)(lambda *args: both(*args)[0])

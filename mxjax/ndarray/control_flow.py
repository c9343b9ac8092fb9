"""`foreach`, `while_loop` and `cond` on NDArrays, as plain Python loops that autograd records."""

from collections.abc import Callable
from typing import Any

from mxjax._core.errors import require
from mxjax._core.frontend.nesting import flatten, spread
from mxjax.ndarray import op
from mxjax.ndarray.creation import zeros
from mxjax.ndarray.ndarray import NDArray

__all__ = ["cond", "foreach", "while_loop"]


def foreach(body: Callable[..., Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Run `outputs, states = body(row, states)` on each row of `data`.

    Returns the outputs stacked on axis 0, and the last states. Each may be an array or nested lists of them.
    """
    arrays, nest_rows = flatten(data, NDArray, "data")
    flatten(init_states, NDArray, "init_states")
    lengths = {len(array) for array in arrays}
    require(len(lengths) == 1, f"foreach needs data of one length, not {sorted(lengths)}")
    steps, states = [], init_states
    for i in range(len(arrays[0])):
        outputs, states = body(nest_rows([array[i] for array in arrays]), states)
        steps.append(outputs)
    return _stacked(steps, len(steps)), states


def while_loop(
    cond: Callable[..., Any], func: Callable[..., Any], loop_vars: Any, max_iterations: int | None = None
) -> tuple[Any, Any]:
    """Run `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)`, at most `max_iterations` times.

    Returns the outputs stacked into `max_iterations` rows, zero past the last step, and the last
    `loop_vars`. If no step runs, the outputs are an empty list.
    """
    if max_iterations is None:
        raise ValueError("while_loop needs max_iterations")
    limit = int(max_iterations.asscalar() if isinstance(max_iterations, NDArray) else max_iterations)
    variables, nest = flatten(loop_vars, NDArray, "loop_vars")
    if not variables:
        raise ValueError("while_loop needs at least one loop variable")
    steps: list[Any] = []
    while len(steps) < limit and spread(cond, nest(variables)):
        outputs, updated = spread(func, nest(variables))
        steps.append(outputs)
        updated = flatten(updated, NDArray, "func's loop_vars")[0]
        if len(updated) != len(variables):
            raise ValueError(f"func takes {len(variables)} loop variables, but returns {len(updated)}")
        variables = updated
    return _stacked(steps, limit), nest(variables)


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """The result of `then_func()` if the one item of `pred` is not zero, and otherwise of `else_func()`."""
    return then_func() if pred else else_func()


def _stacked(steps: list[Any], rows: int) -> Any:
    if not steps:
        return []
    flat, nests = zip(*(flatten(step, NDArray, "a step's outputs") for step in steps))
    if len({tuple(x.shape for x in step) for step in flat}) > 1:
        raise ValueError("every step must give as many outputs, of the same shapes")
    stacks = [op.stack(*column) for column in zip(*flat)]
    if rows > len(steps):
        stacks = [
            op.concat(x, zeros((rows - len(x), *x.shape[1:]), x.context, x.dtype), dim=0) for x in stacks
        ]
    return nests[-1](stacks)

"""The backward pass over the tape."""

import warnings
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from mxjax._core.eager import execution, tape
from mxjax._core.eager.cells import apart
from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.placement import filled, moved
from mxjax._core.eager.tape import Call, Constant, Entry, Variable
from mxjax._core.errors import MXNetError, require
from mxjax._core.graph.orders import backward_order, depth_first
from mxjax._core.runtime.executable import Needed
from mxjax._core.runtime.gradients import sweep
from mxjax.base import BadTypeError, _as_list
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


def backward(heads: Any, head_grads: Any, retain_graph: bool, train_mode: bool) -> None:
    """Write or add to the gradient of each variable that `heads` depend on."""
    found = _propagate(heads, head_grads, None, retain_graph, False, train_mode)
    with tape.Scope(False, None):
        for variable, gradient in found.items():
            grad = variable.grad
            if gradient is not None and gradient._is_sparse and gradient.stype != grad.stype:
                gradient = gradient.tostype("default")
            if variable.request == "write" and gradient is not None and _is_alike(gradient, grad):
                grad._store(gradient._storage.read())  # as below, at a fraction of the cost
            elif variable.request == "write":
                grad[:] = (grad.zeros_like() if grad._is_sparse else 0) if gradient is None else gradient
            elif gradient is not None:
                grad += gradient
            variable.fresh = True


def _is_alike(first: "NDArray", second: "NDArray") -> bool:
    one, other = first._storage, second._storage
    return (type(first), first._ctx, one.shape, one.dtype) == (
        type(second),
        second._ctx,
        other.shape,
        other.dtype,
    )


def gradients(
    heads: Any, arrays: Any, head_grads: Any, retain_graph: bool, create_graph: bool, train_mode: bool
) -> list["NDArray"]:
    """The gradients of `heads` with respect to `arrays`, as new arrays."""
    arrays, variables = _arrays(arrays, "variables"), []
    for position, array in enumerate(arrays):
        node = array._entry and array._entry.node
        if not isinstance(node, Variable) or node.request == "null":
            raise MXNetError(
                f"variable {position} has no gradient: call attach_grad() on it before recording"
            )
        variables.append(node)
    found = _propagate(heads, head_grads, variables, retain_graph, create_graph, train_mode)
    results = [found[variable] for variable in variables]
    with tape.Scope(create_graph, None):
        return [_filled_like(x, 0) if result is None else result.copy() for x, result in zip(arrays, results)]


def _arrays(given: Any, name: str) -> list["NDArray"]:
    arrays = list(_as_list(given))
    if not arrays or not all(isinstance(array, Handle) for array in arrays):
        raise BadTypeError(f"{name} must be an NDArray or a list of them, not {given!r:.60}")
    return arrays


def _zeros(shape: Any, dtype: Any, ctx: Context) -> "NDArray":
    return wrap(filled(shape, dtype, 0, ctx), ctx)


def _filled_like(array: "NDArray", number: int) -> "NDArray":
    return wrap(filled(array.shape, array._storage.dtype, number, array._ctx), array._ctx)


def _seeds(heads: Any, head_grads: Any) -> list[tuple[Entry, "NDArray"]]:
    heads = _arrays(heads, "heads")
    given = [None] * len(heads) if head_grads is None else _as_list(head_grads)
    require(len(given) == len(heads), f"there are {len(heads)} heads, but {len(given)} head gradients")
    seeds = []
    for head, gradient in zip(heads, given):
        entry = tape.live_entry(head)
        if entry is None:
            raise MXNetError(
                "cannot differentiate an array that is not on the tape. Compute it inside autograd.record() "
                "from an array with attach_grad(); to go backward twice, first pass retain_graph=True"
            )
        (gradient,) = [_filled_like(head, 1)] if gradient is None else _arrays(gradient, "head_grads")
        if gradient.size != head.size:
            misfit = (
                f"the head is {head._storage.dtype}{list(head.shape)}, "
                f"but its gradient is {gradient._storage.dtype}{list(gradient.shape)}"
            )
            require(
                isinstance(entry.node, Call) and entry.node.always and len(entry.node.outputs) == 1, misfit
            )
            warnings.warn(f"{misfit}; a loss head needs none, so it is unused", stacklevel=2)
            gradient = _filled_like(head, 1)
        gradient = gradient.as_nd_ndarray()
        gradient = gradient if gradient.shape == head.shape else gradient.reshape(head.shape)
        seeds.append((entry, gradient.astype(head.dtype, copy=False).as_in_context(head._ctx)))
    return seeds


def _propagate(
    heads: Any,
    head_grads: Any,
    wanted: Sequence[Variable] | None,
    retain_graph: bool,
    create_graph: bool,
    train_mode: bool,
) -> dict[Variable, "NDArray | None"]:
    """The gradient of each `wanted` variable, or of each that is reached. None stands for zeros."""
    with tape.Scope(create_graph, train_mode):
        seeds = _seeds(heads, head_grads)
        calls, leaves = tape.reachable([entry for entry, _ in seeds])
        variables = _variables(leaves, wanted)
        needed: set[Any] = set(variables)
        for call in calls:
            if any(x._entry and x._entry.node in needed for x in call.inputs):
                needed.add(call)
        steps = [_Step(call, needed, retain_graph) for call in calls if call in needed]
        moves = (
            _in_moving_order([call for call in calls if call in needed], seeds, needed) if train_mode else []
        )
        arrived = sweep(steps, [(entry[:2], gradient) for entry, gradient in seeds], _sum)
    for move in moves:
        move.write()
    for call in () if retain_graph else calls:
        call.release()
    for leaf in leaves:
        if isinstance(leaf, Constant) and not retain_graph:
            leaf.released = True
    return {variable: arrived.get((variable, 0)) for variable in variables}


def _in_moving_order(calls: Sequence[Any], seeds: Sequence[Any], needed: Collection[Any]) -> list[tape.Move]:
    """The changes of moving statistics that these calls hold, in the order in which MXNet makes them."""

    def moves_of(nodes: Sequence[Any]) -> list[tape.Move]:
        return [move for node in nodes if getattr(node, "forward", None) for move in node.forward.moves]

    def inputs(node: Any) -> list[Any]:
        return [array._entry for array in getattr(node, "inputs", ())]

    moves = moves_of(calls)
    if len({move.storage for move in moves}) == len(moves):
        return moves
    nodes = depth_first(
        [entry.node for entry, _ in seeds], lambda node: [entry.node for entry in inputs(node)]
    )
    return moves_of(backward_order(nodes, inputs, {node for node in needed if isinstance(node, Variable)}))


class _Step:
    """A recorded call, as `sweep` sees it."""

    __slots__ = ("_call", "_needed", "_retain", "always", "output_keys")

    def __init__(self, call: Call, needed: Collection[Any], retain: bool) -> None:
        self._call, self._needed, self._retain, self.always = call, needed, retain, call.always
        self.output_keys = [(call, i) for i in range(len(call.outputs))]

    def send_back(self, cotangents: list[Any]) -> list[tuple[Any, "NDArray"]]:
        call = self._call
        inputs: Sequence[Any] = call.inputs
        wants = tuple([x._entry.node in self._needed for x in inputs])
        results = (_through_executable if call.forward else _through_pullback)(call, cotangents, wants)
        if not self._retain:  # at once, so that memory shrinks as the pass goes on
            call.release()
        return [
            (array._entry[:2], result.as_in_context(array._ctx))
            for array, want, result in zip(inputs, wants, results)
            if want and result is not None
        ]


def _sum(first: "NDArray", second: "NDArray") -> "NDArray":
    return first + second if first.stype == second.stype else _dense(first) + _dense(second)


def _dense(gradient: Any) -> Any:
    return gradient.tostype("default") if gradient is not None and gradient._is_sparse else gradient


def _variables(leaves: Collection[Any], wanted: Sequence[Variable] | None) -> Sequence[Variable]:
    if wanted is None:
        wanted = [leaf for leaf in leaves if isinstance(leaf, Variable) and leaf.request != "null"]
        require(
            wanted,
            "no input of this computation needs a gradient. Call attach_grad() before recording; "
            "if an earlier backward pass has freed part of the graph, give that one retain_graph=True",
        )
    reached = set(leaves)
    for position, variable in enumerate(wanted):
        require(variable in reached, f"the heads do not depend on variable {position}")
    return wanted


def _through_executable(call: Call, cotangents: list[Any], wants: Needed) -> Sequence["NDArray | None"]:
    forward = call.forward
    assert forward
    ctx, create_graph = forward.ctx, tape.mode.recording
    if create_graph and not forward.executable.has_effects and not any(x._is_sparse for x in call.inputs):
        cotangents = list(map(_dense, _filled(call, cotangents) if call.always else cotangents))
        gradient = forward.executable.gradient(wants, tuple([x is not None for x in cotangents]))
        arrays = [*call.inputs, *(x for x in cotangents if x is not None)]
        results = execution.apply(gradient, forward.extras, arrays, ctx)
    else:
        values = [x if x is None else moved(x._storage.read(), x._ctx, ctx) for x in cotangents]
        found = forward.gradients(values, wants)
        results = [wrap(apart(x), ctx) if want and x is not None else None for x, want in zip(found, wants)]
        if create_graph:
            _record_as_final(call, cotangents, results)
    return results


def _filled(call: Call, cotangents: Sequence[Any]) -> list[Any]:
    return [_zeros(*output) if x is None and output else x for x, output in zip(cotangents, call.outputs)]


def _record_as_final(call: Call, cotangents: Sequence[Any], results: Sequence[Any]) -> None:
    given = [x for x in cotangents if x is not None]
    tape.record([*call.inputs, *given], results, _no_second_derivative, always=False)


def _through_pullback(call: Call, cotangents: list[Any], wants: Needed) -> Sequence["NDArray | None"]:
    cotangents = _filled(call, cotangents if call.takes_sparse else list(map(_dense, cotangents)))
    assert call.pullback
    if call.differentiable:
        return call.pullback(cotangents)
    with tape.Scope(False, None):
        # Copies, as a user's pullback may write into what it gets and keep what it returns.
        given = call.pullback([x.copy() for x in cotangents])
        require(len(given) == len(wants), f"backward returned {len(given)} gradients for {len(wants)} inputs")
        results = [_checked(x, array) if want else None for x, array, want in zip(given, call.inputs, wants)]
    _record_as_final(call, cotangents, results)
    return results


def _checked(gradient: Any, array: "NDArray") -> "NDArray | None":
    if gradient is None:
        return None
    gradient = wrap(gradient) if not isinstance(gradient, Handle) else gradient
    gradient = gradient.as_nd_ndarray()
    if gradient.shape != array.shape:
        raise MXNetError(
            f"backward returned a gradient of shape {gradient.shape} for an input of {array.shape}"
        )
    return gradient.astype(array.dtype)


def _no_second_derivative(cotangents: object) -> NoReturn:
    raise MXNetError(
        "a custom backward function, or the gradient of a sparse call, cannot be differentiated again"
    )

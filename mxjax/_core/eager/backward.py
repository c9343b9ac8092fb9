"""The backward pass over the tape."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from mxjax._core.eager import execution, tape
from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.placement import filled
from mxjax._core.eager.tape import Call, Constant, Entry, Variable
from mxjax._core.errors import MXNetError, require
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
            raise MXNetError(
                f"the head is {head._storage.dtype}{list(head.shape)}, "
                f"but its gradient is {gradient._storage.dtype}{list(gradient.shape)}"
            )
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
    arrived: dict[tuple[Any, int], NDArray] = {}

    def send(entry: Entry, gradient: "NDArray") -> None:
        earlier = arrived.get(entry[:2])
        arrived[entry[:2]] = gradient if earlier is None else _sum(earlier, gradient)

    with tape.Scope(create_graph, train_mode):
        seeds = _seeds(heads, head_grads)
        calls, leaves = tape.reachable([entry for entry, _ in seeds])
        variables = _variables(leaves, wanted)
        needed: set[Any] = set(variables)
        for call in calls:
            if any(x._entry and x._entry.node in needed for x in call.inputs):
                needed.add(call)
        for entry, gradient in seeds:
            send(entry, gradient)
        for call in reversed(calls):
            cotangents = [arrived.pop((call, i), None) for i in range(len(call.outputs))]
            if call in needed and (call.always or any(x is not None for x in cotangents)):
                wants = tuple([x._entry is not None and x._entry.node in needed for x in call.inputs])
                for array, want, result in zip(call.inputs, wants, _step(call, cotangents, wants)):
                    if want and array._entry and result is not None:
                        send(array._entry, result.as_in_context(array._ctx))
            if not retain_graph:
                call.release()
    for leaf in leaves:
        if isinstance(leaf, Constant) and not retain_graph:
            leaf.released = True
    return {variable: arrived.get((variable, 0)) for variable in variables}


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


def _step(call: Call, cotangents: list[Any], wants: tuple[bool, ...]) -> Sequence["NDArray | None"]:
    """One call's gradients with respect to its inputs."""
    create_graph = tape.mode.recording
    by_kernel = call.kernel is not None and (call.pullback is None or create_graph)
    if by_kernel or not call.takes_sparse:
        cotangents = list(map(_dense, cotangents))
    if call.always or not by_kernel:
        cotangents = [
            _zeros(*output) if x is None and output else x for x, output in zip(cotangents, call.outputs)
        ]
    if call.kernel and by_kernel:
        kernel = call.kernel.gradient(wants, tuple([x is not None for x in cotangents]))
        results = execution.apply(
            kernel, call.extras, [*call.inputs, *(x for x in cotangents if x is not None)]
        )
        if tape.mode.training:
            for position, state in zip(call.state, results[len(wants) :]):
                call.inputs[position]._store(state.asjax())
        return results
    assert call.pullback
    if call.differentiable:
        return call.pullback(cotangents)
    with tape.Scope(False, None):
        # Copies, as a user's pullback may write into what it gets and keep what it returns.
        given = call.pullback([x.copy() for x in cotangents])
        require(len(given) == len(wants), f"backward returned {len(given)} gradients for {len(wants)} inputs")
        results = [_checked(x, array) if want else None for x, array, want in zip(given, call.inputs, wants)]
    tape.record([*call.inputs, *cotangents], results, _no_second_derivative, always=False)
    return results


def _checked(gradient: Any, array: "NDArray") -> "NDArray | None":
    if gradient is None:
        return None
    gradient = wrap(gradient) if not isinstance(gradient, Handle) else gradient
    if gradient.shape != array.shape:
        raise MXNetError(
            f"backward returned a gradient of shape {gradient.shape} for an input of {array.shape}"
        )
    return gradient.astype(array.dtype)


def _no_second_derivative(cotangents: object) -> NoReturn:
    raise MXNetError("a custom backward function cannot be differentiated again")

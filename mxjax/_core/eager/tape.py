"""The autograd tape. An array that takes part holds an `Entry`, which leads back to its inputs."""

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from mxjax._core.eager.cells import Storage
from mxjax._core.eager.handle import new_handle
from mxjax._core.eager.placement import moved
from mxjax._core.errors import MXNetError
from mxjax._core.graph.lowering import Moving
from mxjax._core.graph.nodes import Graph
from mxjax._core.runtime import executable as runtime
from mxjax._core.runtime.devices import beside, is_on_one_cpu, to_host
from mxjax._core.runtime.executable import Executable, Extras, Needed
from mxjax._core.scopes import numpy_shapes
from mxjax.base import BadValueError
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


class _Mode(threading.local):
    recording = False
    training = False


mode = _Mode()


class Scope:
    """Sets this thread's modes for a `with` block. None leaves a mode as it is."""

    def __init__(self, is_record: bool | None, train_mode: bool | None) -> None:
        self._modes = {"recording": is_record, "training": train_mode}
        self._outer: list[dict[str, bool]] = []

    def __enter__(self) -> None:
        changes = {name: bool(value) for name, value in self._modes.items() if value is not None}
        self._outer.append({name: getattr(mode, name) for name in changes})
        vars(mode).update(changes)

    def __exit__(self, *exception: object) -> None:
        vars(mode).update(self._outer.pop())


Pullback = Callable[[list["NDArray"]], Sequence[Any]]
Steps = Sequence[tuple[str, Mapping[str, Any]]]
"""Operators with their attributes. The first takes a call's inputs, and each other the result before it."""


@dataclass(eq=False, slots=True, repr=False)
class Variable:
    """An array that was marked for a gradient."""

    grad: "NDArray"
    request: str
    fresh: bool = False
    """A backward pass has written `grad` since a trainer last cleared this."""
    released = False

    @property
    def has_gradient(self) -> bool:
        return self.request != "null"


@dataclass(eq=False, slots=True, repr=False)
class Constant:
    """An array that a recorded call has read, and that has no gradient."""

    released: bool = False
    has_gradient = False


class Move(NamedTuple):
    """A change of a moving statistic, which waits for the backward pass."""

    storage: Storage
    version: int
    before: Any
    new: Moving

    def write(self) -> None:
        """If another pass has moved the statistic in the meantime, go on from there."""
        value = self.new.value
        if self.storage.version != self.version:
            parts = value, self.storage.read(), self.before
            value, now, before = map(to_host, parts) if all(map(is_on_one_cpu, parts)) else parts
            with beside(value):
                value = Moving(value, self.new.decay).starting_from(now, before)
        self.storage.write(value)


def as_moves(moves: Sequence[tuple["NDArray", Moving]]) -> list[Move]:
    return [Move(x._storage, x._storage.version, x._storage.read(), new) for x, new in moves]


class Forward:
    """A call of an executable that has run, with what its backward pass needs."""

    __slots__ = ("_numpy_shapes", "_pullback", "_sources", "ctx", "executable", "extras", "moves")

    def __init__(
        self,
        executable: Executable,
        extras: Extras,
        inputs: Sequence["NDArray"],
        ctx: Context,
        pullback: runtime.Pullback,
        moves: Sequence[tuple["NDArray", Moving]] = (),
    ) -> None:
        self.executable, self.extras, self.ctx, self._pullback = executable, extras, ctx, pullback
        self._numpy_shapes = numpy_shapes.value
        self._sources = [(x._storage, x._storage.version, x._ctx) for x in inputs]
        self.moves = as_moves(moves)

    def gradients(self, cotangents: Sequence[Any], needed: Needed) -> Sequence[Any]:
        """From values to values. As in MXNet, it sees what was written to the inputs in the meantime."""
        changed = {
            i: moved(storage.read(), ctx, self.ctx)
            for i, (storage, version, ctx) in enumerate(self._sources)
            if storage.version != version
        }
        if numpy_shapes.value == self._numpy_shapes:
            return self._pullback(cotangents, needed, changed)
        with numpy_shapes(self._numpy_shapes):  # a gradient may run the forward pass again
            return self._pullback(cotangents, needed, changed)


@dataclass(eq=False, slots=True, repr=False)
class Call:
    """A recorded call; `record` describes the fields."""

    order: int
    inputs: Sequence["NDArray"]
    outputs: Sequence[Any]
    """The shape, dtype and context of each."""
    pullback: Pullback | None
    forward: Forward | None
    differentiable: bool
    always: bool
    describe: Callable[[], Steps | Graph] | None
    takes_sparse: bool
    has_gradient: bool
    """Some variable behind it wants a gradient."""
    released: bool = False

    def release(self) -> None:
        """Drop all that the backward pass needed."""
        self.inputs, self.pullback, self.forward, self.describe, self.released = (), None, None, None, True


class Entry(NamedTuple):
    """Where on the tape an array came from: one output of a node."""

    node: Variable | Constant | Call
    output: int
    version: int
    """The array's version when the entry was made."""


_order = itertools.count()


def live_entry(array: "NDArray") -> Entry | None:
    """An array's entry, unless a backward pass has released it, or it marks a constant since replaced."""
    entry = array._entry
    if entry is None or isinstance(entry.node, Variable):
        return entry
    stale = isinstance(entry.node, Constant) and entry.version != array._storage.version
    return None if stale or entry.node.released else entry


def will_record(inputs: Sequence["NDArray"]) -> bool:
    """Whether a call on these inputs belongs on the tape."""
    return mode.recording and any(map(live_entry, inputs))


def needing_gradients(inputs: Sequence["NDArray"]) -> Needed | None:
    """For each input, whether a gradient may be asked for. None if for none."""
    entries = [array._entry for array in inputs]
    needed = tuple([x is not None and x.node.has_gradient and not x.node.released for x in entries])
    return needed if True in needed else None


def require_writable(target: "NDArray", inputs: Sequence["NDArray"] = ()) -> None:
    """Raise unless the result of a call on `inputs` may be written into `target`."""
    if not target.writable:
        raise BadValueError("this NDArray is read-only")
    if mode.recording and (
        live_entry(target) or (will_record(inputs) and any(x._storage is target._storage for x in inputs))
    ):
        raise MXNetError(
            "Inplace operations (+=, -=, x[:]=, etc) are not supported when recording with autograd, "
            "as the gradient needs the old value. Make a new array (x = x + y), or use autograd.pause()"
        )


def record(
    inputs: Sequence["NDArray"],
    outputs: Sequence["NDArray | None"],
    pullback: Pullback | None = None,
    *,
    forward: Forward | None = None,
    differentiable: bool = False,
    always: bool = True,
    describe: Callable[[], Steps | Graph] | None = None,
    takes_sparse: bool = False,
) -> None:
    """Put a call on the tape, if `will_record(inputs)`. `outputs` are new arrays, and get entries.

    A call of an executable gives its `forward`. Any other gives a `pullback`, which takes one NDArray for
    each output, zeros where no gradient arrives, and dense unless it `takes_sparse` ones. It returns an
    NDArray or None for each input. It runs with recording paused, in the training mode that `backward` was
    given, and under `retain_graph` more than once. Unless it is `differentiable`, being made of `nd`
    calls, a second derivative raises.

    Unless `always`, the call is skipped when no gradient arrives. `describe()` gives the call to
    `get_symbol`, as operators or as a graph with one variable for each input.
    """
    if not will_record(inputs):
        return
    kept, has_gradient = [], False
    for array in inputs:
        if entry := live_entry(array):
            has_gradient = has_gradient or entry.node.has_gradient
        else:
            array._entry = Entry(Constant(), 0, array._storage.version)
        # A handle of the tape's own sees later writes, as in MXNet, but not a later `attach_grad`.
        kept.append(new_handle(type(array), array._storage, array._ctx, array._entry))
    types = [None if x is None else (x._storage.shape, x._storage.dtype, x._ctx) for x in outputs]
    call = Call(
        next(_order),
        kept,
        types,
        pullback,
        forward,
        differentiable,
        always,
        describe,
        takes_sparse,
        has_gradient,
    )
    for position, output in enumerate(outputs):
        if output is not None:
            output._entry = Entry(call, position, output._storage.version)


def mark_variable(array: "NDArray", grad: "NDArray", request: str) -> None:
    """Make `array` a leaf of the tape, whose gradient goes to `grad`."""
    if request not in ("write", "add", "null"):
        raise MXNetError(f"grad_req must be 'write', 'add' or 'null', not {request!r}")
    if grad.shape != array.shape:
        raise MXNetError(f"the gradient has shape {grad.shape}, but its array has {array.shape}")
    array._entry = Entry(Variable(grad.as_nd_ndarray(), request), 0, array._storage.version)


def reachable(heads: Sequence[Entry]) -> tuple[list[Call], list[Variable | Constant]]:
    """The live calls behind `heads`, earliest first, and the leaves."""
    seen: dict[Any, None] = {}
    stack = [entry.node for entry in heads]
    while stack:
        node = stack.pop()
        if node not in seen:
            seen[node] = None
            if isinstance(node, Call):
                stack.extend(array._entry.node for array in node.inputs if array._entry)
    calls = [node for node in seen if isinstance(node, Call) and not node.released]
    return sorted(calls, key=lambda call: call.order), [node for node in seen if not isinstance(node, Call)]

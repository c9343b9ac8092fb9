"""Calling an executable on arrays: gathering their values, delivering the results, and recording."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax._core.eager import functional, tape
from mxjax._core.eager.cells import IN_PLACE, apart, write_rows
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import moved, stored_as
from mxjax._core.errors import require
from mxjax._core.graph.lowering import Moving
from mxjax._core.numpy_forms import RowUpdate
from mxjax._core.runtime.compiling import Uninterrupted
from mxjax._core.runtime.executable import Called, Donation, Executable, Extras, Needed, require_fit
from mxjax._core.sparse.arrays import Sparse
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


def apply(
    executable: Executable,
    extras: Extras,
    inputs: Sequence["NDArray"],
    ctx: Context,
    targets: Sequence["NDArray"] = (),
    describe: Any = None,
    call: Callable[..., Called] | None = None,
) -> Sequence[Any]:
    """The outputs of a call, as new arrays or in `targets`, recorded if need be.

    `call` is a method of the executable to use in place of its `call`.
    """
    is_recorded = tape.mode.recording and tape.will_record(inputs)
    needed = tape.needing_gradients(inputs) if is_recorded else None
    values, forward = run(executable, extras, inputs, ctx, needed, targets, call)
    outputs: Sequence[Any] = targets or [x if x is None else wrap(x, ctx) for x in values]
    if is_recorded:
        always = executable.always or bool(forward and forward.moves)
        tape.record(inputs, outputs, forward=forward, always=always, describe=describe)
    elif functional.current.run and not (targets or tape.mode.recording):
        return list(map(functional.detached, outputs))
    return outputs


def run(
    executable: Executable,
    extras: Extras,
    inputs: Sequence["NDArray"],
    ctx: Context,
    needed: Needed | None = None,
    targets: Sequence["NDArray"] = (),
    call: Callable[..., Called] | None = None,
) -> tuple[Sequence[Any], tape.Forward | None]:
    """The outputs' values, unless they go into `targets`, and with `needed` what the backward pass needs.

    New state is written, except for moving statistics. Nothing is recorded.
    """
    if not (targets or executable.state or call):
        results, pullback = _call(executable, executable.call, extras, inputs, ctx, needed, ())
        return list(map(apart, results)), tape.Forward(
            executable, extras, inputs, ctx, pullback
        ) if needed else None
    call, count = call or executable.call, executable.count
    require(len(targets) in (0, count), f"has {count} outputs, but out has {len(targets)} arrays")
    into = dict(enumerate(targets))
    into |= {count + i: inputs[at] for i, at in enumerate(executable.state) if at < len(inputs)}
    keeps = executable.keeps_inputs or executable.host
    if needed or keeps or executable.defers_state or not _reusable(inputs, ctx, into):
        results, pullback = _call(executable, call, extras, inputs, ctx, needed, ())
    else:
        with IN_PLACE, Uninterrupted():
            for array in inputs:  # a view among them may take a target's buffer, as may another thread
                array._storage.borrow()
            donate = _reusable(inputs, ctx, into)
            results, pullback = _call(executable, call, extras, inputs, ctx, None, donate)
            for _, position in donate:  # first, as their old values are gone
                if type(results[position]) is not RowUpdate:
                    into.pop(position)._store(results[position], fresh=True)
    if RowUpdate in map(type, results):
        results = _without_bases(results, into, [inputs[at] for at in (0, *executable.state)])
    moves = _deliver(results, ctx, into, not keeps)
    if moves and tape.mode.recording and (function := functional.current.run):
        function.moves += tape.as_moves(moves)
    forward = tape.Forward(executable, extras, inputs, ctx, pullback, moves) if needed else None
    return () if targets else list(map(apart, results[:count])), forward


def _call(
    executable: Executable,
    call: Callable[..., Called],
    extras: Extras,
    inputs: Sequence["NDArray"],
    ctx: Context,
    needed: Needed | None,
    donate: Donation,
) -> Called:
    keeps, values = executable.keeps_inputs or executable.host, []
    for array in inputs:
        value = array._storage.read() if keeps else array._storage.borrow()
        values.append(value if array._ctx is ctx else _local(value, array._ctx, ctx, executable))
    given = values.copy()
    called = call(extras, values, ctx, needed, donate)
    if keeps or type(called[0][0]) is not np.ndarray:
        for array, old, new in zip(inputs, given, values):
            if old is not new and array._ctx == ctx:
                array._storage.adopt(old, new)
    return called


def _local(value: Any, source: Context, ctx: Context, executable: Executable) -> Any:
    """A value for a call in another context. MXNet lets only CPU contexts mix, except in a graph.

    As in JAX, a `jax.Array` that is not committed to its device goes where it is needed.
    """
    if source == ctx:
        return value
    require(
        (source._is_cpu and ctx._is_cpu) or executable.moves_inputs or not getattr(value, "committed", True),
        f"the arrays are on {ctx} and {source}; move one with as_in_context",
    )
    return moved(value, source, ctx)


def _reusable(inputs: Sequence["NDArray"], ctx: Context, targets: Mapping[int, "NDArray"]) -> Donation:
    """The (input, result) pairs in which the result may take over the input's buffer."""
    free = {x._storage: i for i, x in targets.items() if x._storage.can_donate() and x._ctx == ctx}
    if not free:
        return ()
    storages = [x._storage for x in inputs]
    return tuple((i, free[s]) for i, s in enumerate(storages) if s in free and storages.count(s) == 1)


def _without_bases(
    results: Sequence[Any], targets: Mapping[int, Any], bases: Sequence["NDArray"]
) -> list[Any]:
    """Updates of rows that may be written in place, as they no longer refer to the old values."""
    settled = list(results)
    for i, (result, base) in enumerate(zip(results, bases)):
        if type(result) is RowUpdate:
            is_in_place = i in targets and targets[i]._storage is base._storage
            settled[i] = result._replace(base=None) if is_in_place else result.applied()
    return settled


def _deliver(
    results: Sequence[Any], ctx: Context, targets: Mapping[int, "NDArray"], fresh: bool
) -> list[Any]:
    """Write results into arrays. Returns the moving statistics, each with its array."""
    writes, moves = [], []
    for position, target in targets.items():
        result = results[position] if position < len(results) else None
        if type(result) is Moving:
            moves.append((target, result))
        elif result is not None:
            if type(result) is not RowUpdate:
                require_fit(result, target._storage)
            writes.append((target, result))
    for target, result in writes:
        if type(result) is RowUpdate:
            write_rows(target._storage, result)
        elif isinstance(result, Sparse):
            target._store(stored_as(result, target.stype, target._ctx), fresh=fresh and target._is_sparse)
        else:
            result = apart(result) if target._ctx is ctx else moved(apart(result), ctx, target._ctx)
            target._store(result, fresh=fresh)
    return moves

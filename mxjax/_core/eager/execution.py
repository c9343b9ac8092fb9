"""Running a kernel on arrays: gathering their values, and delivering the results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mxjax._core.eager import tape
from mxjax._core.eager.cells import DONATION
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.kernel import Kernel, require_fit
from mxjax._core.eager.placement import place
from mxjax._core.errors import require
from mxjax._core.jax_compat import is_tracing
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


def _local(value: Any, source: Context, ctx: Context) -> Any:
    """An input's value for a call in another context. MXNet lets only CPU contexts mix."""
    if source.jax_device is ctx.jax_device:
        return value
    require(
        "gpu" not in (source.device_type, ctx.device_type),
        f"the arrays are on {ctx} and {source}; move one with as_in_context",
    )
    return place(value, ctx)


def run(
    kernel: Kernel, extras: Any, inputs: Sequence["NDArray"], ctx: Context, reuse: tuple[Any, ...] = ()
) -> Sequence[Any]:
    """A kernel's results in `ctx`. Nothing is recorded."""
    if is_tracing():
        return kernel.trace(extras, [x._storage.read() for x in inputs])
    values = []
    for array in inputs:
        value = array._storage.read() if kernel.host else array._storage.borrow()
        values.append(value if array._ctx is ctx else _local(value, array._ctx, ctx))
    results = kernel.run(extras, values, reuse)
    return [x if x is None else place(x, ctx) for x in results] if kernel.host else results


def apply(kernel: Kernel, extras: Any, inputs: Sequence["NDArray"], describe: Any = None) -> list[Any]:
    """A kernel's results as new arrays in the first input's context, recorded if need be."""
    ctx = inputs[0]._ctx
    outputs = [x if x is None else wrap(x, ctx) for x in run(kernel, extras, inputs, ctx)]
    if tape.mode.recording:
        tape.record(inputs, outputs, kernel=kernel, extras=extras, always=False, describe=describe)
    return outputs


def run_into(
    kernel: Kernel, extras: Any, inputs: Sequence["NDArray"], ctx: Context, targets: dict[int, "NDArray"]
) -> Sequence[Any]:
    """Run a kernel, and write each result whose position is in `targets` into that array.

    The caller must drop those results: their buffers are the targets' own from now on.
    """
    reuse = () if kernel.host else _reusable(inputs, ctx, targets)
    if not reuse:
        return _deliver(run(kernel, extras, inputs, ctx), ctx, targets, not kernel.host)
    with DONATION:
        for array in inputs:  # a view among them may take a target's buffer, as may another thread
            array._storage.borrow()
        reuse = _reusable(inputs, ctx, targets)
        results = run(kernel, extras, inputs, ctx, reuse)
        others = dict(targets)
        for _, position in reuse:  # first, as their old values are gone
            others.pop(position)._storage.write(results[position], fresh=True)
        return _deliver(results, ctx, others, True)


def _reusable(
    inputs: Sequence["NDArray"], ctx: Context, targets: dict[int, "NDArray"]
) -> tuple[tuple[int, int], ...]:
    """The (input, result) pairs in which the result may take over the input's buffer."""
    free = {x._storage: i for i, x in targets.items() if x._storage.can_donate() and x._ctx == ctx}
    if not free:
        return ()
    storages = [x._storage for x in inputs]
    return tuple((i, free[s]) for i, s in enumerate(storages) if s in free and storages.count(s) == 1)


def _deliver(
    results: Sequence[Any], ctx: Context, targets: dict[int, "NDArray"], fresh: bool
) -> Sequence[Any]:
    pairs = [(results[position], target) for position, target in targets.items() if position < len(results)]
    for result, target in pairs:
        require_fit(result, target._storage)
    for result, target in pairs:
        target._store(result if target._ctx is ctx else _local(result, ctx, target._ctx), fresh=fresh)
    return results

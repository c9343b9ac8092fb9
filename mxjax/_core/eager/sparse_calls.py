"""The eager call of an operator that has a sparse input, result or gradient."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax

from mxjax._core.arrays import x64_scope
from mxjax._core.eager import tape
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.kernel import require_fit
from mxjax._core.eager.placement import place
from mxjax._core.eager.plans import Plan
from mxjax._core.errors import require
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.sparse_forms import choose, warn_of_fallback
from mxjax._core.runtime.sparse import Step
from mxjax._core.sparse.arrays import as_storage, storage_of
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


def run(
    plan: Plan,
    extras: Any,
    inputs: Sequence["NDArray"],
    ctx: Context,
    targets: Any,
    check_values: Callable[..., None],
    run_kernel: Callable[..., list["NDArray"]],
) -> list["NDArray"]:
    """The outputs of a call. The two functions are the halves of a call on dense arrays."""
    operator, settings = plan.operator, plan.settings_with(extras)
    form = choose(operator.name, inputs, settings)
    if not (form and form.run) and any(x._is_sparse for x in inputs):
        if not form:
            warn_of_fallback(operator.name, inputs)
        dense = [x.tostype("default") if x._is_sparse else x for x in inputs]
        outputs = run(plan, extras, dense, ctx, targets, check_values, run_kernel)
        for at in plan.state_now:
            if inputs[at]._is_sparse:
                inputs[at]._store(dense[at].asjax())
        return outputs
    if operator.check_values and not is_tracing():
        check_values(plan, extras, inputs)
    involved = plan.is_sparse or any(x._is_sparse for x in inputs)
    if not (involved and form and form.run) or (form.in_place and all(x is inputs[0] for x in targets or ())):
        return run_kernel(plan, extras, inputs, ctx, targets)  # which can write an update in place
    step = Step(operator, form, settings)
    output, *states = step.forward(_values(inputs, ctx))
    if targets is None:
        outputs = [wrap(on_device(output, ctx), ctx)]
    else:
        require(len(targets) == 1, f"has 1 output, but out has {len(targets)} arrays")
        require_fit(output, targets[0]._storage)
        outputs = targets
        outputs[0]._store(stored_as(output, outputs[0].stype, outputs[0]._ctx))
    for at, state in zip(plan.state_now, states):
        inputs[at]._store(state)
    if tape.will_record(inputs):
        _record(step, plan, extras, inputs, outputs)
    return outputs


def _values(arrays: Sequence["NDArray"], ctx: Context) -> list[Any]:
    values = [x._storage.read() if is_tracing() else x._storage.borrow() for x in arrays]
    return [
        value if x._ctx is ctx or x._ctx == ctx else place(value, ctx) for x, value in zip(arrays, values)
    ]


def _record(
    step: Step, plan: Plan, extras: Any, inputs: Sequence["NDArray"], outputs: Sequence["NDArray"]
) -> None:
    entries = map(tape.live_entry, inputs)
    wanted = tuple(
        i for i, entry in enumerate(entries) if entry and not isinstance(entry.node, tape.Constant)
    )
    kept, ctx = [x.detach() for x in inputs], inputs[0]._ctx

    def pullback(cotangents: list["NDArray"]) -> list[Any]:
        found = step.backward(_values(kept, ctx), _values(cotangents, ctx)[0], wanted)
        return [wrap(on_device(found[i], ctx), ctx) if i in found else None for i in range(len(kept))]

    all_dense = not any(x._is_sparse for x in (*inputs, *outputs))
    tape.record(
        inputs,
        outputs,
        pullback,
        kernel=plan.whole if all_dense else None,
        extras=(*extras, None),
        always=plan.operator.loss_head,
        describe=plan.describe,
        takes_sparse=True,
    )


def on_device(value: Any, ctx: Context) -> Any:
    """`value` on a context's device, if it was made on the host or from no input."""
    return value if is_tracing() or all(x.committed for x in jax.tree.leaves(value)) else place(value, ctx)


def stored_as(value: Any, stype: str, ctx: Context) -> Any:
    """A JAX value in a storage type, on a context's device."""
    if storage_of(value) != stype:
        with x64_scope(value.dtype):
            value = as_storage(value, stype)
    is_there = is_tracing() or all(x.committed and x.device is ctx.jax_device for x in jax.tree.leaves(value))
    return value if is_there else place(value, ctx)

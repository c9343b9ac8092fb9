"""Running update rules on arrays: one compiled program for all the dense weights of a context."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from mxjax._core.arrays import x64_scope
from mxjax._core.eager import tape
from mxjax._core.eager.cells import _WORTH_DONATING, DONATION, Storage
from mxjax._core.eager.placement import place
from mxjax._core.eager.seeds import next_key_data
from mxjax._core.errors import require
from mxjax._core.jax_compat import is_tracing
from mxjax._core.optimizers import rules
from mxjax._core.optimizers.recipes import Rule
from mxjax.context import Context
from mxjax.ndarray import NDArray
from mxjax.ndarray.calls import call
from mxjax.ops.updates.shared import on_master

Form = tuple[Rule, tuple[str, ...], int, bool]
"""What compilation sees of a step: the rule, its numbers' names, how many arrays change, any master copy."""


class Step(NamedTuple):
    """One weight's pending update. `master` is its float32 copy, under `multi_precision`."""

    rule: Rule
    numbers: dict[str, float]
    weight: NDArray
    grad: NDArray
    state: list[NDArray]
    master: NDArray | None

    @property
    def targets(self) -> list[NDArray]:
        return [self.weight, *self.state] if self.master is None else [self.weight, *self.state, self.master]


def run(steps: Sequence[Step], lazy: bool) -> None:
    """Update weights and states in place. If `lazy`, operators skip the rows that a gradient lacks."""
    dense: dict[Context, list[Step]] = {}
    for step in steps:
        if step.weight.stype == step.grad.stype == "default" and all(
            x.stype == "default" for x in step.state
        ):
            dense.setdefault(step.weight._ctx, []).append(step)
        else:
            _run_sparse(step, lazy)
    for ctx, group in dense.items():
        _run_dense(group, ctx)


def _run_sparse(step: Step, lazy: bool) -> None:
    recording, tape.mode.recording = tape.mode.recording, False
    try:
        weight = step.weight if step.master is None else step.master
        grad = step.grad if step.master is None else step.grad.astype("float32")
        if operator := getattr(step.rule, "operator", None):
            options = {"lazy_update": lazy} if "lazy_update" in operator.attributes else {}
            call(operator, [weight, grad, *step.state], step.numbers | options, weight)
        else:
            copies = [x.tostype("default") for x in (weight, *step.state)]
            dense = Step(step.rule, step.numbers, copies[0], grad.tostype("default"), copies[1:], None)
            _run_dense([dense], weight._ctx)
            for copy, array in zip(copies, (weight, *step.state)):
                copy.copyto(array)
        if step.master is not None:
            weight.astype(step.weight.dtype).copyto(step.weight)
    finally:
        tape.mode.recording = recording


def _run_dense(steps: Sequence[Step], ctx: Context) -> None:
    forms, storages, offsets, numbers = [], [], [], list[float]()
    for step in steps:
        targets = step.targets
        forms.append((step.rule, tuple(step.numbers), len(targets), step.master is not None))
        offsets.append(len(numbers))
        numbers += step.numbers.values()
        storages += [x._storage for x in targets]
    changing = set(storages)
    if len(steps) > 1 and len(changing) < len(storages):  # a weight is listed twice, so order matters
        for step in steps:
            _run_dense([step], ctx)
        return
    key = next_key_data(ctx) if any(form[0] is rules.langevin for form in forms) else None
    dtypes = {storage.dtype for storage in storages}
    table = np.array(numbers, "float64" if np.dtype("float64") in dtypes else "float32")
    with x64_scope(*dtypes), DONATION:
        tracing = is_tracing()
        sources = [step.grad.as_in_context(ctx)._storage for step in steps]
        grads = [x.read() if tracing or x in changing else x.borrow() for x in sources]
        values = [x.read() if tracing else x.borrow() for x in storages]
        large = tuple([not tracing and value.nbytes >= _WORTH_DONATING for value in values])
        donated = [_for_donation(x) for x in itertools.compress(storages, large)]
        kept = [value for value, is_large in zip(values, large) if not is_large]
        starts = offsets if tracing else _on_device(tuple(offsets), ctx)
        results = _program(tuple(forms), large)(donated, kept, grads, table, starts, key)
        for storage, result in zip(storages, results):
            storage.write(result, fresh=True)


def _for_donation(storage: Storage) -> jax.Array:
    """A buffer that nothing else holds. Copying the shared ones lets one program serve every step."""
    if storage.can_donate():
        return storage.borrow()
    value = storage.read()
    return jax.device_put(value, value.sharding, may_alias=False)


@functools.lru_cache(maxsize=64)
def _on_device(offsets: tuple[int, ...], ctx: Context) -> list[jax.Array]:
    """Where each step's numbers start. Were they constants, weights of one shape could not share kernels."""
    return [place(np.array(offset, "int32"), ctx) for offset in offsets]


@functools.lru_cache(maxsize=64)
def _program(forms: tuple[Form, ...], large: tuple[bool, ...]) -> Callable[..., list[jax.Array]]:
    def update(donated: Any, kept: Any, grads: Any, table: Any, starts: Any, key: Any) -> list[jax.Array]:
        sources = iter(kept), iter(donated)
        values = (next(sources[is_large]) for is_large in large)
        results = []
        for form, grad, start in zip(forms, grads, starts):
            _, names, count, _ = form
            numbers = jax.lax.dynamic_slice_in_dim(table, start, len(names))
            own_key = None if key is None else jax.random.fold_in(jax.random.wrap_key_data(key), start)
            results += _one_step(form, list(itertools.islice(values, count)), grad, numbers, own_key)
        return results

    return jax.jit(update, donate_argnums=0)


@functools.partial(jax.jit, static_argnums=0)  # weights of one shape are traced once
def _one_step(form: Form, arrays: list[jax.Array], grad: jax.Array, numbers: jax.Array, key: Any) -> Any:
    rule, names, _, has_master = form
    weight, *state = arrays
    require(
        (grad.shape, grad.dtype) == (weight.shape, weight.dtype),
        f"a weight is {weight.dtype}{list(weight.shape)}, but its gradient is {grad.dtype}{list(grad.shape)}",
    )
    if rule is rules.langevin:
        rule = functools.partial(rule, key=key)
    if has_master:
        rule = functools.partial(on_master, rule)
    results = jax.tree.leaves(rule(weight, grad, *state, **dict(zip(names, numbers))))
    for result, old in zip(results, arrays):
        require(
            (result.shape, result.dtype) == (old.shape, old.dtype),
            f"the optimizer's state, {old.dtype}{list(old.shape)}, does not fit "
            f"the weight, {weight.dtype}{list(weight.shape)}",
        )
    return results

"""Running update rules on arrays. All the dense weights of a context are one executable."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from mxjax._core.arrays import as_key, fold_in, x64_scope
from mxjax._core.cache import Cache
from mxjax._core.eager import tape
from mxjax._core.eager.cells import IN_PLACE, WORTH_DONATING
from mxjax._core.eager.seeds import next_key_data
from mxjax._core.errors import MXNetError, require
from mxjax._core.optimizers import rules
from mxjax._core.optimizers.recipes import Rule
from mxjax._core.runtime.compiling import Uninterrupted
from mxjax._core.runtime.devices import Device, is_on_host, to_device
from mxjax._core.runtime.executable import Called, Donation, Executable, Extras, Variant
from mxjax.context import Context
from mxjax.ndarray import NDArray
from mxjax.ndarray.calls import call
from mxjax.ops.updates.adaptive import group_adagrad_update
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
    forms, storages, numbers = [], [], list[float]()
    for step in steps:
        targets = step.targets
        forms.append((step.rule, tuple(step.numbers), len(targets), step.master is not None))
        numbers += step.numbers.values()
        storages += [x._storage for x in targets]
        for x in targets:
            if x._ctx is not ctx and x._ctx != ctx and not (x._ctx._is_cpu and ctx._is_cpu):
                raise MXNetError(f"a weight is on {ctx}, but the optimizer's state for it is on {x._ctx}")
    changing = set(storages)
    if len(steps) > 1 and len(changing) < len(storages):  # a weight is listed twice, so order matters
        for step in steps:
            _run_dense([step], ctx)
        return
    update = _updates.obtain((tuple(forms), ctx), _Update, forms, ctx)
    key = next_key_data(ctx) if update.draws else None
    table = np.array(numbers, "float64" if any(x.dtype == np.float64 for x in storages) else "float32")
    sources = [step.grad.as_in_context(ctx)._storage for step in steps]
    with IN_PLACE, Uninterrupted():
        grads = [x.read() if x in changing else x.borrow() for x in sources]
        values = [x.borrow() for x in storages]
        update.shared = [i for i, x in enumerate(storages) if not x.can_donate()]
        for storage, result in zip(storages, update.call((table, key), [*values, *grads], ctx)[0]):
            storage.write(result, fresh=True)


class _Update(Executable):
    """Takes the arrays that change, step by step, then the gradients. Its extras: the numbers, and a key."""

    gain = 2.0  # NumPy makes several passes over each result
    shared: Sequence[int] = ()
    """The values that something else may hold. The caller sets it under `IN_PLACE`."""

    def __init__(self, forms: Sequence[Form], ctx: Context) -> None:
        super().__init__("optimizer_update", self._update, form=self._weight_by_weight)
        self._forms, self._ctx = forms, ctx
        self._offsets = [0, *itertools.accumulate(len(form[1]) for form in forms)][:-1]
        self._starts: list[Any] = []
        self.count = sum(form[2] for form in forms)
        self.draws = any(form[0] is rules.langevin for form in forms)
        self.compile_time = Executable.compile_time + 40_000.0 * len(forms)

    def _steps(self, values: Sequence[Any]) -> list[tuple[Form, list[Any], Any]]:
        arrays = iter(values)
        pairs = zip(self._forms, values[self.count :])
        return [(form, list(itertools.islice(arrays, form[2])), grad) for form, grad in pairs]

    def _update(self, extras: Extras, *values: Any) -> list[Any]:
        table, key, *starts = extras
        results = []
        for (form, arrays, grad), start in zip(self._steps(values), starts or self._offsets):
            numbers = jax.lax.dynamic_slice_in_dim(table, start, len(form[1]))
            own_key = fold_in(as_key(key), start)
            results += _traced_once(form, arrays, grad, numbers, own_key)
        return results

    def _weight_by_weight(self, extras: Extras, values: Sequence[Any]) -> Called:
        table, key = extras
        results: list[Any] = []
        for (form, arrays, grad), start in zip(self._steps(values), self._offsets):
            given, shape = [*arrays, grad], grad.shape
            # Flat weights share one trace. This rule alone tells rows apart.
            is_flat = form[0] is not group_adagrad_update and all(x.shape == shape for x in arrays)
            own = table[start : start + len(form[1])], fold_in(key, start)
            step = _updates.obtain((form, table.dtype), _step_executable, form)
            found = step.call(
                own, [x.reshape(-1) for x in given] if is_flat else given, self._ctx, mode="interpreted"
            )[0]
            results += [x.reshape(shape) for x in found] if is_flat else found
        return results, None

    def _run_compiled(
        self, variant: Variant, extras: Extras, values: list[Any], device: Device, donate: Donation
    ) -> Sequence[Any]:
        """Large arrays are donated. Copying the shared ones first lets one program serve every step."""
        large = {i for i, x in enumerate(values[: self.count]) if x.size * x.dtype.itemsize >= WORTH_DONATING}
        for i in large.intersection(self.shared):
            value = to_device(values[i], device.jax_device) if is_on_host(values[i]) else values[i]
            with x64_scope(value.dtype):
                values[i] = jax.device_put(value, value.sharding, may_alias=False)
        # Were the offsets constants, weights of one shape could not share kernels.
        self._starts = self._starts or [
            to_device(np.array(x, "int32"), device.jax_device) for x in self._offsets
        ]
        donate = tuple([(i, i) for i in sorted(large)])
        return super()._run_compiled(variant, (*extras, *self._starts), values, device, donate)


_updates = Cache(64)


def _step_executable(form: Form) -> Executable:
    def step(extras: Extras, *values: Any) -> Any:
        return _one_step(form, list(values[:-1]), values[-1], extras[0], as_key(extras[1]))

    return Executable("optimizer_update", step)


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


_traced_once = jax.jit(_one_step, static_argnums=0)  # for all the weights of one shape

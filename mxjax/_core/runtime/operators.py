"""The executables of operators, dense and sparse. Eager calls and the nodes of graphs share them."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, as_key, convert_on_host
from mxjax._core.cache import Cache
from mxjax._core.errors import MXNetError
from mxjax._core.graph.inference import has_64_bits
from mxjax._core.graph.lowering import Moving
from mxjax._core.graph.nodes import Node
from mxjax._core.jax_compat import Tracer, is_tracing
from mxjax._core.numpy_forms import find_form, is_quickest_in_numpy
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator, find
from mxjax._core.operator.rules import is_complete
from mxjax._core.operator.sparse_forms import SparseForm
from mxjax._core.operator.sparse_gradients import pull_back
from mxjax._core.runtime.backends import without_float_warnings
from mxjax._core.runtime.devices import Device, beside, is_on_host, to_device, to_host
from mxjax._core.runtime.executable import Called, Executable, Extras, Form, Needed, Variant
from mxjax._core.runtime.gradients import zero_filled
from mxjax._core.sparse.arrays import Sparse, storage_of
from mxjax._core.sparse.base import MAX_LENGTH
from mxjax._core.sparse.indices import capacity_for

MAX_OPERATORS = 4096
_executables = Cache(MAX_OPERATORS)


def executable_for(
    operator: Operator, settings: Settings, given: Iterable[str], training: bool
) -> "OperatorExecutable":
    """The executable that all calls share which differ only in the `Scalar`s among the attributes `given`."""
    traced = tuple([name for name in given if name in operator.scalars and settings[name] is not None])
    static = {name: value for name, value in settings.items() if name not in traced}
    training = training and operator.takes_training
    key = (operator, training, traced, *static.items())
    if operator.vjp:  # not kept, as a user may register another class under the same name
        return _WithEffects(operator, settings, traced, training)
    if (found := _executables.get(key)) is None:
        example = {name: jax.tree.map(_untraced, settings[name]) for name in traced}
        kind = _WithStatistics if operator.state_in_backward else OperatorExecutable
        found = _executables.obtain(key, kind, operator, static | example, traced, training)
    return found


def _untraced(number: Any) -> Any:
    return 0.0 if isinstance(number, jax.Array) else number  # an executable outlives any trace


class OperatorExecutable(Executable):
    """Its extras are the values of the `traced` attributes, and then a key if it `draws`."""

    def __init__(
        self, operator: Operator, settings: Settings, traced: tuple[str, ...], training: bool
    ) -> None:
        super().__init__(operator.name, self._evaluate, self._has_wide_outputs)
        self.operator, self.settings, self.traced, self.training = operator, settings, traced, training
        self.count, self.state = len(operator.output_names(settings)), operator.state_positions(settings)
        self.draws = operator.needs_key(settings, training)
        self.always = operator.starts_gradient(settings)
        self.keeps_inputs = operator.reads_only_output(settings)
        if operator.loss_head and "label" in operator.declared_inputs:
            self.labels = [operator.declared_inputs.index("label")]
        self.host = operator.is_host_step(settings)
        self.casts, self.integer_gradients = operator.casts, operator.integer_gradients
        self.takes_indices = not set(operator.indices).isdisjoint(operator.declared_inputs)
        self.is_sparse = operator.is_sparse_by_itself(settings)
        self.gain = 0 if is_quickest_in_numpy(operator, is_sparse=False) else self.gain
        self._sparse: dict[SparseForm, _SparseExecutable] = {}

    def scalars_of(self, settings: Settings) -> Extras:
        return tuple(settings[name] for name in self.traced)

    def settings_with(self, extras: Extras) -> Settings:
        return {**self.settings, **dict(zip(self.traced, extras))}

    def call_sparse(self, extras: Extras, values: list[Any], device: Device, *options: Any) -> Called:
        """`call`, for values of any storage type."""
        choice = self.operator.choose_storage(values, self.settings_with(extras))
        choice.warn(self.name, values)
        chosen: Executable = self
        if (form := choice.form) and not form.results:
            chosen = self._sparse.get(form) or self._sparse.setdefault(form, _SparseExecutable(self, form))
        return (chosen.call_densified if choice.densify else chosen.call)(extras, values, device, *options)

    def _evaluate(self, extras: Extras, *values: Any) -> tuple[Any, ...]:
        key = as_key(extras[-1]) if self.draws else None
        results = self.operator.call(values, self.settings_with(extras), key=key, training=self.training)
        return tuple(map(_strongly_typed, results))

    def _run_compiled(
        self, variant: Variant, extras: Extras, values: list[Any], *options: Any
    ) -> Sequence[Any]:
        if extras and self.settings.get("is_int") and values[0].dtype.kind in "iu":
            # The operator truncates its scalar, but JAX would first round that to float32.
            extras = tuple(int(x) if type(x) is float and abs(x) < 2**31 else x for x in extras)
        return super()._run_compiled(variant, extras, values, *options)

    def _has_wide_outputs(self, dtypes: Sequence[Any]) -> bool:
        try:
            outputs = self.operator.output_dtypes([dtype.name for dtype in dtypes], self.settings)
        except MXNetError:  # the call itself reports it, with more detail
            return False
        return (
            "float64" in outputs
            or "int64" in outputs
            or any(map(has_64_bits, self.settings.get("subgraphs", ())))
        )

    def _direct_form(self, extras: Extras, values: Sequence[Any]) -> Form | None:
        form: Any = find_form(self.operator, self.settings_with(extras), values)
        if form is None:
            return None
        fixed = dict(self.settings)
        fixed |= {"key": None} if self.operator.takes_key else {}
        fixed |= {"training": self.training} if self.operator.takes_training else {}
        if names := (*self.traced, *["key"] * self.draws):
            return lambda extras, values: form(*values, **fixed | dict(zip(names, extras)))
        return lambda extras, values: form(*values, **fixed)


def _strongly_typed(value: Any) -> Any:
    # A weak type would make the next operator compile a second time.
    return lax.convert_element_type(value, value.dtype) if getattr(value, "weak_type", False) else value


class _WithStatistics(OperatorExecutable):
    """An operator whose new state is for the backward pass to write."""

    defers_state = True

    def call(self, extras: Extras, *arguments: Any, **options: Any) -> Called:
        results, pullback = super().call(extras, *arguments, **options)
        if len(results) == self.count:
            return results, pullback
        decay = self.settings_with(extras).get("momentum", 0)
        return [*results[: self.count], *(Moving(x, decay) for x in results[self.count :])], pullback


class _WithEffects(OperatorExecutable):
    """An operator that must run only once, and so brings its own pullback."""

    has_effects = True

    def call(
        self, extras: Extras, values: list[Any], device: Device, needed: Needed | None = None, *options: Any
    ) -> Called:
        if is_tracing() and any(isinstance(x, Tracer) for x in values):
            return super().call(extras, values, device, needed)
        assert self.operator.vjp
        self.operator.check_types(values, self.settings)
        results, back = self.operator.vjp(values, self.settings, self.training)
        types = [(x.shape, x.dtype) for x in results[: self.count]]

        def pullback(cotangents: Sequence[Any], needed: Needed, changed: Mapping[int, Any]) -> Sequence[Any]:
            return back(zero_filled(cotangents, types))

        return results, pullback


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _NewValues:
    """A result with the stored positions of an input. Returning those from `jit` would copy them."""

    values: Array
    source: int = field(metadata={"static": True})


class _OfAnyStorage(Executable):
    takes_sparse = True

    def _signature(self, extras: Extras, values: Sequence[Any]) -> Any:
        stored = [
            (type(x), x.values.shape, bool(x._pattern)) if isinstance(x, Sparse) else None for x in values
        ]
        return super()._signature(extras, values), *stored


class _SparseExecutable(_OfAnyStorage):
    """An operator in one of its sparse forms."""

    def __init__(self, dense: OperatorExecutable, form: SparseForm) -> None:
        super().__init__(dense.name, self._evaluate, dense._has_wide_outputs)
        self.dense, self.form = dense, form
        self.state, self.always, self.host = dense.state, dense.always, form.eager
        self.takes_indices = not form.takes_csr
        self.gain = 0 if is_quickest_in_numpy(dense.operator, is_sparse=True) else self.gain
        self._direct_form = dense._direct_form  # type: ignore[method-assign]

    def _charge(self, variant: Variant, work: float, passes: int) -> None:
        """Only predictions from csr data grow hot. Other calls touch a few rows of a table, which NumPy
        updates in place, and which would be copied whole each time that it passed between the back ends."""
        if passes == 1 and self.form.takes_csr:
            super()._charge(variant, work, passes)

    def _evaluate(self, extras: Extras, *values: Any) -> tuple[Any, ...]:
        results = self.dense.operator.call(values, self.dense.settings_with(extras), form=self.form)
        return results if self.host else tuple(_without_shared_positions(x, values) for x in results)

    def call(
        self, extras: Extras, values: list[Any], device: Device, needed: Needed | None = None, *options: Any
    ) -> Called:
        """Capacity that a result turns out not to need is given up."""
        at = self.form.row_ids
        if at is not None and not (device._is_cpu or is_tracing() or (needed and needed[at])):
            values = [*values[:at], _padded_ids(values[at], values[0].shape[0]), *values[at + 1 :]]
        results, pullback = super().call(extras, values, device, needed, *options)
        results = list(results)
        capacity = max([len(x.values) for x in values if isinstance(x, Sparse)], default=0)
        for i, x in enumerate(results):
            if isinstance(x, _NewValues):
                source = values[x.source]
                results[i] = source._new(x.values, source._pattern, source.shape)
            elif (
                isinstance(x, Sparse)
                and x._pattern
                and x.capacity > capacity
                and not (self.host or is_tracing())
            ):
                with beside(x):
                    trimmed = x.trimmed()
                results[i] = (
                    x
                    if trimmed is x
                    else to_host(trimmed)
                    if is_on_host(x)
                    else to_device(trimmed, device.jax_device)
                )
        return results, pullback

    def _new_gradient(self, needed: Needed, present: tuple[bool, ...]) -> Executable:
        def gradients(extras: Extras, *arguments: Any) -> tuple[Any, ...]:
            *inputs, cotangent = arguments
            wanted, settings = [i for i, x in enumerate(needed) if x], self.dense.settings_with(extras)
            found = pull_back(self.dense.operator, self.form, settings, wanted, cotangent, *inputs)
            return tuple(map(found.get, range(len(inputs))))

        gradient = self._as_gradient(_OfAnyStorage, gradients, len(needed))
        gradient.host = False
        return gradient


def _padded_ids(ids: Any, length: int) -> np.ndarray:
    """Row numbers in one of a few lengths. Padding them on their device would compile for each count."""
    numbers = convert_on_host(to_host(ids), "int64").reshape(-1).clip(-1, length).astype("int32")
    return np.pad(numbers, (0, capacity_for(len(numbers), MAX_LENGTH) - len(numbers)), constant_values=-1)


def _without_shared_positions(result: Any, inputs: Sequence[Any]) -> Any:
    for i, source in enumerate(inputs if isinstance(result, Sparse) and result._pattern else ()):
        if isinstance(source, Sparse) and source._pattern is result._pattern and source.shape == result.shape:
            return _NewValues(result.values, i)
    return result


@functools.cache
def _named(name: str, *scalars: str) -> OperatorExecutable:
    operator = find(name)
    return executable_for(operator, operator.parse(dict.fromkeys(scalars, 0)), scalars, False)


def add(first: Any, second: Any, device: Device, mode: str | None = None) -> Any:
    """The sum of two gradients. It is sparse only if they are stored alike."""
    if type(first) is type(second) is np.ndarray and mode == "interpreted" and first.ndim:
        return without_float_warnings().run(np.add, first, second)
    executable = _named("elemwise_add")
    call: Any = executable.call
    if isinstance(first, Sparse) or isinstance(second, Sparse):
        call = (
            executable.call_sparse if storage_of(first) == storage_of(second) else executable.call_densified
        )
    return call((), [first, second], device, None, (), mode)[0][0]


def scaled(gradient: Any, factor: Any, device: Device) -> Any:
    return _named("_mul_scalar", "scalar").call_densified((factor,), [gradient], device)[0][0]


def passes_gradient(node: Node, output: int, inputs: Sequence[tuple[Any, str]]) -> Sequence[bool]:
    """For each input of a node, given their shapes and dtypes, whether one output's cotangent reaches it."""
    assert node.operator
    executable, every = executable_for(node.operator, node.settings, (), False), (True,) * len(inputs)
    if executable.always or executable.host or not all(is_complete(shape) for shape, _ in inputs):
        return [not executable.always] * len(inputs)
    gradient = executable.gradient(every, tuple(i == output for i in range(executable.count)))
    extras, values = (np.zeros(2, np.uint32),), [jax.ShapeDtypeStruct(*pair) for pair in inputs]
    with jax.enable_x64(True):
        cotangent = jax.eval_shape(executable.function, extras, *values)[output]
        return [x is not None for x in jax.eval_shape(gradient.function, extras, *values, cotangent)]

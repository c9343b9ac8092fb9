"""`Executable`: an operator, a graph or a gradient, with all that decides how a call of it runs."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from mxjax._core import determinism, jax_compat
from mxjax._core.arrays import is_64_bit
from mxjax._core.cache import Cache
from mxjax._core.errors import MXNetError, require
from mxjax._core.jax_compat import is_tracing
from mxjax._core.runtime import backends, fork, gradients
from mxjax._core.runtime.backends import state, without_float_warnings
from mxjax._core.runtime.compiling import Compiled
from mxjax._core.runtime.devices import (
    Device,
    beside,
    committed,
    devices_of,
    is_on_one_cpu,
    move_to_device,
    to_device,
    to_host,
    tracing_on_cpu,
    working_on,
)
from mxjax._core.scopes import accelerator_forms, numpy_shapes
from mxjax._core.sparse.arrays import Sparse

Extras = tuple[Any, ...]
"""Traced arguments that get no gradient: scalars, indices, a key."""
Needed = tuple[bool, ...]
"""For each input, whether its gradient is wanted."""
Donation = tuple[tuple[int, int], ...]
"""Pairs of an input and the result that may take over its buffer."""
Pullback = Callable[[Sequence[Any], Needed, Mapping[int, Any]], Sequence[Any]]
"""`pullback(cotangents, needed, changed)` gives a gradient for each input. None stands for zeros on both
sides. `changed` has the present value of each input that was written to since the call."""
Called = tuple[Sequence[Any], Any]
"""A call's outputs and then any new state, and its `Pullback` if that was asked for."""
Form = Callable[[Extras, Sequence[Any]], Called]
"""A call in NumPy. It gives the results, and a pullback as `numpy_forms` defines it, or None."""

MAX_VARIANTS = 4096
_variants = Cache(MAX_VARIANTS)
_gradients = Cache(MAX_VARIANTS)


class Variant:
    """What an executable keeps for one set of input types."""

    form: Form | None = None
    is_looked_up = False
    has_pullback = False
    work: int | None = None
    """The estimated time of one call in NumPy."""
    saved = 0.0
    """The estimated time that XLA would have saved so far."""
    is_hot = False

    def __init__(self) -> None:
        self.compiled: dict[Any, Any] = {}


class Executable:
    """A pure `function(extras, *values)`, which returns a tuple of `count` outputs and then any new state.

    `needs_x64` says, from input dtypes without 64 bits, whether a call needs them all the same. `form` is
    a faster NumPy form of the function, for all types.
    """

    count = 1
    state: Sequence[int] = ()
    """The positions of the inputs that the results past the outputs replace. Those may be left off, or be
    None, for no change. A `Moving` one is for the backward pass to write."""
    defers_state = False
    """Some of them are `Moving`."""
    moves_inputs = False
    """Its inputs may be on any device, as in a graph with `group2ctx`."""
    always = False
    """The inputs get a gradient even if none arrives."""
    keeps_inputs = False
    """The pullback needs the inputs as they were, so their buffers must outlive later writes."""
    labels: Sequence[int] = ()
    """The positions of the inputs whose later writes its pullback sees, even if it `keeps_inputs`."""
    host = False
    """It needs concrete values, and so is neither traced nor compiled."""
    has_effects = False
    """It must run only once, so only its own pullback gives its gradient."""
    casts = False
    integer_gradients = True
    takes_indices = False
    """It may read just a few rows of a table, which would not repay moving that to XLA after each update."""
    takes_sparse = False
    """Its pullback does not need dense cotangents."""
    gain = 0.25
    """The share of NumPy's estimated time that XLA saves. With one operator it has little to fuse."""
    compile_time = 150_000.0
    """In microseconds."""
    annotates = False
    """The profiler is running, and wants to see each call in NumPy."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Sequence[Any]],
        needs_x64: Callable[[Sequence[Any]], bool] | None = None,
        form: Form | None = None,
    ) -> None:
        self.name, self.function, self._needs_x64, self._form = name, function, needs_x64, form

    def call(
        self,
        extras: Extras,
        values: list[Any],
        device: Device,
        needed: Needed | None = None,
        donate: Donation = (),
        mode: str | None = None,
    ) -> Called:
        """Run on the back end that `mode`, or else the thread's, calls for.

        With `needed` it also gives a pullback. XLA's copies of NumPy values replace them in `values`.
        Under a user's transformation, that decides the device and the width.
        """
        done = None
        if is_tracing():
            results = self._traceable(extras, *values)
        else:
            key = self._signature(extras, values)
            variant = _variants.get(key) or _variants.obtain(key, Variant)
            if self._interprets(variant, device, mode):
                done = self._interpret(variant, extras, values, needed, mode)
            if done is None:
                results, mode = self._run_compiled(variant, extras, values, device, donate), "compiled"
            elif needed is None:
                return done
            else:
                results = done[0]
        if needed is None:
            return results, None
        types = (
            [x if x is None else (x.shape, x.dtype) for x in results[: self.count]]
            if self.always or self.count > 1
            else ()
        )
        direct = done[1] if done and done[1] and self._is_all_float(values, results) else None
        return results, functools.partial(self._pull_back, extras, values, device, mode, types, direct)

    def call_densified(self, extras: Extras, values: list[Any], device: Device, *options: Any) -> Called:
        """`call`, with the sparse values made dense."""
        given = [dense_of(x, device) for x in values]
        results, pullback = self.call(extras, given, device, *options)
        values[:] = [old if isinstance(old, Sparse) else new for old, new in zip(values, given)]
        return results, pullback and (
            lambda cotangents, needed, changed: pullback(
                cotangents, needed, {i: dense_of(x, device) for i, x in changed.items()}
            )
        )

    # The choice of back end

    def _signature(self, extras: Extras, values: Sequence[Any]) -> Any:
        key = [self, numpy_shapes.value]
        for extra in extras:
            key.append(len(extra) if type(extra) is tuple else type(extra))
        for value in values:
            key += value.shape, value.dtype
        return tuple(key)

    @staticmethod
    def _interprets(variant: Variant, device: Device, mode: str | None) -> bool:
        mode = mode or state.mode
        wanted = mode == "interpreted" or (mode == "auto" and not variant.is_hot) or fork.lacks_xla
        return wanted and device._is_cpu

    def _charge(self, variant: Variant, work: float, passes: int) -> None:
        """Count one call in NumPy towards compiling."""
        variant.saved += (work * self.gain - backends.DISPATCH) * passes
        is_worth_it = variant.saved > self.compile_time * passes * backends.PATIENCE
        variant.is_hot = is_worth_it and bool(devices_of("cpu"))

    def _is_wide(self, values: Sequence[Any]) -> bool:
        dtypes = [x.dtype for x in values]
        return any(map(is_64_bit, dtypes)) or bool(self._needs_x64 and self._needs_x64(dtypes))

    # NumPy

    def _interpret(
        self, variant: Variant, extras: Extras, values: list[Any], needed: Needed | None, mode: str | None
    ) -> Called | None:
        for value in values:
            if type(value) is not np.ndarray:
                if not all(map(is_on_one_cpu, values)):
                    return None
                values = list(map(to_host, values))
                break
        if not variant.is_looked_up:
            if not any(isinstance(x, jax.Array) for x in jax.tree.leaves(extras)):
                variant.form = self._direct_form(extras, values) or self._traced_form(extras, values)
            variant.is_looked_up = True
        if (form := variant.form) is None:
            return None
        before = state.work
        done = self._in_numpy(form, extras, values)
        if (work := variant.work) is None:  # a form that calls other executables costs what they do
            variant.has_pullback = done[1] is not None
            work = variant.work = state.work - before or self._estimate(values, done[0])
        state.work = before + work
        if mode is None and work * self.gain > backends.DISPATCH and not self.host:
            self._charge(variant, work, 1 if needed is None else backends.WITH_GRADIENT)
        return done

    def plain_form(
        self, extras: Extras, values: Sequence[Any], results: Sequence[Any], needed: Needed | None
    ) -> Form | None:
        """The NumPy form that gave these results, if it and its pullback are all there is to the call."""
        variant = _variants.get(self._signature(extras, values))
        if not variant or self.state or self.always:
            return None
        return (
            variant.form
            if not needed or (variant.has_pullback and self._is_all_float(values, results))
            else None
        )

    def _estimate(self, values: Sequence[Any], results: Sequence[Any]) -> int:
        """The time of a call in NumPy, from the elements that it reads and writes. A view costs nothing."""
        first = values[0] if values else None
        is_view = type(first) is type(results[0] if results else None) is np.ndarray and np.may_share_memory(
            first, results[0]
        )
        written, read = (
            sum(getattr(getattr(x, "values", x), "size", 0) for x in side) for side in (results, values)
        )
        if is_view or (self.takes_indices and read > backends.LOOKUP * written):
            return backends.PER_CALL
        return backends.PER_CALL + int(backends.PER_ELEMENT * max(written, read / 2))

    def _in_numpy(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            if not self.annotates:
                return without_float_warnings().run(function, *arguments)
            with jax.profiler.TraceAnnotation(self.name, numpy_op=1):
                return without_float_warnings().run(function, *arguments)
        except MemoryError as error:
            raise MXNetError(f"out of memory: {error}") from None

    def _direct_form(self, extras: Extras, values: Sequence[Any]) -> Form | None:
        return self._form

    @jax_compat.classic_scan_and_remat()
    def _traced_form(self, extras: Extras, values: Sequence[Any]) -> Form | None:
        if self.host:
            return None
        with tracing_on_cpu(), jax.enable_x64(self._is_wide(values) or jax_compat.x64_is_on()):
            run = self._interpreters[numpy_shapes.value].specialize(extras, values)
        return run and (lambda extras, values: (run(extras, *values), None))

    @functools.cached_property
    def _interpreters(self) -> list[Any]:
        from mxjax._core.interpreter import Interpreter  # many programs never need it

        return [Interpreter(self.function) for _ in ("classic shapes", "NumPy's shapes")]

    # XLA

    @functools.cached_property
    def _traceable(self) -> Callable[..., Sequence[Any]]:
        return self.function if self.host else self._jit(())

    def _jit(self, donate: Donation, **options: Any) -> Callable[..., Sequence[Any]]:
        function = self.function

        def checked(extras: Extras, *values: Any) -> Sequence[Any]:
            # A program of its own runs on the default device, so for a CPU it need not trace other forms.
            is_for_cpu = options and accelerator_forms.value is None and jax_compat.default_is_cpu()
            with accelerator_forms(False if is_for_cpu else accelerator_forms.value):
                results = function(extras, *values)
            for source, result in donate:  # raising while tracing leaves the buffers whole
                require_fit(results[result], values[source])
            return results

        checked.__name__ = self.name
        return jax.jit(checked, donate_argnums=[1 + source for source, _ in donate], **options)

    def _run_compiled(
        self, variant: Variant, extras: Extras, values: list[Any], device: Device, donate: Donation
    ) -> Sequence[Any]:
        move_to_device(values, device)
        target = device.jax_device
        pinned = None if values else target
        compiled = variant.compiled.get((donate, pinned))
        if compiled is None:
            options: dict[str, Any] = {"compiler_options": determinism.compiler_options()}
            options |= {} if pinned is None else {"out_shardings": jax_compat.sharding_on(pinned)}
            function = self.function if self.host else self._jit(donate, keep_unused=True, **options)
            compiled = Compiled(self.name, function, self._is_wide(values))
            compiled = variant.compiled.setdefault((donate, pinned), compiled)
        with working_on(target):
            results = compiled(extras, *values)
        if self.host:
            return [x if x is None else to_device(x, target) for x in results]
        return committed(results, target)

    # Gradients

    def _is_all_float(self, values: Sequence[Any], results: Sequence[Any]) -> bool:
        """Whether no gradient passes through integers, for which NumPy forms have no pullbacks."""
        ends = (*results[: self.count], *values) if self.casts else results[: self.count]
        return all(x.dtype.kind == "f" for x in ends)

    def _pull_back(
        self,
        extras: Extras,
        values: list[Any],
        device: Device,
        mode: str | None,
        types: Sequence[Any],
        direct: Any,
        cotangents: Sequence[Any],
        needed: Needed,
        changed: Mapping[int, Any],
    ) -> Sequence[Any]:
        if changed and self.keeps_inputs:
            changed = {i: changed[i] for i in self.labels if i in changed}
        if changed:
            values = [changed.get(i, x) for i, x in enumerate(values)]
            if direct:
                return self.call(extras, values, device, needed, (), mode)[1](cotangents, needed, {})
        if direct and is_tracing():
            direct = None
        if types and (direct or self.always):
            cotangents = gradients.zero_filled(cotangents, types)
        if not self.takes_sparse:
            cotangents = [x if type(x) is np.ndarray else dense_of(x, device) for x in cotangents]
        if direct:
            wanted = [want and x.dtype.kind == "f" for want, x in zip(needed, values)]
            return self._in_numpy(direct, wanted, *map(to_host, cotangents))
        gradient = self.gradient(needed, tuple([x is not None for x in cotangents]))
        return gradient.call(extras, [*values, *(x for x in cotangents if x is not None)], device, mode=mode)[
            0
        ]

    def gradient(self, needed: Needed, present: tuple[bool, ...]) -> "Executable":
        """The executable from the inputs, then the `present` cotangents, to a gradient or None for each."""
        key = self, needed, present
        return _gradients.get(key) or _gradients.obtain(key, self._new_gradient, needed, present)

    def _new_gradient(self, needed: Needed, present: tuple[bool, ...]) -> "Executable":
        function = gradients.gradient_function(
            self.function, needed, present, self.casts, self.integer_gradients
        )
        return self._as_gradient(Executable, function, len(needed))

    def _as_gradient(self, kind: type["Executable"], function: Any, count: int) -> "Executable":
        needs_x64 = self._needs_x64
        gradient = kind(f"{self.name}_gradient", function, needs_x64 and (lambda x: needs_x64(x[:count])))
        gradient.count, gradient.host, gradient.integer_gradients = count, self.host, self.integer_gradients
        return gradient


class Lookup(Executable):
    """It only moves elements, so on the CPU it stays in NumPy in every mode."""

    @staticmethod
    def _interprets(variant: Variant, device: Device, mode: str | None) -> bool:
        return device._is_cpu


def dense_of(value: Any, device: Device) -> Any:
    """A value in dense storage. None stays None."""
    if not isinstance(value, Sparse):
        return value
    if is_tracing() or (device._is_cpu and is_on_one_cpu(value)):
        return (value if is_tracing() else to_host(value)).todense()
    with beside(value):
        return value.todense()


def require_fit(result: Any, out: Any) -> None:
    """Raise unless `result` has the shape and dtype of the array that is to receive it."""
    if result.shape != out.shape or result.dtype != out.dtype:
        require(
            result.shape == out.shape
            and result.dtype == jax.dtypes.canonicalize_dtype(out.dtype)
            and isinstance(result, jax_compat.Tracer),
            f"the result is {result.dtype}{list(result.shape)}, "
            f"but the array to write it to is {out.dtype}{list(out.shape)}",
        )

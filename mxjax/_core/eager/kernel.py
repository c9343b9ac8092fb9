"""Kernels: pure functions that are compiled once, and whose gradients are kernels again."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from mxjax._core import jax_compat
from mxjax._core.arrays import convert, is_float, wide_float
from mxjax._core.errors import require

Function = Callable[..., Sequence[Any]]


@dataclass(eq=False)
class Kernel:
    """`function(extras, *values)` returns a tuple of values, in which None stands for zeros.

    `extras` is a pytree of traced arguments that get no gradient: scalars, indices, a key.
    """

    function: Function
    widens: Callable[[Sequence[Any]], bool] | None = None
    """From the inputs' dtypes, none of 64 bits: whether the call needs 64 bits all the same."""
    host: bool = False
    """It needs concrete inputs, and so is not compiled."""
    device: Any = None
    """Where to put the results, for a function without inputs."""
    is_cast: bool = False
    """It changes only the dtype, so gradients pass through it even to and from integers."""
    passes_integers: bool = True
    """Whether integer data gets a gradient."""
    _gradients: dict[Any, "Kernel"] = field(default_factory=dict, init=False)
    _donating: dict[Any, Function] = field(default_factory=dict, init=False)
    _is_wide: dict[Any, bool] = field(default_factory=dict, init=False)

    @functools.cached_property
    def _traceable(self) -> Function:
        return self.function if self.host else jax.jit(self.function)

    @functools.cached_property
    def _compiled(self) -> Function:
        if self.host or self.device is None:
            return self._traceable
        # JAX's versions differ in how to construct a sharding for one device; this suits them all.
        return jax.jit(self.function, out_shardings=jax.device_put(np.float32(0), self.device).sharding)

    def trace(self, extras: Any, values: Sequence[Any]) -> Sequence[Any]:
        """Run under a user's transformation, which decides the device and the width."""
        return self._traceable(extras, *values)

    def run(
        self, extras: Any, values: Sequence[Any], reuse: tuple[tuple[int, int], ...] = ()
    ) -> Sequence[Any]:
        """Run eagerly. Each (input, result) pair in `reuse` gives that input's buffer to that result."""
        compiled = self._reusing(reuse) if reuse else self._compiled
        dtypes = tuple([value.dtype for value in values])
        wide = self._is_wide.get(dtypes)
        if wide is None:
            wide = any(dtype.itemsize == 8 for dtype in dtypes) or bool(self.widens and self.widens(dtypes))
            self._is_wide[dtypes] = wide
        if not wide:
            return compiled(extras, *values)
        with jax.enable_x64(True):
            return compiled(extras, *values)

    def _reusing(self, reuse: tuple[tuple[int, int], ...]) -> Function:
        if reuse in self._donating:
            return self._donating[reuse]
        function = self.function

        def checked(extras: Any, *values: Any) -> Sequence[Any]:
            results = function(extras, *values)
            for source, result in reuse:  # raising while tracing leaves the buffers whole
                require_fit(results[result], values[source])
            return results

        compiled = jax.jit(checked, donate_argnums=[1 + source for source, _ in reuse])
        return _remember(self._donating, reuse, compiled)

    def gradient(self, needed: tuple[bool, ...], present: tuple[bool, ...]) -> "Kernel":
        """The kernel from the inputs, then the `present` outputs' cotangents, to a gradient for each input.

        It computes the forward pass again, of which XLA drops what is unused. A gradient is None if
        it is not `needed` or is known to be zero. Results past the outputs (new state) follow.
        """
        if (needed, present) in self._gradients:
            return self._gradients[needed, present]
        widens = self.widens
        kernel = dataclasses.replace(
            self,
            function=functools.partial(
                _gradients, self.function, self.is_cast, self.passes_integers, needed, present
            ),
            widens=widens and (lambda dtypes: widens(dtypes[: len(needed)])),
            is_cast=False,
        )
        return _remember(self._gradients, (needed, present), kernel)


def _remember(cache: dict[Any, Any], key: Any, value: Any) -> Any:
    if len(cache) >= 64:
        cache.clear()
    cache[key] = value
    return value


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


def _gradients(
    function: Function,
    is_cast: bool,
    passes_integers: bool,
    needed: Sequence[bool],
    present: Sequence[bool],
    extras: Any,
    *arguments: Any,
) -> tuple[Any, ...]:
    values, cotangents = arguments[: len(needed)], arguments[len(needed) :]
    # JAX does not differentiate integers and MXNet does, so integer data goes through as floats.
    whole = {cotangent.dtype for cotangent in cotangents if passes_integers and not is_float(cotangent)}
    inputs = [
        x.astype(wide_float(x.dtype)) if x.dtype in whole or (is_cast and not is_float(x)) else x
        for x in values
    ]
    reached: set[int] = set()

    def forward(chosen: dict[int, Any]) -> tuple[list[Any], Sequence[Any]]:
        given = [_watched(chosen[i], i, reached) if i in chosen else x for i, x in enumerate(inputs)]
        results = given if is_cast else function(extras, *given)
        return [x for x, wanted in zip(results, present) if wanted], results[len(present) :]

    chosen = {i: x for i, x in enumerate(inputs) if needed[i] and is_float(x)}
    outputs, pullback, state = jax.vjp(forward, chosen, has_aux=True)
    (found,) = pullback(
        [
            cotangent.astype(x.dtype) if is_float(x) else np.zeros(x.shape, jax.dtypes.float0)
            for x, cotangent in zip(outputs, cotangents)
        ]
    )
    return (*(convert(found[i], x.dtype) if i in reached else None for i, x in enumerate(values)), *state)


def _watched(value: Any, position: int, reached: set[int]) -> Any:
    """`value`, noting its position in `reached` if a gradient arrives.

    Zeros from a comparison or `BlockGrad` must not travel on: times an infinite slope they make NaN.
    """

    def backward(_: None, cotangent: Any) -> tuple[Any]:
        if isinstance(cotangent, SymbolicZero):
            return (None,)
        reached.add(position)
        return (cotangent,)

    watch = jax.custom_vjp(lambda x: x)
    watch.defvjp(lambda x: (x.value, None), backward, symbolic_zeros=True)
    return watch(value)

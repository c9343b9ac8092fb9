"""Reverse mode, as MXNet has it: for one function, and as a sweep over a list of calls."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from mxjax._core.arrays import convert, is_float, wide_float


def vjp(
    function: Callable[[list[Any]], tuple[Sequence[Any], Any]], values: Sequence[Any], needed: Sequence[bool]
) -> tuple[Any, Any]:
    """`jax.vjp` of a function from values to its outputs and anything else, for the needed floats.

    Returns that other result, and a pytree for `pull_back`.
    """

    def of_chosen(chosen: dict[int, Any]) -> tuple[dict[int, Any], Any]:
        outputs, other = function([chosen.get(i, x) for i, x in enumerate(values)])
        return {i: x for i, x in enumerate(outputs) if is_float(x)}, other

    chosen = {i: x for i, x in enumerate(values) if needed[i] and is_float(x)}
    outputs, pullback, other = jax.vjp(of_chosen, chosen, has_aux=True)
    return other, (pullback, {i: _Type(x.shape, x.dtype) for i, x in outputs.items()})


def pull_back(saved: Any, cotangents: Sequence[Any]) -> Mapping[int, Any]:
    """The gradients by position. A cotangent that is None, or left off the end, counts as zeros."""
    pullback, outputs = saved
    given = {i: x for i, x in enumerate(cotangents) if x is not None}
    return pullback({i: given[i].astype(x.dtype) if i in given else x.zeros() for i, x in outputs.items()})[0]


@jax.tree_util.register_static
class _Type(tuple[Any, Any]):
    def __new__(cls, shape: Any, dtype: Any) -> "_Type":
        return super().__new__(cls, (shape, dtype))

    @property
    def dtype(self) -> Any:
        return self[1]

    def zeros(self) -> Any:
        return jax.numpy.zeros(*self)


def gradient_function(
    function: Callable[..., Sequence[Any]],
    needed: Sequence[bool],
    present: Sequence[bool],
    casts: bool,
    integer_gradients: bool,
) -> Callable[..., tuple[Any, ...]]:
    """From `function`'s arguments, and then the cotangents that are `present`, to a gradient for each input.

    It computes the forward pass again, less what is unused. A gradient is None if it is not `needed`, or
    is known to be zero.
    """

    def gradients(extras: Any, *arguments: Any) -> tuple[Any, ...]:
        values, cotangents = arguments[: len(needed)], arguments[len(needed) :]
        # JAX does not differentiate integers and MXNet does, so integer data goes through as floats.
        whole = {cotangent.dtype for cotangent in cotangents if integer_gradients and not is_float(cotangent)}
        inputs = [
            x.astype(wide_float(x.dtype)) if x.dtype in whole or (casts and not is_float(x)) else x
            for x in values
        ]
        reached: set[int] = set()

        def forward(given: list[Any]) -> tuple[list[Any], None]:
            given = [_watched(x, i, reached) if needed[i] and is_float(x) else x for i, x in enumerate(given)]
            results = given if casts else function(extras, *given)
            return [x for x, wanted in zip(results, present) if wanted], None

        found = pull_back(vjp(forward, inputs, needed)[1], cotangents)
        return tuple(convert(found[i], x.dtype) if i in reached else None for i, x in enumerate(values))

    return gradients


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


def zero_filled(cotangents: Sequence[Any], types: Iterable[tuple[Any, Any]]) -> list[Any]:
    """Cotangents with zeros, of the outputs' shapes and dtypes, in place of None."""
    return [np.zeros(*kind) if x is None else x for x, kind in zip(cotangents, types)]


class Differentiable(Protocol):
    """A call that has run, as `sweep` sees it. Keys name the arrays."""

    @property
    def output_keys(self) -> Iterable[Hashable]: ...

    @property
    def always(self) -> bool:
        """It takes part even if no gradient arrives, as a loss does."""

    def send_back(self, cotangents: list[Any]) -> Iterable[tuple[Hashable, Any]]:
        """The inputs' keys and gradients. None stands for zeros on both sides."""


def sweep(
    calls: Sequence[Differentiable], seeds: Iterable[tuple[Hashable, Any]], add: Callable[[Any, Any], Any]
) -> dict[Hashable, Any]:
    """Pass gradients back through calls, last to first. Returns the sum that reaches each leaf."""
    arrived: dict[Hashable, Any] = {}

    def collect(gradients: Iterable[tuple[Hashable, Any]]) -> None:
        for key, gradient in gradients:
            if gradient is not None:
                arrived[key] = add(arrived[key], gradient) if key in arrived else gradient

    collect(seeds)
    for call in reversed(calls):
        cotangents = [arrived.pop(key, None) for key in call.output_keys]
        if call.always or cotangents[0] is not None or any(x is not None for x in cotangents):
            collect(call.send_back(cotangents))
    return arrived

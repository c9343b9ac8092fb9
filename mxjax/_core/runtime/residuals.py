"""What a forward program saves for its backward program, and the reuse of that memory on the CPU."""

import weakref
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jax import lax

from mxjax._core import jax_compat

LARGE = 2**18
"""The elements of a residual that is worth reusing."""
WORTH_REUSING = 2**23
"""The elements of all such residuals together."""


@jax.tree_util.register_static
@dataclass(eq=False)
class _Layout:
    """How to rebuild a pullback: its tree, and for each leaf the input that it is, or None."""

    tree: Any
    sources: list[int | None]


@jax.tree_util.register_dataclass
@dataclass(eq=False)
class Residuals:
    """A pullback without the leaves that are inputs, as returning an input from `jit` would copy it."""

    layout: _Layout
    arrays: list[Any]

    @classmethod
    def of(cls, pullback: Any, inputs: Sequence[Any]) -> "Residuals":
        leaves, tree = jax.tree.flatten(pullback)
        given = {id(x): i for i, x in enumerate(inputs)}
        sources = [given.get(id(leaf)) for leaf in leaves]
        return cls(_Layout(tree, sources), [x for x, source in zip(leaves, sources) if source is None])

    def pullback(self, inputs: Sequence[Any]) -> Any:
        own = iter(self.arrays)
        leaves = [next(own) if source is None else inputs[source] for source in self.layout.sources]
        return jax.tree.unflatten(self.layout.tree, leaves)

    def reusable(self) -> list[Any]:
        large = [x for x in self.arrays if x.size >= LARGE]
        return large if sum(x.size for x in large) >= WORTH_REUSING else []


Spare = deque[tuple[object, list[Any]]]
"""Residuals that nothing needs any more, each with the program that made them."""


class Reusing:
    """Runs `forward(values, key)`, and donates the buffers of an earlier call's residuals to it.

    New buffers would cost page faults, and glibc would keep the old ones for the threads that made them.
    """

    def __init__(self, forward: Callable[..., Any], jit: Callable[..., Any], device: Any) -> None:
        self._traced, self._device = jit(forward, is_outermost=False), device
        self._run = jit(self._forward, donate_argnums=2, keep_unused=True)
        self._allocate: Callable[[], list[Any]] | None = None
        self._token = object()

    def __call__(self, values: Sequence[Any], key: Any, spare: Spare) -> tuple[Any, Residuals]:
        if self._allocate is None:
            self._allocate = self._allocator(jax.eval_shape(self._traced, values, key)[1].reusable())
        result, residuals = self._run(values, key, self._take(spare) or self._allocate())
        if buffers := residuals.reusable():
            weakref.finalize(residuals, spare.append, (self._token, buffers))
        return result, residuals

    def _forward(self, values: Sequence[Any], key: Any, _buffers: Sequence[Any]) -> Any:
        return self._traced(values, key)

    def _allocator(self, types: Sequence[Any]) -> Callable[[], list[Any]]:
        if not types:
            return list
        sharding = jax_compat.sharding_on(self._device)
        return jax.jit(lambda: [lax.empty(x.shape, x.dtype) for x in types], out_shardings=sharding)

    def _take(self, spare: Spare) -> list[Any]:
        try:
            while True:  # those of other shapes are let go
                token, buffers = spare.pop()
                if token is self._token:
                    return jax.block_until_ready(buffers)
        except (IndexError, jax.errors.JaxRuntimeError):  # a buffer would pass its call's failure on
            return []

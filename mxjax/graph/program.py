"""A graph that is ready to run: tuned, and compiled once for each set of input types."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mxjax.graph.inference import infer, settle
from mxjax.graph.lowering import evaluate
from mxjax.graph.nodes import Graph
from mxjax.ops.attributes import Array


class Result(NamedTuple):
    outputs: list[Any]
    updates: dict[int, Any]
    """New state, by the variable's position."""


class Program:
    """Runs a graph on one value for each of `graph.variables`, in that order.

    `weights` are the positions of the values that seldom change between calls.
    """

    def __init__(self, graph: Graph, weights: Collection[int] = (), *, tuned: bool = True) -> None:
        self.graph, self.weights, self.tuned = graph, frozenset(weights), tuned
        self._compiled = jax.jit(self.apply, static_argnames="training")

    def apply(self, values: Sequence[Any], *, training: bool = False, key: Array | None = None) -> Result:
        """Run as a pure function, for use under JAX's transformations."""
        given = dict(zip(self.graph.variables, values))
        types = infer(
            self.graph, {n: x.shape for n, x in given.items()}, {n: x.dtype.name for n, x in given.items()}
        )
        outputs, updates = evaluate(settle(self.graph, types), given, training=training, key=key)
        return Result(outputs, {self.graph.variables.index(node): x for node, x in updates.items()})

    def run(self, values: Sequence[Any], *, training: bool = False, key: Array | None = None) -> Result:
        """Run as one compiled program."""
        with jax.enable_x64(True):
            return self._compiled(values, training=training, key=key)

    def run_with_pullback(
        self, values: Sequence[Any], wrt: Sequence[int], *, training: bool = False, key: Array | None = None
    ) -> tuple[Result, Callable[[Sequence[Any]], list[Any]]]:
        """Run, and return a function from one cotangent for each output to the gradients of `wrt`."""

        def forward(chosen: dict[int, Any]) -> tuple[list[Any], Result]:
            result = self._compiled(
                [chosen.get(i, x) for i, x in enumerate(values)], training=training, key=key
            )
            return [x for x in result.outputs if jnp.issubdtype(x.dtype, jnp.floating)], result

        with jax.enable_x64(True):
            floats = {i: values[i] for i in wrt if jnp.issubdtype(values[i].dtype, jnp.floating)}
            _, back, result = jax.vjp(forward, floats, has_aux=True)

        def pullback(cotangents: Sequence[Any]) -> list[Any]:
            with jax.enable_x64(True):
                pairs = zip(cotangents, result.outputs)
                (found,) = back([c for c, x in pairs if jnp.issubdtype(x.dtype, jnp.floating)])
                return [found[i] if i in found else jnp.zeros_like(values[i]) for i in wrt]

        return result, pullback

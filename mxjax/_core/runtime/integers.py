"""Gradients through integer arrays, which MXNet passes on and JAX does not.

Each integer that a gradient may reach travels with a floating-point stand-in. The integers give the
results, and the stand-ins take the gradients. XLA drops the stand-ins' forward pass where it is unused.
"""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, convert, wide_float
from mxjax._core.graph import lowering
from mxjax._core.graph.nodes import Entry, Graph, Node

REMAINDERS = frozenset({"_mod", "_mod_scalar", "_rmod_scalar", "broadcast_mod"})
"""On integers, MXNet gives these operators a zero gradient."""


class Paired(NamedTuple):
    value: Array
    stand_in: Array


def is_integer(dtype: Any) -> bool:
    return jnp.issubdtype(dtype, jnp.integer)


def as_float(array: Array) -> Array:
    return array.astype(wide_float(array.dtype)) if is_integer(array.dtype) else array


def value_of(x: Any) -> Array:
    return x.value if isinstance(x, Paired) else x


def stand_in_of(x: Any) -> Array:
    return x.stand_in if isinstance(x, Paired) else as_float(x)


def _carriers(node: Node, inputs: Sequence[Any], outputs: Sequence[Any]) -> list[int]:
    """From a node's dtypes, the inputs whose gradient is or comes from an integer. Indices have none."""
    if node.op in REMAINDERS:
        return []
    if node.op == "Cast":
        return [0] if is_integer(inputs[0]) or is_integer(outputs[0]) else []
    return [
        i for i, dtype in enumerate(inputs) if is_integer(dtype) and dtype in outputs and not node.subgraphs
    ]


def has_integer_gradients(graph: Graph, dtypes: Mapping[Entry, str], wrt: Collection[Node]) -> bool:
    """Whether the gradient of one of the variables `wrt` passes through an integer."""
    reached = set(wrt)
    for node in graph.nodes:
        if sources := {i for i, entry in enumerate(node.inputs) if entry.node in reached}:
            inputs, outputs = ([dtypes[entry] for entry in side] for side in (node.inputs, node.outputs))
            if sources.intersection(_carriers(node, inputs, outputs)):
                return True
            reached.add(node)
    return any(entry.node in wrt and is_integer(dtypes[entry]) for entry in graph.outputs)


def call(node: Node, inputs: list[Any], *, training: bool, key: Array | None) -> tuple[Any, ...]:
    """`lowering.call`, for inputs and results that may be `Paired`."""
    run = functools.partial(lowering.call, node, training=training, key=key)
    values = list(map(value_of, inputs))
    results = run(values)
    carriers = _carriers(node, [x.dtype for x in values], [x.dtype for x in results])
    if node.op == "Cast" and carriers:
        floats: Sequence[Array] = [stand_in_of(inputs[0])]
    elif any(isinstance(inputs[i], Paired) for i in carriers):
        floats = run([stand_in_of(inputs[i]) if i in carriers else x for i, x in enumerate(values)])
    else:
        return results
    return tuple(map(_joined, results, floats))


def _joined(result: Array, source: Array) -> Any:
    """`result`, with its gradient rounded to its dtype and sent to `source`."""
    if result.dtype == bool or is_integer(source.dtype):
        return result
    exact = jax.lax.stop_gradient(as_float(result))
    joined = _redirect(result.dtype, exact, source.astype(exact.dtype))
    return Paired(result, joined) if is_integer(result.dtype) else joined


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _redirect(dtype: Any, value: Array, source: Array) -> Array:
    return value


_redirect.defvjp(
    lambda dtype, value, source: (value, None),
    lambda dtype, _, cotangent: (None, convert(cotangent, dtype).astype(cotangent.dtype)),
)

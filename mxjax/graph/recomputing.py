"""What a forward pass keeps for a backward pass that is another program, and what that computes again."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name

from mxjax.graph.lowering import call
from mxjax.graph.nodes import Node

_CHEAP = {
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "pad", "concatenate", "stack", "split"),
    *("slice", "dynamic_slice", "unstack", "select_n", "convert_element_type", "optimization_barrier"),
    *("add", "sub", "mul", "div", "max", "min"),
}
_ORDERS = {"gt", "ge", "lt", "le"}


def recomputing_cheap_steps(evaluate: Callable[..., Any]) -> Callable[..., Any]:
    """`evaluate`, with gradients that keep a layer's output but no scaled, rectified or padded copy of it.

    This policy overrides any `jax.checkpoint` inside. What passes through `checkpoint_name` is kept.
    """
    run = functools.partial(evaluate, step=_keeping_joins)
    return jax.checkpoint(run, policy=_is_worth_keeping, prevent_cse=False)


def _keeping_joins(node: Node, inputs: list[Any], **mode: Any) -> tuple[Any, ...]:
    """Keep a sum of two whole arrays, or a residual network would be computed again from its start."""
    results = call(node, inputs, **mode)
    if node.operator and node.operator.elementwise and sum(x.shape == results[0].shape for x in inputs) > 1:
        return checkpoint_name(results, "join")
    return results


def _is_worth_keeping(primitive: Any, *operands: Any, **parameters: Any) -> bool:
    return not _is_cheap(primitive.name, operands, parameters)


def _is_cheap(name: str, operands: Sequence[Any], parameters: dict[str, Any]) -> bool:
    if name in ("jit", "custom_jvp_call"):
        steps = parameters["jaxpr" if name == "jit" else "call_jaxpr"].eqns
        return all(_is_cheap(s.primitive.name, [x.aval for x in s.invars], s.params) for s in steps)
    if name in ("eq", "ne", *_ORDERS):
        # Computed again, a float may round otherwise, and then no longer tie with its own maximum.
        is_threshold = name in _ORDERS and any(x.shape == () for x in operands)
        return is_threshold or not jnp.issubdtype(operands[0].dtype, jnp.floating)
    return name in _CHEAP

"""What a forward pass keeps for a backward pass that is another program, and what that computes again."""

from collections.abc import Callable, Sequence
from typing import Any

import jax

_ALWAYS_CHEAP = {
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "pad", "concatenate", "stack", "split"),
    *("slice", "dynamic_slice", "unstack", "select_n", "convert_element_type", "optimization_barrier"),
    *("eq", "ne", "gt", "ge", "lt", "le"),
}
_ARITHMETIC = {"add", "sub", "mul", "div", "max", "min"}


def recomputing_cheap_steps(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with gradients that keep a layer's output but no scaled, rectified or padded copy."""
    return jax.checkpoint(function, policy=_is_worth_keeping, prevent_cse=False)


def _is_worth_keeping(primitive: Any, *operands: Any, **parameters: Any) -> bool:
    return not _is_cheap(primitive.name, operands, parameters)


def _is_cheap(name: str, operands: Sequence[Any], parameters: dict[str, Any]) -> bool:
    if name in ("jit", "custom_jvp_call"):
        steps = parameters["jaxpr" if name == "jit" else "call_jaxpr"].eqns
        return all(_is_cheap(s.primitive.name, [x.aval for x in s.invars], s.params) for s in steps)
    # The result of two whole arrays takes less room than they do.
    return name in _ALWAYS_CHEAP or (name in _ARITHMETIC and operands[0].shape != operands[1].shape)

"""Branches, loops and callbacks. A parameter that is a jaxpr arrives as a printed function."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax._core.errors import require
from mxjax._core.interpreter.rules import Kernel, kernel


@kernel("cond", returns="shared", multiple=True)
def _cond(index: Any, *operands: Any, branches: Sequence[Kernel]) -> Any:
    return branches[int(index) if 0 <= index < len(branches) else -1](*operands)


@kernel("while", returns="shared", multiple=True)
def _while(
    *operands: Any, cond_jaxpr: Kernel, cond_nconsts: int, body_jaxpr: Kernel, body_nconsts: int
) -> Any:
    for_cond, rest = operands[:cond_nconsts], operands[cond_nconsts:]
    for_body, carry = rest[:body_nconsts], rest[body_nconsts:]
    while (goes_on := cond_jaxpr(*for_cond, *carry)[0]).any():
        new = body_jaxpr(*for_body, *carry)
        if goes_on.ndim:  # under `vmap`, each loop of the batch stops on its own
            masks = [goes_on[(..., *[None] * (x.ndim - goes_on.ndim))] for x in carry]
            new = list(map(np.where, masks, new, carry))
        carry = new
    return carry


@kernel("scan", returns="shared", multiple=True)
def _scan(
    *operands: Any,
    jaxpr: Kernel,
    length: int,
    reverse: bool,
    num_consts: int,
    num_carry: int,
    result_types: Sequence[Any],
) -> list[Any]:
    constants, rest = operands[:num_consts], operands[num_consts:]
    carry, inputs = rest[:num_carry], rest[num_carry:]
    outputs = [np.empty(shape, dtype) for shape, dtype in result_types[num_carry:]]
    for step in reversed(range(length)) if reverse else range(length):
        results = jaxpr(*constants, *carry, *[x[step] for x in inputs])
        carry = results[:num_carry]
        for output, result in zip(outputs, results[num_carry:]):
            output[step] = result
    return [*carry, *outputs]


@kernel("pure_callback", returns="shared", multiple=True)
def _callback(*operands: Any, callback: Kernel, result_types: Sequence[Any]) -> list[Any]:
    results = [np.asarray(x) for x in callback(*map(np.array, operands))]
    found = tuple((x.shape, x.dtype) for x in results)
    require(found == result_types, f"a callback returned {found}, but declared {result_types}")
    return results

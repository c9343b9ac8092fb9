"""Loops and branches."""

from collections.abc import Sequence
from typing import Any

from mxjax._core import jax_compat
from mxjax.export.onnx.builder import BOOL, INT64, Builder, Tensor, placeholder
from mxjax.export.onnx.jaxprs import emit
from mxjax.export.onnx.rules import primitive

_COUNTER_AND_CONDITION = (placeholder((), INT64), placeholder((), BOOL))


def _like(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [placeholder(x.shape, x.dtype) for x in tensors]


@primitive("scan")
def _scan(
    g: Builder, *operands: Tensor, jaxpr: Any, length: Any, num_consts: int, num_carry: int, reverse: bool
) -> list[Tensor]:
    constants, start = operands[:num_consts], operands[num_consts:][:num_carry]
    sequences = [g.flip(x, [0] * reverse) for x in operands[num_consts + num_carry :]]
    if length == 0:
        stacked = [x.aval for x in jax_compat.jaxpr_parts(jaxpr)[3][num_carry:]]
        return [*start, *(g.full((0, *x.shape), 0, x.dtype) for x in stacked)]

    def step(counter: Tensor, going: Tensor, *carry: Tensor) -> list[Tensor]:
        return [going, *emit(g, jaxpr, [*constants, *carry, *(g.take(x, counter, 0) for x in sequences)])]

    body = g.body([*_COUNTER_AND_CONDITION, *start], step)
    outputs = _like(start) + [placeholder((length, *x.shape), x.dtype) for x in body.outputs[1 + num_carry :]]
    g.step("Loop", [g.scalar(length), g.constant(True), *start], outputs, body=body)
    return [*outputs[:num_carry], *(g.flip(x, [0] * reverse) for x in outputs[num_carry:])]


@primitive("while")
def _while(
    g: Builder, *operands: Tensor, cond_jaxpr: Any, body_jaxpr: Any, cond_nconsts: int, body_nconsts: int
) -> list[Tensor]:
    """Under `vmap` the condition is an array, and each element's state stops changing when its own fails."""
    constants, start = operands[cond_nconsts:][:body_nconsts], operands[cond_nconsts + body_nconsts :]

    def condition(carry: Sequence[Tensor]) -> Tensor:
        return emit(g, cond_jaxpr, [*operands[:cond_nconsts], *carry])[0]

    def any_of(going: Tensor) -> Tensor:
        return g.reduce("ReduceMax", going, range(going.ndim))

    def step(counter: Tensor, _: Tensor, going: Tensor, *carry: Tensor) -> list[Tensor]:
        new = emit(g, body_jaxpr, [*constants, *carry])
        if going.ndim:
            masks = (g.reshape(going, (*going.shape, *(1,) * (x.ndim - going.ndim))) for x in carry)
            new = list(map(g.where, masks, new, carry))
        going = condition(new)
        return [any_of(going), going, *new]

    state = [condition(start), *start]
    body = g.body([*_COUNTER_AND_CONDITION, *state], step)
    return g.step("Loop", [None, any_of(state[0]), *state], _like(state), body=body)[1:]


@primitive("cond")
def _cond(g: Builder, which: Tensor, *operands: Tensor, branches: Sequence[Any]) -> list[Tensor]:
    def choose(first: int) -> list[Tensor]:
        if first == len(branches) - 1:
            return emit(g, branches[first], operands)
        own = g.body([], lambda: emit(g, branches[first], operands))
        later = g.body([], lambda: choose(first + 1))
        is_own = g.compare("LessOrEqual", which, first)
        return g.step("If", [is_own], _like(own.outputs), then_branch=own, else_branch=later)

    return choose(0)

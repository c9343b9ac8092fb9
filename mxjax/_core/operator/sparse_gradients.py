"""Gradients of sparse forms as MXNet defines them: those of the dense function, sparse where they can be.

`jax.grad` differentiates a sparse array's values alone, and gives a dense input a dense gradient.
The tape and executors use `pull_back` instead.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax

from mxjax._core.arrays import is_float
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator
from mxjax._core.operator.sparse_forms import Dense, SparseForm, SparseGradient, choose
from mxjax._core.sparse.arrays import Sparse, dense_of
from mxjax._core.sparse.sampling import values_at

HANDED_ON = {0: SparseGradient(lambda dense, settings, cotangent, *inputs: cotangent, None)}
"""The gradient of a change of storage."""


def _vjp(function: Callable[..., Any], primals: Sequence[Any], cotangent: Any) -> Sequence[Any]:
    """`jax.vjp` of a function whose result, like its cotangent, may have any storage."""

    def flat(*given: Any) -> tuple[Any, Any]:
        result = function(*given)
        return (result.values, result) if isinstance(result, Sparse) else (result, None)

    _, pullback, pattern = jax.vjp(flat, *primals, has_aux=True)
    return pullback(dense_of(cotangent) if pattern is None else values_at(cotangent, pattern))


def on_stored_items(run: Callable[..., Any]) -> Callable[..., Sparse]:
    """The gradient rule of a form of one input, whose slope is 0 wherever that input is."""

    def rule(dense: Dense, settings: Settings, cotangent: Any, data: Sparse) -> Sparse:
        (found,) = _vjp(lambda x: run(dense, settings, data._holding(x)), [data.values], cotangent)
        return data._holding(found)

    return rule


def _follows_cotangent(operator: Operator, inputs: Sequence[Any]) -> bool:
    """Whether each gradient is zero wherever the cotangent is."""
    return operator.elementwise and not operator.loss_head and len({x.shape for x in inputs}) == 1


def gradient_storage(
    operator: Operator, form: SparseForm, inputs: Sequence[Any], cotangent: str
) -> list[str]:
    """The storage type of each gradient from `pull_back`, given that of the cotangent."""
    usual = cotangent if _follows_cotangent(operator, inputs) else "default"
    return [
        (form.gradients[i].stype or cotangent) if i in form.gradients else usual for i in range(len(inputs))
    ]


def pull_back(
    operator: Operator,
    form: SparseForm,
    settings: Settings,
    wanted: Collection[int],
    cotangent: Any,
    *inputs: Any,
) -> dict[int, Any]:
    """The gradients of the floating-point inputs at the positions `wanted`."""
    if settings.get("forward_stype"):
        settings = {**settings, "forward_stype": "default"}
    dense = functools.partial(operator.function, **settings)
    wanted = [i for i in wanted if is_float(inputs[i]) and is_float(cotangent)]
    found = {
        i: form.gradients[i].rule(dense, settings, cotangent, *inputs) for i in wanted if i in form.gradients
    }
    rest = [i for i in wanted if i not in found]
    if not rest:
        return found
    pattern = cotangent if isinstance(cotangent, Sparse) and _follows_cotangent(operator, inputs) else None
    if pattern:
        given, cotangent = [values_at(x, pattern) for x in inputs], pattern.values
    else:  # an item that is not stored has a gradient too
        given = [dense_of(x) if i in rest else x for i, x in enumerate(inputs)]

    def forward(*chosen: Any) -> Any:
        arrays = [chosen[rest.index(i)] if i in rest else x for i, x in enumerate(given)]
        way = choose(operator.name, arrays, settings) if any(isinstance(x, Sparse) for x in arrays) else None
        result = (
            way.apply(operator.function, arrays, settings)
            if way and way.run
            else dense(*map(dense_of, arrays))
        )
        return result[0] if isinstance(result, tuple) else result

    gradients = _vjp(forward, [given[i] for i in rest], cotangent)
    return found | {i: pattern._holding(x) if pattern else x for i, x in zip(rest, gradients)}

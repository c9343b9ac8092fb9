"""Gradients of sparse forms as MXNet defines them: those of the dense function, sparse where they can be.

`jax.grad` differentiates a sparse array's values alone, and gives a dense input a dense gradient.
The tape and executors use `pull_back` instead.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp

from mxjax._core.arrays import is_float
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator
from mxjax._core.operator.sparse_forms import SparseForm, choose
from mxjax._core.sparse.arrays import Sparse, dense_of, storage_of
from mxjax._core.sparse.sampling import union_of, values_at

Storing = Literal["unchanged", "cotangent", "alike", "zero", "dense"]
"""How MXNet stores the gradient of an input: it is the cotangent itself; like the cotangent; like the input
if the cotangent is too, and else densely; like the input, but empty; or densely."""

_STORING: dict[str, Sequence[Storing]] = {}


def store_gradients(names: str, *ways: Storing) -> None:
    """Say how these operators store each input's gradient. The last way holds for all further inputs."""
    _STORING.update(dict.fromkeys(names.split(), ways))


def storing(operator: Operator, position: int) -> Storing:
    ways = _STORING.get(operator.name, ("dense",))
    return ways[min(position, len(ways) - 1)]


def gradient_storage(
    operator: Operator, form: SparseForm | None, stypes: Sequence[str], cotangent: str
) -> list[str]:
    """The storage type of each input's gradient, from those of the inputs and the cotangent."""
    found = []
    for i, stype in enumerate(stypes):
        way = storing(operator, i)
        if form and i in form.gradients:
            found.append(form.gradients[i].stype)
        elif way in ("unchanged", "cotangent") or (way == "alike" and stype == cotangent):
            found.append(cotangent)
        else:
            found.append(stype if way == "zero" else "default")
    return found


def _vjp(function: Callable[..., Any], primals: Sequence[Any], cotangent: Any) -> Sequence[Any]:
    """`jax.vjp` of a function whose result, like its cotangent, may have any storage."""

    def flat(*given: Any) -> tuple[Any, Any]:
        result = function(*given)
        return (result.values, result) if isinstance(result, Sparse) else (result, None)

    _, pullback, pattern = jax.vjp(flat, *primals, has_aux=True)
    return pullback(dense_of(cotangent) if pattern is None else values_at(cotangent, pattern))


def _zeros_like(array: Any) -> Any:
    return (array.zeros if isinstance(array, Sparse) else jnp.zeros)(array.shape, array.dtype)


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
    for i in wanted:
        if storing(operator, i) == "zero":
            found[i] = _zeros_like(inputs[i])
        elif storing(operator, i) == "unchanged":
            found[i] = cotangent
    rest = [i for i in wanted if i not in found]
    if not rest:
        return found
    stypes = gradient_storage(operator, form, list(map(storage_of, inputs)), storage_of(cotangent))
    if stypes[rest[0]] == "default":  # an element that is not stored has a gradient too
        pattern, given = None, [dense_of(x) if i in rest else x for i, x in enumerate(inputs)]
    else:
        pattern = union_of(cotangent, *inputs) if storing(operator, rest[0]) == "alike" else cotangent
        given, cotangent = [values_at(x, pattern) for x in inputs], values_at(cotangent, pattern)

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

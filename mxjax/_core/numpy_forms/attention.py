"""NumPy forms of the products of multi-head attention, on projections that are interleaved head by head."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.common import Array, Result, float_form
from mxjax._core.numpy_forms.products import product
from mxjax._core.operator.attributes import Settings


def _parts(x: Array, heads: int, count: int) -> Array:
    """The `count` parts along the first axis, each with shape (batch * heads, steps, width)."""
    return x.reshape(len(x), x.shape[1] * heads, count, -1).transpose(2, 1, 0, 3)


def _interleaved(shape: Shape, heads: int, count: int, first: int, *parts: Array) -> Array:
    """Projections that hold `parts` from position `first` on, and zeros elsewhere."""
    x = np.zeros(shape, parts[0].dtype)
    for place, part in zip(_parts(x, heads, count)[first:], parts):
        place[...] = part
    return x


def _divides(shape: Shape, heads: int, count: int) -> bool:
    return len(shape) == 3 and 0 not in shape and heads > 0 and shape[2] % (heads * count) == 0


def _scores(queries: Array, keys: Array) -> tuple[Array, Any]:
    root = math.sqrt(keys.shape[2])
    y, pullback = product(queries / root, keys, False, True)

    def gradients(g: Array) -> tuple[Array, Array]:
        for_queries, for_keys = pullback((True, True), g)
        return for_queries / root, for_keys

    return y, gradients


@float_form(ops.interleaved_matmul_selfatt_qk, when=lambda s, xs: _divides(xs[0].shape, s["heads"], 3))
def _self_scores(x: Array, *, heads: int) -> Result:
    y, gradients = _scores(*_parts(x, heads, 3)[:2])
    return (y,), lambda needed, g: (_interleaved(x.shape, heads, 3, 0, *gradients(g)),)


def _can_score(settings: Settings, inputs: Sequence[Any]) -> bool:
    queries, pairs = inputs[0].shape, inputs[1].shape
    is_divisible = _divides(queries, settings["heads"], 1) and _divides(pairs, settings["heads"], 2)
    return is_divisible and pairs[1:] == (queries[1], 2 * queries[2])


@float_form(ops.interleaved_matmul_encdec_qk, when=_can_score)
def _cross_scores(queries: Array, pairs: Array, *, heads: int) -> Result:
    y, gradients = _scores(_parts(queries, heads, 1)[0], _parts(pairs, heads, 2)[0])
    return (y,), lambda needed, g: [
        _interleaved(x.shape, heads, count, 0, part)
        for x, count, part in zip((queries, pairs), (1, 2), gradients(g))
    ]


def _register_attending(definition: Any, count: int) -> None:
    def fits(settings: Settings, inputs: Sequence[Any]) -> bool:
        shape, weights, heads = inputs[0].shape, inputs[1].shape, settings["heads"]
        is_shaped = _divides(shape, heads, count) and len(weights) == 3 and 0 not in weights
        return is_shaped and weights[::2] == (shape[1] * heads, shape[0])

    @float_form(definition, when=fits)
    def form(x: Array, attention: Array, *, heads: int) -> Result:
        mixed, gradients = product(attention, _parts(x, heads, count)[-1], False, False)

        def pullback(needed: Any, g: Array) -> Any:
            for_attention, for_values = gradients((needed[1], True), _parts(g, heads, 1)[0])
            return _interleaved(x.shape, heads, count, count - 1, for_values), for_attention

        return (mixed.swapaxes(0, 1).reshape(attention.shape[1], x.shape[1], -1),), pullback


_register_attending(ops.interleaved_matmul_selfatt_valatt, 3)
_register_attending(ops.interleaved_matmul_encdec_valatt, 2)

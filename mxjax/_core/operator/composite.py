"""The means to define an operator by calls of others, so that a graph can replace its node by theirs.

Such an operator is `composite`. Its function touches its inputs only through `call`, `formula` and `rescale`,
and reads just their `shape` and `dtype`. On arrays that computes, and on `Placeholder`s it adds nodes.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator
from mxjax._core.operator.rules import Slots, like_first

Value = Any
"""An array or a `Placeholder`."""
Rounding = Literal["nearest", "truncate", "none"]


class Placeholder(abc.ABC):
    """Stands for an array while a graph is being built."""

    shape: Shape
    dtype: np.dtype

    @abc.abstractmethod
    def add_node(self, operator: Operator, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Sequence[Any]:
        """The outputs of a new node in the same graph."""


def _apply(beside: Value, operator: Operator, inputs: Sequence[Value], attrs: Mapping[str, Any]) -> Any:
    if isinstance(beside, Placeholder):
        return beside.add_node(operator, inputs, attrs)
    return operator.call(inputs, operator.parse(attrs))


def call(function: Any, *inputs: Value, **attrs: Any) -> Value:
    """The first output of an operator, or of a function of `mxjax.ops`, when predicting."""
    return _apply(inputs[0], getattr(function, "operator", function), inputs, attrs)[0]


@dataclass(frozen=True)
class Formula:
    """`function(xp, *arrays, **keywords)`, where `xp` is `numpy` or `jax.numpy`, and its results' shapes."""

    function: Callable[..., Sequence[Any]]
    shapes: tuple[Shape, ...]
    keywords: tuple[tuple[str, Any], ...]

    @classmethod
    def of_constants(cls, values: Sequence[float], shapes: Sequence[Shape]) -> "Formula":
        return cls(_given, tuple(shapes), (("values", tuple(values)),))

    def __call__(self, xp: Any, *arrays: Any) -> tuple[Any, ...]:
        results = self.function(xp, *arrays, **dict(self.keywords))
        return tuple(xp.asarray(x, "float32").reshape(shape) for x, shape in zip(results, self.shapes))


def _evaluate(*inputs: Array, formula: Formula) -> tuple[Array, ...]:
    return formula(jnp, *map(lax.stop_gradient, inputs))


def _formula_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    for i, shape in enumerate(settings["formula"].shapes):
        outputs[i] = shape


def _float32_outputs(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    for i in range(len(outputs)):
        outputs[i] = "float32"


FORMULA = Operator(
    "formula",
    _evaluate,
    outputs=lambda settings: len(settings["formula"].shapes),
    shapes=_formula_shapes,
    dtypes=_float32_outputs,
)


def formula(
    function: Callable[..., Sequence[Any]], shapes: Sequence[Shape], *inputs: Value, **keywords: Any
) -> Sequence[Value]:
    """The float32 results of a `Formula`, as one node that passes no gradient. It is for small results."""
    bound = Formula(function, tuple(shapes), tuple(keywords.items()))
    return _apply(inputs[0], FORMULA, inputs, {"formula": bound})


def _given(xp: Any, *, values: Sequence[float]) -> Sequence[float]:
    return values


def constants(beside: Value, *values: float, shape: Shape = (1,)) -> Sequence[Value]:
    """A float32 array for each number, of the same kind as `beside`."""
    bound = Formula.of_constants(values, [shape] * len(values))
    return _apply(beside, FORMULA, (), {"formula": bound})


def _rescale(*inputs: Array, rounding: Rounding, bounds: tuple[float, ...]) -> Array:
    data, scale, *rest = map(lax.stop_gradient, inputs)
    result = data * scale
    if len(rest) % 2:
        result += rest[0]
    if len(rest) > 1:
        result += rest[-2] * rest[-1]
    result = jnp.clip(result, *bounds) if bounds else result
    return result if rounding == "none" else jnp.round(result) if rounding == "nearest" else jnp.trunc(result)


RESCALE = Operator("rescale", _rescale, shapes=like_first, dtypes=_float32_outputs, elementwise=True)


def rescale(
    data: Value,
    scale: Value,
    shift: Value | None = None,
    addend: Sequence[Value] = (),
    *,
    rounding: Rounding = "none",
    bounds: Sequence[float] = (),
) -> Value:
    """`data * scale + shift + addend[0] * addend[1]`, clipped to `bounds` and rounded, without a gradient.

    All are float32 and of one rank, and the others broadcast to `data`. Ties round to even.
    """
    inputs = (data, scale, *([] if shift is None else [shift]), *addend)
    return call(RESCALE, *inputs, rounding=rounding, bounds=tuple(bounds))

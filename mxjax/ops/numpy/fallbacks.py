"""The `Custom` operators that MXNet's `sym.np` puts in a graph, for three functions that have no operator."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError
from mxjax._core.operator.attributes import Attribute, DType, Settings
from mxjax._core.operator.rules import Slots
from mxjax.ops.user_defined import Definition, register

_SHAPE = Attribute.from_annotation("shape", Shape, ())
_DTYPE = Attribute.from_annotation("dtype", DType | None, None)


def _no_gradient(cotangents: object) -> Any:
    raise MXNetError("resize, empty_like and unravel_index have no gradient as Custom operators")


def _definition(
    function: Callable[[np.ndarray], Any], shape: Callable[[Any], Any], dtype: str | None = None
) -> Definition:
    """`shape` gives the output's from the input's, or from None. The dtype is by default the input's."""

    def shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        outputs[0] = shape(inputs[0])

    def dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        outputs[0] = dtype or inputs[0]

    def run(values: Sequence[Any], training: bool) -> Any:
        return [np.asarray(function(np.asarray(values[0])), dtype or values[0].dtype)], _no_gradient

    return Definition(("data",), (), ("output",), False, shapes, dtypes, run)


def _resize(attributes: Any) -> Definition:
    shape = _SHAPE.parse(dict(attributes).get("new_shape"))
    return _definition(lambda data: np.resize(data, shape), lambda given: shape)


def _empty_like(attributes: Any) -> Definition:
    return _definition(np.zeros_like, lambda given: given, _DTYPE.parse(dict(attributes).get("dtype")))


def _unravel_index(attributes: Any) -> Definition:
    shape = _SHAPE.parse(dict(attributes).get("shape"))
    return _definition(
        lambda data: np.unravel_index(data, shape),
        lambda given: None if given is None else (len(shape), *given),
    )


register("resize_fallback", _resize)
register("empty_like_fallback", _empty_like)
register("unravel_index_fallback", _unravel_index)

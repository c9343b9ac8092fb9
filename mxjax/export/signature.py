"""The shapes and dtypes of an exported model's inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax._core.errors import listed, require, suggestion
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.nodes import Entry
from mxjax._core.operator.rules import UNKNOWN, describe
from mxjax._core.scopes import numpy_shapes
from mxjax.loader import Model, values
from mxjax.loader.model import infer_types

Shapes = Mapping[str, Sequence[int | str]]
"""Shapes by input name. A name in place of a number is a free length."""


def check_model(model: Model) -> None:
    require(isinstance(model, Model), f"export takes a Model, not {type(model).__name__}; use mxjax.load")
    require(not model.missing_weights, f"cannot export without the weights {listed(model.missing_weights)}")


def free_lengths(shapes: Shapes) -> list[str]:
    return sorted({x for shape in shapes.values() for x in shape if isinstance(x, str)})


def with_free_batch(shapes: Shapes) -> Shapes:
    """Free the first axis of each input that is as long there as the first input."""
    batch = next((shape[0] for shape in shapes.values() if shape), None)
    return {
        name: ("N", *shape[1:]) if shape and shape[0] == batch else shape for name, shape in shapes.items()
    }


def with_lengths(shapes: Shapes, lengths: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
    """The shapes with a number for each free length."""
    return {
        name: tuple(lengths[x] if isinstance(x, str) else int(x) for x in shape)
        for name, shape in shapes.items()
    }


def _check_names(model: Model, what: str, given: Mapping[str, Any]) -> None:
    require(isinstance(given, Mapping), f"{what} must be a dict by input name, not {type(given).__name__}")
    for name in given:
        hint = suggestion(name, model.input_names) or f"; the model's inputs are {listed(model.input_names)}"
        require(name in model.input_names, f"{what} has the unknown input {name!r}{hint}")


def input_shapes(model: Model, given: Shapes) -> Shapes:
    """Each input's shape, as given or as the graph implies. One open axis in an input is the batch."""
    _check_names(model, "shapes", given)
    least = 0 if model.graph.has_numpy_shapes or numpy_shapes.value else 1
    for name, shape in given.items():
        require(
            isinstance(shape, tuple | list)
            and len(shape) >= least
            and all(_is_length(n, least) for n in shape),
            f"the shape of {name!r} must be a tuple of positive lengths and names, not {shape!r}",
        )
    partial = {name: tuple(UNKNOWN if isinstance(x, str) else int(x) for x in given[name]) for name in given}
    known = infer_types(model, partial).shapes
    implied = {node.name: known[Entry(node)] for node in model.graph.variables}
    batch = next((x for shape in given.values() for x in shape if isinstance(x, str)), "N")
    shapes = {}
    for name in model.input_names:
        found = implied[name]
        require(
            name in given or (found and found.count(UNKNOWN) <= 1),
            f"give the shape of input {name!r}: the model says only {describe(found)}",
        )
        shapes[name] = given.get(name) or [batch if x == UNKNOWN else x for x in found or ()]
    return shapes


def _is_length(length: Any, least: int) -> bool:
    if isinstance(length, str):
        return (
            length.isascii()
            and length.isidentifier()
            and length not in ("_", "min", "max", "mod", "floordiv")
        )
    return hasattr(length, "__index__") and length >= least


def input_dtypes(model: Model, given: Mapping[str, Any]) -> dict[str, str]:
    _check_names(model, "dtypes", given)
    own = values.input_types(model.graph, {k: x.dtype.name for k, x in (model.params | model.state).items()})
    dtypes = {}
    for name in model.input_names:
        dtype = given.get(name, own[name].dtype)
        try:
            dtypes[name] = dtype if isinstance(dtype, str) else jnp.dtype(dtype).name
        except TypeError:
            dtypes[name] = repr(dtype)
        require(dtypes[name] in CODE_BY_DTYPE, f"dtype {dtype} is not one of {', '.join(CODE_BY_DTYPE)}")
    return dtypes


def accepted_dtype(model: Model, name: str, dtype: np.dtype) -> np.dtype:
    """The dtype that the model casts an input of this dtype to."""
    rule = model._types[name]
    return dtype if dtype in rule.accepted else rule.dtype

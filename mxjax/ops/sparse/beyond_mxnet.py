"""Calls whose result `mxjax.ops` keeps sparse. MXNet makes it dense, and so do `nd` and graphs."""

import operator
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp

from mxjax._core.arrays import normalize_axis
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.sparse_forms import OPS_FORMS, Dense, define, form
from mxjax._core.sparse.arrays import Sparse
from mxjax.ops.sparse.elementwise import at_stored, broadcasts_to, on_values
from mxjax.ops.sparse.indexing import transposed

define("Cast amp_cast", "c:c r:r", on_values, table=OPS_FORMS)


def _swaps_two_axes(settings: Settings, inputs: Sequence[Any]) -> bool:
    if inputs[0].ndim != 2:
        return False
    if "axes" in settings:
        return [normalize_axis(axis, 2) for axis in settings["axes"]] in ([], [1, 0])
    return normalize_axis(settings["dim1"], 2) != normalize_axis(settings["dim2"], 2)


@form("transpose SwapAxis", "[cr]:c", when=_swaps_two_axes, table=OPS_FORMS)
def _transpose(dense: Dense, settings: Settings, data: Sparse) -> Sparse:
    return transposed(data)


@form("Dropout", "c:c r:r", table=OPS_FORMS)
def _dropout(dense: Dense, settings: Settings, data: Sparse) -> Sparse:
    if not settings["axes"]:
        return data._holding(dense(data.values))
    shared = {normalize_axis(axis, data.ndim) for axis in settings["axes"]}
    ones = jnp.ones([1 if axis in shared else n for axis, n in enumerate(data.shape)], data.dtype)
    return at_stored(operator.mul, data, dense(ones))


def _keeps_shape(sparse: int) -> Any:
    return lambda settings, inputs: broadcasts_to(inputs[1 - sparse].shape, inputs[sparse].shape)


@form("broadcast_mul", "rd:r", when=_keeps_shape(0), table=OPS_FORMS)
@form(
    "broadcast_mul", "cc:c rr:r", when=lambda _, inputs: inputs[0].shape == inputs[1].shape, table=OPS_FORMS
)
def _multiply(dense: Dense, settings: Settings, lhs: Sparse, rhs: Any) -> Sparse:
    return at_stored(operator.mul, lhs, rhs)


@form("broadcast_mul", "dc:c dr:r", when=_keeps_shape(1), table=OPS_FORMS)
def _multiply_from_the_left(dense: Dense, settings: Settings, lhs: Any, rhs: Sparse) -> Sparse:
    return at_stored(operator.mul, rhs, lhs)

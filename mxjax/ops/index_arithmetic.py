"""Operators that compute indices from a shape."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, as_index, normalize_axis, real_dtype
from mxjax._core.errors import require
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import usual_dtypes
from mxjax._core.sizes import grid


def _require_lengths(shape: Shape) -> None:
    valid = bool(shape) and all(length > 0 for length in shape[1:])
    require(valid, "needs a shape whose lengths after the first are positive")


@operator("_ravel_multi_index", "ravel_multi_index", exact_inputs=("data",), gives_indices=True)
def ravel_multi_index(data: Array, *, shape: Shape = ()) -> Array:
    """Turn each column of `data`, an index into an array of shape `shape`, into a flat index.

    Indices are not checked against `shape`.

    Args:
        data: A matrix of shape `(len(shape), n)`, with a row for each axis.
        shape: The shape of the indexed array, which is in row-major order. Its first length does not matter,
            and may be -1.

    Returns:
        A vector of length `n`, in the dtype of `data`.
    """
    _require_lengths(shape)
    require(data.ndim == 2 and len(data) == len(shape), f"data must be a matrix of {len(shape)} rows")
    flat, *others = as_index(data)
    for row, length in zip(others, shape[1:]):
        flat = flat * length + row
    return flat.astype(data.dtype)


@operator("_unravel_index", "unravel_index", exact_inputs=("data",), gives_indices=True)
def unravel_index(data: Array, *, shape: Shape = ()) -> Array:
    """Turn flat indices into indices into an array of shape `shape`, along a new first axis.

    Args:
        data: Flat indices, in an array of any shape.
        shape: The shape of the indexed array, which is in row-major order. Its first length does not matter,
            and may be -1.

    Returns:
        An array of shape `(len(shape), *data.shape)`, in the dtype of `data`.
    """
    _require_lengths(shape)
    rest, rows = as_index(data), []
    for length in reversed(shape[1:]):
        divisor = jnp.asarray(length, rest.dtype)
        rows.append(lax.rem(rest, divisor))
        rest = lax.div(rest, divisor)
    return jnp.stack([rest, *reversed(rows)]).astype(data.dtype)


@operator("_contrib_index_array", dtypes=usual_dtypes(output="int64"), amp="widest")
def index_array(data: Array, *, axes: Shape | None = None) -> Array:
    """Give each element's own index, along a new last axis.

    Args:
        data: An array of which only the shape is read.
        axes: The axes whose coordinates are given, in this order. None means all.

    Returns:
        An int64 array of shape `(*data.shape, len(axes))`.
    """
    chosen = range(data.ndim) if axes is None else [normalize_axis(axis, data.ndim) for axis in axes]
    grids = grid(data.shape, real_dtype("int64"))
    return jnp.moveaxis(grids[np.array(chosen, "int32")], 0, -1)

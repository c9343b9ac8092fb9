"""Operators that write into an array at given positions."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, as_index, convert
from mxjax._core.errors import require
from mxjax._core.operator.attributes import DType, Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, like_first, usual_dtypes
from mxjax.ops.gathering import coordinates, require_coordinates_in_range, require_in_range

operator = family(amp="widest")


def _is_class(indices: Array, depth: int) -> Array:
    """For each index, a row of `depth` booleans that is true at that index, if it is in range."""
    return jax.nn.one_hot(as_index(indices), depth, dtype=bool)


@operator("one_hot")
def one_hot(
    indices: Array, *, depth: int, on_value: Scalar = 1.0, off_value: Scalar = 0.0, dtype: DType = "float32"
) -> Array:
    """Add a last axis of length `depth` that holds `on_value` at each index, and else `off_value`.

    Args:
        indices: Classes, in an array of any shape and dtype. Floats truncate. One out of range, such as -1,
            gives a row of `off_value`.
        depth: The number of classes.
        on_value, off_value: The values at the class, and at all others.
        dtype: The result's dtype.

    Returns:
        An array of shape `(*indices.shape, depth)`.

    Examples:
        >>> ops.one_hot(jnp.array([2, -1]), depth=3).tolist()
        [[0.0, 0.0, 1.0], [0.0, 0.0, 0.0]]
    """
    require(depth >= 0, "depth must not be negative")
    return jnp.where(_is_class(indices, depth), convert(on_value, dtype), convert(off_value, dtype))


def _require_one_for_each_row(matrix: Array, *vectors: Array) -> None:
    fits = matrix.ndim == 2 and all(vector.shape == matrix.shape[:1] for vector in vectors)
    require(fits, "needs a matrix, and vectors that have one element for each of its rows")


@operator("_onehot_encode", exact_inputs=("lhs",))
def onehot_encode(lhs: Array, rhs: Array) -> Array:
    """Encode the indices `lhs` as one-hot rows, in a matrix of the shape of `rhs`.

    Args:
        lhs: Classes of shape (n,). One out of range gives a row of zeros.
        rhs: A matrix of shape (n, classes), whose values are not read.

    Returns:
        Zeros and ones in the shape and dtype of `rhs`.
    """
    _require_one_for_each_row(rhs, lhs)
    return _is_class(lhs, rhs.shape[1]).astype(rhs.dtype)


@operator("fill_element_0index", shapes=like_first, exact_inputs=("rhs",))
def fill_element_0index(lhs: Array, mhs: Array, rhs: Array) -> Array:
    """Set `lhs[i, rhs[i]]` to `mhs[i]` in each row `i`.

    Args:
        lhs: A matrix of shape (n, m).
        mhs: The new values, of shape (n,).
        rhs: Their columns, of shape (n,). One out of range changes nothing.

    Returns:
        A changed copy of `lhs`.
    """
    _require_one_for_each_row(lhs, mhs, rhs)
    return jnp.where(_is_class(rhs, lhs.shape[1]), mhs[:, None], lhs)


@jax.custom_jvp
def _overwrite(base: Array, values: Array, positions: tuple[Array, ...]) -> Array:
    """Set `base[positions]` to `values`, where the last of several writes to one place wins."""
    # XLA leaves the order of such writes open, so each of them writes the winner's value.
    order = jnp.arange(positions[0].size, dtype="int32").reshape(positions[0].shape)
    winners = jnp.zeros(base.shape[: len(positions)], "int32").at[positions].max(order)[positions]
    slices = values.reshape(order.size, *base.shape[len(positions) :])
    return base.at[positions].set(slices[winners])


@_overwrite.defjvp
def _overwrite_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    # MXNet gives an overwritten value the gradient of its place, as if the writes were summed.
    base, _, positions = primals
    kept = jnp.ones(base.shape, bool).at[positions].set(False)
    return _overwrite(*primals), jnp.where(kept, tangents[0], 0).at[positions].add(tangents[1])


def _scatter(base: Array, values: Array, indices: Array) -> Array:
    positions = coordinates(indices, base.shape)
    needed = indices.shape[1:] + base.shape[len(positions) :]
    require(values.shape == needed, f"the values have shape {values.shape}, but {needed} is needed")
    return _overwrite(base, values, positions)


def _check_scatter(inputs: Sequence[Array], settings: Settings) -> None:
    require_coordinates_in_range(inputs[-1], settings["shape"])


def _scatter_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = settings["shape"]


@operator("scatter_nd", shapes=_scatter_shapes, check_values=_check_scatter)
def scatter_nd(data: Array, indices: Array, *, shape: Shape) -> Array:
    """Write `data` into zeros of shape `shape`, at the places from which `gather_nd` would read it.

    The last of several writes to one place wins, yet each gets that place's gradient. An index that is out of
    range raises, and writes nothing under `jit`.

    Args:
        data: The values, of shape `indices.shape[1:] + shape[m:]`.
        indices: Shape (m, ...), with at least two axes. Row `i` indexes axis `i` of the result. Floats
            truncate, and a negative index counts from the end.
        shape: The result's shape, of at least `m` axes.

    Returns:
        An array of shape `shape`, in the dtype of `data`.

    Examples:
        >>> ops.scatter_nd(jnp.array([1, 2, 3]), jnp.array([[0, 0, 2]]), shape=(4,)).tolist()
        [2, 0, 3, 0]
    """
    return _scatter(jnp.zeros(shape, data.dtype), data, indices)


def _scatter_set_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["lhs"] = outputs[0] = settings["shape"]


@operator("_scatter_set_nd", shapes=_scatter_set_shapes, check_values=_check_scatter)
def scatter_set_nd(lhs: Array, rhs: Array, indices: Array, *, shape: Shape) -> Array:
    """Write `rhs` into `lhs`, as `scatter_nd` writes into zeros.

    Args:
        lhs: The array whose other elements are kept.
        rhs: The values, of shape `indices.shape[1:] + shape[m:]`.
        indices: Shape (m, ...), with at least two axes. Row `i` indexes axis `i` of the result. Floats
            truncate, and a negative index counts from the end.
        shape: The shape of `lhs`.

    Returns:
        A changed copy of `lhs`.
    """
    return _scatter(lhs, rhs, indices)


def _index_copy_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    old, index = inputs["old_tensor"], inputs["index_vector"]
    require(index is None or len(index) == 1, "index_vector must have 1 dimension")
    if old is not None and index is not None:
        inputs["new_tensor"] = (*index, *old[1:])


@operator(
    "_contrib_index_copy",
    shapes=_index_copy_shapes,
    dtypes=usual_dtypes(free=("index_vector",)),
    check_values=lambda inputs, settings: require_in_range(inputs[1], 0, inputs[0].shape[0]),
    exact_inputs=("index_vector",),
)
def index_copy(old_tensor: Array, index_vector: Array, new_tensor: Array) -> Array:
    """Replace the rows `index_vector` of `old_tensor` with the rows of `new_tensor`.

    Of several writes to one row, the last wins.

    Args:
        old_tensor: An array of shape (n, ...).
        index_vector: Row numbers of shape (k,). One out of range raises, except under `jit`.
        new_tensor: The new rows, of shape (k, ...).

    Returns:
        A changed copy of `old_tensor`.
    """
    return _overwrite(old_tensor, new_tensor, (as_index(index_vector),))

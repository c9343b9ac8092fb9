"""Operators that read an array at given positions.

Indices may have any dtype: floats truncate, and get a zero gradient.
"""

from collections.abc import Sequence
from typing import Literal

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, Shape, as_index, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import DType, Settings
from mxjax._core.operator.conveniences import length_of
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import OperatorIndexError
from mxjax._core.operator.rules import UNKNOWN, Slots, is_complete, like_first, tie, usual_dtypes, with_axis
from mxjax._core.sizes import all_at_least, at_least, is_free, max_dim, min_dim
from mxjax.ops.reshaping import remove_axis

operator = family(amp="widest")


def require_in_range(indices: Array | np.ndarray, low: int, length: int) -> None:
    """Raise unless each of the concrete `indices` lies from `low` to `length - 1`."""
    whole = np.trunc(np.asarray(indices, "float64"))
    outside = whole[~((low <= whole) & (whole < length))]
    if outside.size:
        raise OperatorIndexError(f"index {outside[0]:.0f} is out of range for a length of {length}")


def _positions(indices: Array, length: int, mode: str = "clip") -> Array:
    """`indices` as integers that lie within `length`."""
    require(at_least(length, 1) or indices.size == 0, "cannot take from an empty axis")
    return as_index(indices) % length if mode == "wrap" else jnp.clip(as_index(indices), 0, length - 1)


def _check_take(inputs: Sequence[Array], settings: Settings) -> None:
    if settings["mode"] == "raise":
        require_in_range(inputs[1], 0, inputs[0].shape[normalize_axis(settings["axis"], inputs[0].ndim)])


def _take_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    data, indices = inputs
    if data is not None and indices is not None:
        axis = normalize_axis(settings["axis"], len(data))
        outputs[0] = (*data[:axis], *indices, *data[axis + 1 :])


@operator("take", shapes=_take_shapes, check_values=_check_take)
def take(
    a: Array, indices: Array, *, axis: int = 0, mode: Literal["raise", "wrap", "clip"] = "clip"
) -> Array:
    """Take slices of `a` along `axis`, which the axes of `indices` replace.

    By default indices are clipped, so -1 is the first slice, not the last.

    Args:
        a: The array to read.
        indices: Positions, in an array of any shape and dtype. Floats truncate.
        axis: The axis of `a` that is indexed.
        mode: For an index outside 0 to `length - 1`, `clip` takes the nearest end, `wrap` takes it modulo the
            length, and `raise` raises. Under `jit`, `raise` clips too.

    Returns:
        An array of shape `a.shape[:axis] + indices.shape + a.shape[axis + 1:]`.

    Examples:
        >>> ops.take(jnp.array([10, 20, 30]), jnp.array([2, -1, 5])).tolist()
        [30, 10, 30]
        >>> ops.take(jnp.array([10, 20, 30]), jnp.array([2, -1, 4]), mode="wrap").tolist()
        [30, 30, 20]
    """
    axis = normalize_axis(axis, a.ndim)
    return jnp.take(a, _positions(indices, a.shape[axis], mode), axis, mode="clip")


def _batch_take_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    inputs.suggest("indices", "int32")


@operator("batch_take", dtypes=_batch_take_dtypes)
def batch_take(a: Array, indices: Array) -> Array:
    """Take one element from each row: `a[i, indices[i]]`.

    Args:
        a: An array of at least two axes, whose rows lie along the last.
        indices: One position for each row. Floats truncate, and positions are clipped to the row.

    Returns:
        An array of the shape of `indices`.
    """
    require(a.ndim >= 2, "a must have at least 2 dimensions")
    require(a.size == indices.size * a.shape[-1], "needs one index for each row")
    return _pick(a, indices, a.ndim - 1, "clip").reshape(indices.shape)


def _pick(data: Array, index: Array, axis: int, mode: str) -> Array:
    positions = _positions(index, data.shape[axis], mode).reshape(with_axis(data.shape, axis, 1))
    return jnp.take_along_axis(data, positions, axis, mode="promise_in_bounds")


def _pick_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(settings["axis"] is not None, "needs an axis")
    if (data := inputs["data"]) is None:
        return
    axis = normalize_axis(settings["axis"], len(data))
    kept, dropped = with_axis(data, axis, 1), remove_axis(data, axis) or (1,)
    inputs["index"] = kept if len(inputs["index"] or ()) == len(data) else dropped
    outputs[0] = kept if settings["keepdims"] else dropped


@operator("pick", "choose_element_0index", shapes=_pick_shapes)
def pick(
    data: Array,
    index: Array,
    *,
    axis: int | None = -1,
    keepdims: bool = False,
    mode: Literal["wrap", "clip"] = "clip",
) -> Array:
    """Take one element along `axis` at each position of the other axes.

    For a matrix and the last axis, that is `data[i, index[i]]`.

    Args:
        data: The array to read, such as scores for each class.
        index: Positions, in the shape of `data` without `axis` or with a length of 1 there. Floats truncate.
        axis: The axis that is indexed. None raises.
        keepdims: Whether `axis` stays in the result, with length 1.
        mode: For an index out of range, `clip` takes the nearest end, so -1 is the first element. `wrap`
            takes it modulo the length.

    Returns:
        An array of the shape of `data` without `axis`, or (1,) for a vector.

    Examples:
        >>> ops.pick(jnp.array([[1, 2, 3], [4, 5, 6]]), jnp.array([2, 0])).tolist()
        [3, 4]
    """
    assert axis is not None
    picked = _pick(data, index, normalize_axis(axis, data.ndim), mode)
    return picked if keepdims else picked.reshape(remove_axis(data.shape, axis) or (1,))


choose_element_0index = pick


def _embedding_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    table = settings["input_dim"], settings["output_dim"]
    require(all_at_least(table, 1), "input_dim and output_dim must be positive")
    inputs["weight"] = table
    if inputs["data"] is not None:
        outputs[0] = (*inputs["data"], table[1])


def _embedding_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, "weight"), (outputs, 0))
    inputs.suggest("weight", settings["dtype"])
    outputs[0] = inputs["weight"]


TABLE_SIZES = {"input_dim": length_of("weight", 0), "output_dim": length_of("weight", 1)}


@operator(
    "Embedding",
    "_sparse_Embedding",
    inferred=TABLE_SIZES,
    shapes=_embedding_shapes,
    dtypes=_embedding_dtypes,
    indices=("data",),
)
def embedding(
    data: Array,
    weight: Array,
    *,
    input_dim: int,
    output_dim: int,
    dtype: DType = "float32",
    sparse_grad: bool = False,
) -> Array:
    """Look up a row of `weight` for each index in `data`.

    Indices are clipped to the table, so -1 reads the first row, and its gradient goes there.

    Args:
        data: Row numbers, in an array of any shape and dtype. Floats truncate.
        weight: The table, of shape (input_dim, output_dim).
        input_dim: The number of rows, such as the size of a vocabulary.
        output_dim: The length of a row.
        dtype: The weight's dtype, where nothing else in a graph decides it.
        sparse_grad: Asks autograd for a row-sparse gradient of `weight`, which has the same values.

    Returns:
        An array of shape `(*data.shape, output_dim)`, in the dtype of `weight`.

    Examples:
        >>> ops.embedding(jnp.array([2, 0]), jnp.arange(6.0).reshape(3, 2)).tolist()
        [[4.0, 5.0], [0.0, 1.0]]
    """
    return jnp.take(weight, _positions(data, input_dim), 0, mode="clip")


@operator(
    "_contrib_SparseEmbedding",
    inferred=TABLE_SIZES,
    shapes=_embedding_shapes,
    dtypes=_embedding_dtypes,
    check_values=lambda inputs, settings: require_in_range(inputs[0], 0, settings["input_dim"]),
    indices=("data",),
)
def sparse_embedding(
    data: Array,
    weight: Array,
    *,
    input_dim: int,
    output_dim: int,
    dtype: DType = "float32",
    sparse_grad: bool = False,
    deterministic: bool = False,
) -> Array:
    """Look up rows as `embedding` does, with a weight and a gradient that MXNet stores row-sparse.

    An index that is out of range raises, and is clipped under `jit`.

    Args:
        data: Row numbers, in an array of any shape and dtype. Floats truncate.
        weight: The table, of shape (input_dim, output_dim).
        input_dim: The number of rows, such as the size of a vocabulary.
        output_dim: The length of a row.
        dtype: The weight's dtype, where nothing else in a graph decides it.
        sparse_grad: Accepted as in `embedding`. It changes no value.
        deterministic: A hint for MXNet's kernels, without effect.

    Returns:
        An array of shape `(*data.shape, output_dim)`, in the dtype of `weight`.
    """
    return embedding(data, weight, input_dim=input_dim, output_dim=output_dim)


def coordinates(indices: Array, shape: Shape) -> tuple[Array, ...]:
    """One integer array for each leading axis of `shape`, from the first axis of `indices`."""
    require(indices.ndim >= 2, "indices must have at least 2 dimensions")
    require(indices.shape[0] <= len(shape), f"indices address {indices.shape[0]} axes of {shape}")
    return tuple(as_index(indices))


def require_coordinates_in_range(indices: Array, shape: Shape) -> None:
    for row, length in zip(np.asarray(indices), shape):
        require_in_range(row, -length, length)


@operator(
    "gather_nd",
    check_values=lambda inputs, settings: require_coordinates_in_range(inputs[1], inputs[0].shape),
)
def gather_nd(data: Array, indices: Array) -> Array:
    """Compute `data[indices[0], indices[1], ...]`.

    The coordinates lie along the first axis of `indices`, not the last. A negative index counts from the end.
    One that is out of range raises, and is clipped under `jit`.

    Args:
        data: The array to read, of at least `m` axes.
        indices: Shape (m, ...), with at least two axes. Row `i` indexes axis `i` of `data`. Floats truncate.

    Returns:
        An array of shape `indices.shape[1:] + data.shape[m:]`.

    Examples:
        >>> ops.gather_nd(jnp.array([[1, 2], [3, 4]]), jnp.array([[1, 0], [0, 1]])).tolist()
        [3, 2]
    """
    return data.at[coordinates(indices, data.shape)].get(mode="clip")


def _where_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs["condition"] and not is_complete(inputs["condition"]):  # MXNet then infers nothing
        return
    tie((inputs, "x"), (inputs, "y"), (outputs, 0))
    condition, values = inputs["condition"], inputs["x"]
    if values is not None and condition is not None:
        inputs["condition"] = values[:1] if len(condition) == 1 else values


@operator(
    "where",
    "_sparse_where",
    shapes=_where_shapes,
    dtypes=usual_dtypes(free=("condition",)),
    fills_numbers=True,
)
def where(condition: Array, x: Array, y: Array) -> Array:
    """Take `x` where `condition` is not zero, and `y` elsewhere.

    Nothing broadcasts, except that a 1-D condition picks whole rows, where NumPy's would pick columns.

    Args:
        condition: An array of any dtype, of the shape of `x` or of shape `(x.shape[0],)`.
        x, y: Arrays of one shape and dtype.

    Returns:
        An array of the shape and dtype of `x`.

    Examples:
        >>> ops.where(jnp.array([1, 0]), jnp.array([[1, 2], [3, 4]]), jnp.array([[5, 6], [7, 8]])).tolist()
        [[1, 2], [7, 8]]
    """
    return jnp.where((condition != 0).reshape(condition.shape + (1,) * (x.ndim - condition.ndim)), x, y)


def _boolean_mask_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if (data := inputs["data"]) is not None:
        axis, size = normalize_axis(settings["axis"], len(data)), settings["size"]
        inputs["index"] = (data[axis],)
        outputs[0] = with_axis(data, axis, UNKNOWN if size is None else size)


@operator(
    "_contrib_boolean_mask", shapes=_boolean_mask_shapes, host=lambda settings: settings["size"] is None
)
def boolean_mask(data: Array, index: Array, *, axis: int = 0, size: int | None = None) -> Array:
    """Keep the slices of `data` along `axis` at which the vector `index` is not zero.

    The result's length depends on values, so under `jit` or `vmap` give `size`, which MXNet lacks.

    Args:
        data: The array to select from.
        index: A mask of shape `(data.shape[axis],)`, in any dtype.
        axis: The axis along which slices are kept or dropped.
        size: A fixed length for the result, which then holds the first `size` such slices, followed by zeros
            if there are fewer.

    Returns:
        `data` with only the chosen slices along `axis`.

    Examples:
        >>> ops.boolean_mask(jnp.array([1, 2, 3]), jnp.array([1, 0, 1])).tolist()
        [1, 3]
        >>> ops.boolean_mask(jnp.array([1, 2, 3]), jnp.array([1, 0, 1]), size=3).tolist()
        [1, 3, 0]
    """
    if size is not None:
        (kept,) = jnp.nonzero(index, size=size, fill_value=index.size)
    else:
        values = lax.stop_gradient(index) if isinstance(index, jax_compat.Tracer) else index
        require(
            not isinstance(values, jax_compat.Tracer), "under jit or vmap, give size: the result's length"
        )
        kept = jnp.asarray(np.flatnonzero(values), "int32")
    return jnp.take(data, kept, axis, mode="fill", fill_value=0)


def diagonal(data: Array, offset: int, first: int, second: int) -> Array:
    """`jnp.diagonal`, also of axes whose lengths are free."""
    rows, columns = data.shape[first], data.shape[second]
    if not is_free(rows, columns):
        return jnp.diagonal(data, offset, first, second)
    top, left = max(-offset, 0), max(offset, 0)
    steps = jnp.arange(max_dim(min_dim(rows - top, columns - left), 0), dtype="int32")
    return jnp.moveaxis(data, (first, second), (-2, -1))[..., steps + top, steps + left]


@operator("diag")
def diag(data: Array, *, k: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Take a diagonal of an array, or make a matrix with a vector on its diagonal.

    Args:
        data: An array of two axes or more to read, or a vector of length `n` to place.
        k: The diagonal. 0 is the main one, and a positive one lies above it.
        axis1, axis2: The axes of the rows and of the columns. They are unused for a vector.

    Returns:
        `data` without those two axes, and with the diagonal as its last. A vector gives a square matrix of
            side `n + abs(k)`.

    Examples:
        >>> ops.diag(jnp.array([[1, 2], [3, 4]])).tolist()
        [1, 4]
    """
    if data.ndim == 1:
        return jnp.diag(data, k)
    first, second = normalize_axis(axis1, data.ndim), normalize_axis(axis2, data.ndim)
    require(first != second, "axis1 and axis2 must differ")
    require(at_least(data.shape[first], -k) and at_least(data.shape[second], k), f"there is no diagonal {k}")
    return diagonal(data, k, first, second)

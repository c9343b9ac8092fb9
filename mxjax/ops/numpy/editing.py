"""Inserting, deleting and padding along axes."""

from collections.abc import Sequence
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape, as_index, convert, normalize_axis
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, usual_dtypes, with_axis
from mxjax._core.sizes import is_free, require_fixed
from mxjax.ops.enlarging import repeat_edges
from mxjax.ops.numpy.searching import concrete
from mxjax.ops.slicing import without

_insertion = family(
    when={"values": lambda settings: settings["val"] is None},
    dtypes=usual_dtypes(free=("values", "obj")),
    operands=("val",),
    amp="widest",
)


def along(arr: Any, axis: int | None) -> tuple[Any, int]:
    """The array and the axis to work on. Without an axis, the array is flattened."""
    return (arr.ravel(), 0) if axis is None else (arr, normalize_axis(axis, arr.ndim))


def _insert(arr: Array, positions: Array, values: Any, axis: int) -> Array:
    length, values = arr.shape[axis], convert(values, arr.dtype)
    require(all(n == 1 for n in values.shape[: -arr.ndim]), "values has more axes than arr")
    values = values.reshape(((1,) * arr.ndim + values.shape)[-arr.ndim :])
    if not positions.ndim:  # as in NumPy, a lone index takes the slices from the first axis of `values`
        values = jnp.moveaxis(values, 0, axis)
    count = values.shape[axis] if positions.size == 1 else positions.size
    values = jnp.broadcast_to(values, (*arr.shape[:axis], count, *arr.shape[axis + 1 :]))
    positions = jnp.broadcast_to(jnp.where(positions < 0, positions + length, positions), (count,))
    order = jnp.concatenate([positions, jnp.arange(length, dtype=positions.dtype)]).argsort(stable=True)
    return jnp.take(jnp.concatenate([values, arr], axis), order, axis, mode="clip")


def _require_positions(positions: Any, length: int) -> None:
    require(
        is_free(length) or np.all((-length <= positions) & (positions <= length)),
        f"an index is out of range for length {length}",
    )


@_insertion("_npi_insert_scalar")
def np_insert_scalar(
    arr: Array,
    values: Array | None = None,
    *,
    val: Scalar | None = None,
    int_ind: int,
    axis: int | None = None,
) -> Array:
    """Insert slices before one position of an axis.

    As in NumPy, the first axis of `values` counts the slices, once it has as many axes as `arr`.

    Args:
        arr: The array to insert into.
        values: The slices to insert, converted to the dtype of `arr` and broadcast. Leave it out with `val`.
        val: A number to insert in place of `values`.
        int_ind: The position to insert before, from minus the length to the length.
        axis: The axis that the positions are on. With None, `arr` is flattened first.

    Returns:
        `arr`, longer along `axis` by the inserted slices; a vector if `axis` is None.
    """
    arr, axis = along(arr, axis)
    _require_positions(int_ind, arr.shape[axis])
    return _insert(arr, jnp.asarray(int_ind, "int32"), val if values is None else values, axis)


@_insertion("_npi_insert_slice")
def np_insert_slice(
    arr: Array,
    values: Array | None = None,
    *,
    val: Scalar | None = None,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    axis: int | None = None,
) -> Array:
    """Insert a slice before each position in a range.

    The positions are those of `arr` as given. If there is only one, all of `values` goes there.

    Args:
        arr: The array to insert into.
        values: The slices to insert, converted to the dtype of `arr` and broadcast. Leave it out with `val`.
        val: A number to insert in place of `values`.
        start, stop, step: The positions, as in Python's `slice(start, stop, step)`.
        axis: The axis that the positions are on. With None, `arr` is flattened first.

    Returns:
        `arr`, longer along `axis` by the inserted slices; a vector if `axis` is None.
    """
    arr, axis = along(arr, axis)
    require_fixed("the length that the slice refers to", arr.shape[axis])
    positions = jnp.arange(*slice(start, stop, step).indices(arr.shape[axis]), dtype="int32")
    return _insert(arr, positions, val if values is None else values, axis)


def _check_obj(inputs: Sequence[Array], settings: Settings) -> None:
    arr, axis = inputs[0], settings["axis"]
    _require_positions(inputs[-1], arr.size if axis is None else arr.shape[normalize_axis(axis, arr.ndim)])


@_insertion("_npi_insert_tensor", indices=("obj",), check_values=_check_obj)
def np_insert_tensor(
    arr: Array,
    values: Array | None = None,
    obj: Array | None = None,
    *,
    val: Scalar | None = None,
    axis: int | None = None,
) -> Array:
    """Insert a slice before each position in an array.

    The positions are those of `arr` as given. If there is only one, all of `values` goes there.

    Args:
        arr: The array to insert into.
        values: The slices to insert, converted to the dtype of `arr` and broadcast. Leave it out with `val`.
        obj: One position or a vector of them, each from minus the length to the length.
        val: A number to insert in place of `values`.
        axis: The axis that the positions are on. With None, `arr` is flattened first.

    Returns:
        `arr`, longer along `axis` by the inserted slices; a vector if `axis` is None.
    """
    assert obj is not None
    require(obj.ndim <= 1, "obj must be one index or a vector of them")
    arr, axis = along(arr, axis)
    return _insert(arr, as_index(obj), val if values is None else values, axis)


def takes_obj(settings: Settings) -> bool:
    return settings["int_ind"] is None and settings["step"] is None


def _delete_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["axis"] is None:
        outputs[0] = (UNKNOWN,)
    elif (arr := inputs[0]) is not None:
        outputs[0] = with_axis(arr, normalize_axis(settings["axis"], len(arr)), UNKNOWN)


def kept_positions(length: int, obj: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isin(np.arange(length), obj.astype("int64")))


@operator(
    "_npi_delete",
    when={"obj": takes_obj},
    host=takes_obj,
    shapes=_delete_shapes,
    dtypes=usual_dtypes(free=("obj",)),
    indices=("obj",),
    amp="widest",
)
def np_delete(
    arr: Array,
    obj: Array | None = None,
    *,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    int_ind: int | None = None,
    axis: int | None = None,
) -> Array:
    """Drop some positions along an axis.

    Name them in one of three ways: by `int_ind`, by a slice that has a `step`, or by `obj`.

    Args:
        arr: The array to shorten.
        obj: An array of positions. Those that are negative or too large are ignored. As its values decide the
            result's shape, it cannot be traced.
        start, stop, step: The positions, as in Python's `slice(start, stop, step)`. `step` must be given.
        int_ind: One position. A negative one counts from the end.
        axis: The axis that the positions are on. With None, `arr` is flattened first.

    Returns:
        `arr` without those slices; a vector if `axis` is None.
    """
    arr, axis = along(arr, axis)
    if int_ind is not None:
        return without(arr, int_ind, axis)
    if obj is None:
        require_fixed("the length that the slice refers to", arr.shape[axis])
        return jnp.delete(arr, slice(start, stop, step), axis)
    kept = kept_positions(arr.shape[axis], concrete(obj, "delete an integer or a slice"))
    return jnp.take(arr, jnp.asarray(kept, "int32"), axis)


@operator("_npi_pad", operands=("constant_value",), amp="widest")
def np_pad(
    data: Array,
    *,
    pad_width: tuple[Shape, ...],
    mode: Literal["constant", "edge", "maximum", "minimum", "reflect", "symmetric"] = "constant",
    constant_value: Scalar = 0.0,
    reflect_type: Literal["even", "odd"] = "even",
) -> Array:
    """Widen each axis at both ends.

    Args:
        data: An array of any shape.
        pad_width: For each axis a pair (before, after), neither negative. One pair serves all axes.
        mode: What fills the new places: a `constant`, the `edge` element, the `maximum` or `minimum` along
            the axis, or a mirror image, in which `symmetric` repeats the edge and `reflect` does not.
        constant_value: The number for the mode `constant`.
        reflect_type: For a mirror image: `even` copies the values, and `odd` gives `2 * edge - value`.

    Returns:
        An array in which each axis has the length `before + length + after`.

    Examples:
        >>> ops.np_pad(jnp.array([1, 2, 3]), pad_width=((2, 1),), mode="reflect").tolist()
        [3, 2, 1, 2, 3, 2]
    """
    widths = np.array(pad_width, int).reshape(-1, min(2, sum(map(len, pad_width))) or 2)
    require(len(widths) in (1, data.ndim), f"pad_width needs a pair for each of the {data.ndim} axes")
    require((widths >= 0).all(), "pad_width must not be negative")
    pairs = np.broadcast_to(widths, (data.ndim, 2)).tolist()
    if not data.ndim:
        return data
    if mode == "constant":
        return jnp.pad(data, pairs, constant_values=convert(constant_value, data.dtype))
    if mode in ("maximum", "minimum"):
        return jnp.pad(data, pairs, mode)
    if mode == "edge" or reflect_type == "even":
        return repeat_edges(data, pairs, mode)
    require_fixed("an axis with an odd reflection", *(n for n, pair in zip(data.shape, pairs) if any(pair)))
    return jnp.pad(data, pairs, mode, reflect_type="odd")

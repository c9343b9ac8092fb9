"""Operators that go by the values of a mask or of the data. Most have a result whose length depends on those.

Under `jit` give them `size`, which MXNet lacks: the result is cut to that length, or filled up with zeros.
"""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, Shape, convert, normalize_axis, real_dtype
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.conveniences import Flag
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import operator, require_value
from mxjax._core.operator.rules import UNKNOWN, Slots, like_first, tie, usual_dtypes, with_axis

_counted = family(host=lambda settings: settings["size"] is None)
_UNIQUE_EXTRAS = ("return_index", "return_inverse", "return_counts")


def concrete(array: Any, advice: str = "give size: the result's length") -> np.ndarray:
    """The values that a host step works on. No gradient passes through them."""
    values = lax.stop_gradient(array) if isinstance(array, jax_compat.Tracer) else array
    require(not isinstance(values, jax_compat.Tracer), f"under jit or vmap, {advice}")
    return np.asarray(values)


def _length(settings: Settings) -> int:
    return UNKNOWN if settings["size"] is None else settings["size"]


def _nonzero_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = _length(settings), UNKNOWN if inputs[0] is None else len(inputs[0]) or 1


def nonzero_on_host(x: np.ndarray) -> np.ndarray:
    return np.stack(np.atleast_1d(x).nonzero(), 1).astype("int64", copy=False)


@_counted(
    "_npx_nonzero",
    "_npi_nonzero",
    shapes=_nonzero_shapes,
    dtypes=usual_dtypes(output="int64"),
    gives_indices=True,
    amp="widest",
)
def npx_nonzero(x: Array, *, size: int | None = None) -> Array:
    """List the coordinates of the elements that are not zero.

    Args:
        x: An array of any dtype. A 0-d one counts as a vector of one element.
        size: The result's length, which `jit` and `vmap` need and MXNet lacks. The result is cut to it, or
            filled up with zeros.

    Returns:
        An int64 matrix with a row for each such element, in row-major order, and a column for each axis.

    Examples:
        >>> ops.npx_nonzero(jnp.array([[0, 5], [7, 0]])).tolist()
        [[0, 1], [1, 0]]
    """
    found: Any = nonzero_on_host(concrete(x)) if size is None else jnp.argwhere(jnp.atleast_1d(x), size=size)
    return jnp.asarray(found, real_dtype("int64"))


def _unique_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["axis"] is None:
        outputs[0] = (_length(settings),)
    elif (data := inputs[0]) is not None:
        outputs[0] = with_axis(data, normalize_axis(settings["axis"], len(data)), _length(settings))
    for i in range(1, len(outputs)):
        outputs[i] = (UNKNOWN,)


def _unique_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, 0), (outputs, 0))
    for i in range(1, len(outputs)):
        outputs[i] = "int64"


def unique_on_host(data: np.ndarray, *extras: Any, axis: int | None) -> list[np.ndarray]:
    found = np.unique(data, *extras, axis=axis, equal_nan=False)  # type: ignore[call-overload]
    values, *rest = found if any(extras) else [found]
    return [values, *(x.astype("int64", copy=False).ravel() for x in rest)]


@_counted(
    "_npi_unique",
    outputs=lambda settings: 1 + sum(settings[name] for name in _UNIQUE_EXTRAS),
    shapes=_unique_shapes,
    dtypes=_unique_dtypes,
    amp="widest",
)
def np_unique(
    data: Array,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    size: int | None = None,
) -> Array | tuple[Array, ...]:
    """Sort the distinct elements, or the distinct slices along an axis.

    Each NaN counts as distinct. There is no gradient.

    Args:
        data: An array of any shape.
        return_index: Whether to give the position where each distinct one first occurs.
        return_inverse: Whether to give, for each one of `data`, its position among the distinct ones.
        return_counts: Whether to give how often each distinct one occurs.
        axis: The axis whose slices are compared. With None, `data` is flattened.
        size: The result's length, which `jit` and `vmap` need and MXNet lacks. The result is cut to it, or
            filled up with zeros.

    Returns:
        The distinct values: a vector, or `data` shortened along `axis`. Each flag adds an int64 vector, in
            the order above.

    Examples:
        >>> [x.tolist() for x in ops.np_unique(jnp.array([3, 1, 3]), return_counts=True)]
        [[1, 3], [1, 2]]
    """
    extras = return_index, return_inverse, return_counts
    if size is None:
        found: Any = unique_on_host(concrete(data), *extras, axis=axis)
    else:
        found = jnp.unique(lax.stop_gradient(data), *extras, axis, equal_nan=False, size=size, fill_value=0)
        found = found if any(extras) else [found]
    values, rest = jnp.asarray(found[0]), [jnp.asarray(x.ravel(), real_dtype("int64")) for x in found[1:]]
    return (values, *rest) if rest else values


def _bincount_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(len(inputs[0] or ()) <= 1, "data must be a vector")
    require(settings["minlength"] >= 0, "minlength must not be negative")
    tie((inputs, "data"), (inputs, "weights"))
    outputs[0] = (_length(settings),)


def _bincount_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require("float" not in (inputs[0] or ""), f"data must hold integers, not {inputs[0]}")
    tie((inputs, len(inputs) - 1), (outputs, 0))


def bincount_on_host(data: np.ndarray, weights: np.ndarray | None, minlength: int) -> np.ndarray:
    require(data.min(initial=0) >= 0, "data must not be negative")
    counts = np.zeros(
        max(minlength, int(data.max()) + 1 if data.size else 0), (data if weights is None else weights).dtype
    )
    np.add.at(counts, data.astype(np.intp), counts.dtype.type(1) if weights is None else weights)
    return counts


@_counted(
    "_npi_bincount",
    when={"weights": Flag("has_weights")},
    shapes=_bincount_shapes,
    dtypes=_bincount_dtypes,
    indices=("data",),
)
def np_bincount(
    data: Array,
    weights: Array | None = None,
    *,
    minlength: int = 0,
    has_weights: bool = False,
    size: int | None = None,
) -> Array:
    """Count each integer from 0 up, or add up its weights.

    Unlike in NumPy, the counts have the dtype of `data`. There is no gradient.

    Args:
        data: A vector of integers, none of them negative.
        weights: A vector as long as `data`, with what each element adds in place of 1.
        minlength: The least length of the result.
        has_weights: Whether there is a `weights` input.
        size: The result's length, which `jit` and `vmap` need and MXNet lacks. The result is cut to it, or
            filled up with zeros.

    Returns:
        A vector of length `max(data) + 1` or `minlength`, whichever is larger. With `weights`, it has their
            dtype.
    """
    if size is None:
        return jnp.asarray(
            bincount_on_host(concrete(data), None if weights is None else concrete(weights), minlength)
        )
    added = jnp.ones_like(data) if weights is None else lax.stop_gradient(weights)
    return jnp.zeros(size, added.dtype).at[data].add(added, mode="drop")


def _masked_axes(data: Shape, mask: Shape, start_axis: int) -> tuple[Shape, Shape]:
    """The data's axes before and after those that the mask covers."""
    stop = start_axis + len(mask)
    require(
        start_axis >= 0 and data[start_axis:stop] == mask, f"the mask does not fit from axis {start_axis} on"
    )
    return data[:start_axis], data[stop:]


def _check_value_count(inputs: Sequence[Array], settings: Settings) -> None:
    data, mask, value = inputs
    before, after = _masked_axes(data.shape, mask.shape, settings["start_axis"])
    chosen = (*before, int(np.count_nonzero(mask)), *after)
    fits = all(length in (1, needed) for length, needed in zip(value.shape[::-1], chosen[::-1]))
    require(fits, f"a value of shape {value.shape} does not broadcast to the chosen elements, {chosen}")


_assignment = family(shapes=like_first, dtypes=usual_dtypes(free=("mask",)), indices=("mask",), amp="widest")


@_assignment("_npi_boolean_mask_assign_scalar", operands=("value",))
def np_boolean_mask_assign_scalar(data: Array, mask: Array, *, value: Scalar, start_axis: int = 0) -> Array:
    """Put a number wherever `mask` is not zero, as NumPy's `data[mask] = value`.

    Args:
        data: The array to change a copy of.
        mask: An array of any dtype, with the shape of the axes of `data` from `start_axis` on that it covers.
        value: The number to put there, converted to the dtype of `data`.
        start_axis: The first axis that `mask` covers. 1 means `data[:, mask]`.

    Returns:
        A new array of the shape and dtype of `data`.
    """
    _, after = _masked_axes(data.shape, mask.shape, start_axis)
    return jnp.where(mask.reshape(mask.shape + (1,) * len(after)), convert(value, data.dtype), data)


@_assignment("_npi_boolean_mask_assign_tensor", check_values=_check_value_count)
def np_boolean_mask_assign_tensor(data: Array, mask: Array, value: Array, *, start_axis: int = 0) -> Array:
    """Put the slices of `value`, in order, where `mask` is not zero, as NumPy's `data[mask] = value`.

    Args:
        data: The array to change a copy of.
        mask: An array of any dtype, with the shape of the axes of `data` from `start_axis` on that it covers.
        value: An array that broadcasts to the chosen part: the shape of `data`, with the covered axes
            replaced by one that counts the chosen positions.
        start_axis: The first axis that `mask` covers. 1 means `data[:, mask]`.

    Returns:
        A new array of the shape and dtype of `data`.
    """
    before, after = _masked_axes(data.shape, mask.shape, start_axis)
    if not value.size:
        return data
    rank, chosen = len(before) + 1 + len(after), mask.ravel().astype(bool)
    value = value.reshape(((1,) * rank + value.shape)[-rank:])
    spread = jnp.take(value, jnp.cumsum(chosen, dtype="int32") - 1, len(before), mode="clip")
    rows = data.reshape(*before, mask.size, *after)
    return jnp.where(chosen.reshape(mask.size, *[1] * len(after)), spread, rows).reshape(data.shape)


def _one_truth_value(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = ()


def _constraint_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs[0] = outputs[0] = "bool"


def check_constraint(inputs: Sequence[Any], settings: Settings) -> None:
    require_value(np.all(np.asarray(inputs[0])), settings["msg"])


@operator(
    "_npx_constraint_check",
    shapes=_one_truth_value,
    dtypes=_constraint_dtypes,
    host=lambda settings: True,
    check_values=check_constraint,
)
def npx_constraint_check(input: Array, *, msg: str = "Constraint violated.") -> Array:
    """Raise a `ValueError` unless all elements are True.

    Under `jit`, where nothing can raise, it gives False instead.

    Args:
        input: The conditions that must hold: bools, of any shape.
        msg: The error's message.

    Returns:
        A 0-d True.
    """
    return input.all()


@operator(
    "_npi_share_memory", shapes=_one_truth_value, dtypes=usual_dtypes(("a", "b"), "bool"), amp="unchanged"
)
def np_share_memory(a: Array, b: Array) -> Array:
    """Tell whether both inputs are one array that has elements.

    A graph's values have no views, so that nothing else shares memory.

    Args:
        a, b: Arrays of any shapes and dtypes.

    Returns:
        A 0-d bool.
    """
    return jnp.asarray(a is b and a.size > 0)

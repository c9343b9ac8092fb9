"""Sorting and selection. Ties keep their original order, and NaN counts as larger than any number.

XLA sorts one integer array several times faster than floats, or than keys together with positions.
So elements become integer keys, and positions ride in the keys' low bits.
"""

import functools
from typing import Literal

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, is_float, normalize_axis, real_dtype
from mxjax._core.errors import require
from mxjax._core.operator.attributes import DType, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, like_first, tie
from mxjax._core.sizes import at_least, grid
from mxjax.ops.reductions import largest_position

_SHORT_ROW = 64
"""Up to this length, packing positions into keys costs more than it saves."""
_MOST_PASSES = 3
"""More sorts of packed keys than this are slower than one sort of pairs."""


def _mirror_negatives(bits: Array) -> Array:
    """Turn a float's bits into an integer with the same order, or back again."""
    return jnp.where(bits < 0, bits ^ jnp.iinfo(bits.dtype).max, bits)


def _keys(data: Array) -> Array:
    """Integers that are ordered as `data` is, with -0.0 (the key -1) just below 0.0."""
    if not is_float(data):
        return data.astype(jnp.uint8) if data.dtype == jnp.bool_ else data
    data = lax.stop_gradient(data)
    bits = lax.bitcast_convert_type(data, jnp.dtype(f"int{8 * data.dtype.itemsize}"))
    return jnp.where(jnp.isnan(data), jnp.iinfo(bits.dtype).max, _mirror_negatives(bits))


def _from_keys(keys: Array, dtype: DType) -> Array:
    if jnp.issubdtype(dtype, jnp.floating):
        return lax.bitcast_convert_type(_mirror_negatives(keys), dtype)
    return keys.astype(dtype)


def _ranking_keys(data: Array, is_ascend: bool) -> Array:
    """Integers that ascend in the wanted order, and are equal for equal elements."""
    keys = _keys(data)
    if is_float(data):
        keys = jnp.where(keys == -1, 0, keys)
    return keys if is_ascend else ~keys


def _pick(data: Array, positions: Array) -> Array:
    return jnp.take_along_axis(data, positions, -1, mode="promise_in_bounds")


def _order(data: Array, is_ascend: bool) -> Array:
    """The int32 positions that sort the last axis: a radix sort, with digits as wide as a word allows."""
    keys, word = _ranking_keys(data, is_ascend), real_dtype("uint64")
    positions = lax.broadcasted_iota(jnp.int32, keys.shape, keys.ndim - 1)
    length = 1 if jax.export.is_symbolic_dim(keys.shape[-1]) else keys.shape[-1]  # as a short row, then
    key_bits, position_bits = 8 * keys.dtype.itemsize, (length - 1).bit_length()
    shifts = range(0, key_bits, 8 * word.itemsize - position_bits)
    if length <= _SHORT_ROW or len(shifts) > _MOST_PASSES:
        return lax.sort((keys, positions), num_keys=1, is_stable=True)[1]
    unsigned = lax.bitcast_convert_type(keys ^ jnp.iinfo(keys.dtype).min, jnp.dtype(f"uint{key_bits}"))
    order = positions
    for shift in shifts:
        digits = (_pick(unsigned, order) if shift else unsigned).astype(word) >> shift
        packed = lax.sort(digits << position_bits | positions.astype(word), is_stable=False)
        moved = (packed & (2**position_bits - 1)).astype(jnp.int32)
        order = _pick(order, moved) if shift else moved
    return order


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _sorted(data: Array, is_ascend: bool) -> Array:
    ascending = _from_keys(lax.sort(_keys(data), is_stable=False), data.dtype)
    return ascending if is_ascend else ascending[..., ::-1]


@_sorted.defjvp
def _sorted_jvp(is_ascend: bool, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    order = _order(primals[0], is_ascend)
    return _pick(primals[0], order), _pick(tangents[0], order)


def _first(data: Array, count: int, is_ascend: bool) -> Array:
    """The first `count` positions of `_order`."""
    if count == data.shape[-1]:
        return _order(data, is_ascend)
    keys = ~_ranking_keys(data, is_ascend)
    if keys.dtype.itemsize <= 4:  # top_k is fast on float32 alone, which it orders by the bits
        keys = _from_keys(keys.astype(jnp.int32), jnp.float32)
    return lax.top_k(keys, count)[1]


def _as_rows(data: Array, axis: int | None) -> Array:
    return data.ravel() if axis is None else jnp.moveaxis(data, normalize_axis(axis, data.ndim), -1)


def _from_rows(rows: Array, axis: int | None) -> Array:
    return rows if axis is None else jnp.moveaxis(rows, -1, axis)


def _as_positions(order: Array, length: int, dtype: DType) -> Array:
    require(
        at_least(largest_position(dtype), length - 1),
        f"dtype {dtype} cannot hold positions up to {length - 1}",
    )
    return order.astype(real_dtype(dtype))


def _sort_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["axis"] is not None:
        like_first(inputs, outputs, settings)


@operator("sort", outputs=("output0",), shapes=_sort_shapes, gradient_from_output=True, amp="widest")
def sort(data: Array, *, axis: int | None = -1, is_ascend: bool = True) -> Array:
    """Sort the elements along one axis.

    Args:
        data: An array of any shape. NaN counts as larger than any number.
        axis: The axis to sort along. None sorts the flattened array.
        is_ascend: Whether the smallest element comes first.

    Returns:
        An array of the shape and dtype of `data`, or a vector if `axis` is None.

    Examples:
        >>> ops.sort(jnp.array([3, 1, 2]), is_ascend=False).tolist()
        [3, 2, 1]
    """
    return _from_rows(_sorted(_as_rows(data, axis), is_ascend), axis)


@operator("argsort", shapes=_sort_shapes, gives_indices=True)
def argsort(data: Array, *, axis: int | None = -1, is_ascend: bool = True, dtype: DType = "float32") -> Array:
    """Give the positions that sort the elements along one axis.

    Ties keep their order, also when descending.

    Args:
        data: An array of any shape. NaN counts as larger than any number.
        axis: The axis to sort along. None sorts the flattened array.
        is_ascend: Whether the smallest element comes first.
        dtype: That of the positions, which is float32 by default even for integer data. One that cannot hold
            every position raises.

    Returns:
        An array of the shape of `data`, or a vector if `axis` is None.

    Examples:
        >>> ops.argsort(jnp.array([30, 10, 20])).tolist()
        [1.0, 2.0, 0.0]
    """
    rows = _as_rows(data, axis)
    return _from_rows(_as_positions(_order(rows, is_ascend), rows.shape[-1], dtype), axis)


def _topk_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["ret_typ"] != "indices":
        tie((inputs, 0), (outputs, 0))
    if settings["ret_typ"] in ("indices", "both"):
        outputs[-1] = settings["dtype"]


_TOPK_OUTPUTS = {"both": ("output0", "output1"), "value": ("output0",)}


@operator(
    "topk",
    outputs=lambda settings: _TOPK_OUTPUTS.get(settings["ret_typ"], ("output",)),
    dtypes=_topk_dtypes,
    gradient_from_output=True,
    gives_indices=True,
)
def topk(
    data: Array,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: Literal["both", "indices", "mask", "value"] = "indices",
    is_ascend: bool = False,
    dtype: DType = "float32",
) -> Array | tuple[Array, Array]:
    """Select the `k` largest or smallest elements along one axis, best first.

    By default it returns only their positions, as float32. Of tied elements the first wins.

    Args:
        data: An array of any shape. NaN counts as larger than any number.
        axis: The axis to select along. None selects from the flattened array.
        k: How many to select. Below 1 it means all.
        ret_typ: Return their positions (`indices`), their values (`value`), values and then positions
            (`both`), or a `mask` that is 1 at each of them and 0 elsewhere.
        is_ascend: Select the smallest instead.
        dtype: That of the positions. One that cannot hold every position raises.

    Returns:
        Arrays with length `k` along `axis`. A mask has the shape and dtype of `data`.

    Examples:
        >>> ops.topk(jnp.array([10, 30, 20]), k=2).tolist()
        [1.0, 2.0]
        >>> ops.topk(jnp.array([10, 30, 20]), k=2, ret_typ="value").tolist()
        [30, 20]
    """
    rows = _as_rows(data, axis)
    length = rows.shape[-1]
    require(at_least(length, k), f"k is {k}, but there are only {length} elements")
    order = _first(rows, k if k > 0 else length, is_ascend)
    if ret_typ == "mask":
        leading = grid(order.shape, jnp.int32)[:-1]
        mask = jnp.zeros_like(rows).at[*leading, order].set(jnp.ones((), data.dtype))
        return _from_rows(mask, axis).reshape(data.shape)
    if ret_typ == "value":
        return _from_rows(_pick(rows, order), axis)
    positions = _from_rows(_as_positions(order, length, dtype), axis)
    return positions if ret_typ == "indices" else (_from_rows(_pick(rows, order), axis), positions)

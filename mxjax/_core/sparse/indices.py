"""Work on padded lists of indices, in shapes that do not depend on their values."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, as_index

INDEX = np.dtype("int32")
_SMALLEST_CAPACITY = 16
_MARKS_PER_INDEX = 32
"""Marking this many places costs about as much as sorting one index."""


def capacity_for(count: int, most: int) -> int:
    """The room kept for `count` items: a power of two, so that few sizes compile, or else `most`."""
    return max(min(1 << (max(count, _SMALLEST_CAPACITY) - 1).bit_length(), most), 1)


def is_concrete(*trees: Any) -> bool:
    return not any(isinstance(leaf, jax_compat.Tracer) for leaf in jax.tree.leaves(trees))


def gather(array: Array, index: Array, fill: Any = 0) -> Array:
    """Slices along the first axis, with `fill` for an index past the end."""
    return array.at[index].get(mode="fill", fill_value=fill, wrap_negative_indices=False)


def row_numbers(indices: Array, length: int) -> Array:
    """`indices` as a list of int32, with `length` for any that is out of range."""
    whole = as_index(indices).reshape(-1)
    return jnp.where((whole >= 0) & (whole < length), whole, length).astype(jnp.int32)


def kept_slots(keep: Array, size: int) -> Array:
    """Where `keep` is true, in order, padded to `size` with `len(keep)`."""
    slots = jnp.where(keep, jnp.cumsum(keep, dtype=jnp.int32) - 1, size)
    return jnp.full(size, len(keep), jnp.int32).at[slots].set(lax.iota(jnp.int32, len(keep)), mode="drop")


def starts_a_run(keys: Sequence[Array]) -> Array:
    """Whether each item differs from the one before it in any of the keys."""
    changes = jnp.stack([key[1:] != key[:-1] for key in keys]).any(0)
    return jnp.concatenate([jnp.ones(1, bool), changes])


def distinct(indices: Array, length: int) -> tuple[Array, Array]:
    """The different `indices` below `length`, sorted and padded with `length`, and the slot of each index.

    An index of `length` or more gets a slot past the end.
    """
    size = capacity_for(len(indices), length)
    if length <= _MARKS_PER_INDEX * len(indices):
        marks = jnp.zeros(length, bool).at[indices].set(True, mode="drop")
        return kept_slots(marks, size), gather(jnp.cumsum(marks, dtype=jnp.int32) - 1, indices, size)
    ordered = lax.sort(jnp.append(indices, jnp.int32(length)), is_stable=False)
    found = gather(ordered, kept_slots(starts_a_run([ordered]) & (ordered < length), size), length)
    return found, jnp.where(indices < length, jnp.searchsorted(found, indices).astype(jnp.int32), size)

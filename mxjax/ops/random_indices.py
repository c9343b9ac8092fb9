"""Random integers, classes and orders."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, at_least_vector, convert, real_dtype, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels import varying
from mxjax._core.operator.attributes import DType, Key, Scalar, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, like_first, tie, usual_dtypes
from mxjax._core.sizes import all_at_least, at_least, is_free, require_fixed


def _randint_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    dtype = settings["dtype"] or "int32"
    require(dtype in ("int32", "int64"), f"dtype must be int32 or int64, not {dtype}")
    outputs[0] = dtype


def _require_range(low: float, high: float, dtype: np.dtype) -> None:
    require(low.is_integer() and high.is_integer(), f"the bounds must be integers, not {low} and {high}")
    rounded = ", as bounds past the limit of 2**53 are rounded" * (low == high and abs(low) >= 2**53)
    require(low < high, f"low must be less than high, but they are {low:.0f} and {high:.0f}{rounded}")
    fits = np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max + 1
    require(fits, f"the range from {low:.0f} to {high:.0f} does not fit into {dtype}")


def _check_randint(inputs: Sequence[Array], settings: Settings) -> None:
    _require_range(float(settings["low"]), float(settings["high"]), np.dtype(settings["dtype"] or "int32"))


@operator(
    "_random_randint", "random_randint", context=True, dtypes=_randint_dtypes, check_values=_check_randint
)
def random_randint(
    *, low: Scalar, high: Scalar, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw integers evenly from `low` up to, but not including, `high`.

    Args:
        low, high: Whole numbers that fit `dtype`, with `low < high`.
        shape: The result's shape. Empty means (1,).
        dtype: int32, which is the default, or int64.
        key: A JAX random key.

    Returns:
        An array of shape `shape`.

    Examples:
        >>> ops.random_randint(low=3, high=4, shape=(2,), key=jax.random.key(0)).tolist()
        [3, 3]
    """
    dtype = real_dtype(dtype or "int32")
    if not isinstance(low, Array) and not isinstance(high, Array):
        _require_range(float(low), float(high), dtype)  # int64 is narrower without jax_enable_x64
    first, shape, unsigned = convert(low, dtype), at_least_vector(shape), np.dtype(f"u{dtype}")
    # The span wraps around correctly even for a `high` just past the dtype's range, and is 0 for all of it.
    span = (convert(high, dtype) - first).view(unsigned)
    offsets = jax.random.randint(key, shape, jnp.zeros_like(span), span, unsigned)
    return first + jnp.where(span == 0, jax.random.bits(key, shape, unsigned), offsets).view(dtype)


def _permutation(key: Key, count: int) -> Array:
    if not is_free(count):
        return jax.random.permutation(key, count)
    high, low = jax.random.bits(key, (2, count), "uint32")
    return lax.sort((high, low, jnp.arange(count, dtype="int32")), num_keys=2)[2]


def choice(key: Key, count: int, shape: Shape, replace: bool, chances: Array | None) -> Array:
    """`jax.random.choice` of positions below `count`, which may be free."""
    if not is_free(count):
        return jax.random.choice(key, count, shape, replace, chances)
    if not replace:
        scores = jax.random.gumbel(key, (count,), "float32" if chances is None else chances.dtype)
        scores = scores if chances is None else scores + jnp.log(chances)
        return lax.top_k(scores, math.prod(shape))[1].reshape(shape)
    if chances is None:
        return jax.random.randint(key, shape, 0, jnp.int32(count))
    bounds = jnp.cumsum(chances)
    points = bounds[-1] * (1 - jax.random.uniform(key, shape, bounds.dtype))
    return (lax.broadcast(bounds, shape) < points[..., None]).sum(-1)


def _multinomial_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = settings["dtype"]
    if settings["get_prob"]:
        tie((inputs, 0), (outputs, 1))


def exact_integers(dtype: np.dtype) -> int:
    """How many integers, counting from 0, a dtype holds without a gap."""
    if jnp.issubdtype(dtype, jnp.floating):
        return 2 ** (jnp.finfo(dtype).nmant + 1) + 1
    return jnp.iinfo(dtype).max + 1


@operator(
    "_sample_multinomial",
    "sample_multinomial",
    outputs=lambda settings: 1 + settings["get_prob"],
    dtypes=_multinomial_dtypes,
    gives_indices=True,
)
def sample_multinomial(
    data: Array, *, shape: Shape = (), get_prob: bool = False, dtype: DType = "int32", key: Key
) -> Array | tuple[Array, Array]:
    """Draw classes from each distribution along the last axis of `data`.

    Args:
        data: Probabilities, not logits, of shape (..., classes). Those that do not add up to 1 are scaled to.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        get_prob: Also return the logarithm of each drawn class's probability, as given. It has a gradient.
        dtype: That of the classes.
        key: A JAX random key.

    Returns:
        The classes, and any logarithms, of shape `(*data.shape[:-1], *shape)`, or (1,) if that is empty.

    Examples:
        >>> chances = jnp.array([[0.0, 1.0], [1.0, 0.0]])
        >>> ops.sample_multinomial(chances, shape=(3,), key=jax.random.key(0)).tolist()
        [[1, 1, 1], [0, 0, 0]]
    """
    require_float(data)
    *batch, classes = data.shape
    dtype = real_dtype(dtype)
    limit = exact_integers(dtype)
    require(
        at_least(classes, 1) and at_least(limit, classes),
        f"{dtype} cannot number {classes} classes; its limit is {limit:,}",
    )
    rows = data.reshape(-1, classes)

    def draw(key: Key, chances: Array) -> Array:
        return choice(key, classes, (math.prod(shape),), True, chances.astype(wide_float(data.dtype)))

    drawn = jax.vmap(draw)(jax.random.split(key, (rows.shape[0],)), lax.stop_gradient(rows))
    result_shape = (*batch, *shape) or (1,)
    samples = drawn.astype(dtype).reshape(result_shape)
    if not get_prob:
        return samples
    return samples, jnp.log(jnp.take_along_axis(rows, drawn, 1)).reshape(result_shape)


def _distinct_zipfian(key: Key, range_max: int, count: int) -> tuple[Array, Array]:
    """The first `count` distinct draws, and the number of draws that it took to find them."""
    whole = real_dtype("int64")

    def draw_more(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        key, found, tries = carry
        key, subkey = jax.random.split(key)
        exponents = jax.random.uniform(subkey, (count,), real_dtype("float64")) * math.log(range_max)
        drawn = jnp.minimum(jnp.round(jnp.exp(exponents)).astype(whole), range_max) - 1
        pool = jnp.concatenate([found, drawn])
        _, firsts = jnp.unique(pool, return_index=True, size=2 * count)
        is_first = jnp.zeros(2 * count, bool).at[firsts].set(True) & (pool >= 0)
        (kept,) = jnp.nonzero(is_first, size=count, fill_value=2 * count)
        used = jnp.minimum(kept[-1] + 1 - count, count).astype(whole)
        return key, pool.at[kept].get(mode="fill", fill_value=-1), tries + used

    start = key, jnp.full(count, -1, whole), jnp.zeros((), whole)
    return varying.while_loop(lambda carry: carry[1][-1] < 0, draw_more, start)[1:]


@operator("_sample_unique_zipfian", outputs=("output0", "output1"), dtypes=usual_dtypes(output="int64"))
def sample_unique_zipfian(*, range_max: int, shape: Shape = (), key: Key) -> tuple[Array, Array]:
    """Draw rows of distinct classes below `range_max`, and count the draws that each row took.

    One draw is `round(range_max ** u) - 1` for a uniform `u`, so low classes are the likeliest, as in a
    vocabulary sorted by frequency. Draws go on until a row is full.

    Args:
        range_max: The number of classes.
        shape: (rows, classes per row). A row holds at most `range_max`, and without `jax_enable_x64` at most
            131,072.
        key: A JAX random key.

    Returns:
        The int64 classes, of shape `shape`, and the int64 counts of draws, of shape (rows,).
    """
    require(len(shape) == 2 and all_at_least(shape, 1), "shape must hold two positive lengths")
    rows, count = shape
    require_fixed("the number of classes in a row", count)
    require(count <= range_max, f"cannot draw {count} distinct classes out of {range_max}")
    # float32 skips some high classes, so the search for that many might never end.
    require(
        count <= 2**17 or real_dtype("float64").itemsize == 8,
        f"{count:,} classes are over the limit of 131,072, which jax_enable_x64 lifts",
    )
    return jax.vmap(lambda key: _distinct_zipfian(key, range_max, count))(jax.random.split(key, rows))


@operator("_shuffle", "shuffle", shapes=like_first, amp="widest")
def shuffle(data: Array, *, key: Key) -> Array:
    """Put the slices along the first axis in a random order.

    Args:
        data: An array of at least one axis. The order within each slice stays.
        key: A JAX random key.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> sorted(ops.shuffle(jnp.arange(4), key=jax.random.key(0)).tolist())
        [0, 1, 2, 3]
    """
    return data[_permutation(key, data.shape[0])]

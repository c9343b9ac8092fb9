"""Greedy suppression in a fixed number of steps, so that an accelerator never waits for the host."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.kernels.varying import vary_like

BLOCK = 32
"""The candidates that one step settles, with a bit of a word for each."""


def survivors(candidates: Any, valid: Array, beats: Callable[[Any, Any], Array]) -> Array:
    """Mark the `valid` candidates, given best first, that no better survivor `beats`.

    `candidates` is a tree of vectors, and `beats` broadcasts over two such trees. A step settles one block
    among itself, and strikes out all that its survivors beat. Memory grows as the number of candidates.
    """
    (count,) = valid.shape
    blocks = (count + BLOCK - 1) // BLOCK
    candidates, valid = jax.tree.map(
        lambda x: jnp.pad(x, (0, blocks * BLOCK - count)).reshape(blocks, BLOCK), (candidates, valid)
    )
    bits = 1 << jnp.arange(BLOCK, dtype=jnp.uint32)

    def packed(mask: Array) -> Array:
        return jnp.where(mask, jnp.broadcast_to(bits, mask.shape), 0).sum(-1, dtype=jnp.uint32)

    def expanded(tree: Any, *axes: int) -> Any:
        return jax.tree.map(lambda x: jnp.expand_dims(x, axes), tree)

    def strike(word: Array, member: tuple[Array, Array]) -> tuple[Array, None]:
        bit, victims = member
        return jnp.where(word & bit != 0, word & ~victims, word), None

    def settle(alive: Array, block: tuple[Array, Any, Array]) -> tuple[Array, Array]:
        index, members, victims = block
        # Unrolled, these steps are a chain of scalar operations, which fuse into one kernel.
        word, _ = lax.scan(strike, packed(alive[index]), (bits, victims), unroll=True)
        kept = word & bits != 0
        beaten = kept[:, None, None] & beats(expanded(members, 1, 2), expanded(candidates, 0))
        return alive & ~beaten.any(0), kept

    is_later = bits[None, :, None] < bits[None, None, :]
    victims = packed(is_later & beats(expanded(candidates, 2), expanded(candidates, 1)))
    steps = jnp.arange(blocks, dtype=jnp.int32), candidates, victims
    return lax.scan(settle, vary_like(valid, victims), steps)[1].ravel()[:count]

"""Work on many images or regions, a few at a time, so that temporary arrays stay small."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.sizes import is_free

BUDGET = 2**26
"""The elements of temporary arrays that one step may take on an accelerator."""


def at_once(*lengths: int) -> int:
    """How many temporary arrays of this shape fit in the budget. Free lengths are left out of the count."""
    return max(BUDGET // max(math.prod(n for n in lengths if not is_free(n)), 1), 1)


def map_in_batches(function: Callable[[Any], Any], rows: Any, batch_size: int | None) -> Any:
    """`lax.map`, for a free number of rows too."""
    count = jax.tree.leaves(rows)[0].shape[0]
    if batch_size is None or not is_free(count):
        return lax.map(function, rows, batch_size=batch_size)
    steps = (count + batch_size - 1) // batch_size
    chosen = jnp.arange(steps * batch_size, dtype=jnp.int32).reshape(steps, batch_size)
    results = lax.map(jax.vmap(function), jax.tree.map(lambda x: jnp.take(x, chosen, 0, mode="clip"), rows))
    wanted = jnp.arange(count, dtype=jnp.int32)
    return jax.tree.map(lambda x: jnp.take(lax.collapse(x, 0, 2), wanted, 0, mode="clip"), results)

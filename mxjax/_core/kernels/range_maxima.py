"""The maxima of many rectangles of any size, from a sparse table, with no loop over their pixels.

The table holds the maximum of each window whose sides are powers of `RADIX`. At most `RADIX` windows a side,
which may overlap, cover a rectangle. Each maximum travels with its position, which settles ties.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.kernels.batches import at_once
from mxjax._core.sizes import is_free

RADIX = 4
"""Two doublings. A smaller one would make the table larger, and a larger one the lookups more."""

Best = tuple[Array, Array]
"""Values, and their positions in an image."""
Span = tuple[Array, Array]
"""Where rectangles start along an axis, and where they end, exclusive."""


def _better(a: Best, b: Best) -> Best:
    wins = (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
    return lax.select(wins, a[0], b[0]), lax.select(wins, a[1], b[1])


def _sides(size: int) -> list[int]:
    """The windows' lengths along an axis of this size. A free size is taken to be at most 65,536."""
    sides = [1]
    while sides[-1] * RADIX < (2**16 if is_free(size) else size):
        sides.append(sides[-1] * RADIX)
    return sides


def _levels(best: Best, axis: int, sides: list[int]) -> Best:
    """For each side, on a new first axis, the best of the window that starts at each position.

    Windows that pass the edge wrap around, and are never read.
    """
    levels = [best]
    for side in sides[:-1]:
        for shift in (side, 2 * side):
            best = _better(best, jax.tree.map(lambda x, shift=shift: jnp.roll(x, -shift, axis), best))
        best = lax.optimization_barrier(best)  # or each level would compute all those below it again
        levels.append(best)
    return jax.tree.map(lambda *parts: jnp.stack(parts), *levels)


def _cover(span: Span, sides: list[int]) -> tuple[Array, Array]:
    """The level of the windows that cover each span, and on a new first axis their starts."""
    start, end = span
    level = sum(((end - start > side).astype(jnp.int32) for side in sides[1:]), jnp.zeros_like(start))
    side = jnp.asarray(sides, jnp.int32)[level]
    return level[None], jnp.stack([jnp.minimum(start + i * side, end - side) for i in range(RADIX)])


def first_maxima(images: Array, image: Array, rows: Span, columns: Span) -> Array:
    """Where the first maximum of each channel of each rectangle is in its image, counted row by row.

    `images` is (count, height, width, channels). The other arrays have one rank, and broadcast to the
    rectangles' shape. A NaN counts as minus infinity, and an empty rectangle gives any position.
    """
    count, height, width, channels = images.shape
    down, across = _sides(height), _sides(width)
    (row_level, y), (column_level, x) = _cover(rows, down), _cover(columns, across)
    plane = (row_level[:, None] * len(across) + column_level[None]) * count + image[None, None]
    entries = (plane * height + y[:, None]) * width + x[None]

    def search(part: Array) -> Array:
        positions = lax.broadcasted_iota(jnp.int32, part.shape, 1) * width
        positions += lax.broadcasted_iota(jnp.int32, part.shape, 2)
        table = _levels((jnp.where(jnp.isnan(part), -jnp.inf, part), positions), -2, across)
        table = lax.optimization_barrier(_levels(table, -3, down))
        found = [jnp.take(t.reshape(-1, part.shape[-1]), entries, axis=0, mode="clip") for t in table]
        nothing = np.array(-np.inf, part.dtype), np.int32(2**31 - 1)
        return lax.reduce(tuple(found), nothing, _better, (0, 1))[1]

    most = at_once(2 * len(down) * len(across), count, height, width)
    group = channels if is_free(channels) else min(most, channels)
    groups = -(-channels // group)
    parts = jnp.pad(images, [(0, 0)] * 3 + [(0, groups * group - channels)])
    found = lax.map(search, jnp.moveaxis(parts.reshape(count, height, width, groups, group), 3, 0))
    return jnp.moveaxis(found, 0, -2).reshape(*entries.shape[2:], groups * group)[..., :channels]

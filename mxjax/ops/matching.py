"""Greedy one-to-one matching between the rows and the columns of a score matrix."""

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert
from mxjax._core.errors import require
from mxjax._core.kernels.platforms import on_accelerators
from mxjax._core.kernels.varying import vary_like
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.registry import operator
from mxjax._core.sizes import min_dim
from mxjax.ops.boxes import fixed


def match_greedily(scores: Array, threshold: Array | float, limit: int) -> tuple[Array, Array]:
    """Pair the free row and column of the highest score above `threshold`, up to `limit` times.

    Returns each row's column and each column's row, with -1 for those left over.
    """
    State = tuple[Array, Array, Array, Array]

    def pair_best(state: State) -> State:
        of_row, of_column, count, _ = state
        free = (of_row < 0)[:, None] & (of_column < 0)[None, :] & (scores > threshold)
        remaining = jnp.where(free, scores, -jnp.inf)
        row = lax.argmax(remaining.max(axis=1), 0, jnp.int32)
        line = jnp.where((of_column < 0) & (scores[row] > threshold), scores[row], -jnp.inf)
        column = lax.argmax(line, 0, jnp.int32)
        found = (of_row[row] < 0) & (line[column] > threshold)
        of_row = jnp.where(found, of_row.at[row].set(column), of_row)
        return of_row, jnp.where(found, of_column.at[column].set(row), of_column), count + 1, found

    of_row, of_column = (jnp.full(length, -1, jnp.int32) for length in scores.shape)
    return on_accelerators(
        vary_like((of_row, of_column, jnp.int32(0), jnp.bool(True)), scores, threshold),
        # A step past the last pair changes nothing, and a fixed number of steps never waits for the host.
        form=lambda start: lax.scan(lambda state, _: (pair_best(state), None), start, jnp.arange(limit))[0],
        default=lambda start: lax.while_loop(lambda state: (state[2] < limit) & state[3], pair_best, start),
    )[:2]


@operator("_contrib_bipartite_matching", outputs=("output0", "output1"), gives_indices=True)
def bipartite_matching(
    data: Array, *, is_ascend: bool = False, threshold: Scalar, topk: int = -1
) -> tuple[Array, Array]:
    """Match the rows and columns of (..., n, m) scores one to one, best score first.

    Returns each row's column (..., n) and each column's row (..., m), or -1. Scores must be above
    `threshold`; with `is_ascend`, low scores are best and must be below it. A positive `topk` limits
    the number of matches. The gradient is zero.
    """
    require(data.ndim >= 2, f"data must have shape (..., rows, columns), not {data.shape}")
    *batch, rows, columns = data.shape
    sign = -1 if is_ascend else 1
    scores = sign * fixed(data).reshape(-1, rows, columns)
    bound = sign * convert(threshold, scores.dtype)
    limit = min_dim(min_dim(rows, columns), topk if topk > 0 else rows)
    of_row, of_column = jax.vmap(lambda matrix: match_greedily(matrix, bound, limit))(scores)
    return of_row.astype(data.dtype).reshape(*batch, rows), of_column.astype(data.dtype).reshape(
        *batch, columns
    )

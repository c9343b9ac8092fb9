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
    """Match the rows and columns of a score matrix one to one, best score first.

    The matching is greedy, so its total need not be the best possible. The gradient is zero.

    Args:
        data: Float scores of shape (..., n, m).
        is_ascend: Whether low scores are best, as for distances.
        threshold: A match's score must be above this, or with `is_ascend` below it.
        topk: If positive, the most matches to make.

    Returns:
        Each row's column, of shape (..., n), and each column's row, (..., m). Both have the dtype of `data`,
            and -1 where there is no match.

    Examples:
        >>> scores = jnp.array([[0.5, 0.6], [0.1, 0.9], [0.3, 0.2]])
        >>> [x.tolist() for x in ops.bipartite_matching(scores, threshold=0.0)]
        [[0.0, 1.0, -1.0], [0.0, 1.0]]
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

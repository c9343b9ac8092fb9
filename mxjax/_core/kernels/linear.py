"""Matrix products, and that of rows with a weight of shape (outputs, features)."""

import functools
import math
from typing import Any

from jax import lax

from mxjax._core.arrays import Array, precision
from mxjax._core.kernels.platforms import by_platform
from mxjax._core.kernels.tangents import with_tangents
from mxjax._core.sizes import is_free

FEW_ROWS = 64
"""Up to this many rows, a CPU product is quicker with the weight on the left, which spares repacking it."""


def contract(lhs: Array, rhs: Array, axes: Any, dtype: Any = None, *, exact: bool = False) -> Array:
    """`lax.dot_general` at `precision(exact)`, accumulated in `dtype` if that is given."""
    product = functools.partial(lax.dot_general, dimension_numbers=axes, preferred_element_type=dtype)
    asking = functools.partial(product, precision=precision(exact))
    kept = [
        math.prod(length for i, length in enumerate(x.shape) if i not in (*summed, *batch))
        for x, summed, batch in zip((lhs, rhs), *axes)
    ]
    # A CPU is exact anyway, and runs a product with a vector 5 to 10 times slower if asked to be.
    return by_platform(lhs, rhs, cpu=product, default=asking) if 1 in kept else asking(lhs, rhs)


def linear(rows: Array, weight: Array, dtype: Any = None, *, exact: bool = False) -> Array:
    """`rows @ weight.T`, accumulated in `dtype` if that is given."""
    plain = functools.partial(_rows_first, dtype=dtype, exact=exact)
    if not has_few_rows(rows.shape[0], weight.shape[0]):
        return plain(rows, weight)
    return by_platform(rows, weight, cpu=functools.partial(weight_first, dtype=dtype), default=plain)


def has_few_rows(rows: int, outputs: int) -> bool:
    return (
        isinstance(rows, int)
        and not is_free(outputs)
        and rows <= FEW_ROWS
        and rows < outputs
        and outputs >= 64
    )


def _rows_first(rows: Array, weight: Array, dtype: Any, exact: bool = False) -> Array:
    return contract(rows, weight, (((1,), (1,)), ((), ())), dtype, exact=exact)


def _weight_first(rows: Array, weight: Array, dtype: Any) -> Array:
    # Without the barrier, XLA folds the transpose into the product, and so swaps the operands back.
    return lax.optimization_barrier(_rows_first(weight, rows, dtype)).T


def weight_first(rows: Array, weight: Array, dtype: Any = None) -> Array:
    return with_tangents(_weight_first, _rows_first, _rows_first)(rows, weight, dtype)

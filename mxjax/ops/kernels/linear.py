"""The product of rows with a weight of shape (outputs, features)."""

import jax
from jax import lax

from mxjax.ops.attributes import Array
from mxjax.ops.common import precision

FEW_ROWS = 64
"""Up to this many rows, a CPU product is quicker with the weight on the left, which spares repacking it."""


def linear(rows: Array, weight: Array) -> Array:
    """`rows @ weight.T`."""
    if not has_few_rows(rows.shape[0], weight.shape[0]):
        return _rows_first(rows, weight)
    return lax.platform_dependent(rows, weight, cpu=weight_first, default=_rows_first)


def has_few_rows(rows: int, outputs: int) -> bool:
    return isinstance(rows, int) and rows <= FEW_ROWS and rows < outputs and outputs >= 64


def _rows_first(rows: Array, weight: Array) -> Array:
    return lax.dot_general(rows, weight, (((1,), (1,)), ((), ())), precision=precision())


@jax.custom_jvp
def weight_first(rows: Array, weight: Array) -> Array:
    # Without the barrier, XLA folds the transpose into the product, and so swaps the operands back.
    return lax.optimization_barrier(_rows_first(weight, rows)).T


weight_first.defjvps(
    lambda tangent, _, rows, weight: _rows_first(tangent, weight),
    lambda tangent, _, rows, weight: _rows_first(rows, tangent),
)

"""All that mxjax takes from `jax.experimental.sparse`. It is imported on first use, for a quick start."""

import sys
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp

from mxjax.ops.attributes import Array, Shape


def is_bcoo(value: Any) -> bool:
    module = sys.modules.get("jax.experimental.sparse")
    return module is not None and isinstance(value, module.BCOO)


def view(values: Array, positions: Sequence[Array], shape: Shape) -> Any:
    """A `BCOO` of values at sorted, unique positions. It ignores the positions that are out of range."""
    from jax.experimental.sparse import BCOO

    return BCOO((values, jnp.stack(positions, -1)), shape=shape, indices_sorted=True, unique_indices=True)


def contract(matrix: Any, axis: int, dense: Array) -> Any:
    """Contract one axis of a `BCOO` with the first axis of `dense`."""
    from jax.experimental.sparse import bcoo_dot_general

    return bcoo_dot_general(matrix, dense, dimension_numbers=(((axis,), (0,)), ((), ())))

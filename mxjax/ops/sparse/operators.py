"""The operators that exist for the sake of sparse storage. Importing this fills the table of forms."""

from typing import Any

import jax.numpy as jnp

from mxjax._core.arrays import Array, normalize_axis, real_dtype
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, like_first, usual_dtypes
from mxjax._core.operator.sparse_forms import Dense, asks_for_sparse, define, form
from mxjax._core.sparse.arrays import KINDS, Sparse, as_storage
from mxjax._core.sparse.indices import row_numbers
from mxjax.ops.products import StorageType
from mxjax.ops.sparse import (  # noqa: F401
    beyond_mxnet,
    elementwise,
    gradients,
    methods,
    products,
    reductions,
    rows,
    updates,
)


@operator("cast_storage", "_sparse_cast_storage", shapes=like_first, amp="unchanged")
def cast_storage(data: Array, *, stype: StorageType, size: int | None = None) -> Any:
    """Convert an array to another storage type, with the same values.

    To go from one sparse type to the other, cast to "default" first.

    Args:
        data: A dense or sparse array. For "csr" it must be a matrix.
        stype: "default" stores all elements, "csr" the nonzero ones, and "row_sparse" the rows that have any.
        size: The capacity of a sparse result, in elements or rows, which MXNet lacks. Under `jit` the default
            is room for all of them, and those that do not fit in a smaller one are lost.

    Returns:
        An array of the same shape and dtype, with the storage type `stype`.

    Examples:
        >>> ops.cast_storage(jnp.array([[0.0, 2.0], [0.0, 0.0]]), stype="csr").data.tolist()
        [2.0]
    """
    return data if stype == "default" else KINDS[stype].fromdense(data, size)


@form("cast_storage", "[cr]:d")
def _cast_sparse(dense: Dense, settings: Settings, data: Sparse) -> Any:
    stype = settings["stype"]
    require(
        stype in ("default", data.stype), f"cannot cast {data.stype} to {stype}; cast it to default first"
    )
    is_resized = stype != "default" and settings["size"] is not None
    return data.padded(settings["size"]) if is_resized else as_storage(data, stype)


define(
    "cast_storage",
    "d:d",
    lambda dense, settings, data: dense(data),
    eager=True,
    on_dense=True,
    when=asks_for_sparse,
)


@operator("_sparse_retain", shapes=like_first, dtypes=usual_dtypes(free=("indices",)), amp="unchanged")
def sparse_retain(data: Array, indices: Array) -> Array:
    """Keep some rows of an array, and make all others zero.

    Args:
        data: A row-sparse or dense array.
        indices: The rows to keep. They may repeat and come in any order. One that is out of range keeps
            nothing.

    Returns:
        An array of the same shape and storage type.

    Examples:
        >>> ops.sparse_retain(jnp.array([[1, 2], [3, 4]]), jnp.array([1])).tolist()
        [[0, 0], [3, 4]]
    """
    kept = jnp.zeros(data.shape[0], bool).at[row_numbers(indices, data.shape[0])].set(True, mode="drop")
    return jnp.where(kept.reshape(-1, *(1,) * (data.ndim - 1)), data, jnp.zeros((), data.dtype))


retain = sparse_retain


def _getnnz_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if (shape := inputs[0]) is not None:
        require(len(shape) == 2, f"data must be a matrix, not of shape {shape}")
        outputs[0] = (1,) if settings["axis"] is None else (shape[1 - normalize_axis(settings["axis"], 2)],)


@operator("_contrib_getnnz", shapes=_getnnz_shapes, dtypes=usual_dtypes(output="int64"), amp="unchanged")
def getnnz(data: Array, *, axis: int | None = None) -> Array:
    """Count the stored elements of a csr matrix.

    A stored zero counts. A dense matrix is taken to store its nonzeros.

    Args:
        data: A matrix of shape (m, n).
        axis: The axis to count along: 1 gives each row's count, 0 each column's, and None the total.

    Returns:
        An int64 vector of length m, n or 1.
    """
    return jnp.sum(data != 0, axis, real_dtype("int64")).reshape(-1)

"""Products of tensors: `dot`, `batch_dot` and the Khatri-Rao product."""

import functools
import warnings
from typing import Literal

import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, require_float
from mxjax._core.errors import require
from mxjax._core.kernels.linear import contract
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, merge
from mxjax._core.sparse.arrays import as_storage

StorageType = Literal["csr", "default", "row_sparse"]


def require_contractible(left: int, right: int) -> None:
    require(left == right or UNKNOWN in (left, right), f"cannot contract lengths {left} and {right}")


def _dot_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    lhs, rhs = inputs
    if lhs is None or rhs is None:
        return
    left, rows = (lhs[0], lhs[1:]) if settings["transpose_a"] else (lhs[-1], lhs[:-1])
    right, columns = (rhs[-1], rhs[:-1]) if settings["transpose_b"] else (rhs[0], rhs[1:])
    require_contractible(left, right)
    is_transposed = settings["transpose_a"] or settings["transpose_b"]
    require(bool(rows or columns) or not is_transposed, "cannot transpose in a product of two vectors")
    outputs[0] = (*rows, *columns) or (1,)


@operator("dot", "_sparse_dot", shapes=_dot_shapes, amp="widest")
def dot(
    lhs: Array,
    rhs: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    forward_stype: StorageType | None = None,
) -> Array:
    """Contract the last axis of `lhs` with the first axis of `rhs`.

    For matrices that is their product. Past two axes it differs from NumPy's `dot`, which contracts the last
    but one of `rhs`.

    Args:
        lhs, rhs: Float arrays of one dtype, of shapes `(*a, k)` and `(k, *b)`.
        transpose_a: Contract the first axis of `lhs` instead. Its other axes keep their order.
        transpose_b: Contract the last axis of `rhs` instead. Its other axes keep their order.
        forward_stype: The storage type of the result. None lets the inputs decide.

    Returns:
        An array of shape `(*a, *b)`. Two vectors give shape (1,).

    Examples:
        >>> ops.dot(jnp.array([1.0, 2.0]), jnp.array([3.0, 4.0])).tolist()
        [11.0]
        >>> ops.dot(jnp.ones((2, 3, 4)), jnp.ones((4, 5, 6))).shape
        (2, 3, 5, 6)
    """
    require_float(lhs)
    contracted = (0 if transpose_a else lhs.ndim - 1,), (rhs.ndim - 1 if transpose_b else 0,)
    product = jnp.atleast_1d(contract(lhs, rhs, (contracted, ((), ()))))
    return as_storage(product, forward_stype)


def matrix_product(
    lhs: Array, rhs: Array, transpose_a: bool = False, transpose_b: bool = False, *, exact: bool = False
) -> Array:
    """Multiply two equally long stacks of matrices, which are in the last two axes."""
    require_float(lhs)
    batch, last = tuple(range(lhs.ndim - 2)), lhs.ndim - 1
    contracted = (last - transpose_a,), (last - (not transpose_b),)
    return contract(lhs, rhs, (contracted, (batch, batch)), exact=exact)


def product_shape(lhs: Shape, rhs: Shape, settings: Settings) -> Shape:
    """The shape of `matrix_product`, from shapes that may be partial."""
    rows, left = (lhs[-1], lhs[-2]) if settings["transpose_a"] else lhs[-2:]
    right, columns = (rhs[-1], rhs[-2]) if settings["transpose_b"] else rhs[-2:]
    require_contractible(left, right)
    return (*merge(rhs[:-2], lhs[:-2], "the second batch"), rows, columns)


def _batch_dot_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    lhs, rhs = inputs
    if lhs is not None and rhs is not None:
        require(len(lhs) == len(rhs) >= 3, "needs two arrays with the same number of axes, three or more")
        shape = product_shape(lhs, rhs, settings)
        if UNKNOWN not in (*lhs[-2:], *rhs[-2:]):  # as in MXNet, only the batch may be open
            outputs[0] = shape


@operator("batch_dot", shapes=_batch_dot_shapes, amp="widest")
def batch_dot(
    lhs: Array,
    rhs: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    forward_stype: StorageType | None = None,
) -> Array:
    """Multiply matrices in batches.

    Args:
        lhs, rhs: Floats of shapes (..., n, m) and (..., m, k), after any transposition, with at least three
            axes. The batch axes must be equal, and do not broadcast.
        transpose_a, transpose_b: Whether to exchange the last two axes of `lhs`, and of `rhs`, first.
        forward_stype: Unused, as in MXNet. The result is dense, and asking for another type warns.

    Returns:
        An array of shape (..., n, k).

    Examples:
        >>> ops.batch_dot(jnp.ones((8, 2, 3)), jnp.ones((8, 5, 3)), transpose_b=True).shape
        (8, 2, 5)
    """
    if forward_stype not in (None, "default"):
        warnings.warn(
            f"batch_dot gives a dense array, as in MXNet, and not a {forward_stype} one", stacklevel=2
        )
    return matrix_product(lhs, rhs, transpose_a, transpose_b)


@operator("khatri_rao", count="num_args", joins=True)
def khatri_rao(*args: Array) -> Array:
    """Compute the Kronecker product of matrices column by column.

    For two matrices, row `i * n + j` of the result is `a[i] * b[j]`.

    Args:
        *args: One or more matrices with the same number of columns, of shapes (m, k), (n, k) and so on.

    Returns:
        A matrix of shape `(m * n * ..., k)`.
    """
    require(len(args) > 0, "needs at least one matrix")
    require(
        all(x.ndim == 2 and x.shape[1] == args[0].shape[1] for x in args),
        "needs matrices with one number of columns",
    )
    return functools.reduce(lambda a, b: (a[:, None] * b[None]).reshape(-1, a.shape[1]), args)

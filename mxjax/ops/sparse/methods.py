"""What Python's operators do on `CSR` and `RowSparse`. Each works on one matrix, and `vmap` adds batches."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, from_caller, is_float, normalize_axis, precision
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse, as_sparse, dense_of
from mxjax._core.sparse.base import over_batches
from mxjax._core.sparse.indices import gather, is_concrete
from mxjax._core.sparse.sampling import rows_of, union_of, values_at
from mxjax._core.sparse.syntax import METHODS
from mxjax.ops.products import dot
from mxjax.ops.sparse.elementwise import at_stored, broadcasts_to
from mxjax.ops.sparse.indexing import indexed, transposed
from mxjax.ops.sparse.reductions import total
from mxjax.ops.sparse.rows import take_rows


def _binary(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Give `function` our sparse arrays or JAX's dense ones, in one dtype. Decline other operands."""

    def convert(value: Any) -> Any:
        if isinstance(value, jax.Array | np.ndarray | np.generic | int | float):
            return from_caller(value)
        is_foreign = jax_compat.is_jax_sparse(value) or hasattr(value, "tocsr")
        return as_sparse(value) if is_foreign or isinstance(value, Sparse) else None

    def method(lhs: Any, rhs: Any) -> Any:
        operands = [convert(lhs), convert(rhs)]
        if any(x is None for x in operands):
            return NotImplemented
        dtype = jnp.result_type(*(x.values if isinstance(x, Sparse) else x for x in operands))
        return function(*(x if x.dtype == dtype else x.astype(dtype) for x in operands))

    return method


def _combined(function: Callable[[Array, Array], Array], lhs: Any, rhs: Any) -> Any:
    """A sum or a difference, which is sparse if both sides are stored alike."""
    shapes = f"shapes {lhs.shape} and {rhs.shape}"
    if type(lhs) is not type(rhs):
        pairs = zip(lhs.shape[::-1], rhs.shape[::-1])
        require(all(m == n or 1 in (m, n) for m, n in pairs), f"{shapes} do not broadcast")
        return function(dense_of(lhs), dense_of(rhs))

    def on_union(first: Sparse, second: Sparse) -> Sparse:
        require(first.shape == second.shape, f"cannot add or subtract sparse arrays of {shapes}")
        union = first if first._pattern is second._pattern else union_of(first, second)
        return union._holding(function(values_at(first, union), values_at(second, union)))

    # `vmap` would hide that two batches share their positions.
    if lhs._pattern is rhs._pattern and lhs.shape == rhs.shape:
        return lhs._holding(function(lhs.values, rhs.values))
    return over_batches(on_union, lhs, rhs)


def _scaled(function: Callable[[Array, Array], Array], array: Sparse, other: Any) -> Sparse:
    """A product or a quotient, at the positions that `array` stores."""
    require(
        array.shape == other.shape if isinstance(other, Sparse) else broadcasts_to(other.shape, array.shape),
        f"cannot scale a sparse array of shape {array.shape} by one of shape {other.shape}",
    )
    rank = array.ndim - array._batch_rank
    return over_batches(functools.partial(at_stored, function), array, other, dense_rank=rank)


def _divided(array: Sparse, other: Any) -> Any:
    if isinstance(other, Sparse):
        return NotImplemented
    if not is_float(other):
        array, other = array.astype(jnp.result_type(float)), other.astype(float)
    return _scaled(divide, array, other)


def _matmul(lhs: Any, rhs: Any) -> Any:
    for x in (lhs, rhs):
        require(
            x.ndim - x._batch_rank == 2 if isinstance(x, Sparse) else x.ndim, f"@ cannot take shape {x.shape}"
        )
    require(
        lhs.shape[-1] == rhs.shape[-min(rhs.ndim, 2)],
        f"cannot multiply matrices of shapes {lhs.shape} and {rhs.shape}",
    )
    return over_batches(_product, lhs, rhs, dense_rank=2)


def _product(lhs: Any, rhs: Any) -> Any:
    if isinstance(lhs, CSR):
        return _csr_by_csr(lhs, rhs) if isinstance(rhs, CSR) else _csr_product(lhs, rhs)
    if isinstance(lhs, RowSparse):
        return lhs._holding(_product(lhs.values, rhs))
    if isinstance(rhs, CSR):
        return _csr_product(rhs, lhs.T, transpose=True).T
    if isinstance(rhs, RowSparse):
        lhs, rhs = gather(lhs.T, *rhs.positions).T, rhs.values
    return jnp.matmul(lhs, rhs, precision=precision())


def _csr_product(matrix: CSR, other: Any, transpose: bool = False) -> Array:
    if is_float(matrix.values) and not transpose and matrix.size and other.size:
        return dot(matrix, other)  # type: ignore[arg-type,unused-ignore]
    (rows, columns), shape = matrix.positions[:: -1 if transpose else 1], matrix.shape[transpose]
    result = jnp.zeros((shape, *other.shape[1:]), matrix.dtype)
    if not (matrix.size and other.size):
        return result
    wide = jnp.promote_types(matrix.dtype, jnp.float32) if is_float(result) else matrix.dtype
    terms = matrix.values.reshape(-1, *(1,) * (other.ndim - 1)).astype(wide) * rows_of(other, columns).astype(
        wide
    )
    return result.astype(wide).at[rows].add(terms, mode="drop").astype(matrix.dtype)


def _csr_by_csr(lhs: CSR, rhs: CSR) -> CSR:
    """Each element of `lhs` scales a row of `rhs`, and those of one row of `lhs` add up."""
    shape = lhs.shape[0], rhs.shape[1]
    if not (lhs.size and rhs.size):
        return CSR.zeros(shape, lhs.dtype)
    rows, columns = lhs.positions
    if is_concrete(columns):
        taken = take_rows(rhs, np.asarray(columns)[: lhs._length])
    else:
        taken = take_rows(rhs, jnp.minimum(columns, rhs.shape[0] - 1))
    slots, new_columns = taken.positions
    new_rows = jnp.where(taken._stored, gather(jnp.asarray(rows), slots, shape[0]), shape[0])
    product = CSR._summed(
        gather(jnp.asarray(lhs.values), slots) * taken.values, (new_rows, new_columns), shape
    )
    return product.trimmed()


def _sum(array: Sparse, axis: int | Sequence[int] | None, keepdims: bool) -> Array:
    given = range(array.ndim) if axis is None else axis if isinstance(axis, Sequence) else (axis,)
    axes, rank = tuple(normalize_axis(x, array.ndim) for x in given), array._batch_rank
    array = array.astype(jax.eval_shape(jnp.sum, array.values).dtype)
    own = tuple(x - rank for x in axes if x >= rank)
    totals = over_batches(lambda x: total(x, own), array)
    totals = jnp.expand_dims(totals, [x + rank for x in own]).sum(axes, keepdims=keepdims)
    return totals.astype(array.dtype)


METHODS.update(
    add=_binary(functools.partial(_combined, jnp.add)),
    subtract=_binary(functools.partial(_combined, jnp.subtract)),
    multiply=_binary(functools.partial(_scaled, operator.mul)),
    divide=_binary(_divided),
    matmul=_binary(_matmul),
    negative=lambda array: array._holding(jnp.negative(array.values)),
    absolute=lambda array: array._holding(jnp.abs(array.values)),
    getitem=indexed,
    transpose=functools.partial(over_batches, transposed),
    sum=_sum,
)

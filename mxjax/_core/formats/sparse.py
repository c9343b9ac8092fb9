"""A sparse array as a file holds it: NumPy arrays, with indices that have been checked."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mxjax._core.errors import require

__all__ = ["SparseRecord"]

MAX_DENSE_BYTES = 16 * 2**30


def require_dense_fits(stype: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    require(
        math.prod(shape) * dtype.itemsize <= MAX_DENSE_BYTES,
        f"a {stype} array of shape {shape} is too large to make dense "
        f"(the limit is {MAX_DENSE_BYTES >> 30} GiB)",
    )


@dataclass(frozen=True, eq=False)
class SparseRecord:
    """`indices` are the stored rows of a row_sparse array, or the columns of a csr one."""

    stype: Literal["row_sparse", "csr"]
    shape: tuple[int, ...]
    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray | None = None
    """csr only: where each row starts in `data`, and where the last one ends."""

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    def to_dense(self) -> np.ndarray:
        require_dense_fits(self.stype, self.shape, self.dtype)
        dense = np.zeros(self.shape, self.dtype)
        dense[self.positions()] = self.data
        return dense

    def checked(self) -> "SparseRecord":
        """This array with sorted int64 indices. Raises if they are out of range or repeated."""
        self.check_layout()
        axis, what = (1, "column") if self.stype == "csr" else (0, "row")
        outside = self.indices[(self.indices < 0) | (self.indices >= self.shape[axis])]
        require(
            not outside.size, f"sparse {what} index {outside[:1].sum()} is outside the shape {self.shape}"
        )
        positions = self.positions()
        rises = np.logical_or.reduce([index[1:] > index[:-1] for index in positions])
        order = slice(None) if rises.all() else np.lexsort(positions[::-1])
        repeated = np.logical_and.reduce([np.diff(index[order]) == 0 for index in positions])
        require(
            not repeated.any(),
            f"sparse {what} index {self.indices[order][1:][repeated][:1].sum()} is repeated",
        )
        indptr = None if self.indptr is None else self.indptr.astype("int64")
        return SparseRecord(
            self.stype, self.shape, self.data[order], self.indices[order].astype("int64"), indptr
        )

    def repaired(self) -> "SparseRecord":
        """This array without the values that have no place in it.

        Of values at one position, csr keeps the sum and row_sparse the last, as MXNet's operators see them.
        """
        self.check_shapes()
        rows = [] if self.indptr is None else [self._rows_of(self.indptr)]
        positions = np.stack([*rows, self.indices.astype("int64")], axis=1)
        inside = ((positions >= 0) & (positions < self.shape[: positions.shape[1]])).all(axis=1)
        unique, places = np.unique(positions[inside], axis=0, return_inverse=True)
        data = np.zeros((len(unique), *self.data.shape[1:]), self.dtype)
        if self.indptr is None:
            data[places.ravel()] = self.data[inside]
            return SparseRecord(self.stype, self.shape, data, unique[:, 0])
        np.add.at(data, places.ravel(), self.data[inside])
        indptr = unique[:, 0].searchsorted(np.arange(self.shape[0] + 1))
        return SparseRecord(self.stype, self.shape, data, unique[:, 1], indptr)

    def _rows_of(self, indptr: np.ndarray) -> np.ndarray:
        """The row of each value, which is out of range for one that `indptr` does not cover."""
        return np.maximum.accumulate(indptr).searchsorted(np.arange(len(self.indices)), "right") - 1

    def check_layout(self) -> None:
        self.check_shapes()
        if (indptr := self.indptr) is not None:
            require(
                indptr[0] == 0 and indptr[-1] == len(self.indices) and (indptr[:-1] <= indptr[1:]).all(),
                f"sparse indptr must rise from 0 to the number of values, {len(self.indices)}",
            )

    def check_shapes(self) -> None:
        csr, indices, indptr = self.stype == "csr", self.indices, self.indptr
        require(
            len(self.shape) == 2 if csr else self.shape,
            f"a {self.stype} array cannot have shape {self.shape}",
        )
        require(indices.ndim == 1 and indices.dtype.kind in "iu", "sparse indices must be a list of integers")
        needed = (len(indices), *(() if csr else self.shape[1:]))
        require(
            self.data.shape == needed, f"sparse values have shape {self.data.shape}, but {needed} is needed"
        )
        require((indptr is not None) == csr, "a csr array needs indptr, and no other has it")
        if indptr is not None:
            require(
                indptr.shape == (self.shape[0] + 1,) and indptr.dtype.kind in "iu",
                f"sparse indptr must be {self.shape[0] + 1} integers, one more than the rows",
            )

    def positions(self) -> tuple[np.ndarray, ...]:
        """The row, and for csr the column, of each value."""
        if self.indptr is None:
            return (self.indices,)
        return np.repeat(np.arange(self.shape[0]), np.diff(self.indptr.astype("int64"))), self.indices

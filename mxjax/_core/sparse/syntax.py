"""Python's operators on sparse arrays, with their types. `mxjax.ops.sparse.methods` supplies the work."""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self, TypeAlias, overload

import numpy as np

from mxjax._core.arrays import Array

if TYPE_CHECKING:
    from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse

Matrix: TypeAlias = Array | np.ndarray
Dense: TypeAlias = Matrix | np.number | np.bool_ | float
Rows: TypeAlias = int | np.integer | slice | Matrix | Sequence[int]

METHODS: dict[str, Callable[..., Any]] = {}
"""By name. They build on the operators, which lie in a higher layer."""


class Syntax:
    """Operators that follow NumPy's rules for shapes and dtypes. A result's type never depends on a value."""

    __slots__ = ()
    __array_priority__ = 200  # NumPy's arrays then leave `array * sparse` to us

    @overload
    def __add__(self, other: Self) -> Self: ...  # type: ignore[overload-overlap]
    @overload
    def __add__(self, other: "Sparse | Dense") -> Array: ...
    def __add__(self, other: Any) -> Any:
        return METHODS["add"](self, other)

    def __radd__(self, other: Dense) -> Array:
        return METHODS["add"](other, self)

    @overload
    def __sub__(self, other: Self) -> Self: ...  # type: ignore[overload-overlap]
    @overload
    def __sub__(self, other: "Sparse | Dense") -> Array: ...
    def __sub__(self, other: Any) -> Any:
        return METHODS["subtract"](self, other)

    def __rsub__(self, other: Dense) -> Array:
        return METHODS["subtract"](other, self)

    def __mul__(self, other: "Sparse | Dense") -> Self:
        return METHODS["multiply"](self, other)

    def __rmul__(self, other: Dense) -> Self:
        return METHODS["multiply"](self, other)

    def __truediv__(self, other: Dense) -> Self:
        return METHODS["divide"](self, other)

    def __neg__(self) -> Self:
        return METHODS["negative"](self)

    def __abs__(self) -> Self:
        return METHODS["absolute"](self)

    def __rmatmul__(self, other: Matrix) -> Array:
        return METHODS["matmul"](other, self)

    def __getitem__(self, index: Rows | tuple[Rows, slice | EllipsisType]) -> Self:
        """Rows, and of a CSR a slice of their columns. One row keeps its axis. Of a batch, members."""
        return METHODS["getitem"](self, index)

    @property
    def T(self) -> "CSR":
        """The transpose of a matrix, or of each matrix of a batch. That of a `RowSparse` is a CSR too.

        >>> from mxjax.ops import CSR
        >>> CSR.fromdense([[0.0, 2.0]]).T.todense().tolist()
        [[0.0], [2.0]]
        """
        return METHODS["transpose"](self)

    def sum(self, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Array:
        """The dense sum along `axis`, or of all elements. `keepdims` leaves summed axes with length 1.

        >>> from mxjax.ops import CSR
        >>> CSR.fromdense([[1.0, 2.0], [0.0, 0.0]]).sum(axis=1).tolist()
        [3.0, 0.0]
        """
        return METHODS["sum"](self, axis, keepdims)


class CSRSyntax(Syntax):
    __slots__ = ()

    @overload
    def __matmul__(self, other: "CSR") -> "CSR": ...
    @overload
    def __matmul__(self, other: "RowSparse | Matrix") -> Array: ...
    def __matmul__(self, other: Any) -> Any:
        return METHODS["matmul"](self, other)


class RowSparseSyntax(Syntax):
    __slots__ = ()

    def __matmul__(self, other: "Sparse | Matrix") -> "RowSparse":
        return METHODS["matmul"](self, other)

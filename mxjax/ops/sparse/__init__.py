"""Sparse storage: two kinds of array, and the forms in which operators run on them."""

from mxjax._core.operator.sparse_forms import StorageFallbackWarning
from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse

__all__ = ["CSR", "RowSparse", "Sparse", "StorageFallbackWarning"]

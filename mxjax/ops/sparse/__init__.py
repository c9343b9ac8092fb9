"""Sparse storage: two kinds of array, and the forms in which operators run on them."""

from mxjax.ops.sparse.arrays import CSR, RowSparse, Sparse
from mxjax.ops.sparse.dispatch import StorageFallbackWarning

__all__ = ["CSR", "RowSparse", "Sparse", "StorageFallbackWarning"]

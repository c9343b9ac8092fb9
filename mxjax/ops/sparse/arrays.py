"""The path by which pickles of 0.1.0 name the sparse arrays."""

from mxjax._core.sparse.arrays import CSR, RowSparse, Sparse

__all__ = ["CSR", "RowSparse", "Sparse"]

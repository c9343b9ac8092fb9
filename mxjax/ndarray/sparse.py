"""Sparse arrays: their classes and constructors, and the operators that have sparse forms."""

from mxjax.ndarray import gen_sparse, sparse_arrays, sparse_creation
from mxjax.ndarray.gen_sparse import *  # noqa: F403
from mxjax.ndarray.sparse_arrays import *  # noqa: F403
from mxjax.ndarray.sparse_creation import *  # noqa: F403

__all__ = []
__all__ += gen_sparse.__all__
__all__ += sparse_arrays.__all__
__all__ += sparse_creation.__all__

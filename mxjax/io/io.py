"""The data iterators, at the path where MXNet defines them."""

from mxjax.io.arrays import NDArrayIter
from mxjax.io.batches import DataBatch, DataDesc, DataIter
from mxjax.io.wrappers import PrefetchingIter, ResizeIter

__all__ = ["DataDesc", "DataBatch", "DataIter", "NDArrayIter", "ResizeIter", "PrefetchingIter"]

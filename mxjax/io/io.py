"""The data iterators, at the path where MXNet defines them."""

from mxjax.io.arrays import NDArrayIter
from mxjax.io.batches import DataBatch, DataDesc, DataIter
from mxjax.io.files import MXDataIter
from mxjax.io.records import ImageDetRecordIter, ImageRecordInt8Iter, ImageRecordIter, ImageRecordUInt8Iter
from mxjax.io.tables import CSVIter, LibSVMIter, MNISTIter
from mxjax.io.wrappers import PrefetchingIter, ResizeIter

__all__ = [
    "DataDesc",
    "DataBatch",
    "DataIter",
    "NDArrayIter",
    "ResizeIter",
    "PrefetchingIter",
    "MXDataIter",
    "CSVIter",
    "LibSVMIter",
    "MNISTIter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
    "ImageRecordInt8Iter",
    "ImageDetRecordIter",
    "ImageRecordIter_v1",
    "ImageRecordUInt8Iter_v1",
]

ImageRecordIter_v1, ImageRecordUInt8Iter_v1 = ImageRecordIter, ImageRecordUInt8Iter

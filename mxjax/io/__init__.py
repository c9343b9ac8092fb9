"""Iterators over batches of data, for `Module` and for training loops."""

from mxjax.io import io, utils
from mxjax.io.io import (
    CSVIter,
    DataBatch,
    DataDesc,
    DataIter,
    ImageDetRecordIter,
    ImageRecordInt8Iter,
    ImageRecordIter,
    ImageRecordIter_v1,
    ImageRecordUInt8Iter,
    ImageRecordUInt8Iter_v1,
    LibSVMIter,
    MNISTIter,
    MXDataIter,
    NDArrayIter,
    PrefetchingIter,
    ResizeIter,
)

__all__ = [
    "io",
    "utils",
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

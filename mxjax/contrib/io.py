"""Feeding a `Module` from Gluon's loaders."""

from typing import Any

from mxjax import ndarray as nd
from mxjax.io import DataDesc, DataIter
from mxjax.ndarray import NDArray

__all__ = ["DataLoaderIter"]


class DataLoaderIter(DataIter):
    """The (data, label) batches of a `DataLoader`, as `dtype`. A short one is padded with zeros."""

    def __init__(
        self, loader: Any, data_name: str = "data", label_name: str = "softmax_label", dtype: Any = "float32"
    ) -> None:
        data, label = next(iter(loader))
        super().__init__(len(data))
        self._loader, self.dtype = loader, dtype
        self.provide_data = [DataDesc(data_name, data.shape, dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, dtype)]
        self._batch: Any = None
        self.reset()

    def reset(self) -> None:
        self._batches = iter(self._loader)

    def iter_next(self) -> bool:
        self._batch = next(self._batches, None)
        return self._batch is not None

    def _padded(self, array: NDArray) -> list[NDArray]:
        array, pad = array.astype(self.dtype), self.getpad()
        fill = [nd.zeros((pad, *array.shape[1:]), array.context, self.dtype)] if pad else []
        return [nd.concat(array, *fill, dim=0) if fill else array]

    def getdata(self) -> list[NDArray]:
        return self._padded(self._batch[0])

    def getlabel(self) -> list[NDArray]:
        return self._padded(self._batch[1])

    def getpad(self) -> int:
        return self.batch_size - len(self._batch[0])

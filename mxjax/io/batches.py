"""What every data iterator shares: the description of an input, a batch, and the base class."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from mxjax.base import check

__all__ = ["DataDesc", "DataBatch", "DataIter"]


class _NameAndShape(NamedTuple):
    name: str
    shape: Any


class DataDesc(_NameAndShape):
    """The pair (name, shape) of an input, which also carries its `dtype` and `layout`."""

    dtype: Any
    layout: str

    def __new__(cls, name: str, shape: Any, dtype: Any = np.float32, layout: str = "NCHW") -> Self:
        description = super().__new__(cls, name, shape)
        description.dtype, description.layout = dtype, layout
        return description

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The position of N in `layout`: -1 if it has none, and 0 without a layout."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Iterable[Any], types: Iterable[Any] | None) -> "list[DataDesc]":
        """Descriptions from (name, shape) pairs and, if given, (name, dtype) pairs."""
        dtypes = None if types is None else dict(types)
        return [
            DataDesc(name, shape, np.float32 if dtypes is None else dtypes[name]) for name, shape in shapes
        ]


class DataBatch:
    """Lists of `data` and `label` arrays. The last `pad` examples only fill the batch up."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        for name, arrays in (("data", data), ("label", label)):
            check(
                isinstance(arrays, list | tuple | None),
                f"a batch's {name} is a list of arrays, not {type(arrays).__name__}",
            )
        self.data, self.label, self.pad, self.index = data, label, pad, index
        self.bucket_key, self.provide_data, self.provide_label = bucket_key, provide_data, provide_label

    def __str__(self) -> str:
        labels = [array.shape for array in self.label] if self.label else None
        return f"{type(self).__name__}: data shapes: {[x.shape for x in self.data]} label shapes: {labels}"


class DataIter:
    """The base of iterators over batches. Override `next`, or else `iter_next` and the getters."""

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch. Raises `StopIteration` at the end of an epoch."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Start the next epoch."""

    def iter_next(self) -> Any:
        """Move to the next batch, and say whether there is one."""

    def getdata(self) -> Any:
        """The present batch's data."""

    def getlabel(self) -> Any:
        """The present batch's labels."""

    def getindex(self) -> Any:
        """The numbers of the present batch's examples, if they have any."""

    def getpad(self) -> Any:
        """How many examples only fill the present batch up."""


class BatchHolder(DataIter):
    """An iterator whose `iter_next` puts a whole batch in `current_batch`."""

    current_batch: Any = None

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> Any:
        return self.current_batch.index

    def getpad(self) -> Any:
        return self.current_batch.pad

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

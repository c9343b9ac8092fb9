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
    """The pair (name, shape) of an input, which also carries its `dtype` and `layout`.

    It unpacks and compares as that pair alone.

    Args:
        name: That of the symbol's variable.
        shape: The shape of a batch.
        dtype: The dtype in which a module binds the input.
        layout: A letter for each axis. The position of N is the axis along which a batch is split among
            contexts.

    Examples:
        >>> description = mx.io.DataDesc("data", (35, 8), layout="TN")
        >>> tuple(description), mx.io.DataDesc.get_batch_axis(description.layout)
        (('data', (35, 8)), 1)
    """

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
    """One batch, as an iterator gives it and a module takes it. Each argument becomes an attribute.

    Args:
        data: A list with an array for each input, even if there is only one.
        label: The same for the labels, or None.
        pad: The number of examples at the end that only fill the batch up.
        index: The examples' numbers, if they have any.
        bucket_key: Chooses the symbol of a `BucketingModule`.
        provide_data: A `DataDesc` or (name, shape) for each input. A new bucket needs it.
        provide_label: The same for the labels.

    Examples:
        >>> print(mx.io.DataBatch([nd.ones((2, 3))], [nd.zeros(2)]))
        DataBatch: data shapes: [(2, 3)] label shapes: [(2,)]
    """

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
    """The base of iterators over batches. Override `next`, or else `iter_next` and the getters.

    A `for` loop gives one epoch of `DataBatch`es. Call `reset` before the next, or that loop is empty. For a
    module, an iterator also needs `provide_data` and `provide_label`: lists of `DataDesc` or (name, shape).

    Args:
        batch_size: The number of examples in a batch.

    Examples:
        >>> class Ones(mx.io.DataIter):
        ...     left = 2
        ...     def next(self):
        ...         if not self.left:
        ...             raise StopIteration
        ...         self.left -= 1
        ...         return mx.io.DataBatch([nd.ones((self.batch_size, 3))])
        >>> [batch.data[0].shape for batch in Ones(batch_size=4)]
        [(4, 3), (4, 3)]
    """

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

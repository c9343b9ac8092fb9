"""Batches of arrays that are in memory."""

import warnings
from typing import Any

import numpy as np

from mxjax._core.errors import MXNetError
from mxjax.base import BadValueError
from mxjax.io.batches import DataDesc, DataIter
from mxjax.io.utils import _init_data
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import from_host, from_host_rows, to_host

__all__ = ["NDArrayIter"]


class _UnsupportedError(MXNetError, NotImplementedError):
    """MXNet refuses this too, with a `NotImplementedError`."""


def check_last_batch_handle(mode: str) -> None:
    if mode not in ("pad", "discard", "roll_over"):
        raise BadValueError(f"last_batch_handle must be 'pad', 'discard' or 'roll_over', not {mode!r}")


class NDArrayIter(DataIter):
    """Batches of arrays that are in memory.

    Call `reset` between epochs. A batch's `pad` counts the examples that only fill it up, or with
    "roll_over", those that it took over from the last epoch.

    Args:
        data: An array, or a list or dict of arrays. NumPy data become float32. A dict's keys are the inputs'
            names.
        label: The same for the labels, or None.
        batch_size: The number of examples in a batch.
        shuffle: Take the examples in a new order at each reset, which `numpy.random` draws.
        last_batch_handle: A short last batch is filled from the start ("pad"), dropped ("discard"), or kept
            to begin the next epoch ("roll_over"). csr arrays need "discard".
        data_name: The data's name in `provide_data`, which must be that of the symbol's input.
        label_name: The same for the labels.
        layout: The position of N in it is the axis of the examples.

    Examples:
        >>> for batch in mx.io.NDArrayIter(np.arange(5), batch_size=3):
        ...     print(batch.data[0].asnumpy().tolist(), batch.pad)
        [0.0, 1.0, 2.0] 0
        [3.0, 4.0, 0.0] 1
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        super().__init__(batch_size)
        check_last_batch_handle(last_batch_handle)
        if batch_size < 1 or "N" not in layout:
            raise BadValueError(
                f"batch_size ({batch_size}) must be positive, and layout ({layout}) have an N"
            )
        self.data, self.label = _init_data(data, False, data_name), _init_data(label, True, label_name)
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        self.data_list = [array for _, array in self.data + self.label]
        self.num_source = len(self.data_list)
        self.num_data = self.data_list[0].shape[self._axis(self.data_list[0])]
        for name, array in self.data + self.label:
            if (count := array.shape[self._axis(array)]) != self.num_data:
                misfit = f"{name} has {count} examples, but {self.data[0][0]} has {self.num_data}"
                if count < self.num_data:
                    raise BadValueError(misfit)
                warnings.warn(f"{misfit}, so the rest are unused", stacklevel=2)
            if array.stype == "csr" and last_batch_handle != "discard":
                raise _UnsupportedError(f"{name} is a csr array, which needs last_batch_handle='discard'")
        self.idx = np.arange(self.num_data)
        self._order = self._epoch = self._rows = self.idx.copy()
        self.hard_reset()

    def _axis(self, array: NDArray) -> int:
        axis = self.layout.find("N")
        return axis if axis < array.ndim else 0

    def _describe(self, arrays: list[tuple[str, NDArray]]) -> list[DataDesc]:
        return [
            DataDesc(
                name,
                tuple(self.batch_size if i == self._axis(x) else n for i, n in enumerate(x.shape)),
                x.dtype,
                self.layout,
            )
            for name, x in arrays
        ]

    @property
    def provide_data(self) -> list[DataDesc]:
        return self._describe(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return self._describe(self.label)

    def _begin(self, carried: np.ndarray) -> None:
        if self.shuffle:
            np.random.shuffle(self.idx)
            self._order = self._order[self.idx]
        self._epoch, self._carried = np.concatenate([carried, self._order]), len(carried)
        self.cursor = -self.batch_size - len(carried)

    def hard_reset(self) -> None:
        """Start the next epoch, without any examples that were rolled over."""
        self._begin(self._order[:0])

    def reset(self) -> None:
        rolls = self.last_batch_handle == "roll_over" and self.cursor + self.batch_size > self.num_data
        self._begin(self._rows if rolls else self._order[:0])

    def iter_next(self) -> bool:
        if self.cursor + self.batch_size > self.num_data:
            return False
        self.cursor += self.batch_size
        self._rows = self._epoch[self.cursor + self._carried :][: self.batch_size]
        if self.last_batch_handle != "pad" or not len(self._rows):
            return len(self._rows) == self.batch_size
        self._rows = np.concatenate([self._rows, np.resize(self._order, self.batch_size - len(self._rows))])
        return True

    def _take(self, array: NDArray) -> NDArray:
        if array.stype == "csr":
            return from_host_rows(array._storage.read(), self._rows, array.context)
        return from_host(to_host(array).take(self._rows, self._axis(array)), array.context)

    def getdata(self) -> list[NDArray]:
        return [self._take(array) for _, array in self.data]

    def getlabel(self) -> list[NDArray]:
        return [self._take(array) for _, array in self.label]

    def getpad(self) -> int:
        """The examples that fill the last batch up, or that the first one took over from the last epoch."""
        return max(0, -self.cursor, self.cursor + self.batch_size - self.num_data)

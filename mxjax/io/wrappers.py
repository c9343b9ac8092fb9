"""Iterators that draw their batches from other iterators."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from mxjax._core.errors import require
from mxjax.base import _as_list
from mxjax.io.batches import BatchHolder, DataBatch, DataDesc

__all__ = ["ResizeIter", "PrefetchingIter"]


class ResizeIter(BatchHolder):
    """Gives another iterator's batches in epochs of a fixed length.

    Args:
        data_iter: The source, which restarts whenever it runs out.
        size: The number of batches in an epoch.
        reset_internal: Whether `reset` restarts the source too. Otherwise the next epoch goes on where this
            one stopped.

    Examples:
        >>> source = mx.io.NDArrayIter(np.arange(4), batch_size=2)
        >>> [batch.data[0].asnumpy().tolist() for batch in mx.io.ResizeIter(source, 3)]
        [[0.0, 1.0], [2.0, 3.0], [0.0, 1.0]]
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal, self.cur = data_iter, size, reset_internal, 0
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        if self.cur == self.size:
            return False
        if (batch := _next_or_none(self.data_iter)) is None:
            self.data_iter.reset()
            batch = self.data_iter.next()
        self.current_batch = batch
        self.cur += 1
        return True


def _next_or_none(iterator: Any) -> DataBatch | None:
    try:
        return iterator.next()
    except StopIteration:
        return None


class PrefetchingIter(BatchHolder):
    """The batches of one or more iterators, joined, and fetched one step ahead by threads.

    Args:
        iters: An iterator, or a list of them with equal numbers of examples. A batch has the arrays of each
            in turn.
        rename_data: A list with a dict from old to new names for each iterator, or None.
        rename_label: The same for the labels.

    Examples:
        >>> sources = [mx.io.NDArrayIter(np.ones((4, width)), batch_size=2) for width in (3, 5)]
        >>> both = mx.io.PrefetchingIter(sources, rename_data=[{"data": "left"}, {"data": "right"}])
        >>> [tuple(description) for description in both.provide_data]
        [('left', (2, 3)), ('right', (2, 5))]
    """

    def __init__(self, iters: Any, rename_data: Any = None, rename_label: Any = None) -> None:
        self.iters = _as_list(iters)
        self.n_iter, self.rename_data, self.rename_label = len(self.iters), rename_data, rename_label
        require(self.iters, "PrefetchingIter needs at least one iterator")
        super().__init__(self.provide_data[0][1][0])
        self._pool = ThreadPoolExecutor(self.n_iter)
        self._fetch()

    def _fetch(self) -> None:
        self._coming: list[Future[Any]] = [self._pool.submit(_next_or_none, each) for each in self.iters]

    def _describe(self, what: str, renames: Any) -> list[Any]:
        if renames is None:
            return [entry for each in self.iters for entry in getattr(each, what)]
        return [
            DataDesc(names[entry[0]], entry[1], **getattr(entry, "__dict__", {}))
            for names, each in zip(renames, self.iters)
            for entry in getattr(each, what)
        ]

    @property
    def provide_data(self) -> list[Any]:
        return self._describe("provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        return self._describe("provide_label", self.rename_label)

    def reset(self) -> None:
        wait(self._coming)
        for each in self.iters:
            each.reset()
        self._fetch()

    def iter_next(self) -> bool:
        batches = [future.result() for future in self._coming]
        if all(batch is None for batch in batches):
            return False
        require(
            None not in batches and len({batch.pad for batch in batches}) == 1,
            "the iterators have different numbers of examples",
        )
        self.current_batch = DataBatch(
            [array for batch in batches for array in batch.data],
            [array for batch in batches for array in batch.label or ()],
            batches[0].pad,
            batches[0].index,
            provide_data=self.provide_data,
            provide_label=self.provide_label,
        )
        self._fetch()
        return True

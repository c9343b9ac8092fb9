"""`DataLoader`: batches of a data set. Its workers are threads."""

import multiprocessing
import pickle
from collections.abc import Callable, Iterator
from multiprocessing.pool import ThreadPool
from multiprocessing.reduction import ForkingPickler  # noqa: F401 (GluonNLP imports it from here)
from typing import Any, Self

import numpy as np

from mxjax import ndarray as nd
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.frontend.modes import in_mode, namespace_in_mode
from mxjax.base import BadTypeError, BadValueError
from mxjax.context import Context, cpu_pinned
from mxjax.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import from_host, suits_host, to_host
from mxjax.util import is_np_array, is_np_shape, set_np

__all__ = ["DataLoader", "DataLoaderV1", "default_batchify_fn", "default_mp_batchify_fn"]

Batchify = Callable[[Any], Any]


def default_batchify_fn(data: Any) -> Any:
    """Stack examples along a new first axis, keeping their dtype. Tuples give a list of such stacks.

    Args:
        data: A list of examples of one shape: arrays, numbers, or tuples of those.

    Examples:
        >>> from mxjax.gluon.data.dataloader import default_batchify_fn
        >>> [x.shape for x in default_batchify_fn([(nd.ones(3), 0), (nd.ones(3), 1)])]
        [(2, 3), (2,)]
    """
    first = data[0]
    if isinstance(first, tuple):
        require(len({len(example) for example in data}) == 1, "the examples are tuples of different lengths")
        return [default_batchify_fn(column) for column in zip(*data)]
    if isinstance(first, NDArray) and not suits_host(first, None):
        return namespace_in_mode(nd).stack(*data)
    items = [to_host(example) for example in data]
    shapes = dict.fromkeys(item.shape for item in items)
    require(
        len(shapes) == 1, f"the examples differ in shape ({listed(map(str, shapes))}); resize or pad them"
    )
    if items[0].dtype.kind in "OSU":
        raise BadTypeError(f"cannot make a batch of examples such as {first!r:.60}; give a batchify_fn")
    return in_mode(from_host(np.array(items), first.ctx if isinstance(first, NDArray) else None))


default_mp_batchify_fn = default_batchify_fn


def _as_in_context(data: Any, ctx: Context) -> Any:
    if isinstance(data, list | tuple):
        return [_as_in_context(each, ctx) for each in data]
    return NDArray.as_in_context(data, ctx) if isinstance(data, NDArray) else data


def _take_modes(shape: bool, array: bool) -> None:
    """A worker is in the NumPy modes of the thread that made the loader."""
    if shape:
        set_np(shape, array)


def _worker_fn(samples: Any, batchify_fn: Batchify, dataset: Any = None) -> Any:
    return batchify_fn([dataset[i] for i in samples])


class _MultiWorkerIter:
    """One pass, with `prefetch` batches in the making. GluonCV subclasses it, and so fixes its fields."""

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Batchify,
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: Callable[..., Any] = _worker_fn,
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float | None = 120,
    ) -> None:
        self._worker_pool, self._worker_fn, self._batchify_fn = worker_pool, worker_fn, batchify_fn
        self._batch_sampler, self._iter, self._dataset = batch_sampler, iter(batch_sampler), dataset
        self._pin_memory, self._pin_device_id, self._timeout = pin_memory, pin_device_id, timeout
        self._data_loader = data_loader  # the pool ends when the loader does
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        for _ in range(prefetch):
            self._push_next()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Self:
        return self

    def _push_next(self) -> None:
        if (samples := next(self._iter, None)) is not None:
            arguments = samples, self._batchify_fn, self._dataset
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(self._worker_fn, arguments)
            self._sent_idx += 1

    def __next__(self) -> Any:
        self._push_next()
        if not self._data_buffer:
            raise StopIteration
        self._rcvd_idx += 1
        try:
            batch = self._data_buffer.pop(self._rcvd_idx - 1).get(self._timeout)
        except multiprocessing.TimeoutError:
            raise MXNetError(
                f"no batch came in {self._timeout} seconds; give DataLoader a longer timeout"
            ) from None
        except StopIteration as error:  # it must not pass for the end of the data
            raise MXNetError("the data set or batchify_fn raised StopIteration") from error
        if not isinstance(self._worker_pool, ThreadPool):  # a subclass's own processes send pickles
            batch = pickle.loads(batch)
        return _as_in_context(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch

    def next(self) -> Any:
        return self.__next__()


class DataLoader:
    """Iterates over a data set in batches.

    Each `for` loop is one pass, and `len` is its number of batches. Examples that are tuples give a list of
    arrays, such as `[data, label]`. The dtype is kept, so NumPy's float64 stays float64. Workers are threads,
    where MXNet's are processes: they share the data set, which must be safe for that.

    Args:
        dataset: Anything with a length and indexing.
        batch_size: The number of examples in a batch. Needed unless there is a `batch_sampler`.
        shuffle: Take the examples in a new order at each pass, which `numpy.random` draws.
        sampler: Gives the order of the examples, in place of `shuffle`.
        last_batch: What becomes of a short last batch: "keep" (the default), "discard", or "rollover" to the
            next pass.
        batch_sampler: Gives a list of positions for each batch, in place of the four arguments above.
        batchify_fn: Makes a batch from a list of examples. The default stacks them along a new first axis.
        num_workers: The number of threads that make batches. With 0, the loop's own thread does.
        pin_memory: Give the batches in a `cpu_pinned` context.
        pin_device_id: The number of that context.
        prefetch: How many batches the workers keep ready, by default two each.
        thread_pool: Changes nothing, as the workers are always threads.
        timeout: How many seconds to wait for a worker's batch before raising. None waits for ever.
        auto_reload: Let the workers start on a pass before it is asked for.

    Examples:
        >>> dataset = mx.gluon.data.ArrayDataset(nd.ones((5, 3)), nd.arange(5))
        >>> for data, label in mx.gluon.data.DataLoader(dataset, batch_size=3):
        ...     print(data.shape, label.asnumpy().tolist())
        (3, 3) [0.0, 1.0, 2.0]
        (2, 3) [3.0, 4.0]
    """

    _worker_pool: Any = None

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Batchify | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float | None = 120,
        auto_reload: bool = False,
    ) -> None:
        if batch_sampler is not None:
            if shuffle or any(given is not None for given in (batch_size, sampler, last_batch)):
                raise BadValueError("batch_sampler excludes batch_size, shuffle, sampler and last_batch")
        elif batch_size is None:
            raise BadValueError("DataLoader needs batch_size or batch_sampler")
        elif shuffle and sampler is not None:
            raise BadValueError("shuffle and sampler exclude each other")
        else:
            if sampler is None:
                sampler = RandomSampler(len(dataset)) if shuffle else SequentialSampler(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        self._dataset, self._batch_sampler = dataset, batch_sampler
        self._batchify_fn = default_batchify_fn if batchify_fn is None else batchify_fn
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._num_workers, self._timeout, self.auto_reload = max(num_workers, 0), timeout, auto_reload
        self._prefetch = 2 * self._num_workers if prefetch is None else max(int(prefetch), 0)
        if self._num_workers:
            self._worker_pool = ThreadPool(self._num_workers, _take_modes, (is_np_shape(), is_np_array()))
        self._iter = self._prefetch_iter() if auto_reload else None

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def _in_this_thread(self) -> Iterator[Any]:
        for samples in self._batch_sampler:
            batch = _worker_fn(samples, self._batchify_fn, self._dataset)
            yield _as_in_context(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch

    def _prefetch_iter(self) -> Iterator[Any]:
        if self._worker_pool is None:
            return self._in_this_thread()
        return _MultiWorkerIter(
            self._worker_pool,
            self._batchify_fn,
            self._batch_sampler,
            self._pin_memory,
            self._pin_device_id,
            prefetch=self._prefetch,
            dataset=self._dataset,
            data_loader=self,
            timeout=self._timeout,
        )

    def __iter__(self) -> Iterator[Any]:
        started, self._iter = self._iter, None
        batches = self._prefetch_iter() if started is None else started
        return self._then_refresh(batches) if self.auto_reload else batches

    def _then_refresh(self, batches: Iterator[Any]) -> Iterator[Any]:
        yield from batches
        self.refresh()

    def refresh(self) -> None:
        """Start on the next pass now."""
        self._iter = self._prefetch_iter()

    def clean(self) -> None:
        """Drop the batches that were made ahead."""
        self._iter = None

    def __del__(self) -> None:
        if self._worker_pool:
            self._worker_pool.terminate()


DataLoaderV1 = DataLoader
"""In MXNet, the same batches from an older kind of worker."""

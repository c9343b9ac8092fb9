"""Samplers: the order in which a data set's examples are taken."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mxjax.base import BadValueError

__all__ = ["Sampler", "SequentialSampler", "RandomSampler", "FilterSampler", "BatchSampler"]


class Sampler:
    """The base of samplers, which define `__iter__` and `__len__`.

    Each pass over a sampler gives positions in a data set, in the order in which to read them.

    Examples:
        >>> class Backwards(mx.gluon.data.Sampler):
        ...     def __len__(self):
        ...         return 3
        ...     def __iter__(self):
        ...         return iter([2, 1, 0])
        >>> list(mx.gluon.data.SimpleDataset("abc").sample(Backwards()))
        ['c', 'b', 'a']
    """

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class SequentialSampler(Sampler):
    """Consecutive positions, in order.

    Args:
        length: How many there are.
        start: The first of them.

    Examples:
        >>> list(mx.gluon.data.SequentialSampler(3, start=5))
        [5, 6, 7]
    """

    def __init__(self, length: int, start: int = 0) -> None:
        self._length, self._start = length, start

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._start, self._start + self._length))

    def __len__(self) -> int:
        return self._length


class RandomSampler(Sampler):
    """Every position once, in a new random order at each pass.

    The order comes from `numpy.random`, so `np.random.seed` fixes it, and `mx.random.seed` does not.

    Args:
        length: The number of examples.

    Examples:
        >>> sorted(mx.gluon.data.RandomSampler(4))
        [0, 1, 2, 3]
    """

    def __init__(self, length: int) -> None:
        self._length = length

    def __iter__(self) -> Iterator[int]:
        return iter(np.random.permutation(self._length).tolist())

    def __len__(self) -> int:
        return self._length


class FilterSampler(Sampler):
    """The positions of the examples for which `fn` is true.

    Args:
        fn: Gets one whole example. It is called on every example when the sampler is made.
        dataset: Anything with a length and indexing.

    Examples:
        >>> list(mx.gluon.data.FilterSampler(lambda x: x > 0, [5, -1, 7]))
        [0, 2]
    """

    def __init__(self, fn: Callable[[Any], Any], dataset: Any) -> None:
        self._indices = [i for i in range(len(dataset)) if fn(dataset[i])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class BatchSampler(Sampler):
    """Groups another sampler's positions into lists.

    Args:
        sampler: Gives the positions.
        batch_size: The length of each list.
        last_batch: What becomes of a short last list: "keep" it, "discard" it, or "rollover" to the start of
            the next pass.

    Examples:
        >>> list(mx.gluon.data.BatchSampler(mx.gluon.data.SequentialSampler(5), 2))
        [[0, 1], [2, 3], [4]]
    """

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        if last_batch not in ("keep", "discard", "rollover"):
            raise BadValueError(f"last_batch must be 'keep', 'discard' or 'rollover', not {last_batch!r}")
        if batch_size < 1:
            raise BadValueError(f"batch_size must be positive, not {batch_size}")
        self._sampler, self._batch_size, self._last_batch = sampler, batch_size, last_batch
        self._prev: list[Any] = []

    def __iter__(self) -> Iterator[list[Any]]:
        batch, self._prev = self._prev, []
        for position in self._sampler:
            batch.append(position)
            if len(batch) == self._batch_size:
                yield batch
                batch = []
        if self._last_batch == "rollover":
            self._prev = batch
        elif batch and self._last_batch == "keep":
            yield batch

    def __len__(self) -> int:
        full, rest = divmod(len(self._prev) + len(self._sampler), self._batch_size)
        return full + (rest > 0 and self._last_batch == "keep")

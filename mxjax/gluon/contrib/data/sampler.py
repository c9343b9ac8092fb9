"""Sampling at fixed intervals."""

from collections.abc import Iterator

from mxjax.base import check
from mxjax.gluon.data.sampler import Sampler

__all__ = ["IntervalSampler"]


class IntervalSampler(Sampler):
    """Positions at a fixed interval: 0, `interval`, `2 * interval` and so on.

    Args:
        length: The number of examples.
        interval: The step, from 1 to `length`.
        rollover: Go on from 1, then from 2 and so on, until every position has been given.

    Examples:
        >>> list(mx.gluon.contrib.data.IntervalSampler(7, interval=3))
        [0, 3, 6, 1, 4, 2, 5]
    """

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        check(0 < interval <= length, f"interval must be from 1 to the length {length}, not {interval}")
        self._passes = [range(start, length, interval) for start in range(interval if rollover else 1)]

    def __iter__(self) -> Iterator[int]:
        return (index for indices in self._passes for index in indices)

    def __len__(self) -> int:
        return sum(map(len, self._passes))

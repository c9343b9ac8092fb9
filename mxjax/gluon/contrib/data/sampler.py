"""Sampling at fixed intervals."""

from collections.abc import Iterator

from mxjax.base import check
from mxjax.gluon.data.sampler import Sampler

__all__ = ["IntervalSampler"]


class IntervalSampler(Sampler):
    """Every `interval`th index below `length`, from 0; with `rollover`, then from 1, and so on."""

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        check(0 < interval <= length, f"interval must be from 1 to the length {length}, not {interval}")
        self._passes = [range(start, length, interval) for start in range(interval if rollover else 1)]

    def __iter__(self) -> Iterator[int]:
        return (index for indices in self._passes for index in indices)

    def __len__(self) -> int:
        return sum(map(len, self._passes))

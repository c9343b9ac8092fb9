"""Watching the values inside an executor while it trains."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from mxjax._core.errors import printable
from mxjax.base import _as_list
from mxjax.executor import Executor
from mxjax.ndarray import NDArray

__all__ = ["Monitor"]


class Monitor:
    """Every `interval` batches, apply `stat_func` to each array whose name matches `pattern`.

    It sees the operators' outputs (with `monitor_all` their inputs too), the arguments and the
    auxiliary states. The default statistic is the root mean square.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.stat_func = stat_func or (lambda x: x.norm() / math.sqrt(x.size))
        self.interval, self.re_prog, self.sort, self.monitor_all = (
            interval,
            re.compile(pattern),
            sort,
            monitor_all,
        )
        self.activated, self.step = False, 0
        self.queue: list[tuple[int, str, Any]] = []
        self.exes: list[Executor] = []

    def _observe(self, name: str, array: NDArray) -> None:
        if self.activated and self.re_prog.match(name):
            self.queue.append((self.step, name, self.stat_func(array)))

    def install(self, exe: Executor) -> None:
        """Watch an executor. It then keeps every intermediate value, and so runs more slowly."""
        exe.set_monitor_callback(lambda name, array: self._observe(name.decode(), array), self.monitor_all)
        self.exes.append(exe)

    def tic(self) -> None:
        """Start a batch, before its forward pass."""
        if self.step % self.interval == 0:
            self.queue, self.activated = [], True
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """End a batch. Returns (step, name, statistics as text) for each array, if this batch was watched."""
        if not self.activated:
            return []
        for exe in self.exes:
            for name, array in (exe.arg_dict | exe.aux_dict).items():
                self._observe(name, array)
        seen, self.queue, self.activated = self.queue, [], False
        if self.sort:
            seen.sort(key=lambda item: item[1])
        return [(step, name, "".join(map(_text, _as_list(values)))) for step, name, values in seen]

    def toc_print(self) -> None:
        """`toc`, into the log."""
        for step, name, statistic in self.toc():
            logging.info("Batch: %7d %-30s %s", step, printable(name), statistic)


def _text(value: Any) -> str:
    if isinstance(value, NDArray):
        value = value.asscalar() if value.shape == (1,) else value.asnumpy()
    return f"{value!s}\t"

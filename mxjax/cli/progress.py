"""A line on the terminal that shows how long work is getting on."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from mxjax._core.formats import files

Item = TypeVar("Item")

DELAY = 1.0
"""Seconds before the line appears, so that quick commands show none."""
_INTERVAL = 0.2
_BAR = 24
_lock = threading.Lock()
_shown = ""


class Progress(contextlib.AbstractContextManager["Progress"]):
    """Shows the present step and the time so far on standard error, if that is a terminal.

    A step has a bar if its length is known, or else while it reads a file. A thread does the drawing, so the
    clock runs on while XLA compiles.
    """

    def __init__(self, label: str) -> None:
        self.show(label)
        self._start, self._closed = time.monotonic(), threading.Event()
        self._thread = threading.Thread(target=self._keep_drawing, daemon=True)
        if sys.stderr is not None and sys.stderr.isatty():
            self._thread.start()

    def show(self, label: str, done: int = 0, total: int = 0) -> None:
        self._step = label, done, total

    def over(self, label: str, items: Sequence[Item]) -> Iterator[Item]:
        """The items, with a count of those that are done."""
        for done, item in enumerate(items):
            self.show(label, done, len(items))
            yield item

    def close(self) -> None:
        """Take the line away for good."""
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _keep_drawing(self) -> None:
        wait = DELAY
        with contextlib.suppress(OSError):  # the terminal has gone
            while not self._closed.wait(wait):
                with _lock:
                    _draw(self._line()[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1])
                wait = _INTERVAL
            with _lock:
                _draw("")

    def _line(self) -> str:
        (label, done, total), unit = self._step, ""
        if not total:
            (done, total), unit = (size >> 20 for size in files.reading_position()), " MiB"
        clock = "{}:{:02}".format(*divmod(int(time.monotonic() - self._start), 60))
        bar = f" [{'#' * (_BAR * done // total):{_BAR}}] {done:,}/{total:,}{unit}" if total else ""
        return f"{clock}{bar} {label}"


def print_above(line: str) -> None:
    """Print a line on standard error, without mixing it with the progress."""
    with _lock:
        _draw("")
        print(line, file=sys.stderr)


def _draw(line: str) -> None:
    global _shown
    if line != _shown:
        print(line.ljust(len(_shown)), end="\r", file=sys.stderr, flush=True)
        _shown = line

"""Work that releases the GIL, spread over the processor's cores."""

import os
from collections.abc import Callable, Iterable
from typing import Any


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_cores(function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    """`map`, on threads that last only for the call, so that a forked child misses none."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(count_cores()) as pool:
        return list(pool.map(function, *arguments))

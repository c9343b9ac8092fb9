"""The work that is timed. The same code runs on MXNet and on mxjax, so it needs only NumPy and `mx`.

A piece of work takes `mx` and returns a `Run`.
"""

from collections.abc import Callable
from typing import Any

Run = Callable[[], list[Any]]
"""Does the work once, waits for it, and returns arrays to compare."""

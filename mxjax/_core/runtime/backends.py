"""The two back ends, and the choice between them.

A call on the CPU starts in NumPy, and moves to XLA once that would have saved a third of what compiling
costs. Both are reckoned from counts and sizes, never from a clock: the back ends round differently,
and a seeded program must give the same bits in every run.
"""

import contextlib
import contextvars
import os
import threading
from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np

from mxjax._core.errors import require

Mode = Literal["auto", "compiled", "interpreted"]

# Estimates, in microseconds.
PER_CALL = 5
"""What the NumPy back end spends on an operator, whatever its size."""
PER_ELEMENT = 0.002
"""What it spends on each element, beyond what a fused XLA program would."""
DISPATCH = 30.0
"""What it takes to start an XLA program, and to move values between the back ends."""
LOOKUP = 16
"""A call with indices counts as a lookup if its inputs are so many times the size of its results."""
PATIENCE = 1 / 3
"""The share of the cost of compiling that a call must have lost in NumPy before it is compiled."""
WITH_GRADIENT = 3
"""How many times the work of a forward pass is that of both passes."""


def _checked(mode: str, source: str) -> str:
    require(mode in get_args(Mode), f"{source} must be one of {', '.join(get_args(Mode))}, not {mode!r}")
    return mode


class _State(threading.local):
    mode = _checked(os.environ.get("MXJAX_EXECUTION") or "auto", "MXJAX_EXECUTION")
    work = 0
    """The estimated time that this thread has spent in the NumPy back end."""


state = _State()


@contextlib.contextmanager
def execution(mode: Mode) -> Iterator[None]:
    """Choose how this thread's calls run on the CPU, inside a `with` block.

    "auto" starts each call in NumPy and compiles what proves hot. "compiled" compiles each new shape
    with XLA at once. "interpreted" compiles only what NumPy cannot run. The environment variable
    `MXJAX_EXECUTION` sets the default.
    """
    outer, state.mode = state.mode, _checked(mode, "the mode")
    try:
        yield
    finally:
        state.mode = outer


with np.errstate(all="ignore"):
    without_float_warnings = contextvars.copy_context().copy
    """`without_float_warnings().run(function, ...)` is `np.errstate`, at a tenth of the cost."""

# Freeing one large block raises glibc's threshold for mapping memory anew. Otherwise each large temporary
# pays for its page faults, which take a quarter of ResNet-50's time.
np.empty(31 << 20, np.uint8)

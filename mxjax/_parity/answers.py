"""MXNet's answers to the cases, and the comparison with them."""

import functools
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mxjax._core.errors import listed, require
from mxjax._parity.case import Case

Answers = dict[str, np.ndarray]
"""What a call gave, under "output 0", "gradient 1", "state 2" and so on. The last two count inputs."""

RECORDED = Path(__file__).parent / "recorded"
TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-6}
"""The largest error in each dtype, as a share of 1 + |expected|. Other dtypes must match exactly."""

PLAIN_KERNELS = {
    "MXNET_MKLDNN_ENABLED": "0",
    "MXNET_USE_MKLDNN_RNN": "0",
    "MXNET_SAFE_ACCUMULATION": "1",
    "MXNET_STORAGE_FALLBACK_LOG_VERBOSE": "0",
}
"""The environment in which MXNet's answers are recorded. Its oneDNN kernels have faults of their own."""


class Comparison(NamedTuple):
    error: float
    """The largest error of an element, measured as in `TOLERANCE`. Infinite if there is no such measure."""
    fault: str = ""
    """What is wrong, if anything is."""


@functools.cache
def _recorded(family: str) -> dict[str, Answers]:
    answers: dict[str, Answers] = {}
    with np.load(RECORDED / f"{family}.npz") as file:
        for key in file:
            case, _, part = key.partition("/")
            answers.setdefault(case, {})[part] = file[key]
    return answers


def expected(family: str, case: Case) -> Answers:
    if not case.formula:
        require(case.id in _recorded(family), f"{case.id} is not recorded yet: record the family {family}")
        return _recorded(family)[case.id]
    results = case.formula(*case.arrays())
    results = results if isinstance(results, tuple) else (results,)
    keys = [f"output {i}" for i in range(len(results) - len(case.state))] + [f"state {i}" for i in case.state]
    return dict(zip(keys, map(np.asarray, results)))


def compare(got: Answers, family: str, case: Case, tolerance: dict[str, float] = TOLERANCE) -> Comparison:
    """State that is missing from the answers, or from the record, is state that the call left as it was."""
    want = expected(family, case)
    unchanged = {f"state {i}": x for i, x in enumerate(case.arrays()) if f"state {i}" in {*got, *want}}
    got, want = unchanged | got, unchanged | want
    if got.keys() != want.keys():
        return Comparison(math.inf, f"it gives {listed(sorted(got))}; expected {listed(sorted(want))}")
    parts = {key: compare_arrays(got[key], want[key], tolerance) for key in want}
    faults = [f"{key} {part.fault}" for key, part in parts.items() if part.fault]
    return Comparison(max((part.error for part in parts.values()), default=0.0), "; ".join(faults))


def compare_arrays(got: Any, want: Any, tolerance: dict[str, float] = TOLERANCE) -> Comparison:
    """Shapes and dtypes must be the same, and so must the places of NaN and the infinities."""
    got, want = np.asarray(got), np.asarray(want)
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return Comparison(math.inf, f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}")
    with np.errstate(all="ignore"):
        same = (got == want) | ((got != got) & (want != want))
        if same.all():
            return Comparison(0.0)
        errors = abs(got.astype("float64") - want.astype("float64")) / (1 + abs(want.astype("float64")))
    # Unequal integers may be equal in float64, so the equal elements rank below an error of 0.
    errors = np.where(same, -1, np.where(np.isnan(errors), np.inf, errors))
    at = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    fits = errors[at] <= tolerance.get(want.dtype.name, -1)
    return Comparison(float(errors[at]), "" if fits else f"has {got[at]!s} at {list(at)}, not {want[at]!s}")

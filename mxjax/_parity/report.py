"""What a run of the suite found, as plain data. docs/command-line.md describes the fields."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import mxjax
from mxjax._parity.answers import TOLERANCE
from mxjax._parity.plan import FAILURES, Call, Outcome, Status
from mxjax._parity.replay import Replay


def report_of(replay: Replay) -> dict[str, Any]:
    results = list(zip(replay.calls, replay.outcomes))
    complete = len(results) == len(replay.calls)
    return {
        "suite": mxjax.__version__,
        "ok": complete and not any(outcome.status in FAILURES for outcome in replay.outcomes),
        "complete": complete,
        "module": replay.request.module,
        **replay.facts,
        "quick": replay.request.quick,
        "tolerance": TOLERANCE,
        "total": _tally(results),
        "families": {
            family: _tally([pair for pair in results if pair[0].family == family])
            for family in sorted({call.family for call, _ in results})
        },
        "calls": [_entry(*pair) for pair in results],
    }


def _tally(results: Sequence[tuple[Call, Outcome]]) -> dict[str, Any]:
    counts = Counter(outcome.status for _, outcome in results)
    return {
        "calls": len(results),
        "with_gradients": sum(bool(call.case.wrt) for call, _ in results),
        **{status: counts[status] for status in get_args(Status)},
        "largest_error": max((x.error for _, x in results if x.error is not None), default=None),
    }


def _entry(call: Call, outcome: Outcome) -> dict[str, Any]:
    case = call.case
    return {
        "family": call.family,
        "case": case.id,
        "route": call.route,
        **outcome._asdict(),
        "operator": case.op,
        "inputs": [f"{x.dtype}{list(x.shape)}" for x in case.arrays()],
        "attributes": {name: str(value) for name, value in case.attrs.items()},
        "gradients": list(case.wrt),
    }

"""What a run of the suite is asked for, the calls that it makes, and what can come of each."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mxjax._core.errors import require
from mxjax._parity import routes
from mxjax._parity.case import Case, families

QUICK_STRIDE = 13
"""A quick run takes one case in so many from each family."""

Status = Literal["passed", "rounded", "listed", "differed", "raised", "crashed"]
FAILURES = ("differed", "raised", "crashed")


@dataclass(frozen=True)
class Request:
    """None, or no items, leaves the choice to the implementation."""

    module: str = "mxjax"
    families: Sequence[str] = ()
    """Names, which may hold the shell's wildcards."""
    quick: bool = False
    routes: Sequence[str] = ()
    device: str | None = None
    """A platform, and perhaps a colon and a number."""
    execution: str | None = None
    timeout: float = 120
    """The seconds that one call may take."""

    @property
    def is_own(self) -> bool:
        return self.module == "mxjax"

    @property
    def platform(self) -> str | None:
        return self.device and self.device.partition(":")[0]

    @property
    def device_number(self) -> int:
        return int((self.device or "").partition(":")[2] or 0)


class Call(NamedTuple):
    family: str
    case: Case
    route: str


class Outcome(NamedTuple):
    status: Status
    detail: str = ""
    error: float | None = None
    """As in `Comparison`, if that is finite."""
    back_end: str | None = None
    """For mxjax: "xla", or "numpy" if some of the call ran there, or "host" if it cannot be compiled."""


def chosen_cases(request: Request) -> dict[str, list[Case]]:
    every = families()
    for pattern in request.families:
        require(fnmatch.filter(every, pattern), f"no family is called {pattern!r}; use {', '.join(every)}")
    return {
        name: cases[:: QUICK_STRIDE if request.quick else 1]
        for name, cases in every.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in request.families or ["*"])
    }


def calls_of(request: Request, chosen_routes: Sequence[str]) -> list[Call]:
    calls = [
        Call(family, case, route)
        for family, cases in chosen_cases(request).items()
        for case in cases
        for route in chosen_routes
        if routes.can_run(route, family, case)
    ]
    # These come last because MXNet may corrupt its memory in them, and fail in some later call.
    return sorted(calls, key=lambda call: is_listed(request, call))


def is_listed(request: Request, call: Call) -> bool:
    """Whether MXNet itself has no answer to the call, so that another implementation need have none."""
    return not request.is_own and call.case.formula is not None

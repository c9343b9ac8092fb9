"""A run of the suite. The calls are made in another process, so a crash or a hang costs only that call."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from mxjax._core.errors import MXNetError
from mxjax._parity.plan import FAILURES, Call, Outcome, Request, calls_of, chosen_cases, is_listed


class Replay(contextlib.AbstractContextManager["Replay"]):
    """Starts the implementation, or raises. Iterating makes the calls, and adds to `outcomes`."""

    def __init__(self, request: Request) -> None:
        chosen_cases(request)  # a misspelled family need not wait for an import
        self.request = request
        self.outcomes: list[Outcome] = []
        self._worker = _Worker(request, 0)
        self.facts = self._worker.facts
        self.calls = calls_of(request, self.facts["routes"])

    def __iter__(self) -> Iterator[Call]:
        """Each call, just before the wait for it."""
        for position, call in enumerate(self.calls):
            yield call
            if self._worker.has_ended:
                self._worker = _Worker(self.request, position)
            outcome = self._worker.next_outcome()
            if outcome.status in FAILURES and is_listed(self.request, call):
                outcome = Outcome("listed", f"{outcome.status}: {outcome.detail}")
            self.outcomes.append(outcome)

    def __exit__(self, *exception: object) -> None:
        self._worker.end()


class _Worker:
    def __init__(self, request: Request, first: int) -> None:
        self._request, self.has_ended = request, False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (`end` closes it)
        asked = json.dumps(dataclasses.asdict(request))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mxjax._parity.worker", asked, str(first)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        try:
            self.facts: dict[str, Any] = self._receive() or {"error": self._cause_of_death()}
            if "error" in self.facts:
                raise MXNetError(f"cannot check {request.module}: {self.facts['error']}")
        except BaseException:
            self.end()
            raise

    def next_outcome(self) -> Outcome:
        if message := self._receive():
            return Outcome(*message)
        outcome = Outcome("crashed", self._cause_of_death())
        self.end()
        return outcome

    def end(self) -> None:
        if not self.has_ended:
            with self._process, self._log:
                self._process.kill()
        self.has_ended = True

    def _receive(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2**16))
        said = self._log.read().decode(errors="replace")
        if "Timeout (" in said:  # faulthandler's heading
            return f"it took more than the limit of {self._request.timeout:g} s (--timeout)"
        how = f"status {status}" if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"
        last = said.strip().rpartition("\n")[2].strip()[:300]
        return f"the process ended with {how}" + (f"; it last printed {last!r}" if last else "")

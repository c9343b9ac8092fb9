"""MXNet's profiler, over `jax.profiler`.

Its "operators" are the calls that ran in NumPy, and XLA's kernels under XLA's names. Each first call of a
compiled program is listed under "compilation".
"""

import atexit
import gzip
import json
import os
import tempfile
import threading
import time
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import jax

from mxjax._core.errors import listed, require
from mxjax._core.formats.files import write_bytes
from mxjax._core.runtime.compiling import COMPILING
from mxjax._core.runtime.executable import Executable
from mxjax.base import check

__all__ = [
    "set_config",
    "set_state",
    "pause",
    "resume",
    "dump",
    "dumps",
    "profiler_set_config",
    "profiler_set_state",
    "dump_profile",
    "Domain",
    "Task",
    "Frame",
    "Event",
    "Counter",
    "Marker",
]

_DEFAULTS: dict[str, Any] = {
    "filename": "profile.json",
    "profile_all": False,
    "profile_symbolic": True,
    "profile_imperative": True,
    "profile_memory": True,
    "profile_api": True,
    "continuous_dump": False,
    "dump_period": 1.0,
    "aggregate_stats": False,
}
_MEMORY = "Device Storage"
_COLUMNS = ("Count", "Total", "Min", "Max", "Avg")


def _now() -> float:
    return time.perf_counter() * 1e6


@dataclass
class _Profile:
    """Events in the trace format of Chrome and Perfetto, whose times are microseconds."""

    config: dict[str, Any] = field(default_factory=_DEFAULTS.copy)
    events: list[dict[str, Any]] = field(default_factory=list)
    summarised: int = 0
    """How many of the events `dumps(reset=True)` has left behind."""
    folder: tempfile.TemporaryDirectory[str] | None = None
    """Where JAX writes while the profiler runs."""
    started: float = 0.0
    paused: bool = False

    def wants(self, *kinds: str) -> bool:
        return self.config["profile_all"] or any(self.config[f"profile_{kind}"] for kind in kinds)

    def add(self, phase: str, category: str, name: str, **fields: Any) -> None:
        if self.folder:
            place = {"pid": os.getpid(), "tid": threading.get_native_id()}
            self.events.append({"ph": phase, "cat": category, "name": name, "ts": _now(), **place, **fields})

    def _sample_memory(self) -> None:
        if self.wants("memory"):
            self.add("C", _MEMORY, "Live arrays", args={"value": sum(x.nbytes for x in jax.live_arrays())})

    def start(self) -> None:
        if self.folder:
            return
        options, folder = jax.profiler.ProfileOptions(), tempfile.TemporaryDirectory()
        options.python_tracer_level = 0
        jax.profiler.start_trace(folder.name, profiler_options=options)
        self.folder, self.started, Executable.annotates = folder, _now(), True
        self._sample_memory()

    def stop(self) -> None:
        if not self.folder:
            return
        jax.block_until_ready(jax.live_arrays())
        self._sample_memory()
        folder, self.folder, Executable.annotates = self.folder, None, False
        with folder:
            jax.profiler.stop_trace()
            for path in Path(folder.name).rglob("*.trace.json.gz"):
                self._take(json.loads(gzip.decompress(path.read_bytes()))["traceEvents"])

    def _take(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            is_kernel = not {"hlo_op", "numpy_op"}.isdisjoint(event.get("args", ()))
            if event.get("ph") == "M":  # the names of processes and threads
                self.events.append(event)
            elif "dur" in event and event["name"].startswith(COMPILING):
                name = event["name"].removeprefix(COMPILING)
                self.events.append(
                    event | {"cat": "compilation", "name": name, "ts": event["ts"] + self.started}
                )
            elif "graph_node" in event.get("args", ()):
                if self.wants("symbolic"):
                    self.events.append(event | {"cat": "node", "ts": event["ts"] + self.started})
            elif "dur" in event and (
                self.wants("symbolic", "imperative") if is_kernel else self.wants("api")
            ):
                category = "operator" if is_kernel else "JAX"
                self.events.append(event | {"cat": category, "ts": event["ts"] + self.started})

    def collect(self) -> None:
        """Bring in what JAX has recorded so far, which it hands over only when it stops."""
        if self.folder:
            self.stop()
            self.start()


_PROFILE = _Profile()


def _require_worker(profile_process: str) -> None:
    require(profile_process == "worker", f"only a worker can be profiled, not a {profile_process!r}")


def set_config(**kwargs: Any) -> None:
    """Choose the `filename` for `dump`, and what to record. Options that are not given take their defaults.

    `profile_symbolic` or `profile_imperative` records operators, `profile_api` JAX's dispatch and
    compilation, `profile_memory` the bytes of live arrays at each start and stop, and `profile_all`
    all three. `aggregate_stats` enables `dumps`. `continuous_dump` writes the file at each stop.
    """
    _require_worker(kwargs.pop("profile_process", "worker"))
    unknown = [name for name in kwargs if name not in _DEFAULTS]
    require(not unknown, f"the profiler has no option {listed(unknown)}; it has {', '.join(_DEFAULTS)}")
    if "dump_period" in kwargs:
        warnings.warn("dump_period is not supported: the file is written at each stop and dump", stacklevel=2)
    _PROFILE.config = _DEFAULTS | kwargs


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Start ("run") or "stop" recording."""
    _require_worker(profile_process)
    require(state in ("run", "stop"), f"the state must be 'run' or 'stop', not {state!r}")
    _PROFILE.paused = False
    if state == "run":
        _PROFILE.start()
        atexit.unregister(dump)
        atexit.register(dump)  # as in MXNet, a program that never stops the profiler still gets its file
    elif _PROFILE.folder:
        _PROFILE.stop()
        atexit.unregister(dump)
        if _PROFILE.config["continuous_dump"]:
            dump(False)


def pause(profile_process: str = "worker") -> None:
    """Stop recording until `resume`."""
    _require_worker(profile_process)
    _PROFILE.paused |= _PROFILE.folder is not None
    _PROFILE.stop()


def resume(profile_process: str = "worker") -> None:
    """Record again after `pause`."""
    if _PROFILE.paused:
        set_state("run", profile_process)


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Write the trace to the configured file, for Perfetto or Chrome. If `finished`, stop recording."""
    _require_worker(profile_process)
    if finished:
        atexit.unregister(dump)
        _PROFILE.stop()
    _PROFILE.collect()
    trace = {"traceEvents": _PROFILE.events, "displayTimeUnit": "ms"}
    write_bytes(_PROFILE.config["filename"], json.dumps(trace).encode())


def dumps(reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False) -> str:
    """Statistics of each name, as a "table" or "json": times in ms, and counters in thousands.

    It is empty without `aggregate_stats`. With `reset`, the next call covers only what follows.
    """
    check(format in ("table", "json"), f"format must be 'table' or 'json', not {format!r}")
    check(sort_by.title() in _COLUMNS, f"sort_by must be count, total, min, max or avg, not {sort_by!r}")
    if not _PROFILE.config["aggregate_stats"]:
        return ""
    _PROFILE.collect()
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for event in _PROFILE.events[_PROFILE.summarised :]:
        if event["ph"] in "XC":
            amount = event["dur"] if event["ph"] == "X" else event["args"]["value"]
            samples[event["cat"], event["name"]].append(amount / 1000)
    if reset:
        _PROFILE.summarised = len(_PROFILE.events)
    rows = {
        key: dict(zip(_COLUMNS, (len(x), sum(x), min(x), max(x), sum(x) / len(x))))
        for key, x in samples.items()
    }
    tables: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for category, name in sorted(rows, key=lambda key: rows[key][sort_by.title()], reverse=not ascending):
        tables[category][name] = rows[category, name]
    if format == "table":
        return "\n".join(["Profile Statistics:", *(_table(*item) for item in sorted(tables.items()))])
    memory = {_MEMORY: tables.pop(_MEMORY)} if _MEMORY in tables else {}
    return json.dumps({"Time": tables, "Memory": memory, "Unit": {"Time": "ms", "Memory": "kB"}}, indent=4)


def _table(category: str, rows: dict[str, dict[str, float]]) -> str:
    width = max(map(len, ["Name", *rows]))
    lines = [f"{category} ({'kB' if category == _MEMORY else 'ms'})", "=" * 17]
    lines.append("Name".ljust(width) + "".join(f"{column:>16}" for column in _COLUMNS))
    for name, row in rows.items():
        lines.append(f"{name:{width}}{row['Count']:16}" + "".join(f"{row[c]:16.4f}" for c in _COLUMNS[1:]))
    return "\n".join(lines) + "\n"


def profiler_set_config(mode: str = "symbolic", filename: str = "profile.json") -> None:
    """An old form of `set_config`."""
    warnings.warn("use set_config in place of profiler_set_config", stacklevel=2)
    require(mode in ("symbolic", "all"), f"mode must be 'symbolic' or 'all', not {mode!r}")
    set_config(filename=filename, profile_all=mode == "all")


def profiler_set_state(state: str = "stop") -> None:
    """An old name of `set_state`."""
    warnings.warn("use set_state in place of profiler_set_state", stacklevel=2)
    set_state(state)


def dump_profile() -> None:
    """An old name of `dump`."""
    warnings.warn("use dump in place of dump_profile", stacklevel=2)
    dump()


class _Named:
    def __init__(self, domain: "Domain", name: str) -> None:
        self.domain, self.name = domain, name

    def __str__(self) -> str:
        return self.name


class Task(_Named):
    """A span of time, from each `start` to its `stop`."""

    _started: float | None = None

    def start(self) -> None:
        self._started = _now()

    def stop(self) -> None:
        if self._started is not None:
            _PROFILE.add("X", str(self.domain), self.name, ts=self._started, dur=_now() - self._started)
        self._started = None


class Frame(Task):
    """A `Task` that recurs."""


class Event(Task):
    """A `Task` outside any domain."""

    def __init__(self, name: str) -> None:
        super().__init__(Domain("event"), name)


class Counter(_Named):
    """A number whose changes are recorded."""

    def __init__(self, domain: "Domain", name: str, value: int | None = None) -> None:
        super().__init__(domain, name)
        self.value = 0
        if value is not None:
            self.set_value(value)

    def set_value(self, value: int) -> None:
        self.value = int(value)
        _PROFILE.add("C", str(self.domain), self.name, args={"value": self.value})

    def increment(self, delta: int = 1) -> None:
        self.set_value(self.value + delta)

    def decrement(self, delta: int = 1) -> None:
        self.set_value(self.value - delta)

    def __iadd__(self, delta: int) -> Self:
        self.increment(delta)
        return self

    def __isub__(self, delta: int) -> Self:
        self.decrement(delta)
        return self


class Marker(_Named):
    """An instant."""

    def mark(self, scope: str = "process") -> None:
        """Record the present instant, drawn across the "global" view, the "process" or the "thread"."""
        scopes = {"global": "g", "process": "p", "thread": "t", "task": "t", "marker": "t"}
        require(scope in scopes, f"scope must be one of {', '.join(scopes)}, not {scope!r}")
        _PROFILE.add("i", str(self.domain), self.name, s=scopes[scope])


class Domain:
    """A heading for a program's own tasks, frames, counters and markers."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name

    def new_task(self, name: str) -> Task:
        return Task(self, name)

    def new_frame(self, name: str) -> Frame:
        return Frame(self, name)

    def new_counter(self, name: str, value: int | None = None) -> Counter:
        return Counter(self, name, value)

    def new_marker(self, name: str) -> Marker:
        return Marker(self, name)

"""One job on several libraries, each in its own process, in turns."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jobs
import numpy as np

ROUNDS = 3
Row = dict[str, Any]


class Failure(Exception):
    """A process failed, or its outputs are wrong."""


def environment(device: str = "cpu") -> dict[str, str]:
    return {
        "OMP_NUM_THREADS": str(os.cpu_count()),  # or MXNet takes half the cores
        **os.environ,
        "JAX_PLATFORMS": device,
        "JAX_ENABLE_COMPILATION_CACHE": "false",  # a first call includes compiling
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # or the first process takes most of the GPU's memory
    }


@contextlib.contextmanager
def worker(
    library: str, group: str, name: str, mxnet: str | None, against: str | None
) -> Iterator[Callable[..., Row]]:
    """Start a worker, and give the function that gets its next answer."""
    python = mxnet if library == "mxnet" else sys.executable
    command = [python, str(Path(__file__).with_name("worker.py")), library, group, name]
    device = "cpu" if library == "reference" else jobs.GROUPS[group][name].device
    settings = {"MXNET_PYTHON": mxnet or "", "MXJAX_EXECUTION": jobs.GROUPS[group][name].execution}
    settings |= {"PYTHONPATH": os.path.abspath(against)} if library == "other" else {}
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment(device) | settings, stderr=log, **options) as process,
    ):

        def answer(ask: bool = True) -> Row:
            if ask and process.poll() is None:
                print(file=process.stdin, flush=True)
            if line := process.stdout.readline():
                return json.loads(line)
            status = process.wait()
            log.seek(0)
            raise Failure(f"{library} ended with status {status}\n{log.read()}")

        yield answer


def check(library: str, outputs: list[list[float]], expected: list[list[float]], tolerance: float) -> float:
    """The largest difference, as a part of its output's largest value."""
    if list(map(len, outputs)) != list(map(len, expected)):
        raise Failure(f"{library}'s outputs have the wrong sizes")
    error = np.max([np.abs(np.subtract(x, y)).max() / np.abs(y).max() for x, y in zip(outputs, expected)])
    if not error <= tolerance:
        raise Failure(
            f"{library}'s outputs are off by {error:.2g} of the largest value; {tolerance} is allowed"
        )
    return float(error)


def measure(group: str, name: str, mxnet: str | None, baselines: set[str], against: str | None = None) -> Row:
    job = jobs.GROUPS[group][name]
    judge = "reference" if job.reference else "mxnet"
    libraries = ["mxjax", judge, *(library for library in job.baselines if library in baselines)]
    libraries += ["other"] if against else []
    with contextlib.ExitStack() as stack:
        workers = {x: stack.enter_context(worker(x, group, name, mxnet, against)) for x in libraries}
        ready = {x: answer(ask=False) for x, answer in workers.items()}  # they all get ready at once
        first = {x: answer() for x, answer in workers.items()}
        expected, tolerance = first[judge]["outputs"], jobs.TOLERANCES[job.dtype]
        errors = {x: check(x, first[x]["outputs"], expected, tolerance) for x in libraries if x != judge}
        timed = [x for x in libraries if x != "reference"]
        rounds = [first] if job.once else [{x: workers[x]() for x in timed} for _ in range(ROUNDS)]
    others = timed[1:]
    return {
        "ms": {x: 1e3 * statistics.median(r[x]["seconds"] for r in rounds) for x in timed},
        "speed-up": {
            x: statistics.median(r[x]["seconds"] / r["mxjax"]["seconds"] for r in rounds) for x in others
        },
        "first": first["mxjax"]["seconds"],
        **({"other's first": first["other"]["seconds"]} if against else {}),
        "memory": {x: rounds[-1][x]["memory"] for x in timed if x in ("mxjax", "mxnet")},
        "error": errors,
        "versions": {
            x: ready[x]["version"] or version(x) for x in others if x not in ("torch.compile", "other")
        },
    }

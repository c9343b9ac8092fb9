"""One library on one job: `worker.py LIBRARY GROUP JOB`.

It writes a line of JSON when it is ready, and then one for each line that it reads: first the outputs, and
from then on a time.
"""

import importlib
import json
import re
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import jobs
import numpy as np
from work import Run

SECONDS = 0.4
WARM_UP_CALLS, WARM_UP_SECONDS = 1000, 3.0
"""Enough for a call to move to XLA, if it ever will."""


def sample(result: Any) -> list[float]:
    """Up to 1,000 evenly spaced values. Of a sparse result, the stored ones."""
    if getattr(result, "stype", "default") != "default" or hasattr(result, "nnz"):
        result = result.data
    if hasattr(result, "cpu"):
        result = result.cpu().numpy()
    flat = np.ravel(result.asnumpy() if hasattr(result, "asnumpy") else result)
    return flat[:: flat.size // 1000 + 1].tolist()


def peak_megabytes() -> float:
    """This process's own, where the system tells it."""
    if sys.platform == "linux":  # ru_maxrss starts from the parent's size there
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return float("nan")


def timed(run: Run) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    results = run()
    return time.perf_counter() - start, results


def answer(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


def main(library: str, group: str, name: str) -> None:
    library = "mxjax" if library == "other" else library
    job, floor = jobs.GROUPS[group][name], 0.0
    if group == "scaling":  # what the library takes at rest would hide the growth
        (importlib.import_module(library).nd.ones(1) + 1).wait_to_read()
        floor = peak_megabytes()
    run = job.prepare(library)
    answer(version=importlib.import_module(library).__version__ if library == "mxnet" else None)
    for turn, _ in enumerate(sys.stdin):
        time.sleep(0.2)  # the other library's threads spin for a while after their last job
        if turn == 0:
            seconds, outputs = timed(run)
            outputs = [sample(x) for x in outputs]
            end = time.perf_counter() + WARM_UP_SECONDS
            for _ in range(WARM_UP_CALLS if library == "mxjax" and job.execution == "auto" else 0):
                if time.perf_counter() < end:
                    run()
        else:
            times, end = [], time.perf_counter() + SECONDS
            while not times or time.perf_counter() < end:
                times.append(timed(run)[0])
            seconds, outputs = statistics.median(times), None
        answer(seconds=seconds, outputs=outputs, memory=peak_megabytes() - floor)


if __name__ == "__main__":
    main(*sys.argv[1:])

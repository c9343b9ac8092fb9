"""One library on one job: `worker.py LIBRARY GROUP JOB`.

It answers each line that it reads with one line of JSON.
"""

import importlib
import json
import statistics
import sys
import time

import jobs
import numpy as np

SECONDS = 0.4


def sample(result):
    """Up to 1,000 evenly spaced values. Of a sparse result, the stored ones."""
    if getattr(result, "stype", "default") != "default" or hasattr(result, "nnz"):
        result = result.data
    flat = np.ravel(result.asnumpy() if hasattr(result, "asnumpy") else result)
    return flat[:: flat.size // 1000 + 1].tolist()


def peak_megabytes():
    """Where the system tells it."""
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(library, group, name):
    run = (
        jobs.SCIPY[name]()
        if library == "scipy"
        else jobs.GROUPS[group][name](importlib.import_module(library))
    )
    start = time.perf_counter()
    results = run()
    print(
        json.dumps({"first": time.perf_counter() - start, "values": [sample(x) for x in results]}), flush=True
    )
    for _ in sys.stdin:
        time.sleep(0.2)  # the other library's threads spin for a while after their last job
        times = []
        while sum(times) < SECONDS:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        print(json.dumps({"seconds": statistics.median(times), "memory": peak_megabytes()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Time mxjax beside real MXNet, in turns, and check that their outputs agree.

python benchmarks/run.py --mxnet MXNET_VENV/bin/python [--write] [GROUP or JOB ...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import jobs
import numpy as np
import report

ROUNDS = 3
TOLERANCE = 1e-3  # of an output's largest value


class Worker:
    def __init__(self, python, library, group, name):
        command = [python, str(Path(__file__).with_name("worker.py")), library, group, name]
        environment = {"OMP_NUM_THREADS": str(os.cpu_count()), **os.environ}  # or MXNet takes half the cores
        errors = subprocess.DEVNULL if library == "mxnet" else None
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        self.process = subprocess.Popen(command, env=environment, text=True, **pipes)
        self.start = self.read()

    def read(self):
        return json.loads(self.process.stdout.readline() or sys.exit(f"failed: {self.process.args}"))

    def time(self):
        print(file=self.process.stdin, flush=True)
        return self.read()


def measure(group, name, mxnet_python):
    pythons = {"mxjax": sys.executable, "mxnet": mxnet_python}
    if name in jobs.SCIPY:
        pythons["scipy"] = sys.executable
    workers = {library: Worker(python, library, group, name) for library, python in pythons.items()}
    for library, worker in workers.items():
        for got, want in zip(worker.start["values"], workers["mxnet"].start["values"], strict=True):
            limit = TOLERANCE * np.abs(want).max()
            np.testing.assert_allclose(got, want, rtol=0, atol=limit, err_msg=f"{library} on {name}")
    rounds = [{library: worker.time() for library, worker in workers.items()} for _ in range(ROUNDS)]
    for worker in workers.values():
        worker.process.communicate()
    return {
        "group": group,
        "name": name,
        "ms": {
            library: 1e3 * statistics.median(r[library]["seconds"] for r in rounds) for library in workers
        },
        "ratio": statistics.median(r["mxnet"]["seconds"] / r["mxjax"]["seconds"] for r in rounds),
        "first": workers["mxjax"].start["first"],
        "memory": {library: rounds[-1][library]["memory"] for library in workers},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chosen", nargs="*", help=f"jobs, or groups: {', '.join(jobs.GROUPS)}")
    parser.add_argument("--mxnet", required=True, help="a Python that has real MXNet")
    parser.add_argument("--write", action="store_true", help="put the table and chart in docs/performance.md")
    arguments = parser.parse_args()
    rows = []
    for group, named in jobs.GROUPS.items():
        for name in named:
            if not arguments.chosen or {group, name} & {*arguments.chosen}:
                rows.append(measure(group, name, arguments.mxnet))
                print(report.line(rows[-1]), flush=True)
    if not rows:
        parser.error(f"no such job or group: {arguments.chosen}")
    if arguments.write:
        report.write(rows)


if __name__ == "__main__":
    main()

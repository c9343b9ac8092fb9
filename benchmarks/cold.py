"""Whole programs from a cold start: each run is a new process, timed with its imports and without a cache."""

import functools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from jobs import TOLERANCES
from measure import ROUNDS, Failure, Row, check, environment
from work.programs import PROGRAMS

SAVE = """
import sys, mxjax, numpy
from work import networks, prediction, values
symbol, data = networks.classifier(mxjax, "resnet50_v2"), values.images("resnet50_v2", 1)
prediction.loaded(mxjax, symbol, values.weights_of(symbol, data)).save(sys.argv[1] + "/net")
numpy.save(sys.argv[1] + "/image.npy", data)
"""
PREDICT = """
import sys, mxnet as mx, numpy
symbol, arguments, states = mx.model.load_checkpoint(sys.argv[1] + "/net", 0)
arguments["data"] = mx.nd.array(numpy.load(sys.argv[1] + "/image.npy"))
output = symbol.bind(mx.cpu(), arguments, aux_states=states).forward()[0]
numpy.savez(sys.argv[1] + "/mxnet.npz", output.asnumpy())
"""


def timed(command: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=Path(__file__).parent, env=environment(), capture_output=True, text=True
    )
    if done.returncode:
        raise Failure(done.stderr)
    return time.perf_counter() - start, done.stdout


def in_turns(commands: Mapping[str, list[str]], outputs: Callable[[str, str], list[list[float]]]) -> Row:
    """`outputs` takes a library and what its process printed."""
    rounds = [{library: timed(command) for library, command in commands.items()} for _ in range(ROUNDS)]
    ours, theirs = (outputs(library, rounds[0][library][1]) for library in ("mxjax", "mxnet"))
    return {
        "ms": {x: 1e3 * statistics.median(r[x][0] for r in rounds) for x in commands},
        "speed-up": {"mxnet": statistics.median(r["mxnet"][0] / r["mxjax"][0] for r in rounds)},
        "error": {"mxjax": check("mxjax", ours, theirs, TOLERANCES["float32"])},
    }


def program(name: str, mxnet: str) -> Row:
    pythons = {"mxjax": sys.executable, "mxnet": mxnet}
    commands = {
        library: [python, "-m", "work.programs", library, name] for library, python in pythons.items()
    }
    return in_turns(commands, lambda _, printed: json.loads(printed))


def command_line(mxnet: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        timed([sys.executable, "-c", SAVE, folder])
        run = [
            "run",
            f"{folder}/net-symbol.json",
            f"{folder}/image.npy",
            "-o",
            f"{folder}/mxjax.npz",
        ]
        commands = {"mxjax": [sys.executable, "-m", "mxjax", *run], "mxnet": [mxnet, "-c", PREDICT, folder]}
        return in_turns(
            commands,
            lambda library, _: [x.ravel().tolist() for x in np.load(f"{folder}/{library}.npz").values()],
        )


JOBS = {name: functools.partial(program, name) for name in PROGRAMS} | {
    "`mxjax run` of resnet50_v2": command_line
}

"""Start-up times, each from a new process."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from jobs import TOLERANCES
from measure import ROUNDS, Failure, Row, check, environment

IMPORT = """
import time
start = time.perf_counter()
import jax
middle = time.perf_counter()
import mxjax.nd
print([middle - start, time.perf_counter() - middle])
"""
SAVE = """
import sys
sys.path.append(sys.argv[1])
import mxjax
from work import networks, prediction, values
symbol, data = networks.classifier(mxjax, "resnet50_v2"), values.images("resnet50_v2", 1)
prediction.loaded(mxjax, symbol, values.weights_of(symbol, data)).save(sys.argv[2])
print([])
"""
PREDICT = """
import sys, time
start = time.perf_counter()
import mxjax, numpy
mxjax.enable_compilation_cache(sys.argv[2])
model = mxjax.load(sys.argv[1] + "-symbol.json", sys.argv[1] + "-0000.params")
output = model(numpy.ones((1, 3, 224, 224), "float32"))[0].tolist()
print([time.perf_counter() - start, output])
"""


def python(code: str, folder: str, *arguments: Any) -> list[Any]:
    """What `code` prints. Bytecode is kept in `folder`, as an installed package has it after one use."""
    settings = {
        "JAX_ENABLE_COMPILATION_CACHE": "true",
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": folder,
    }
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=environment() | settings, capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr)
    return json.loads(done.stdout)


def imports() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        _, *runs = [python(IMPORT, folder) for _ in range(6)]
    labels = "`import jax`", "`import mxjax.nd`, after that"
    return {"seconds": dict(zip(labels, map(statistics.median, zip(*runs))))}


def first_result() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "net")
        python(SAVE, folder, Path(__file__).parent, prefix)
        cold = [python(PREDICT, folder, prefix, Path(folder, f"cache{i}")) for i in range(ROUNDS)]
        warm = [python(PREDICT, folder, prefix, Path(folder, f"cache{i}")) for i in range(ROUNDS)]
    check("the warm cache", warm[0][1], cold[0][1], TOLERANCES["float32"])
    label = "Import, load and first result of resnet50_v2, with a {} compilation cache"
    both = {"cold": cold, "warm": warm}
    return {"seconds": {label.format(x): statistics.median(run[0] for run in both[x]) for x in both}}


JOBS = {"import": imports, "first result": first_result}

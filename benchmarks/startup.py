"""Start-up times, each from a new process."""

import json
import statistics
import subprocess
import sys
import tempfile
from typing import Any

from measure import Failure, Row, environment

IMPORT = """
import time
start = time.perf_counter()
import jax
middle = time.perf_counter()
import mxjax.nd
print([middle - start, time.perf_counter() - middle])
"""


def python(code: str, folder: str, *arguments: Any) -> list[Any]:
    """What `code` prints. Bytecode is kept in `folder`, as an installed package has it after one use."""
    settings = {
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


JOBS = {"import": imports}

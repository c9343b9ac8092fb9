"""The process that makes the calls: `python -m mxjax._parity.worker REQUEST FIRST`.

It prints lines of JSON: what it runs on or why it cannot, and then an outcome for each call from `FIRST` on.
"""

import faulthandler
import json
import os
import platform
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax._core.errors import MXNetError
from mxjax._parity.other import Other
from mxjax._parity.plan import Outcome, Request, calls_of

if TYPE_CHECKING:
    from mxjax._parity.own import Own


def main(request: Request, first: int) -> None:
    channel = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # what the implementation prints must stay out of the channel

    def send(message: Any) -> None:
        print(json.dumps(message), file=channel, flush=True)

    try:
        implementation = _implementation(request)
    except Exception as error:
        send({"error": _describe(error)})
        return
    versions = {"python": platform.python_version(), "numpy": np.__version__, "system": platform.platform()}
    send({"routes": implementation.routes, **implementation.facts, **versions})
    for call in calls_of(request, implementation.routes)[first:]:
        # This ends the process even while a C library holds the interpreter's lock.
        faulthandler.dump_traceback_later(request.timeout, exit=True)
        try:
            send(implementation.check(call))
        except Exception as error:
            send(Outcome("raised", _describe(error)))
    faulthandler.cancel_dump_traceback_later()


def _implementation(request: Request) -> "Own | Other":
    if not request.is_own:
        return Other(request)
    # Programs from an earlier run would prove nothing of the compiler, and these are of no use later.
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    from mxjax._parity.own import Own

    return Own(request)


def _describe(error: Exception) -> str:
    """One line, without the stack of C++ frames that MXNet's messages carry."""
    lines = [
        x.strip() for x in str(error).splitlines() if not x.startswith((" ", "Traceback", "Stack trace"))
    ]
    text = " ".join(filter(None, lines)).removeprefix(f"{type(error).__name__}: ")[:500]
    return text if isinstance(error, MXNetError) else f"{type(error).__name__}: {text}"


if __name__ == "__main__":
    main(Request(**json.loads(sys.argv[1])), int(sys.argv[2]))

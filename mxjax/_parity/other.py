"""The suite on any implementation of MXNet's API, of which it knows nothing more."""

import importlib
import math
import os
import sys
from typing import Any

from mxjax._core.errors import require
from mxjax._parity import routes
from mxjax._parity.answers import PLAIN_KERNELS, compare
from mxjax._parity.plan import Call, Outcome, Request


class Other:
    def __init__(self, request: Request) -> None:
        require(request.platform in (None, "cpu", "gpu"), f"MXNet's API has no {request.platform} context")
        # NVIDIA's libraries would otherwise round the factors of a product to TF32.
        for name, value in {**PLAIN_KERNELS, "NVIDIA_TF32_OVERRIDE": "0"}.items():
            os.environ.setdefault(name, value)
        sys.path.append(os.getcwd())
        self._mx = importlib.import_module(request.module)
        self._context = getattr(self._mx, request.platform or "cpu")(request.device_number)
        with self._context:  # one message, if the device is not there, in place of one for each call
            self._mx.nd.array([0]).asnumpy()
        self.routes = ["nd"]  # as in recording; MXNet's graphs cannot hold some of its operators
        self.facts: dict[str, Any] = {
            "version": str(getattr(self._mx, "__version__", "")),
            "device": str(self._context),
        }

    def check(self, call: Call) -> Outcome:
        with self._context:
            error, fault = compare(routes.run_with_nd(self._mx, call.case), call.family, call.case)
        return Outcome("differed" if fault else "passed", fault, error if math.isfinite(error) else None)

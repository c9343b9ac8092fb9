"""The suite on mxjax, with proof of the device and the back end that gave each answer."""

import math
from importlib.metadata import version
from typing import Any

import jax
import numpy as np

import mxjax
from mxjax._core.errors import MXNetError, require
from mxjax._core.jax_compat import matmul_precision
from mxjax._core.runtime import backends
from mxjax._parity import routes
from mxjax._parity.answers import TOLERANCE, Answers, compare
from mxjax._parity.functional import is_host_step, run_with_ops
from mxjax._parity.plan import Call, Outcome, Request, Status
from mxjax.context import context_of

TF32_TOLERANCE = TOLERANCE | {"float32": TOLERANCE["float16"]}
"""TF32 has the ten fraction bits of float16."""


class Own:
    def __init__(self, request: Request) -> None:
        self._device = device = _device(request)
        self._on_cpu = device.platform == "cpu"
        require(
            self._on_cpu or request.execution != "interpreted",
            f"only XLA runs on a {device.platform.upper()}; add --device cpu to interpret",
        )
        self._mode: Any = request.execution or (backends.state.mode if self._on_cpu else "compiled")
        self.routes = list(
            request.routes or (["nd"] if request.execution == "interpreted" else ["ops", "nd"])
        )
        self._context = None if self.routes == ["ops"] else context_of(device)
        self.facts: dict[str, Any] = {
            "version": mxjax.__version__,
            "device": f"{device.platform}:{request.device_number}",
            "device_kind": device.device_kind,
            "jax": jax.__version__,
            "jaxlib": version("jaxlib"),
            "execution": self._mode,
            "matmul_precision": matmul_precision(),
        }

    def check(self, call: Call) -> Outcome:
        """A call runs as a program's would. If it differs, full precision tells whether TF32 is the cause."""
        work = backends.state.work
        answers = self._run(call)
        back_end = "host" if is_host_step(call.case) else "xla" if backends.state.work == work else "numpy"
        require(self._on_cpu or back_end != "numpy", f"it ran in NumPy, not on {self._device}")
        error, fault = compare(answers, call.family, call.case)
        status: Status = "differed" if fault else "passed"
        if fault and (matmul_precision() or not self._on_cpu) and self._passes_at_full_precision(call):
            fault += ", but passes with products at full precision"
            status = (
                "differed" if compare(answers, call.family, call.case, TF32_TOLERANCE).fault else "rounded"
            )
        return Outcome(status, fault, error if math.isfinite(error) else None, back_end)

    def _passes_at_full_precision(self, call: Call) -> bool:
        with jax.default_matmul_precision("highest"):
            return not compare(self._run(call), call.family, call.case).fault

    def _run(self, call: Call) -> Answers:
        if call.route == "ops":
            with jax.default_device(self._device):
                return run_with_ops(call.case, np.asarray if is_host_step(call.case) else self._read)
        assert self._context
        with self._context, backends.execution(self._mode):
            return routes.ROUTES[call.route](mxjax, call.case, lambda x: self._read(x.asjax()))

    def _read(self, array: Any) -> np.ndarray:
        require(array.devices() == {self._device}, f"a result is on {array.devices()}, not {self._device}")
        return np.array(array)


def _device(request: Request) -> Any:
    try:
        devices = jax.local_devices(backend=request.platform)
    except RuntimeError as error:
        raise MXNetError(f"JAX finds no {request.platform or 'device'}: {error}") from None
    require(request.device_number < len(devices), f"there is no {request.device}: JAX finds {len(devices)}")
    return devices[request.device_number]

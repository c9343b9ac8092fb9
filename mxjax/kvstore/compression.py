"""2-bit gradient compression: what a store receives, and what each source holds back."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mxjax._core.errors import listed, require
from mxjax.ndarray import NDArray


class TwoBit:
    """Sends `threshold`, its negative or 0 for each element, and adds what is left to the next gradient."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        unknown = [str(name) for name in settings if name not in ("type", "threshold")]
        require(not unknown, f"gradient compression takes type and threshold, not {listed(unknown)}")
        require(
            settings.get("type") == "2bit",
            f"the compression type must be '2bit', not {settings.get('type')!r}",
        )
        self.threshold = float(settings.get("threshold", 0.5))
        require(self.threshold > 0, f"the compression threshold must be positive, not {self.threshold}")
        self._residuals: dict[Hashable, NDArray] = {}

    def __call__(self, source: Hashable, grad: NDArray) -> NDArray:
        require(grad.stype == "default", f"gradient compression takes dense arrays, not {grad.stype} ones")
        require(grad.dtype == np.float32, f"gradient compression takes float32, not {np.dtype(grad.dtype)}")
        total = grad + self._residuals.get(source, 0)
        sent = ((total >= self.threshold) - (total <= -self.threshold)) * self.threshold
        self._residuals[source] = total - sent
        return sent

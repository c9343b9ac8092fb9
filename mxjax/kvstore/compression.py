"""2-bit gradient compression: what a store receives, and what each source holds back."""

from collections.abc import Hashable, Mapping
from typing import Any

import jax
import jax.numpy as jnp

from mxjax._core.eager.execution import run
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.kernel import Kernel
from mxjax._core.errors import listed, require
from mxjax.ndarray import NDArray


def _quantize(threshold: Any, grad: jax.Array, residual: jax.Array) -> tuple[jax.Array, jax.Array]:
    total = residual + grad
    sent = jnp.where(jnp.abs(total) >= threshold, jnp.sign(total) * threshold, 0)
    return sent, total - sent


_QUANTIZE = Kernel(_quantize)


class TwoBit:
    """Sends `threshold`, its negative or 0 for each item, and adds what is left to the next gradient."""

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
        require(
            grad._storage.dtype == "float32", f"gradient compression takes float32, not {grad._storage.dtype}"
        )
        residual = self._residuals[source] if source in self._residuals else grad.zeros_like()
        sent, left = run(_QUANTIZE, self.threshold, [grad, residual], grad.context)
        self._residuals[source] = wrap(left, grad.context)
        return wrap(sent, grad.context)

"""MXNet's automatic mixed precision, on the policy of `mxjax.amp`."""

from mxjax.contrib.amp import amp, lists, loss_scaler
from mxjax.contrib.amp.amp import *  # noqa: F403

__all__ = ["amp", "lists", "loss_scaler"]
__all__ += amp.__all__

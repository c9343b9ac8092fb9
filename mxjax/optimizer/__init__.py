"""MXNet's optimizers, and the `Updater` that keeps their states."""

from mxjax.optimizer import contrib, optimizer
from mxjax.optimizer.contrib import GroupAdaGrad
from mxjax.optimizer.optimizer import *  # noqa: F403

__all__ = ["GroupAdaGrad", "contrib"]
__all__ += optimizer.__all__

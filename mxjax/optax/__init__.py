"""MXNet's optimizers and learning-rate schedules for Optax, on the update operators of `mxjax.ops`."""

from mxjax.optax import optimizers, schedules
from mxjax.optax.optimizers import *  # noqa: F403
from mxjax.optax.schedules import *  # noqa: F403
from mxjax.optax.transformation import Options, State, multipliers

__all__ = ["multipliers", "Options", "State"]
__all__ += optimizers.__all__
__all__ += schedules.__all__

"""`npx.random`: the seed, and the samplers that NumPy lacks."""

from typing import Any

from mxjax._core.eager import seeds as _seeds
from mxjax.ndarray.numpy_extension import random as _samplers
from mxjax.ndarray.numpy_extension.random import *  # noqa: F403

__all__ = ["seed"]
__all__ += _samplers.__all__


def seed(seed: int, ctx: Any = "all") -> None:
    """Restart the random numbers, as `mx.random.seed` does."""
    _seeds.seed(seed, ctx)

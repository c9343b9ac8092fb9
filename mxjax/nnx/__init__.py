"""A `Model` as a Flax NNX module, and the way back."""

from mxjax._core.errors import import_extra

import_extra("flax.nnx", "flax")

from mxjax.nnx.layer import Layer  # noqa: E402
from mxjax.nnx.module import Frozen, Module, from_model  # noqa: E402
from mxjax.nnx.scaling import scaled_update  # noqa: E402

__all__ = ["from_model", "Module", "Layer", "Frozen", "scaled_update"]

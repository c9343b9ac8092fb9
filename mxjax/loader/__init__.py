"""Load an MXNet checkpoint as a compiled JAX function."""

from mxjax.loader.initializing import initialize
from mxjax.loader.layers import LayerInfo
from mxjax.loader.loading import load
from mxjax.loader.model import Model

__all__ = ["initialize", "load", "Model", "LayerInfo"]

"""Load an MXNet checkpoint as a compiled JAX function."""

from mxjax.loader.loading import load
from mxjax.loader.model import Model

__all__ = ["load", "Model"]

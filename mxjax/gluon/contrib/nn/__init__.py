"""Parallel branches, pixel shuffles and other layers beyond `gluon.nn`."""

from mxjax.gluon.contrib.nn import basic_layers
from mxjax.gluon.contrib.nn.basic_layers import *  # noqa: F403

__all__: list[str] = []
__all__ += basic_layers.__all__

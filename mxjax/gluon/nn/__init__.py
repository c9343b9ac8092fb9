"""Gluon's layers."""

from mxjax.gluon.block import Block, HybridBlock, SymbolBlock
from mxjax.gluon.nn import activations, basic_layers, conv_layers
from mxjax.gluon.nn.activations import *  # noqa: F403
from mxjax.gluon.nn.basic_layers import *  # noqa: F403
from mxjax.gluon.nn.conv_layers import *  # noqa: F403
from mxjax.gluon.nn.pooling import *  # noqa: F403

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
__all__ += activations.__all__
__all__ += basic_layers.__all__
__all__ += conv_layers.__all__

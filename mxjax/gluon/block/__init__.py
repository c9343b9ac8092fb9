"""The base classes of networks and layers."""

from mxjax.gluon.block.hybrid import HybridBlock
from mxjax.gluon.block.naming import _BlockScope  # noqa: F401
from mxjax.gluon.block.nesting import _flatten, _regroup  # noqa: F401
from mxjax.gluon.block.plain import Block
from mxjax.gluon.block.symbolic import SymbolBlock
from mxjax.gluon.parameter import DeferredInitializationError, Parameter, ParameterDict  # noqa: F401

__all__ = ["Block", "HybridBlock", "SymbolBlock"]

"""The weights of blocks."""

from mxjax.gluon.parameter.collection import ParameterDict
from mxjax.gluon.parameter.single import Constant, DeferredInitializationError, Parameter, tensor_types

__all__ = ["DeferredInitializationError", "Parameter", "Constant", "ParameterDict", "tensor_types"]

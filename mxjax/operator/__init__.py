"""Operators written in Python, for `nd.Custom` and `sym.Custom`."""

from mxjax._core.frontend.descriptions import (
    OperatorArguments,
    get_all_registered_operators,
    get_operator_arguments,
)
from mxjax.operator.custom import CustomOp, CustomOpProp, register
from mxjax.operator.legacy import NDArrayOp, NumpyOp, PythonOp

__all__ = [
    "CustomOp",
    "CustomOpProp",
    "NDArrayOp",
    "NumpyOp",
    "OperatorArguments",
    "PythonOp",
    "get_all_registered_operators",
    "get_operator_arguments",
    "register",
]

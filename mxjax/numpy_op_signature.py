"""From an operator's name to its function in `mx.np` or `mx.npx`, as MXNet's tests import it."""

import importlib
from collections.abc import Callable
from typing import Any

from mxjax.base import BadValueError

_PACKAGES = {"_np_": "mxjax.numpy", "_npx_": "mxjax.numpy_extension"}


def _get_builtin_op(op_name: str) -> Callable[..., Any] | None:
    for prefix, package in _PACKAGES.items():
        if op_name.startswith(prefix):
            if function := getattr(importlib.import_module(package), op_name.removeprefix(prefix), None):
                return function
            raise BadValueError(f"{package} has no function for the operator {op_name}")
    return None

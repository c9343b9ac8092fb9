"""The errors, type groups and small helpers that MXNet programs import from `mxnet.base`."""

import ctypes
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mxjax._core.errors import MXNetError

__all__ = [
    "MXNetError",
    "NotImplementedForSymbol",
    "NotSupportedForSparseNDArray",
    "string_types",
    "integer_types",
    "numeric_types",
    "mx_real_t",
    "NDArrayHandle",
    "py_str",
    "data_dir",
    "data_dir_default",
]

string_types = (str,)
integer_types = (int, np.int32, np.int64)
numeric_types = (float, int, np.generic)
mx_real_t = np.float32
NDArrayHandle = ctypes.c_void_p
"""Libraries import this name. mxjax has no C library, so nothing takes or returns one."""


class _NullType:
    """The default of an attribute that was not given, where None would be a value."""

    def __repr__(self) -> str:
        return "_Null"

    def __reduce__(self) -> str:
        return "_Null"


_Null: Any = _NullType()


# MXNet raises Python's own errors for some bad calls. These let a program catch either kind.
class BadValueError(MXNetError, ValueError):
    """An argument has a value that cannot be used."""


class BadTypeError(MXNetError, TypeError):
    """An argument is of the wrong kind."""


class BadIndexError(MXNetError, IndexError):
    """An index is out of range."""


class BadKeyError(MXNetError, KeyError):
    """A name is not among those that are known."""

    __str__ = Exception.__str__  # KeyError's would quote the message


class FailedCheckError(MXNetError, AssertionError):
    """A call breaks a rule that MXNet enforces with `assert`."""


class FailedValueCheckError(FailedCheckError, BadValueError):
    """A value that cannot be used, which MXNet refuses with `assert`."""


def check(condition: object, message: str) -> None:
    """Raise `FailedCheckError` with `message` unless `condition` holds."""
    if not condition:
        raise FailedCheckError(message)


def check_type(fits: object, need: str, given: object) -> None:
    """Unless `fits`, raise `BadTypeError` with `need` and what was `given` instead."""
    if not fits:
        kind = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
        raise BadTypeError(f"{need}, not {kind}")


class _MissingMethodError(MXNetError):
    _owner = ""

    def __init__(self, function: Callable[..., Any], alias: str | None = None, *args: Any) -> None:
        super().__init__(function, alias, *args)
        self.function, self.alias = function.__name__, alias

    def __str__(self) -> str:
        spelled = f" ({self.alias})" if self.alias else ""
        return f"{self.function}{spelled} is not available for {self._owner}"


class NotImplementedForSymbol(_MissingMethodError):
    """A method that needs values was called on a `Symbol`."""

    _owner = "a Symbol, only for an NDArray"


class NotSupportedForSparseNDArray(_MissingMethodError):
    """A method that needs dense storage was called on a sparse array."""

    _owner = "a sparse NDArray, only for a dense one"


def py_str(x: bytes) -> str:
    """Decode UTF-8."""
    return x.decode()


def _as_list(value: Any) -> Any:
    """A list or tuple as it is, and anything else as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def data_dir_default() -> str:
    """The folder in which MXNet keeps models and data sets."""
    return str(Path(os.environ["APPDATA"], "mxnet") if sys.platform == "win32" else Path.home() / ".mxnet")


def data_dir() -> str:
    """`$MXNET_HOME`, or else `data_dir_default()`."""
    return os.environ.get("MXNET_HOME") or data_dir_default()

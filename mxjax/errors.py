"""The error that mxjax raises for bad input."""

import importlib
from types import ModuleType

__all__ = ["MXNetError"]


class MXNetError(RuntimeError):
    """A bad file, graph or call. The message names the place and the cause."""


def require(condition: object, message: str) -> None:
    """Raise `MXNetError` with `message` unless `condition` holds."""
    if not condition:
        raise MXNetError(message)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'this needs {module}: run  pip install ".[{extra}]"  in the mxjax checkout'
        ) from error


class MissingExtraError(MXNetError, ImportError):
    """An optional dependency is not installed."""

"""Gluon's less common layers, cells and samplers."""

import importlib
from typing import TYPE_CHECKING, Any

from mxjax.gluon.contrib import cnn, nn, rnn

if TYPE_CHECKING:
    from mxjax.gluon.contrib import data

__all__ = ["cnn", "data", "nn", "rnn"]


def __getattr__(name: str) -> Any:
    if name != "data":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.data")

"""Gluon: networks as blocks that run step by step, or, once hybridized, as one compiled program."""

import importlib
from typing import TYPE_CHECKING, Any

from mxjax.gluon import block, nn, parameter, trainer, utils
from mxjax.gluon.block import Block, HybridBlock, SymbolBlock
from mxjax.gluon.parameter import (
    Constant,
    DeferredInitializationError,
    Parameter,
    ParameterDict,
    tensor_types,
)
from mxjax.gluon.trainer import Trainer

if TYPE_CHECKING:
    from mxjax.gluon import contrib, data, loss, model_zoo, rnn

__all__ = [
    "Block",
    "HybridBlock",
    "SymbolBlock",
    "Parameter",
    "Constant",
    "ParameterDict",
    "DeferredInitializationError",
    "tensor_types",
    "Trainer",
    "block",
    "nn",
    "parameter",
    "trainer",
    "utils",
    "contrib",
    "data",
    "loss",
    "model_zoo",
    "rnn",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

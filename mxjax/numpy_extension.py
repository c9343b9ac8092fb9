"""The place of `mx.npx`, which mxjax lacks. It has only the contexts and the switches of `mx.util`."""

from typing import NoReturn

from mxjax.context import cpu, current_context, gpu, num_gpus
from mxjax.numpy import MissingNumpyError
from mxjax.util import is_np_array, is_np_shape, reset_np, set_np, use_np, use_np_array, use_np_shape

__all__ = [
    "cpu",
    "gpu",
    "num_gpus",
    "current_context",
    "is_np_array",
    "is_np_shape",
    "set_np",
    "reset_np",
    "use_np",
    "use_np_array",
    "use_np_shape",
]


def __getattr__(name: str) -> NoReturn:
    raise MissingNumpyError(f"mx.npx.{name}")

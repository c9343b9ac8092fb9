"""Checkpoints that hold one array for each gate, so that fused and unfused cells can read each other's."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from mxjax import symbol as sym
from mxjax._core.recurrence.steps import Step
from mxjax.base import _as_list
from mxjax.model import load_checkpoint, save_checkpoint
from mxjax.ndarray import NDArray
from mxjax.rnn.base import BaseRNNCell, Weights
from mxjax.symbol import Symbol

__all__ = ["save_rnn_checkpoint", "load_rnn_checkpoint", "do_rnn_checkpoint", "rnn_unroll"]

Cells = BaseRNNCell | Sequence[BaseRNNCell]


def save_rnn_checkpoint(
    cells: Cells, prefix: str, epoch: int, symbol: Symbol, arg_params: Weights, aux_params: Weights
) -> None:
    """`model.save_checkpoint`, with the weights of `cells` unpacked."""
    for cell in _as_list(cells):
        arg_params = cell.unpack_weights(arg_params)
    save_checkpoint(prefix, epoch, symbol, arg_params, aux_params)


def load_rnn_checkpoint(
    cells: Cells, prefix: str, epoch: int
) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]:
    """`model.load_checkpoint`, with the weights packed for `cells`."""
    symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
    for cell in _as_list(cells):
        arg_params = cell.pack_weights(arg_params)
    return symbol, arg_params, aux_params


def do_rnn_checkpoint(cells: Cells, prefix: str, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that calls `save_rnn_checkpoint` every `period` epochs."""

    def callback(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % max(1, int(period)) == 0:
            save_rnn_checkpoint(cells, prefix, iter_no + 1, sym, arg, aux)

    return callback


def rnn_unroll(
    cell: BaseRNNCell,
    length: int,
    inputs: Any = None,
    begin_state: Any = None,
    input_prefix: str = "",
    layout: str = "NTC",
) -> Step:
    """The older form of `cell.unroll`. `inputs` default to the variables `t0_data`, `t1_data`, ...."""
    warnings.warn("rnn_unroll is deprecated; call cell.unroll", stacklevel=2)
    if inputs is None:
        inputs = [sym.var(f"{input_prefix}t{step}_data") for step in range(length)]
    return cell.unroll(length, inputs, begin_state, layout)

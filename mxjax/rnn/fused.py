"""The symbolic cell that is one call of the `RNN` operator."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.packed_rnn import PackedRNN
from mxjax._core.recurrence.steps import MODES, Step, divide
from mxjax._core.recurrence.unrolling import Unrolling
from mxjax.base import check
from mxjax.initializer import FusedRNN
from mxjax.ndarray import NDArray
from mxjax.rnn.base import BaseRNNCell, RNNParams, StateInfo, Weights
from mxjax.rnn.composed import BidirectionalCell, DropoutCell, SequentialRNNCell
from mxjax.rnn.gated import GRUCell, LSTMCell, RNNCell

__all__ = ["FusedRNNCell"]


class FusedRNNCell(BaseRNNCell):
    """Layers of cells with all their weights in one vector. It can only be unrolled.

    `mode` is "lstm", "gru", "rnn_relu" or "rnn_tanh". It gives the last states only if `get_next_state`.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._packed = PackedRNN(num_hidden, num_layers, mode, bidirectional, self._prefix)
        self._num_hidden, self._num_layers, self._mode = num_hidden, num_layers, mode
        self._bidirectional, self._dropout, self._get_next_state = bidirectional, dropout, get_next_state
        self._directions, self._forget_bias = ["l", "r"] if bidirectional else ["l"], forget_bias
        init = FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=init)

    @property
    def state_info(self) -> StateInfo:
        shape = (len(self._directions) * self._num_layers, 0, self._num_hidden)
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(MODES[self._mode].states)]

    @property
    def _gate_names(self) -> Sequence[str]:
        return MODES[self._mode].gates

    def unpack_weights(self, args: Weights) -> dict[str, NDArray]:
        result = dict(args)
        vector = result.pop(str(self._parameter.name))
        places = self._packed.slices(vector.size)
        return result | {name: vector[place].reshape(shape).copy() for name, (place, shape) in places.items()}

    def pack_weights(self, args: Weights) -> dict[str, NDArray]:
        result = dict(args)
        pieces = self._packed.pieces(args[next(iter(self._packed.pieces(0)))].shape[1])
        for name, shape in pieces.items():
            check(args[name].shape == shape, f"{name} must have the shape {shape}, not {args[name].shape}")
        vector = nd.concat(*(result.pop(name).reshape(-1) for name in pieces), dim=0)
        return result | {str(self._parameter.name): vector}

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        def by_time(x: Any) -> Any:
            return sym.swapaxes(x, 0, run.axis) if run.axis else x

        (states,) = divide(states, [len(self.state_info)])
        output, *last = sym.RNN(
            by_time(run.formed(inputs, True)),
            self._parameter,
            **dict(zip(("state", "state_cell"), states)),
            state_size=self._num_hidden,
            num_layers=self._num_layers,
            bidirectional=self._bidirectional,
            p=self._dropout,
            state_outputs=self._get_next_state,
            mode=self._mode,
            name=f"{self._prefix}rnn",
            attr={"__layout__": "LNC"} if self._get_next_state else None,
        )
        return run.formed(by_time(output), run.merge), last

    def unfuse(self) -> SequentialRNNCell:
        """A stack of cells that computes the same step by step, and has the same unpacked weights."""
        kinds: dict[str, Any] = {"lstm": partial(LSTMCell, forget_bias=self._forget_bias), "gru": GRUCell}
        kind = kinds.get(self._mode) or partial(RNNCell, activation=self._mode.removeprefix("rnn_"))
        stack, prefix = SequentialRNNCell(), self._prefix
        for layer in range(self._num_layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout, f"{prefix}_dropout{layer - 1}_"))
            cell, *back = (
                kind(self._num_hidden, prefix=f"{prefix}{side}{layer}_") for side in self._directions
            )
            stack.add(
                BidirectionalCell(cell, back[0], output_prefix=f"{prefix}bi_l{layer}_") if back else cell
            )
        return stack

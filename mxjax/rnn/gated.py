"""The symbolic cells that have weights, and take one step at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mxjax import symbol as sym
from mxjax._core.recurrence import steps
from mxjax.initializer import LSTMBias
from mxjax.rnn.base import BaseRNNCell, RNNParams, StateInfo
from mxjax.symbol import Symbol

__all__ = ["RNNCell", "LSTMCell", "GRUCell", "BaseConvRNNCell", "ConvRNNCell", "ConvLSTMCell", "ConvGRUCell"]

_LEAKY = partial(sym.LeakyReLU, act_type="leaky", slope=0.2)


class _GatedCell(BaseRNNCell):
    """Maps the input and the hidden state to the gates of its `_kind`, and takes that kind's step."""

    _kind = steps.PLAIN
    _layout = "NC"

    def __init__(
        self, num_hidden: int, activation: Any, prefix: str, params: RNNParams | None, **inits: Any
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden, self._activation = num_hidden, activation
        self._state_shape: tuple[int, ...] = (0, num_hidden)
        self._iW, self._iB, self._hW, self._hB = (
            self.params.get(name, init=inits.get(name))
            for name in ("i2h_weight", "i2h_bias", "h2h_weight", "h2h_bias")
        )

    @property
    def state_info(self) -> StateInfo:
        return [{"shape": self._state_shape, "__layout__": self._layout} for _ in range(self._kind.states)]

    @property
    def _gate_names(self) -> Sequence[str]:
        return self._kind.gates

    def _map(self, name: str, which: str, x: Symbol, weight: Symbol, bias: Symbol) -> Symbol:
        return sym.FullyConnected(
            x, weight, bias, num_hidden=self._num_hidden * len(self._gate_names), name=name + which
        )

    def __call__(self, inputs: Symbol, states: Any) -> steps.Step:
        self._counter += 1
        name = f"{self._prefix}t{self._counter}_"
        i2h = self._map(name, "i2h", inputs, self._iW, self._iB)
        h2h = self._map(name, "h2h", states[0], self._hW, self._hB)
        return self._kind.step(sym, name, i2h, h2h, states, self._activation, self._layout.index("C"))


class RNNCell(_GatedCell):
    """Elman's cell: `h = activation(W x + b + U h + c)`."""

    def __init__(
        self, num_hidden: int, activation: Any = "tanh", prefix: str = "rnn_", params: RNNParams | None = None
    ) -> None:
        super().__init__(num_hidden, activation, prefix, params)


class LSTMCell(_GatedCell):
    """Long short-term memory. The forget gate's bias starts as `forget_bias`."""

    _kind = steps.LSTM

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(num_hidden, "tanh", prefix, params, i2h_bias=LSTMBias(forget_bias))


class GRUCell(_GatedCell):
    """A gated recurrent unit, whose reset gate acts after the hidden state's linear map."""

    _kind = steps.GRU

    def __init__(self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None) -> None:
        super().__init__(num_hidden, "tanh", prefix, params)


class BaseConvRNNCell(_GatedCell):
    """A cell whose linear maps are convolutions. `input_shape` is that of one step of a batch."""

    _default_prefix = ""

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int] = (3, 3),
        h2h_dilate: Sequence[int] = (1, 1),
        i2h_kernel: Sequence[int] = (3, 3),
        i2h_stride: Sequence[int] = (1, 1),
        i2h_pad: Sequence[int] = (1, 1),
        i2h_dilate: Sequence[int] = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _LEAKY,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        inits = {"i2h_weight": i2h_weight_initializer, "i2h_bias": i2h_bias_initializer}
        inits |= {"h2h_weight": h2h_weight_initializer, "h2h_bias": h2h_bias_initializer}
        super().__init__(
            num_hidden, activation, self._default_prefix if prefix is None else prefix, params, **inits
        )
        i2h = {"kernel": i2h_kernel, "dilate": i2h_dilate, "pad": i2h_pad, "stride": i2h_stride}
        h2h = {"kernel": h2h_kernel, "dilate": h2h_dilate, "pad": steps.same_padding(h2h_kernel, h2h_dilate)}
        self._options: dict[str, Any] = {"i2h": i2h, "h2h": h2h}
        self._layout = conv_layout
        self._state_shape = (0, *steps.convolved_shape(input_shape[1:], conv_layout, num_hidden, i2h))

    def _map(self, name: str, which: str, x: Symbol, weight: Symbol, bias: Symbol) -> Symbol:
        filters, options = self._num_hidden * len(self._gate_names), self._options[which]
        return sym.Convolution(
            x, weight, bias, num_filter=filters, layout=self._layout, name=name + which, **options
        )


class ConvRNNCell(BaseConvRNNCell):
    """A convolutional Elman cell."""

    _default_prefix = "ConvRNN_"


class ConvLSTMCell(BaseConvRNNCell):
    """A convolutional LSTM cell."""

    _kind, _default_prefix = steps.LSTM, "ConvLSTM_"


class ConvGRUCell(BaseConvRNNCell):
    """A convolutional gated recurrent unit."""

    _kind, _default_prefix = steps.GRU, "ConvGRU_"

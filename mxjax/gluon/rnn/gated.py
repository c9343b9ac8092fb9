"""The cells that have weights."""

from collections.abc import Sequence
from typing import Any

from mxjax._core.recurrence import steps
from mxjax._core.recurrence.steps import Step
from mxjax.gluon.parameter import Parameter, ParameterDict
from mxjax.gluon.rnn.base import HybridRecurrentCell, StateInfo

__all__ = ["RNNCell", "LSTMCell", "GRUCell"]


class _GatedCell(HybridRecurrentCell):
    """Maps the input and the hidden state to the gates of its `_kind`, and takes that kind's step."""

    _kind: steps.Kind
    _activation: Any = "tanh"
    i2h_weight: Parameter

    def _add_params(self, **specs: tuple[Sequence[int], Any]) -> None:
        for name, (shape, init) in specs.items():
            setattr(self, name, self.params.get(name, shape=shape, init=init, allow_deferred_init=True))

    def _add_maps(
        self, size: int, i2h: Sequence[int], h2h: Sequence[int], inits: Sequence[Any], **more: Any
    ) -> None:
        """Add the weights, whose rows have the shapes `i2h` and `h2h`, and then the biases."""
        rows = self._rows = size * len(self._kind.gates)
        self._add_params(i2h_weight=((rows, *i2h), inits[0]), h2h_weight=((rows, *h2h), inits[1]), **more)
        self._add_params(i2h_bias=((rows,), inits[2]), h2h_bias=((rows,), inits[3]))

    def _map(self, F: Any, which: str, x: Any, weight: Any, bias: Any) -> Any:
        return F.FullyConnected(x, weight, bias, num_hidden=self._rows, name=f"t{self._counter}_{which}")

    def _step_options(self) -> dict[str, Any]:
        return {}

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any, i2h_weight: Any, h2h_weight: Any, i2h_bias: Any, h2h_bias: Any
    ) -> Step:
        i2h = self._map(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._map(F, "h2h", states[0], h2h_weight, h2h_bias)
        return self._kind.step(
            F, f"t{self._counter}_", i2h, h2h, states, self._activation, **self._step_options()
        )


class _DenseCell(_GatedCell):
    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        self._add_maps(hidden_size, (input_size,), (hidden_size,), inits)

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return [
            {"shape": (batch_size, self._hidden_size), "__layout__": "NC"} for _ in range(self._kind.states)
        ]

    def __repr__(self) -> str:
        activation = f", {self._activation}" if self._kind is steps.PLAIN else ""
        return f"{type(self).__name__}({self.i2h_weight.shape[1] or None} -> {self._rows}{activation})"


class RNNCell(_DenseCell):
    """Elman's cell: `h = activation(i2h + h2h)`.

    Here `i2h = x @ i2h_weight.T + i2h_bias` and `h2h = h @ h2h_weight.T + h2h_bias`. The input is (batch,
    input_size). The output `h` is (batch, hidden_size), and the states are `[h]`.

    Args:
        hidden_size: The number of features in the hidden state.
        activation: The name of an activation, or a block. The layer `RNN` defaults to "relu" instead.
        i2h_weight_initializer: An initializer, or its name, for the weights on the input. None takes the one
            given to `initialize`.
        h2h_weight_initializer: The same for the weights on the hidden state.
        i2h_bias_initializer: The same for the bias that goes with the input.
        h2h_bias_initializer: The same for the bias that goes with the hidden state.
        input_size: The number of features in a step's input. 0 leaves it to the first call.

    Examples:
        >>> cell = mx.gluon.rnn.RNNCell(4)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((2, 3)), cell.begin_state(batch_size=2))
        >>> output.shape, [state.shape for state in states]
        ((2, 4), [(2, 4)])
    """

    _kind = steps.PLAIN

    def __init__(
        self,
        hidden_size: int,
        activation: Any = "tanh",
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, *inits, input_size, prefix, params)
        self._activation = activation

    def _alias(self) -> str:
        return "rnn"


class LSTMCell(_DenseCell):
    """A long short-term memory cell, whose states are `[h, c]`: the output and the memory.

    Both are (batch, hidden_size). The weights and biases stack the four gates' rows in the order below, and
    the forget gate gets no extra bias. `i2h`, `h2h` and the other arguments are as for `RNNCell`.

        i, f, g, o = split(i2h + h2h, 4)
        c = sigmoid(f) * c + sigmoid(i) * tanh(g)
        h = sigmoid(o) * tanh(c)

    Args:
        activation: The name of an activation, or a block, in place of tanh.
        recurrent_activation: The same in place of the gates' sigmoid.

    Examples:
        >>> cell = mx.gluon.rnn.LSTMCell(4)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((2, 3)), cell.begin_state(batch_size=2))
        >>> output.shape, [state.shape for state in states]
        ((2, 4), [(2, 4), (2, 4)])
    """

    _kind = steps.LSTM

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, *inits, input_size, prefix, params)
        self._activation, self._recurrent_activation = activation, recurrent_activation

    def _step_options(self) -> dict[str, Any]:
        return {"gate": self._recurrent_activation}

    def _alias(self) -> str:
        return "lstm"


class GRUCell(_DenseCell):
    """A gated recurrent unit, whose reset gate acts after the hidden state's linear map.

    The states are `[h]`, of shape (batch, hidden_size). The weights and biases stack the rows of `r`, `z` and
    `n` in that order. `i2h`, `h2h` and the arguments are as for `RNNCell`, without `activation`.

        r = sigmoid(i2h_r + h2h_r)
        z = sigmoid(i2h_z + h2h_z)
        n = tanh(i2h_n + r * h2h_n)
        h = (1 - z) * n + z * h

    Examples:
        >>> cell = mx.gluon.rnn.GRUCell(4)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((2, 3)), cell.begin_state(batch_size=2))
        >>> output.shape, [state.shape for state in states]
        ((2, 4), [(2, 4)])
    """

    _kind = steps.GRU

    def _alias(self) -> str:
        return "gru"

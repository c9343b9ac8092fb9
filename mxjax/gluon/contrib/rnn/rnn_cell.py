"""Variational dropout, the projected LSTM cell, and unrolling as a loop."""

from typing import Any

from mxjax._core.recurrence import steps
from mxjax._core.recurrence.steps import Step
from mxjax._core.recurrence.unrolling import Unrolling, unwrapped
from mxjax.base import check
from mxjax.gluon.parameter import ParameterDict
from mxjax.gluon.rnn.base import RecurrentCell, StateInfo, namespace
from mxjax.gluon.rnn.gated import _GatedCell
from mxjax.gluon.rnn.rnn_cell import BidirectionalCell, ModifierCell

__all__ = ["VariationalDropoutCell", "LSTMPCell"]


def _drop_along(sequence: Any, rate: float, axis: int) -> Any:
    return namespace(sequence).Dropout(sequence, p=rate, axes=(axis,)) if rate else sequence


class VariationalDropoutCell(ModifierCell):
    """Dropout of the inputs, the first state and the outputs, with the same masks at every step.

    `unroll` draws new masks. When you take the steps yourself, call `reset` before each sequence.

    Args:
        base_cell: The cell to wrap. With `drop_states`, it must not be a `BidirectionalCell`.
        drop_inputs: The probability that an input feature is dropped, in training.
        drop_states: The same for the first state. An LSTM's memory is never dropped.
        drop_outputs: The same for the output.

    Examples:
        >>> cell = mx.gluon.contrib.rnn.VariationalDropoutCell(mx.gluon.rnn.LSTMCell(4), drop_inputs=0.2)
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 4), [(2, 4), (2, 4)])
    """

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        check(
            not (drop_states and isinstance(base_cell, BidirectionalCell)),
            "to drop states, put a VariationalDropoutCell on each direction, not on both",
        )
        super().__init__(base_cell)
        self.drop_inputs, self.drop_states, self.drop_outputs = drop_inputs, drop_states, drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def reset(self) -> None:
        super().reset()
        self.drop_inputs_mask = self.drop_states_mask = self.drop_outputs_mask = None

    def _dropped(self, F: Any, what: str, x: Any) -> Any:
        rate, mask = getattr(self, f"drop_{what}"), f"drop_{what}_mask"
        if rate and getattr(self, mask) is None:
            setattr(self, mask, F.Dropout(F.ones_like(x), p=rate))
        return x * getattr(self, mask) if rate else x

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        states = [*(self._dropped(F, "states", state) for state in states[:1]), *states[1:]]
        output, states = self.base_cell(self._dropped(F, "inputs", inputs), states)
        return self._dropped(F, "outputs", output), states

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        if self.drop_states:
            return super()._unroll(run, inputs, states)
        inputs = _drop_along(run.formed(inputs, True), self.drop_inputs, run.axis)
        with unwrapped(self.base_cell) as cell:
            outputs, states = run.delegate(cell, inputs, states, True)
        return run.formed(_drop_along(outputs, self.drop_outputs, run.axis), run.merge), states


class LSTMPCell(_GatedCell):
    """An `LSTMCell` whose output is projected: `r = h @ h2r_weight.T`.

    `r` is the output, and feeds the gates at the next step. The states are `[r, c]`.

    Args:
        hidden_size: The number of features in the memory `c`.
        projection_size: The number of features in `r`.
        i2h_weight_initializer: An initializer, or its name, for the weights on the input. None takes the one
            given to `initialize`.
        h2h_weight_initializer: The same for the weights on the hidden state.
        h2r_weight_initializer: The same for the projection.
        i2h_bias_initializer: The same for the bias that goes with the input.
        h2h_bias_initializer: The same for the bias that goes with the hidden state.
        input_size: The number of features in a step's input. 0 leaves it to the first call.

    Examples:
        >>> cell = mx.gluon.contrib.rnn.LSTMPCell(8, projection_size=4)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((2, 3)), cell.begin_state(batch_size=2))
        >>> output.shape, [state.shape for state in states]
        ((2, 4), [(2, 4), (2, 8)])
    """

    _kind = steps.LSTM

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        h2r_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._projection_size, self._input_size = hidden_size, projection_size, input_size
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        projection = (projection_size, hidden_size), h2r_weight_initializer
        self._add_maps(hidden_size, (input_size,), (projection_size,), inits, h2r_weight=projection)

    def _alias(self) -> str:
        return "lstmp"

    def __repr__(self) -> str:
        sizes = self.i2h_weight.shape[1] or None, self._rows, self._projection_size
        return f"{type(self).__name__}({' -> '.join(map(str, sizes))})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        sizes = self._projection_size, self._hidden_size
        return [{"shape": (batch_size, size), "__layout__": "NC"} for size in sizes]

    def _step_options(self) -> dict[str, Any]:
        return {"output_name": "hidden"}

    def hybrid_forward(  # type: ignore[override]
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        h2r_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Step:
        _, (hidden, memory) = super().hybrid_forward(
            F, inputs, states, i2h_weight, h2h_weight, i2h_bias, h2h_bias
        )
        name = f"t{self._counter}_out"
        output = F.FullyConnected(
            hidden, h2r_weight, num_hidden=self._projection_size, no_bias=True, name=name
        )
        return output, [output, memory]


def dynamic_unroll(
    cell: RecurrentCell,
    inputs: Any,
    begin_state: Any,
    drop_inputs: float = 0,
    drop_outputs: float = 0,
    layout: str = "TNC",
    valid_length: Any = None,
) -> Step:
    """Unroll as one `foreach` loop, whose graph suits any length. Dropout uses one mask for all steps.

    Args:
        cell: Takes each step.
        inputs: One array or symbol in `layout`.
        begin_state: The list of first states.
        drop_inputs: The rate of dropout on the inputs, in training.
        drop_outputs: The same on the outputs.
        layout: "TNC" (time, batch, features) or "NTC".
        valid_length: Each sequence's length, of shape (batch,). Later outputs are zero, and the states are
            those at its end.

    Returns:
        The outputs as one array in `layout`, and the list of last states.

    Examples:
        >>> from mxjax.gluon.contrib.rnn.rnn_cell import dynamic_unroll
        >>> cell = mx.gluon.rnn.GRUCell(4, input_size=3)
        >>> cell.initialize()
        >>> dynamic_unroll(cell, nd.ones((5, 2, 3)), cell.begin_state(batch_size=2))[0].shape
        (5, 2, 4)
    """
    run = Unrolling(namespace(inputs), None, layout, True, valid_length)
    F, inputs = run.F, run.formed(inputs, True)
    sequences = [_drop_along(F.swapaxes(inputs, 0, run.axis), drop_inputs, 0)]
    if valid_length is not None:
        ones = F.ones_like(F.slice_axis(F.reshape(sequences[0], (0, 0, -1)), axis=2, begin=0, end=1))
        sequences.append(F.SequenceMask(F.reshape(ones, (0, 0)), valid_length, True))

    def step(items: Any, states: Any) -> Step:
        output, new = cell(items[0], states)
        return output, new if valid_length is None else [
            F.where(items[1], *pair) for pair in zip(new, states)
        ]

    outputs, states = F.contrib.foreach(step, sequences, list(begin_state))
    return run.masked(F.swapaxes(_drop_along(outputs, drop_outputs, 0), 0, run.axis), True), states

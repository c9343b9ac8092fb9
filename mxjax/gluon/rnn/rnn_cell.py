"""The cells that are made of other cells. All of Gluon's cells are also found here."""

from collections.abc import Callable
from typing import Any

from mxjax import symbol as sym
from mxjax._core.recurrence.steps import Step, divide, step_stack, zone_out
from mxjax._core.recurrence.unrolling import Unrolling, unwrapped
from mxjax.base import check, numeric_types
from mxjax.gluon.parameter import ParameterDict
from mxjax.gluon.rnn.base import HybridRecurrentCell, RecurrentCell, StateInfo
from mxjax.gluon.rnn.gated import GRUCell, LSTMCell, RNNCell
from mxjax.gluon.utils import _indent

__all__ = [
    "RecurrentCell",
    "HybridRecurrentCell",
    "RNNCell",
    "LSTMCell",
    "GRUCell",
    "SequentialRNNCell",
    "HybridSequentialRNNCell",
    "DropoutCell",
    "ModifierCell",
    "ZoneoutCell",
    "ResidualCell",
    "BidirectionalCell",
]


class _Container(RecurrentCell):
    """A cell whose states are those of its children, in one list."""

    @property
    def _cells(self) -> list[Any]:
        return list(self._children.values())

    def _state_counts(self) -> list[int]:
        return [len(cell.state_info()) for cell in self._cells]

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return [info for cell in self._cells for info in cell.state_info(batch_size)]

    def begin_state(self, **kwargs: Any) -> list[Any]:  # type: ignore[override]
        """The first states of each child in turn."""
        self._check_unmodified()
        return [state for cell in self._cells for state in cell.begin_state(**kwargs)]


class _Stack(_Container):
    def add(self, cell: RecurrentCell) -> None:
        """Put a cell on top."""
        self.register_child(cell)

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, i: int) -> Any:
        return self._cells[i]

    def __repr__(self) -> str:
        lines = (f"({key}): {_indent(repr(cell), 2)}" for key, cell in self._children.items())
        return "{}(\n{}\n)".format(type(self).__name__, "\n".join(lines))

    def forward(self, inputs: Any, states: Any) -> Step:
        self._counter += 1
        return step_stack(self._cells, inputs, states, self._state_counts())

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.stack(self._cells, inputs, states, self._state_counts())


class SequentialRNNCell(_Stack):
    """A stack of cells, in which each takes the output of the one before.

    `add` takes one cell at a time. The states are those of all the cells, in one flat list.

    Examples:
        >>> cell = mx.gluon.rnn.SequentialRNNCell()
        >>> cell.add(mx.gluon.rnn.LSTMCell(4))
        >>> cell.add(mx.gluon.rnn.GRUCell(6))
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 6), [(2, 4), (2, 4), (2, 6)])
    """


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """A `SequentialRNNCell` that can be part of a `HybridBlock`.

    Examples:
        >>> cell = mx.gluon.rnn.HybridSequentialRNNCell()
        >>> cell.add(mx.gluon.rnn.GRUCell(4))
        >>> cell.add(mx.gluon.rnn.GRUCell(6))
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 6), [(2, 4), (2, 6)])
    """

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        return self.forward(inputs, states)


class BidirectionalCell(_Container, HybridRecurrentCell):
    """Unrolls one cell forwards and another backwards, and joins their outputs along the features.

    It needs the whole sequence, so only `unroll` works. The states are those of `l_cell`, then of `r_cell`.

    Args:
        l_cell: Reads from the first step to the last.
        r_cell: Reads from the last step to the first.
        output_prefix: Starts the names of the outputs in a graph.

    Examples:
        >>> cell = mx.gluon.rnn.BidirectionalCell(mx.gluon.rnn.GRUCell(4), mx.gluon.rnn.GRUCell(4))
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 8), [(2, 4), (2, 4)])
    """

    def __init__(self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __repr__(self) -> str:
        return "{}(forward={}, backward={})".format(type(self).__name__, *self._cells)

    def forward(self, inputs: Any, states: Any) -> Step:
        raise NotImplementedError("a BidirectionalCell needs the whole sequence: use unroll")

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        first = divide(states, self._state_counts())
        outputs, (ahead, back) = run.both_ways(self._cells, inputs, first, self._output_prefix)
        return outputs, [*ahead, *back]


class DropoutCell(HybridRecurrentCell):
    """Dropout between the cells of a stack. It has no states, and acts only in training.

    Args:
        rate: The probability that an element is dropped.
        axes: Axes along which one draw is shared.

    Examples:
        >>> output, states = mx.gluon.rnn.DropoutCell(0.5)(nd.ones((1, 2)), [])
        >>> output.asnumpy().tolist(), states
        ([[1.0, 1.0]], [])
    """

    def __init__(
        self,
        rate: float,
        axes: tuple[int, ...] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        check(isinstance(rate, numeric_types), f"rate must be a number, not {rate!r}")
        self._rate, self._axes = rate, axes

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return []

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        if self._rate > 0:
            inputs = F.Dropout(inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd")
        return inputs, states

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.at_once(self, inputs)


class ModifierCell(HybridRecurrentCell):
    """The base of cells that change the steps of `base_cell`, which must then be used through them alone.

    It has the base cell's parameters and states. Its `begin_state` gives symbols unless you pass
    `func=nd.zeros`; `unroll` makes the right kind by itself.

    Args:
        base_cell: The cell to wrap. No other modifier may wrap it already.

    Examples:
        >>> class Doubled(mx.gluon.rnn.ModifierCell):
        ...     def hybrid_forward(self, F, x, states):
        ...         output, states = self.base_cell(x, states)
        ...         return output * 2, states
        >>> cell = Doubled(mx.gluon.rnn.GRUCell(4))
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 4), [(2, 4)])
    """

    def __init__(self, base_cell: RecurrentCell) -> None:
        base_cell._check_unmodified()
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell
        base_cell._modified = True

    @property
    def params(self) -> ParameterDict:
        """The base cell's parameters."""
        return self.base_cell.params

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return self.base_cell.state_info(batch_size)

    def begin_state(self, func: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:  # type: ignore[override]
        """The base cell's first states. As in MXNet, they are symbols unless `func` says otherwise."""
        self._check_unmodified()
        with unwrapped(self.base_cell) as cell:
            return cell.begin_state(func=func, **kwargs)


class ZoneoutCell(ModifierCell):
    """In training, keeps random elements of the previous output and states in place of the new ones.

    In prediction it gives the base cell's values. If you take the steps yourself, call `reset` before each
    sequence.

    Args:
        base_cell: The cell to wrap, which must not be a `BidirectionalCell`.
        zoneout_outputs: The probability that an element of the output keeps its previous value.
        zoneout_states: The same for the states.

    Examples:
        >>> cell = mx.gluon.rnn.ZoneoutCell(mx.gluon.rnn.GRUCell(4), zoneout_states=0.1)
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 4), [(2, 4)])
    """

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        check(
            not isinstance(base_cell, BidirectionalCell), "put a ZoneoutCell on each direction, not on both"
        )
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell})"

    def reset(self) -> None:
        super().reset()
        self._prev_output = None

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        new, rates = self.base_cell(inputs, states), (self.zoneout_outputs, self.zoneout_states)
        self._prev_output, states = zone_out(F, new, self._prev_output, states, *rates)
        return self._prev_output, states


class ResidualCell(ModifierCell):
    """Adds the input to the base cell's output.

    Args:
        base_cell: A cell whose output has the shape of its input.

    Examples:
        >>> cell = mx.gluon.rnn.ResidualCell(mx.gluon.rnn.GRUCell(3))
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 3), [(2, 3)])
    """

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.residual(self.base_cell, inputs, states)

"""The symbolic cells that are made of other cells."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from mxjax import symbol as sym
from mxjax._core.recurrence.steps import Step, divide, step_stack, zone_out
from mxjax._core.recurrence.unrolling import Unrolling, plus_residual, unwrapped
from mxjax.base import check, numeric_types
from mxjax.ndarray import NDArray
from mxjax.rnn.base import BaseRNNCell, RNNParams, StateInfo, Weights
from mxjax.symbol import Symbol

__all__ = [
    "SequentialRNNCell",
    "BidirectionalCell",
    "DropoutCell",
    "ModifierCell",
    "ZoneoutCell",
    "ResidualCell",
]


class _Container(BaseRNNCell):
    """A cell whose states and weights are those of its `_cells`."""

    def __init__(self, params: RNNParams | None = None) -> None:
        self._cells: list[BaseRNNCell] = []
        super().__init__("", params)

    def _adopt(self, cell: BaseRNNCell) -> None:
        check(
            self._own_params or cell._own_params, "give params to the container or to its cells, not to both"
        )
        self._cells.append(cell)
        self.params._params |= cell.params._params

    def _state_counts(self) -> list[int]:
        return [len(cell.state_info) for cell in self._cells]

    def reset(self) -> None:
        super().reset()
        for cell in self._cells:
            cell.reset()

    @property
    def state_info(self) -> StateInfo:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, **kwargs: Any) -> list[Any]:  # type: ignore[override]
        """The first states of each cell in turn."""
        self._check_unmodified()
        return [state for cell in self._cells for state in cell.begin_state(**kwargs)]

    def unpack_weights(self, args: Weights) -> dict[str, NDArray]:
        return reduce(lambda weights, cell: cell.unpack_weights(weights), self._cells, dict(args))

    def pack_weights(self, args: Weights) -> dict[str, NDArray]:
        return reduce(lambda weights, cell: cell.pack_weights(weights), self._cells, dict(args))


class SequentialRNNCell(_Container):
    """Cells that each take the output of the one before."""

    def add(self, cell: BaseRNNCell) -> None:
        """Put a cell on top."""
        self._adopt(cell)

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        self._counter += 1
        return step_stack(self._cells, inputs, states, self._state_counts())

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.stack(self._cells, inputs, states, self._state_counts())


class BidirectionalCell(_Container):
    """Unrolls `l_cell` forwards and `r_cell` backwards. The last states come as one list for each."""

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__(params)
        self._output_prefix = output_prefix
        self._adopt(l_cell)
        self._adopt(r_cell)

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.both_ways(self._cells, inputs, divide(states, self._state_counts()), self._output_prefix)


class DropoutCell(BaseRNNCell):
    """Dropout between the cells of a stack."""

    def __init__(self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None) -> None:
        super().__init__(prefix, params)
        check(isinstance(dropout, numeric_types), f"dropout must be a number, not {dropout!r}")
        self.dropout = dropout

    @property
    def state_info(self) -> StateInfo:
        return []

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        return sym.Dropout(inputs, p=self.dropout) if self.dropout > 0 else inputs, states

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.at_once(self, inputs)


class ModifierCell(_Container):
    """The base of cells that change the steps of `base_cell`, which must then be used through them alone."""

    def __init__(self, base_cell: BaseRNNCell) -> None:
        super().__init__()
        self._cells, self._params, self.base_cell = [base_cell], base_cell.params, base_cell
        base_cell._modified = True

    def begin_state(self, init_sym: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:  # type: ignore[override]
        """The base cell's first states, made by `func` if it is given, or else by `init_sym`."""
        with unwrapped(self.base_cell):
            return super().begin_state(**{"func": init_sym, **kwargs})


class ZoneoutCell(ModifierCell):
    """In training, keeps items of the previous output and states at these rates, in place of the new ones."""

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        check(
            type(base_cell).__call__ is not BaseRNNCell.__call__,
            f"zoneout needs single steps, which a {type(base_cell).__name__} cannot take",
        )
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def reset(self) -> None:
        super().reset()
        self.prev_output: Any = None

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        new, rates = self.base_cell(inputs, states), (self.zoneout_outputs, self.zoneout_states)
        self.prev_output, states = zone_out(sym, new, self.prev_output, states, *rates)
        return self.prev_output, states


class ResidualCell(ModifierCell):
    """Adds the input to the base cell's output."""

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        output, states = self.base_cell(inputs, states)
        return plus_residual(sym, output, inputs), states

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.residual(self.base_cell, inputs, states)

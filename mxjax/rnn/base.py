"""What all symbolic cells can do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.recurrence.steps import Step, activate
from mxjax._core.recurrence.unrolling import Unrolling
from mxjax.base import check
from mxjax.ndarray import NDArray
from mxjax.symbol import Symbol

__all__ = ["RNNParams", "BaseRNNCell"]

StateInfo = list[dict[str, Any]]
Weights = Mapping[str, NDArray]


class RNNParams:
    """The variables of a cell. Cells that are given the same `RNNParams` share their weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """The variable of this name after the prefix, made with `kwargs` on first use."""
        name = self._prefix + name
        if name not in self._params:
            self._params[name] = sym.var(name, **kwargs)
        return self._params[name]


class BaseRNNCell:
    """Builds the graph of one step: `output, states = cell(inputs, states)`."""

    _num_hidden: int

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._own_params, self._modified = prefix, params is None, False
        self._params = params or RNNParams(prefix)
        self.reset()

    def reset(self) -> None:
        """Get ready to build another graph."""
        self._init_counter = self._counter = -1

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        """The output and the new states for one step of inputs, of shape (batch, ...)."""
        raise NotImplementedError(f"{type(self).__name__} cannot take single steps: use unroll")

    @property
    def params(self) -> RNNParams:
        """Its variables."""
        return self._params

    @property
    def state_info(self) -> StateInfo:
        """The shape and layout of each state, with 0 for the batch."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    @property
    def state_shape(self) -> list[tuple[int, ...]]:
        """The shape of each state."""
        return [info["shape"] for info in self.state_info]

    @property
    def _gate_names(self) -> Sequence[str]:
        return ()

    def _check_unmodified(self) -> None:
        check(
            not self._modified, f"a modifier wraps the cell {self._prefix!r}: use the modifier in its place"
        )

    def begin_state(self, func: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:
        """The first states, each made by `func` from `kwargs` and its `state_info`."""
        self._check_unmodified()
        states = []
        for info in self.state_info:
            self._init_counter += 1
            states.append(
                func(name=f"{self._prefix}begin_state_{self._init_counter}", **kwargs | (info or {}))
            )
        return states

    def _groups(self) -> Iterator[tuple[str, list[str]]]:
        """The name of each packed array, and those of its gates."""
        for which in ("i2h", "h2h") if self._gate_names else ():
            for part in ("weight", "bias"):
                start = self._prefix + which
                yield f"{start}_{part}", [f"{start}{gate}_{part}" for gate in self._gate_names]

    def unpack_weights(self, args: Weights) -> dict[str, NDArray]:
        """A copy of `args` with one array for each gate, a form that fused and unfused cells share."""
        result = dict(args)
        for packed, gates in self._groups():
            whole, rows = result.pop(packed), self._num_hidden
            result |= {gate: whole[i * rows : (i + 1) * rows].copy() for i, gate in enumerate(gates)}
        return result

    def pack_weights(self, args: Weights) -> dict[str, NDArray]:
        """The inverse of `unpack_weights`."""
        result = dict(args)
        for packed, gates in self._groups():
            result[packed] = nd.concat(*map(result.pop, gates), dim=0)
        return result

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Step:
        """Build `length` steps over a symbol in `layout`, or a list of steps. Gives outputs and last states.

        The outputs are one symbol if `merge_outputs`, a list if it is False, and either if it is None.
        """
        self.reset()
        run = Unrolling(sym, length, layout, merge_outputs)
        return self._unroll(run, inputs, self.begin_state() if begin_state is None else begin_state)

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.step_by_step(self, inputs, states)

    def _get_activation(self, inputs: Symbol, activation: Any, **kwargs: Any) -> Symbol:
        return activate(sym, inputs, activation, **kwargs)

"""What all of Gluon's cells can do."""

from collections.abc import Callable
from typing import Any

from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.frontend.modes import in_mode, namespace_in_mode
from mxjax._core.recurrence.steps import Step, activate
from mxjax._core.recurrence.unrolling import Unrolling
from mxjax.base import check
from mxjax.gluon.block import Block, HybridBlock
from mxjax.gluon.parameter import ParameterDict
from mxjax.util import is_np_shape

__all__ = ["RecurrentCell", "HybridRecurrentCell"]

StateInfo = list[dict[str, Any]]


def is_tensor(sequence: Any) -> bool:
    """Whether it is one array or symbol."""
    return isinstance(sequence, nd.NDArray | sym.Symbol)


def _is_symbolic(sequence: Any) -> bool:
    return isinstance(sequence if is_tensor(sequence) else sequence[0], sym.Symbol)


def namespace(sequence: Any) -> Any:
    """`nd` or `sym`, whichever works on the sequence."""
    check(sequence is not None, "unroll needs inputs")
    return namespace_in_mode(sym if _is_symbolic(sequence) else nd)


def zero_states(block: Any, inputs: Any, layout: str) -> list[Any]:
    """A cell's or a layer's first states, to suit a sequence."""
    if _is_symbolic(inputs):
        return block.begin_state(batch_size=-1 if is_np_shape() else 0, func=sym.zeros)
    first, axis = (inputs, layout.index("N")) if is_tensor(inputs) else (inputs[0], 0)
    return block.begin_state(batch_size=first.shape[axis], func=nd.zeros, ctx=first.ctx, dtype=first.dtype)


class RecurrentCell(Block):
    """A block that takes one step: `output, states = cell(inputs, states)`.

    `inputs` is (batch, features), and `states` is a list of arrays, at first from `begin_state`. `unroll`
    runs a whole sequence. A subclass defines `state_info` and `forward`. The layers `RNN`, `LSTM` and `GRU`
    run a sequence as one operator, and suit long ones better.

    Examples:
        >>> class RunningSum(mx.gluon.rnn.RecurrentCell):
        ...     def state_info(self, batch_size=0):
        ...         return [{"shape": (batch_size, 1)}]
        ...     def forward(self, x, states):
        ...         return x + states[0], [x + states[0]]
        >>> RunningSum().unroll(3, nd.ones((1, 3, 1)), merge_outputs=True)[0].asnumpy().tolist()
        [[[1.0], [2.0], [3.0]]]
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._modified = False
        self.reset()

    def reset(self) -> None:
        """Get ready for a new sequence."""
        self._init_counter = self._counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """The shape and layout of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    def _check_unmodified(self) -> None:
        check(not self._modified, f"a modifier wraps {self.name}: use the modifier in its place")

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """Make the list of states with which a sequence starts.

        Args:
            batch_size: The number of sequences. It may stay 0 for symbols.
            func: Makes one state from a `name` and its `state_info`, as `nd.zeros` and `sym.zeros` do.
            **kwargs: Passed to `func`, such as `ctx` or `dtype`.
        """
        self._check_unmodified()
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            states.append(
                func(name=f"{self._prefix}begin_state_{self._init_counter}", **(info or {}) | kwargs)
            )
        return in_mode(states)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Step:
        """Run the cell over a sequence.

        Args:
            length: The number of steps.
            inputs: One array or symbol in `layout`, or a list with a (batch, ...) one for each step.
            begin_state: The first states, by default zeros.
            layout: "NTC" (batch, time, features) or "TNC". The fused layers default to the other one.
            merge_outputs: True gives one array in `layout`, False a list of steps, and None either.
            valid_length: Each sequence's length, of shape (batch,). Later outputs are zero, and the states
                are those at its end.

        Returns:
            The outputs, and the list of last states.
        """
        self.reset()
        run = Unrolling(namespace(inputs), length, layout, merge_outputs, valid_length)
        inputs = run.formed(inputs, None)
        return self._unroll(
            run, inputs, zero_states(self, inputs, layout) if begin_state is None else begin_state
        )

    def _unroll(self, run: Unrolling, inputs: Any, states: Any) -> Step:
        return run.step_by_step(self, inputs, states)

    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        return activate(F, inputs, activation, **kwargs)

    def forward(self, inputs: Any, states: Any) -> Any:
        """The output and the new states for one step of inputs, of shape (batch, ...)."""
        self._counter += 1
        return super().forward(inputs, states)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that defines `hybrid_forward(F, inputs, states)`.

    As in any `HybridBlock`, its parameters arrive as keyword arguments. `hybridize` compiles one step.

    Examples:
        >>> class RunningSum(mx.gluon.rnn.HybridRecurrentCell):
        ...     def state_info(self, batch_size=0):
        ...         return [{"shape": (batch_size, 1)}]
        ...     def hybrid_forward(self, F, x, states):
        ...         return x + states[0], [x + states[0]]
        >>> RunningSum().unroll(3, nd.ones((1, 3, 1)), merge_outputs=True)[0].asnumpy().tolist()
        [[[1.0], [2.0], [3.0]]]
    """

"""`Updater`: an optimizer together with its state for each weight."""

from typing import Any

from mxjax._core.errors import MXNetError
from mxjax._core.formats.files import PathLike, path_text, reading, write_bytes
from mxjax._core.frontend.modes import as_classic
from mxjax.base import BadTypeError, BadValueError
from mxjax.context import Context
from mxjax.ndarray import NDArray
from mxjax.optimizer import states as state_format
from mxjax.optimizer.base import Index, Optimizer
from mxjax.optimizer.compiled import inherits
from mxjax.util import is_np_array

__all__ = ["Updater", "get_updater"]


class Updater:
    """An optimizer together with its state for each weight.

    `updater(index, grad, weight)` updates the weight in place. The gradient comes first, unlike in
    `Optimizer.update`. `index` is any number or name that stands for the weight, and keys its entry in
    `states`. With a list of each, a built-in optimizer updates all the dense weights in one compiled program.

    Args:
        optimizer: The `Optimizer` that makes the states and takes the steps.

    Examples:
        >>> update = mx.optimizer.Updater(mx.optimizer.SGD(learning_rate=0.5, momentum=0.9))
        >>> weight = nd.array([1, 1])
        >>> update("w", nd.array([1, -2]), weight)
        >>> weight.asnumpy().tolist(), update.states["w"].asnumpy().tolist()
        ([0.5, 2.0], [-0.5, 1.0])
    """

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Index, Any] = {}
        self.states_synced: dict[Index, bool] = {}
        self.aggregate_updates = optimizer.aggregate_num > 0

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        indices, grads, weights = (
            (index, grad, weight) if isinstance(index, list | tuple) else ([index], [grad], [weight])
        )
        if not len(indices) == len(grads) == len(weights):
            raise BadValueError(
                f"got {len(indices)} indices, {len(grads)} gradients and {len(weights)} weights"
            )
        if not indices:
            return
        optimizer, has_numpy = self.optimizer, False
        for array in (*grads, *weights):
            if not isinstance(array, NDArray):
                raise BadTypeError(f"weights and gradients must be NDArrays, not {type(array).__name__}")
            has_numpy = has_numpy or array._is_numpy
        if has_numpy:
            if not (getattr(optimizer, "allow_np_array", False) or is_np_array()):
                raise BadValueError("to update mx.np arrays, call npx.set_np() before making the optimizer")
            grads, weights = as_classic((list(grads), list(weights)))  # an optimizer is written for NDArrays
        optimizer._set_current_context(weights[0].context.device_id)
        states = [self._state(*pair) for pair in zip(indices, weights)]
        if inherits(optimizer, "update_multi_precision"):
            optimizer.update_multi_precision(indices, weights, grads, states)
        elif self.aggregate_updates:  # a user's optimizer that asks for short lists of one dtype
            for dtype in dict.fromkeys(x.dtype for x in weights):
                members = [m for m in zip(indices, weights, grads, states) if m[1].dtype == dtype]
                for start in range(0, len(members), optimizer.aggregate_num):
                    chunk = members[start : start + optimizer.aggregate_num]
                    optimizer.update_multi_precision(*map(list, zip(*chunk)))
        else:
            for member in zip(indices, weights, grads, states):
                optimizer.update_multi_precision(*member)

    def _state(self, index: Index, weight: NDArray) -> Any:
        if index not in self.states:
            self.states[index] = self.optimizer.create_state_multi_precision(index, weight)
        elif not self.states_synced.get(index):
            self.states[index] = self.sync_state_context(self.states[index], weight.context)
        self.states_synced[index] = True
        return self.states[index]

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """A state with all its arrays in `context`."""
        if type(state) in (tuple, list):
            return type(state)(self.sync_state_context(part, context) for part in state)
        return state.as_in_context(context) if isinstance(state, NDArray) else state

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states as bytes, with the optimizer's settings, counts and schedule if `dump_optimizer`."""
        return state_format.to_bytes(self.states, self.optimizer if dump_optimizer else None)

    def set_states(self, states: bytes) -> None:
        """Take the states, and the optimizer if it is there, from what mxjax or MXNet saved."""
        self.states, self.optimizer = state_format.from_bytes(states, self.optimizer)
        self.states_synced = dict.fromkeys(self.states, False)
        self.aggregate_updates = self.optimizer.aggregate_num > 0


def get_updater(optimizer: Optimizer) -> Updater:
    """A new `Updater` for an optimizer.

    Args:
        optimizer: An instance, such as `create` gives.

    Examples:
        >>> update = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=0.5))
        >>> weight = nd.array([1, 1])
        >>> update(0, nd.array([1, -2]), weight)
        >>> print(weight.asnumpy().round(3))
        [0.5 2. ]
    """
    return Updater(optimizer)


def save_states(updater: Updater, fname: PathLike, dump_optimizer: bool = False) -> None:
    """Write an updater's states to a file. A failure leaves an earlier file whole."""
    write_bytes(fname, updater.get_states(dump_optimizer))


def load_states(updater: Updater, fname: PathLike) -> None:
    """Give an updater the states in a file."""
    with reading(fname) as stream:
        data = stream.read()
    try:
        updater.set_states(data)
    except MXNetError as error:
        raise MXNetError(f"{path_text(fname)}: {error}") from error

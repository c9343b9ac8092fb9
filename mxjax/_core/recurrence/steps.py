"""One time step of each kind of cell.

`F` is `nd` or `sym`, and `name` starts the names of the nodes. `i2h` and `h2h` are the input and the hidden
state after their linear maps, with the gates side by side along `axis`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mxjax._core.packed_rnn import GATES
from mxjax.base import check

Step = tuple[Any, list[Any]]
"""The output, and the new states."""


def activate(F: Any, x: Any, activation: Any, name: str | None = None) -> Any:
    """Apply an `Activation` type, a block, or a function that takes `name`."""
    if isinstance(activation, str):
        return F.Activation(x, act_type=activation, name=name)
    return activation(x) if hasattr(activation, "collect_params") else activation(x, name=name)


def _is_symbol(x: Any) -> bool:
    """In NumPy mode a symbol's `+` and `*` broadcast, and so hide a state's batch size from inference."""
    return hasattr(x, "list_outputs")


def _plain(F: Any, name: str, i2h: Any, h2h: Any, states: Any, activation: Any, axis: int = 1) -> Step:
    output = activate(F, F.elemwise_add(i2h, h2h, name=name + "plus0"), activation, name + "out")
    return output, [output]


def _gru(F: Any, name: str, i2h: Any, h2h: Any, states: Any, activation: Any, axis: int = 1) -> Step:
    given = F.split(i2h, num_outputs=3, axis=axis, name=name + "i2h_slice")
    recalled = F.split(h2h, num_outputs=3, axis=axis, name=name + "h2h_slice")
    plus = F._internal._plus if _is_symbol(i2h) else operator.add
    reset = activate(F, plus(given[0], recalled[0]), "sigmoid", name + "r_act")
    keep = activate(F, given[1] + recalled[1], "sigmoid", name + "z_act")
    new = activate(F, given[2] + reset * recalled[2], activation, name + "h_act")
    output = F.elemwise_add((1 - keep) * new, keep * states[0], name=name + "out")
    return output, [output]


def _lstm(
    F: Any,
    name: str,
    i2h: Any,
    h2h: Any,
    states: Any,
    activation: Any,
    axis: int = 1,
    gate: Any = "sigmoid",
    output_name: str = "out",
) -> Step:
    gates = F.split(
        F.elemwise_add(i2h, h2h, name=name + "plus0"), num_outputs=4, axis=axis, name=name + "slice"
    )
    admit, forget, new, emit = (
        activate(F, x, activation if letter == "c" else gate, name + letter)
        for letter, x in zip("ifco", gates)
    )
    times = F._internal._mul if _is_symbol(i2h) else operator.mul
    memory = F.elemwise_add(times(forget, states[1]), admit * new, name=name + "state")
    output = F.elemwise_mul(emit, activate(F, memory, activation), name=name + output_name)
    return output, [output, memory]


class Kind(NamedTuple):
    """A kind of cell: its gates' suffixes in stored order, its count of states, and its step."""

    gates: Sequence[str]
    states: int
    step: Callable[..., Step]


PLAIN = Kind(GATES["rnn_tanh"], 1, _plain)
GRU = Kind(GATES["gru"], 1, _gru)
LSTM = Kind(GATES["lstm"], 2, _lstm)
MODES = {"rnn_relu": PLAIN, "rnn_tanh": PLAIN, "gru": GRU, "lstm": LSTM}
"""The kinds by the `RNN` operator's names for them."""


def same_padding(kernel: Sequence[int], dilate: Sequence[int]) -> tuple[int, ...]:
    """The padding with which a convolution of the hidden state keeps its size."""
    check(all(size % 2 for size in kernel), f"h2h_kernel must have odd sizes, not {kernel}")
    return tuple(step * (size - 1) // 2 for size, step in zip(kernel, dilate))


def convolved_shape(shape: Sequence[int], layout: str, channels: int, options: Any) -> tuple[int, ...]:
    """A sample's shape after a `Convolution` with these options, if it has `channels` filters."""
    check(len(shape) == len(layout) - 1, f"a sample in layout {layout} cannot have the shape {shape}")
    axis = layout.index("C") - 1
    geometry = (options[key] for key in ("kernel", "stride", "pad", "dilate"))
    sizes = [
        (size + 2 * pad - dilate * (kernel - 1) - 1) // stride + 1
        for size, kernel, stride, pad, dilate in zip((*shape[:axis], *shape[axis + 1 :]), *geometry)
    ]
    return (*sizes[:axis], channels, *sizes[axis:])


def zone_out(F: Any, new: Step, output: Any, states: Any, output_rate: float, state_rate: float) -> Step:
    """The step `new`, in which training keeps elements of the last `output` and `states` at these rates."""

    def mixed(after: Any, before: Any, rate: float) -> Any:
        if not rate:
            return after
        chosen = F.Dropout(F.ones_like(after), p=rate)
        return F.where(chosen, after, F.zeros_like(after) if before is None else before)

    return mixed(new[0], output, output_rate), [mixed(*pair, state_rate) for pair in zip(new[1], states)]


def step_stack(cells: Any, inputs: Any, states: Any, counts: Sequence[int]) -> Step:
    """One step through cells that feed each other, and have `counts` states each."""
    after: list[Any] = []
    for cell, own in zip(cells, divide(states, counts)):
        inputs, new = cell(inputs, own)
        after += new
    return inputs, after


def divide(states: Sequence[Any], counts: Sequence[int]) -> list[list[Any]]:
    """Cut the states of several cells into a list for each."""
    check(len(states) == sum(counts), f"the cells have {sum(counts)} states, but got {len(states)}")
    rest = iter(states)
    return [[next(rest) for _ in range(count)] for count in counts]

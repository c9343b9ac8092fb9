"""Running cells over time. A sequence is a list of steps, or one tensor with an axis for time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mxjax._core.recurrence.steps import Step, divide
from mxjax.base import check


@contextmanager
def unwrapped(cell: Any) -> Iterator[Any]:
    """Let a modifier use its base cell, which refuses everyone else."""
    cell._modified = False
    try:
        yield cell
    finally:
        cell._modified = True


@dataclass(frozen=True)
class Unrolling:
    """The arguments of one call of `unroll`. If `merge` is None, the result is in the handier form."""

    F: Any
    """`nd` or `sym`, whichever works on the inputs."""
    length: int | None
    layout: str
    merge: bool | None
    valid_length: Any = None

    @property
    def axis(self) -> int:
        """The axis of time."""
        check("T" in self.layout, f"layout must have a T for time, but is {self.layout!r}")
        return self.layout.index("T")

    @property
    def symbolic(self) -> bool:
        return hasattr(self.F, "Symbol")

    def is_tensor(self, sequence: Any) -> bool:
        return isinstance(sequence, self.F.Symbol if self.symbolic else self.F.NDArray)

    def formed(self, sequence: Any, merge: bool | None) -> Any:
        """The sequence as one tensor, as a list, or for None as it is."""
        check(sequence is not None, "unroll needs inputs")
        if not self.is_tensor(sequence):
            self._check_length(len(sequence))
            return self.F.stack(*sequence, axis=self.axis) if merge else list(sequence)
        if merge is not False:
            return sequence
        if self.symbolic:
            check(
                len(sequence.list_outputs()) == 1, "unroll takes a list of symbols or one symbol, not a group"
            )
        else:
            self._check_length(sequence.shape[self.axis])
        length = self.length or sequence.shape[self.axis]
        steps = self.F.split(sequence, axis=self.axis, num_outputs=length, squeeze_axis=True)
        return [steps] if length == 1 else list(steps)

    def _check_length(self, steps: int) -> None:
        check(self.length in (None, steps), f"cannot unroll {self.length} steps over inputs of {steps}")

    def masked(self, sequence: Any, merge: bool | None) -> Any:
        """`formed`, with zeros past the valid lengths."""
        if self.valid_length is not None:
            whole = self.formed(sequence, True)
            sequence = self.F.SequenceMask(whole, self.valid_length, True, axis=self.axis)
        return self.formed(sequence, merge)

    def _reversed(self, sequence: Any) -> Any:
        F = self.F
        if self.valid_length is None:
            return F.reverse(sequence, axis=self.axis) if self.is_tensor(sequence) else sequence[::-1]
        whole = F.swapaxes(self.formed(sequence, True), 0, self.axis)
        return F.swapaxes(F.SequenceReverse(whole, self.valid_length, True), 0, self.axis)

    def delegate(self, cell: Any, inputs: Any, states: Any, merge: bool | None) -> Step:
        """Call another cell's `unroll`. Those of `mx.rnn` have no `valid_length`."""
        lengths = {} if self.valid_length is None else {"valid_length": self.valid_length}
        return cell.unroll(
            self.length, inputs=inputs, begin_state=states, layout=self.layout, merge_outputs=merge, **lengths
        )

    def step_by_step(self, cell: Any, inputs: Any, states: Any) -> Step:
        """Call the cell once for each step."""
        outputs, history = [], []
        for step in self.formed(inputs, False):
            output, states = cell(step, states)
            outputs.append(output)
            history.append(states)
        if self.valid_length is not None:
            F = self.F
            states = [F.SequenceLast(F.stack(*each), self.valid_length, True) for each in zip(*history)]
        return self.masked(outputs, self.merge), states

    def stack(self, cells: Sequence[Any], inputs: Any, states: Any, counts: Sequence[int]) -> Step:
        """Unroll each cell over the outputs of the one before."""
        last: list[Any] = []
        for i, (cell, own) in enumerate(zip(cells, divide(states, counts)), 1):
            inputs, new = self.delegate(cell, inputs, own, self.merge if i == len(cells) else None)
            last += new
        return inputs, last

    def residual(self, cell: Any, inputs: Any, states: Any) -> Step:
        """Unroll a modifier's base cell, and add the inputs to its outputs."""
        with unwrapped(cell):
            outputs, states = self.delegate(cell, inputs, states, self.merge)
        shortcuts = self.masked(inputs, self.is_tensor(outputs))
        if self.is_tensor(outputs):
            return plus_residual(self.F, outputs, shortcuts), states
        return [plus_residual(self.F, *pair) for pair in zip(outputs, shortcuts)], states

    def both_ways(self, cells: Sequence[Any], inputs: Any, states: Sequence[Any], prefix: str) -> Step:
        """Unroll one cell forwards and one backwards, and join their outputs. States are a list for each."""
        steps = self.formed(inputs, False)
        ahead, ahead_states = self.delegate(cells[0], steps, states[0], self.merge)
        back, back_states = self.delegate(cells[1], self._reversed(steps), states[1], self.merge)
        merge = self.is_tensor(ahead) and self.is_tensor(back) if self.merge is None else self.merge
        F, pair = self.F, (self.formed(ahead, merge), self.formed(self._reversed(back), merge))
        if merge:
            outputs = F.concat(*pair, dim=2, name=f"{prefix}out")
        else:
            outputs = [F.concat(*step, dim=1, name=f"{prefix}t{i}") for i, step in enumerate(zip(*pair))]
        return outputs, [ahead_states, back_states]

    def at_once(self, cell: Any, inputs: Any) -> Step:
        """Apply a cell that has no state to the whole tensor, or else to each step."""
        inputs = self.formed(inputs, self.merge)
        return cell(inputs, []) if self.is_tensor(inputs) else ([cell(step, [])[0] for step in inputs], [])


def plus_residual(F: Any, output: Any, inputs: Any) -> Any:
    """The sum, named after the output if that is a symbol."""
    name = f"{output.name}_plus_residual" if hasattr(output, "name") else None
    return F.elemwise_add(output, inputs, name=name)

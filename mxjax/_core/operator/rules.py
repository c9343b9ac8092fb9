"""The vocabulary of shape and dtype rules, which state what is known before an operator can run.

A rule is `rule(inputs, outputs, settings)`. It reads and assigns the slots of one node. A slot
holds None while nothing is known, and a shape holds `UNKNOWN` for each open axis. Assigning merges
with what the slot has, and raises on a contradiction, so rules work forwards and backwards.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError
from mxjax._core.operator.attributes import Settings

UNKNOWN = -1
INDICES = ("indices", "index")


class Slots:
    """The shapes, or the dtype names, of a node's inputs or outputs, by position or by name.

    A name that the node lacks (`bias` under `no_bias`) reads as None and ignores assignment.
    """

    def __init__(self, names: Sequence[str], values: Sequence[Any]) -> None:
        self.names, self.values = names, list(values)

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __getitem__(self, slot: int | str) -> Any:
        position = slot if type(slot) is int else self._position(slot)
        return None if position is None else self.values[position]

    def __setitem__(self, slot: int | str, value: Any) -> None:
        position = self._position(slot)
        if position is not None:
            self.values[position] = merge(self.values[position], value, self.names[position])

    def name(self, slot: int | str) -> str:
        return self.names[slot] if isinstance(slot, int) else slot

    def suggest(self, slot: int | str, value: Any) -> None:
        """Fill a slot of which nothing is known, and leave any other alone."""
        if self[slot] is None:
            self[slot] = value

    def _position(self, slot: int | str) -> int | None:
        if isinstance(slot, int):
            return slot
        return self.names.index(slot) if slot in self.names else None


Rule = Callable[[Slots, Slots, Settings], None]


def merge(known: Any, needed: Any, name: str) -> Any:
    """Combine two partial shapes, or two dtype names, of the array called `name`."""
    if known is None or needed is None or known == needed:
        return needed if known is None else known
    if isinstance(known, str):
        raise MXNetError(f"{name} has dtype {known}, but {needed} is needed; MXNet does not promote dtypes")
    if len(known) != len(needed) or any(a != b and UNKNOWN not in (a, b) for a, b in zip(known, needed)):
        raise MXNetError(f"{name} has shape {describe(known)}, but {describe(needed)} is needed")
    return tuple(b if a == UNKNOWN else a for a, b in zip(known, needed))


def describe(shape: Shape | None) -> str:
    """A shape for a message, with `?` for what is unknown."""
    return "?" if shape is None else str(tuple(shape)).replace(str(UNKNOWN), "?")


def is_complete(shape: Shape | None) -> bool:
    return shape is not None and UNKNOWN not in shape


def with_axis(shape: Shape | None, axis: int, length: int) -> Shape | None:
    """`shape` with one axis replaced, or None if `shape` is."""
    if shape is None:
        return None
    lengths = list(shape)
    lengths[axis] = length
    return tuple(lengths)


def tie(*slots: tuple[Slots, int | str]) -> None:
    """Give several slots one value."""
    value = None
    for source, position in slots:
        if (own := source[position]) is not None and own != value:
            value = own if value is None else merge(own, value, source.name(position))
    for source, position in slots if value is not None else ():
        if source[position] != value:
            source[position] = value


def all_same(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    """Every input and output is alike."""
    tie(*((slots, i) for slots in (inputs, outputs) for i in range(len(slots))))


def like_first(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    """The first output is like the first input."""
    tie((inputs, 0), (outputs, 0))


def usual_dtypes(free: Sequence[str] = INDICES, output: str | None = None) -> Rule:
    """The dtype rule of most operators: inputs and outputs share one dtype.

    The inputs named in `free` (indices, lengths) have their own. The outputs' dtype is `output` if
    given, or else the `dtype` attribute where the operator has one that is set.
    """

    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        tied = [(inputs, i) for i, name in enumerate(inputs.names) if name not in free]
        results = [(outputs, i) for i in range(len(outputs))]
        if chosen := output or settings.get("dtype"):
            for _, i in results:
                outputs[i] = chosen
            tie(*tied)
        else:
            tie(*tied, *results)

    return rule

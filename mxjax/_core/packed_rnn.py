"""The names and shapes of the arrays in the `RNN` operator's flat parameter vector, gate by gate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mxjax.base import check

GATES: dict[str, Sequence[str]] = {
    "rnn_relu": ("",),
    "rnn_tanh": ("",),
    "gru": ["_r", "_z", "_o"],
    "lstm": ["_i", "_f", "_c", "_o"],
}
"""Each mode's gates, as the suffixes of their names, in stored order."""

Pieces = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class PackedRNN:
    """The vector of one stack of layers. Its pieces have names such as `l0_i2h_f_bias`, after `prefix`."""

    num_hidden: int
    num_layers: int
    mode: str
    bidirectional: bool
    prefix: str = ""

    def __post_init__(self) -> None:
        check(self.mode in GATES, f"mode must be one of {list(GATES)}, not {self.mode!r}")

    def pieces(self, input_size: int) -> Pieces:
        """In the order of the vector: every matrix, and then every bias."""
        size, sides = self.num_hidden, "lr" if self.bidirectional else "l"
        return {
            f"{self.prefix}{side}{layer}_{which}{gate}_{part}": (size, width) if part == "weight" else (size,)
            for part in ("weight", "bias")
            for layer in range(self.num_layers)
            for side in sides
            for which, width in (("i2h", len(sides) * size if layer else input_size), ("h2h", size))
            for gate in GATES[self.mode]
        }

    def pieces_of(self, count: int) -> Pieces:
        """The pieces of a vector of `count` numbers, from which the input size follows."""
        fixed, with_one = (sum(map(math.prod, self.pieces(inputs).values())) for inputs in (0, 1))
        input_size, extra = divmod(count - fixed, with_one - fixed)
        check(input_size > 0 and not extra, f"{count} parameters suit no input size of this {self.mode}")
        return self.pieces(input_size)

    def slices(self, count: int) -> dict[str, tuple[slice, tuple[int, ...]]]:
        """`pieces_of`, each with its place in the vector."""
        places, start = {}, 0
        for name, shape in self.pieces_of(count).items():
            places[name] = slice(start, start + math.prod(shape)), shape
            start += math.prod(shape)
        return places

    def is_forget_bias(self, name: str) -> bool:
        return self.mode == "lstm" and name.endswith("_f_bias")

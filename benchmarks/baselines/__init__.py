"""The same networks, with the same weights, in other libraries."""

from collections.abc import Iterator
from typing import NamedTuple


class Bottleneck(NamedTuple):
    """A block of `resnet50_v2`, with the model zoo's names for its layers."""

    width: int
    stride: int
    norms: list[str]
    convolutions: list[str]
    shortcut: str | None


def bottlenecks() -> Iterator[Bottleneck]:
    for stage, count in enumerate((3, 4, 6, 3), 1):
        for block in range(count):
            prefix, first = f"net_stage{stage}_", block == 0
            yield Bottleneck(
                width=32 * 2**stage,
                stride=2 if first and stage > 1 else 1,
                norms=[f"{prefix}batchnorm{3 * block + i}" for i in range(3)],
                convolutions=[f"{prefix}conv{3 * block + i + (not first)}" for i in range(3)],
                shortcut=f"{prefix}conv3" if first else None,
            )

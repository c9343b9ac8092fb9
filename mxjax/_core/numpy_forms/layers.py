"""What the forms of neural network layers share: their condition, and the slices that a window reads."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.common import cached, float_form
from mxjax._core.numpy_forms.registry import Condition, Function
from mxjax._core.operator.attributes import Settings

Slices = Any
"""A tuple with a slice for each spatial axis."""


def layer_form(*definitions: Any, when: Condition | None = None) -> Callable[[Function], Function]:
    """`float_form`, for inputs that are not empty."""

    def accepts(settings: Settings, inputs: Sequence[Any]) -> Any:
        return all(0 not in x.shape for x in inputs) and (when is None or when(settings, inputs))

    return float_form(*definitions, when=accepts)


@cached
def axis_taps(size: int, count: int, offsets: range, stride: int) -> list[tuple[slice, slice]]:
    """For each offset, those of `count` windows that find it inside the data, and where in the data."""
    pairs = []
    for offset in offsets:
        first = max(-(offset // stride), 0)
        end = max(min(count, -((offset - size) // stride)), first)
        pairs.append((slice(first, end), slice(offset + first * stride, offset + end * stride, stride)))
    return pairs


@cached
def taps(
    size: Shape, positions: Shape, kernel: Shape, stride: Shape, dilate: Shape, pad: Shape
) -> list[tuple[Slices, Slices]]:
    """`axis_taps` over all spatial axes, for each kernel element in row-major order."""
    axes = [
        axis_taps(n, count, range(-p, k * d - p, d), s)
        for n, count, k, s, d, p in zip(size, positions, kernel, stride, dilate, pad)
    ]
    return [(tuple(w for w, _ in tap), tuple(d for _, d in tap)) for tap in itertools.product(*axes)]

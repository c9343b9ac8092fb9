"""XLA's own convolution, on channels-last data."""

from dataclasses import dataclass
from typing import Any

from jax import lax

from mxjax._core.arrays import Array, Shape, precision
from mxjax._core.kernels.windows import Window


@dataclass(frozen=True)
class Convolution:
    """All that is static about a convolution. With `adj` it is transposed, and its weight already flipped."""

    window: Window
    groups: int = 1
    adj: Shape | None = None


def plain(data: Array, weight: Array, convolution: Convolution, layouts: str = "N.C .IO N.C") -> Array:
    """`layouts` are those of the data, the weight and the output, with a dot for the spatial axes."""
    window, adj = convolution.window, convolution.adj
    ones = (1,) * window.rank
    if adj is None:
        stride, spread, edges = window.stride, ones, [(p, p) for p in window.pad]
    else:
        stride, spread = ones, window.stride
        edges = [(e - 1 - p, e - 1 - p + a) for e, p, a in zip(window.extent, window.pad, adj)]
    axes: Any = tuple(layouts.replace(".", "DHW"[-window.rank :]).split())
    return lax.conv_general_dilated(
        data, weight, stride, edges, spread, window.dilate, axes, convolution.groups, precision=precision()
    )

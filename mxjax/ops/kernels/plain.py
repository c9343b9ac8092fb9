"""XLA's own convolution, on channels-last data."""

import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax.ops.attributes import Array, Shape
from mxjax.ops.common import precision
from mxjax.ops.windows import Window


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


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def ungrouped(data: Array, weight: Array, window: Window) -> Array:
    """`plain`, whose gradients are channels-last convolutions too.

    Inside a loop, XLA's CPU back end runs any other layout some 20 times slower. So each tangent is
    written in the layout that JAX's transposition turns into the usual one.
    """
    return plain(data, weight, Convolution(window))


def _by_data(window: Window, tangent: Array, _: Array, data: Array, weight: Array) -> Array:
    return plain(tangent, weight.swapaxes(-1, -2), Convolution(window), "N.C .OI N.C")


def _by_weight(window: Window, tangent: Array, _: Array, data: Array, weight: Array) -> Array:
    output = plain(data.swapaxes(0, -1), jnp.moveaxis(tangent, -2, 0), Convolution(window), "C.N I.O .NC")
    return jnp.moveaxis(output, -2, 0)


@ungrouped.defjvp
def _ungrouped_jvp(window: Window, primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> Any:
    output = ungrouped(*primals, window)
    return output, _by_data(window, tangents[0], output, *primals) + _by_weight(
        window, tangents[1], output, *primals
    )

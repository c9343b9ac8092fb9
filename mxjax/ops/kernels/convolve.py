"""Convolution of (batch, *size, channels) data with a (*kernel, channels / groups, filters) weight."""

from jax import lax

from mxjax.ops.attributes import Array, Shape
from mxjax.ops.common import precision
from mxjax.ops.windows import Window


def convolve(data: Array, weight: Array, window: Window, groups: int) -> Array:
    axes = "DHW"[-window.rank :]
    return lax.conv_general_dilated(
        data,
        weight,
        window.stride,
        [(p, p) for p in window.pad],
        rhs_dilation=window.dilate,
        dimension_numbers=(f"N{axes}C", f"{axes}IO", f"N{axes}C"),
        feature_group_count=groups,
        precision=precision(),
    )


def convolve_transposed(data: Array, weight: Array, window: Window, groups: int, adj: Shape) -> Array:
    axes = "DHW"[-window.rank :]
    pad = [(e - 1 - p, e - 1 - p + a) for e, p, a in zip(window.extent, window.pad, adj)]
    return lax.conv_general_dilated(
        data,
        weight,
        (1,) * window.rank,
        pad,
        lhs_dilation=window.stride,
        rhs_dilation=window.dilate,
        dimension_numbers=(f"N{axes}C", f"{axes}IO", f"N{axes}C"),
        feature_group_count=groups,
        precision=precision(),
    )

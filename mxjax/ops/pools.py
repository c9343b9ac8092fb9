"""Pooling, in MXNet's layouts and conventions. `kernels.pool` does the arithmetic."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import MAX_LENGTH, Array, Shape, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.kernels.pool import window_max, window_sum
from mxjax._core.kernels.shifts import pad_size, shifted, total
from mxjax._core.kernels.windows import Window, count_windows, is_channels_last, join_shape, split_shape
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Call, operator
from mxjax._core.operator.rules import UNKNOWN, Slots
from mxjax._core.sizes import is_free


def pooling_geometry(
    size: Shape, kernel: Shape, stride: Shape, pad: Shape, convention: str
) -> tuple[Window, Shape]:
    """The window, and how many of them there are along each axis."""
    require(len(kernel) == len(size), f"kernel {kernel} does not go with {len(size)} spatial axes")
    if convention == "same":
        require(not any(pad), f"pooling_convention 'same' pads by itself, so pad must be 0, not {pad}")
        window = Window.of(kernel, stride)
        return window, tuple(
            n if n == UNKNOWN else count_windows(n, 1, s) for n, s in zip(size, window.stride)
        )
    window = Window.of(kernel, stride, (), pad)
    positions = window.positions(size)
    if convention == "full":
        axes = zip(size, window.pad, kernel, window.stride)
        positions = tuple(
            n if n == UNKNOWN else count_windows(n + 2 * p + s - 1, k, s) for n, p, k, s in axes
        )
    return window, positions


def _pooling_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0] is None:
        return
    rank = len(inputs[0]) - 2
    require(1 <= rank <= 3, f"data must have 3, 4 or 5 axes, not {rank + 2}")
    last = is_channels_last(settings.get("layout"), rank)
    batch, channels, size = split_shape(inputs[0], rank, last)
    geometry = (settings[name] for name in ("kernel", "stride", "pad", "pooling_convention"))
    positions = (1,) * rank if settings["global_pool"] else pooling_geometry(size, *geometry)[1]
    outputs[0] = join_shape(batch, channels, positions, last)


def window_sizes(size: Shape, window: Window, positions: Shape, with_pad: bool) -> Array | np.ndarray:
    """The number of elements in each window. What hangs over the padding's end never counts."""
    # Shape inference must not allocate much.
    arrays = jnp if is_free(*size) or math.prod(positions) > MAX_LENGTH else np
    counts = []
    for n, count, k, s, p in zip(size, positions, window.kernel, window.stride, window.pad):
        start = arrays.arange(count) * s - p
        low, high = (-p, n + p) if with_pad else (0, n)
        counts.append(arrays.maximum(arrays.minimum(start + k, high) - arrays.maximum(start, low), 1))
    return functools.reduce(lambda x, y: x[..., None] * y[(None,) * x.ndim], counts)[None, ..., None]


def _channels_last(settings: Settings, shapes: Sequence[Shape]) -> Call | None:
    rank = len(shapes[0]) - 2
    layout: Any = ("NWC", "NHWC", "NDHWC")[rank - 1]
    return None if settings["layout"] == layout else functools.partial(pooling, layout=layout)


@operator("Pooling", shapes=_pooling_shapes, amp="widest", per_sample=True, channels_last=_channels_last)
def pooling(
    data: Array,
    *,
    kernel: Shape = (),
    pool_type: Literal["max", "avg", "sum", "lp"] = "max",
    global_pool: bool = False,
    cudnn_off: bool = False,
    pooling_convention: Literal["valid", "full", "same"] = "valid",
    stride: Shape = (),
    pad: Shape = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"] | None = None,
) -> Array:
    """Reduce each window over 1, 2 or 3 spatial axes to its maximum, mean, sum or norm.

    An axis of length `n` becomes `(n + 2 * pad - kernel) / stride + 1` long, rounded as `pooling_convention`
    says. Padding takes no part in a maximum, and of tied maxima the first gets the gradient.

    Args:
        data: Floats of shape `(batch, channels, *size)`.
        kernel: The window's length along each spatial axis.
        pool_type: The reduction. `lp` is `sum(x**p) ** (1 / p)`, and takes no absolute value.
        global_pool: Pool each whole channel to one value, whatever `kernel`, `stride` and `pad` are.
        cudnn_off: A hint for cuDNN, without effect.
        pooling_convention: `valid` rounds the number of windows down, and `full` up. `same` gives
            `ceil(n / stride)` windows by padding at the end, and needs `pad` to be 0.
        stride: The step between windows along each axis. Empty means 1, not the kernel.
        pad: The padding at both ends of each axis. Empty means 0.
        p_value: The `p` of `lp`, which is 1, 2 or 3.
        count_include_pad: Whether `avg` counts the padding in its divisor, as it does for None. What a last
            window hangs over the padding never counts.
        layout: The order of the axes, channels first by default. `NWC`, `NHWC` and `NDHWC` have them last, in
            the result too.

    Returns:
        An array of shape `(batch, channels, *new_size)`.

    Examples:
        >>> x = jnp.array([[[1.0, 2.0, 3.0, 4.0, 5.0]]])
        >>> ops.pooling(x, kernel=(2,), stride=(2,)).tolist()
        [[[2.0, 4.0]]]
        >>> ops.pooling(x, kernel=(2,), stride=(2,), pool_type="avg", pooling_convention="full").tolist()
        [[[1.5, 3.5, 5.0]]]
    """
    require_float(data)
    last = is_channels_last(layout, data.ndim - 2)
    data = data if last else jnp.moveaxis(data, 1, -1)
    size = data.shape[1:-1]
    geometry = (size, (), (), "valid") if global_pool else (kernel, stride, pad, pooling_convention)
    window, positions = pooling_geometry(size, *geometry)
    if pool_type == "max":
        output = window_max(data, window, positions)
    elif pool_type == "lp":
        require(p_value in (1, 2, 3), f"lp pooling needs a p_value of 1, 2 or 3, not {p_value}")
        power = p_value or 1
        output = window_sum(data.astype(wide_float(data.dtype)) ** power, window, positions)
        output = (jnp.positive, jnp.sqrt, jnp.cbrt)[power - 1](output)
    else:
        output = window_sum(data.astype(wide_float(data.dtype)), window, positions)
        if pool_type == "avg":
            output = divide(output, window_sizes(size, window, positions, count_include_pad is not False))
    output = output.astype(data.dtype)
    return output if last else jnp.moveaxis(output, -1, 1)


@operator("Pooling_v1", shapes=_pooling_shapes, amp="widest")
def pooling_v1(
    data: Array,
    *,
    kernel: Shape = (),
    pool_type: Literal["max", "avg", "sum"] = "max",
    global_pool: bool = False,
    pooling_convention: Literal["valid", "full"] = "valid",
    stride: Shape = (),
    pad: Shape = (),
) -> Array:
    """Pool as MXNet did before 0.10.

    Unlike in `pooling`, padding is zeros that take part in a maximum, an average always divides by the whole
    kernel, and every tied maximum gets the gradient.

    Args:
        data: Floats of shape `(batch, channels, *size)`.
        kernel: The window's length along each spatial axis.
        pool_type: Whether to take each window's maximum, mean or sum.
        global_pool: Pool each whole channel to one value, whatever `kernel`, `stride` and `pad` are.
        pooling_convention: An axis of length `n` becomes `(n + 2 * pad - kernel) / stride + 1` long. `valid`
            rounds that down, and `full` up.
        stride: The step between windows along each axis. Empty means 1, not the kernel.
        pad: The padding at both ends of each axis. Empty means 0.

    Returns:
        An array of shape `(batch, channels, *new_size)`.
    """
    require_float(data)
    data = jnp.moveaxis(data, 1, -1)
    size = data.shape[1:-1]
    geometry = (size, (), (), "valid") if global_pool else (kernel, stride, pad, pooling_convention)
    window, positions = pooling_geometry(size, *geometry)
    if pool_type == "max":
        output = _max_of_every_tie(
            pad_size(data, [(p, p) for p in window.pad]), Window.of(window.kernel, window.stride), positions
        )
    else:
        output = window_sum(data, window, positions)
        output = divide(output, math.prod(window.kernel)) if pool_type == "avg" else output
    return jnp.moveaxis(output, -1, 1)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def _max_of_every_tie(data: Array, window: Window, positions: Shape) -> Array:
    return window_max(data, window, positions)


@_max_of_every_tie.defjvp
def _every_tie_jvp(
    window: Window, positions: Shape, primals: tuple[Array], tangents: tuple[Array]
) -> tuple[Array, Array]:
    output = _max_of_every_tie(primals[0], window, positions)
    pairs = zip(shifted(primals[0], window, positions), shifted(tangents[0], window, positions))
    return output, total(jnp.where(view == output, tangent, 0) for view, tangent in pairs)

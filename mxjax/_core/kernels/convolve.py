"""Convolution of (batch, *size, channels) data with a (*kernel, channels / groups, filters) weight.

Accelerators get one plain convolution, and the CPU an equivalent from `cpu_forms`.
"""

import dataclasses
import functools

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape
from mxjax._core.kernels import varying
from mxjax._core.kernels.cpu_forms import cpu_form
from mxjax._core.kernels.plain import Convolution, plain
from mxjax._core.kernels.platforms import by_platform
from mxjax._core.kernels.shifts import view_at
from mxjax._core.kernels.tangents import with_tangents
from mxjax._core.sizes import is_free


def _spread(data: Array, stride: Shape) -> Array:
    """`data` with `stride - 1` zeros after each element."""
    for axis, step in enumerate(stride, 1):
        woven = jnp.stack([data, *[jnp.zeros_like(data)] * (step - 1)], axis + 1)
        data = woven.reshape(*data.shape[:axis], data.shape[axis] * step, *data.shape[axis + 1 :])
    return data


def _from_every_position(data: Array, weight: Array, convolution: Convolution) -> Array:
    """`plain`, cut from the widest convolution at stride 1, the one that JAX can transpose at a free size."""
    window, ones = convolution.window, (1,) * convolution.window.rank
    like = jax.eval_shape(functools.partial(plain, convolution=convolution), data, weight)
    reach = tuple(extent - 1 for extent in window.extent)
    widest = dataclasses.replace(window, stride=ones, pad=reach)
    if convolution.adj is None:
        start, stride = tuple(r - p for r, p in zip(reach, window.pad)), window.stride
    else:
        data, start, stride = _spread(data, window.stride), window.pad, ones
    whole = plain(data, weight, Convolution(widest, convolution.groups))
    return view_at(whole, start, like.shape[1:-1], stride)


_plain_with_tangents = with_tangents(
    lambda x, w, how: plain(x, w, how), _from_every_position, _from_every_position
)


def _of_free_size(data: Array, weight: Array, convolution: Convolution) -> Array:
    if not is_free(*data.shape[1:-1]):
        return plain(data, weight, convolution)
    return _plain_with_tangents(data, weight, convolution)


@functools.partial(jax.jit, static_argnums=2, inline=True)
def convolve(data: Array, weight: Array, convolution: Convolution) -> Array:
    data, weight = varying.vary_together(data, weight)
    if is_free(*data.shape[1:], *weight.shape):  # the CPU's forms are chosen by size
        return _of_free_size(data, weight, convolution)

    def on_cpu(data: Array, weight: Array) -> Array:
        form = cpu_form(convolution, data.shape[1:], weight.shape[-1])
        return form.compute(data, form.arrange(weight))

    return by_platform(data, weight, cpu=on_cpu, default=functools.partial(plain, convolution=convolution))

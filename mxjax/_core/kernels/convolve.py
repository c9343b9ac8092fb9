"""Convolution of (batch, *size, channels) data with a (*kernel, channels / groups, filters) weight.

Accelerators get one plain convolution, and the CPU an equivalent from `cpu_forms`.
"""

import functools

import jax

from mxjax._core.arrays import Array
from mxjax._core.kernels.cpu_forms import cpu_form
from mxjax._core.kernels.plain import Convolution, plain
from mxjax._core.kernels.platforms import by_platform
from mxjax._core.sizes import is_free


@functools.partial(jax.jit, static_argnums=2, inline=True)
def convolve(data: Array, weight: Array, convolution: Convolution) -> Array:
    if is_free(*data.shape[1:], *weight.shape):  # the CPU's forms are chosen by size
        return plain(data, weight, convolution)

    def on_cpu(data: Array, weight: Array) -> Array:
        form = cpu_form(convolution, data.shape[1:], weight.shape[-1])
        return form.compute(data, form.arrange(weight))

    return by_platform(data, weight, cpu=on_cpu, default=functools.partial(plain, convolution=convolution))

"""Fourier transforms and the count sketch, which together make compact bilinear pooling."""

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, as_index, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, usual_dtypes
from mxjax._core.sizes import require_fixed

__all__ = ["count_sketch", "fft", "ifft"]


@operator("_contrib_fft")
def fft(data: Array, *, compute_size: int = 128) -> Array:
    """Compute the Fourier transform of real `data` along its last axis.

    Args:
        data: Floats of shape (..., n).
        compute_size: A hint for MXNet's batching, without effect.

    Returns:
        An array of shape `(..., 2 * n)`, with real and imaginary parts in turn.
    """
    require_fixed("the length of a Fourier transform", *data.shape[-1:])
    require_float(data)
    spectrum = jnp.fft.fft(data.astype(wide_float(data.dtype)))
    pairs = jnp.stack([spectrum.real, spectrum.imag], -1)
    return pairs.reshape(*data.shape[:-1], 2 * data.shape[-1]).astype(data.dtype)


@operator("_contrib_ifft")
def ifft(data: Array, *, compute_size: int = 128) -> Array:
    """Compute the real part of the inverse Fourier transform, for `data` laid out as `fft` gives it.

    It does not divide by the length, so `ifft(fft(x))` is `x * x.shape[-1]`.

    Args:
        data: Floats of shape `(..., 2 * n)`, with real and imaginary parts in turn.
        compute_size: A hint for MXNet's batching, without effect.

    Returns:
        An array of shape (..., n).
    """
    require_fixed("the length of a Fourier transform", *data.shape[-1:])
    require_float(data)
    require(data.shape[-1] % 2 == 0, f"the last axis must hold pairs, but has length {data.shape[-1]}")
    parts = data.astype(wide_float(data.dtype))
    return jnp.fft.ifft(lax.complex(parts[..., ::2], parts[..., 1::2]), norm="forward").real.astype(
        data.dtype
    )


def _count_sketch_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(settings["out_dim"] > 0, f"out_dim must be positive, not {settings['out_dim']}")
    if data := inputs["data"]:
        for name in ("h", "s"):
            inputs[name] = data[-1:] if len(inputs[name] or ()) == 1 else (1, data[-1])
        outputs[0] = (*data[:-1], settings["out_dim"])


@operator(
    "_contrib_count_sketch",
    shapes=_count_sketch_shapes,
    dtypes=usual_dtypes(free=("h",)),
    exact_inputs=("h",),
)
def count_sketch(data: Array, h: Array, s: Array, *, out_dim: int, processing_batch_size: int = 32) -> Array:
    """Add `s[i] * data[..., i]` into position `h[i]` of a last axis of length `out_dim`.

    `h` and `s` get no gradient.

    Args:
        data: Floats of shape (..., features).
        h: Each feature's position, of shape (1, features) or (features,). One out of range adds nothing.
        s: Each feature's sign, 1 or -1, of shape (1, features) or (features,).
        out_dim: The length of the sketch.
        processing_batch_size: A hint for MXNet's batching, without effect.

    Returns:
        An array of shape (..., out_dim).
    """
    require_float(data)
    signed = data * lax.stop_gradient(s).reshape((1,) * (data.ndim - 1) + (s.size,))
    positions = as_index(h).reshape(-1)
    output = jnp.zeros((*data.shape[:-1], out_dim), wide_float(data.dtype))
    output = output.at[..., positions].add(
        signed.astype(output.dtype), mode="drop", wrap_negative_indices=False
    )
    return output.astype(data.dtype)

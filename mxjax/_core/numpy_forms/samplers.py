"""NumPy forms of the common samplers and of dropout. They use a key's bits just as `jax.random` does."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core import threefry
from mxjax._core.arrays import Shape, at_least_vector
from mxjax._core.numpy_forms.common import Array, Result, floats, no_gradient, same_gradient
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops.random_indices import exact_integers

_ABOVE_MINUS_ONE = np.nextafter(np.float32(-1), np.float32(0))


def _to_unit(bits: Array) -> Array:
    """Turn bits in place into `jax.random.uniform`'s numbers: the mantissa of 1.x, less 1."""
    one = np.ones((), f"f{bits.itemsize}")
    bits >>= 12 if one.itemsize == 8 else 9
    bits |= one.view(bits.dtype)
    samples = bits.view(one.dtype)
    samples -= 1
    return samples


def _unit(key: Array, shape: Shape, dtype: Any) -> Array:
    return _to_unit(threefry.random_bits(key, 8 * np.dtype(dtype).itemsize, (math.prod(shape),)))


def _scale_and_shift(samples: Array, scale: Any, shift: Any) -> Array:
    """In place, and in float32 with one rounding, as by XLA's fused multiply-add."""
    if scale != 1 or shift != 0:
        for start in range(0, samples.size, threefry.CHUNK):
            part = samples[start : start + threefry.CHUNK]
            part[:] = part * np.float64(scale) + np.float64(shift) if shift else part * scale
    return samples


def _uniform(key: Array, shape: Shape, wide: Any, low: float, high: float) -> Array:
    low, high = wide(low), wide(high)
    samples = _scale_and_shift(_unit(key, shape, wide), high - low, low)
    samples[samples == high] = low
    return samples


def _normal(key: Array, shape: Shape, wide: Any, loc: float, scale: float) -> Array:
    samples = _unit(key, shape, wide)
    samples *= 2
    samples += _ABOVE_MINUS_ONE
    samples = threefry.erf_inv(samples)
    samples *= math.sqrt(2)
    return _scale_and_shift(samples, wide(scale), wide(loc))


def _register(
    plain: Any,
    like: Any,
    numpy_mode: Sequence[Any],
    distribution: Callable[..., Array],
    dtypes: Sequence[str],
) -> None:
    def draw(key: Array, shape: Shape, dtype: Any, parameters: Settings) -> Result:
        wide = np.promote_types(dtype, np.float32).type
        return (
            distribution(key, shape, wide, **parameters).astype(dtype, copy=False).reshape(shape),
        ), no_gradient

    @numpy_form(
        plain, when=lambda s, _: (s["dtype"] or "float32") in dtypes and min(s["shape"], default=0) >= 0
    )
    def form(*, key: Array, shape: Shape, dtype: str | None, **parameters: float) -> Result:
        return draw(key, at_least_vector(shape), dtype or "float32", parameters)

    @numpy_form(like, when=lambda settings, inputs: inputs[0].dtype.name in dtypes)
    def form_like(x: Array, *, key: Array, **parameters: float) -> Result:
        return draw(key, at_least_vector(x.shape), x.dtype, parameters)

    @numpy_form(*numpy_mode, when=lambda settings, inputs: settings["dtype"] in dtypes and not inputs)
    def form_in_numpy_mode(*, key: Array, size: Shape | None, dtype: str, **parameters: float) -> Result:
        return draw(key, size or (), dtype, parameters)


_register(
    ops.random_uniform,
    ops.random_uniform_like,
    (ops.np_uniform, ops.np_uniform_n),
    _uniform,
    ("float16", "float32", "float64"),
)
_register(
    ops.random_normal,
    ops.random_normal_like,
    (ops.np_normal, ops.np_normal_n),
    _normal,
    ("float16", "float32"),
)


@numpy_form(ops.random_randint, when=lambda settings, _: min(settings["shape"], default=0) >= 0)
def _randint(*, low: float, high: float, shape: Shape, dtype: str | None, key: Array) -> Result:
    shape, width = at_least_vector(shape), 64 if dtype == "int64" else 32
    size, span = (math.prod(shape),), int(high) - int(low)
    if span == 2**width:
        offsets = threefry.random_bits(key, width, size)
    else:
        upper, lower = (threefry.random_bits(part, width, size) % span for part in threefry.split(key))
        offsets = (upper * ((2 ** (width // 2) % span) ** 2 % 2**width % span) + lower) % span
    return ((offsets.view(dtype or "int32") + int(low)).reshape(shape),), no_gradient


@numpy_form(ops.shuffle, when=lambda settings, inputs: inputs[0].shape)
def _shuffle(x: Array, *, key: Array) -> Result:
    order = np.arange(len(x))
    for _ in range(math.ceil(3 * math.log(max(1, len(x))) / math.log(2**32 - 1))):
        key, subkey = threefry.split(key)
        order = order[threefry.random_bits(subkey, 32, order.shape).argsort(kind="stable")]
    return (x[order],), lambda needed, g: (g[order.argsort()],)


_BLOCK = 16


def _running_sums(rows: Array) -> Array:
    """`rows.cumsum(1)`, rounded as by XLA's CPU code, which adds within blocks and then across them."""
    count, length = rows.shape
    if length <= _BLOCK:
        return rows.cumsum(1)
    padded = np.concatenate([rows, np.zeros((count, -length % _BLOCK), rows.dtype)], 1)
    blocks = padded.reshape(count, -1, _BLOCK).cumsum(2)
    blocks[:, 1:] += _running_sums(blocks[:, :, -1])[:, :-1, None]
    return blocks.reshape(count, -1)[:, :length]


def _can_choose(settings: Settings, inputs: Sequence[Any]) -> bool:
    shape, dtype = inputs[0].shape, settings["dtype"]
    is_usual = dtype not in ("bool", "bfloat16") and inputs[0].dtype == np.float32 and shape
    return is_usual and min(shape + settings["shape"]) > 0 and shape[-1] <= exact_integers(np.dtype(dtype))


@numpy_form(ops.sample_multinomial, when=_can_choose)
def _multinomial(x: Array, *, shape: Shape, get_prob: bool, dtype: str, key: Array) -> Result:
    rows, result = x.reshape(-1, x.shape[-1]), (*x.shape[:-1], *shape) or (1,)
    keys, counters = (
        threefry.split(key, len(rows)).T[:, :, None],
        np.arange(math.prod(shape), dtype=np.uint32),
    )
    sums = _running_sums(rows)
    levels = sums[:, -1:] * (
        1 - _to_unit(np.bitwise_xor(*threefry.threefry2x32(keys, np.uint32(0), counters)))
    )
    drawn = np.array([row.searchsorted(level) for row, level in zip(sums, levels)])
    samples = drawn.astype(dtype).reshape(result)
    if not get_prob:
        return (samples,), no_gradient
    index = np.arange(len(rows))[:, None], np.minimum(drawn, rows.shape[1] - 1)
    chances = rows[index]

    def pullback(needed: Any, _: Array, g: Array) -> Any:
        gradient = np.zeros(rows.shape, g.dtype)
        np.add.at(gradient, index, g.reshape(chances.shape) / chances)
        return (gradient.reshape(x.shape),)

    return (samples, np.log(chances).reshape(result)), pullback


def _can_drop(settings: Settings, inputs: Sequence[Any]) -> bool:
    rank = len(inputs[0].shape)
    return (
        0 <= settings["p"] < 1
        and all(-rank <= i < rank for i in settings["axes"])
        and floats(settings, inputs)
    )


@numpy_form(ops.dropout, when=_can_drop)
def _dropout(x: Array, *, p: float, mode: str, axes: Shape, key: Array, training: bool, **_: Any) -> Result:
    if p == 0 or not (training or mode == "always"):
        return (x,), same_gradient
    shape = list(x.shape)
    for axis in axes:
        shape[axis] = 1
    # A uniform number is the top 23 bits over 2**23, so the bits themselves can be compared.
    kept = threefry.random_bits(key, 32, shape) >= math.ceil(float(np.float32(p)) * 2**23) << 9
    factor = kept * x.dtype.type(1 / (1 - p))
    return (x * factor,), lambda needed, g: (g * factor,)

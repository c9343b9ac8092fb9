"""Activation layers, and dropout."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, normalize_axis, require_float, wide_float
from mxjax._core.errors import MXNetError, require
from mxjax._core.operator.attributes import Key, Scalar, Settings
from mxjax._core.operator.registry import Call, operator
from mxjax._core.operator.rules import Slots, like_first, tie

__all__ = ["activation", "dropout", "leaky_relu"]

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "sigmoid": jax.nn.sigmoid,
    "softrelu": jax.nn.softplus,
    "softsign": lambda x: x / (1 + jnp.abs(x)),  # NaN at infinity as in MXNet, where newer JAX gives 1
    "tanh": jnp.tanh,
}


def needed_key(key: Array | None, purpose: str) -> Array:
    """`key`, for an operator that draws random numbers in some modes only."""
    if key is None:
        raise MXNetError(f"{purpose} needs a random key, such as key=jax.random.key(0)")
    return key


@operator(
    "Activation",
    elementwise=True,
    gradient_from_output=lambda settings: settings["act_type"] != "softsign",
    amp="widest",
    float32_when={"act_type": ("softrelu",)},
)
def activation(data: Array, *, act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh"]) -> Array:
    """Apply an activation function to each element.

    Args:
        data: Floats of any shape.
        act_type: `relu` is `max(x, 0)`, `sigmoid` is `1 / (1 + exp(-x))`, `softrelu` is `log(1 + exp(x))`,
            `softsign` is `x / (1 + abs(x))`, and `tanh` is the hyperbolic tangent.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.activation(jnp.array([-1.0, 0.0, 2.0]), act_type="relu").tolist()
        [0.0, 0.0, 2.0]
    """
    require_float(data)
    return _ACTIVATIONS[act_type](data)


def _leaky_relu_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, "data"), *((outputs, i) for i in range(len(outputs))))
    if data := inputs["data"]:
        inputs.suggest("gamma", data[1:2] or data)


def align_slopes(gamma: Array, shape: Shape) -> Array:
    """Lay `gamma` along the channel axis, the batch axis or both, preferring the channels."""
    lengths, aligned = list(gamma.shape), [1] * len(shape)
    for axis in reversed(range(min(len(shape), 2))):
        if lengths and lengths[-1] in (1, shape[axis]):
            aligned[axis] = lengths.pop()
    require(not lengths, f"gamma of shape {gamma.shape} does not fit the first two axes of {shape}")
    return gamma.reshape(aligned)


def _leak(data: Array, slope: Scalar) -> Array:
    return jnp.where(data > 0, data, data * convert(slope, data.dtype))


def _elu(data: Array, alpha: Scalar) -> Array:
    negative = jnp.where(data > 0, 0, data)  # an overflow in the unused branch would spoil the gradient
    return jnp.where(data > 0, data, convert(alpha, data.dtype) * jnp.expm1(negative))


@jax.custom_jvp
def _selu(data: Array) -> Array:
    return SELU_SCALE * _elu(data, SELU_ALPHA)


# Below zero the derivative is scale * alpha + output, but MXNet scales the output once more.
_selu.defjvps(
    lambda tangent, output, data: tangent * SELU_SCALE * jnp.where(data > 0, 1, SELU_ALPHA + output)
)


def _treats_samples_alike(settings: Settings, shapes: Sequence[Shape]) -> bool:
    """Not if it draws its slopes, or if `gamma` lies along the batch."""
    return settings["act_type"] != "rrelu" and all(shape in ((1,), shapes[0][1:2]) for shape in shapes[1:])


def _prelu_channels_last(data: Array, gamma: Array) -> Array:
    return _leak(data, lax.expand_dims(gamma, range(data.ndim - 1)))


def _channels_last(settings: Settings, shapes: Sequence[Shape]) -> Call | None:
    function: Any = _prelu_channels_last if settings["act_type"] == "prelu" else leaky_relu
    return functools.partial(function) if _treats_samples_alike(settings, shapes) else None


@operator(
    "LeakyReLU",
    when={"gamma": lambda settings: settings["act_type"] == "prelu"},
    outputs=lambda settings: ("output", "mask") if settings["act_type"] == "rrelu" else ("output",),
    initial={"gamma": '["Constant", {"value": 0.25}]'},
    shapes=_leaky_relu_shapes,
    draws=lambda settings, training: training and settings["act_type"] == "rrelu",
    gradient_from_output=lambda settings: settings["act_type"] not in ("gelu", "prelu"),
    amp="widest",
    float32_when={"act_type": ("elu", "selu")},
    per_sample=_treats_samples_alike,
    channels_last=_channels_last,
)
def leaky_relu(
    data: Array,
    gamma: Array | None = None,
    *,
    act_type: Literal["elu", "gelu", "leaky", "prelu", "rrelu", "selu"] = "leaky",
    slope: Scalar = 0.25,
    lower_bound: Scalar = 0.125,
    upper_bound: Scalar = 0.334,
    key: Key | None = None,
    training: bool = False,
) -> Array | tuple[Array, Array]:
    """Apply a relative of ReLU that lets negative values through.

    Below zero, `leaky` is `slope * x`, `elu` is `slope * (exp(x) - 1)`, `prelu` is `gamma * x`, and `rrelu`
    is `x` times a random slope. `selu` is 1.0507 times an `elu` of slope 1.6733. `gelu` is the exact form,
    `x * (1 + erf(x / sqrt(2))) / 2`.

    The gradient at zero is that of the negative side. On that side `selu` has MXNet's gradient, which is up
    to 0.085 below the derivative.

    Args:
        data: Floats of any shape.
        gamma: For `prelu` only, the learned slopes: one for each channel (axis 1), or one for all.
        act_type: Which of the functions above to apply.
        slope: The factor of `leaky` and `elu`. Its default is 0.25 for both, not the usual 0.01 and 1.
        lower_bound, upper_bound: The range of the slopes of `rrelu`.
        key: A JAX random key, needed by `rrelu` in training.
        training: Whether `rrelu` draws a slope for each element. Otherwise it takes the middle of the range.

    Returns:
        An array of the shape of `data`. `rrelu` also returns the factor that it applied to each element.

    Examples:
        >>> ops.leaky_relu(jnp.array([-4.0, 2.0])).tolist()
        [-1.0, 2.0]
        >>> ops.leaky_relu(jnp.array([[-4.0, -4.0]]), jnp.array([0.5, 2.0]), act_type="prelu").tolist()
        [[-2.0, -8.0]]
    """
    require_float(data)
    wide = wide_float(data.dtype)
    if gamma is not None:
        return _leak(data, align_slopes(gamma, data.shape))
    if act_type == "leaky":
        return _leak(data, slope)
    if act_type == "elu":
        return _elu(data, slope)
    if act_type == "selu":
        return _selu(data)
    if act_type == "gelu":
        x = data.astype(wide)
        return (0.5 * x * (1 + lax.erf(x * math.sqrt(0.5)))).astype(data.dtype)
    share = jax.random.uniform(needed_key(key, "rrelu in training"), data.shape, wide) if training else 0.5
    low, high = convert(lower_bound, wide), convert(upper_bound, wide)
    mask = jnp.where(data > 0, 1, low + share * (high - low)).astype(data.dtype)
    return data * mask, mask


def _drops(settings: Settings, training: bool) -> bool:
    return 0 < settings["p"] < 1 and (training or settings["mode"] == "always")


@operator("Dropout", shapes=like_first, draws=_drops, amp="widest")
def dropout(
    data: Array,
    *,
    p: float = 0.5,
    mode: Literal["always", "training"] = "training",
    axes: Shape = (),
    cudnn_off: bool | None = False,
    key: Key | None = None,
    training: bool = False,
) -> Array:
    """Zero each element with chance `p`, and divide the others by `1 - p`.

    As in MXNet, `p=1` gives NaN.

    Args:
        data: Floats of any shape.
        p: The chance of dropping an element, from 0 to 1.
        mode: `training` drops only in training, and `always` also when predicting.
        axes: The axes along which one draw is shared. (2, 3) drops whole channels of NCHW data.
        cudnn_off: A hint for cuDNN, without effect.
        key: A JAX random key, needed whenever it drops.
        training: Whether this is a training pass. If not, `data` is returned as it is, unless
            `mode="always"`.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.dropout(jnp.ones(3), p=0.5).tolist()
        [1.0, 1.0, 1.0]
        >>> np.unique(ops.dropout(jnp.ones(100), p=0.5, training=True, key=jax.random.key(0))).tolist()
        [0.0, 2.0]
    """
    require_float(data)
    require(0 <= p <= 1, f"p must be between 0 and 1, not {p}")
    shared = {normalize_axis(axis, data.ndim) for axis in axes}
    if p == 0 or not (training or mode == "always"):
        return data
    if p == 1:
        return data * math.nan
    shape = tuple(1 if axis in shared else length for axis, length in enumerate(data.shape))
    kept = jax.random.uniform(needed_key(key, "dropout"), shape, jnp.float32) >= p
    return data * jnp.where(kept, jnp.asarray(1 / (1 - p), data.dtype), 0)

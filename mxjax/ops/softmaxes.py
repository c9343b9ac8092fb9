"""Softmax and its relatives."""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, convert, normalize_axis, real_dtype, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.conveniences import Flag
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, like_first, usual_dtypes

__all__ = ["log_softmax", "softmax", "softmax_activation", "softmin"]

FloatName = Literal["float16", "float32", "float64"]


def probabilities(data: Array, axis: int) -> Array:
    """The softmax of `data` in its own dtype, computed in at least float32."""
    require_float(data)
    return jax.nn.softmax(data.astype(wide_float(data.dtype)), axis).astype(data.dtype)


def _logits(data: Array, axis: int, temperature: Scalar | None, dtype: str | None) -> Array:
    """`data / temperature`, wide enough for both the input's dtype and the output's. A scalar is one row."""
    require_float(data)
    data = jnp.atleast_1d(data)
    normalize_axis(axis, data.ndim)
    logits = data.astype(np.promote_types(wide_float(data.dtype), wide_float(dtype or data.dtype)))
    return logits if temperature is None else divide(logits, convert(temperature, logits.dtype))


def _softmax_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    if data := inputs["data"]:
        axis = normalize_axis(settings["axis"], len(data))
        inputs["length"] = data[:axis] + data[axis + 1 :] or (1,)


def _softmax_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs.suggest("length", "int32")
    require("int" in (inputs["length"] or "int"), f"length must hold integers, not {inputs['length']}")
    usual_dtypes(free=("length",))(inputs, outputs, settings)


@operator(
    "softmax",
    when={"length": Flag("use_length")},
    shapes=_softmax_shapes,
    dtypes=_softmax_dtypes,
    gradient_from_output=True,
    axis_attribute="axis",
)
def softmax(
    data: Array,
    length: Array | None = None,
    *,
    axis: int = -1,
    temperature: Scalar | None = None,
    dtype: FloatName | None = None,
    use_length: bool | None = False,
) -> Array:
    """Compute `exp(x) / sum(exp(x))` along `axis`, for `x = data / temperature`.

    Args:
        data: Float scores of any shape. Integers raise.
        length: Integers, in the shape of `data` without `axis`. Only that many leading elements take part,
            and the rest of the output is zero, so a length of 0 gives all zeros.
        axis: The axis of the classes.
        temperature: Divides the scores first, so a higher one evens the result out. None means 1.
        dtype: The result's dtype, which is that of `data` by default.
        use_length: Whether `length` is given.

    Returns:
        Probabilities in the shape of `data`.

    Examples:
        >>> ops.softmax(jnp.zeros((2, 4)), jnp.array([4, 2])).tolist()
        [[0.25, 0.25, 0.25, 0.25], [0.5, 0.5, 0.0, 0.0]]
    """
    logits = _logits(data, axis, temperature, dtype)
    within = None
    if length is not None:
        require(data.ndim, "a scalar has no length")
        axis %= data.ndim
        limit = length.astype(jnp.int32).reshape((*data.shape[:axis], 1, *data.shape[axis + 1 :]))
        within = lax.broadcasted_iota(jnp.int32, data.shape, axis) < limit
        # A finite filler keeps the gradient of an empty row free of NaN.
        logits = jnp.where(within, logits, jnp.finfo(logits.dtype).min)
    output = jax.nn.softmax(logits, axis).reshape(data.shape)
    return (output if within is None else jnp.where(within, output, 0)).astype(
        real_dtype(dtype or data.dtype)
    )


@operator("softmin", shapes=like_first, gradient_from_output=True)
def softmin(
    data: Array,
    *,
    axis: int = -1,
    temperature: Scalar | None = None,
    dtype: FloatName | None = None,
    use_length: bool | None = False,
) -> Array:
    """Compute the softmax of `-data`, so that the lowest score is the likeliest.

    Args:
        data: Float scores of any shape. Integers raise.
        axis: The axis of the classes.
        temperature: Divides the scores first, so a higher one evens the result out. None means 1.
        dtype: The result's dtype, which is that of `data` by default.
        use_length: Must be off, as only `softmax` takes lengths.

    Returns:
        Probabilities in the shape of `data`.
    """
    require(not use_length, "takes no lengths; only softmax has use_length")
    output = jax.nn.softmax(-_logits(data, axis, temperature, dtype), axis)
    return output.reshape(data.shape).astype(real_dtype(dtype or data.dtype))


@operator("log_softmax", shapes=like_first, gradient_from_output=True, axis_attribute="axis")
def log_softmax(
    data: Array,
    *,
    axis: int = -1,
    temperature: Scalar | None = None,
    dtype: FloatName | None = None,
    use_length: bool | None = False,
) -> Array:
    """Compute `x - log(sum(exp(x)))` along `axis`, for `x = data / temperature`.

    This is the logarithm of `softmax`, without its underflow for low scores.

    Args:
        data: Float scores of any shape. Integers raise.
        axis: The axis of the classes.
        temperature: Divides the scores first, so a higher one evens the result out. None means 1.
        dtype: The result's dtype, which is that of `data` by default.
        use_length: Must be off, as only `softmax` takes lengths.

    Returns:
        Log-probabilities in the shape of `data`.

    Examples:
        >>> ops.log_softmax(jnp.array([0.0, -200.0])).tolist()
        [0.0, -200.0]
    """
    require(not use_length, "takes no lengths; only softmax has use_length")
    output = jax.nn.log_softmax(_logits(data, axis, temperature, dtype), axis)
    return output.reshape(data.shape).astype(real_dtype(dtype or data.dtype))


@jax.custom_jvp
def _instance_softmax(data: Array) -> Array:
    return probabilities(data, -1)


_instance_softmax.defjvps(lambda dx, y, data: y * (dx - (y * dx).sum(min(1, y.ndim - 1), keepdims=True)))


@operator("SoftmaxActivation", shapes=like_first, gradient_from_output=True)
def softmax_activation(data: Array, *, mode: Literal["channel", "instance"] = "instance") -> Array:
    """Compute a softmax over the last axis, or over axis 1 with `mode="channel"`.

    MXNet's gradient sums over axis 1 in both modes, so in `instance` mode it is the derivative only up to two
    dimensions. Prefer `softmax`.

    Args:
        data: Float scores of any shape. Integers raise.
        mode: `instance` normalises the last axis. `channel` normalises axis 1, and needs at least three axes.

    Returns:
        Probabilities in the shape of `data`.
    """
    if mode == "channel":
        require(data.ndim >= 3, f"channel mode needs at least 3 dimensions, not {data.ndim}")
        return probabilities(data, 1)
    return _instance_softmax(data)

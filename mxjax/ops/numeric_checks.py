"""Tests of whole arrays: are they finite, are they close, and how large are they?"""

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.conveniences import input_count
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, tie, usual_dtypes


def _array_names(settings: Settings, count: int) -> list[str]:
    require(settings["num_arrays"] > 0, f"num_arrays must be positive, not {settings['num_arrays']}")
    return [f"array_{i}" for i in range(settings["num_arrays"])]


def _one_flag(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = (1,)


def _finite_flag(*arrays: Array) -> Array:
    require_float(*arrays)
    return jnp.stack([jnp.isfinite(x).all() for x in arrays]).all(keepdims=True).astype(jnp.float32)


@operator("all_finite", shapes=_one_flag, dtypes=usual_dtypes(output="float32"), amp="widest")
def all_finite(data: Array, *, init_output: bool = True) -> Array:
    """Give `[1.0]` if every element is finite, and else `[0.0]`.

    Args:
        data: Floats of any shape. Integers raise.
        init_output: Concerns only the `out=` of `mx.nd`. If False, that array changes only to take a 0, so
            that it can gather several checks.

    Returns:
        A float32 array of shape (1,).
    """
    return _finite_flag(data)


_of_several = family(
    inputs=_array_names,
    inferred={"num_arrays": input_count},
    dtypes=usual_dtypes(output="float32"),
    amp="unchanged",
)


@_of_several("multi_all_finite", shapes=_one_flag)
def multi_all_finite(*data: Array, num_arrays: int = 1, init_output: bool = True) -> Array:
    """Give `[1.0]` if every element of all `num_arrays` arrays is finite, and else `[0.0]`.

    Args:
        *data: Float arrays of one dtype, and of any shapes.
        num_arrays: The number of arrays.
        init_output: Concerns only the `out=` of `mx.nd`. If False, that array changes only to take a 0, so
            that it can gather several checks.

    Returns:
        A float32 array of shape (1,).
    """
    return _finite_flag(*data)


def _sum_sq_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = (settings["num_arrays"],)


@_of_several("multi_sum_sq", shapes=_sum_sq_shapes)
def multi_sum_sq(*data: Array, num_arrays: int) -> Array:
    """Sum the squares of each of `num_arrays` arrays, into a float32 vector.

    No gradient passes through it.

    Args:
        *data: Arrays of one dtype, and of any shapes.
        num_arrays: The number of arrays.

    Returns:
        A float32 array of shape (num_arrays,).
    """
    sums = [jnp.square(x.astype(wide_float(x.dtype))).sum() for x in data]
    return lax.stop_gradient(jnp.stack(sums).astype(jnp.float32))


def _allclose_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie((inputs, 0), (inputs, 1))


@operator(
    "_contrib_allclose",
    shapes=_allclose_shapes,
    dtypes=usual_dtypes(output="uint8"),
    amp="widest",
    compares=True,
)
def allclose(
    a: Array, b: Array, *, rtol: Scalar = 1e-5, atol: Scalar = 1e-8, equal_nan: bool = True
) -> Array:
    """Give uint8 1 if `abs(a - b) <= atol + rtol * abs(b)` everywhere, and else 0.

    Args:
        a, b: Arrays of one shape and dtype. They do not broadcast.
        rtol: The tolerance relative to `b`.
        atol: The absolute tolerance.
        equal_nan: Whether NaN is close to NaN. It is by default, unlike in NumPy.

    Returns:
        A uint8 array of one element.
    """
    wide = wide_float(a.dtype)
    close = jnp.allclose(a.astype(wide), b.astype(wide), convert(rtol, wide), convert(atol, wide), equal_nan)
    return close.astype(jnp.uint8)

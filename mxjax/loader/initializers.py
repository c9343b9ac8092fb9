"""MXNet's initialisers as pure functions of a key and a shape, with its argument names and defaults."""

import functools
import inspect
import json
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from mxjax.errors import MXNetError, require, suggestion
from mxjax.ops.attributes import Array, Shape
from mxjax.ops.recurrent import parameter_count

Initializer = Callable[[Array, Shape], Array]
"""It gives float32. Those of `jax.nn.initializers` have this form too."""


def constant(key: Array, shape: Shape, value: Any) -> Array:
    return jnp.broadcast_to(jnp.asarray(value, "float32"), shape)


def zeros(key: Array, shape: Shape) -> Array:
    return constant(key, shape, 0)


def ones(key: Array, shape: Shape) -> Array:
    return constant(key, shape, 1)


def uniform(key: Array, shape: Shape, scale: float = 0.07) -> Array:
    return jax.random.uniform(key, shape, "float32", -scale, scale)


def normal(key: Array, shape: Shape, sigma: float = 0.01) -> Array:
    return sigma * jax.random.normal(key, shape, "float32")


def _draw(kind: str, key: Array, shape: Shape, scale: float) -> Array:
    require(
        kind in ("uniform", "gaussian", "normal"), f"the distribution is uniform or gaussian, not {kind!r}"
    )
    return uniform(key, shape, scale) if kind == "uniform" else normal(key, shape, scale)


def xavier(
    key: Array, shape: Shape, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
) -> Array:
    """Draw at the scale `sqrt(magnitude / fan)`, for a weight of shape (outputs, inputs, *kernel)."""
    require(len(shape) >= 2, f"Xavier needs at least 2 dimensions, not shape {shape}")
    fan_out, fan_in = (length * math.prod(shape[2:]) for length in shape[:2])
    fans = {"avg": (fan_in + fan_out) / 2, "in": fan_in, "out": fan_out}
    require(factor_type in fans, f"factor_type is avg, in or out, not {factor_type!r}")
    return _draw(rnd_type, key, shape, math.sqrt(magnitude / fans[factor_type]))


def msra_prelu(key: Array, shape: Shape, factor_type: str = "avg", slope: float = 0.25) -> Array:
    return xavier(key, shape, "gaussian", factor_type, 2 / (1 + slope**2))


def orthogonal(key: Array, shape: Shape, scale: float = 1.414, rand_type: str = "uniform") -> Array:
    """`scale` times a matrix of orthonormal rows or columns, with the axes after the first merged."""
    flat = (shape[0], math.prod(shape[1:]))
    left, _, right = jnp.linalg.svd(_draw(rand_type, key, flat, 1.0), full_matrices=False)
    return scale * (left if left.shape == flat else right).reshape(shape)


def bilinear(key: Array, shape: Shape) -> Array:
    """The kernel with which a deconvolution interpolates linearly. Its width decides the factor."""
    require(len(shape) == 4, f"Bilinear needs 4 dimensions, not shape {shape}")
    factor = math.ceil(shape[3] / 2)
    centre = (2 * factor - 1 - factor % 2) / (2 * factor)
    rows, columns = (
        1 - jnp.abs(jnp.arange(length, dtype="float32") / factor - centre) for length in shape[2:]
    )
    return jnp.broadcast_to(jnp.outer(rows, columns), shape)


def lstm_bias(key: Array, shape: Shape, forget_bias: float = 1.0) -> Array:
    """Zeros, but for the second of the four gates."""
    size = shape[0] // 4
    return zeros(key, shape).at[size : 2 * size].set(forget_bias)


def fused_rnn(
    key: Array,
    shape: Shape,
    init: Any,
    num_hidden: int,
    num_layers: int,
    mode: str,
    bidirectional: bool = False,
    forget_bias: float = 1.0,
) -> Array:
    """The flat parameters of an `RNN`: `init` for each gate's matrices, then the biases."""
    settings = {"state_size": num_hidden, "num_layers": num_layers, "mode": mode}
    settings |= {"bidirectional": bidirectional, "projection_size": None}
    base, with_one_input = (parameter_count(size, settings) for size in (0, 1))
    inputs, rest = divmod(shape[0] - base, with_one_input - base)
    require(inputs > 0 and not rest, f"{shape[0]} parameters do not fit the layers of this {mode}")
    directions = 2 if bidirectional else 1
    gates = (with_one_input - base) // (directions * num_hidden)
    sizes = [inputs] * directions + [directions * num_hidden] * (directions * (num_layers - 1))
    shapes = [(num_hidden, width) for size in sizes for width in (size, num_hidden) for _ in range(gates)]
    draw = resolve(init)
    matrices = [draw(own, matrix).ravel() for own, matrix in zip(jax.random.split(key, len(shapes)), shapes)]
    bias = lstm_bias(key, (gates * num_hidden,), forget_bias if mode == "lstm" else 0)
    return jnp.concatenate([*matrices, jnp.tile(bias, 2 * len(sizes))])


BY_NAME: dict[str, Callable[..., Array]] = {
    "zero": zeros,
    "zeros": zeros,
    "one": ones,
    "ones": ones,
    "constant": constant,
    "uniform": uniform,
    "normal": normal,
    "xavier": xavier,
    "msraprelu": msra_prelu,
    "orthogonal": orthogonal,
    "bilinear": bilinear,
    "lstmbias": lstm_bias,
    "fusedrnn": fused_rnn,
}


def resolve(given: Any) -> Initializer:
    """From a function, an `mx.init` object, a name, or the text `["xavier", {"magnitude": 2}]`."""
    text = given.dumps() if hasattr(given, "dumps") else given
    if callable(text):
        return text
    try:
        name, options = json.loads(text) if text.startswith("[") else (text, {})
        name = name.lower()
        require(name in BY_NAME, f"unknown initialiser {name!r}{suggestion(name, BY_NAME)}")
        inspect.signature(BY_NAME[name]).bind(None, None, **options)
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise MXNetError(f"{given!r:.80} does not describe an initialiser: {error}") from error
    return functools.partial(BY_NAME[name], **options)

"""MXNet's initializers as pure functions of a key and a shape, with its argument names and defaults."""

import functools
import inspect
import json
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from mxjax._core import initial_values as formulas
from mxjax._core.arrays import Array, Shape
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.packed_rnn import PackedRNN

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
    return _draw(rnd_type, key, shape, formulas.xavier_scale("it", shape, factor_type, magnitude))


def msra_prelu(key: Array, shape: Shape, factor_type: str = "avg", slope: float = 0.25) -> Array:
    return xavier(key, shape, "gaussian", factor_type, formulas.rectifier_magnitude(slope))


def orthogonal(key: Array, shape: Shape, scale: float = 1.414, rand_type: str = "uniform") -> Array:
    """`scale` times a matrix of orthonormal rows or columns, with the axes after the first merged."""
    flat = (shape[0], math.prod(shape[1:]))
    left, _, right = jnp.linalg.svd(_draw(rand_type, key, flat, 1.0), full_matrices=False)
    return scale * (left if left.shape == flat else right).reshape(shape)


def bilinear(key: Array, shape: Shape) -> Array:
    return constant(key, shape, formulas.bilinear_kernel("it", shape))


def lstm_bias(key: Array, shape: Shape, forget_bias: float = 1.0) -> Array:
    return constant(key, shape, formulas.lstm_bias(shape, forget_bias))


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
    packed, draw = PackedRNN(num_hidden, num_layers, mode, bidirectional), resolve(init)
    pieces = packed.pieces_of(shape[0])
    shapes = [piece for name, piece in pieces.items() if name.endswith("weight")]
    matrices = [draw(own, matrix).ravel() for own, matrix in zip(jax.random.split(key, len(shapes)), shapes)]
    biases = [forget_bias if packed.is_forget_bias(name) else 0 for name in pieces if name.endswith("bias")]
    return jnp.concatenate([*matrices, jnp.repeat(jnp.asarray(biases, "float32"), num_hidden)])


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
        require(name in BY_NAME, f"unknown initializer {name!r}{suggestion(name, BY_NAME)}")
        inspect.signature(BY_NAME[name]).bind(None, None, **options)
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise MXNetError(f"{given!r:.80} does not describe an initializer: {error}") from error
    return functools.partial(BY_NAME[name], **options)

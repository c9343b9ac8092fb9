"""MXNet's initializers as pure functions of a key and a shape."""

import inspect
import json
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from mxjax._core import initializers as recipes
from mxjax._core.arrays import Array, Shape
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.packed_rnn import PackedRNN

Initializer = Callable[[Array, Shape], Array]
"""It gives float32. Those of `jax.nn.initializers` have this form too."""


class _KeyedWeight:
    """A key and a shape as the recipes see them."""

    name = "it"

    def __init__(self, key: Array, shape: Shape) -> None:
        self.key, self.shape = key, shape

    def uniform(self, scale: float) -> Array:
        return jax.random.uniform(self.key, self.shape, "float32", -scale, scale)

    def normal(self, sigma: float) -> Array:
        return sigma * jax.random.normal(self.key, self.shape, "float32")

    def orthonormal(self, matrix: Array) -> Array:
        left, _, right = jnp.linalg.svd(matrix, full_matrices=False)
        return left if left.shape == matrix.shape else right


def _fused_rnn(
    weight: _KeyedWeight,
    init: Any,
    num_hidden: int,
    num_layers: int,
    mode: str,
    bidirectional: bool = False,
    forget_bias: float = 1.0,
) -> Array:
    """The flat parameters of an `RNN`: `init` for each gate's matrices, then the biases."""
    packed, draw = PackedRNN(num_hidden, num_layers, mode, bidirectional), resolve(init)
    pieces = packed.pieces_of(weight.shape[0])
    shapes = [piece for name, piece in pieces.items() if name.endswith("weight")]
    matrices = [draw(*pair).ravel() for pair in zip(jax.random.split(weight.key, len(shapes)), shapes)]
    biases = [forget_bias if packed.is_forget_bias(name) else 0 for name in pieces if name.endswith("bias")]
    return jnp.concatenate([*matrices, jnp.repeat(jnp.asarray(biases, "float32"), num_hidden)])


_RECIPES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("zero", "zeros"), lambda weight: 0),
    **dict.fromkeys(("one", "ones"), lambda weight: 1),
    "constant": lambda weight, value: value,
    "uniform": recipes.uniform,
    "normal": recipes.normal,
    "xavier": recipes.xavier,
    "msraprelu": recipes.msra_prelu,
    "orthogonal": recipes.orthogonal,
    "bilinear": recipes.bilinear,
    "lstmbias": recipes.lstm_bias,
    "fusedrnn": _fused_rnn,
}


def named(name: str, /, **options: Any) -> Initializer:
    """The initializer that MXNet registers under `name`."""
    require(name in _RECIPES, f"unknown initializer {name!r}{suggestion(name, _RECIPES)}")
    inspect.signature(_RECIPES[name]).bind(None, **options)

    def draw(key: Array, shape: Shape) -> Array:
        values = _RECIPES[name](_KeyedWeight(key, shape), **options)
        return jnp.broadcast_to(jnp.asarray(values, "float32"), shape)

    return draw


def resolve(given: Any, default: Initializer | None = None) -> Initializer:
    """From a function, an `mx.init` object, a name, or the text `["xavier", {"magnitude": 2}]`.

    A fused RNN that names no initializer for its matrices takes `default`.
    """
    text = given.dumps() if hasattr(given, "dumps") else given
    if callable(text):
        return text
    try:
        name, options = json.loads(text) if text.startswith("[") else (text, dict[str, Any]())
        if options.get("init", "") is None:
            options["init"] = default
        return named(name.lower(), **options)
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise MXNetError(f"{given!r:.80} does not describe an initializer: {error}") from error

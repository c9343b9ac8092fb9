"""Each initializer's recipe, with MXNet's argument names and defaults. A result broadcasts to the weight.

`mxjax.initializer` supplies random numbers from NumPy and the global seed, and `mxjax.initialize` from a
JAX key. The layout of a fused RNN, whose pieces each take a recipe, is in `packed_rnn`.
"""

import math
from typing import Any, Protocol

import numpy as np

from mxjax.base import BadValueError, check


class Weight(Protocol):
    """An array to be filled, and its source of random numbers."""

    name: str
    shape: tuple[int, ...]

    def uniform(self, scale: float) -> Any: ...

    def normal(self, sigma: float) -> Any: ...

    def orthonormal(self, matrix: Any) -> Any:
        """A matrix of the same shape, with orthonormal rows or columns."""


def require_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise BadValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def uniform(weight: Weight, scale: float = 0.07) -> Any:
    return weight.uniform(scale)


def normal(weight: Weight, sigma: float = 0.01) -> Any:
    return weight.normal(sigma)


def _draw(weight: Weight, distribution: str, scale: float) -> Any:
    require_choice("the distribution", distribution, "uniform", "gaussian", "normal")
    return weight.uniform(scale) if distribution == "uniform" else weight.normal(scale)


def orthogonal(weight: Weight, scale: float = 1.414, rand_type: str = "uniform") -> Any:
    matrix = _draw(weight, rand_type, 1.0).reshape(weight.shape[0], -1)
    return scale * weight.orthonormal(matrix).reshape(weight.shape)


def xavier(weight: Weight, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3) -> Any:
    """Numbers at the scale `sqrt(magnitude / fan)`, for a weight of shape (outputs, inputs, *kernel)."""
    if len(weight.shape) < 2:
        raise BadValueError(f"Xavier needs at least 2 axes, but {weight.name} has shape {weight.shape}")
    outputs, inputs, *kernel = weight.shape
    fans = {"avg": (inputs + outputs) / 2, "in": inputs, "out": outputs}
    require_choice("factor_type", factor_type, *fans)
    return _draw(weight, rnd_type, math.sqrt(magnitude / (fans[factor_type] * math.prod(kernel))))


def prelu_magnitude(slope: float) -> float:
    """The `magnitude` that keeps the variance through a ReLU with this negative slope."""
    return 2 / (1 + slope**2)


def msra_prelu(weight: Weight, factor_type: str = "avg", slope: float = 0.25) -> Any:
    return xavier(weight, "gaussian", factor_type, prelu_magnitude(slope))


def bilinear(weight: Weight) -> np.ndarray:
    """The last two axes of a weight with which a transposed convolution interpolates."""
    shape = weight.shape
    check(len(shape) == 4, f"a bilinear kernel has 4 axes, but {weight.name} has shape {shape}")
    factor = math.ceil(shape[3] / 2)  # the width decides for both axes
    peak = factor - (1 + factor % 2) / 2
    rows, columns = (1 - np.abs(np.arange(length) - peak) / factor for length in shape[2:])
    return np.outer(rows, columns)


def lstm_bias(weight: Weight, forget_bias: float = 1.0) -> np.ndarray:
    """Zeros, but for the second of the four gates."""
    values, units = np.zeros(weight.shape), weight.shape[0] // 4
    values[units : 2 * units] = forget_bias
    return values

"""The formulas of the initializers, apart from their random numbers.

`mxjax.initializer` draws those on the host from the global seed, and `mxjax.initialize` from a JAX key.
"""

import math

import numpy as np

from mxjax.base import BadValueError, check


def require_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise BadValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def xavier_scale(name: str, shape: tuple[int, ...], factor_type: str, magnitude: float) -> float:
    """`sqrt(magnitude / fan)`, for a weight of shape (outputs, inputs, *kernel)."""
    if len(shape) < 2:
        raise BadValueError(f"Xavier needs at least 2 axes, but {name} has shape {shape}")
    outputs, inputs, *kernel = shape
    fans = {"avg": (inputs + outputs) / 2, "in": inputs, "out": outputs}
    require_choice("factor_type", factor_type, *fans)
    return math.sqrt(magnitude / (fans[factor_type] * math.prod(kernel)))


def rectifier_magnitude(slope: float) -> float:
    """The `magnitude` that keeps the variance through a rectifier with this negative slope."""
    return 2 / (1 + slope**2)


def bilinear_kernel(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """The last two axes of a weight with which a transposed convolution interpolates."""
    check(len(shape) == 4, f"a bilinear kernel has 4 axes, but {name} has shape {shape}")
    factor = math.ceil(shape[3] / 2)  # the width decides for both axes
    peak = factor - (1 + factor % 2) / 2
    rows, columns = (1 - np.abs(np.arange(length) - peak) / factor for length in shape[2:])
    return np.outer(rows, columns)


def lstm_bias(shape: tuple[int, ...], forget_bias: float) -> np.ndarray:
    """Zeros, but for the second of the four gates."""
    values, units = np.zeros(shape), shape[0] // 4
    values[units : 2 * units] = forget_bias
    return values

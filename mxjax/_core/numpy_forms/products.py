"""NumPy forms of matrix products, through BLAS."""

import math
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.numpy_forms.common import Array, Result, float_form, total


@float_form(ops.fully_connected)
def _fully_connected(
    x: Array, weight: Array, bias: Array | None = None, *, num_hidden: int, no_bias: bool, flatten: bool
) -> Result:
    shape = x.shape
    kept = shape[:1] if flatten else shape[:-1]
    rows = x if len(shape) == 2 else x.reshape(math.prod(kept), weight.shape[1])
    y = rows.dot(weight.T)
    if bias is not None:
        y += bias if bias.ndim == 1 else bias.T

    def pullback(needed: Any, g: Array) -> Any:
        g = g.reshape(len(rows), num_hidden)
        gradients = g.dot(weight).reshape(shape) if needed[0] else None, g.T.dot(rows) if needed[1] else None
        if bias is None:
            return gradients
        return *gradients, total(g, (0,)).reshape(bias.shape) if needed[2] else None

    return (y if len(shape) == 2 else y.reshape(*kept, num_hidden),), pullback


def _as_matrix(x: Array, first_alone: bool) -> Array:
    if x.ndim == 2:
        return x
    cut = 1 if first_alone else x.ndim - 1
    return x.reshape(math.prod(x.shape[:cut]), math.prod(x.shape[cut:]))


def _matmul(a: Array, b: Array) -> Array:
    if a.ndim == 2:
        return a.dot(b)
    if a.shape[-1] == 1:  # `matmul` does not give outer products to BLAS
        return a * b
    return np.matmul(_for_blas(a), _for_blas(b))


def _for_blas(x: Array) -> Array:
    """`x`, or a copy if `matmul` would pass BLAS over for its strides."""
    return x if min(x.strides[-2:]) == x.itemsize else np.ascontiguousarray(x)


def product(a: Array, b: Array, transpose_a: bool, transpose_b: bool) -> tuple[Array, Any]:
    """The product of two matrices, or of two equally long stacks of them, and its pullback."""
    left, right = a.mT if transpose_a else a, b.mT if transpose_b else b
    return _matmul(left, right), lambda needed, g: (
        (_matmul(right, g.mT) if transpose_a else _matmul(g, right.mT)) if needed[0] else None,
        (_matmul(g.mT, left) if transpose_b else _matmul(left.mT, g)) if needed[1] else None,
    )


def _is_dense(settings: Any, inputs: Any) -> bool:
    return settings["forward_stype"] in (None, "default")


@float_form(ops.dot, when=_is_dense)
def _dot(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool, forward_stype: Any) -> Result:
    y, pullback = product(
        _as_matrix(a, transpose_a), _as_matrix(b, not transpose_b), transpose_a, transpose_b
    )
    if a.ndim == b.ndim == 2:
        return (y,), pullback
    shapes, matrix = (a.shape, b.shape), y.shape
    kept = (a.shape[1:] if transpose_a else a.shape[:-1]) + (b.shape[:-1] if transpose_b else b.shape[1:])
    return (y.reshape(kept or 1),), lambda needed, g: [
        x if x is None else x.reshape(shape) for x, shape in zip(pullback(needed, g.reshape(matrix)), shapes)
    ]


@float_form(ops.batch_dot, when=_is_dense)
def _batch_dot(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool, forward_stype: Any) -> Result:
    y, pullback = product(a, b, transpose_a, transpose_b)
    return (y,), pullback


@float_form(
    ops.linalg_gemm2, when=lambda settings, inputs: settings["axis"] in (-2, len(inputs[0].shape) - 2)
)
def _gemm2(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool, alpha: float, axis: int) -> Result:
    y, pullback = product(a, b, transpose_a, transpose_b)
    return ((y,), pullback) if alpha == 1 else ((alpha * y,), lambda needed, g: pullback(needed, alpha * g))

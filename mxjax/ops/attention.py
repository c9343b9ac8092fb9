"""The two products of multi-head attention, on projections that are interleaved head by head.

An input has shape (steps, batch, heads * parts * width), where each head holds its parts (query,
key and value, or key and value) side by side. Scores have shape (batch * heads, queries, keys).
"""

import math

import jax.numpy as jnp

from mxjax._core.arrays import Array, precision, require_float
from mxjax._core.errors import require
from mxjax._core.operator.families import family

__all__ = [
    "interleaved_matmul_encdec_qk",
    "interleaved_matmul_encdec_valatt",
    "interleaved_matmul_selfatt_qk",
    "interleaved_matmul_selfatt_valatt",
]

operator = family(amp="widest")


def _parts(projections: Array, heads: int, count: int) -> list[Array]:
    """Each of the `count` parts, with shape (batch * heads, steps, width)."""
    require_float(projections)
    require(projections.ndim == 3, f"needs shape (steps, batch, features), not {projections.shape}")
    steps, batch, features = projections.shape
    require(
        heads > 0 and features % (heads * count) == 0,
        f"{features} features do not divide into {heads} heads of {count} parts",
    )
    split = projections.reshape(steps, batch * heads, count, features // (heads * count))
    return [split[:, :, part].swapaxes(0, 1) for part in range(count)]


def _scores(queries: Array, keys: Array) -> Array:
    require(queries.shape[::2] == keys.shape[::2], "queries and keys differ in batch size or in head width")
    return jnp.einsum("bqw,bkw->bqk", queries / math.sqrt(keys.shape[2]), keys, precision=precision())


def _attend(attention: Array, values: Array, heads: int) -> Array:
    batch_heads, steps, width = values.shape
    require(
        attention.ndim == 3 and attention.shape[::2] == (batch_heads, steps),
        f"attention has shape {attention.shape}, but ({batch_heads}, queries, {steps}) is needed",
    )
    mixed = jnp.matmul(attention, values, precision=precision())
    return mixed.swapaxes(0, 1).reshape(attention.shape[1], batch_heads // heads, heads * width)


@operator("_contrib_interleaved_matmul_selfatt_qk")
def interleaved_matmul_selfatt_qk(queries_keys_values: Array, *, heads: int) -> Array:
    """Compute self-attention's scores, `query . key / sqrt(width)`.

    No mask or softmax is applied.

    Args:
        queries_keys_values: Shape (steps, batch, heads * 3 * width). Each head's query, key and value lie
            side by side.
        heads: The number of attention heads.

    Returns:
        Scores of shape (batch * heads, steps, steps), with a row for each query.

    Examples:
        >>> ops.interleaved_matmul_selfatt_qk(jnp.ones((5, 2, 4 * 3 * 8)), heads=4).shape
        (8, 5, 5)
    """
    queries, keys, _ = _parts(queries_keys_values, heads, 3)
    return _scores(queries, keys)


@operator("_contrib_interleaved_matmul_selfatt_valatt")
def interleaved_matmul_selfatt_valatt(queries_keys_values: Array, attention: Array, *, heads: int) -> Array:
    """Sum self-attention's values with the weights `attention`.

    Args:
        queries_keys_values: Shape (steps, batch, heads * 3 * width). Each head's query, key and value lie
            side by side.
        attention: Shape (batch * heads, steps, steps), usually the softmax of the scores.
        heads: The number of attention heads.

    Returns:
        The heads' results side by side, of shape (steps, batch, heads * width).

    Examples:
        >>> projections, attention = jnp.ones((5, 2, 4 * 3 * 8)), jnp.ones((8, 5, 5))
        >>> ops.interleaved_matmul_selfatt_valatt(projections, attention, heads=4).shape
        (5, 2, 32)
    """
    return _attend(attention, _parts(queries_keys_values, heads, 3)[2], heads)


@operator("_contrib_interleaved_matmul_encdec_qk")
def interleaved_matmul_encdec_qk(queries: Array, keys_values: Array, *, heads: int) -> Array:
    """Compute cross-attention's scores, `query . key / sqrt(width)`.

    No mask or softmax is applied.

    Args:
        queries: The decoder's projections, of shape (queries, batch, heads * width).
        keys_values: The encoder's projections, of shape (keys, batch, heads * 2 * width). Each head's key and
            value lie side by side.
        heads: The number of attention heads.

    Returns:
        Scores of shape (batch * heads, queries, keys).
    """
    return _scores(_parts(queries, heads, 1)[0], _parts(keys_values, heads, 2)[0])


@operator("_contrib_interleaved_matmul_encdec_valatt")
def interleaved_matmul_encdec_valatt(keys_values: Array, attention: Array, *, heads: int) -> Array:
    """Sum an encoder's values with the weights `attention`.

    Args:
        keys_values: The encoder's projections, of shape (keys, batch, heads * 2 * width). Each head's key and
            value lie side by side.
        attention: Shape (batch * heads, queries, keys), usually the softmax of the scores.
        heads: The number of attention heads.

    Returns:
        The heads' results side by side, of shape (queries, batch, heads * width).
    """
    return _attend(attention, _parts(keys_values, heads, 2)[1], heads)

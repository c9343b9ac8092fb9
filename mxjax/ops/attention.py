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
    """Compute self-attention's scores, `query . key / sqrt(width)`, shaped (batch * heads, steps, steps).

    The input has shape (steps, batch, heads * 3 * width).
    """
    queries, keys, _ = _parts(queries_keys_values, heads, 3)
    return _scores(queries, keys)


@operator("_contrib_interleaved_matmul_selfatt_valatt")
def interleaved_matmul_selfatt_valatt(queries_keys_values: Array, attention: Array, *, heads: int) -> Array:
    """Weigh self-attention's values by `attention`. The output has shape (steps, batch, heads * width)."""
    return _attend(attention, _parts(queries_keys_values, heads, 3)[2], heads)


@operator("_contrib_interleaved_matmul_encdec_qk")
def interleaved_matmul_encdec_qk(queries: Array, keys_values: Array, *, heads: int) -> Array:
    """Compute the scores `query . key / sqrt(width)`, shaped (batch * heads, queries, keys).

    The inputs have shapes (queries, batch, heads * width) and (keys, batch, heads * 2 * width).
    """
    return _scores(_parts(queries, heads, 1)[0], _parts(keys_values, heads, 2)[0])


@operator("_contrib_interleaved_matmul_encdec_valatt")
def interleaved_matmul_encdec_valatt(keys_values: Array, attention: Array, *, heads: int) -> Array:
    """Weigh an encoder's values by `attention`. The output has shape (queries, batch, heads * width)."""
    return _attend(attention, _parts(keys_values, heads, 2)[1], heads)

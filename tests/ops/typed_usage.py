"""Ordinary code on `mxjax.ops`, which pyright and mypy must accept with exactly these types. It also runs."""

from typing import assert_type

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse

from mxjax import ops
from mxjax.ops import CSR, RowSparse

Array = jax.Array


def layers(x: Array, key: Array, training: bool) -> Array:
    weight, vector = np.ones((4, 3, 3, 3), np.float32), jnp.ones(4)
    x = assert_type(ops.convolution(x, weight, stride=2, pad=(1, 1)), Array)
    statistics = vector, vector, vector, vector
    x = assert_type(ops.batch_norm(x, *statistics), Array)
    x, mean, variance = assert_type(ops.batch_norm(x, *statistics, training=True), tuple[Array, Array, Array])
    assert_type(ops.batch_norm(x, *statistics, training=True, use_global_stats=True), Array)
    either = ops.sync_batch_norm(x, vector, vector, mean, variance, training=training, axis_name=None)
    x = either[0] if isinstance(either, tuple) else either
    x = assert_type(ops.leaky_relu(x, act_type="gelu"), Array)
    x = assert_type(ops.dropout(x, p=0.1, key=key, training=training), Array)
    x = ops.pooling(x, global_pool=True, pool_type="avg").reshape(-1, 4)
    return assert_type(ops.layer_norm(x, vector, vector), Array) + 1


def several_results(x: Array, key: Array) -> None:
    assert_type(ops.topk(x, k=2), Array)
    values, positions = assert_type(ops.topk(x, k=2, ret_typ="both", dtype=jnp.int32), tuple[Array, Array])
    first, second = assert_type(ops.split(x, num_outputs=2), tuple[Array, ...])
    assert_type(ops.concat([first, second, values], dim=1), Array)
    assert_type(ops.stack(first, second), Array)
    assert_type(ops.maximum(positions, 0), Array)
    assert_type(ops.random_normal(shape=x.shape, scale=x.std(), key=key), Array)
    assert_type(ops.adam_update(x, x, x, x, lr=0.1), tuple[Array, Array, Array])
    steps, flat, state = x[None], jnp.ones(56), jnp.zeros((1, 2, 2))
    assert_type(ops.rnn(steps, flat[:48], state, mode="gru"), Array)
    assert_type(ops.rnn(steps, flat[:48], state, mode="gru", state_outputs=True), tuple[Array, Array])
    lstm = ops.rnn(steps, jnp.ones(64), state, state, mode="lstm", state_outputs=True)
    assert_type(lstm, tuple[Array, Array, Array])
    _, total = ops.foreach(lambda row, total: (row, total + row), x, x[0])
    assert_type(ops.sum(total, axis=0), Array)


def sparse_arrays(x: Array, flag: bool) -> None:
    matrix = assert_type(ops.cast_storage(np.eye(2, dtype=np.float32), stype="csr"), CSR)
    assert_type(ops.relu(matrix), CSR)
    assert_type(ops.transpose(ops.mul_scalar(matrix, scalar=2)), CSR)
    assert_type(ops.broadcast_mul(x[:, :1], matrix), CSR)
    assert_type(ops.elemwise_add(matrix, matrix), CSR)
    assert_type(ops.elemwise_add(matrix, x[:, :2]), Array)
    assert_type(ops.concat([matrix, matrix], dim=0), CSR)
    assert_type(ops.dot(matrix, x), Array)
    assert_type(ops.dot(x, x, transpose_a=flag, transpose_b=not flag), Array)
    assert_type(ops.fully_connected(matrix, x.T), Array)
    rows = assert_type(ops.dot(matrix, x, transpose_a=True), RowSparse)
    assert_type(ops.sgd_update(x, rows, lr=0.1), Array)
    assert_type(ops.retain(rows, [0]), RowSparse)
    ops.dot(scipy.sparse.csr_matrix(np.eye(2, dtype=np.float32)), x).sum()


def main() -> None:
    key, x = jax.random.key(0), jnp.ones((2, 4))
    jax.eval_shape(jax.grad(lambda images: layers(images, key, True).sum()), jnp.ones((2, 3, 8, 8)))
    jax.eval_shape(several_results, x, key)
    sparse_arrays(x, True)


if __name__ == "__main__":
    main()

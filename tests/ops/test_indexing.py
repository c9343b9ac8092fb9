import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError

ROWS = np.array([[1, 2], [3, 4], [5, 6]], "float32")


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.take(ROWS, [-1], mode="raise"),
        lambda: ops.take(ROWS, [np.nan], mode="raise"),
        lambda: ops.gather_nd(ROWS, [[0], [2]]),
        lambda: ops.scatter_nd([1.0], [[-4]], shape=(3,)),
        lambda: ops.index_copy(ROWS, [3], ROWS[:1]),
        lambda: ops.sparse_embedding([3], ROWS, input_dim=3, output_dim=2),
    ],
)
def test_index_out_of_range_raises(call):
    with pytest.raises(MXNetError, match="is out of range for a length of"):
        call()


def test_under_jit_a_read_out_of_range_clips_and_a_write_does_nothing():
    np.testing.assert_array_equal(jax.jit(ops.gather_nd)(ROWS, jnp.array([[7, -9]])), [[5, 6], [1, 2]])
    written = jax.jit(ops.index_copy)(ROWS, jnp.array([7, 0]), -ROWS[:2])
    np.testing.assert_array_equal(written, [[-3, -4], [3, 4], [5, 6]])


def test_scatter_counts_negative_indices_from_the_end():
    np.testing.assert_array_equal(ops.scatter_nd([1, 2, 3], [[-1, 0, 2]], shape=(3,)), [2, 0, 3])


def test_index_too_large_for_32_bits_clips_to_the_last_row():
    np.testing.assert_array_equal(ops.take(ROWS, [3e9, -3e9]), [[5, 6], [1, 2]])


def test_boolean_mask_with_a_size_compiles_and_pads_with_zeros():
    keep = jax.jit(lambda index: ops.boolean_mask(ROWS, index, size=2))
    np.testing.assert_array_equal(keep(jnp.array([0, 0, 1])), [[5, 6], [0, 0]])
    np.testing.assert_array_equal(keep(jnp.array([1, 1, 1])), [[1, 2], [3, 4]])


def test_boolean_mask_without_a_size_says_what_jit_needs():
    with pytest.raises(MXNetError, match="give size"):
        jax.jit(ops.boolean_mask)(ROWS, jnp.array([0, 0, 1]))


def test_boolean_mask_may_keep_nothing_and_takes_any_axis():
    assert ops.boolean_mask(ROWS, [0, 0, 0]).shape == (0, 2)
    np.testing.assert_array_equal(ops.boolean_mask(ROWS, [0, 1], axis=1), [[2], [4], [6]])


def test_pick_takes_an_index_that_keeps_the_axis():
    np.testing.assert_array_equal(ops.pick(ROWS, [[1], [0], [1]]), [2, 3, 6])


def test_where_does_not_broadcast_a_row_of_conditions():
    with pytest.raises(MXNetError, match=r"condition has shape \(2,\)"):
        ops.where([1, 0], ROWS, ROWS)

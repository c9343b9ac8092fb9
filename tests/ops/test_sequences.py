import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError

STEPS = np.array([[1, 2], [3, 4], [5, 6]], "float32")
OPERATORS = [ops.sequence_last, ops.sequence_mask, ops.sequence_reverse]


@pytest.mark.parametrize(
    ("operator", "want"),
    [
        (ops.sequence_last, [1, 6]),
        (ops.sequence_mask, [[0, 2], [0, 4], [0, 6]]),
        (ops.sequence_reverse, [[1, 6], [3, 4], [5, 2]]),
    ],
)
def test_lengths_out_of_range_are_clamped(operator, want):
    np.testing.assert_array_equal(operator(STEPS, [-2, 9], use_sequence_length=True), want)


@pytest.mark.parametrize("operator", OPERATORS)
def test_lengths_get_a_zero_gradient(operator):
    gradient = jax.jit(jax.grad(lambda lengths: operator(STEPS, lengths, use_sequence_length=True).sum()))
    np.testing.assert_array_equal(gradient(jnp.array([1.0, 2.0])), [0, 0])


def test_narrow_lengths_work_on_a_longer_time_axis():
    steps = np.arange(300, dtype="int32")[:, None]
    assert ops.sequence_last(steps, np.array([200], "uint8"), use_sequence_length=True).tolist() == [199]


def test_lengths_are_refused_if_use_sequence_length_rules_them_out():
    with pytest.raises(MXNetError, match="sequence_length was given"):
        ops.sequence_mask(STEPS, [1, 2], use_sequence_length=False)


def test_reverse_needs_time_on_the_first_axis():
    with pytest.raises(MXNetError, match="axis must be 0"):
        ops.sequence_reverse(STEPS, axis=1)

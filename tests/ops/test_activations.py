import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, ops

KEY = jax.random.key(0)


def test_dropout_drops_with_chance_p_and_keeps_the_mean():
    output = np.asarray(ops.dropout(np.ones(20000, "float32"), p=0.75, key=KEY, training=True))
    np.testing.assert_array_equal(np.unique(output), [0, 4])
    assert output.mean() == pytest.approx(1, abs=0.05)


def test_dropout_shares_one_draw_along_its_axes_and_in_the_gradient():
    ones = jnp.ones((3, 40))
    output, pullback = jax.vjp(lambda x: ops.dropout(x, axes=(0,), mode="always", key=KEY), ones)
    assert set(output[0].tolist()) == {0, 2}
    np.testing.assert_array_equal(output, np.tile(output[0], (3, 1)))
    np.testing.assert_array_equal(pullback(ones)[0], output)


def test_rrelu_draws_slopes_between_its_bounds_in_training():
    data = np.append(-np.ones(5000, "float32"), np.float32(3))
    output, mask = ops.leaky_relu(
        data, act_type="rrelu", lower_bound=0.2, upper_bound=0.6, key=KEY, training=True
    )
    np.testing.assert_array_equal(output, data * mask)
    np.testing.assert_allclose(np.quantile(mask[:-1], [0, 0.5, 1]), [0.2, 0.4, 0.6], atol=0.01)
    assert mask[-1] == 1


@pytest.mark.parametrize(
    ("gamma", "expected"),
    [([2], [[2, 2], [2, 2]]), ([2, 3], [[2, 3], [2, 3]]), ([[1, 2], [3, 4]], [[1, 2], [3, 4]])],
)
def test_prelu_lays_its_slopes_along_the_first_two_axes(gamma, expected):
    output = ops.leaky_relu(-np.ones((2, 2, 1), "float32"), np.float32(gamma), act_type="prelu")
    np.testing.assert_array_equal(-output[..., 0], expected)


def test_elu_has_a_finite_gradient_for_large_inputs():
    assert jax.grad(lambda x: ops.leaky_relu(x, act_type="elu"))(200.0) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ops.dropout(x, training=True), "dropout needs a random key"),
        (lambda x: ops.dropout(x, p=1.5), "between 0 and 1"),
        (lambda x: ops.leaky_relu(x, act_type="rrelu", training=True), "needs a random key"),
        (lambda x: ops.leaky_relu(x, np.ones(4, "float32"), act_type="prelu"), "does not fit"),
        (lambda x: ops.activation(x.astype("int32"), act_type="relu"), "floating-point"),
    ],
)
def test_bad_calls_name_the_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call(np.ones((2, 3), "float32"))

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, ops


def test_foreach_stacks_outputs_and_carries_states():
    outputs, total = ops.foreach(lambda x, total: (x * total, total + x), jnp.array([1.0, 2.0, 3.0]), 1.0)
    np.testing.assert_array_equal(outputs, [1, 4, 12])
    assert total == 7


def test_foreach_refuses_data_of_two_lengths():
    with pytest.raises(MXNetError, match="one length"):
        ops.foreach(lambda x, state: (x, state), [jnp.ones(2), jnp.ones(3)], ())


def double_until_ten(x):
    return ops.while_loop(lambda x: x < 10, lambda x: (x, [2 * x]), [x], max_iterations=4)


def test_while_loop_pads_with_zeros_and_stops_at_max_iterations():
    outputs, (last,) = jax.jit(jax.vmap(double_until_ten))(jnp.array([3.0, 0.5, 11.0]))
    np.testing.assert_array_equal(outputs, [[3, 6, 0, 0], [0.5, 1, 2, 4], [0, 0, 0, 0]])
    np.testing.assert_array_equal(last, [12, 8, 11])


def test_while_loop_has_the_gradient_of_the_steps_that_ran():
    assert jax.grad(lambda x: double_until_ten(x)[1][0])(3.0) == 4


def test_cond_takes_no_gradient_from_the_other_branch():
    slope = jax.jit(jax.grad(lambda x: ops.cond(x > 0, lambda: jnp.sqrt(x), lambda: -x)))
    assert (slope(4.0), slope(-1.0)) == (0.25, -1)


def test_cond_refuses_several_conditions():
    with pytest.raises(MXNetError, match=r"one element.*\(2,\)"):
        ops.cond(jnp.ones(2), lambda: 1, lambda: 0)

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mxjax import ops
from mxjax._core.errors import MXNetError


def floats(*values):
    return np.array(values, "float32")


def integers(*values):
    return np.array(values, "int32")


def test_logarithms_are_whole_at_the_powers_of_their_base():
    assert_array_equal(ops.log2(2 ** np.arange(-30, 30, dtype="float32")), np.arange(-30, 30))
    assert_array_equal(ops.log10(10 ** np.arange(8, dtype="int32")), np.arange(8))


def test_integer_squares_and_powers_are_exact_past_float32():
    assert_array_equal(ops.square(integers(4097)), [16785409])
    assert_array_equal(ops.power_scalar(integers(3), scalar=17), [129140163])


def test_integer_powers_wrap_around_for_any_exponent():
    assert_array_equal(ops.power(integers(2, -1, 0, 1), integers(64, 65, 128, 2**30)), [0, -1, 0, 1])


def test_zero_to_the_zero_has_a_zero_gradient():
    assert jax.grad(lambda x: ops.power_scalar(x, scalar=0)[0])(floats(0)) == 0


def test_relu_has_a_second_derivative_and_keeps_nan_in_its_gradient():
    slope = jax.grad(lambda x: ops.relu(x).sum())
    assert_array_equal(slope(floats(-1, 0, 2, np.nan)), [0, 0, 1, np.nan])
    assert_array_equal(jax.grad(lambda x: (slope(x) * x).sum())(floats(-1, 2)), [0, 1])


@pytest.mark.parametrize(
    "divide",
    [
        lambda: ops.broadcast_div(integers(1, 2), integers(0)),
        lambda: ops.div_scalar(integers(1), scalar=0.5),
        lambda: ops.rdiv_scalar(integers(1, 0), scalar=3),
    ],
)
def test_integer_division_by_zero_raises(divide):
    with pytest.raises(MXNetError, match="integer division by zero"):
        divide()


def test_integer_division_by_zero_gives_zero_under_jit():
    assert_array_equal(jax.jit(ops.elemwise_div)(integers(7, -7), integers(0, 2)), [0, -3])


def test_a_traced_scalar_does_not_promote():
    result = jax.jit(lambda x, s: ops.mul_scalar(x, scalar=s))(jnp.ones(1, jnp.bfloat16), np.float32(1.5))
    assert (result.dtype, result[0]) == (jnp.bfloat16, 1.5)


@pytest.mark.parametrize(
    ("function", "rhs", "cause"),
    [
        (ops.elemwise_add, floats(1), r"shape \(1,\)"),
        (ops.broadcast_add, floats(1, 2, 3), "do not broadcast"),
        (ops.broadcast_add, integers(1), "does not promote"),
    ],
)
def test_operands_that_do_not_match_raise(function, rhs, cause):
    with pytest.raises(MXNetError, match=cause):
        function(floats(1, 2), rhs)


def test_amp_multicast_never_turns_floats_into_integers():
    whole, half = ops.amp_multicast(integers(1), np.array([1.5], "float16"), num_outputs=2)
    assert (whole.dtype, half.dtype, half[0]) == ("int32", "float16", 1.5)


def test_amp_multicast_widens_float16_with_bfloat16_to_float32():
    results = ops.amp_multicast(jnp.ones(1, jnp.float16), jnp.full(1, 2.0**100, jnp.bfloat16), num_outputs=2)
    assert [(x.dtype, x[0]) for x in results] == [("float32", 1), ("float32", 2.0**100)]


def test_all_finite_accepts_float64_beyond_float32():
    with jax.enable_x64(True):
        assert_array_equal(ops.all_finite(np.array([1e300])), [1])

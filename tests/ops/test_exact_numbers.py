"""Results that a rounding too many, or a NaN, would change. The expected values are MXNet's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxjax as mx
from mxjax import ops

NUMBERS = np.arange(4096, dtype="float32").reshape(4, -1)
QUOTIENTS = NUMBERS / np.float32(61)
NAN = np.nan


def optimized(function):
    """As users run it: the tests' own flags turn XLA's optimisation off."""
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 3})


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.div_scalar(x, scalar=61),
        lambda x: ops.div_scalar(x, scalar=x[0, 61]),
        lambda _: ops.div_scalar(NUMBERS, scalar=61),
        lambda x: ops.elemwise_div(x, ops.full(shape=x.shape, value=61)),
        lambda x: ops.broadcast_div(x, ops.full(shape=(4, 1), value=61)),
        lambda x: ops.broadcast_div(x, x[:1, 61:62]),
        jax.vmap(lambda x: ops.div_scalar(x, scalar=61)),
        lambda x: jax.jvp(lambda x: ops.div_scalar(x, scalar=61), [x], [x])[0],
    ],
)
def test_a_quotient_is_rounded_once(function):
    assert_array_equal(optimized(function)(NUMBERS), QUOTIENTS)


def test_two_divisions_stay_two():
    twice = optimized(lambda x: ops.div_scalar(ops.div_scalar(x, scalar=61), scalar=7))
    assert_array_equal(twice(NUMBERS), QUOTIENTS / np.float32(7))


def test_the_floor_of_a_quotient_is_exact_eagerly_and_in_a_graph():
    x = mx.nd.array(NUMBERS)
    for result in ((x / 61).floor(), mx.sym.floor(mx.sym.var("x") / 61).eval(x=x)[0]):
        assert_array_equal(result.asnumpy(), NUMBERS // 61)


def test_a_quotient_has_its_tangent_at_infinity_and_nan():
    x = jnp.array([np.inf, NAN, 1])
    assert_array_equal(jax.jvp(lambda x: ops.div_scalar(x, scalar=2), [x], [jnp.ones(3)])[1], [0.5] * 3)


def batch_mean(x):
    return ops.batch_norm(x[:1], *[jnp.ones(2)] * 4, output_mean_var=True, training=True)[1]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.mean(x, axis=3),
        lambda x: ops.moments(x, axes=(3,))[0],
        lambda x: ops.pooling(x, pool_type="avg", global_pool=True),
        lambda x: ops.pooling(x, pool_type="avg", kernel=(1, 41), pad=(0, 1), count_include_pad=False),
        lambda x: ops.pooling_v1(x, pool_type="avg", kernel=(1, 41)),
        lambda x: ops.adaptive_avg_pooling_2d(x),
        lambda x: ops.adaptive_avg_pooling_2d(jnp.tile(x, 2)[..., 1:], output_size=(1, 2)),
        lambda x: ops.layer_norm(x, jnp.ones(41), jnp.ones(41)),
        lambda x: ops.instance_norm(x, jnp.ones(2), jnp.ones(2)),
        batch_mean,
        lambda x: ops.l2_normalization(41 * x.reshape(-1, 1).repeat(2, 1).at[:, 1].set(0))[:, 0],
        lambda x: ops.image_normalize(41 * x[:, :1], std=(41,)),
        lambda x: ops.div_sqrt_dim(41 * jnp.tile(x, 41)),
        lambda x: ops.correlation(x.swapaxes(1, 3), x.swapaxes(1, 3), max_displacement=0),
    ],
)
def test_41_divided_by_41_is_one(function):
    assert_array_equal(optimized(function)(np.ones((2, 2, 1, 41), "float32")), 1)


def test_to_tensor_divides_each_level_exactly():
    levels = np.arange(256, dtype="uint8").reshape(16, 16, 1)
    assert_array_equal(optimized(ops.image_to_tensor)(levels)[0], levels[..., 0] / np.float32(255))


@pytest.mark.parametrize("spell", [int, float, str, lambda n: str(float(n))])
@pytest.mark.parametrize("big", [2**24 + 1, 2**31 - 1])
def test_a_large_scalar_is_exact_on_int32_data(big, spell):
    data = np.array([big - 1, big, 3], "int32")
    calls = {
        "_equal_scalar": ({}, [0, 1, 0]),
        "_minus_scalar": ({}, [-1, 0, 3 - big]),
        "_maximum_scalar": ({}, [big] * 3),
        "_slice_assign_scalar": ({"begin": (0,), "end": (1,)}, [big, big, 3]),
    }
    x = mx.nd.array(data, dtype="int32")
    for name, (attributes, want) in calls.items():
        given = {"scalar": spell(big), **attributes}
        assert_array_equal(getattr(ops, name[1:])(data, **given), want)
        assert_array_equal(getattr(mx.nd._internal, name)(x, **given).asnumpy(), want)
        graph = getattr(mx.sym._internal, name)(mx.sym.var("x"), **given)
        assert_array_equal(graph.eval(x=x)[0].asnumpy(), want)


def test_int32_arrays_are_filled_with_large_numbers_exactly():
    big = 2**31 - 1
    assert mx.sym.full((1,), big, dtype="int32").eval()[0].asscalar() == big
    assert_array_equal(mx.nd.arange(big - 2, big, dtype="int32").asnumpy(), [big - 2, big - 1])
    assert_array_equal(ops.one_hot(np.zeros(1), depth=2, on_value=float(big), dtype="int32"), [[big, 0]])


@pytest.mark.parametrize(("scalar", "whole"), [(2**24 + 1.5, 2**24 + 1), (0.29 * 100, 28)])
def test_a_fraction_is_truncated_before_it_is_rounded(scalar, whole):
    assert_array_equal(ops.plus_scalar(np.zeros(1, "int32"), scalar=scalar), [whole])


def test_clip_keeps_large_integers_within_its_bounds():
    """MXNet rounds the bounds to float32, and so leaves them."""
    data = 2**24 + np.arange(5, dtype="int32")
    assert_array_equal(ops.clip(data, a_min=2**24 + 1, a_max=2**24 + 3) - 2**24, [1, 1, 2, 3, 3])
    assert_array_equal(ops.clip(data, a_min=0, a_max=2**24), [2**24] * 5)
    assert_array_equal(ops.clip(data, a_min=-1e10, a_max=2**31), data)


@pytest.mark.parametrize("function", [ops.maximum, ops.minimum, ops.broadcast_maximum, ops.broadcast_minimum])
def test_neither_operand_of_an_extreme_has_a_gradient_beside_a_nan(function):
    result, pullback = jax.vjp(function, jnp.array([NAN, 1, NAN, 1]), jnp.array([1, NAN, NAN, 1]))
    assert_array_equal(result, [NAN, NAN, NAN, 1])
    assert_array_equal(pullback(jnp.ones(4)), [[0, 0, 0, 1], [0, 0, 0, 0]])


@pytest.mark.parametrize(
    ("function", "gradient"),
    [
        (lambda x: ops.maximum_scalar(x, scalar=1), [0, 1]),
        (lambda x: ops.minimum_scalar(x, scalar=NAN), [0, 0]),
        (lambda x: ops.hard_sigmoid(x, alpha=0.25), [0, 0.25]),
    ],
)
def test_a_bound_passes_no_gradient_beside_a_nan(function, gradient):
    result, pullback = jax.vjp(function, jnp.array([NAN, 1]))
    assert np.isnan(result[0])
    assert_array_equal(pullback(jnp.ones(2))[0], gradient)

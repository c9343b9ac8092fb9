"""NumPy mode's operators where MXNet has no answer to record: bad calls, and its wrong gradients."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, nd, ops, sym

X = np.arange(6, dtype="float32").reshape(2, 3)


def test_nd_and_sym_have_none_of_the_names():
    assert [name for name in (*dir(nd._internal), *dir(sym._internal)) if name.startswith("_np")] == []


def test_shapes_are_numpys_outside_numpy_mode_too():
    assert (ops.np_sum(X).shape, ops.np_zeros().shape, ops.np_ones(shape=(0, 2)).shape) == ((), (), (0, 2))


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (lambda x: ops.np_where_lscalar(X > 2, x, scalar=1), lambda x: jnp.where(X > 2, 1, x)),
        (lambda x: ops.np_rarctan2_scalar(x, scalar=3), lambda x: jnp.arctan2(3, x)),
        (lambda x: ops.np_copysign_scalar(x, scalar=-1), lambda x: -x),
        (lambda x: ops.np_rot90(x, axes=(0, 1)), lambda x: x.T[::-1]),
        (
            lambda x: ops.np_matmul(x[:, None, None], np.stack([X.T, -X.T])),
            lambda x: x[:, None, None] @ np.stack([X.T, -X.T]),
        ),
    ],
)
def test_the_gradient_is_the_derivative(function, reference):
    np.testing.assert_allclose(jax.jacobian(function)(X + 1), jax.jacobian(reference)(X + 1), rtol=1e-6)


def test_dtypes_that_mxnet_does_not_mix_are_promoted():
    assert ops.np_less(np.int32([2, 3]), np.float32(2.5)).tolist() == [True, False]
    assert ops.np_subtract(np.uint8([200]), np.int8([-100])).tolist() == [300]


def test_around_rounds_integers_to_even_tens():
    assert ops.np_around(np.int32([15, 25, -16]), decimals=-1).tolist() == [20, 20, -20]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.np_add(X, X.T), "do not broadcast"),
        (lambda: ops.np_bitwise_and(X, X), "needs integers"),
        (lambda: ops.np_sum(X, initial=1), "initial is not supported"),
        (lambda: ops.np_max(X[:0]), "length 0"),
        (lambda: ops.np_reshape(X, newshape=(4, -1)), "cannot put the 6 elements"),
        (lambda: ops.np_reshape(X, newshape=6, order="F"), "order must be one of C"),
        (lambda: ops.npx_reshape(X, newshape=(-3, -4)), "only an axis of length 1"),
        (lambda: ops.np_broadcast_to(X, shape=(3,)), "cannot broadcast"),
        (lambda: ops.np_vstack(X, X[0, :2]), "has shape"),
        (lambda: ops.np_matmul(X, X), "cannot contract lengths 3 and 2"),
        (lambda: ops.np_average(X, X[0]), "weights must have"),
    ],
)
def test_a_bad_call_names_its_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()

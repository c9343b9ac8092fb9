import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mxjax import ops
from mxjax._core.errors import MXNetError


def test_prod_has_its_true_gradient_at_zero():
    assert_array_equal(jax.grad(lambda x: ops.prod(x)[0])(np.array([0, 2, 3], "float32")), [6, 0, 0])


def test_float16_accumulates_in_float32():
    assert_array_equal(ops.mean(np.full(5000, 100, "float16")), [100])


def test_mean_of_more_items_than_uint8_can_count():
    assert_array_equal(ops.mean(np.zeros(256, "uint8")), [0])


def test_norm_of_integers_is_exact():
    assert_array_equal(ops.norm(np.array([3, 4], "int32")), [5])


def test_norm_of_tiny_numbers_does_not_underflow():
    assert_allclose(ops.norm(np.array([3e-30, 4e-30], "float32")), [5e-30], rtol=1e-6)


def test_argmax_raises_only_for_a_position_that_its_dtype_cannot_hold():
    rows = np.eye(301, dtype="uint8")
    assert_array_equal(ops.argmax(rows[255]), [255])
    with pytest.raises(MXNetError, match="uint8 cannot hold a position"):
        ops.argmax(rows[300])


@pytest.mark.parametrize(("axis", "cause"), [((0, -2), "twice"), (2, "out of range")])
def test_bad_axes_raise(axis, cause):
    with pytest.raises(MXNetError, match=cause):
        ops.sum(np.ones((2, 2), "float32"), axis=axis)

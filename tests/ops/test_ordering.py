import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mxjax import ops
from mxjax._core.errors import MXNetError


def awkward_rows(dtype, length):
    """Many ties, and each dtype's extreme and special values."""
    if "int" in dtype:
        values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 100]
    else:
        values = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, 1 + np.finfo(dtype).eps, -1.5]
    return np.random.default_rng(0).choice(np.array(values, dtype), (2, length))


@pytest.mark.parametrize("is_ascend", [True, False])
@pytest.mark.parametrize(
    ("dtype", "length", "x64"),
    [
        ("float32", 20, False),
        ("float32", 300, False),
        ("float32", 300, True),
        ("float32", 70_000, False),
        ("float16", 300, False),
        ("float64", 300, True),
        ("int32", 300, False),
        ("uint8", 300, False),
    ],
)
def test_ties_keep_their_order_and_nan_is_largest(dtype, length, x64, is_ascend):
    rows = awkward_rows(dtype, length)
    ranks = np.unique(rows, return_inverse=True)[1].reshape(rows.shape)
    order = np.argsort(ranks if is_ascend else -ranks, kind="stable")

    @jax.jit
    def run(x):
        top = ops.topk(x, k=length - 1, is_ascend=is_ascend)
        return ops.sort(x, is_ascend=is_ascend), ops.argsort(x, is_ascend=is_ascend), top

    with jax.enable_x64(x64):
        values, positions, top = jax.device_get(run(rows))
    assert_array_equal(values, np.take_along_axis(rows, order, -1))
    assert_array_equal(positions, order)
    assert_array_equal(top, order[:, :-1])


def test_sort_has_a_gradient_along_its_default_axis():
    gradient = jax.grad(lambda x: ops.sort(x) @ np.array([10, 20, 30], "float32"))
    assert_array_equal(gradient(np.array([3, 1, 2], "float32")), [30, 10, 20])


def test_positions_that_the_dtype_cannot_hold_raise():
    with pytest.raises(MXNetError, match="uint8 cannot hold positions up to 256"):
        ops.argsort(np.zeros(257, "float32"), dtype="uint8")


def test_topk_of_more_items_than_there_are_raises():
    with pytest.raises(MXNetError, match="only 2 elements"):
        ops.topk(np.zeros(2, "float32"), k=3)

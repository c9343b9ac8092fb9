import numpy as np
import pytest

from mxjax import MXNetError, ops


def ones(*shape):
    return np.ones(shape, "float32")


def test_lrn_window_may_be_wider_than_the_channels():
    output = ops.lrn(np.float32([1, 2]).reshape(1, 2, 1, 1), nsize=7, alpha=7, beta=1, knorm=5)
    np.testing.assert_allclose(output.ravel(), [0.1, 0.2], rtol=1e-6)


def test_l2_normalization_squares_half_precision_in_float32():
    np.testing.assert_allclose(ops.l2_normalization(np.float16([[300, 400]])), [[0.6, 0.8]], rtol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.layer_norm(ones(2, 3), ones(2), ones(2)), r"gamma has shape \(2,\), but \(3,\)"),
        (lambda: ops.group_norm(ones(1, 3, 2), ones(2), ones(2), num_groups=2), "3 channels do not divide"),
        (lambda: ops.instance_norm(ones(2, 3), ones(3), ones(3)), "at least 3 dimensions"),
        (lambda: ops.l2_normalization(ones(2, 3), mode="channel"), "at least 3 dimensions"),
        (lambda: ops.lrn(ones(1, 4, 1, 1), nsize=0), "must be positive"),
    ],
)
def test_bad_calls_name_the_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()

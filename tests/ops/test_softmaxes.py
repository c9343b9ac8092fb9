import numpy as np
import pytest

from mxjax import MXNetError, ops

DATA = np.zeros((2, 2), "float32")


def test_softmax_clamps_lengths_that_are_out_of_range():
    output = ops.softmax(DATA, np.int32([5, -1]), use_length=True)
    np.testing.assert_array_equal(output, [[0.5, 0.5], [0, 0]])


def test_softmax_sums_half_precision_in_float32():
    output = ops.softmax(np.zeros(2**17, "float16"))
    assert (output.dtype, output[0]) == ("float16", 2**-17)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.softmax(DATA, np.float32([1, 2]), use_length=True), "must hold integers"),
        (lambda: ops.softmax(DATA, axis=2), "axis 2 is out of range"),
        (lambda: ops.log_softmax(DATA, use_length=True), "takes no lengths"),
        (lambda: ops.softmax_activation(DATA, mode="channel"), "at least 3 dimensions"),
    ],
)
def test_bad_calls_name_the_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()


def test_a_scalar_is_a_row_of_one_item():
    assert [f(np.float32(3)).tolist() for f in (ops.softmax, ops.softmin, ops.log_softmax)] == [1, 1, 0]

import numpy as np
import pytest

from mxjax import MXNetError, ops


def test_a_round_trip_is_within_half_a_step():
    data = np.linspace(-1, 2, 50, dtype="float32")
    np.testing.assert_allclose(ops.dequantize(*ops.quantize_v2(data)), data, atol=1.001 / 127.5)


def test_zeros_stay_zero():
    np.testing.assert_array_equal(ops.quantize_v2(np.zeros(2, "float32"))[0], 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.quantize_v2(np.uint8([200])), "data is already uint8"),
        (lambda: ops.dequantize(np.int32([1]), np.float32([0]), np.float32([1])), "int8 or uint8, not int32"),
    ],
)
def test_bad_calls_name_the_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()

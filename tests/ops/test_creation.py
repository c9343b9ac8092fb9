import pytest
from numpy.testing import assert_array_equal

from mxjax import ops
from mxjax._core.errors import MXNetError


def test_arange_keeps_a_fractional_step_in_float16():
    assert_array_equal(ops.arange(start=0, stop=2, step=0.5, dtype="float16"), [0, 0.5, 1, 1.5])


@pytest.mark.parametrize(
    ("function", "attributes", "cause"),
    [
        (ops.zeros, dict(shape=(0, 3)), "positive lengths"),
        (ops.ones, {}, "one axis or more"),
        (ops.arange, dict(start=3, stop=3), "cannot count"),
        (ops.arange, dict(start=1e18), "cannot count"),
        (ops.arange, dict(start=3, step=0), "step must not be 0"),
        (ops.arange, dict(start=3, infer_range=True), "needs a graph"),
    ],
)
def test_an_array_of_no_definite_size_is_refused(function, attributes, cause):
    with pytest.raises(MXNetError, match=cause):
        function(**attributes)

import numpy as np

from mxjax._parity.case import Case, real, whole

HALF, DOUBLE = real(3, dtype="float16"), real(2, dtype="float64")

CASES = [
    Case("Cast", [real(2, 3)], dict(dtype="float64"), wrt=(0,)),
    Case("Cast", [[-1.7, 300, 2.9]], dict(dtype="uint8")),
    Case("Cast", [[0, 0.5, -2]], dict(dtype="bool")),
    Case("amp_cast", [real(2, 3)], dict(dtype="float16"), wrt=(0,)),
    Case("amp_cast", [whole(3, dtype="int32")], dict(dtype="float16")),
    Case("amp_cast", [DOUBLE], dict(dtype="float16")),
    Case("amp_multicast", [HALF, real(2, 2)], dict(num_outputs=2), wrt=(0, 1)),
    Case("amp_multicast", [real(2), HALF, DOUBLE], dict(num_outputs=3, cast_narrow=True)),
    Case("amp_multicast", [HALF, DOUBLE], dict(num_outputs=2)),
    Case("amp_multicast", [DOUBLE, HALF], dict(num_outputs=2)),
    Case("all_finite", [real(2, 3)]),
    Case("all_finite", [[1, np.inf]]),
    Case("multi_all_finite", [real(2, 3), [1, np.nan]], dict(num_arrays=2)),
    Case("multi_all_finite", [HALF, HALF], dict(num_arrays=2)),
    Case("multi_sum_sq", [real(2, 3), real(4)], dict(num_arrays=2)),
    Case("multi_sum_sq", [DOUBLE], dict(num_arrays=1)),
    Case("_contrib_allclose", [[1, np.nan, np.inf], [1.05, np.nan, np.inf]], dict(rtol=0.1)),
    Case("_contrib_allclose", [[1, np.nan], [1, np.nan]], dict(equal_nan=False)),
    Case("_contrib_allclose", [[1, 2], [1, 2.1]], dict(atol=0.05)),
]

import numpy as np

from mxjax._parity.case import Case, real, whole

CASES = [
    Case("_zeros", [], dict(shape=(2, 3))),
    Case("_ones", [], dict(shape=2, dtype="int8")),
    Case("_full", [], dict(shape=(2, 1), value=-2.7, dtype="int32")),
    Case("_zeros_without_dtype", [], dict(shape=(2,), dtype=4), formula=lambda: np.zeros(2, "int32")),
    Case("_set_value", [], dict(src=2.5), formula=lambda: np.array([2.5], "float32")),
    Case("_eye", [], dict(N=3)),
    Case("_eye", [], dict(N=2, M=4, k=-1, dtype="uint8")),
    Case("_arange", [], dict(start=1, stop=3, step=0.7, repeat=2)),
    Case("_arange", [], dict(start=4, dtype="int64")),
    Case("_arange", [], dict(start=5.5, stop=0, step=-1.5, dtype="int32")),
    Case("_linspace", [], dict(start=-1, stop=2, num=5)),
    Case("_linspace", [], dict(start=0, stop=5, num=4, endpoint=False, dtype="int32")),
    Case("_linspace", [], dict(start=2, stop=3, num=1)),
    Case("_contrib_arange_like", [real(2, 3)], dict(start=1, step=0.5, repeat=2)),
    Case("_contrib_arange_like", [whole(2, 3, dtype="int32")], dict(axis=-1, step=2)),
    Case("zeros_like", [real(2, 3)], wrt=(0,)),
    Case("ones_like", [whole(2, dtype="uint8")]),
    Case("shape_array", [real(2, 3)]),
    Case("size_array", [real(2, 3)]),
]

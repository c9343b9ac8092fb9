import numpy as np

from mxjax._parity.case import Case, real, whole

CUBE = real(2, 3, 2)
WITH_NAN = [[1, np.nan, 2], [3, 4, np.nan]]

CASES = [
    *(
        Case(name, [CUBE], dict(axis=(0, -1)), wrt=(0,))
        for name in ("sum", "mean", "prod", "nansum", "nanprod", "max", "min", "norm")
    ),
    Case("sum", [CUBE], dict(axis=(), exclude=True)),
    Case("sum", [CUBE], dict(axis=1, exclude=True, keepdims=True), wrt=(0,)),
    Case("sum", [CUBE], dict(axis=(0, 1, 2), exclude=True)),
    Case("mean", [np.array([200, 100], "uint8")]),
    Case("mean", [np.array([-1, -2], "int32")]),
    Case("mean", [real(4, 3, dtype="float16")], dict(axis=0), wrt=(0,)),
    Case("nansum", [WITH_NAN], dict(axis=1), wrt=(0,), derivative=False),
    Case("nanprod", [WITH_NAN], dict(axis=1), wrt=(0,), derivative=False),
    Case("max", [[3, 3, 1]], wrt=(0,), derivative=False),
    Case("min", [whole(2, 3, dtype="int8")], dict(keepdims=True)),
    Case("norm", [[[1, -2], [0, 4]]], dict(ord=1), wrt=(0,), derivative=False),
    Case("norm", [[[3e30, 4e30], [3, 4]]], dict(axis=1, keepdims=True)),
    Case("norm", [real(4, dtype="float16")], dict(out_dtype="float32")),
    Case("_square_sum", [real(2, 3)], dict(axis=1), formula=lambda x: (x * x).sum(1)),
    Case("moments", [CUBE], dict(axes=(0, 2)), wrt=(0,)),
    Case("moments", [CUBE], dict(axes=1, keepdims=True)),
    Case("argmax", [CUBE], dict(axis=1), wrt=(0,)),
    Case("argmax", [whole(2, 4, high=3, dtype="int32")], dict(keepdims=True)),
    Case("argmax", [WITH_NAN], dict(axis=1)),
    Case("argmin", [CUBE], dict(axis=-1, keepdims=True)),
    Case("argmin", [CUBE]),
    Case("argmax_channel", [CUBE]),
    Case("cumsum", [CUBE], dict(axis=1), wrt=(0,)),
    Case("cumsum", [CUBE], dict(dtype="int32")),
    Case("_histogram", [[-1, 0, 1, 1.5, 2, 4, 5]], dict(bin_cnt=4, range=(0, 4))),
    Case("_histogram", [[1, 2, 2]], dict(bin_cnt=2, range=(2, 2))),
    Case("_histogram", [real(3, 4), [-1.5, 0, 0.5, 1]]),
    Case("dot", [real(2, 3), real(3, 4)], wrt=(0, 1)),
    Case("dot", [real(3), real(3)], wrt=(0, 1)),
    Case("dot", [real(2, 3, 4), real(5, 1, 2)], dict(transpose_a=True, transpose_b=True), wrt=(0, 1)),
    Case("dot", [real(2, 3, dtype="float64"), real(3, dtype="float64")]),
    Case("batch_dot", [real(2, 3, 4), real(2, 4, 1)], wrt=(0, 1)),
    Case("batch_dot", [real(2, 1, 4, 3), real(2, 1, 2, 4)], dict(transpose_a=True, transpose_b=True)),
    Case("khatri_rao", [real(2, 2), real(3, 2), real(2, 2)]),
]

import numpy as np

from mxjax._parity.case import Case, positive, real, whole

MASK = np.array([[True, False, True], [True, True, True]])
SMALL = np.array([[100, 100, 3], [1, 2, 7]], "int8")
SMOOTH = ["_np_sum", "_np_prod", "_npi_mean", "_np_max", "_np_min"]

CASES = [
    *(Case(name, [positive(2, 3, 2)], dict(axis=(0, -1)), wrt=(0,)) for name in SMOOTH),
    *(Case(name, [positive(2, 3)], wrt=(0,)) for name in ("_np_sum", "_npi_mean", "_np_max")),
    *(Case(name, [real()], wrt=(0,)) for name in ("_np_sum", "_npi_mean")),
    *(Case(name, [MASK], dict(axis=1)) for name in ("_np_sum", "_npi_mean", "_np_min", "_np_all", "_np_any")),
    *(Case(name, [SMALL], dict(axis=1)) for name in ("_npi_mean", "_np_max", "_npi_argmin")),
    *(Case(name, [real(0, 3)], dict(axis=0)) for name in ("_np_sum", "_npi_mean", "_np_all")),
    Case("_np_prod", [real(0, 3)], formula=np.prod),  # MXNet gives 0
    Case("_np_sum", [real(2, 3)], dict(axis=()), wrt=(0,)),
    Case("_np_sum", [real(2, 3, dtype="float16")], dict(axis=1, keepdims=True), wrt=(0,)),
    Case("_np_sum", [SMALL], dict(dtype="int32")),
    Case("_np_sum", [[1.6, 1.6]], dict(dtype="int32")),
    Case("_npi_mean", [SMALL], dict(dtype="float64")),
    Case("_np_max", [[1, 5, 5]], wrt=(0,), derivative=False),
    Case("_np_max", [real(0, 3)], dict(axis=1)),
    Case("_np_any", [[0, 0.5]], dict(keepdims=True)),
    Case("_npi_argmax", [real(2, 3)], dict(axis=-1)),
    Case("_npi_argmax", [[[1, 5], [5, np.nan]]], dict(keepdims=True)),
    Case("_npi_argmin", [real()], dict(axis=0)),
    Case("_npi_var", [real(2, 3)], dict(axis=1, ddof=1), wrt=(0,), derivative=False),
    Case("_npi_var", [whole(2, 3, dtype="int32")], dict(axis=1)),
    Case("_npi_std", [real(2, 3)], dict(keepdims=True, dtype="float64")),
    Case("_npi_std", [real()]),
    Case("_npi_average", [real(2, 3), positive(2)], dict(axis=0), wrt=(0, 1)),
    Case(
        "_npi_average",
        [real(2, 3), positive(2, 3)],
        dict(axis=1, returned=True),
        wrt=(0, 1),
        derivative=False,
    ),
    Case("_npi_average", [whole(2, 3, dtype="int32")], dict(axis=1, weighted=False, returned=True)),
]

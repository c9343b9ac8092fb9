import numpy as np

from mxjax._parity.case import Case, real
from mxjax._parity.cases.linalg import DEFINITE, GENERAL

REAL_SPECTRUM = np.array([[[1, 2, 0], [0.5, 3, 1], [2, 0, 7]]], "float32")
TENSOR = (np.eye(6) * 3 + np.sin(np.arange(36) ** 2).reshape(6, 6)).astype("float32")

CASES = [
    Case("_npi_norm", [real(2, 3, 2)], dict(flag=-2), wrt=(0,)),
    *(Case("_npi_norm", [real(2, 3)], dict(ord=x, axis=(1,)), wrt=(0,)) for x in (1, 3, -1)),
    Case("_npi_norm", [[0, 2, -1]], dict(ord=0)),
    *(Case("_npi_norm", [real(2, 3, 4)], dict(ord=x)) for x in (1, 2, -np.inf)),
    Case("_npi_norm", [real(4, 3, 2)], dict(ord=-2, axis=(2, 0), flag=0, keepdims=True)),
    *(Case("_npi_norm", [real(2, 3)], dict(flag=x), wrt=(0,)) for x in (1, 2)),
    *(Case("_npi_norm", [x], dict(flag=-2)) for x in (real(), real(0, 2), real(4, dtype="float16"))),
    Case("_npi_norm", [real(2, 0)], dict(ord=-1, axis=(1,))),
    Case("_npi_svd", [real(2, 2, 3)], wrt=(0,)),
    Case("_npi_svd", [GENERAL[0].astype("float64")]),
    Case("_npi_svd", [real(0, 3)]),
    # It reads one triangle, but spreads the gradient over both.
    Case("_npi_cholesky", [DEFINITE], wrt=(0,), derivative=False),
    Case("_npi_cholesky", [real(0, 2, 2)]),
    Case("_npi_solve", [GENERAL, real(2, 3, 2)], wrt=(0, 1)),
    Case("_npi_solve", [DEFINITE.astype("int32"), real(2, 3)]),
    Case("_npi_solve", [real(0, 0), real(0)]),
    Case("_npi_tensorinv", [TENSOR.reshape(2, 3, 6)], wrt=(0,)),
    Case("_npi_tensorinv", [TENSOR.reshape(6, 3, 2)], dict(ind=1)),
    Case("_npi_tensorsolve", [TENSOR.reshape(2, 3, 6), real(2, 3)], wrt=(0, 1)),
    Case("_npi_tensorsolve", [TENSOR.reshape(2, 3, 6), real(6)], dict(a_axes=(0, 1))),
    Case("_npi_tensorsolve", [real(), real()]),
    Case("_npi_pinv", [GENERAL[:, :2], [0.9, 0.01]]),
    Case("_npi_pinv_scalar_rcond", [GENERAL[0, :, :2]], wrt=(0,), derivative=False),
    Case("_npi_pinv_scalar_rcond", [real(0, 3)]),
    *(Case(name, [REAL_SPECTRUM]) for name in ("_npi_eig", "_npi_eigvals")),
    *(Case(name, [real(0, 0)]) for name in ("_npi_eig", "_npi_eigh")),
    Case("_npi_eigvals", [DEFINITE.astype("int32")]),
    Case("_npi_eigh", [GENERAL]),
    Case("_npi_eigh", [GENERAL[0].astype("int64")], dict(UPLO="U")),
    Case("_npi_eigvalsh", [GENERAL], dict(UPLO="U"), wrt=(0,), derivative=False),
]

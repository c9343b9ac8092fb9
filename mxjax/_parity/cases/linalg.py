import numpy as np

from mxjax._parity.case import Case, positive, real

DEFINITE = np.array([[[4, 1, -1], [1, 3, 0.5], [-1, 0.5, 2]], [[2, -1, 0], [-1, 5, 1], [0, 1, 3]]], "float32")
GENERAL = np.array([[[1, 3, -1], [2, 1, 0.5], [-1, 2, 4]], [[2, -1, 1], [0.5, 3, 1], [1, 2, 3]]], "float32")
TURNED = dict(transpose=True, rightside=True, lower=False, alpha=0.5)

CASES = [
    Case("_linalg_gemm", [real(2, 3), real(3, 4), real(2, 4)], dict(alpha=2, beta=-0.5), wrt=(0, 1, 2)),
    Case("_linalg_gemm", [real(1, 2), real(2, 1), [[np.nan]]], dict(beta=0)),
    Case(
        "_linalg_gemm",
        [real(3, 2, 4), real(1, 2, 3), real(4, 2, 1)],
        dict(transpose_a=True, transpose_b=True, axis=0),
        wrt=(0, 1, 2),
    ),
    Case("_linalg_gemm2", [real(2, 2, 3), real(2, 4, 3)], dict(transpose_b=True, alpha=3), wrt=(0, 1)),
    Case("_linalg_gemm2", [real(2, 3, 2, 4), real(2, 4, 2, 1)], dict(axis=-3)),
    Case("_linalg_syrk", [real(2, 2, 3)], dict(alpha=2), wrt=(0,)),
    Case("_linalg_syrk", [real(2, 3)], dict(transpose=True)),
    *(Case(name, [GENERAL, real(2, 3, 2)], wrt=(0, 1)) for name in ("_linalg_trmm", "_linalg_trsm")),
    *(Case(name, [GENERAL, real(2, 2, 3)], TURNED, wrt=(0, 1)) for name in ("_linalg_trmm", "_linalg_trsm")),
    Case("_linalg_sumlogdiag", [positive(3, 3)], wrt=(0,)),
    Case("_linalg_extractdiag", [real(2, 3, 3)], dict(offset=-1), wrt=(0,)),
    Case("_linalg_makediag", [real(2, 2)], dict(offset=1), wrt=(0,)),
    Case("_linalg_extracttrian", [real(2, 3, 3)], dict(lower=False), wrt=(0,)),
    Case("_linalg_extracttrian", [real(4, 4)], dict(offset=1)),
    Case("_linalg_maketrian", [real(2, 6)], wrt=(0,)),
    Case("_linalg_maketrian", [real(3)], dict(offset=-2, lower=False)),
    Case("_linalg_maketrian", [real(6)], dict(lower=False)),
    # These read one triangle, but spread the gradient over both.
    Case("_linalg_potrf", [DEFINITE], wrt=(0,), derivative=False),
    Case("_linalg_potrf", [np.triu(DEFINITE[0])], dict(lower=False), wrt=(0,), derivative=False),
    Case("_linalg_syevd", [GENERAL], wrt=(0,), derivative=False),
    Case("_linalg_syevd", [DEFINITE[0].astype("float64")]),
    Case("_linalg_potri", [np.tril(GENERAL)], wrt=(0,)),
    Case("_linalg_potri", [np.triu(GENERAL[1])], dict(lower=False), wrt=(0,)),
    Case("_linalg_gelqf", [GENERAL[:, :2]], wrt=(0,)),
    Case("_linalg_gelqf", [GENERAL[0]]),
    *(Case(name, [GENERAL], wrt=(0,)) for name in ("_linalg_inverse", "_linalg_det", "_linalg_slogdet")),
    *(
        Case(name, [[[1, 2], [2, 4]]], wrt=(0,), derivative=False)
        for name in ("_linalg_det", "_linalg_slogdet")
    ),
]

from mxjax._parity.case import Case, real, whole

CUBE = real(2, 4, 3)
TIED = [1, 3, -0.0, 3, 0, -0.0]

CASES = [
    Case("sort", [CUBE], dict(axis=1), wrt=(0,)),
    Case("sort", [CUBE], dict(axis=None, is_ascend=False)),
    Case("sort", [whole(2, 5, low=-9, dtype="int32")]),
    Case("argsort", [CUBE], dict(axis=0)),
    Case("argsort", [TIED], dict(is_ascend=False, dtype="int32")),
    Case("argsort", [real(70, dtype="float64")]),
    Case("topk", [CUBE], dict(axis=1, k=2, ret_typ="both"), wrt=(0,)),
    Case("topk", [TIED], dict(k=5, dtype="uint8")),
    Case("topk", [CUBE], dict(k=0, ret_typ="value", is_ascend=True), wrt=(0,)),
    Case("topk", [CUBE], dict(axis=None, k=5, ret_typ="mask")),
    Case("topk", [whole(2, 6, low=-99, dtype="int32")], dict(k=2, ret_typ="both", is_ascend=True)),
]

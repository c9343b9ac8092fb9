import numpy as np

from mxjax._parity.case import Case, positive, real, whole

ARITHMETIC = ["mod", "power", "maximum", "minimum", "hypot"]
TESTS = ["equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal"]
TESTS += ["logical_and", "logical_or", "logical_xor"]
BASIC = ["add", "sub", "mul", "div"]
SAME_SHAPE = [*(f"elemwise_{name}" for name in BASIC), *(f"_{name}" for name in ARITHMETIC), "_grad_add"]
WITH_SCALAR = ["plus", "minus", "rminus", "mul", "div", "rdiv", "rmod", "rpower", *ARITHMETIC]
SIGNED = np.array([7, -7, 7, -7, 1], "int32"), np.array([2, 2, -2, -2, 3], "int32")

CASES = [
    *(
        Case(name, [positive(2, 3), positive(2, 3)], wrt=(0, 1) * (name != "_grad_add"))
        for name in SAME_SHAPE
    ),
    *(
        Case(f"broadcast_{name}", [positive(2, 1, 3), positive(2, 1)], wrt=(0, 1))
        for name in BASIC + ARITHMETIC
    ),
    *(Case(f"_{name}_scalar", [positive(2, 3)], dict(scalar=1.3), wrt=(0,)) for name in WITH_SCALAR),
    *(Case(f"_{name}", [[0, 0, 1, 2, 2], [0, 1, 0, 2, 1]]) for name in TESTS),
    *(Case(f"broadcast_{name}", [[[0], [1], [2]], [0, 1]]) for name in TESTS),
    *(Case(f"_{name}_scalar", [[0, 1, 2]], dict(scalar=1)) for name in TESTS),
    *(Case(name, list(SIGNED)) for name in ("elemwise_div", "_mod", "_power", "_hypot", "_greater")),
    *(Case(name, [[1, 2], [1, 3]], wrt=(0, 1), derivative=False) for name in ("_maximum", "_minimum")),
    Case("_maximum", [[np.nan, 1], [1, np.nan]]),
    Case("_mod", [[7, -7, 7], [0, 2, -2]], wrt=(0,), derivative=False),
    Case("_power_scalar", [real(4)], dict(scalar=2), wrt=(0,)),
    Case("_mul_scalar", [SIGNED[0]], dict(scalar=2.7)),
    Case("_mul_scalar", [SIGNED[0]], dict(scalar=2.7, is_int=False)),
    Case("_plus_scalar", [np.array([True, False])], dict(scalar=2)),
    Case("_plus_scalar", [whole(3, dtype="uint8")], dict(scalar=-5)),
    Case("_div_scalar", [real(3, dtype="float16")], dict(scalar=0.3), wrt=(0,)),
    Case("_scatter_elemwise_div", [real(3), positive(3)]),
    Case("_scatter_plus_scalar", [real(3)], dict(scalar=2), wrt=(0,)),
    Case("_scatter_minus_scalar", [real(3)], dict(scalar=2), wrt=(0,)),
    Case("add_n", [real(2, 2), real(2, 2), real(2, 2)], wrt=(0, 1, 2)),
]

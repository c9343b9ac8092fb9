import numpy as np

from mxjax._parity.case import Case, positive, real, whole

UNARY = """absolute negative sign square reciprocal rint ceil floor trunc fix sqrt cbrt exp expm1 log log2
    log10 log1p sin cos tan arcsin arccos arctan degrees radians sinh cosh tanh arcsinh arctanh"""
PREDICATES = "logical_not isnan isinf isposinf isneginf isfinite"
ARITHMETIC = ["add", "subtract", "multiply", "true_divide", "mod", "power", "copysign", "ldexp", "arctan2"]
REFLECTED = ["rsubtract", "rtrue_divide", "rmod", "rpower", "rcopysign", "rldexp", "rarctan2"]
TESTS = ["equal", "not_equal", "greater", "greater_equal", "less", "less_equal"]
ON_INTEGERS = ["lcm", "bitwise_and", "bitwise_or", "bitwise_xor"]
SPECIAL = [0, 1, np.nan, np.inf, -np.inf]
SIGNED = np.array([7, -7, 0, -6], "int32"), np.array([2, 3, -2, -4], "int32")
MASK = np.array([True, False, True])
MIXED = [
    ("add", "float16", "int64"),
    ("add", "uint8", "int32"),
    ("add", "bool", "bool"),
    ("subtract", "int32", "float32"),
    ("multiply", "bool", "float32"),
    ("multiply", "bool", "int8"),
    ("true_divide", "int64", "int64"),
    ("true_divide", "uint8", "float64"),
    ("power", "int32", "int64"),
    ("power", "bool", "bool"),
]

CASES = [
    *(Case(f"_npi_{name}", [real(3, low=0.1, high=0.9)], wrt=(0,)) for name in UNARY.split()),
    Case("_npi_arccosh", [real(3, low=1.5, high=3)], wrt=(0,)),
    Case("_npi_exp", [real()], wrt=(0,)),
    Case("_npi_abs", [real(0, 2)]),
    Case("_npi_sqrt", [whole(4, dtype="int32")]),
    Case("_npi_rint", [[0.5, 1.5, -0.5, -1.5]]),
    Case("_npx_relu", [real(5)], wrt=(0,)),
    Case("_npx_sigmoid", [real()], wrt=(0,)),
    *(Case(f"_npi_{name}", [SPECIAL]) for name in PREDICATES.split()),
    Case("_npi_isposinf", [SIGNED[0]]),
    Case("_npi_bitwise_not", [SIGNED[0]]),
    Case("_npi_bitwise_not", [MASK]),
    Case("_npi_around", [[0.5, 1.5, 2.5, -1.5]], wrt=(0,), derivative=False),
    *(Case("_npi_around", [real(4, high=900)], dict(decimals=n)) for n in (1, -2)),
    Case("_npi_nan_to_num", [real(2)], wrt=(0,)),
    Case("_npi_nan_to_num", [SPECIAL], wrt=(0,), derivative=False),
    Case("_npi_nan_to_num", [SPECIAL], dict(nan=2, posinf=3, neginf=-4)),
    *(Case(f"_npi_{name}", [real(2, 1, 3), positive(2, 1)], wrt=(0, 1)) for name in ("copysign", "arctan2")),
    *(Case(f"_npi_{name}", [positive(2, 1), positive(3)], wrt=(0, 1)) for name in [*ARITHMETIC, "hypot"]),
    *(
        Case(f"_npi_{name}_scalar", [positive(3)], dict(scalar=1.3, is_int=False), wrt=(0,))
        for name in ARITHMETIC + REFLECTED
        if name not in ("copysign", "rcopysign", "rarctan2")
    ),
    # MXNet's backward pass fails for these, or gives no derivative.
    *(Case(f"_npi_{x}_scalar", [real(4)], dict(scalar=-1.3)) for x in ("copysign", "rcopysign", "rarctan2")),
    Case("_npi_where_lscalar", [MASK, real(2, 1)], dict(scalar=2.5)),
    *(
        Case(f"_npi_{name}", [whole(3, dtype=a, high=2), whole(3, low=1, high=4, dtype=b)])
        for name, a, b in MIXED
    ),
    Case("_npi_multiply", [real(2, dtype="float16"), real()], wrt=(0, 1)),
    Case("_npi_multiply", [real(2, 3), MASK], wrt=(0,)),
    Case("_npi_add", [real(), real()], wrt=(0, 1)),
    Case("_npi_add", [real(0, 3), real(3)]),
    Case("_npi_mod", list(SIGNED)),
    Case("_npi_multiply_scalar", [real()], dict(scalar=2), wrt=(0,)),
    Case("_npi_multiply_scalar", [SIGNED[0]], dict(scalar=2.5, is_int=False)),
    Case("_npi_rsubtract_scalar", [MASK], dict(scalar=1)),
    Case("_npi_true_divide_scalar", [SIGNED[0]], dict(scalar=2)),
    *(Case(f"_npi_{name}", [[[0], [1], [2]], [0, 1]]) for name in TESTS),
    *(Case(f"_npi_{name}_scalar", [[0, 1, 2]], dict(scalar=1)) for name in TESTS),
    Case("_npi_less_scalar", [SIGNED[1]], dict(scalar=2.5, is_int=False)),
    Case("_npi_equal_scalar", [MASK], dict(scalar=2)),
    Case("_npi_equal", [real(), real(0)]),
    *(Case(f"_npi_{name}", list(SIGNED)) for name in ON_INTEGERS),
    *(Case(f"_npi_{name}_scalar", [SIGNED[0]], dict(scalar=6)) for name in ON_INTEGERS),
    Case("_npi_bitwise_xor", [MASK, np.roll(MASK, 1)]),
    Case("_npi_where", [MASK, real(2, 1), real()], wrt=(1, 2)),
    Case("_npi_where", [[0, 0.5], whole(2, dtype="int32"), whole(3, 1, dtype="int32")]),
    Case("_npi_where", [MASK, real(3), real(0, 1)], formula=np.where),  # MXNet crashes
    Case("_npi_where_rscalar", [MASK, real(2, 1)], dict(scalar=2.5), wrt=(1,)),
    Case("_npi_where_scalar2", [SIGNED[0]], dict(x=1.5, y=-2)),
]

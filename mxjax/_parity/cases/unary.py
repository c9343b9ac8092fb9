from mxjax._parity.case import Case, positive, real, whole

ANYWHERE = """negative abs square relu exp expm1 sin cos arctan degrees radians sinh cosh tanh arcsinh erf
sigmoid softsign sign round rint ceil floor trunc fix _copy _contrib_div_sqrt_dim"""
POSITIVE = "reciprocal sqrt rsqrt cbrt rcbrt log log2 log10 log1p gamma gammaln"
WITHIN_ONE = "tan arcsin arccos arctanh erfinv"
TIES = [-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5]

CASES = [
    *(Case(name, [real(2, 3)], wrt=(0,)) for name in ANYWHERE.split()),
    *(Case(name, [positive(2, 3)], wrt=(0,)) for name in POSITIVE.split()),
    *(Case(name, [real(2, 3, low=-0.9, high=0.9)], wrt=(0,)) for name in WITHIN_ONE.split()),
    Case("arccosh", [real(2, 3, low=1.1, high=4)], wrt=(0,)),
    *(
        Case(name, [TIES], wrt=(0,), derivative=False)
        for name in ("round", "rint", "abs", "relu", "_contrib_round_ste", "_contrib_sign_ste", "BlockGrad")
    ),
    Case("sign", [[float("nan"), float("-inf"), 0]]),
    Case("logical_not", [TIES], wrt=(0,), derivative=False),
    Case("gamma", [[-2.5, -0.5, 0, 5]]),
    Case("gamma", [whole(6, low=1, high=9, dtype="int32")]),
    Case("sqrt", [whole(6, high=200, dtype="uint8")]),
    Case("negative", [whole(3, dtype="uint8")]),
    Case("tanh", [real(4, dtype="float16")], wrt=(0,)),
    Case("exp", [real(4, dtype="float64")], wrt=(0,)),
    Case("hard_sigmoid", [real(2, 4)], dict(alpha=0.6, beta=0.3), wrt=(0,)),
    Case("hard_sigmoid", [[-2, 0, 2]], dict(alpha=0.25), wrt=(0,), derivative=False),
    Case("clip", [real(2, 4)], dict(a_min=-0.5, a_max=1), wrt=(0,)),
    Case("clip", [TIES], dict(a_min=-0.5, a_max=1.5), wrt=(0,), derivative=False),
    Case("clip", [[0, 5]], dict(a_min=3, a_max=1)),
    Case("clip", [whole(6, high=255, dtype="uint8")], dict(a_min=-1, a_max=99.5)),
    Case("smooth_l1", [real(2, 4)], dict(scalar=1.2), wrt=(0,)),
    Case("_contrib_quadratic", [real(2, 3)], dict(a=0.5, b=-2, c=3), wrt=(0,)),
    Case("_contrib_div_sqrt_dim", [whole(2, 5, high=99, dtype="int32")]),
    Case("_contrib_gradientmultiplier", [real(3)], dict(scalar=-1.5), wrt=(0,), derivative=False),
    Case("_identity_with_attr_like_rhs", [real(3), real(3)], wrt=(0, 1)),
    Case("_copyto", [real(3)], formula=lambda x: x),
]

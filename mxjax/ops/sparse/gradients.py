"""How MXNet stores the gradients of operators, which decides the rows that a lazy update moves.

This holds for dense inputs too: the weight in `dot(csr, 2 * weight)` has a row-sparse gradient.
"""

from mxjax._core.operator.sparse_gradients import store_gradients

store_gradients("cast_storage _copy _copyto _identity_with_attr_like_rhs", "unchanged", "zero")
store_gradients("Flatten reshape_like", "cotangent", "zero")
store_gradients(
    "add_n elemwise_add elemwise_sub _grad_add negative exp _mul_scalar _div_scalar _plus_scalar "
    "_minus_scalar _rminus_scalar _scatter_plus_scalar _scatter_minus_scalar _contrib_round_ste "
    "_contrib_sign_ste _contrib_gradientmultiplier",
    "cotangent",
)
store_gradients("abs relu sign square", "alike")
store_gradients("where", "zero", "dense")
store_gradients(
    "BlockGrad zeros_like ones_like shape_array size_array ceil fix floor rint round trunc argmax argmin "
    "argsort logical_not",
    "zero",
)
_TESTS = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor"
for _test in _TESTS.split():
    store_gradients(f"_{_test} _{_test}_scalar broadcast_{_test}", "zero")

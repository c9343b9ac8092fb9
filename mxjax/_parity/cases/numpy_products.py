from mxjax._parity.case import Case, real

DOT = [((2, 3), (3, 4)), ((3,), (3,)), ((2, 3), (3,)), ((2, 3), (2, 3, 2)), ((), (2,))]
MATMUL = [((2, 2, 2, 3), (2, 3, 2)), ((2, 2, 3), (3, 2)), ((3,), (2, 3, 2)), ((3,), (3,))]

CASES = [
    *(Case("_np_dot", [real(*a), real(*b)], wrt=(0, 1)) for a, b in DOT),
    Case("_np_dot", [real(2, 0, dtype="float64"), real(0, 3, dtype="float64")]),
    *(Case("_npi_matmul", [real(*a), real(*b)], wrt=(0, 1)) for a, b in MATMUL),
    # MXNet sums the wrong terms into the gradient of an operand that is broadcast along an inner axis.
    Case("_npi_matmul", [real(2, 1, 2, 3), real(3, 3, 2)], wrt=(1,)),
    Case(
        "_npi_tensordot",
        [real(2, 3, 4), real(4, 1, 2)],
        dict(a_axes_summed=(2, 0), b_axes_summed=(0, -1)),
        wrt=(0, 1),
    ),
    *(Case("_npi_tensordot_int_axes", [real(2, 3), real(2, 3)], dict(axes=n), wrt=(0, 1)) for n in (2, 0)),
]

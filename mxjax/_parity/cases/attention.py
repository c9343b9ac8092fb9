from mxjax._parity.case import Case, real

HEADS = dict(heads=2)

CASES = [
    Case("_contrib_interleaved_matmul_selfatt_qk", [real(3, 2, 12)], HEADS, wrt=(0,)),
    Case("_contrib_interleaved_matmul_selfatt_valatt", [real(3, 2, 12), real(4, 3, 3)], HEADS, wrt=(0, 1)),
    Case("_contrib_interleaved_matmul_encdec_qk", [real(2, 2, 4), real(3, 2, 8)], HEADS, wrt=(0, 1)),
    Case("_contrib_interleaved_matmul_encdec_valatt", [real(3, 2, 8), real(4, 2, 3)], HEADS, wrt=(0, 1)),
]

from mxjax._parity.case import Case, real, whole

TIES = [-200, -127.6, -2.5, -0.5, 0.5, 1.5, 100.5, 300]
WIDE = whole(3, 8, low=-(2**30), high=2**30, dtype="int32")

CASES = [
    Case("_contrib_quantize", [real(3, 8), [-1], [1.5]]),
    Case("_contrib_quantize", [TIES, [-127], [3]], dict(out_type="int8")),
    Case("_contrib_quantize_v2", [real(3, 8)], dict(out_type="uint8")),
    Case("_contrib_quantize_v2", [TIES], dict(min_calib_range=-5, max_calib_range=127.5)),
    Case("_contrib_quantize_v2", [real(3, 8)], dict(out_type="auto", min_calib_range=0, max_calib_range=1.5)),
    Case("_contrib_quantize_v2", [whole(4, dtype="int8")]),
    Case("_contrib_dequantize", [whole(6, high=256, dtype="uint8"), [1], [2]]),
    Case("_contrib_dequantize", [whole(6, low=-128, high=128, dtype="int8"), [-3], [2]]),
    Case("_contrib_requantize", [WIDE, [-10], [20]]),
    Case("_contrib_requantize", [WIDE, [-10], [20]], dict(min_calib_range=-1, max_calib_range=6)),
    Case("_contrib_requantize", [WIDE, [-10], [20]], dict(out_type="uint8")),
]

"""The dtypes and constants of `mx.np`."""

from builtins import bool

from numpy import bool_, e, finfo, float16, float32, float64, inf, int8, int32, int64, nan, newaxis, pi, uint8

__all__ = ["bool", "bool_", "finfo", "float16", "float32", "float64", "int8", "int32", "int64", "uint8"]
__all__ += [
    "NAN",
    "NINF",
    "NZERO",
    "NaN",
    "PINF",
    "PZERO",
    "_STR_2_DTYPE_",
    "e",
    "inf",
    "nan",
    "newaxis",
    "pi",
]

NAN = NaN = nan
PINF, NINF, PZERO, NZERO = inf, -inf, 0.0, -0.0

_STR_2_DTYPE_ = {
    kind.__name__: kind for kind in (float16, float32, float64, uint8, int8, int32, int64, bool)
} | {"bool_": bool_, "None": None}

"""The numbers by which MXNet's files name dtypes and storage types."""

import numpy as np

DTYPE_BY_CODE = {
    0: "float32",
    1: "float64",
    2: "float16",
    3: "uint8",
    4: "int32",
    5: "int8",
    6: "int64",
    7: "bool",
    12: "bfloat16",
}
CODE_BY_DTYPE = {name: code for code, name in DTYPE_BY_CODE.items()}

STORAGE_TYPES = ("default", "row_sparse", "csr")
"""Indexed by code."""


def dtype_named(name: str) -> np.dtype:
    """NumPy lacks bfloat16. Its library is imported only for files that need it."""
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes

    return np.dtype(ml_dtypes.bfloat16)

"""What NumPy has dropped since 1.19."""

import functools
import math
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, SupportsIndex

import numpy as np

from mxjax.compatibility.hooks import add_names, after_import


def restore() -> None:
    """Nothing that works in today's NumPy changes its result."""
    add_names(np, _dropped_names())
    vars(np)["fromstring"] = _with_binary_mode(np.fromstring)
    after_import("mxjax.ndarray", _convert_results)


def _dropped_names() -> dict[str, Any]:
    moved = ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")
    return {
        **{kind.__name__: kind for kind in (int, float, complex, object, str)},
        **{name: getattr(np.exceptions, name) for name in moved},
        **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), np.inf),
        **dict.fromkeys(("NaN", "NAN"), np.nan),
        "NINF": -np.inf,
        "PZERO": 0.0,
        "NZERO": -0.0,
        "unicode": str,
        "bool8": np.bool_,
        "int0": np.intp,
        "uint0": np.uintp,
        "float_": np.float64,
        "longfloat": np.longdouble,
        "complex_": np.complex128,
        "cfloat": np.complex128,
        "string_": np.bytes_,
        "unicode_": np.str_,
        "product": np.prod,
        "cumproduct": np.cumprod,
        "alltrue": np.all,
        "sometrue": np.any,
        "round_": np.round,
        "row_stack": np.vstack,
        "trapz": np.trapezoid,
        "mat": np.asmatrix,
        "math": math,
        "warnings": warnings,
        "asscalar": lambda a: a.item(),
        "alen": lambda a: len(np.atleast_1d(a)),
        "msort": lambda a: np.sort(a, axis=0),
        "in1d": lambda ar1, ar2, *args, **kwargs: np.isin(ar1, ar2, *args, **kwargs).ravel(),
        "asfarray": lambda a, dtype=float: np.asarray(a, dtype if np.dtype(dtype).kind in "fc" else float),
    }


def _with_binary_mode(parse: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    @functools.wraps(parse)
    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "", **more: Any) -> Any:
        if sep:
            return parse(string, dtype, count, sep=sep, **more)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    return fromstring


class ScalarLike(np.ndarray):
    """An array that, if it has one element, converts to a Python number whatever its rank.

    MXNet has no arrays of rank 0, so its programs call `float` on shape (1,). It prints and pickles as a
    plain array.
    """

    def _number(self) -> Any:
        return self.item() if self.size == 1 else np.asarray(self)

    def __float__(self) -> float:
        return float(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else _scalar_like(np.asarray(array))

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def _scalar_like(array: np.ndarray) -> np.ndarray:
    """Only single numbers and columns of them get the subclass, which would slow other arrays down."""
    if array.shape[1:] == (1,) or (array.size == 1 and array.ndim):
        return array.view(ScalarLike)
    return array


def _convert_results(nd: ModuleType) -> None:
    def converting(asnumpy: Callable[[Any], np.ndarray]) -> Callable[[Any], np.ndarray]:
        return functools.wraps(asnumpy)(lambda self: _scalar_like(asnumpy(self)))

    for kind in (nd.NDArray, nd.sparse.BaseSparseNDArray):
        kind.asnumpy = converting(kind.asnumpy)

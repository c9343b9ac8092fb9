"""What NumPy has dropped since 1.19."""

import functools
import math
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, SupportsIndex

import numpy as np

from mxjax.compatibility.hooks import add_names, after_import

_UP_TO_DATE = ("jax", "mxjax", "numpy", "pandas", "scipy", "sklearn")
"""Libraries that count on today's errors."""


def restore() -> None:
    """Nothing that works in today's NumPy changes its value."""
    if not np.get_printoptions()[
        "legacy"
    ]:  # programs parse lists that they print: [1.0], not [np.float32(1.0)]
        np.set_printoptions(legacy="1.25")
    add_names(np, _dropped_names())
    vars(np).update(
        fromstring=_with_binary_mode(np.fromstring),
        array=_lenient_array(np.array),
        save=_lenient_save(np.save),
    )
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


def _lenient_array(make: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Lists of unequal length gave an array of objects, and `copy=False` copied if it had to."""

    @functools.wraps(make)
    def array(*args: Any, **options: Any) -> np.ndarray:
        try:
            return make(*args, **options)
        except ValueError as error:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if caller != __name__ and caller.partition(".")[0] in _UP_TO_DATE:
                raise
            if options.get("copy") is False:
                return array(*args, **options | {"copy": None})
            if "inhomogeneous" in str(error) and len(args) == 1 and options.get("dtype") is None:
                return make(*args, **options | {"dtype": object})
            raise

    return array


def _lenient_save(write: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(write)
    def save(file: Any, arr: Any, *args: Any, **options: Any) -> None:
        write(file, np.array(arr) if isinstance(arr, list | tuple) else arr, *args, **options)

    return save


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

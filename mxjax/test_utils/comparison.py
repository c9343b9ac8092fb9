"""Comparisons of NumPy arrays and NDArrays, with tolerances that follow the dtype."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxjax.ndarray import NDArray

__all__ = [
    "checkShapes",
    "locationError",
    "almost_equal",
    "assert_allclose",
    "assert_almost_equal",
    "assert_almost_equal_ignore_nan",
    "assert_almost_equal_with_err",
    "compare_ndarray_tuple",
    "default_atols",
    "default_numeric_eps",
    "default_rtols",
    "effective_dtype",
    "get_atol",
    "get_etol",
    "get_rtol",
    "get_tolerance",
    "get_tols",
    "same",
    "same_array",
]

Tolerance = float | Mapping[Any, float] | None
"""A number, a number for each dtype, or None for the dtype's default."""

_FLOATS = tuple(map(np.dtype, ("float16", "float32", "float64")))
_EXACT = dict.fromkeys(map(np.dtype, ("bool", "int8", "uint8", "int32", "uint32", "int64", "uint64")), 0)


def to_numpy(array: Any) -> np.ndarray:
    return array.asnumpy() if isinstance(array, NDArray) else np.asarray(array)


def default_rtols() -> dict[np.dtype, float]:
    """The relative tolerance of each dtype."""
    return {**dict(zip(_FLOATS, (1e-2, 1e-4, 1e-5))), **_EXACT}


def default_atols() -> dict[np.dtype, float]:
    """The absolute tolerance of each dtype."""
    return {**dict(zip(_FLOATS, (1e-1, 1e-3, 1e-20))), **_EXACT}


def default_numeric_eps() -> dict[np.dtype, float]:
    """The step of a finite difference in each dtype."""
    return dict(zip(_FLOATS, (2.0**-6, 2.0**-9, 2.0**-14)))


def effective_dtype(dat: Any) -> np.dtype:
    """The dtype whose tolerance applies to an array. It is the array's own: products do not use TF32."""
    return np.dtype(dat.dtype)


def get_tolerance(dat: Any, tol: Tolerance, default_tol: Mapping[Any, float]) -> float:
    """`tol` as a number for this array."""
    if tol is not None and not isinstance(tol, Mapping):
        return tol
    return {**default_tol, **(tol or {})}[effective_dtype(dat)]


def get_tols(x: Any, y: Any, rtol: Tolerance, atol: Tolerance) -> tuple[float, float]:
    """The relative and absolute tolerances for comparing two arrays: those of the coarser dtype."""
    pair = [a if hasattr(a, "dtype") else np.asarray(a) for a in (x, y)]
    relative = max(get_tolerance(a, rtol, default_rtols()) for a in pair)
    return relative, max(get_tolerance(a, atol, default_atols()) for a in pair)


def get_rtol(rtol: float | None = None, dtype: Any = np.float64) -> float:
    """`rtol`, or the dtype's default."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_atol(atol: float | None = None, dtype: Any = np.float64) -> float:
    """`atol`, or the dtype's default."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_etol(etol: float | None = None) -> float:
    """The share of items that may differ: `etol`, or none."""
    return etol or 0


def same(a: Any, b: Any) -> bool:
    """Whether two arrays have the same shape and items."""
    return np.array_equal(to_numpy(a), to_numpy(b))


def same_array(array1: NDArray, array2: NDArray) -> bool:
    """Whether two NDArrays share their storage, so that a write to one shows in the other."""
    if not same(array1, array2):
        return False
    saved = array1.copy()
    array1[:] = saved == 0
    shared = same(array1, array2)
    array1[:] = saved
    return shared


def almost_equal(
    a: Any,
    b: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere. The defaults are those of float64."""
    return np.allclose(*_pair(a, b, use_broadcast), get_rtol(rtol), get_atol(atol), equal_nan)


def assert_allclose(a: Any, b: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True) -> None:
    """`assert_almost_equal` with NumPy's default tolerances."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """Raise `AssertionError` unless `|a - b| <= atol + rtol * |b|` everywhere.

    The message lists the `mismatches[0]` worst items.
    """
    first, second = _pair(a, b, use_broadcast)
    assert_almost_equal_with_err(first, second, rtol, atol, 0, names, equal_nan, mismatches)


def assert_almost_equal_ignore_nan(
    a: Any, b: Any, rtol: Tolerance = None, atol: Tolerance = None, names: Sequence[str] = ("a", "b")
) -> None:
    """`assert_almost_equal` on the items where neither array is NaN."""
    first, second = np.broadcast_arrays(to_numpy(a), to_numpy(b))
    keep = ~(np.isnan(first) | np.isnan(second))
    assert_almost_equal(np.where(keep, first, 0), np.where(keep, second, 0), rtol, atol, names)


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """`assert_almost_equal`, except that a share `etol` of the items may differ."""
    first, second = np.broadcast_arrays(to_numpy(a), to_numpy(b))
    relative, absolute = get_tols(first, second, rtol, atol)
    wrong = ~np.isclose(first, second, relative, absolute, equal_nan)
    if wrong.sum() <= get_etol(etol) * wrong.size:
        return
    places = [tuple(place.tolist()) for place in np.argwhere(wrong)]
    with np.errstate(invalid="ignore"):
        errors = np.abs(first[wrong].astype(float) - second[wrong].astype(float))
    lines = [f"{len(places)} of {wrong.size} items are not equal within rtol={relative:g}, atol={absolute:g}"]
    for i in np.argsort(errors)[::-1][: mismatches[0]]:
        lines.append(f"at {places[i]}: {names[0]} = {first[places[i]]}, {names[1]} = {second[places[i]]}")
    raise AssertionError("\n".join(lines))


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Tolerance = None, atol: Tolerance = None) -> None:
    """`assert_almost_equal` through nested tuples, such as optimizer states. None matches anything."""
    if t1 is None or t2 is None:
        return
    if isinstance(t1, tuple | list):
        for first, second in zip(t1, t2):
            compare_ndarray_tuple(first, second, rtol, atol)
    else:
        assert_almost_equal(t1, t2, rtol, atol)


def _pair(a: Any, b: Any, use_broadcast: bool) -> tuple[np.ndarray, np.ndarray]:
    first, second = to_numpy(a), to_numpy(b)
    if not use_broadcast and first.shape != second.shape:
        raise AssertionError(f"the shapes differ: {first.shape} and {second.shape}")
    return first, second


def checkShapes(a: Any, b: Any) -> None:
    """Raise `AssertionError` unless two arrays have one shape."""
    if a.shape != b.shape:
        raise AssertionError(f"the shapes differ: {a.shape} and {b.shape}")


def locationError(a: Any, b: Any, index: Any, names: Sequence[str], maxError: bool = False) -> str:
    """A line of a report, with both arrays' values at `index`."""
    kind = "maximum error" if maxError else "error"
    return f"Location of {kind}: {index}, {names[0]}={a[index]:.8f}, {names[1]}={b[index]:.8f}"

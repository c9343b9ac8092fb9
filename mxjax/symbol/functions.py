"""Constant symbols, and the functions that take symbols or numbers."""

import math
import operator
from collections.abc import Callable
from typing import Any

from mxjax._core.frontend.fluent import BINARY
from mxjax.base import BadValueError, numeric_types
from mxjax.symbol.symbol import SYM, Symbol

__all__ = [
    "zeros",
    "ones",
    "full",
    "eye",
    "arange",
    "linspace",
    "pow",
    "power",
    "maximum",
    "minimum",
    "hypot",
    "histogram",
    "split_v2",
]


def _constant(spelling: str, dtype: Any, **attributes: Any) -> Symbol:
    return SYM.invoke(spelling, dtype="float32" if dtype is None else dtype, **attributes)


def zeros(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Zeros. A length of 0 in `shape` is inferred from where the symbol is used."""
    return _constant("_zeros", dtype, shape=shape, **kwargs)


def ones(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones. A length of 0 in `shape` is inferred from where the symbol is used."""
    return _constant("_ones", dtype, shape=shape, **kwargs)


def full(shape: Any, val: float, dtype: Any = None, **kwargs: Any) -> Symbol:
    """`val` in every place."""
    return _constant("_full", dtype, shape=shape, value=float(val), **kwargs)


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **kwargs: Any) -> Symbol:
    """An N by M matrix, square if M is 0, with ones on the diagonal `k` above the main one."""
    return _constant("_eye", dtype, N=N, M=M, k=k, **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """Evenly spaced numbers before `stop`, each `repeat` times. `infer_range` leaves `stop` open."""
    return _constant(
        "_arange", dtype, start=start, stop=stop, step=step, repeat=repeat, infer_range=infer_range, name=name
    )


def linspace(
    start: float, stop: float, num: int, endpoint: bool = True, name: str | None = None, dtype: Any = None
) -> Symbol:
    """`num` evenly spaced numbers from `start` to `stop`."""
    return _constant("_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, name=name)


def _binary(name: str, of_numbers: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, numeric_types) and isinstance(right, numeric_types):
        return of_numbers(left, right)
    return Symbol._binary(BINARY[name], left, right)


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`, for symbols of one shape or numbers."""
    return _binary("power", operator.pow, base, exp)


pow = power


def maximum(left: Any, right: Any) -> Any:
    """The larger of each pair of items, for symbols of one shape or numbers."""
    return _binary("maximum", max, left, right)


def minimum(left: Any, right: Any) -> Any:
    """The smaller of each pair of items, for symbols of one shape or numbers."""
    return _binary("minimum", min, left, right)


def hypot(left: Any, right: Any) -> Any:
    """`sqrt(left**2 + right**2)`, for symbols of one shape or numbers."""
    return _binary("hypot", math.hypot, left, right)


def histogram(a: Symbol, bins: Any = 10, range: tuple[float, float] | None = None, **kwargs: Any) -> Symbol:
    """The counts and the bins' edges. `bins` is a symbol of edges, or their number in `range`."""
    if isinstance(bins, Symbol):
        return SYM.invoke("_histogram", a, bins, **kwargs)
    if range is None:
        raise BadValueError("histogram needs a range when bins is a number")
    return SYM.invoke("_histogram", a, bin_cnt=bins, range=range, **kwargs)


def split_v2(ary: Symbol, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Symbol:
    """Split along `axis` into a number of equal sections, or at a tuple of positions."""
    return ary.split_v2(indices_or_sections, axis, squeeze_axis)

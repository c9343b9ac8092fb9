"""The functions of `mx.np` that reduce, accumulate or sort along axes. `axis=None` means all elements."""

from typing import Any

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, dtype_attribute, require_implemented
from mxjax.base import _Null

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "average",
    "cumsum",
    "max",
    "mean",
    "min",
    "prod",
    "product",
    "sometrue",
    "sort",
    "std",
    "sum",
    "var",
]


@inherits("_np_all", a="data")
def all(
    F: NumpyFrontEnd, a: Any, axis: Any = None, keepdims: bool = False, out: Any = None, **kwargs: Any
) -> Any:
    """Whether all elements are true."""
    return F.invoke("_np_all", a, axis=axis, keepdims=keepdims, out=out, **kwargs)


@inherits("_np_any", a="data")
def any(
    F: NumpyFrontEnd, a: Any, axis: Any = None, keepdims: bool = False, out: Any = None, **kwargs: Any
) -> Any:
    """Whether any element is true."""
    return F.invoke("_np_any", a, axis=axis, keepdims=keepdims, out=out, **kwargs)


@inherits("_np_max")
def max(
    F: NumpyFrontEnd, a: Any, axis: Any = None, keepdims: bool = False, out: Any = None, **kwargs: Any
) -> Any:
    """The largest element."""
    return F.invoke("_np_max", a, axis=axis, keepdims=keepdims, out=out, **kwargs)


@inherits("_np_min")
def min(
    F: NumpyFrontEnd, a: Any, axis: Any = None, keepdims: bool = False, out: Any = None, **kwargs: Any
) -> Any:
    """The smallest element."""
    return F.invoke("_np_min", a, axis=axis, keepdims=keepdims, out=out, **kwargs)


@inherits("_np_sum")
def sum(
    F: NumpyFrontEnd,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    out: Any = None,
    **kwargs: Any,
) -> Any:
    """Add up elements."""
    dtype, initial = dtype_attribute(dtype), _Null if initial is None else initial
    return F.invoke(
        "_np_sum", a, axis=axis, dtype=dtype, keepdims=keepdims, initial=initial, out=out, **kwargs
    )


@inherits("_np_prod")
def prod(
    F: NumpyFrontEnd,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    **kwargs: Any,
) -> Any:
    """Multiply elements together."""
    return F.invoke(
        "_np_prod", a, axis=axis, dtype=dtype_attribute(dtype), keepdims=keepdims, out=out, **kwargs
    )


amax, amin, product, sometrue = max, min, prod, any


@inherits("_npi_mean")
def mean(
    F: NumpyFrontEnd, a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    """The arithmetic mean."""
    return F.invoke("_npi_mean", a, axis=axis, dtype=dtype_attribute(dtype), keepdims=keepdims, out=out)


@inherits("_npi_std")
def std(
    F: NumpyFrontEnd,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> Any:
    """The square root of `var`."""
    return F.invoke(
        "_npi_std", a, axis=axis, dtype=dtype_attribute(dtype), ddof=ddof, keepdims=keepdims, out=out
    )


@inherits("_npi_var")
def var(
    F: NumpyFrontEnd,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> Any:
    """The variance."""
    return F.invoke(
        "_npi_var", a, axis=axis, dtype=dtype_attribute(dtype), ddof=ddof, keepdims=keepdims, out=out
    )


@inherits("_npi_average")
def average(
    F: NumpyFrontEnd, a: Any, axis: Any = None, weights: Any = None, returned: bool = False, out: Any = None
) -> Any:
    """The weighted mean, `sum(a * weights) / sum(weights)`."""
    weighted = weights is not None
    return F.invoke("_npi_average", a, weights, axis=axis, returned=returned, weighted=weighted, out=out)


@inherits()
def cumsum(
    F: NumpyFrontEnd, a: Any, axis: int | None = None, dtype: Any = None, out: Any = None, **kwargs: Any
) -> Any:
    """The running sum: element i is the sum of the elements up to and including i.

    Args:
        a: The terms, of any shape.
        axis: The axis to add along. With None, `a` is flattened.
        dtype: The result's dtype; by default that of `a`.

    Returns:
        An array of the shape of `a`, or a vector if `axis` is None.
    """
    return F.invoke("_np_cumsum", a, axis=axis, dtype=dtype_attribute(dtype), out=out, **kwargs)


@inherits("_npi_argmax", a="data")
def argmax(F: NumpyFrontEnd, a: Any, axis: int | None = None, out: Any = None) -> Any:
    """The position of the first largest element, as int64."""
    return F.invoke("_npi_argmax", a, axis=axis, keepdims=False, out=out)


@inherits("_npi_argmin", a="data")
def argmin(F: NumpyFrontEnd, a: Any, axis: int | None = None, out: Any = None) -> Any:
    """The position of the first smallest element, as int64."""
    return F.invoke("_npi_argmin", a, axis=axis, keepdims=False, out=out)


@inherits()
def sort(F: NumpyFrontEnd, a: Any, axis: int | None = -1, kind: str | None = None, order: Any = None) -> Any:
    """A copy in ascending order, with NaN last.

    Args:
        a: The values, of any shape.
        axis: The axis to sort along. With None, `a` is flattened.
        kind: Has no effect: the sort is stable, which satisfies every kind.
        order: Must be None, as there are no structured arrays.

    Returns:
        An array of the shape of `a`, or a vector if `axis` is None.
    """
    require_implemented("sort", order=(order, None))
    return F.invoke("_npi_sort", a, axis=axis, is_ascend=True)


@inherits(sort)
def argsort(
    F: NumpyFrontEnd, a: Any, axis: int | None = -1, kind: str | None = None, order: Any = None
) -> Any:
    """The positions that put the array in ascending order, with NaN last.

    Returns:
        int64 positions of the shape of `a`, or a vector if `axis` is None.
    """
    require_implemented("argsort", order=(order, None))
    return F.invoke("_npi_argsort", a, axis=axis, is_ascend=True, dtype="int64")

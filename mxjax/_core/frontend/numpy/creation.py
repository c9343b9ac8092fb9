"""The functions of `mx.np` that make arrays. The default dtype is float32."""

from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import (
    NumpyFrontEnd,
    dtype_attribute,
    is_number,
    require_implemented,
)
from mxjax.base import BadTypeError, BadValueError, _Null

__all__ = [
    "arange",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "indices",
    "linspace",
    "logspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


@inherits("_npi_zeros")
def zeros(F: NumpyFrontEnd, shape: Any, dtype: Any = None, order: str = "C", ctx: Any = None) -> Any:
    """An array of zeros."""
    require_implemented("zeros", order=(order, "C"))
    return F.invoke("_npi_zeros", shape=shape, ctx=ctx, dtype=dtype_attribute(dtype))


@inherits("_npi_ones")
def ones(F: NumpyFrontEnd, shape: Any, dtype: Any = np.float32, order: str = "C", ctx: Any = None) -> Any:
    """An array of ones."""
    require_implemented("ones", order=(order, "C"))
    return F.invoke("_npi_ones", shape=shape, ctx=ctx, dtype=dtype_attribute(dtype))


@inherits()
def full(
    F: NumpyFrontEnd,
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """An array filled with one value.

    Args:
        shape: The result's shape.
        fill_value: A number, or an array that broadcasts to `shape`.
        dtype: The result's dtype. By default it is float32, bool for a bool, or that of an array
            `fill_value`.

    Returns:
        An array of that shape.
    """
    require_implemented("full", order=(order, "C"))
    if not F.is_array(fill_value):
        dtype = bool if dtype is None and isinstance(fill_value, bool) else dtype
        value = int(fill_value) if isinstance(fill_value, bool | np.bool) else fill_value
        return F.invoke("_npi_full", shape=shape, value=value, ctx=ctx, dtype=dtype_attribute(dtype), out=out)
    if not (ctx is None or F.is_symbolic):
        fill_value = fill_value.as_in_ctx(ctx)
    values = fill_value if dtype is None else fill_value.astype(dtype)
    return F.invoke("_npi_broadcast_to", values, shape=shape, out=out)


@inherits("_npi_full_like")
def full_like(
    F: NumpyFrontEnd,
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """An array filled with a number, with the shape of `a` and by default its dtype."""
    require_implemented("full_like", order=(order, "C"))
    value = int(fill_value) if isinstance(fill_value, bool | np.bool) else fill_value
    return F.invoke("_npi_full_like", a, fill_value=value, ctx=ctx, dtype=dtype_attribute(dtype), out=out)


@inherits("_npi_full_like")
def zeros_like(
    F: NumpyFrontEnd, a: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None
) -> Any:
    """Zeros, with the shape of `a` and by default its dtype."""
    return full_like(F, a, 0, dtype, order, ctx, out)


@inherits("_npi_full_like")
def ones_like(
    F: NumpyFrontEnd, a: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None
) -> Any:
    """Ones, with the shape of `a` and by default its dtype."""
    return full_like(F, a, 1, dtype, order, ctx, out)


@inherits("_npi_full_like", prototype="a")
def empty_like(
    F: NumpyFrontEnd,
    prototype: Any,
    dtype: Any = None,
    order: str = "C",
    subok: bool = False,
    shape: Any = None,
) -> Any:
    """An array to be written to, like `prototype`. Its elements are zeros.

    Args:
        subok, shape: Not implemented, as in MXNet: any value but the default raises.
    """
    require_implemented("empty_like", subok=(subok, False), shape=(shape, None))
    return full_like(F, prototype, 0, dtype, order)


@inherits("_npi_arange")
def arange(
    F: NumpyFrontEnd, start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, ctx: Any = None
) -> Any:
    """The numbers from `start` up to but not including `stop`. Without `stop`, from 0 to `start`."""
    if stop is None:
        start, stop = 0, 0 if start is None else start
    start, stop, step = [x.item() if F.is_array(x) else x for x in (start, stop, step)]
    if (step := 1 if step is None else step) == 0:
        raise ZeroDivisionError("arange: step cannot be 0")
    return F.invoke("_npi_arange", start=start, stop=stop, step=step, ctx=ctx, dtype=dtype_attribute(dtype))


def _require_numbers(function: str, start: Any, stop: Any, axis: int) -> None:
    require_implemented(function, axis=(axis, 0))
    if not (is_number(start) and is_number(stop)):
        raise NotImplementedError(f"{function}: start and stop must be numbers, as in MXNet")


@inherits()
def linspace(
    F: NumpyFrontEnd,
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: Any = None,
) -> Any:
    """Evenly spaced numbers.

    Args:
        start, stop: The first and the last value. They must be numbers, not arrays.
        num: The number of values.
        endpoint: Whether the last value is `stop`, rather than one step before it.
        retstep: Whether to give `(stop - start) / (num - 1)` too. As in MXNet, that ignores `endpoint`.
        dtype: The result's dtype; by default float32.
        axis: Must be 0.

    Returns:
        A vector of `num` elements, or with `retstep` a pair of that and the step.
    """
    _require_numbers("linspace", start, stop, axis)
    values = F.invoke(
        "_npi_linspace",
        start=start,
        stop=stop,
        num=num,
        endpoint=endpoint,
        ctx=ctx,
        dtype=dtype_attribute(dtype),
    )
    # MXNet's step does not depend on `endpoint`.
    return (values, (stop - start) / (num - 1) if num != 1 else np.nan) if retstep else values


@inherits("_npi_logspace")
def logspace(
    F: NumpyFrontEnd,
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: Any = None,
) -> Any:
    """`base` to the power of `num` evenly spaced numbers.

    Args:
        axis: Must be 0.
    """
    _require_numbers("logspace", start, stop, axis)
    span = {"start": start, "stop": stop, "num": num, "endpoint": endpoint}
    return F.invoke("_npi_logspace", **span, base=base, ctx=ctx, dtype=dtype_attribute(dtype))


@inherits("_npi_eye")
def eye(
    F: NumpyFrontEnd, N: int, M: int | None = None, k: int = 0, dtype: Any = np.float32, **kwargs: Any
) -> Any:
    """An N by M matrix with ones on diagonal `k`.

    Args:
        kwargs: Passed on to the operator, such as `ctx`.
    """
    return F.invoke("_npi_eye", N=N, M=_Null if M is None else M, k=k, dtype=dtype_attribute(dtype), **kwargs)


@inherits("_npi_identity")
def identity(F: NumpyFrontEnd, n: int, dtype: Any = None, ctx: Any = None) -> Any:
    """The n by n identity matrix.

    Args:
        n: The number of rows, and of columns.
    """
    if not isinstance(n, int | np.integer):
        raise BadTypeError(f"identity: n must be an integer, not {n!r}")
    if n < 0:
        raise BadValueError(f"identity: n cannot be negative, but is {n}")
    return F.invoke("_npi_identity", shape=(n, n), ctx=ctx, dtype=dtype_attribute(dtype))


@inherits("_npi_indices")
def indices(F: NumpyFrontEnd, dimensions: Any, dtype: Any = np.int32, ctx: Any = None) -> Any:
    """For each axis of a grid, every element's position on that axis."""
    if not isinstance(dimensions, tuple | list):
        raise BadValueError(f"indices: dimensions must be a sequence of integers, not {dimensions!r}")
    return F.invoke("_npi_indices", dimensions=dimensions, dtype=dtype_attribute(dtype), ctx=ctx)

"""The functions of `mx.np` that search, count and rank, with differences, `einsum` and windows."""

from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import (
    NumpyFrontEnd,
    dtype_attribute,
    is_number,
    require_implemented,
)
from mxjax.base import BadValueError

__all__ = [
    *("bincount", "blackman", "diff", "ediff1d", "einsum", "hamming", "hanning", "histogram"),
    *("may_share_memory", "nonzero", "percentile", "polyval", "quantile", "shares_memory", "unique"),
]


@inherits("_npi_unique", ar="data")
def unique(
    F: NumpyFrontEnd,
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """The sorted distinct elements, or slices along `axis`. With any flag, a tuple as in NumPy."""
    flags = {"return_index": return_index, "return_inverse": return_inverse, "return_counts": return_counts}
    found = F.invoke("_npi_unique", ar, axis=axis, **flags)
    return tuple(found) if any(flags.values()) else found


@inherits()
def nonzero(F: NumpyFrontEnd, a: Any) -> Any:
    """For each axis, the int64 coordinates of the elements that are not zero.

    Args:
        a: An array of any dtype. A symbol raises; use `npx.nonzero` for it.

    Returns:
        A tuple with a vector for each axis, in row-major order of the elements.
    """
    if F.is_symbolic:
        raise NotImplementedError("a symbol's number of axes is not known; use npx.nonzero")
    return tuple(F.invoke("_np_transpose", F.invoke("_npx_nonzero", a)))


@inherits("_npi_bincount", x="data")
def bincount(F: NumpyFrontEnd, x: Any, weights: Any = None, minlength: int = 0) -> Any:
    """How often each integer from 0 up occurs, or the sum of its `weights`."""
    if minlength < 0:
        raise BadValueError(f"bincount: minlength must not be negative, but is {minlength}")
    return F.invoke("_npi_bincount", x, weights, minlength=minlength, has_weights=weights is not None)


@inherits()
def histogram(
    F: NumpyFrontEnd,
    a: Any,
    bins: Any = 10,
    range: Any = None,
    normed: Any = None,
    weights: Any = None,
    density: Any = None,
) -> Any:
    """Count the elements that fall into each of some bins.

    Args:
        a: The values, of any shape.
        bins: An array of rising edges, or the number of equal parts of `range`.
        range: The lowest and the highest edge. Unlike in NumPy, it is needed if `bins` is a number.
        normed, weights, density: Not implemented, as in MXNet: setting one raises.

    Returns:
        The counts, and the edges, of which there is one more. Only the last bin includes its upper edge.
    """
    require_implemented("histogram", normed=(bool(normed), False), density=(bool(density), False))
    if weights is not None:
        raise NotImplementedError("histogram: weights is not implemented, as in MXNet")
    if F.is_array(bins):
        return F.invoke("_npi_histogram", a, bins)
    if range is None or not is_number(bins):
        raise NotImplementedError(
            "histogram needs a count and a range, or an mx.np array of edges, as in MXNet"
        )
    return F.invoke("_npi_histogram", a, bin_cnt=bins, range=range)


@inherits("_npi_percentile")
def percentile(
    F: NumpyFrontEnd,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> Any:
    """The value below which `q` percent of the elements lie.

    Args:
        overwrite_input: Must be None.
    """
    require_implemented("percentile", overwrite_input=(overwrite_input, None))
    array, number = (None, q) if is_number(q) else (q, None)
    options = {"axis": axis, "interpolation": interpolation, "keepdims": keepdims, "out": out}
    return F.invoke("_npi_percentile", a, array, q_scalar=number, **options)


@inherits(percentile)
def quantile(
    F: NumpyFrontEnd,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> Any:
    """The value below which the share `q` of the elements lie.

    Among n sorted elements that is the one at position `q * (n - 1)`. A NaN among them gives NaN. There is no
    gradient.

    Args:
        q: The share, from 0 to 1, or a vector of them.
    """
    return percentile(F, a, q * 100, axis, out, overwrite_input, interpolation, keepdims)


@inherits("_npi_diff")
def diff(
    F: NumpyFrontEnd, a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> Any:
    """The `n`-th differences of neighbours along `axis`.

    Args:
        prepend, append: Not implemented, as in MXNet: they must be None.
    """
    if prepend is not None or append is not None:
        raise NotImplementedError("diff: prepend and append are not implemented, as in MXNet")
    return F.invoke("_npi_diff", a, n=n, axis=axis)


@inherits()
def ediff1d(F: NumpyFrontEnd, ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    """The differences of neighbours in the flattened array.

    Args:
        ary: An array of any shape.
        to_end, to_begin: A number or an array to put after the differences, and one to put before them.

    Returns:
        A vector in the dtype of `ary`.
    """
    arrays, attributes = [], {}
    for name, part in (("to_begin", to_begin), ("to_end", to_end)):
        if is_number(part):
            attributes[f"{name}_scalar"] = part
        elif part is not None:
            attributes[f"{name}_arr_given"] = True
            arrays.append(part)
    return F.invoke("_npi_ediff1d", ary, *arrays, **attributes)


@inherits("_npi_polyval")
def polyval(F: NumpyFrontEnd, p: Any, x: Any) -> Any:
    """The polynomial with the coefficients `p`, the highest power's first, at each `x`."""
    return F.invoke("_npi_polyval", p, x) if F.is_array(p) or F.is_array(x) else np.polyval(p, x)


@inherits("_npi_einsum")
def einsum(F: NumpyFrontEnd, *operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """Multiply and sum the arrays as the first argument says in Einstein's notation.

    Args:
        operands: The subscripts, such as `"ij,jk->ik"`, and then the arrays, of one dtype. Letters that the
            result lacks are summed over.

    Returns:
        An array with the axes that the subscripts name for the result.
    """
    subscripts, *arrays = operands
    return F.invoke("_npi_einsum", *arrays, subscripts=subscripts, optimize=int(bool(optimize)), out=out)


@inherits("_npi_blackman")
def blackman(F: NumpyFrontEnd, M: int, dtype: Any = np.float32, ctx: Any = None) -> Any:
    """A Blackman window of `M` points."""
    return F.invoke("_npi_blackman", M=M, dtype=dtype_attribute(dtype), ctx=ctx)


@inherits("_npi_hamming")
def hamming(F: NumpyFrontEnd, M: int, dtype: Any = np.float32, ctx: Any = None) -> Any:
    """A Hamming window of `M` points."""
    return F.invoke("_npi_hamming", M=M, dtype=dtype_attribute(dtype), ctx=ctx)


@inherits("_npi_hanning")
def hanning(F: NumpyFrontEnd, M: int, dtype: Any = np.float32, ctx: Any = None) -> Any:
    """A Hann window of `M` points."""
    return F.invoke("_npi_hanning", M=M, dtype=dtype_attribute(dtype), ctx=ctx)


@inherits()
def shares_memory(F: NumpyFrontEnd, a: Any, b: Any, max_work: Any = None) -> Any:
    """Whether a write to one array can change the other.

    Args:
        a, b: Two arrays, or two symbols. Symbols share memory only if they are the same one.
        max_work: Has no effect: the answer is always exact.

    Returns:
        A bool, or for symbols a symbol of a 0-d bool.
    """
    if F.is_array(a) and F.is_array(b) and not F.is_symbolic:
        cells, starts, stops = zip(a._storage.extent(), b._storage.extent())
        return cells[0] is cells[1] and max(starts) < min(stops)
    return F.invoke("_npi_share_memory", a, b)


may_share_memory = shares_memory

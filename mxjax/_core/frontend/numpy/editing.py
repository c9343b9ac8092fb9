"""The functions of `mx.np` that insert, delete and pad, and those for diagonals and triangles."""

from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, is_number
from mxjax.base import BadTypeError, BadValueError

__all__ = ["delete", "diag", "diag_indices_from", "diagflat", "diagonal", "insert", "pad", "trace", "tril"]

_PAD_OPTIONS = {
    "constant": "constant_values",
    "edge": None,
    **dict.fromkeys(("maximum", "minimum"), "stat_length"),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
}


def _positions(F: NumpyFrontEnd, obj: Any) -> tuple[str, dict[str, Any]]:
    """The kind of `obj`, and the arguments that stand for it."""
    if isinstance(obj, slice):
        return (
            "slice",
            {"start": obj.start, "stop": obj.stop, "step": 1 if obj.step is None else obj.step},
        )
    if isinstance(obj, (int, np.integer)):
        return "scalar", {"int_ind": obj}
    if F.is_array(obj):
        return "tensor", {"obj": obj}
    raise BadTypeError(f"obj must be an integer, a slice or an mx.np array, not {type(obj).__name__}")


@inherits()
def insert(F: NumpyFrontEnd, arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """Insert slices before some positions of an axis.

    Args:
        arr: The array to insert into.
        obj: The positions in `arr` as given: an integer, a slice, or an array of one or more.
        values: A number, or slices that are converted to the dtype of `arr` and broadcast.
        axis: The axis that the positions are on. With None, `arr` is flattened first.

    Returns:
        A copy of `arr`, longer along `axis` by the inserted slices; a vector if `axis` is None.
    """
    kind, positions = _positions(F, obj)
    if is_number(values):
        return F.invoke(f"_npi_insert_{kind}", arr, val=values, axis=axis, **positions)
    return F.invoke(f"_npi_insert_{kind}", arr, values, axis=axis, **positions)


@inherits(insert)
def delete(F: NumpyFrontEnd, arr: Any, obj: Any, axis: int | None = None) -> Any:
    """Leave out some positions of an axis.

    Args:
        arr: The array to shorten.
        obj: The positions: an integer, a slice or an array. In an array, those that are negative or too large
            are ignored.

    Returns:
        A copy of `arr` without those slices; a vector if `axis` is None.
    """
    _, positions = _positions(F, obj)
    return F.invoke("_npi_delete", arr, axis=axis, **positions)


@inherits("_npi_pad", x="data")
def pad(F: NumpyFrontEnd, x: Any, pad_width: Any = None, mode: str = "constant", **kwargs: Any) -> Any:
    """Widen each axis at both ends.

    Args:
        pad_width: A tuple with a pair (before, after) for each axis, neither negative. One pair serves all
            axes.
        kwargs: `constant_values`, the one number for the mode `constant`. Of NumPy's others, only
            `stat_length=None` and `reflect_type="even"` are implemented.
    """
    if not isinstance(pad_width, tuple) or np.asarray(pad_width).dtype.kind != "i":
        raise BadTypeError(f"pad_width must be a tuple of pairs of integers, not {pad_width!r:.60}")
    if mode not in _PAD_OPTIONS:
        raise BadValueError(f"pad: mode must be one of {', '.join(_PAD_OPTIONS)}, not {mode!r}")
    for name, value in kwargs.items():
        if name != _PAD_OPTIONS[mode] or (mode != "constant" and value not in (None, "even")):
            raise BadValueError(f"pad: mode {mode!r} does not support {name}={value!r}")
    if mode != "constant":
        return F.invoke("_npi_pad", x, pad_width=pad_width, mode=mode)
    if not is_number(value := kwargs.get("constant_values", 0)):
        raise BadTypeError(f"pad: constant_values must be one number, not {value!r:.60}")
    return F.invoke("_npi_pad", x, pad_width=pad_width, mode=mode, constant_value=value)


@inherits("_np_diag", array="data")
def diag(F: NumpyFrontEnd, array: Any, k: int = 0, **kwargs: Any) -> Any:
    """The `k`-th diagonal of a matrix, or a matrix with a vector on that diagonal."""
    return F.invoke("_np_diag", array, k=k, **kwargs)


@inherits("_np_diagflat", array="data")
def diagflat(F: NumpyFrontEnd, array: Any, k: int = 0, **kwargs: Any) -> Any:
    """A matrix with all the elements on its `k`-th diagonal."""
    return F.invoke("_np_diagflat", array, k=k, **kwargs)


@inherits("_np_diagonal", a="data")
def diagonal(F: NumpyFrontEnd, a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, **kwargs: Any) -> Any:
    """A copy of a diagonal over two axes, as the last axis."""
    return F.invoke("_np_diagonal", a, offset=offset, axis1=axis1, axis2=axis2, **kwargs)


@inherits("_npi_diag_indices_from", arr="data")
def diag_indices_from(F: NumpyFrontEnd, arr: Any) -> Any:
    """The main diagonal's coordinates along each axis: a tuple of arrays, or the rows of one symbol.

    Returns:
        For each axis the int64 vector `0, 1, ..., n - 1`.
    """
    rows = F.invoke("_npi_diag_indices_from", arr)
    return rows if F.is_symbolic else tuple(rows)


@inherits("_np_trace", a="data")
def trace(
    F: NumpyFrontEnd, a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None, **kwargs: Any
) -> Any:
    """The sum along a diagonal over two axes."""
    return F.invoke("_np_trace", a, offset=offset, axis1=axis1, axis2=axis2, out=out, **kwargs)


@inherits("_npi_tril", m="data")
def tril(F: NumpyFrontEnd, m: Any, k: int = 0) -> Any:
    """`m` with zeros above the `k`-th diagonal of its last two axes."""
    return F.invoke("_npi_tril", m, k=k)

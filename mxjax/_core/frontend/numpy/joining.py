"""The functions of `mx.np` that join and split arrays."""

from typing import Any

import numpy as np

from mxjax._core.arrays import normalize_axis
from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd
from mxjax.base import BadValueError, _as_list

__all__ = [
    "append",
    "array_split",
    "column_stack",
    "concatenate",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "row_stack",
    "split",
    "stack",
    "vsplit",
    "vstack",
]


def _joined(F: NumpyFrontEnd, spelling: str, arrays: Any, **keywords: Any) -> Any:
    if not hasattr(arrays, "__getitem__"):
        raise BadValueError(f"{spelling}: the arrays must be in a sequence, not a {type(arrays).__name__}")
    return F.invoke(spelling, *arrays, **keywords)


@inherits("_npi_concatenate", seq="data")
def concatenate(F: NumpyFrontEnd, seq: Any, axis: int | None = 0, out: Any = None) -> Any:
    """Join arrays along an axis, or with None the flattened arrays."""
    return F.invoke("_npi_concatenate", *seq, axis=axis, out=out)


@inherits(concatenate)
def append(F: NumpyFrontEnd, arr: Any, values: Any, axis: int | None = None) -> Any:
    """Join two arrays along an axis, or by default end to end after flattening them.

    Args:
        arr, values: Arrays of one dtype. With an `axis`, their shapes differ only along it.
    """
    return concatenate(F, (arr, values), axis)


@inherits("_npi_stack", arrays="data")
def stack(F: NumpyFrontEnd, arrays: Any, axis: int = 0, out: Any = None) -> Any:
    """Join arrays along a new axis."""
    return _joined(F, "_npi_stack", arrays, axis=axis, out=out)


@inherits("_npi_vstack", arrays="data")
def vstack(F: NumpyFrontEnd, arrays: Any, out: Any = None) -> Any:
    """Join arrays along the first axis. Vectors become rows."""
    return _joined(F, "_npi_vstack", arrays, out=out)


row_stack = vstack


@inherits("_npi_hstack", arrays="data")
def hstack(F: NumpyFrontEnd, arrays: Any) -> Any:
    """Join arrays along the second axis, or vectors end to end."""
    return _joined(F, "_npi_hstack", arrays)


@inherits("_npi_dstack", arrays="data")
def dstack(F: NumpyFrontEnd, arrays: Any) -> Any:
    """Join arrays along the third axis."""
    return _joined(F, "_npi_dstack", arrays)


@inherits("_npi_column_stack", tup="data")
def column_stack(F: NumpyFrontEnd, tup: Any) -> Any:
    """Join arrays along the second axis. Vectors become columns."""
    return _joined(F, "_npi_column_stack", tup)


def _pieces(F: NumpyFrontEnd, spelling: str, ary: Any, cuts: Any, axis: int) -> list[Any]:
    if isinstance(cuts, int | np.integer):
        if cuts < 1:
            raise BadValueError(f"the number of sections must be at least 1, not {cuts}")
        indices, sections = [], cuts
    elif isinstance(cuts, list | tuple | set):
        indices, sections = [0, *cuts], 0
    else:
        raise BadValueError(f"indices_or_sections must be an integer or a list of them, not {cuts!r:.60}")
    return _as_list(
        F.invoke(spelling, ary, indices=indices, axis=axis, squeeze_axis=False, sections=sections)
    )


def _equal_pieces(F: NumpyFrontEnd, spelling: str, ary: Any, cuts: Any, axis: int) -> list[Any]:
    if not F.is_symbolic and isinstance(cuts, int | np.integer) and cuts > 0:
        length = ary.shape[normalize_axis(axis, ary.ndim)]
        if length % cuts:
            raise BadValueError(f"a length of {length} makes no {cuts} equal sections; use array_split")
    return _pieces(F, spelling, ary, cuts, axis)


def _require_rank(F: NumpyFrontEnd, function: str, ary: Any, rank: int) -> None:
    if not F.is_symbolic and ary.ndim < rank:
        raise BadValueError(f"{function} needs an array of {rank} or more dimensions, not {ary.ndim}")


@inherits()
def split(F: NumpyFrontEnd, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Split along an axis into a number of equal sections, or at a list of positions.

    Args:
        ary: The array to split.
        indices_or_sections: The number of pieces, which must divide the length, or a list of the rising
            positions to cut at.
        axis: The axis to split.

    Returns:
        A list of the pieces, in order. Unlike NumPy's, they are copies.
    """
    return _equal_pieces(F, "_npi_split", ary, indices_or_sections, axis)


@inherits(split)
def array_split(F: NumpyFrontEnd, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Like `split`, but the first sections may be longer by one.

    Args:
        indices_or_sections: The number of pieces, or a list of the rising positions to cut at.
    """
    return _pieces(F, "_npi_split", ary, indices_or_sections, axis)


@inherits(split)
def vsplit(F: NumpyFrontEnd, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along the first axis.

    Args:
        ary: An array of two or more axes.
    """
    _require_rank(F, "vsplit", ary, 2)
    return split(F, ary, indices_or_sections)


@inherits(split)
def hsplit(F: NumpyFrontEnd, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along the second axis, or a vector's only one.

    Args:
        ary: An array of one or more axes.
    """
    _require_rank(F, "hsplit", ary, 1)
    if F.is_symbolic:
        return _pieces(F, "_npi_hsplit", ary, indices_or_sections, 1)
    return split(F, ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@inherits(split)
def dsplit(F: NumpyFrontEnd, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along the third axis.

    Args:
        ary: An array of three or more axes.
    """
    _require_rank(F, "dsplit", ary, 3)
    return _equal_pieces(F, "_npi_dsplit", ary, indices_or_sections, 2)

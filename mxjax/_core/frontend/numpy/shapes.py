"""The functions of `mx.np` that rearrange, repeat or pick elements. As in MXNet, none gives a view."""

import math
from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.creation import arange, full, zeros
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, is_number, require_implemented
from mxjax.base import _Null

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_to",
    "copy",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "moveaxis",
    "ravel",
    "repeat",
    "reshape",
    "resize",
    "roll",
    "rot90",
    "squeeze",
    "swapaxes",
    "take",
    "tile",
    "transpose",
    "unravel_index",
]


@inherits("_np_copy")
def copy(F: NumpyFrontEnd, a: Any, out: Any = None, **kwargs: Any) -> Any:
    """A copy."""
    return F.invoke("_np_copy", a, out=out, **kwargs)


@inherits("_np_reshape")
def reshape(F: NumpyFrontEnd, a: Any, newshape: Any, order: str = "C", out: Any = None, **kwargs: Any) -> Any:
    """The elements in another shape, in which one length may be -1."""
    require_implemented("reshape", order=(order, "C"))
    return F.invoke("_np_reshape", a, newshape=newshape, out=out, **kwargs)


@inherits()
def ravel(F: NumpyFrontEnd, x: Any, order: str = "C") -> Any:
    """The elements as a vector.

    Args:
        x: An array of any shape.

    Returns:
        A vector of `x.size` elements. Unlike NumPy's, it is always a copy.
    """
    return np.reshape(x, -1) if is_number(x) else reshape(F, x, -1, order)


@inherits("_np_transpose")
def transpose(F: NumpyFrontEnd, a: Any, axes: Any = None, **kwargs: Any) -> Any:
    """Permute the axes. By default they are reversed."""
    return F.invoke("_np_transpose", a, axes=_Null if axes is None else axes, **kwargs)


@inherits()
def swapaxes(F: NumpyFrontEnd, a: Any, axis1: int, axis2: int) -> Any:
    """Exchange two axes.

    Args:
        a: An array of any shape.
        axis1, axis2: The axes that trade places.

    Returns:
        A copy with those axes exchanged.
    """
    return F.invoke("_npi_swapaxes", a, dim1=axis1, dim2=axis2)


@inherits("_np_moveaxis")
def moveaxis(F: NumpyFrontEnd, a: Any, source: Any, destination: Any, **kwargs: Any) -> Any:
    """Move some axes to new positions. The others keep their order."""
    return F.invoke("_np_moveaxis", a, source=source, destination=destination, **kwargs)


@inherits()
def expand_dims(F: NumpyFrontEnd, a: Any, axis: int) -> Any:
    """Insert an axis of length 1.

    Args:
        a: An array of any shape.
        axis: The new axis's position in the result.

    Returns:
        A copy with one more axis.
    """
    return F.invoke("_npi_expand_dims", a, axis=axis)


@inherits("_np_squeeze")
def squeeze(F: NumpyFrontEnd, a: Any, axis: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Remove the given axes of length 1, or all of them."""
    return F.invoke("_np_squeeze", a, axis=axis, out=out, **kwargs)


@inherits("_np_atleast_1d")
def atleast_1d(F: NumpyFrontEnd, *arys: Any) -> Any:
    """Each array with one axis or more. Several give a list."""
    return F.invoke("_np_atleast_1d", *arys, num_args=len(arys))


@inherits("_np_atleast_2d")
def atleast_2d(F: NumpyFrontEnd, *arys: Any) -> Any:
    """Each array with two axes or more. Several give a list."""
    return F.invoke("_np_atleast_2d", *arys, num_args=len(arys))


@inherits("_np_atleast_3d")
def atleast_3d(F: NumpyFrontEnd, *arys: Any) -> Any:
    """Each array with three axes or more. Several give a list."""
    return F.invoke("_np_atleast_3d", *arys, num_args=len(arys))


@inherits("_npi_broadcast_to")
def broadcast_to(F: NumpyFrontEnd, array: Any, shape: Any) -> Any:
    """Broadcast an array or a number to a shape."""
    return full(F, shape, array) if is_number(array) else F.invoke("_npi_broadcast_to", array, shape=shape)


@inherits("_npi_flip", m="data")
def flip(F: NumpyFrontEnd, m: Any, axis: Any = None, out: Any = None) -> Any:
    """Reverse some axes, or all."""
    if is_number(m):
        return np.flip(m, axis)
    return F.invoke("_npi_flip", m, axis=axis, out=out)


@inherits(flip)
def flipud(F: NumpyFrontEnd, m: Any) -> Any:
    """Reverse the first axis."""
    return flip(F, m, 0)


@inherits(flip)
def fliplr(F: NumpyFrontEnd, m: Any) -> Any:
    """Reverse the second axis."""
    return flip(F, m, 1)


@inherits("_np_roll", a="data")
def roll(F: NumpyFrontEnd, a: Any, shift: Any, axis: Any = None, **kwargs: Any) -> Any:
    """Shift the elements cyclically along some axes, or in the flattened array."""
    return F.invoke("_np_roll", a, shift=shift, axis=_Null if axis is None else axis, **kwargs)


@inherits("_npi_rot90", m="data")
def rot90(F: NumpyFrontEnd, m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    """Turn by `k` right angles, from the first of `axes` towards the second.

    Args:
        axes: Two different axes. The turn is from the first towards the second: counterclockwise for (0, 1).
    """
    return F.invoke("_npi_rot90", m, k=k, axes=axes)


@inherits()
def repeat(F: NumpyFrontEnd, a: Any, repeats: int, axis: int | None = None, **kwargs: Any) -> Any:
    """Repeat each element, along an axis or in the flattened array.

    Args:
        a: An array of any shape.
        repeats: How often each element occurs in a row: one integer for all.
        axis: The axis to repeat along. With None, `a` is flattened.

    Returns:
        An array that is `repeats` times as long along `axis`; a vector if that is None.
    """
    return F.invoke("_np_repeat", a, repeats=repeats, axis=axis, **kwargs)


@inherits()
def tile(F: NumpyFrontEnd, A: Any, reps: Any) -> Any:
    """Repeat the whole array along each axis.

    Args:
        A: An array of any shape.
        reps: The number of copies along each axis. If it and the shape differ in length, the shorter gains
            ones in front.

    Returns:
        An array in which each length is multiplied by its number of copies.
    """
    return np.tile(A, reps) if is_number(A) else F.invoke("_npi_tile", A, reps=reps)


@inherits()
def take(
    F: NumpyFrontEnd, a: Any, indices: Any, axis: int | None = None, mode: str = "raise", out: Any = None
) -> Any:
    """Take slices along an axis, or elements of the flattened array.

    Args:
        a: The array to take from.
        indices: An array of positions, of any shape. Floats are truncated.
        axis: The axis that the positions are on. With None, `a` is flattened.
        mode: Whether a position out of range is to "raise", "wrap" around, or "clip" to the nearest end.
            Unlike in NumPy, only "wrap" reads -1 as the last.

    Returns:
        An array with the shape of `a`, in which the shape of `indices` replaces `axis`.
    """
    if mode not in ("raise", "wrap", "clip"):
        raise NotImplementedError(f"take: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    return F.invoke(
        "_npi_take", ravel(F, a) if axis is None else a, indices, axis=axis or 0, mode=mode, out=out
    )


@inherits()
def resize(F: NumpyFrontEnd, a: Any, new_shape: Any) -> Any:
    """Fill a new shape with the elements, repeated as needed.

    Args:
        a: The array whose elements are read row by row. An empty one gives zeros.
        new_shape: The result's shape, of any size.

    Returns:
        An array of that shape, in the dtype of `a`.
    """
    shape = tuple(new_shape) if np.iterable(new_shape) else (new_shape,)
    if F.is_symbolic:  # as in MXNet, since no operator can tell that the input is empty
        return F.invoke("Custom", a, new_shape=shape, op_type="resize_fallback")
    if not a.size:
        return zeros(F, shape, a.dtype, ctx=a.ctx)
    positions = arange(F, math.prod(shape), dtype="int32", ctx=a.ctx)
    return reshape(F, take(F, a, positions, mode="wrap"), shape)


@inherits()
def unravel_index(F: NumpyFrontEnd, indices: Any, shape: Any, order: str = "C") -> Any:
    """The coordinates of flat positions.

    Args:
        indices: Positions in the flattened array: a number or an array.
        shape: The shape of the array that they refer to.

    Returns:
        A tuple with an array of the shape of `indices` for each axis, or one symbol with those as its rows.
    """
    require_implemented("unravel_index", order=(order, "C"))
    if is_number(indices):
        return np.unravel_index(indices, shape)
    coordinates = F.invoke("_unravel_index", indices, shape=shape)
    return coordinates if F.is_symbolic else tuple(coordinates)

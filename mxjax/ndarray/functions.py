"""The functions of `nd` that are not operators themselves, but choose or combine some."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from mxjax._core.errors import MXNetError, require
from mxjax._core.frontend.fluent import BINARY
from mxjax._core.runtime.devices import accelerators, devices_of, wait_for
from mxjax.base import BadValueError
from mxjax.ndarray.calls import ND, binary
from mxjax.ndarray.creation import array
from mxjax.ndarray.ndarray import NDArray

__all__ = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "modulo",
    "maximum",
    "minimum",
    "equal",
    "not_equal",
    "greater",
    "greater_equal",
    "lesser",
    "lesser_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
    "power",
    "true_divide",
    "concatenate",
    "moveaxis",
    "split_v2",
    "histogram",
    "onehot_encode",
    "imdecode",
    "waitall",
]


def _binary(name: str, on_numbers: Callable[[Any, Any], Any], meaning: str) -> Callable[[Any, Any], Any]:
    def function(lhs: Any, rhs: Any) -> Any:
        if all(isinstance(side, int | float | np.generic) for side in (lhs, rhs)):
            result = on_numbers(lhs, rhs)
            return int(result) if isinstance(result, bool | np.bool_) else result
        return binary(BINARY[name], lhs, rhs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, item by item with broadcasting. Either side may be a number."
    return function


add = _binary("add", operator.add, "`lhs + rhs`")
subtract = _binary("subtract", operator.sub, "`lhs - rhs`")
multiply = _binary("multiply", operator.mul, "`lhs * rhs`")
divide = _binary("divide", operator.truediv, "`lhs / rhs`")
modulo = _binary("modulo", operator.mod, "`lhs % rhs`")
maximum = _binary("maximum", max, "The larger of the two")
minimum = _binary("minimum", min, "The smaller of the two")
equal = _binary("equal", operator.eq, "`lhs == rhs` as 1 or 0")
not_equal = _binary("not_equal", operator.ne, "`lhs != rhs` as 1 or 0")
greater = _binary("greater", operator.gt, "`lhs > rhs` as 1 or 0")
greater_equal = _binary("greater_equal", operator.ge, "`lhs >= rhs` as 1 or 0")
lesser = _binary("lesser", operator.lt, "`lhs < rhs` as 1 or 0")
lesser_equal = _binary("lesser_equal", operator.le, "`lhs <= rhs` as 1 or 0")
logical_and = _binary("logical_and", np.logical_and, "1 where both are nonzero")
logical_or = _binary("logical_or", np.logical_or, "1 where either is nonzero")
logical_xor = _binary("logical_xor", np.logical_xor, "1 where exactly one is nonzero")
true_divide = divide
_power = _binary("power", operator.pow, "`lhs ** rhs`")


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`, item by item with broadcasting. Either side may be a number."""
    return _power(base, exp)


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """Join arrays along `axis`. Without `always_copy`, a single array is returned as it is."""
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return ND.invoke("Concat", *arrays, dim=axis)


def moveaxis(tensor: NDArray, source: int | Sequence[int], destination: int | Sequence[int]) -> NDArray:
    """Move axes to new positions, and keep the others in order."""
    try:  # NumPy moves the axes of an empty array whose lengths are their positions
        order = np.moveaxis(np.empty(range(tensor.ndim)), source, destination).shape
    except ValueError as error:
        raise BadValueError(f"moveaxis({source}, {destination}) of shape {tensor.shape}: {error}") from None
    return tensor.transpose(axes=order)


def split_v2(ary: NDArray, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
    """Split along `axis` into a number of equal sections, or at a tuple of positions."""
    return ary.split_v2(indices_or_sections, axis, squeeze_axis)


def histogram(a: NDArray, bins: int | NDArray = 10, range: tuple[float, float] | None = None) -> Any:
    """The counts in each bin, and the bins' edges. `bins` is their number, or an array of the edges.

    A number without `range` spans the data. As in MXNet, both results are then float32.
    """
    if isinstance(bins, NDArray):
        return ND.invoke("_histogram", a, bins)
    if not isinstance(bins, int | np.integer):
        raise BadValueError(f"histogram: bins must be an integer or an NDArray, not {bins!r:.60}")
    if range is None:
        return tuple(array(result, a.context) for result in np.histogram(a.asnumpy(), bins))
    return ND.invoke("_histogram", a, bin_cnt=bins, range=range)


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """Write a one-hot row into `out` for each index."""
    require(out.ndim == 2, f"onehot_encode: out must have two dimensions, not shape {out.shape}")
    return ND.invoke("one_hot", indices, depth=out.shape[1], dtype=out.dtype, out=out)


def imdecode(
    str_img: bytes,
    clip_rect: Any = (0, 0, 0, 0),
    out: Any = None,
    index: int = 0,
    channels: int = 3,
    mean: Any = None,
) -> NDArray:
    """Raise, as MXNet 1.9.1 does: `mx.image.imdecode` has replaced this."""
    raise MXNetError("nd.imdecode is obsolete; use mx.image.imdecode")


def waitall() -> None:
    """Wait until every array has been computed."""
    for platform in {device.platform for device in (*devices_of("cpu"), *accelerators())}:
        for value in jax.live_arrays(platform):
            try:
                wait_for(value)
            except RuntimeError:
                if not value.is_deleted():  # another thread may have donated it meanwhile
                    raise

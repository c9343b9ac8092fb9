"""Helpers for training loops and blocks. Those that fetch files are also found here, as in MXNet."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Sequence, Sized
from os import replace as replace_file
from typing import Any, Self

import numpy as np

from mxjax import autograd
from mxjax import ndarray as nd
from mxjax._core.aliases import import_quickly
from mxjax._core.frontend.modes import as_classic, in_mode, namespace_in_mode
from mxjax.base import BadValueError, check, check_type
from mxjax.context import Context
from mxjax.gluon._downloads import _get_repo_file_url, _get_repo_url, check_sha1, download  # noqa: F401
from mxjax.ndarray import NDArray
from mxjax.util import is_np_array, is_np_shape

__all__ = ["split_data", "split_and_load", "clip_global_norm", "check_sha1", "download", "replace_file"]

_hook_numbers = itertools.count()


def as_array(data: Any, ctx: Context | None = None) -> NDArray:
    """An array as it is, and other data through the `array` function of the present mode."""
    if isinstance(data, NDArray):
        return data
    return (import_quickly("mxjax.numpy") if is_np_array() else nd).array(data, ctx=ctx)


def split_data(data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True) -> list[NDArray]:
    """Cut a batch into a list of consecutive slices.

    Args:
        data: The batch.
        num_slice: How many slices to make.
        batch_axis: The axis of the samples.
        even_split: Whether slices of unequal length raise. If False, the first ones may be one sample longer.

    Examples:
        >>> [part.shape for part in mx.gluon.utils.split_data(nd.ones((5, 3)), 2, even_split=False)]
        [(3, 3), (2, 3)]
    """
    check(num_slice > 0, f"num_slice must be positive, not {num_slice}")
    size = data.shape[batch_axis]
    length, longer = divmod(size, num_slice)
    if even_split and longer:
        raise BadValueError(
            f"data with shape {data.shape} cannot be evenly split into {num_slice} slices "
            f"along axis {batch_axis}; change the batch size, or pass even_split=False"
        )
    edges = [i * length + min(i, longer) for i in range(num_slice + 1)]
    if data.stype == "csr" and batch_axis == 0:
        return [data[begin:end] for begin, end in itertools.pairwise(edges)]
    F = namespace_in_mode(nd)
    slices = [F.slice_axis(data, batch_axis, *ends) for ends in itertools.pairwise(edges[: size + 1])]
    if not length:
        warnings.warn(f"{size} samples leave some of the {num_slice} slices empty", stacklevel=2)
        shape = list(data.shape)
        shape[batch_axis] = 0
        slices += [F.array(np.zeros(shape), data.ctx, data.dtype) for _ in range(num_slice - size)]
    return slices


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut a batch into one slice for each context, and move it there.

    Args:
        data: The batch, as an array or anything that `nd.array` takes.
        ctx_list: The contexts, as a list even if there is one.
        batch_axis: The axis of the samples.
        even_split: Whether slices of unequal length raise. If False, the first ones may be one sample longer.

    Examples:
        >>> parts = mx.gluon.utils.split_and_load(nd.ones((4, 3)), [mx.cpu(0), mx.cpu(1)])
        >>> [(part.shape, part.context) for part in parts]
        [((2, 3), cpu(0)), ((2, 3), cpu(1))]
    """
    check_type(isinstance(ctx_list, Sized), "ctx_list must be a list of contexts", ctx_list)
    data = as_array(data, ctx_list[0])
    parts = [data] if len(ctx_list) == 1 else split_data(data, len(ctx_list), batch_axis, even_split)
    return [NDArray.as_in_context(part, ctx) for part, ctx in zip(parts, ctx_list)]


def clip_global_norm(arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True) -> Any:
    """Scale arrays in place so that their joint 2-norm is at most `max_norm`, and return the norm before.

    Args:
        arrays: A list of arrays, usually gradients.
        max_norm: The bound on the root of the sum of all their squares.
        check_isfinite: If True, the norm is a number, with a warning if it is not finite. Otherwise it is an
            NDArray, and the call does not wait for it, unless an array is row_sparse.

    Examples:
        >>> grads = [nd.array([3]), nd.array([4])]
        >>> float(mx.gluon.utils.clip_global_norm(grads, max_norm=1))
        5.0
        >>> print(nd.concat(*grads, dim=0).asnumpy().round(3))
        [0.6 0.8]
    """
    check_type(
        isinstance(arrays, Sized), "clip_global_norm takes a list of arrays, such as gradients", arrays
    )
    check(len(arrays), "clip_global_norm needs at least one array")
    arrays = as_classic(list(arrays))
    with autograd.pause():
        dense: dict[tuple[Context, Any], list[NDArray]] = {}
        for array in arrays:
            if array.stype == "default":
                dense.setdefault((array.context, array.dtype), []).append(array)
        squares = [nd.multi_sum_sq(*group, num_arrays=len(group)).sum() for group in dense.values()]
        squares += [array.norm().square() for array in arrays if array.stype != "default"]
        norm = nd.add_n(*(x.astype("float32").as_in_context(arrays[0].context) for x in squares)).sqrt()
        if check_isfinite:
            number = norm.asscalar()
            if not np.isfinite(number):
                warnings.warn("nan or inf is detected; the clipped arrays are undefined", stacklevel=2)
            if number > max_norm:
                for array in arrays:
                    array *= float(max_norm / (number + 1e-8))
            return number
        scale = nd.minimum(max_norm / (norm + 1e-8), 1.0)
        for array in arrays:
            if array.stype == "row_sparse":  # it stays sparse only when multiplied by a number
                array *= float(scale.asscalar())
            else:
                array *= scale.as_in_context(array.context).astype(array.dtype, copy=False)
        return in_mode(norm)


def _indent(s_: str, numSpaces: int) -> str:
    """Indent every line but the first."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def _brief_print_list(lst: Iterable[Any], limit: int = 7) -> str:
    """Quoted items, without the middle ones if there are more than `limit`. Libraries import it."""
    items = [f"'{item}'" for item in lst]
    return ", ".join(items if len(items) <= limit else [*items[: limit // 2], "...", *items[-limit // 2 :]])


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether no length is unknown. In classic shapes, 0 is unknown, and so is a shape without axes."""
    if is_np_shape():
        return shape is not None and min(shape, default=0) >= 0
    return bool(shape and min(shape) > 0)


class HookHandle:
    """Removes a block's hook, on `detach()` or at the end of a `with` block."""

    def __init__(self) -> None:
        self._hooks: dict[int, Any] = {}
        self._id = next(_hook_numbers)

    def attach(self, hooks_dict: dict[int, Any], hook: Callable[..., Any]) -> Self:
        check(self._id not in self._hooks, "this handle is already attached")
        self._hooks, hooks_dict[self._id] = hooks_dict, hook
        return self

    def detach(self) -> None:
        self._hooks.pop(self._id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()

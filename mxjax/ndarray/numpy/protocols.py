"""NumPy's functions on `np.ndarray`s: they run as `mx.np`'s own, or else in NumPy on copies."""

import functools
import importlib
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from mxjax._core.eager import tape
from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.placement import as_dtype, place
from mxjax.base import BadTypeError, BadValueError
from mxjax.context import Context, current_context

FUNCTIONS = [
    *"""
    all amax amin any append argmax argmin argsort around array_split atleast_1d atleast_2d atleast_3d
    bincount broadcast_arrays broadcast_to clip column_stack concatenate copy cumsum delete diag
    diag_indices_from diagflat diagonal diff dot dsplit dstack ediff1d einsum empty_like expand_dims fix flip
    fliplr flipud full_like hsplit hstack inner insert isfinite isinf isnan isneginf isposinf max
    may_share_memory mean meshgrid min nan_to_num nonzero ones_like outer pad percentile polyval prod quantile
    ravel repeat reshape resize roll round shape shares_memory sort split squeeze stack std sum swapaxes take
    tensordot tile trace transpose tril unique unravel_index var vdot vsplit vstack where zeros_like
    linalg.cholesky linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh linalg.inv linalg.norm linalg.pinv
    linalg.solve linalg.tensorinv linalg.tensorsolve
    """.split()  # noqa: SIM905
]
"""The functions of NumPy that run as ours. Others, such as `linalg.svd`, differ from ours of that name."""
_FUNCTIONS = frozenset(FUNCTIONS)
_NEED_NO_VALUES = ("ndim", "size", "result_type")


def _own(name: str) -> Any:
    """The function of `nd.np` with this dotted name, or None. That package imports this module."""
    module, _, function = f"mxjax.ndarray.numpy.{name}".rpartition(".")
    return getattr(importlib.import_module(module), function, None)


def array_function(func: Any, types: Collection[type], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name = f"{func.__module__}.{func.__name__}".removeprefix("numpy.")
    if name not in _FUNCTIONS:
        return in_numpy(func, *args, **kwargs)
    if not all(issubclass(kind, Handle) for kind in types):
        return NotImplemented
    return _own(name)(*args, **kwargs)


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if method != "__call__":
        return NotImplemented
    if "out" in kwargs:
        if len(kwargs["out"]) != 1:
            raise BadValueError(f"{ufunc.__name__}: out must be one array")
        (kwargs["out"],) = kwargs["out"]
    if (own := _own(ufunc.__name__)) is None:
        return in_numpy(ufunc, *inputs, **kwargs)
    # NumPy turns its scalars into 0-d arrays before it compares.
    return own(*[x[()] if isinstance(x, np.ndarray) and not x.ndim else x for x in inputs], **kwargs)


def _nested(convert: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        items = [_nested(convert, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return convert(value)


def from_host(value: Any, ctx: Context) -> Any:
    """A NumPy array as an `np.ndarray` with its own copy. Anything else stays as it is."""
    if not isinstance(value, np.ndarray):
        return value
    return wrap(place(np.array(value, as_dtype(value.dtype), order="C"), ctx), ctx).as_np_ndarray()


def in_numpy(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function of NumPy on copies of the arrays. The arrays that it gives become `np.ndarray`s."""
    name, arrays = function.__name__, []

    def to_numpy(value: Any) -> Any:
        if not isinstance(value, Handle):
            return value
        if not value._is_numpy:
            raise BadTypeError(f"{name} takes mx.np arrays, not NDArray; convert it with as_np_ndarray()")
        if name in _NEED_NO_VALUES:
            return np.broadcast_to(np.zeros((), value._storage.dtype), value._storage.shape)
        arrays.append(value)
        return np.asarray(value)

    out = kwargs.pop("out") if isinstance(kwargs.get("out"), Handle) else None
    args, kwargs = _nested(to_numpy, args), {key: _nested(to_numpy, value) for key, value in kwargs.items()}
    if tape.will_record(arrays):  # type: ignore[arg-type]
        raise BadValueError(f"{name} runs in NumPy and has no gradient; call it under autograd.pause()")
    if out is not None:
        kwargs["out"] = out.asnumpy()
        out[...] = function(*args, **kwargs)
        return out
    ctx = arrays[0]._ctx if arrays else current_context()
    return _nested(functools.partial(from_host, ctx=ctx), function(*args, **kwargs))


def fallback(function: Any) -> Callable[..., Any]:
    """A function of NumPy as one of `mx.np`."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return in_numpy(function, *args, **kwargs)

    call.__name__ = call.__qualname__ = function.__name__
    call.__doc__ = f"NumPy's `{function.__name__}`, on copies of the arrays. It has no gradient."
    return call

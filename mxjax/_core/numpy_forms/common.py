"""What many NumPy forms share: conditions, float16, casts, and the commonest pullbacks."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.arrays import convert_on_host as convert
from mxjax._core.errors import MXNetError
from mxjax._core.numpy_forms.registry import Condition, Function, NumpyForm, Pullback, numpy_form
from mxjax._core.operator.attributes import Settings

Array = np.ndarray
Result = tuple[Sequence[Any], Pullback | None]

cached = functools.lru_cache(maxsize=1024)
"""For what a form works out from shapes and attributes alone."""

_BITS: dict[int, np.dtype] = {2: np.dtype("int16"), 4: np.dtype("int32"), 8: np.dtype("int64")}
_LONG_SUM = 4096
_MANY, _SHORT_ROW = 1024, 16


def of_kinds(kinds: str) -> Condition:
    """The condition that each input has axes, and a dtype of one of NumPy's `kinds`. bfloat16 has none."""
    return lambda settings, inputs: all(x.shape and x.dtype.kind in kinds for x in inputs)


floats, numbers, numbers_or_bools = of_kinds("f"), of_kinds("fiu"), of_kinds("fiub")


def passes(check: Callable[..., Any]) -> Condition:
    """The condition that `check(*shapes, **settings)`, which a definition also runs, does not raise."""

    def condition(settings: Settings, inputs: Sequence[Any]) -> bool:
        try:
            check(*[x.shape for x in inputs], **settings)
        except MXNetError:
            return False
        return True

    return condition


def phantom(shape: Shape) -> Any:
    """An array that has a shape and takes no memory."""
    return np.empty(shape, "V0")


def float_form(*definitions: Any, when: Condition | None = None) -> Callable[[Function], Function]:
    """Register a form for float32 and float64, which also serves float16 by way of float32.

    Each input has axes, and the first one's dtype is that of the outputs.
    """

    def condition(codes: str) -> Condition:
        return lambda settings, inputs: (
            inputs[0].dtype.char in codes
            and numbers_or_bools(settings, inputs)
            and (when is None or when(settings, inputs))
        )

    def register(form: Function) -> Function:
        numpy_form(*definitions, when=condition("fd"))(form)
        numpy_form(*definitions, when=condition("e"))(_through_float32(form))
        return form

    return register


def _recast(arrays: Sequence[Any], old: type, new: type) -> list[Any]:
    return [x.astype(new) if x is not None and x.dtype == old else x for x in arrays]


def _through_float32(form: NumpyForm) -> NumpyForm:
    def narrow(*inputs: Array, **settings: Any) -> Result:
        outputs, pullback = form(*_recast(inputs, np.float16, np.float32), **settings)
        assert pullback
        return _recast(outputs, np.float32, np.float16), lambda needed, *cotangents: _recast(
            pullback(needed, *_recast(cotangents, np.float16, np.float32)), np.float32, np.float16
        )

    return narrow


def number(scalar: float, dtype: Any) -> Any:
    """A `Scalar` as an operand or a filler for arrays of `dtype`."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f" or (dtype.kind != "b" and 0 <= scalar < 128 and scalar % 1 == 0):
        return dtype.type(scalar)
    return convert(np.array(scalar), dtype)


def as_index(array: Array) -> Array:
    """Indices as integers. As in XLA, floats saturate at the bounds of int32, and NaN is 0."""
    if array.dtype.kind == "f" and not np.maximum.reduce(np.abs(array), None, initial=0) < 2.0**31:
        array = np.clip(np.nan_to_num(array.astype(np.float64)), -(2**31), 2**31 - 1)
    return array.astype(np.intp, copy=False)


def masked(mask: Array, values: Array) -> Array:
    """`np.where(mask, values, 0)` for floats, but several times quicker, as it does not branch."""
    return (values.view(_BITS[values.itemsize]) * mask).view(values.dtype)


def filled(shape: Shape, values: Any, dtype: Any) -> Array:
    """`values`, broadcast into a new array."""
    result = np.empty(shape, dtype)
    result[...] = values
    return result


def reduced(ufunc: np.ufunc, x: Array, axes: Shape) -> Array:
    """Reduce in the dtype of `x` over `axes`, which stay with length 1."""
    if x.size > _MANY and axes == (x.ndim - 1,) and x.shape[-1] <= _SHORT_ROW:
        # NumPy starts a loop for each row, which costs more than transposing short ones.
        return ufunc.reduce(x.reshape(-1, x.shape[-1]).T.copy(), 0, x.dtype).reshape(*x.shape[:-1], 1)
    return ufunc.reduce(x, axes, x.dtype, keepdims=True)


def total(x: Array, axes: Shape) -> Array:
    """The sum over `axes`, which stay with length 1."""
    if x.size > _LONG_SUM and x.dtype.char in "ef" and axes:
        # NumPy adds pairwise only along contiguous runs. Across them, rounding errors pile up.
        steps, run = 1, x.flags.c_contiguous
        for axis in reversed(range(x.ndim)):
            run = run and (axis in axes or x.shape[axis] == 1)
            steps *= x.shape[axis] if axis in axes and not run else 1
        if steps > _LONG_SUM:
            return np.add.reduce(x, axes, np.float64, keepdims=True).astype(x.dtype)
    return reduced(np.add, x, axes)


def unbroadcast(gradient: Array, shape: Shape) -> Array:
    """Sum a gradient over the axes along which an array of `shape` was broadcast."""
    if gradient.shape == shape:
        return gradient
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    axes = tuple([axis for axis, length in enumerate(gradient.shape) if length != padded[axis]])
    if gradient.itemsize == 2:
        return total(gradient.astype(np.float32), axes).astype(gradient.dtype).reshape(shape)
    return total(gradient, axes).reshape(shape)


def no_gradient(needed: Sequence[bool], *cotangents: Array) -> Sequence[Any]:
    return (None,) * len(needed)


def same_gradient(needed: Sequence[bool], cotangent: Array) -> Sequence[Any]:
    return (cotangent,) * len(needed)

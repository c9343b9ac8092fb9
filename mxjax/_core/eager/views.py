"""Views and copies: arrays that need no computation of their own, and their place on the tape."""

import functools
import math
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.eager import tape
from mxjax._core.eager.cells import read_run
from mxjax._core.eager.handle import new_handle
from mxjax._core.eager.kernel import Kernel
from mxjax._core.eager.placement import place
from mxjax._core.errors import MXNetError
from mxjax._core.operator.registry import find
from mxjax.base import BadValueError
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


@functools.lru_cache(maxsize=4096)
def shape_after(name: str, given: Shape, /, **attributes: Any) -> Shape:
    """The shape that an operator which only rearranges axes would give."""
    operator = find(name)
    try:
        function = functools.partial(operator.call, settings=operator.parse(attributes))
        return jax.eval_shape(function, [jax.ShapeDtypeStruct(given, np.float32)])[0].shape
    except MXNetError as error:
        raise BadValueError(str(error)) from None


def _window(array: "NDArray", offset: int, shape: Shape) -> "NDArray":
    view = new_handle(type(array), array._storage.window(offset, shape), array._ctx)
    view.writable = array.writable
    return view


def reshaped(array: "NDArray", shape: Shape) -> "NDArray":
    """A view of all of `array` in another shape of the same size."""
    view = _window(array, 0, shape)
    if tape.mode.recording:
        original = array.shape
        tape.record(
            [array],
            [view],
            lambda cotangents: [reshaped(cotangents[0], original)],
            differentiable=True,
            always=False,
            describe=lambda _: [("Reshape", {"shape": shape})],
        )
    return view


@functools.lru_cache(maxsize=1024)
def _run_kernel(shape: Shape) -> Kernel:
    return Kernel(lambda offset, value: (read_run(value, offset, shape),))


def part(array: "NDArray", offset: int, shape: Shape) -> "NDArray":
    """A view of the items from `offset` on, in row-major order."""
    size = math.prod(shape)
    if size == array.size:
        return reshaped(array, shape)
    view = _window(array, offset, shape)
    if tape.mode.recording:
        steps: tape.Steps = [
            ("Reshape", {"shape": (-1,)}),
            ("slice", {"begin": (offset,), "end": (offset + size,)}),
            ("Reshape", {"shape": shape}),
        ]
        kernel = _run_kernel(shape)
        tape.record([array], [view], kernel=kernel, extras=offset, always=False, describe=lambda _: steps)
    return view


def value_in(array: "NDArray", ctx: Context) -> Any:
    """An array's value on a context's device. Values are immutable, so on the same device it is shared."""
    value = array._storage.read()
    return value if ctx is array._ctx or ctx.jax_device is array._ctx.jax_device else place(value, ctx)


def record_copy(source: "NDArray", copy: "NDArray") -> "NDArray":
    """Return `copy`, after noting on the tape that it has the items of `source`."""
    if tape.mode.recording:
        tape.record(
            [source],
            [copy],
            list,
            differentiable=True,
            always=False,
            describe=lambda _: [("_copy", {})],
            takes_sparse=True,
        )
    return copy

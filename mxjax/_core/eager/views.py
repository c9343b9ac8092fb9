"""Views and copies: arrays that need no computation of their own, and their place on the tape."""

import functools
import math
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.eager import execution, functional, tape
from mxjax._core.eager.cells import write_run
from mxjax._core.eager.handle import new_handle
from mxjax._core.eager.placement import moved
from mxjax._core.errors import MXNetError
from mxjax._core.graph.inference import shapes_of_call
from mxjax._core.operator.registry import find
from mxjax._core.runtime.executable import Executable, Lookup
from mxjax._core.scopes import numpy_shapes
from mxjax.base import BadValueError
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


@functools.lru_cache(maxsize=4096)
def shape_after(name: str, given: Shape, /, **attributes: Any) -> Shape:
    """The shape that an operator which only rearranges axes would give."""
    operator = find(name)
    try:
        settings = tuple(operator.parse(attributes).items())
        return shapes_of_call(operator, settings, ((given, "float32"),), numpy_shapes.value)[0]
    except MXNetError as error:
        raise BadValueError(str(error)) from None


def _window(array: "NDArray", offset: int, shape: Shape) -> "NDArray":
    view = new_handle(type(array), array._storage.window(offset, shape), array._ctx)
    view.writable = array.writable
    return view if tape.mode.recording else functional.detached(view)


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
            describe=lambda: [("Reshape", {"shape": shape})],
        )
    return view


def _padded(run: "NDArray", offset: int, shape: Shape) -> "NDArray":
    """Zeros in `shape`, with `run` from `offset` on."""
    return execution.apply(_padding(shape), (offset,), [run], run._ctx)[0]


@functools.lru_cache(maxsize=1024)
def _padding(shape: Shape) -> Executable:
    def pad(extras: Any, run: Any) -> tuple[Any]:
        return (write_run(jnp.zeros(shape, run.dtype), extras[0], run),)

    def in_numpy(extras: Any, values: Any) -> Any:
        (offset,), (run,) = extras, values
        whole = np.zeros(shape, run.dtype)
        whole.reshape(-1)[offset : offset + run.size] = run.reshape(-1)
        return (whole,), None

    return Lookup("pad", pad, form=in_numpy)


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
        whole = array.shape
        tape.record(
            [array],
            [view],
            lambda cotangents: [_padded(cotangents[0], offset, whole)],
            differentiable=True,
            always=False,
            describe=lambda: steps,
        )
    return view


def value_in(array: "NDArray", ctx: Context) -> Any:
    """An array's value on a context's device. Values are immutable, so on the same device it is shared."""
    return moved(array._storage.read(), array._ctx, ctx)


def record_copy(source: "NDArray", copy: "NDArray") -> "NDArray":
    """Return `copy`, after noting on the tape that it has the items of `source`."""
    if tape.mode.recording:
        tape.record(
            [source],
            [copy],
            list,
            differentiable=True,
            always=False,
            describe=lambda: [("_copy", {})],
            takes_sparse=True,
        )
    return copy if tape.mode.recording or copy._entry else functional.detached(copy)

"""Calling a block on JAX's arrays."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax._core.arrays import real_dtype
from mxjax._core.eager import functional, tape
from mxjax._core.eager.handle import context_for, wrap
from mxjax._core.eager.placement import place
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.jax_compat import is_tracing
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import Sparse
from mxjax.context import Context
from mxjax.gluon.block.nesting import map_nested, tensors
from mxjax.gluon.block.tracing import contexts_of, every_parameter, takes_numpy
from mxjax.ndarray import NDArray

if TYPE_CHECKING:
    from mxjax.gluon.block.plain import Block


def is_jax_data(value: Any) -> bool:
    """Whether an NDArray can stand for it. A key cannot, and with classic shapes a 0-d array is a number."""
    if isinstance(value, Sparse):
        return True
    is_data = isinstance(value, jax.Array) and value.dtype.name in CODE_BY_DTYPE
    return is_data and bool(value.ndim or numpy_shapes.value)


def has_jax_data(args: Sequence[Any]) -> bool:
    for x in args:  # at each call of each block, so kept quick
        if not isinstance(x, NDArray) and (
            has_jax_data(x) if isinstance(x, list | tuple) else is_jax_data(x)
        ):
            return True
    return False


def takes_over(block: "Block", args: Sequence[Any]) -> bool:
    """Whether JAX's arrays become NDArrays. Beside an NDArray, a user's `forward` gets them as they are."""
    return block._gives_jax_arrays or not any(isinstance(x, NDArray) for x in tensors(args))


def as_ndarray(value: Any, ctx: Context, is_numpy: bool) -> NDArray:
    array = wrap(value, ctx)
    return array.as_np_ndarray() if is_numpy and not array._is_sparse else array


def as_jax(outputs: Any) -> Any:
    return map_nested(lambda x: x.asjax() if isinstance(x, NDArray) else x, outputs)


@contextlib.contextmanager
def as_function(parameters: dict[Any, NDArray], training: bool | None) -> Iterator[functional.Run]:
    """A scope in which code runs as under `autograd.record`, but for JAX to differentiate."""
    outer, run = functional.current.run, functional.Run(parameters)
    functional.current.run = run
    try:
        with tape.Scope(True, training):
            yield run
    finally:
        functional.current.run = outer


def call_on_jax(block: "Block", call: Callable[..., Any], args: Sequence[Any]) -> Any:
    """`call` on NDArrays in place of JAX's arrays, in the context of the other inputs or the weights."""
    others = [x for x in tensors(args) if isinstance(x, NDArray)]
    contexts = [others[0]._ctx] if others else contexts_of(block)
    is_numpy = others[0]._is_numpy if others else takes_numpy(block)

    def wrapped(value: Any) -> Any:
        if not is_jax_data(value):
            return value
        if len(contexts) != 1:  # the first array chooses
            own = context_for(value)
            contexts[:] = [own if own in contexts or not contexts else contexts[0]]
        return as_ndarray(place(value, contexts[0]), contexts[0], is_numpy)

    def from_numpy(value: Any) -> Any:
        is_data = isinstance(value, np.ndarray) and value.dtype.name in CODE_BY_DTYPE and value.ndim
        if not is_data:
            return value
        return as_ndarray(place(np.array(value, real_dtype(value.dtype)), contexts[0]), contexts[0], is_numpy)

    def arguments() -> Any:
        """NumPy's arrays, such as labels, come second, as JAX's choose the context."""
        return map_nested(from_numpy, map_nested(wrapped, list(args)))

    # The tape needs NDArrays, and programs count on those from a `forward` of their own.
    if others or tape.mode.recording or not block._gives_jax_arrays:
        return call(*map_nested(wrapped, list(args)))
    if not is_tracing() or functional.current.run:
        return as_jax(call(*arguments()))
    off_the_tape = {x: x._data[0].detach() for x in every_parameter(block) if len(x._data or ()) == 1}
    with as_function(off_the_tape, None):
        return as_jax(call(*arguments()))

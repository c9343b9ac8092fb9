"""Running `nd` code as part of a JAX function, where JAX and not the tape takes the gradient.

What the tape would leave out (`detach`, `autograd.pause`) must then be cut off from JAX's gradient too, and
the moving statistics, which a backward pass would write, are collected.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import lax

from mxjax._core.arrays import Shape
from mxjax._core.eager.cells import Cell
from mxjax._core.eager.handle import new_handle
from mxjax._core.jax_compat import Tracer, is_tracing


class Run:
    """One call of a block as a function."""

    def __init__(self, parameters: dict[Any, Any]) -> None:
        self.parameters = parameters
        """The array that stands in for each Gluon parameter."""
        self.moves: list[Any] = []


class _Current(threading.local):
    run: Run | None = None


current = _Current()


class Detached:
    """Some storage, through which JAX's gradients do not flow. Writes reach it."""

    def __init__(self, storage: Any) -> None:
        self._storage = storage

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    def read(self) -> Any:
        return jax.tree.map(
            lambda x: lax.stop_gradient(x) if isinstance(x, Tracer) else x, self._storage.read()
        )

    borrow = read

    def window(self, offset: int, shape: Shape) -> "Detached":
        return Detached(self._storage.window(offset, shape))


def detached(array: Any) -> Any:
    """`array`, a new handle, which within a `Run` now passes no gradient."""
    if current.run and is_tracing() and array is not None and not isinstance(array._storage, Detached):
        array._storage = Detached(array._storage)
    return array


def with_gradient(
    function: Any, inputs: Sequence[Any], outputs: Sequence[Any], backward: Callable[..., Any]
) -> list[Any]:
    """The `outputs` of an `autograd.Function`, whose gradient in JAX is `backward(function, cotangents)`.

    JAX asks for that after the trace has ended, so it gets a copy of `function` with JAX's arrays.
    """
    arrays, structure = jax.tree.flatten(vars(function), is_leaf=lambda x: hasattr(x, "_storage"))
    handles = {i: x for i, x in enumerate(arrays) if hasattr(x, "_storage")}
    kinds = [(type(x), x._ctx) for x in outputs]
    dtypes = [x._storage.dtype for x in inputs]

    def rebuilt(like: Any, value: Any) -> Any:
        return new_handle(type(like), Cell(value), like._ctx)

    @jax.custom_vjp
    def attach(inputs: Any, outputs: Any, kept: Any) -> Any:
        return outputs

    def pull_back(kept: Any, cotangents: Any) -> Any:
        again = object.__new__(type(function))
        restored = [rebuilt(x, kept[i]) if i in kept else x for i, x in enumerate(arrays)]
        vars(again).update(jax.tree.unflatten(structure, restored))
        given = [
            new_handle(kind, Cell(_numbers(x, y)), ctx)
            for (kind, ctx), x, y in zip(kinds, cotangents, outputs)
        ]
        gradients = zip(backward(again, given), dtypes, strict=True)
        return (
            [
                x.asjax().astype(dtype) if x is not None and _is_float(dtype) else None
                for x, dtype in gradients
            ],
            None,
            None,
        )

    attach.defvjp(lambda inputs, outputs, kept: (outputs, kept), pull_back)
    kept = {i: x.asjax() for i, x in handles.items()}
    values = attach([x.asjax() for x in inputs], [x.asjax() for x in outputs], kept)
    return list(map(rebuilt, outputs, values))


def _is_float(dtype: Any) -> bool:
    return jax.numpy.issubdtype(dtype, jax.numpy.floating)


def _numbers(cotangent: Any, output: Any) -> Any:
    """Zeros in place of JAX's empty cotangent for an integer output."""
    return (
        cotangent
        if _is_float(output._storage.dtype)
        else jax.numpy.zeros(cotangent.shape, output._storage.dtype)
    )

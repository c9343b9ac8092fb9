"""What the custom operators of one graph keep between its runs."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import place
from mxjax._core.runtime.devices import to_host
from mxjax.context import Context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


class Lifetime:
    """The `CustomOp` of each node, and the arrays of their states."""

    current: ContextVar["Lifetime | None"] = ContextVar("lifetime", default=None)

    def __init__(self, ctx: Context, states: Sequence["NDArray"] = ()) -> None:
        self.ctx, self._states = ctx, states
        self._operators: dict[int, tuple[Any, Any]] = {}
        self._calls = 0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._calls = 0
        for array in self._states:  # copies share their value, which would fool `state_array`
            array._store(place(np.array(to_host(array._storage.read())), array.context))
        token = Lifetime.current.set(self)
        try:
            yield
        finally:
            Lifetime.current.reset(token)

    def next_operator(self, prop: Any, shapes: list[Any], dtypes: list[Any]) -> Any:
        """The operator for the next call in this run. It is the last run's, if the call is alike."""
        self._calls += 1
        call = prop, shapes, dtypes
        if self._operators.get(self._calls, (None,))[0] != call:
            self._operators[self._calls] = call, prop.create_operator(self.ctx, shapes, dtypes)
        return self._operators[self._calls][1]

    def state_array(self, value: Any) -> "NDArray":
        """The caller's own array that holds `value`, so that even `backward` can write to it."""
        return next(
            (array for array in self._states if array._storage.read() is value), wrap(value, self.ctx)
        )

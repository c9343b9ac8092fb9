"""Running one sparse form and its gradient by themselves, each compiled once, as `nd` and graphs do."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jax

from mxjax._core.arrays import Array, x64_scope
from mxjax._core.errors import MXNetError
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator
from mxjax._core.operator.sparse_forms import SparseForm
from mxjax._core.operator.sparse_gradients import pull_back
from mxjax._core.sparse.arrays import Sparse


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _NewValues:
    """A result with the stored positions of an input. Returning those from `jit` would copy them."""

    values: Array
    source: int = field(metadata={"static": True})


class Step:
    """An operator in one form, with its settings. Calls that differ only in scalars share compiled code."""

    def __init__(self, operator: Operator, form: SparseForm, settings: Settings) -> None:
        self.operator, self.form, self.settings = operator, form, settings
        self._scalars = {name: x for name, x in settings.items() if operator.attributes[name].traced}
        self._code = _code(operator, form, tuple(x for x in settings.items() if x[0] not in self._scalars))

    def forward(self, inputs: Sequence[Any]) -> list[Any]:
        """The output, then any new state. Room that the result turns out not to need is given up."""
        with self._code.precision(tuple([x.dtype for x in inputs])):
            if self.form.eager:
                return list(self.operator.call(inputs, self.settings, form=self.form))
            results = self._code.forward(self._scalars, *inputs)
            room = max([x.capacity for x in inputs if isinstance(x, Sparse)], default=0)
            for i, x in enumerate(results):
                if isinstance(x, _NewValues):
                    source = inputs[x.source]
                    results[i] = source._new(x.values, source._pattern, source.shape)
                elif isinstance(x, Sparse) and x.capacity > room and x._pattern:
                    results[i] = x.trimmed()
            return results

    def backward(self, inputs: Sequence[Any], cotangent: Any, wanted: tuple[int, ...]) -> dict[int, Any]:
        """The gradients of the floating-point inputs at the positions `wanted`."""
        with self._code.precision(tuple([x.dtype for x in inputs])):
            return self._code.backward(wanted, self._scalars, cotangent, *inputs)


class _Code:
    def __init__(self, operator: Operator, form: SparseForm, static: tuple[tuple[str, Any], ...]) -> None:
        def forward(scalars: Settings, *inputs: Any) -> list[Any]:
            results = operator.call(inputs, {**dict(static), **scalars}, form=form)
            return [_without_shared_positions(x, inputs) for x in results]

        def backward(wanted: tuple[int, ...], scalars: Settings, *arrays: Any) -> dict[int, Any]:
            return pull_back(operator, form, {**dict(static), **scalars}, wanted, *arrays)

        @functools.cache
        def widest(dtypes: tuple[Any, ...]) -> str:
            names = [dtype.name for dtype in dtypes]
            with contextlib.suppress(MXNetError):  # the call itself reports it, with more detail
                names += map(str, operator.output_dtypes(names, dict(static)))
            return max(names, key=lambda name: name.endswith("64"))

        forward.__name__ = operator.name
        self.forward, self.backward = jax.jit(forward), jax.jit(backward, static_argnums=0)
        self.precision = lambda dtypes: x64_scope(widest(dtypes))


_code = functools.lru_cache(maxsize=1024)(_Code)


def _without_shared_positions(result: Any, inputs: Sequence[Any]) -> Any:
    for i, source in enumerate(inputs if isinstance(result, Sparse) and result._pattern else ()):
        if isinstance(source, Sparse) and source._pattern is result._pattern and source.shape == result.shape:
            return _NewValues(result.values, i)
    return result

"""`_Symbol`, the symbol with the methods of `np.ndarray`, and the call of an operator on such symbols."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from mxjax._core.aliases import package_names
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd
from mxjax._core.frontend.numpy.methods import NumpyMethods
from mxjax._core.graph.nodes import Graph
from mxjax._core.operator.registry import Operator
from mxjax.base import BadIndexError, BadTypeError
from mxjax.symbol.symbol import Symbol, apply

__all__ = ["SYM_NP", "_Symbol"]


def _call(operator: Operator, spelling: str, given: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if keywords.get("ctx") is None:
        keywords.pop("ctx", None)
    result = apply(_Symbol, operator, spelling, given, keywords)
    return result if len(result.handle.outputs) == 1 else list(result)


def _apply(spelling: str, given: Sequence[Any], attributes: dict[str, Any], out: Any) -> Any:
    if any(x is None for x in given):  # which `invoke` would take for a new variable
        raise BadTypeError(f"{spelling}: an input must be a symbol, not None")
    return SYM_NP.invoke(spelling, *given, **attributes)


SYM_NP = NumpyFrontEnd(_call, trailing=("name", "attr", "out"), apply=_apply, is_symbolic=True)


class _Symbol(NumpyMethods, Symbol):  # type: ignore[misc]
    """A symbol whose operators and methods are those of `mx.np`."""

    _front_end = SYM_NP

    @property
    def num_outputs(self) -> int:
        """How many outputs it has: more than one only in a group."""
        return len(self.handle.outputs)

    def __len__(self) -> int:
        if self.num_outputs == 1:
            raise BadTypeError(f"{self!r} stands for an array of unknown length; only a group has a length")
        return self.num_outputs

    def __iter__(self) -> Iterator[Any]:
        return (_Symbol(Graph((self.handle.outputs[i],))) for i in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        """Of a group, some outputs. Of one output, the elements that integers and slices select."""
        if self.num_outputs > 1:
            return _Symbol(self.as_nd_ndarray()[key].handle)
        parts = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, int | np.integer | slice) for part in parts):
            raise BadIndexError(f"a symbol takes only integers and slices as its index, not {key!r:.60}")
        if not parts:
            return self
        spans = [part if isinstance(part, slice) else slice(part, part + 1 or None) for part in parts]
        begin, end, step = zip(*[(span.start, span.stop, span.step) for span in spans])
        selected = SYM_NP.invoke("_npi_slice", self, begin=begin, end=end, step=step)
        # The codes of `npx.reshape`: keep an axis, drop one of length 1, and keep the rest.
        codes = [-2 if isinstance(part, slice) else -3 for part in parts]
        return SYM_NP.invoke("_npx_reshape", selected, newshape=(*codes, -4)) if -3 in codes else selected

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise NotImplementedError("a symbol cannot be written to; build a new one, as with where")

    def as_nd_ndarray(self) -> Symbol:
        """The same graph as a classic `Symbol`."""
        return Symbol(self.handle)


__getattr__ = package_names(__name__)

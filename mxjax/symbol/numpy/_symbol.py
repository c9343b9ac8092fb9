"""`_Symbol`, the symbol with the methods of `np.ndarray`, and the call of an operator on such symbols."""

from collections.abc import Iterator, Sequence
from typing import Any

from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd
from mxjax._core.frontend.numpy.methods import NumpyMethods
from mxjax._core.graph.nodes import Graph
from mxjax._core.operator.registry import Operator
from mxjax.symbol.symbol import Symbol, apply

__all__ = ["SYM_NP", "_Symbol"]


def _call(operator: Operator, spelling: str, given: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if keywords.get("ctx") is None:
        keywords.pop("ctx", None)
    result = apply(_Symbol, operator, spelling, given, keywords)
    return result if len(result.handle.outputs) == 1 else list(result)


SYM_NP = NumpyFrontEnd(_call, trailing=("name", "attr", "out"), is_symbolic=True)


class _Symbol(NumpyMethods, Symbol):  # type: ignore[misc]
    """A symbol whose operators and methods are those of `mx.np`."""

    _front_end = SYM_NP

    @property
    def num_outputs(self) -> int:
        """How many outputs it has: more than one only in a group."""
        return len(self.handle.outputs)

    def __iter__(self) -> Iterator[Any]:
        return (_Symbol(Graph((entry,))) for entry in self.handle.outputs)

    def as_nd_ndarray(self) -> Symbol:
        """The same graph as a classic `Symbol`."""
        return Symbol(self.handle)

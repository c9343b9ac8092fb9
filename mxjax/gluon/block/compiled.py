"""A block's graph as a `CachedOp` that fetches its own weights."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mxjax._core.errors import listed
from mxjax._core.graph.nodes import Graph
from mxjax.base import _as_list, check
from mxjax.context import Context
from mxjax.gluon.parameter import Parameter
from mxjax.ndarray import NDArray
from mxjax.ndarray.cached_op import CachedOp
from mxjax.symbol import Symbol

OperatorHook = tuple[Callable[[bytes, bytes, NDArray], Any], bool]
"""A callback for the outputs of each operator, and whether it gets the inputs too."""


class CompiledGraph:
    """Runs a graph whose variables are the named inputs and parameters. Each call reads the weights anew."""

    def __init__(
        self,
        symbol: Symbol,
        inputs: Sequence[str],
        params: Mapping[str, Parameter],
        hook: OperatorHook | None,
    ) -> None:
        graph = symbol.handle
        names = [node.name for node in graph.variables]
        unknown = [name for name in names if name not in inputs and name not in params]
        check(
            not unknown,
            f"Unknown input to HybridBlock: {listed(unknown)}. A block in a list needs register_child",
        )
        self._graph, self._hook = graph, hook
        self._sources = [inputs.index(name) if name in inputs else params[name] for name in names]
        weights = {i: source for i, source in enumerate(self._sources) if isinstance(source, Parameter)}
        self.params = list(weights.values())
        self._watched = [entry for node in graph.nodes for entry in node.outputs] if hook else []
        whole = type(symbol)(Graph((*graph.outputs, *self._watched)))
        self._call = CachedOp(whole, [("param_indices", tuple(weights))])

    def __call__(self, args: Sequence[NDArray], ctx: Context) -> list[NDArray]:
        arrays = [args[source] if isinstance(source, int) else source.data(ctx) for source in self._sources]
        with ctx:  # for a graph that reads none of them
            outputs, count = _as_list(self._call(*arrays)), len(self._graph.outputs)
        if self._hook:
            self._report(*self._hook, outputs[count:])
        return outputs[:count]

    def _report(self, callback: Callable[..., Any], with_inputs: bool, watched: Sequence[NDArray]) -> None:
        arrays = dict(zip(self._watched, watched))
        for node in self._graph.nodes:
            names = ("input0",) if node.op == "Activation" else node.input_names  # as MXNet has it
            inputs = zip(names, node.inputs) if with_inputs else ()
            for name, entry in (*inputs, *zip(node.output_names, node.outputs)) if node.operator else ():
                callback(f"{node.name}_{name}".encode(), node.op.encode(), arrays[entry].detach())

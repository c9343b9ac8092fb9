"""`SymbolBlock`: a block made from a graph."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax import symbol as sym
from mxjax._core.errors import listed, warn_of_unknown
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import in_mode
from mxjax._core.graph.inference import infer_dtypes
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax.base import _as_list, check
from mxjax.gluon.block.hybrid import HybridBlock
from mxjax.gluon.block.nesting import _flatten, group, tensors
from mxjax.gluon.parameter import ParameterDict
from mxjax.gluon.parameter.single import Contexts
from mxjax.ndarray import NDArray
from mxjax.symbol import Symbol


class SymbolBlock(HybridBlock):
    """A block that runs a symbol, always compiled. `imports` makes one from files.

    Every variable that is not an input becomes a parameter of the same name, without a prefix.

    Args:
        outputs: The symbol to compute, or a list of them.
        inputs: The variable, or the list of variables, for which a call gives arrays, in that order.
        params: Existing parameters to use where the names match, such as `net.collect_params()`.

    Examples:
        >>> data = mx.sym.var("data")
        >>> net = mx.gluon.SymbolBlock(mx.sym.FullyConnected(data, num_hidden=2, name="fc"), data)
        >>> net.initialize()
        >>> net(nd.ones((4, 3))).shape, list(net.collect_params())
        ((4, 2), ['fc_weight', 'fc_bias'])
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix, self._params = "", ParameterDict("", params)
        variables, self._in_format = _flatten(list(inputs) if isinstance(inputs, Symbol) else inputs, "input")
        alone = isinstance(outputs, list | tuple) and len(outputs) == 1
        symbols, self._out_format = _flatten(outputs[0] if alone else outputs, "output")
        computed = [x.name for x in variables if x.handle.nodes[-1].operator]
        check(not computed, f"the inputs must be variables, but an operator computes {listed(computed)}")
        whole = group(symbols)
        warn_of_unknown("inputs", [x.name for x in variables], whole.list_inputs(), stacklevel=2)
        self._cached_graph = variables, whole
        graph, names, states = whole.handle, {x.name for x in variables}, set(whole.list_auxiliary_states())
        dtypes = infer_dtypes(graph, {}, "float32", guess=False)
        for node in sorted(graph.variables, key=lambda node: node.name in states):
            dense = str(node.attrs.get("__storage_type__", 0)) in ("0", "-1")
            check(dense or node.name in names, f"a SymbolBlock cannot have the sparse parameter {node.name}")
            if node.name not in names and self.params._get_impl(node.name) is None:
                self.params.get(
                    node.name,
                    grad_req="null" if node.name in states else "write",
                    dtype=np.dtype(dtypes[Entry(node)]).type,
                    allow_deferred_init=True,
                )
        shared = len(os.path.commonprefix(list(self.params)))  # noqa: RUF071  (names, not paths)
        self._reg_params = {name[shared:]: param for name, param in self.params.items()}

    @staticmethod
    def imports(
        symbol_file: PathLike,
        input_names: str | Sequence[str],
        param_file: PathLike | None = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> "SymbolBlock":
        """Read the files of `export`, or a checkpoint. The parameters keep their saved dtypes.

        Args:
            symbol_file: The path of the `-symbol.json` file.
            input_names: The name of the input variable, usually "data", or a list of names in the order of a
                call's arguments.
            param_file: The path of the `.params` file. None leaves the parameters uninitialized.
            ctx: A context for the parameters, or a list of them. None means the CPU.
            allow_missing: Leave a parameter as it is if there is no value for it. Otherwise that raises.
            ignore_extra: Skip values for which there is no parameter. Otherwise they raise.
        """
        block = SymbolBlock(
            *in_mode((sym.load(symbol_file), [sym.var(name) for name in _as_list(input_names)]))
        )
        if param_file is not None:
            block.params.load(
                param_file, ctx, allow_missing, ignore_extra, cast_dtype=True, dtype_source="saved"
            )
        return block

    def __repr__(self) -> str:
        inputs, outputs = self._cached_graph
        return f"{type(self).__name__}(\n{outputs} : {len(inputs)} -> {len(outputs.handle.outputs)}\n)"

    def forward(self, x: Any, *args: Any) -> Any:
        """Run the graph on arrays, or apply it to symbols."""
        given = tensors((x, *args))
        if given and all(isinstance(item, NDArray) for item in given):
            return self._call_cached_op(x, *args)
        return super().forward(x, *args)

    def _on_symbols(self, *args: Any) -> Any:
        inputs, outputs = self._cached_graph
        given: dict[str, Any] = dict(zip((x.name for x in inputs), self._arrays(args)))
        graph = outputs.handle.rewrite(
            lambda node, _: (
                given[node.name].handle.outputs if not node.operator and node.name in given else None
            )
        )
        return self._nested_outputs(list(type(outputs)(graph)))

    def _input_names(self, count: int) -> list[str]:
        names = [x.name for x in self._cached_graph[0]]
        check(count == len(names), f"the block takes {len(names)} inputs ({listed(names)}), but got {count}")
        return names

    def _clear_cached_op(self) -> None:
        self._cached_op = None

    def cast(self, dtype: Any) -> None:
        """Convert the parameters. Those of batch normalization do not go below float32."""
        inputs, outputs = self._cached_graph
        graph: Graph = outputs.handle
        wide = {
            entry.node.name for node in graph.nodes if "BatchNorm" in node.op for entry in node.inputs[1:]
        }
        for name, param in self.params.items():
            param.cast("float32" if name in wide and np.dtype(dtype).itemsize < 4 else dtype)

        def retyped(node: Node, _: object) -> Sequence[Entry] | None:
            if node.operator or "__dtype__" not in node.attrs:
                return None
            code = CODE_BY_DTYPE[
                np.dtype(self.params[node.name].dtype if node.name in self.params else dtype).name
            ]
            return dataclasses.replace(node, attrs={**node.attrs, "__dtype__": str(code)}).outputs

        self._cached_graph, self._cached_op = (inputs, type(outputs)(graph.rewrite(retyped))), None

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move the parameters to other contexts."""
        self.params.reset_ctx(ctx)

"""`HybridBlock`: a block that can trace itself into a graph."""

import functools
import os
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats.files import PathLike, replacing
from mxjax._core.frontend.modes import as_classic, namespace_in_mode
from mxjax._core.graph.inference import infer_dtypes, infer_shapes
from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.jax_compat import outside_traces
from mxjax._core.scopes import numpy_arrays
from mxjax.base import BadValueError, check_type
from mxjax.gluon.block.compiled import CompiledGraph, OperatorHook
from mxjax.gluon.block.nesting import _flatten, _regroup, group, tensors
from mxjax.gluon.block.plain import Block
from mxjax.gluon.parameter import ParameterDict
from mxjax.gluon.utils import shape_is_known
from mxjax.ndarray import NDArray
from mxjax.symbol import Symbol


def _in_either_mode(hybrid_forward: Callable[..., Any]) -> Callable[..., Any]:
    """A `hybrid_forward` over classic operators, whose `F` takes and gives `mx.np` arrays in NumPy mode."""

    @functools.wraps(hybrid_forward)
    def adapted(self: Any, F: Any, *args: Any, **kwargs: Any) -> Any:
        return hybrid_forward(self, namespace_in_mode(F) if numpy_arrays.value else F, *args, **kwargs)

    return adapted


class HybridBlock(Block):
    """A block that defines `hybrid_forward(F, x, ...)`, where `F` is `nd` or `sym`.

    Its parameters arrive as keyword arguments. After `hybridize()`, the first call traces it with symbols,
    and every call runs that graph as one compiled program.

    A symbol has no shape or values, so `hybrid_forward` must not read or branch on them, and its Python code
    runs only while it is traced. Every child must be a `HybridBlock` too.

    Examples:
        >>> class Scale(mx.gluon.HybridBlock):
        ...     def __init__(self, **kwargs):
        ...         super().__init__(**kwargs)
        ...         self.gain = self.params.get("gain", shape=(1,), init=mx.init.Constant(2))
        ...     def hybrid_forward(self, F, x, gain):
        ...         return F.broadcast_mul(F.relu(x), gain)
        >>> net = Scale()
        >>> net.initialize()
        >>> net.hybridize()
        >>> net(nd.array([-1, 3])).asnumpy().tolist()
        [0.0, 6.0]
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("mxjax.") and "hybrid_forward" in vars(cls):  # a built-in layer
            cls.hybrid_forward = _in_either_mode(cls.hybrid_forward)  # type: ignore[method-assign]

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._cached_graph: Any = ()
        """The input variables and the outputs, once traced."""
        self._cached_op: CompiledGraph | None = None
        self._in_format: Any = None
        self._out_format: Any = None
        self._active = False
        self._flags: list[tuple[str, Any]] = []
        self._op_hook: OperatorHook | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cached_op": None}

    def register_child(self, block: Block, name: str | None = None) -> None:
        check_type(
            isinstance(block, Block), "a child must be one Block, as in add(nn.Dense(1), *others)", block
        )
        if not isinstance(block, HybridBlock):
            raise BadValueError(
                f"the children of a HybridBlock must be HybridBlocks, but {block.name} is a "
                f"{type(block).__name__}. For Sequential, use HybridSequential"
            )
        super().register_child(block, name)
        self._clear_cached_op()

    def _clear_cached_op(self) -> None:
        self._cached_graph, self._cached_op = (), None

    def hybridize(
        self,
        active: bool = True,
        backend: str | None = None,
        clear: bool = True,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Run as one compiled program from the next call on.

        `static_alloc`, `static_shape`, `inline_limit` and the two bulk sizes are hints about memory and
        fusion, which XLA manages. They change no result.

        Args:
            active: False runs the block step by step again.
            backend: The name of one of MXNet's graph partitioners. None is applied, and an unknown one warns.
            clear: Whether to forget an earlier trace.
            **kwargs: Options for the backend. Without one, they warn.
        """
        if backend is not None:
            sym.var("data").optimize_for(backend)  # warns of an unknown one
        elif kwargs:
            warnings.warn(f"hybridize has no use for {listed(kwargs)} without a backend", stacklevel=2)
        self._active = active
        self._flags = [
            ("static_alloc", static_alloc),
            ("static_shape", static_shape),
            ("inline_limit", inline_limit),
        ]
        if clear:
            self._clear_cached_op()
        super().hybridize(active, static_alloc=static_alloc, static_shape=static_shape)

    def optimize_for(
        self, x: Any, *args: Any, backend: str | None = None, clear: bool = False, **kwargs: Any
    ) -> None:
        """`hybridize`, and trace the block for these inputs, so that it is ready for `export`.

        Args:
            x: An example of the first input.
            *args: Examples of the others.
            backend: As for `hybridize`.
            clear: Whether to forget an earlier trace.
            **kwargs: Passed to `hybridize`.
        """
        self.hybridize(True, backend, clear, **kwargs)
        self._compiled(x, *args)

    def cast(self, dtype: Any) -> None:
        self._clear_cached_op()
        super().cast(dtype)

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        self._op_hook, self._cached_op = (callback, monitor_all), None
        super().register_op_hook(callback, monitor_all)

    # Running

    def hybrid_forward(self, F: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs with the functions of `F`."""
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward")

    if TYPE_CHECKING:  # each subclass has arguments of its own
        hybrid_forward: Callable[..., Any]  # type: ignore[no-redef]

    def forward(self, x: Any, *args: Any) -> Any:
        """Call `hybrid_forward` on arrays or on symbols, or run the compiled graph."""
        first = x if not args and isinstance(x, NDArray) else self._first_input(x, *args)
        if isinstance(first, Symbol):
            return self._on_symbols(x, *args)
        if self._active:
            return self._call_cached_op(x, *args)
        own = self._reg_params
        for param in own.values():  # faster than any()
            if param._deferred_init:
                self._finish_init(list(own.values()), x, *args)
        return self.hybrid_forward(nd, x, *args, **{name: p.data(first._ctx) for name, p in own.items()})

    def _first_input(self, *args: Any) -> Any:
        first, *others = tensors(args) or [None]
        if first is None or any(isinstance(other, Symbol) != isinstance(first, Symbol) for other in others):
            raise BadValueError(f"the inputs of {self.name} must include NDArrays or Symbols, and not both")
        return first

    def _on_symbols(self, *args: Any) -> Any:
        variables = {name: param.var() for name, param in self._reg_params.items()}
        with self.name_scope():
            return self.hybrid_forward(sym, *args, **variables)

    def _get_graph(self, *args: Any) -> tuple[list[Symbol], Symbol]:
        if not self._cached_graph:
            items, in_format = _flatten(args, "input")
            present = [i for i, item in enumerate(items) if item is not None]
            names = self._input_names(len(present))
            inputs = {
                i: sym.var(name).as_np_ndarray() if items[i]._is_numpy else sym.var(name)
                for i, name in zip(present, names)
            }
            traced = self._on_symbols(*_regroup([inputs.get(i) for i in range(len(items))], in_format))
            outputs, self._out_format = _flatten(traced, "output")
            self._in_format = in_format
            self._cached_graph = list(inputs.values()), group([x for x in outputs if x is not None])
        return self._cached_graph

    def _arrays(self, args: Sequence[Any]) -> list[NDArray]:
        """One array for each input variable. Nones at the end may be left out."""
        items, given = _flatten(args, "input")
        traced = self._in_format
        if given != traced and given + [-1] * (len(traced) - len(given)) != traced + [-1] * (
            len(given) - len(traced)
        ):
            raise BadValueError(
                f"{self.name} was traced with inputs nested as {traced}, but now gets {given} "
                "(0 is an array, -1 is None); call hybridize() to trace it again"
            )
        return [item for item in items if item is not None]

    def _compiled(self, *args: Any) -> CompiledGraph:
        if self._cached_op is None:
            inputs, outputs = self._get_graph(*args)
            names, params, used = (
                [str(x.name) for x in inputs],
                self.collect_params(),
                set(outputs.list_inputs()),
            )
            compiled = CompiledGraph(outputs, names, params._params, self._op_hook)
            if unused := [name for name in (*names, *params) if name not in used]:
                warnings.warn(f"{listed(unused)} is not used by any computation of {self.name}", stacklevel=5)
            self._cached_op = compiled
        if any(param._deferred_init for param in self._cached_op.params):
            self._finish_init(self._cached_op.params, *args)
        return self._cached_op

    def _call_cached_op(self, *args: Any) -> Any:
        compiled, arrays = self._compiled(*args), self._arrays(args)
        ctx = arrays[0]._ctx
        if any(array._ctx != ctx for array in arrays[1:]):
            contexts = listed(sorted({str(array.context) for array in arrays}))
            raise BadValueError(f"the inputs of a hybridized block must be in one context, not in {contexts}")
        return self._nested_outputs(compiled(arrays, ctx))

    def _nested_outputs(self, outputs: Sequence[Any]) -> Any:
        def nested(fmt: Any) -> Any:
            return (
                list(map(nested, fmt)) if isinstance(fmt, list) else None if fmt < 0 else _regroup(rest, fmt)
            )

        rest: Any = iter(outputs)
        return nested(self._out_format)

    # Inference

    def _deferred_infer_shape(self, *args: Any) -> None:
        try:
            self.infer_shape(*args)
        except MXNetError as error:
            raise BadValueError(f"cannot infer the shapes of {self.name}'s parameters: {error}") from error

    def _finish_init(self, params: Sequence[Any], *args: Any) -> None:
        if not all(shape_is_known(param.shape) for param in params):
            self._deferred_infer_shape(*args)
        with outside_traces():  # the values outlast any trace
            for param in params:
                param._finish_deferred_init()

    def _given(self, args: Sequence[Any]) -> tuple[Any, dict[Node, NDArray], dict[Node, Any]]:
        """The graph, the array for each input variable, and the parameter for each other."""
        inputs, outputs = self._get_graph(*args)
        arrays, params = dict(zip((x.name for x in inputs), self._arrays(args))), self.collect_params()
        nodes = outputs.handle.variables
        return (
            outputs.handle,
            {node: arrays[node.name] for node in nodes if node.name in arrays},
            {node: params[node.name] for node in nodes if node.name in params and node.name not in arrays},
        )

    def infer_shape(self, *args: Any) -> None:
        """Complete the parameters' shapes from those of these inputs."""
        graph, arrays, params = self._given(args)
        known = {node: x.shape for node, x in (params | arrays).items() if shape_is_known(x.shape)}
        shapes = infer_shapes(graph, known)
        for node, param in params.items():
            if (shape := shapes[Entry(node)]) is not None:
                param.shape = tuple(max(length, 0) for length in shape)

    def infer_type(self, *args: Any) -> None:
        """Cast the parameters to the dtypes that follow from those of these inputs."""
        graph, arrays, params = self._given(args)
        given: dict[Node, Any] = dict.fromkeys(params) | {n: x._storage.dtype.name for n, x in arrays.items()}
        dtypes = infer_dtypes(graph, given)
        for node, param in params.items():
            param.cast(np.dtype(dtypes[Entry(node)] or param.dtype).type)

    def _traced_as_json(self) -> dict[str, Any]:
        if not (self._active and self._cached_graph):
            return {"hybridized": False}
        inputs, outputs = self._cached_graph
        return {
            "in_format": self._in_format,
            "out_format": self._out_format,
            "inputs": [x.tojson() for x in inputs],
            "symbol": outputs.tojson(),
            "hybridized": True,
        }

    def export(self, path: PathLike, epoch: int = 0, remove_amp_cast: bool = True) -> None:
        """Write `path-symbol.json` and `path-0000.params`, a checkpoint that MXNet reads too.

        Call `hybridize` and run the block once first. The graph's input is named `data`, or if there are
        several, `data0`, `data1` and so on. `SymbolBlock.imports`, `Module.load` and `mxjax.load` read the
        files.

        Args:
            path: The start of both files' paths.
            epoch: The number in the name of the `.params` file.
            remove_amp_cast: Leave the casts of mixed precision out of the graph.
        """
        require(self._cached_graph, "export needs a graph: call hybridize(), and then run the block once")
        outputs = self._cached_graph[1]
        kinds = dict.fromkeys(outputs.list_arguments(), "arg") | dict.fromkeys(
            outputs.list_auxiliary_states(), "aux"
        )
        arrays = {
            f"{kinds[name]}:{name}": p._reduce() for name, p in self.collect_params().items() if name in kinds
        }
        with replacing(f"{os.fspath(path)}-symbol.json") as stream:  # a failure replaces neither file
            stream.write(outputs.tojson(remove_amp_cast).encode())
            stream.flush()
            nd.save(f"{os.fspath(path)}-{epoch:04d}.params", as_classic(arrays))

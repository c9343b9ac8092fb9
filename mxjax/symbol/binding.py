"""The arrays that `bind` checks and `simple_bind` makes."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax import ndarray as nd
from mxjax._core.errors import listed, require, warn_of_unknown
from mxjax._core.formats.dtypes import STORAGE_TYPES
from mxjax._core.graph.inference import infer
from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.graph.storage import declared_storage, infer_gradient_storage, infer_storage
from mxjax._core.operator.rules import describe, is_complete
from mxjax.base import BadValueError
from mxjax.context import Context
from mxjax.executor import Executor, view_of_start
from mxjax.ndarray import NDArray
from mxjax.symbol.queries import known_dtypes, known_shapes

if TYPE_CHECKING:
    from mxjax.symbol.symbol import Symbol

Arrays = Sequence[NDArray] | Mapping[str, NDArray]
Requests = str | Sequence[str] | Mapping[str, str]


def bind(
    symbol: "Symbol",
    ctx: Context,
    args: Arrays,
    args_grad: Arrays | None,
    grad_req: Requests,
    aux_states: Arrays | None,
    group2ctx: Mapping[str, Context] | None,
) -> Executor:
    _require_context(ctx)
    arguments, states = symbol._variables
    _check_names(symbol, args_grad=args_grad, grad_req=grad_req)
    arg_arrays, aux_arrays = (
        _in_order(args, arguments, "args"),
        _in_order(aux_states or [], states, "aux_states"),
    )
    grad_arrays = None if args_grad is None else _in_order(args_grad, arguments, "args_grad", optional=True)
    for nodes, arrays in ((arguments, arg_arrays), (states, aux_arrays), (arguments, grad_arrays or ())):
        for node, array in zip(nodes, arrays):
            if array is not None and not group2ctx:
                require(array.context == ctx, f"an array of {node.name} is on {array.context}, not on {ctx}")
    return Executor(
        symbol, ctx, arg_arrays, grad_arrays, _requests(grad_req, arguments), aux_arrays, group2ctx
    )


def simple_bind(
    symbol: "Symbol",
    ctx: Context,
    grad_req: Requests,
    type_dict: Mapping[str, Any] | None,
    stype_dict: Mapping[str, str] | None,
    group2ctx: Mapping[str, Context] | None,
    shared_arg_names: Collection[str] | None,
    shared_exec: Executor | None,
    shared_buffer: dict[str, NDArray] | None,
    shapes: Mapping[str, Sequence[int]],
) -> Executor:
    _require_context(ctx)
    graph, (arguments, states) = symbol.handle, symbol._variables
    _check_names(symbol, grad_req=grad_req, type_dict=type_dict, stype_dict=stype_dict)
    types = infer(graph, known_shapes(graph, shapes), known_dtypes(graph, type_dict or {}))
    open_shapes = {node.name: types.shapes[Entry(node)] for node in graph.variables}
    missing = [f"{name} {describe(shape)}" for name, shape in open_shapes.items() if not is_complete(shape)]
    unknown = [name for name in shapes if name not in open_shapes]
    advice = f"it has no variable called {listed(unknown)}" if unknown else "give more of them"
    require(not missing, f"simple_bind cannot decide the shapes of {listed(missing)}; {advice}")

    def allocate(
        node: Node, key: str, stype: str, lent: Mapping[str, Any], buffer: dict[str, NDArray] | None
    ) -> NDArray:
        shape, dtype = types.shapes[Entry(node)] or (), np.dtype(types.dtypes[Entry(node)])
        if (array := lent.get(node.name)) is not None:
            fits = array.shape == shape and array.dtype == dtype
            require(fits, f"{key} is {dtype}{list(shape)} here, but not in shared_exec")
            return array
        array = None if buffer is None else buffer.get(key)
        if array is not None and (array.dtype, array.stype) == (dtype, stype):
            same = array if array.shape == shape else None
            if (view := view_of_start(array, shape) if stype == "default" else same) is not None:
                return view
        array = nd.zeros(shape, (group2ctx or {}).get(node.attrs.get("__ctx_group__", ""), ctx), dtype, stype)
        if buffer is not None:
            buffer[key] = array
        return array

    stypes = {node: (stype_dict or {}).get(node.name) or declared_storage(node) for node in graph.variables}
    for node, stype in stypes.items():
        require(
            stype in STORAGE_TYPES,
            f"the stype of {node.name} must be one of {listed(STORAGE_TYPES)}, not {stype!r}",
        )
    grad_stypes = infer_gradient_storage(graph, infer_storage(graph, types, stypes))
    requests, shared = _requests(grad_req, arguments), set(shared_arg_names or ())
    arg_arrays, grad_arrays = [], []
    for node, request in zip(arguments, requests):
        lender = shared_exec if node.name in shared else None
        buffer = None if node.name in shared else shared_buffer
        arg_arrays.append(allocate(node, node.name, stypes[node], lender.arg_dict if lender else {}, buffer))
        lent = lender.grad_dict if lender else {}
        grad_arrays.append(
            None
            if request == "null"
            else allocate(node, f"grad of {node.name}", grad_stypes[node], lent, buffer)
        )
    lent = shared_exec.aux_dict if shared_exec else {}
    aux_arrays = [allocate(node, node.name, stypes[node], lent, None) for node in states]
    return Executor(symbol, ctx, arg_arrays, grad_arrays, requests, aux_arrays, group2ctx)


def _require_context(ctx: object) -> None:
    if not isinstance(ctx, Context):
        raise TypeError(f"ctx must be a Context such as mx.cpu(), not {ctx!r}")


def _check_names(symbol: "Symbol", **options: Any) -> None:
    """A misspelt name in these would leave the default, whereas a missing array or shape raises."""
    known = {node.name for node in symbol.handle.variables}
    for option, given in options.items():
        if isinstance(given, Mapping):
            warn_of_unknown(option, given, known, stacklevel=4)


def _in_order(given: Arrays, nodes: Sequence[Node], role: str, optional: bool = False) -> list[Any]:
    names = [node.name for node in nodes]
    if isinstance(given, Mapping):
        if (missing := [name for name in names if name not in given]) and not optional:
            raise ValueError(f"{role} lacks {listed(missing)}")
        arrays = [given.get(name) for name in names]
    elif isinstance(given, list | tuple):
        if len(given) != len(names):
            raise ValueError(
                f"{role} has {len(given)} arrays, but the symbol takes {len(names)}: {listed(names)}"
            )
        arrays = list(given)
    else:
        raise TypeError(f"{role} must be a list or a dict of NDArrays, not {type(given).__name__}")
    for name, array in zip(names, arrays):
        if not isinstance(array, NDArray) and not (optional and array is None):
            raise TypeError(f"{role} must hold NDArrays, but has {type(array).__name__} for {name}")
    return arrays


def _requests(grad_req: Requests, nodes: Sequence[Node]) -> list[str]:
    if isinstance(grad_req, Mapping):
        requests = [grad_req.get(node.name, "null") for node in nodes]
    else:
        requests = [grad_req] * len(nodes) if isinstance(grad_req, str) else list(grad_req)
    require(len(requests) == len(nodes), f"grad_req has {len(requests)} items for {len(nodes)} arguments")
    for request in requests:
        if request not in ("write", "add", "null"):
            raise BadValueError(f"grad_req must be 'write', 'add' or 'null', not {request!r}")
    return requests

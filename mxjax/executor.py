"""A symbol bound to arrays, which runs as one compiled program."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax import autograd
from mxjax import ndarray as nd
from mxjax._core.arrays import Array, is_float
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import place
from mxjax._core.eager.seeds import next_key
from mxjax._core.eager.sparse_calls import stored_as
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.graph.inference import infer
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.storage import infer_storage
from mxjax._core.operator.rules import is_complete
from mxjax._core.runtime.program import Result
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import Sparse, dense_of
from mxjax.context import Context
from mxjax.ndarray import NDArray
from mxjax.operator import Lifetime
from mxjax.ops.user_defined import definition

if TYPE_CHECKING:
    from mxjax.symbol import Symbol

__all__ = ["Executor"]


@dataclass
class _Pass:
    """What `backward` needs of the latest `forward`."""

    training: bool
    key: Array | None
    result: Result
    pullback: Callable[[Sequence[Any]], list[Any]] | None


class Executor:
    """A symbol with an array for each input. `Symbol.bind` and `Symbol.simple_bind` make one.

    It reads `arg_arrays` and `aux_arrays` afresh on each `forward`, and writes into `outputs`,
    `grad_arrays` and `aux_arrays`, which stay the same objects.
    """

    def __init__(
        self,
        symbol: "Symbol",
        ctx: Context,
        arg_arrays: Sequence[NDArray],
        grad_arrays: Sequence[NDArray | None] | None,
        grad_req: Sequence[str],
        aux_arrays: Sequence[NDArray],
        group2ctx: Mapping[str, Context] | None = None,
    ) -> None:
        self.arg_arrays, self.aux_arrays = list(arg_arrays), list(aux_arrays)
        self.grad_arrays: Any = None if grad_arrays is None else list(grad_arrays)
        self._symbol, self._ctx, self._grad_req, self._group2ctx = symbol, ctx, list(grad_req), group2ctx
        self._graph = graph = symbol.handle
        self._numpy_shapes = numpy_shapes.value
        self._arguments, self._states = symbol._variables
        arrays = dict(zip((*self._arguments, *self._states), (*arg_arrays, *aux_arrays)))
        self._inputs = [arrays[node] for node in graph.variables]
        wanted = dict(zip(self._arguments, zip(grad_arrays or (), grad_req)))
        self._gradients: dict[int, tuple[NDArray, str]] = {}
        for i, node in enumerate(graph.variables):
            grad, request = wanted.get(node, (None, "null"))
            if grad is not None and request != "null":
                if grad.shape != arrays[node].shape and grad.size == arrays[node].size:
                    grad = grad.detach().reshape(arrays[node].shape)
                _require_like(grad, arrays[node], f"the gradient array of {node.name}")
                self._gradients[i] = grad, request
        types = infer(
            graph, {n: x.shape for n, x in arrays.items()}, {n: _dtype(x) for n, x in arrays.items()}
        )
        stypes = infer_storage(graph, types, {node: x.stype for node, x in arrays.items()}).stypes
        self.outputs = [  # a shape that depends on values is known after `forward`
            nd.zeros(
                shape if is_complete(shape := types.shapes[entry]) else (1,),
                self._home(entry.node),
                types.dtypes[entry],
                stypes[entry],
            )
            for entry in graph.outputs
        ]
        self._outputs = tuple(self.outputs)
        self._program = symbol._program(graph.outputs)
        self._monitor: Callable[[bytes, NDArray], Any] | None = None
        self._monitor_all = False
        self._latest: _Pass | None = None
        self._heads_not_needed: set[int] = set()
        custom_states = [arrays[node] for node, writer in graph.auxiliary.items() if writer.op == "Custom"]
        self._lifetime = Lifetime(ctx, custom_states)
        # Otherwise JAX leaves the results on the inputs' device, which is the right one.
        self._must_place = bool(group2ctx or not arrays or graph.has_host_step)

    @cached_property
    def arg_dict(self) -> dict[str, NDArray]:
        """The arguments by name."""
        return _by_name([node.name for node in self._arguments], self.arg_arrays)

    @cached_property
    def grad_dict(self) -> dict[str, Any]:
        """The gradient arrays by name, with None for an argument that has none."""
        return _by_name(
            [node.name for node in self._arguments], self.grad_arrays or [None] * len(self._arguments)
        )

    @cached_property
    def aux_dict(self) -> dict[str, NDArray]:
        """The auxiliary states by name."""
        return _by_name([node.name for node in self._states], self.aux_arrays)

    @cached_property
    def output_dict(self) -> dict[str, NDArray]:
        """The outputs by name."""
        return _by_name([entry.name for entry in self._graph.outputs], self.outputs)

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copy `kwargs` into the arguments so named, run the graph, and return `outputs`."""
        for name, value in kwargs.items():
            if not isinstance(value, NDArray | np.ndarray | jax.Array):
                raise ValueError(f"argument {name} must be an array, not {type(value).__name__}")
            if name not in self.arg_dict:
                raise TypeError(f"unknown argument {name}; the symbol has {listed(self.arg_dict)}")
            if value.shape != self.arg_dict[name].shape:
                raise ValueError(
                    f"argument {name} has shape {self.arg_dict[name].shape}, but got {value.shape}"
                )
            self.arg_dict[name][:] = value
        key = next_key(self._ctx) if self._graph.takes_key else None
        self._latest = None  # frees the last pass's intermediate values first
        # A host step may have effects, so `backward` must not have to run it again.
        differentiate = bool(self._gradients and (is_train or self._graph.has_host_step))
        self._latest = self._run(bool(is_train), key, differentiate)
        result = self._latest.result
        if self._monitor:
            self._report(self._monitor, result)
        for array, value in zip(self._outputs, result.outputs):
            self._write(array, value)
        self._write_state(result, in_backward=False)
        return self.outputs

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Fill `grad_arrays` from one head gradient for each output, and update moving statistics.

        A loss needs no head gradient. The gradient is that of the latest `forward`, in its mode;
        with `is_train=False` the moving statistics stay as they are.
        """
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads[entry.name] for entry in self._graph.outputs]
        heads = (
            [] if out_grads is None else [out_grads] if isinstance(out_grads, NDArray) else list(out_grads)
        )
        for head in heads:
            if not isinstance(head, NDArray):
                raise TypeError(f"a head gradient must be an NDArray, not {type(head).__name__}")
        if not self._gradients:
            return
        if self._latest is None:
            self._latest = self._run(
                bool(is_train), next_key(self._ctx) if self._graph.takes_key else None, True
            )
        elif self._latest.pullback is None:
            self._latest = self._run(self._latest.training, self._latest.key, True)
        latest = self._latest
        for (array, request), value in zip(self._gradients.values(), self._pull_back(latest, heads)):
            if request == "add":
                with autograd.pause():
                    stype = array.stype if isinstance(value, Sparse) else "default"
                    array += wrap(stored_as(value, stype, array.context), array.context)
            else:
                self._write(array, value)
        if is_train and self._write_state(latest.result, in_backward=True) and not self._graph.has_host_step:
            latest.pullback = None  # as in MXNet, another `backward` moves the statistics again

    def _run(self, training: bool, key: Array | None, differentiate: bool) -> _Pass:
        with self._lifetime.running(), numpy_shapes(self._numpy_shapes):
            values = [self._read(array) for array in self._inputs]
            if not differentiate:
                return _Pass(training, key, self._program.run(values, training=training, key=key), None)
            wanted = tuple(self._gradients)
            return _Pass(
                training, key, *self._program.run_with_pullback(values, wanted, training=training, key=key)
            )

    def _read(self, array: NDArray) -> Any:
        return array.asjax() if array.context == self._ctx else place(array.asjax(), self._ctx)

    def _write(self, array: NDArray, value: Any) -> None:
        if isinstance(value, Sparse):
            value = stored_as(value, array.stype, array.context)
        array._store(place(value, array.context) if self._must_place else value)

    def _head(self, head: NDArray, output: Any) -> Any:
        if head.stype != "default" and not isinstance(output, Sparse):
            head = head.detach().tostype("default")
        if _dtype(head) != output.dtype.name:
            head = head.detach().astype(output.dtype)
        return self._read(head if head.shape == output.shape else head.reshape(output.shape))

    def _pull_back(self, latest: _Pass, heads: Sequence[NDArray]) -> list[Any]:
        assert latest.pullback
        outputs, entries = latest.result.outputs, self._graph.outputs
        for entry, head, output in zip(entries, heads, outputs):
            fits = head.size == output.size
            require(fits, f"the head gradient of {entry.name} must be {_type(output)}, not {_type(head)}")
        given = [self._head(head, x) for head, x, _ in zip(heads, outputs, entries)]
        blank = [np.zeros(x.shape, x.dtype) for x in outputs[len(given) :]]
        gradients = latest.pullback([*given, *blank])
        for i in sorted(set(range(len(given), len(entries))) - self._heads_not_needed):
            if not _ends_in_losses(entries[i]):
                # `argmax` and its like pass no gradient either. A NaN shows whether any gets through.
                probe = [*given, *blank]
                probe[i] = np.full(outputs[i].shape, np.nan if is_float(outputs[i]) else 1, outputs[i].dtype)
                pairs = zip(gradients, latest.pullback(probe))
                if not all(np.array_equal(dense_of(a), dense_of(b), equal_nan=True) for a, b in pairs):
                    raise MXNetError(
                        f"backward needs a head gradient for {entries[i].name}, or a make_loss on it"
                    )
            self._heads_not_needed.add(i)
        return gradients

    def _write_state(self, result: Result, in_backward: bool) -> bool:
        """Write the states that MXNet writes at this time. Returns whether there were any."""
        graph, written = self._graph, False
        for i, value in result.updates.items():
            operator = graph.auxiliary[graph.variables[i]].operator
            if operator and operator.state_in_backward == in_backward:
                self._write(self._inputs[i], value)
                written = True
        return written

    def _home(self, node: Node) -> Context:
        return (self._group2ctx or {}).get(node.attrs.get("__ctx_group__", ""), self._ctx)

    def set_monitor_callback(
        self, callback: Callable[[bytes, NDArray], Any], monitor_all: bool = False
    ) -> None:
        """After each `forward`, call `callback(name, array)` on every operator's outputs.

        With `monitor_all` it gets their inputs too. As in MXNet, the name is bytes.
        """
        inner = (entry for node in self._graph.nodes for entry in node.outputs)
        self._program = self._symbol._program((*self._graph.outputs, *inner))
        self._monitor, self._monitor_all = callback, monitor_all

    def _report(self, callback: Callable[[bytes, NDArray], Any], result: Result) -> None:
        values = dict(zip(self._program.graph.outputs, result.outputs))
        for node in self._graph.nodes:
            named = []
            for name, entry in zip(node.input_names, node.inputs) if self._monitor_all else ():
                named += [(entry.name, entry)] * (not entry.node.operator) + [(f"{node.name}_{name}", entry)]
            named += [(entry.name, entry) for entry in node.outputs if node.operator]
            for name, entry in named:
                callback(name.encode(), wrap(values[entry], self._ctx))

    def copy_params_from(
        self,
        arg_params: Mapping[str, Any],
        aux_params: Mapping[str, Any] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy arrays into the arguments and auxiliary states so named, converting their dtypes."""
        for given, arrays, kind in (
            (arg_params, self.arg_dict, "arguments"),
            (aux_params, self.aux_dict, "auxiliary states"),
        ):
            for name, value in (given or {}).items():
                if name in arrays:
                    array = arrays[name]
                    require(
                        value.shape == array.shape, f"{name} has shape {array.shape}, but got {value.shape}"
                    )
                    array[:] = value.astype(array.dtype, copy=False)
                elif not allow_extra_params:
                    raise ValueError(f"{name!r} is not among the {kind}: {listed(arrays)}")

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Sequence[int]
    ) -> "Executor":
        """An executor for new shapes of the named arguments, whose arrays share storage with this one's.

        Other arrays may change shape only with `partial_shaping`, and any may grow only with
        `allow_up_sizing`; one that grows is new, and zero.
        """
        shapes = self._symbol._shapes(kwargs)

        def fit(node: Node, array: Any) -> Any:
            shape = shapes[Entry(node)]
            require(is_complete(shape), f"the shapes given do not decide that of {node.name}")
            if array is None or shape == array.shape:
                return array
            change = f"{node.name} would change from {array.shape} to {shape}"
            require(partial_shaping or node.name in kwargs, f"{change}; allow that with partial_shaping=True")
            if array.stype != "default":
                return nd.zeros(shape, array.context, array.dtype, array.stype)
            shared = view_of_start(array, shape)
            require(allow_up_sizing or shared is not None, f"{change}; allow that with allow_up_sizing=True")
            return nd.zeros(shape, array.context, array.dtype) if shared is None else shared

        arguments, states = (
            list(map(fit, self._arguments, self.arg_arrays)),
            list(map(fit, self._states, self.aux_arrays)),
        )
        gradients = self.grad_arrays and list(map(fit, self._arguments, self.grad_arrays))
        reshaped = Executor(
            self._symbol, self._ctx, arguments, gradients, self._grad_req, states, self._group2ctx
        )
        if not self._graph.has_host_step:  # whose outputs' shapes may depend on values
            reshaped._outputs = tuple(map(_sharing, self._outputs, reshaped._outputs))
            reshaped.outputs = list(reshaped._outputs)
        return reshaped

    def get_optimized_symbol(self) -> "Symbol":
        """The bound symbol. Tuning happens as it compiles, and does not show in it."""
        return self._symbol

    def debug_str(self) -> str:
        """The graph as text, and the size of the bound arrays."""
        arrays = (*self._inputs, *self._outputs, *(array for array, _ in self._gradients.values()))
        size = sum(array.size * np.dtype(array.dtype).itemsize for array in arrays)
        return f"{self._symbol.debug_str()}Total {size >> 20} MB allocated\n"


def view_of_start(array: NDArray, shape: Sequence[int]) -> NDArray | None:
    """The first items of an array in another shape, sharing its storage. None if it has too few."""
    if tuple(shape) == array.shape:
        return array
    size = math.prod(shape)
    return array.reshape(-1)[:size].reshape(shape) if size <= array.size else None


def _sharing(old: NDArray, new: NDArray) -> NDArray:
    """An array like `new` in the storage of `old`, or else `new` itself."""
    view = view_of_start(old, new.shape) if old.stype == new.stype == "default" else None
    return new if view is None else view


def _by_name(names: Sequence[str], arrays: Sequence[Any]) -> dict[str, Any]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Duplicate names detected: {listed(repeated)}")
    return dict(zip(names, arrays))


def _dtype(array: Any) -> str:
    return np.dtype(array.dtype).name


def _type(array: Any) -> str:
    return f"{_dtype(array)}{list(array.shape)}"


def _require_like(array: NDArray, model: NDArray, role: str) -> None:
    require(_type(array) == _type(model), f"{role} must be {_type(model)}, not {_type(array)}")


def _ends_in_losses(output: Entry) -> bool:
    """Whether every way from a variable to this output meets an operator that ignores its head gradient."""
    blocked: set[Node] = set()
    for node in Graph((output,)).nodes:
        if not node.operator:
            continue
        ignores = definition(node.settings).loss_head if node.op == "Custom" else node.operator.loss_head
        if ignores or node.op == "BlockGrad" or all(entry.node in blocked for entry in node.inputs):
            blocked.add(node)
    return output.node in blocked

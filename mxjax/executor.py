"""A symbol bound to arrays."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax import ndarray as nd
from mxjax._core.eager import execution, tape
from mxjax._core.eager.cells import apart
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.lifetime import Lifetime
from mxjax._core.eager.placement import moved, stored_as, zeros_stored_as
from mxjax._core.eager.seeds import next_key_data
from mxjax._core.errors import MXNetError, listed, printable, require
from mxjax._core.graph.inference import infer
from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.graph.storage import infer_storage
from mxjax._core.operator.rules import is_complete
from mxjax._core.runtime.operators import passes_gradient
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import Sparse
from mxjax.context import Context
from mxjax.ndarray import NDArray

if TYPE_CHECKING:
    from mxjax.symbol import Symbol

__all__ = ["Executor"]


@dataclass
class _Pass:
    """What `backward` needs of the latest `forward`."""

    training: bool
    key: Any
    outputs: Sequence[Any]
    forward: tape.Forward | None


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
                name = printable(node.name)
                misfit = f"the gradient array of {name} is {_type(grad)}, for {_type(arrays[node])}"
                require(grad.shape == arrays[node].shape, misfit)
                if grad.dtype != arrays[node].dtype:
                    warnings.warn(f"{misfit}, so the gradient is cast", stacklevel=3)
                self._gradients[i] = grad, request
        self._needed = tuple(i in self._gradients for i in range(len(graph.variables)))
        self._types = types = infer(
            graph, {n: x.shape for n, x in arrays.items()}, {n: _dtype(x) for n, x in arrays.items()}
        )
        stypes = infer_storage(graph, types, {node: x.stype for node, x in arrays.items()}).stypes
        self.outputs = []
        for entry in graph.outputs:  # a shape that depends on values is known after `forward`
            shape: Any = types.shapes[entry] if is_complete(types.shapes[entry]) else (1,)
            home, dtype = self._home(entry.node), np.dtype(types.dtypes[entry])
            self.outputs.append(wrap(zeros_stored_as(stypes[entry], shape, dtype, home), home))
        self._outputs = tuple(self.outputs)
        self._program = symbol._program(graph.outputs)
        self._monitor: Callable[[bytes, NDArray], Any] | None = None
        self._monitor_all = False
        self._latest: _Pass | None = None
        self._heads_not_needed: set[int] = set()
        custom_states = [
            arrays[node]
            for node, writer in graph.auxiliary.items()
            if writer.operator and writer.operator.vjp
        ]
        self._has_sparse_input = any(
            x._is_sparse for x in (*self._inputs, *(x for x, _ in self._gradients.values()))
        )
        self._lifetime = Lifetime(ctx, custom_states)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled executor binds again to its arrays, and has not run yet."""
        arrays = (self.arg_arrays, self.grad_arrays, self._grad_req, self.aux_arrays)
        return type(self), (self._symbol, self._ctx, *arrays, self._group2ctx)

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
        self._latest = None  # frees the last pass's intermediate values first
        # A host step may have effects, so `backward` must not have to run it again.
        differentiate = bool(self._gradients and (is_train or self._graph.has_host_step))
        self._latest = latest = self._run(bool(is_train), differentiate)
        if self._monitor:
            self._report(self._monitor, latest.outputs)
        for array, value in zip(self._outputs, latest.outputs):
            self._write(array, value)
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
        latest = self._latest
        if latest is None:
            latest = self._run(bool(is_train), True)
        elif latest.forward is None:
            latest = self._run(latest.training, True, latest.key)
        self._latest, forward = latest, latest.forward
        assert forward
        gradients = forward.gradients(self._cotangents(heads, latest.outputs), self._needed)
        for i, (array, request) in self._gradients.items():
            if (value := gradients[i]) is None:
                value = zeros_stored_as(array.stype, array.shape, array._storage.dtype, self._ctx)
            elif value.dtype != array._storage.dtype:
                value = wrap(value, self._ctx).astype(array.dtype)._storage.read()
            if request == "add":
                with tape.Scope(False, False):
                    stype = array.stype if isinstance(value, Sparse) else "default"
                    array += wrap(stored_as(value, stype, array.context), array.context)
            else:
                self._write(array, apart(value))
        for move in forward.moves if is_train else ():
            move.write()
        if self._has_sparse_input and not self._graph.has_host_step:
            latest.forward = None  # it holds the old weights, so an update could not write just a few rows

    def _run(self, training: bool, differentiate: bool, key: Any = None) -> _Pass:
        executable, needed = self._program.in_mode(training), self._needed if differentiate else None
        key = next_key_data(self._ctx) if key is None and executable.draws else key
        with self._lifetime.running(), numpy_shapes(self._numpy_shapes):
            return _Pass(training, key, *execution.run(executable, (key,), self._inputs, self._ctx, needed))

    def _write(self, array: NDArray, value: Any) -> None:
        if isinstance(value, Sparse):
            array._store(stored_as(value, array.stype, array.context))
        else:
            array._store(moved(value, self._ctx, array.context))

    def _cotangents(self, heads: Sequence[NDArray], outputs: Sequence[Any]) -> list[Any]:
        cotangents: list[Any] = [None] * len(outputs)
        for i, (entry, output) in enumerate(zip(self._graph.outputs, outputs)):
            # As in MXNet, a head gradient that nothing reads may have any size.
            if i < len(heads) and (heads[i].size == output.size or self._needs_head(entry)):
                head = heads[i].detach()
                if head.size != output.size:
                    raise MXNetError(
                        f"the head gradient of {entry.name} must be {_type(output)}, not {_type(head)}"
                    )
                head = (
                    head if head.stype == "default" or isinstance(output, Sparse) else head.tostype("default")
                )
                head = head.astype(output.dtype, copy=False)
                head = head if head.shape == output.shape else head.reshape(output.shape)
                cotangents[i] = moved(head._storage.read(), head.context, self._ctx)
            elif i not in self._heads_not_needed:
                require(
                    not self._needs_head(entry),
                    f"backward needs a head gradient for {entry.name}, or a make_loss on it",
                )
                self._heads_not_needed.add(i)
        return cotangents

    def _needs_head(self, output: Entry) -> bool:
        """Whether a head gradient would reach a gradient array. A loss, `BlockGrad` or `argmax` stops it."""
        graph, types = self._graph, self._types
        leading = set(graph.backward_order({graph.variables[i] for i in self._gradients}))
        waiting, seen = [output], {output}
        while waiting:
            node, position = waiting.pop()
            if not node.operator and node in leading:
                return True
            if node.operator and node in leading:
                passes = passes_gradient(
                    node, position, [(types.shapes[e], types.dtypes[e]) for e in node.inputs]
                )
                found = {entry for entry, is_passed in zip(node.inputs, passes) if is_passed} - seen
                seen |= found
                waiting += found
        return False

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

    def _report(self, callback: Callable[[bytes, NDArray], Any], outputs: Sequence[Any]) -> None:
        values = dict(zip(self._program.graph.outputs, outputs))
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

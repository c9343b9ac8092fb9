"""`Symbol`, a handle on some outputs of a graph, and the functions that make variables and groups."""

import dataclasses
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from mxjax._core.aliases import import_quickly, package_names
from mxjax._core.errors import MXNetError, listed, printable, require, suggestion
from mxjax._core.formats import files, symbol_json
from mxjax._core.formats.dtypes import CODE_BY_DTYPE, STORAGE_TYPES
from mxjax._core.frontend.fluent import BINARY, Binary, Fluent
from mxjax._core.frontend.functions import FrontEnd
from mxjax._core.graph import serialization
from mxjax._core.graph.inference import infer_shapes
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.attributes import is_hidden
from mxjax._core.operator.registry import Operator
from mxjax._core.runtime.program import Program
from mxjax.attribute import AttrScope
from mxjax.base import BadTypeError, NotImplementedForSymbol, numeric_types
from mxjax.context import Context, current_context
from mxjax.executor import Executor
from mxjax.ndarray import NDArray
from mxjax.symbol import binding, composition, queries
from mxjax.symbol.binding import Arrays, Requests
from mxjax.symbol.queries import Inferred

__all__ = ["Group", "Symbol", "Variable", "load", "load_json", "var"]

_NAMESPACE = re.compile(r"^_(np|npi|npx|contrib|linalg|image|sparse|random(?=.*_like$))_")


def apply(
    cls: type["Symbol"], operator: Operator, spelling: str, given: Sequence[Any], keywords: dict[str, Any]
) -> "Symbol":
    """The `call` of the front end whose symbols are of `cls`."""
    name, attr = keywords.pop("name", None), keywords.pop("attr", None) or {}
    keywords.pop("out", None)  # code for both front ends passes it, and only an array can be written to
    named = {
        key: keywords.pop(key)
        for key in list(keywords)
        if key in operator.declared_inputs or isinstance(keywords[key], Symbol)
    }
    if not operator.variadic:
        if twice := named.keys() & operator.declared_inputs[: len(given)]:
            raise BadTypeError(f"{spelling}: {listed(twice)} was given both by position and by name")
        named, given = dict(zip(operator.declared_inputs, given)) | named, ()
    named = {key: value for key, value in named.items() if value is not None}
    for value in (*given, *named.values()):
        if not isinstance(value, Symbol):
            raise _NotASymbolError(f"{spelling}: an input must be a Symbol, not {type(value).__name__}")
        if value._is_numpy != cls._is_numpy:
            wanted, method = ("mx.sym.np", "as_np_ndarray") if cls._is_numpy else ("classic", "as_nd_ndarray")
            raise BadTypeError(f"{spelling} takes {wanted} symbols; convert {value!r} with {method}()")
    operator.warn_of_ignored_attributes(map(composition.stored_key, keywords), stacklevel=4)
    graphs = {key: value.handle for key, value in named.items()}
    hint = _NAMESPACE.sub("", spelling).lower()
    return cls(
        composition.compose(operator, hint, [x.handle for x in given], graphs, {**attr, **keywords}, name)
    )


class _NotASymbolError(BadTypeError, AssertionError):
    """MXNet raises `AssertionError` for this."""


SYM = FrontEnd(lambda *call: apply(Symbol, *call), trailing=("name", "attr", "out"))


def _needs_values(name: str) -> Callable[..., NoReturn]:
    def method(self: "Symbol", *args: Any, **kwargs: Any) -> NoReturn:
        """Not available: a symbol has no values."""
        raise NotImplementedForSymbol(method, None)

    method.__name__ = name
    return method


class Symbol(Fluent):
    """One or more outputs of a computation that has not run. `handle` is its immutable `Graph`."""

    _front_end = SYM
    _is_numpy = False
    __array_priority__ = 1000.0
    __array_ufunc__ = None  # so that `np.float32(2) * symbol` comes here

    def __init__(self, handle: Graph) -> None:
        self._set_handle(handle)

    def _set_handle(self, handle: Graph) -> None:
        self.handle = handle
        self._programs: dict[tuple[Entry, ...], Program] = {}

    def __repr__(self) -> str:
        name = self.name or f"group [{', '.join(entry.node.name for entry in self.handle.outputs)}]"
        return f"<{type(self).__name__} {printable(name)}>"

    # Arithmetic

    @staticmethod
    def _binary(operators: Binary, lhs: Any, rhs: Any) -> "Symbol":
        if isinstance(lhs, Symbol) and isinstance(rhs, Symbol):
            return SYM.invoke(operators.same_shape, lhs, rhs)
        spelling, data, number = (
            (operators.scalar, lhs, rhs) if isinstance(lhs, Symbol) else (operators.reflected, rhs, lhs)
        )
        if not isinstance(number, numeric_types):
            raise BadTypeError(f"a Symbol goes with a Symbol or a number, not with {type(number).__name__}")
        return SYM.invoke(
            spelling, data, scalar=int(number) if isinstance(number, bool | np.bool) else number
        )

    def __rpow__(self, other: Any) -> Any:
        return self._binary(
            BINARY["power"]._replace(reflected="_rpower_scalar"), other, self
        )  # MXNet's name here

    def astype(self, *args: Any, **kwargs: Any) -> "Symbol":
        """Call the operator `cast` with this as its input."""
        return SYM.invoke("cast", self, *args, **kwargs)

    def expand_dims(self, axis: int, inplace: bool = False, **kwargs: Any) -> "Symbol":
        """Insert an axis of length 1. `inplace` is a hint that only arrays have use for."""
        return SYM.invoke("expand_dims", self, axis, **kwargs)

    def flatten(self, inplace: bool = False, **kwargs: Any) -> "Symbol":
        """Join all axes after the first. `inplace` is a hint that only arrays have use for."""
        return SYM.invoke("flatten", self, **kwargs)

    def squeeze(self, axis: Any = None, inplace: bool = False, **kwargs: Any) -> "Symbol":
        """Remove axes of length 1. `inplace` is a hint that only arrays have use for."""
        return SYM.invoke("squeeze", self, axis=axis, **kwargs)

    __bool__ = __nonzero__ = _needs_values("__bool__")
    __iadd__, __isub__, __imul__ = map(_needs_values, ("__iadd__", "__isub__", "__imul__"))
    __itruediv__ = __idiv__ = _needs_values("__itruediv__")
    asnumpy, asscalar, wait_to_read = map(_needs_values, ("asnumpy", "asscalar", "wait_to_read"))
    as_in_context, backward = map(_needs_values, ("as_in_context", "backward"))
    copy, detach = map(_needs_values, ("copy", "detach"))

    # Outputs

    def __len__(self) -> int:
        return len(self.handle.outputs)

    def __iter__(self) -> Iterator["Symbol"]:
        return (Symbol(Graph((entry,))) for entry in self.handle.outputs)

    def __getitem__(self, index: int | str | slice) -> "Symbol":
        """An output by its position or its name in `list_outputs()`, or a slice of the outputs."""
        outputs = self.handle.outputs
        if isinstance(index, slice):
            return Group(list(self)[index])
        if isinstance(index, str):
            names = self.list_outputs()
            if index not in names:
                raise ValueError(f"Cannot find output that matches name {index!r}{suggestion(index, names)}")
            if names.count(index) > 1:
                raise ValueError(f"There are multiple outputs with name {index!r}")
            index = names.index(index)
        if not isinstance(index, int | np.integer):
            raise TypeError(f"a symbol's index must be an integer, a name or a slice, not {index!r}")
        if not -len(outputs) <= index < len(outputs):
            raise IndexError(f"index {index} is out of range for {len(outputs)} outputs")
        return Symbol(Graph((outputs[index],)))

    def get_internals(self) -> "Symbol":
        """A group of every variable and every operator's outputs."""
        return Symbol(Graph(tuple(entry for node in self.handle.nodes for entry in node.outputs)))

    def get_children(self) -> "Symbol | None":
        """A group of the direct inputs of the output nodes, or None if they have none."""
        nodes = dict.fromkeys(entry.node for entry in self.handle.outputs)
        children = tuple(entry for node in nodes for entry in node.inputs)
        return Symbol(Graph(children)) if children else None

    # Names and attributes

    @property
    def _node(self) -> Node | None:
        nodes = {entry.node for entry in self.handle.outputs}
        return nodes.pop() if len(nodes) == 1 else None

    @property
    def _variables(self) -> tuple[list[Node], list[Node]]:
        return queries.split_variables(self.handle)

    @property
    def name(self) -> str | None:
        """The name of the node that gives the outputs, or None for a group of several nodes."""
        return self._node.name if self._node else None

    def list_arguments(self) -> list[str]:
        """The names of the inputs that are not auxiliary states."""
        return [node.name for node in self._variables[0]]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the inputs that operators update, such as BatchNorm's moving statistics."""
        return [node.name for node in self._variables[1]]

    def list_inputs(self) -> list[str]:
        """The names of the arguments and auxiliary states together, in the graph's order."""
        return [node.name for node in self.handle.variables]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return [entry.name for entry in self.handle.outputs]

    def attr(self, key: str) -> str | None:
        """One attribute of the output node, or None."""
        return self.list_attr().get(key)

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The output node's attributes."""
        if recursive:
            raise DeprecationWarning("list_attr(recursive=True) is gone; use attr_dict()")
        return composition.shown_attributes(self._node) if self._node else {}

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of each node that has any, by the node's name."""
        found: dict[str, dict[str, str]] = {}
        for node in self.handle.nodes:
            if node.attrs:
                found.setdefault(node.name, {}).update(composition.shown_attributes(node))
        return found

    def _set_attr(self, **kwargs: str) -> None:
        _require_texts(kwargs)
        node, texts = self._node, composition.stored_attributes(kwargs)
        if node is None:
            raise MXNetError("a group of several nodes has no attributes to set")
        if not node.operator or all(map(is_hidden, texts)):
            composition.set_attributes(node, texts)
        else:
            node = node.with_attrs(**texts)
            node.input_names  # noqa: B018  (checks the attributes now)
            self._set_handle(Graph(tuple(Entry(node, entry.output) for entry in self.handle.outputs)))

    # Inference

    def infer_shape(self, *args: Any, **kwargs: Any) -> Inferred:
        """The shapes of the arguments, outputs and auxiliary states, from some arguments' shapes.

        A length of 0 means unknown. If any stays unknown, it warns and returns three Nones.
        """
        return queries.infer_shape(self.handle, False, args, kwargs)

    def infer_shape_partial(self, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_shape`, but gives `()` for an unknown shape and 0 for an unknown length."""
        return queries.infer_shape(self.handle, True, args, kwargs)

    def infer_type(self, *args: Any, **kwargs: Any) -> Inferred:
        """The dtypes of the arguments, outputs and auxiliary states, from some arguments' dtypes.

        If any stays unknown, it warns and returns three Nones.
        """
        return queries.infer_type(self.handle, False, args, kwargs)

    def infer_type_partial(self, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_type`, but gives None for an unknown dtype."""
        return queries.infer_type(self.handle, True, args, kwargs)

    def _shapes(self, given: Mapping[str, Sequence[int]]) -> Mapping[Entry, Any]:
        return infer_shapes(self.handle, queries.known_shapes(self.handle, given))

    # Composition and copies

    def __call__(self, *args: "Symbol", **kwargs: Any) -> "Symbol":
        """A copy with other symbols in place of some variables, given by name or in the arguments' order."""
        result = type(self)(self.handle)
        result._compose(*args, **kwargs)
        return result

    def _compose(self, *args: "Symbol", name: str | None = None, **kwargs: "Symbol") -> None:
        if not all(isinstance(value, Symbol) for value in (*args, *kwargs.values())):
            raise TypeError("only symbols can stand in for a symbol's variables")
        if args and kwargs:
            raise TypeError("give the symbols either by position or by name, not both ways")
        given = queries.by_name(self.handle, args, kwargs)
        entries = {key: composition.single(value.handle, key) for key, value in given.items()}
        self._set_handle(composition.copied(self.handle, entries))
        if name and self._node:
            node = dataclasses.replace(self._node, name=name)
            self._set_handle(Graph(tuple(Entry(node, entry.output) for entry in self.handle.outputs)))

    def _gen_atomic_symbol(self) -> "Symbol":
        node = self._node
        if node is None or node.operator is None:
            raise MXNetError("only the outputs of one operator have an atomic symbol")
        return Symbol(composition.compose(node.operator, node.op, node.subgraphs, {}, node.attrs, node.name))

    def __copy__(self) -> "Symbol":
        return type(self)(composition.copied(self.handle, {}))

    def __deepcopy__(self, _: object) -> "Symbol":
        return self.__copy__()

    def __getstate__(self) -> dict[str, str]:
        return {"handle": self.tojson(remove_amp_cast=False)}

    def __setstate__(self, state: Mapping[str, str]) -> None:
        self._set_handle(serialization.from_json(state["handle"]))

    # Files

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph as JSON that MXNet reads, by default without its `amp_cast` nodes."""
        return serialization.to_json(
            serialization.without_amp_casts(self.handle) if remove_amp_cast else self.handle
        )

    def save(self, fname: files.PathLike, remove_amp_cast: bool = True) -> None:
        """Write `tojson()` to a file. If that fails, an earlier file stays whole."""
        files.write_bytes(fname, self.tojson(remove_amp_cast).encode())

    def debug_str(self) -> str:
        """The graph as readable text."""
        return queries.debug_text(self.handle)

    # Running

    def bind(
        self,
        ctx: Context,
        args: Arrays,
        args_grad: Arrays | None = None,
        grad_req: Requests = "write",
        aux_states: Arrays | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_exec: Executor | None = None,
    ) -> Executor:
        """An executor on these arrays, each given in a list or by name.

        `grad_req` is "write", "add" or "null", for all arguments or for each. `shared_exec` is a hint
        about scratch memory, which XLA manages.
        """
        return binding.bind(self, ctx, args, args_grad, grad_req, aux_states, group2ctx)

    def simple_bind(
        self,
        ctx: Context,
        grad_req: Requests = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_arg_names: Collection[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: dict[str, NDArray] | None = None,
        **kwargs: Sequence[int],
    ) -> Executor:
        """An executor on new arrays of zeros, whose shapes follow from those in `kwargs`.

        It takes the auxiliary states, and the arguments in `shared_arg_names`, from `shared_exec`.
        Other arrays reuse the storage in `shared_buffer` where it is large enough, or are added to it.
        """
        sharing = shared_arg_names, shared_exec, shared_buffer
        return binding.simple_bind(self, ctx, grad_req, type_dict, stype_dict, group2ctx, *sharing, kwargs)

    def eval(self, ctx: Context | None = None, **kwargs: NDArray) -> list[NDArray]:
        """Bind the arguments by name, and return the outputs in predict mode."""
        return self.bind(ctx or current_context(), kwargs).forward()

    def _program(self, outputs: tuple[Entry, ...]) -> Program:
        """The program for these entries. Executors share it, and so what it has compiled."""
        if outputs not in self._programs:
            graph = self.handle if outputs == self.handle.outputs else Graph(outputs)
            self._programs[outputs] = Program(
                graph, [i for i, n in enumerate(graph.variables) if n in graph.weights]
            )
        return self._programs[outputs]

    def get_backend_symbol(self, backend: str) -> "Symbol":
        """A copy. MXNet's backends fuse operators, as XLA does here for every graph."""
        require(backend in _BACKENDS, f"unknown backend {backend!r}; the names are {listed(_BACKENDS)}")
        return self.__copy__()

    def optimize_for(
        self,
        backend: str,
        args: Any = None,
        aux: Any = None,
        ctx: Context | None = None,
        shape_dict: Any = None,
        type_dict: Any = None,
        stype_dict: Any = None,
        skip_infer: bool = False,
        **kwargs: Any,
    ) -> "Symbol":
        """`get_backend_symbol(backend)`. The other arguments are hints to a partitioner; XLA needs none."""
        if backend in _BACKENDS:
            return self.get_backend_symbol(backend)
        warnings.warn(f"unknown backend {backend!r}, so the graph stays as it is", stacklevel=2)
        return self.__copy__()

    def gradient(self, wrt: Sequence[str]) -> NoReturn:
        """Not implemented, as in MXNet."""
        raise MXNetError("Symbol.gradient is not implemented; bind the symbol and call backward")

    def as_nd_ndarray(self) -> "Symbol":
        """The symbol itself."""
        return self

    def as_np_ndarray(self) -> Any:
        """The same graph as a symbol of `mx.sym.np`, a subclass that is imported on first use."""
        return import_quickly("mxjax.symbol.numpy")._Symbol(self.handle)


_BACKENDS = ("default", "MKLDNN")


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Sequence[int] | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """A named input. The options become attributes; any further one must be spelled `__key__`."""
    if not isinstance(name, str):
        raise TypeError(f"a variable's name must be a string, not {name!r}")
    for key in kwargs:
        if not is_hidden(key):
            raise ValueError(f"unknown option {key}; an attribute of your own must be spelled __{key}__")
    attrs = AttrScope.current.get(attr)
    _require_texts(attrs)
    require(stype in (None, *STORAGE_TYPES), f"stype must be one of {listed(STORAGE_TYPES)}, not {stype!r}")
    require(dtype is None or np.dtype(dtype).name in CODE_BY_DTYPE, f"MXNet has no dtype {dtype}")
    options = {
        "shape": shape,
        "lr_mult": lr_mult,
        "wd_mult": wd_mult,
        "dtype": None if dtype is None else CODE_BY_DTYPE[np.dtype(dtype).name],
        "init": init if init is None or isinstance(init, str) else init.dumps(),
        "storage_type": stype and STORAGE_TYPES.index(stype),
    }
    hidden = {f"__{key}__": value for key, value in options.items() if value is not None} | kwargs
    return Symbol(Graph((Entry(Node(name, attrs=composition.stored_attributes(attrs | hidden))),)))


Variable = var


def Group(symbols: Sequence[Symbol], create_fn: type[Symbol] = Symbol) -> Symbol:
    """One symbol with all the outputs of several."""
    members = list(symbols)
    if not members or not all(isinstance(member, Symbol) for member in members):
        raise TypeError("Group needs a list of one or more symbols")
    return create_fn(Graph(tuple(entry for member in members for entry in member.handle.outputs)))


def load(fname: files.PathLike) -> Symbol:
    """Read a symbol JSON file, of any version of MXNet."""
    return Symbol(serialization.from_record(symbol_json.load(fname), files.path_text(fname)))


def load_json(json_str: str) -> Symbol:
    """Read symbol JSON from a string."""
    if not isinstance(json_str, str | bytes):
        raise TypeError(f"load_json needs a string, not {type(json_str).__name__}")
    return Symbol(serialization.from_json(json_str))


def _require_texts(attrs: Mapping[str, Any]) -> None:
    for key, value in attrs.items():
        if not isinstance(value, str):
            raise ValueError(f"attribute {key} must be a string, not {value!r}")


__getattr__ = package_names(__name__)

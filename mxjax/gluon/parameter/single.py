"""`Parameter`: one weight, with a copy in each context."""

import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mxjax import autograd, initializer, symbol
from mxjax import ndarray as nd
from mxjax._core.eager import functional
from mxjax._core.errors import MXNetError, printable, require
from mxjax._core.formats.dtypes import STORAGE_TYPES
from mxjax._core.frontend.modes import as_classic, in_mode
from mxjax.base import BadValueError, check, check_type
from mxjax.context import Context, cpu, current_context
from mxjax.gluon.utils import as_array, shape_is_known
from mxjax.initializer import InitDesc, Initializer
from mxjax.ndarray import NDArray
from mxjax.symbol import Symbol
from mxjax.util import is_np_array, is_np_shape

if TYPE_CHECKING:
    from mxjax.gluon.trainer import Trainer

tensor_types = (Symbol, NDArray)
Contexts = Context | Sequence[Context] | None
DEFAULT_INIT = initializer.Uniform()


class DeferredInitializationError(MXNetError):
    """A parameter was used before the first forward pass had decided its shape.

    Run the network on a batch first, or give the layer `in_units` or `in_channels`.

    Examples:
        >>> layer = mx.gluon.nn.Dense(2)
        >>> layer.initialize()
        >>> try:
        ...     layer.weight.data()
        ... except mx.gluon.DeferredInitializationError:
        ...     print(layer.weight.shape)
        (2, 0)
    """


class _Pending(NamedTuple):
    """An initialization that waits for the shape."""

    init: Any
    ctx: list[Context]
    default_init: Any
    data: Any


def _contexts(ctx: Contexts) -> list[Context]:
    if ctx is None or isinstance(ctx, Context):
        return [ctx or current_context()]
    contexts = list(ctx) if isinstance(ctx, Iterable) else [ctx]
    for each in contexts:
        check_type(isinstance(each, Context), "ctx must be a context such as cpu(0), or a list of them", each)
    return contexts


def _as_shape(shape: Any) -> Any:
    return None if shape is None else tuple(map(int, shape if np.iterable(shape) else [shape]))


def _merged_shape(old: Any, new: Any) -> Any:
    """The shape that agrees with both, where 0 and -1 are unknown lengths. None if there is none."""
    if len(old) != len(new) or any(a > 0 and b > 0 and a != b for a, b in zip(old, new)):
        return None
    return tuple(a if a > 0 else b for a, b in zip(old, new))


def _fill(name: str, data: NDArray, init: Any, default_init: Any) -> None:
    if callable(init) and not isinstance(init, Initializer):  # such as `Mixed` and `Load`
        init(InitDesc(name), data)
    else:  # the model's initializer is the one that is called, so that it can log or override
        caller = default_init if isinstance(default_init, Initializer) else initializer.create(init)
        caller(InitDesc(name, {"__init__": init}), data)


class Parameter:
    """A weight, with its gradient, in one or more contexts.

    It has no values until `initialize`, or until it is loaded. `data()` and `grad()` then give its arrays. A
    block usually makes one with `self.params.get`.

    Args:
        name: Its full name, in graphs and files.
        grad_req: "write" replaces the gradient at each `backward`, "add" accumulates it until `zero_grad`,
            and "null" freezes the parameter.
        shape: A length of 0 is unknown, as is -1 with NumPy's shapes.
        dtype: That of the values and the gradient.
        lr_mult: A factor on the optimizer's learning rate.
        wd_mult: A factor on its weight decay.
        init: An initializer or its name. It takes precedence over the one given to `Block.initialize`.
        allow_deferred_init: If the shape is not all known, let `initialize` wait for the first forward pass.
        differentiable: If False, `grad_req` is always "null".
        stype: The storage type of the values: "default", "row_sparse" or "csr".
        grad_stype: That of the gradient.

    Examples:
        >>> weight = mx.gluon.Parameter("weight", shape=(2,), init="ones")
        >>> weight.initialize()
        >>> with mx.autograd.record():
        ...     loss = (3 * weight.data()).sum()
        >>> loss.backward()
        >>> weight.grad().asnumpy().tolist()
        [3.0, 3.0]
    """

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: Any = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        for given in (stype, grad_stype):
            check(given in STORAGE_TYPES, f"{name}: the storage types are {STORAGE_TYPES}, not {given!r}")
        self.name, self.lr_mult, self.wd_mult, self.init = name, lr_mult, wd_mult, init
        self._shape, self._dtype, self._stype, self._grad_stype = _as_shape(shape), dtype, stype, grad_stype
        self._allow_deferred_init, self._differentiable = allow_deferred_init, differentiable
        self._var: Symbol | None = None
        self._data: Any = None
        self._grad: Any = None
        self._ctx_list: Any = None
        self._ctx_map = None  # GluonNLP copies this attribute
        self._trainer: weakref.ref[Trainer] | None = None
        self._deferred_init: _Pending | tuple[()] = ()
        self._grad_req = "null"
        self.grad_req = grad_req

    def __repr__(self) -> str:
        kind = "Constant" if isinstance(self, Constant) else "Parameter"
        return f"{kind} {printable(str(self.name))} (shape={self.shape}, dtype={self.dtype})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_var": None, "_trainer": None, "_grad": None}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
        if self._data is not None:  # a copied array is off the tape
            self._init_impl(self._data[0], self._ctx_list)

    @property
    def grad_req(self) -> str:
        """Whether `backward` should "write" the gradient, "add" to it, or skip it ("null")."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        check(req in ("write", "add", "null"), f"grad_req must be 'write', 'add' or 'null', not {req!r}")
        if self._differentiable and req != self._grad_req:
            self._grad_req = req
            if self._data is not None:
                self._init_grad()

    @property
    def dtype(self) -> Any:
        """The dtype. Setting it is `cast`."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Any:
        """The shape. Setting it may only fill in unknown lengths, which NumPy's shapes show as -1."""
        return self._shape and tuple(length or -1 for length in self._shape) if is_np_shape() else self._shape

    @shape.setter
    def shape(self, new_shape: Any) -> None:
        self._shape = self._shape_with(_as_shape(new_shape))

    def _shape_with(self, shape: Any) -> Any:
        has_rank = self._shape or shape_is_known(self._shape)
        merged = _merged_shape(self._shape, shape) if has_rank else shape
        check(
            merged is not None, f"Parameter '{self.name}' has shape {self._shape}, incompatible with {shape}"
        )
        return merged

    # Getting its first values

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = DEFAULT_INIT,
        force_reinit: bool = False,
    ) -> None:
        """Give it its first values, now or as soon as its shape is known.

        Args:
            init: An initializer or its name, which takes precedence over the parameter's own.
            ctx: A context, or a list of contexts that each get a copy. None means the current one.
            default_init: Used if there is neither.
            force_reinit: Draw new values for what is already initialized. Otherwise that warns, and stays.
        """
        if self._data is not None and not force_reinit:
            warnings.warn(
                f"Parameter {self.name!r} is already initialized, ignoring; pass force_reinit=True",
                stacklevel=2,
            )
            return
        if not (shape_is_known(self.shape) or self._allow_deferred_init):
            raise BadValueError(f"cannot initialize Parameter '{self.name}': its shape is {self.shape}")
        initializer._refuse_class(init or self.init or default_init)
        self._data = self._grad = None
        self._deferred_init = _Pending(init or self.init or default_init, _contexts(ctx), default_init, None)
        if shape_is_known(self.shape):
            self._finish_deferred_init()

    def _finish_deferred_init(self) -> None:
        if not self._deferred_init:
            return
        init, ctx, default_init, data = self._deferred_init
        if not shape_is_known(self.shape):
            raise BadValueError(
                f"cannot initialize Parameter '{self.name}': its shape is {self.shape}. "
                "Give its layer in_units or in_channels"
            )
        with autograd.pause():
            if data is None:
                data = in_mode(nd.zeros(self._shape, cpu(), self._dtype))
                _fill(self.name, data, init, default_init)
            self._init_impl(data, ctx)

    def _init_impl(self, data: NDArray, ctx_list: Sequence[Context]) -> None:
        is_numpy = is_np_array() or data._is_numpy
        if is_numpy and (self._stype, self._grad_stype) != ("default", "default"):
            raise BadValueError(
                f"Parameter '{self.name}' cannot be sparse in NumPy mode, nor can its gradient"
            )
        with autograd.pause():
            data = data.as_nd_ndarray().astype(self._dtype, copy=False)
            data = data if data.stype == self._stype else data.tostype(self._stype)
            copies = [data.copyto(ctx) for ctx in ctx_list]
        self._data = [copy.as_np_ndarray() for copy in copies] if is_numpy else copies
        self._ctx_list, self._deferred_init = list(ctx_list), ()
        self._init_grad()
        self._tell_trainer()

    def _init_grad(self) -> None:
        for array in self._data:
            if self._grad_req == "null":
                array._entry = None
            else:
                NDArray.attach_grad(array, self._grad_req, self._grad_stype)  # that of mx.np takes no stype
        self._grad = None if self._grad_req == "null" else [array.grad for array in self._data]

    def _check_loadable(self, data: NDArray, ctx: Contexts, cast_dtype: bool, dtype_source: str) -> None:
        check(
            dtype_source in ("current", "saved"),
            f"dtype_source is 'current' or 'saved', not {dtype_source!r}",
        )
        check(isinstance(data, NDArray), f"the saved value of Parameter '{self.name}' is not an array")
        self._shape_with(data.shape)
        check(
            cast_dtype or np.dtype(self._dtype) == data.dtype,
            f"Parameter '{self.name}' is {np.dtype(self._dtype)}, but was saved as {np.dtype(data.dtype)}; "
            "pass cast_dtype=True to convert it",
        )
        if ctx is not None and (self._data is not None or self._deferred_init):
            check(
                set(_contexts(ctx)) == set(self.list_ctx()),
                f"cannot load Parameter '{self.name}' on {ctx}, as it was initialized on {self.list_ctx()}",
            )

    def _load_init(
        self, data: NDArray, ctx: Contexts, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        """Take a saved value, whether or not the parameter has been initialized."""
        self._check_loadable(data, ctx, cast_dtype, dtype_source)
        self.shape = data.shape
        if dtype_source == "saved" and np.dtype(self._dtype) != data.dtype:
            self.cast(data.dtype)
        if self._data is not None:
            self.set_data(data)
        else:
            self._init_impl(data, self.list_ctx() if self._deferred_init else _contexts(ctx or cpu()))

    # Changing it

    def set_data(self, data: Any) -> None:
        """Write a value in every context.

        Args:
            data: An array of the parameter's shape, which is copied. `initialize` must have been called.
        """
        check(
            self._data is not None or self._deferred_init, f"Parameter '{self.name}' has not been initialized"
        )
        self.shape = data.shape
        with autograd.pause():
            is_array = isinstance(data, NDArray)
            data = data.as_nd_ndarray().copy() if is_array else nd.array(data, dtype=self._dtype)
            if self._deferred_init:
                self._deferred_init = self._deferred_init._replace(data=data)
            if (stand_in := self._stand_in()) is not None:
                stand_in.as_nd_ndarray()[:] = data
                return
            for array in self._data or ():
                array.as_nd_ndarray()[:] = data
        self._tell_trainer()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move it to other contexts."""
        if self._data is not None:
            self._init_impl(self._reduce(), _contexts(ctx))
        elif self._deferred_init:
            self._deferred_init = self._deferred_init._replace(ctx=_contexts(ctx))
        else:
            raise BadValueError(f"cannot move Parameter '{self.name}', as it has not been initialized")

    def cast(self, dtype: Any) -> None:
        """Convert the values and gradients to another dtype."""
        self._dtype, self._var = dtype, None
        if self._data is None:
            return
        with autograd.pause():
            self._data = [array.astype(dtype) for array in self._data]
            if self._grad is not None:
                self._grad = [array.astype(dtype) for array in self._grad]
                autograd.mark_variables(self._data, self._grad, self._grad_req)
        self._tell_trainer()

    def zero_grad(self) -> None:
        """Set the gradient to zero in every context."""
        with autograd.pause():
            for grad in as_classic(self._grad or ()):
                grad[:] = 0 if grad.stype == "default" else nd.zeros_like(grad)

    # Reading it

    def _stand_in(self) -> NDArray | None:
        """The array that takes its place while this thread is in `mxjax.functional`'s `apply`."""
        run = functional.current.run
        return run.parameters.get(self) if run else None

    def _check_and_get(self, arr_list: Any, ctx: Any) -> Any:
        """The array for a context, or with `list` for `ctx`, all of them."""
        if functional.current.run and arr_list is self._data and (array := self._stand_in()) is not None:
            return [array] if ctx is list else array
        if arr_list is None and self._deferred_init:
            raise DeferredInitializationError(
                f"Parameter '{self.name}' has not been initialized yet, as it waits for its shape. "
                "Pass a batch through the network first, or give the layer in_units or in_channels"
            )
        if arr_list is None:
            raise MXNetError(
                f"Parameter '{self.name}' has not been initialized. Call initialize() on the whole block; "
                "Block.params lacks the children's parameters, which collect_params() has"
            )
        if ctx is list:
            return arr_list
        if ctx is None and len(arr_list) == 1:
            return arr_list[0]
        ctx = ctx or current_context()
        try:
            return arr_list[self._ctx_list.index(ctx)]
        except ValueError:
            message = (
                f"Parameter '{self.name}' was not initialized on context {ctx}, only on {self._ctx_list}"
            )
            raise MXNetError(message) from None

    def data(self, ctx: Context | None = None) -> NDArray:
        """The array in a context, by default the only one or the current one."""
        if self._stype != "default":
            raise MXNetError(f"Parameter '{self.name}' is {self._stype}; use row_sparse_data(), not data()")
        return self._check_and_get(self._data, ctx)

    def list_data(self) -> list[NDArray]:
        """The arrays, in the order of `list_ctx()`."""
        return self.data(list)  # type: ignore[arg-type, return-value]

    def grad(self, ctx: Context | None = None) -> NDArray:
        """The gradient in a context, by default the only one or the current one."""
        if self._data is not None and self._grad is None:
            raise MXNetError(f"Parameter '{self.name}' has no gradient, because grad_req='null'")
        return self._check_and_get(self._grad, ctx)

    def list_grad(self) -> list[NDArray]:
        """The gradients, in the order of `list_ctx()`."""
        return self.grad(list)  # type: ignore[arg-type, return-value]

    def list_ctx(self) -> list[Context]:
        """The contexts that it is in, or will be in once its shape is known."""
        if self._deferred_init:
            return self._deferred_init.ctx
        self._check_and_get(self._data, list)
        return self._ctx_list

    def row_sparse_data(self, row_id: NDArray) -> NDArray:
        """The array in `row_id`'s context, holding just those rows, as the trainer has them now."""
        return self._get_row_sparse(self._data, row_id.context, row_id)

    def list_row_sparse_data(self, row_id: NDArray) -> list[NDArray]:
        """`row_sparse_data` in every context."""
        return self._get_row_sparse(self._data, list, row_id)

    def _get_row_sparse(self, arr_list: Any, ctx: Any, row_id: NDArray) -> Any:
        require(self._stype == "row_sparse", f"Parameter '{self.name}' is not row_sparse; use data()")
        if self._stand_in() is not None:  # which has every row
            return self._check_and_get(arr_list, ctx)
        trainer = self._trainer and self._trainer()
        if not trainer:
            raise MXNetError(f"the rows of Parameter '{self.name}' come from its Trainer; create one first")
        arrays = self._check_and_get(arr_list, ctx)
        with autograd.pause():
            trainer._row_sparse_pull(self, arrays, row_id)
        return arrays

    def _reduce(self) -> NDArray:
        """A copy on `cpu(0)`: the mean over the contexts, or all the rows that the trainer has."""
        with autograd.pause():
            first, *others = (array.copyto(cpu()) for array in self._check_and_get(self._data, list))
            if others and self._stype == "default":
                (nd.add_n(*as_classic([first, *others])) / len(self._data)).copyto(first.as_nd_ndarray())
            if self._stype == "default":
                return first
            if trainer := self._trainer and self._trainer():
                trainer._row_sparse_pull(self, first, nd.arange(len(first), dtype="int64"))
            return first

    def var(self) -> Symbol:
        """The variable that stands for it in graphs."""
        if self._var is None:
            init = self.init if isinstance(self.init, str | Initializer) else None
            self._var = symbol.var(
                self.name,
                shape=self.shape,
                dtype=self._dtype,
                lr_mult=self.lr_mult,
                wd_mult=self.wd_mult,
                init=None if isinstance(self, Constant) else init,  # which would put every value in the graph
                stype=self._stype,
            )
        return in_mode(self._var)

    def _set_trainer(self, trainer: "Trainer | None") -> None:
        earlier = self._trainer and self._trainer()
        require(
            self._stype == "default" or not (earlier and trainer) or earlier is trainer,
            f"the {self._stype} Parameter '{self.name}' already has a Trainer, and cannot have two",
        )
        self._trainer = weakref.ref(trainer) if trainer else None

    def _tell_trainer(self) -> None:
        if trainer := self._trainer and self._trainer():
            trainer._parameter_changed(self)


class Constant(Parameter):
    """A parameter with a given value, which training leaves alone.

    Like any parameter, it needs `initialize`, and is saved with its block. A block usually makes one with
    `self.params.get_constant`.

    Args:
        name: Its full name, in graphs and files.
        value: An array, or anything that `nd.array` takes.

    Examples:
        >>> table = mx.gluon.Constant("table", [1, 2])
        >>> table.initialize()
        >>> table.data().asnumpy().tolist(), table.grad_req
        ([1.0, 2.0], 'null')
    """

    def __init__(self, name: str, value: Any) -> None:
        self.value = value = as_array(value)
        init = initializer.Constant(value)
        super().__init__(name, "null", value.shape, value.dtype, init=init, differentiable=False)

    @property
    def grad_req(self) -> str:
        """Always "null"."""
        return "null"

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        if req != "null":
            warnings.warn(
                f"Constant '{self.name}' has no gradient; grad_req={req!r} is ignored", stacklevel=2
            )

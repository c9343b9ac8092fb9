"""`Block`: a tree of layers that own parameters."""

import functools
import os
import re
import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import jax

from mxjax import ndarray as nd
from mxjax._core.eager import functional
from mxjax._core.errors import printable
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import as_classic, require_numpy
from mxjax._core.scopes import numpy_arrays
from mxjax.base import BadTypeError, check, check_type
from mxjax.gluon.block import structure, tracing
from mxjax.gluon.block.jax_arrays import call_on_jax, has_jax_data, takes_over
from mxjax.gluon.block.naming import _BlockScope
from mxjax.gluon.block.summary import summarize
from mxjax.gluon.parameter.collection import ParameterDict, load_into, load_named
from mxjax.gluon.parameter.single import DEFAULT_INIT, Contexts, Parameter
from mxjax.gluon.utils import HookHandle, _indent


class Block:
    """The base of layers and networks. A subclass defines `forward`.

    Blocks and parameters that are set as attributes belong to it; those inside a plain list or dict do not.
    Call `initialize`, and then call the block itself, with its inputs by position. A layer that was not told
    its input size gets its weights at that first call.

    Args:
        prefix: Starts the names of its parameters. By default it is the class's name and a count, as in
            `dense0_`. Inside a parent's `name_scope()`, the parent's prefix comes first.
        params: The `params` of another block, whose parameters this one then shares.

    Examples:
        >>> class Residual(mx.gluon.Block):
        ...     def __init__(self, **kwargs):
        ...         super().__init__(**kwargs)
        ...         with self.name_scope():
        ...             self.dense = mx.gluon.nn.Dense(3)
        ...     def forward(self, x):
        ...         return x + self.dense(x)
        >>> net = Residual(prefix="net_")
        >>> net.initialize()
        >>> net(nd.ones((2, 3))).shape
        (2, 3)
        >>> list(net.collect_params())
        ['net_dense0_weight', 'net_dense0_bias']
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._empty_prefix = prefix == ""
        self._prefix, self._params = _BlockScope.create(prefix, params, self._alias())
        self._name = self._prefix.removesuffix("_")
        self._scope = _BlockScope(self)
        self._children: OrderedDict[str, Any] = OrderedDict()
        self._reg_params: dict[str, Parameter] = {}
        self._forward_hooks: dict[int, Callable[..., Any]] = {}
        self._forward_pre_hooks: dict[int, Callable[..., Any]] = {}

    def _alias(self) -> str:
        """The word from which an automatic prefix is made."""
        return type(self).__name__.lower()

    def _listed_children(self) -> dict[str, "Block"]:
        return {key: value for key, value in vars(self).items() if isinstance(value, Block)}

    def __repr__(self) -> str:
        lines = (f"  ({key}): {_indent(repr(child), 2)}" for key, child in self._listed_children().items())
        return "{}(\n{}\n)".format(type(self).__name__, "\n".join(lines))

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if isinstance(old, Block | Parameter) and not isinstance(value, type(old)):
            raise BadTypeError(
                f"{name} is a {type(old).__name__}, and cannot become a {type(value).__name__}"
            )
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            check(
                name not in self._reg_params, f"cannot replace Parameter {name}; share one by passing params="
            )
            self._reg_params[name] = value
        super().__setattr__(name, value)

    @property
    def prefix(self) -> str:
        """The start of the names of its parameters and children."""
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix, less its last underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """Its own parameters, without its children's."""
        return self._params

    def name_scope(self) -> _BlockScope:
        """A `with` block in which new children get this block's prefix."""
        return self._scope

    # The tree

    def register_child(self, block: "Block", name: str | None = None) -> None:
        """Adopt a block that is not an attribute. Its name defaults to its position."""
        is_mistake = isinstance(block, type | list | tuple)
        check_type(not is_mistake, "a child must be one Block, as in add(nn.Dense(1), *others)", block)
        self._children[str(len(self._children)) if name is None else name] = block

    def apply(self, fn: Callable[[Any], Any]) -> Self:
        """Call `fn` on every block of the tree, children first."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """Gather the parameters of this block and of all below it, by their full names.

        Args:
            select: A regular expression that must match at the start of a name, such as ".*weight". None
                takes all.
        """
        self._check_container_with_block()
        found = ParameterDict(self._params.prefix)
        found.update({name: x for name, x in self.params.items() if not select or re.match(select, name)})
        for child in self._children.values():
            found.update(child.collect_params(select=select))
        return found

    def _holds_stray(self, item: Any) -> bool:
        if isinstance(item, list | tuple | dict):
            return any(map(self._holds_stray, item.values() if isinstance(item, dict) else item))
        return isinstance(item, Block) and item not in self._children.values()

    def _check_container_with_block(self) -> None:
        for key, value in vars(self).items():
            if key != "_children" and isinstance(value, list | tuple | dict) and self._holds_stray(value):
                warnings.warn(
                    f'"{type(self).__name__}.{key}" is an unregistered container with Blocks, whose '
                    "parameters are not collected. Use register_child() or nn.Sequential",
                    stacklevel=3,
                )

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """The parameters by their paths of attributes, such as `features.0.weight`."""
        start = prefix and f"{prefix}."
        found = {start + name: param for name, param in self._reg_params.items()}
        for name, child in self._children.items():
            found |= child._collect_params_with_prefix(start + name)
        return found

    def initialize(
        self,
        init: Any = DEFAULT_INIT,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Give all parameters their first values.

        One whose shape is not yet known gets them at the first call.

        Args:
            init: An initializer or its name, for the parameters that have none of their own. The default is
                uniform from -0.07 to 0.07.
            ctx: A context, or a list of contexts that each get a copy. None means the current one.
            verbose: Whether to log how each parameter is initialized.
            force_reinit: Draw new values for what is already initialized. Otherwise that warns, and stays.
        """
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridize each `HybridBlock` below this one.

        Args:
            active: False turns compilation off again.
            **kwargs: Passed to `HybridBlock.hybridize`.
        """
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Convert all parameters to another dtype.

        Args:
            dtype: Such as "float16". The inputs are not converted, so cast them too.
        """
        for part in (*self._children.values(), *self.params.values()):
            part.cast(dtype)

    # Running

    @property
    def _gives_jax_arrays(self) -> bool:
        """Whether a call on JAX's arrays alone returns those."""
        return getattr(self.forward, "__module__", "").startswith("mxjax.")

    def __call__(self, *args: Any) -> Any:
        if has_jax_data(args) and takes_over(self, args):
            return call_on_jax(self, functools.partial(Block.__call__, self), args)
        for hook in tuple(self._forward_pre_hooks.values()):
            hook(self, args)
        if functional.current.run:  # so that profiles and lowered programs name the layer
            with jax.named_scope(printable(self._name) or type(self).__name__):
                outputs = self.forward(*args)
        else:
            outputs = self.forward(*args)
        for hook in tuple(self._forward_hooks.values()):
            hook(self, args, outputs)
        if numpy_arrays.value:
            require_numpy(outputs, "a block's outputs")
        return outputs

    def forward(self, *args: Any) -> Any:
        """Compute the outputs from arrays."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    if TYPE_CHECKING:
        forward: Callable[..., Any]  # type: ignore[no-redef]

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs)` before each `forward`.

        Returns:
            A handle whose `detach()` removes the hook.
        """
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs, outputs)` after each `forward`.

        Returns:
            A handle whose `detach()` removes the hook.
        """
        return HookHandle().attach(self._forward_hooks, hook)

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """In hybridized blocks, call `callback(name, operator, array)` on each operator's outputs.

        With `monitor_all` it gets their inputs too. As in MXNet, the two names are bytes.
        """
        for child in self._children.values():
            child.register_op_hook(callback, monitor_all)

    def summary(self, *inputs: Any) -> None:
        """Run on `inputs`, and print each layer's output shape and count of parameters."""
        print(summarize(self, inputs))

    # As a graph

    def _input_names(self, count: int) -> list[str]:
        """The names of the variables that stand for so many input arrays."""
        return ["data"] if count == 1 else [f"data{i}" for i in range(count)]

    def _trace(self, example_inputs: Any) -> Any:
        """For `mxjax.load`, which lies beneath Gluon."""
        return tracing.trace(self, example_inputs)

    def _weights_by_name(self) -> dict[str, Any]:
        """The values that it has so far, for `Model.with_head`."""
        return {x.name: x._reduce() for x in tracing.every_parameter(self) if x._data is not None}

    # Files

    def save_parameters(self, filename: PathLike, deduplicate: bool = False) -> None:
        """Write the parameters under their paths of attributes, such as `features.0.weight`.

        The file has no graph, and does not depend on prefixes. `load_parameters` reads it into a network of
        the same structure.

        Args:
            filename: The `.params` file to write.
            deduplicate: Write a shared parameter once, and not under each of its paths.
        """
        params = self._collect_params_with_prefix()
        if deduplicate:
            params = {path: param for param, path in {x: path for path, x in params.items()}.items()}
        nd.save(filename, as_classic({path: param._reduce() for path, param in params.items()}))

    def load_parameters(
        self,
        filename: PathLike,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read the parameters from a file. If anything does not fit, nothing changes.

        The block need not be initialized first.

        Args:
            filename: A file from `save_parameters`, or one that has the parameters' names less this block's
                prefix.
            ctx: The contexts for parameters that are not yet initialized, by default the CPU. For the others,
                it must be None or the contexts that they have.
            allow_missing: Leave a parameter as it is if there is no value for it. Otherwise that raises.
            ignore_extra: Skip values for which there is no parameter. Otherwise they raise.
            cast_dtype: Accept values of another dtype than the parameter's.
            dtype_source: With `cast_dtype`, which dtype wins: the parameter's ("current") or the value's
                ("saved").
        """
        loaded, params = load_named(filename), self._collect_params_with_prefix()
        by_path = loaded.keys() <= params.keys() or any("." in name for name in loaded)
        if by_path:
            load_into(params, loaded, filename, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        else:
            self.collect_params().load_dict(
                loaded, ctx, allow_missing, ignore_extra, self.prefix, filename, cast_dtype, dtype_source
            )

    def save(self, prefix: PathLike) -> None:
        """Write the parameters to `prefix-model.params`, and the tree of blocks to `prefix-model.json`."""
        self.save_parameters(f"{os.fspath(prefix)}-model.params")
        structure.save(self, f"{os.fspath(prefix)}-model.json")

    def load(self, prefix: PathLike) -> None:
        """Read the files of `save` into blocks of the same classes, and hybridize those that were."""
        params, hybridized = structure.match(self, f"{os.fspath(prefix)}-model.json")
        filename = f"{os.fspath(prefix)}-model.params"
        load_into(params, load_named(filename), filename, None, False, False, False, "current")
        for block in hybridized:
            block.hybridize()

    def _traced_as_json(self) -> dict[str, Any]:
        return {}

    def save_params(self, filename: PathLike) -> None:
        """The older form of `save_parameters`, which writes names less this block's prefix."""
        warnings.warn("save_params is deprecated; use save_parameters or export", stacklevel=2)
        self.collect_params().save(filename, strip_prefix=self.prefix)

    def load_params(
        self,
        filename: PathLike,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """The older name of `load_parameters`."""
        warnings.warn("load_params is deprecated; use load_parameters", stacklevel=2)
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

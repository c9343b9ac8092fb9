"""`ParameterDict`, and the loading of parameters by name."""

import re
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from mxjax import initializer
from mxjax import ndarray as nd
from mxjax._core.errors import listed, suggestion
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import as_classic
from mxjax.base import BadValueError, check
from mxjax.context import Context
from mxjax.gluon.parameter.single import DEFAULT_INIT, Constant, Contexts, Parameter
from mxjax.gluon.utils import _indent
from mxjax.ndarray import NDArray
from mxjax.ndarray.utils import load_to_cpu


def load_named(filename: PathLike) -> dict[str, NDArray]:
    """The arrays of a file that must name them."""
    loaded = load_to_cpu(filename)
    check(isinstance(loaded, dict) or not loaded, f"the arrays in {filename} have no names")
    return loaded or {}


def load_into(
    params: Mapping[str, Parameter],
    loaded: Mapping[str, NDArray],
    source: object,
    ctx: Contexts,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Load arrays by name. All are checked first, so that a failure changes nothing."""
    found = {params[name]: array for name, array in loaded.items() if name in params}
    missing = [name for name, param in params.items() if param not in found]
    extra = [name for name in loaded if name not in params]
    check(
        allow_missing or not missing,
        f"Parameter {listed(map(repr, missing))} is missing in {source}, "
        f"which has {listed(map(repr, loaded))}. Check the network's prefix, or pass allow_missing=True",
    )
    if extra and not ignore_extra:
        raise _ExtraArrayError(
            f"{listed(map(repr, extra))} in {source} is not present in the network, "
            f"which has {listed(map(repr, params))}. Pass ignore_extra=True to skip it"
        )
    for param, array in found.items():
        param._check_loadable(array, ctx, cast_dtype, dtype_source)
    for param, array in found.items():
        param._load_init(array, ctx, cast_dtype, dtype_source)


class _ExtraArrayError(BadValueError, AssertionError):
    """MXNet raises `ValueError` for this from a block, and `AssertionError` from a `ParameterDict`."""


class ParameterDict:
    """Parameters by their full names, as `Block.params` and `Block.collect_params()` give them.

    Indexing takes a full name. Unlike a dict's, `get` adds the prefix, and creates a parameter that is
    missing.

    Args:
        prefix: What `get` puts before each name.
        shared: Another `ParameterDict`, in which `get` looks before it creates a parameter.

    Examples:
        >>> params = mx.gluon.ParameterDict("fc_")
        >>> weight = params.get("weight", shape=(2,))
        >>> params.initialize(mx.init.One())
        >>> params["fc_weight"].data().asnumpy().tolist()
        [1.0, 1.0]
    """

    def __init__(self, prefix: str = "", shared: "ParameterDict | None" = None) -> None:
        self._prefix, self._shared = prefix, shared
        self._params: dict[str, Any] = {}

    def __repr__(self) -> str:
        lines = "\n".join(_indent(f"  {param}", 2) for param in self.values())
        return f"{self._prefix}{' ' * bool(self._prefix)}(\n{lines}\n)"

    def __getitem__(self, key: str) -> Parameter:
        if key not in self._params:
            raise KeyError(f"no parameter is named {key!r}{suggestion(key, self._params)}")
        return self._params[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __contains__(self, key: object) -> bool:
        return key in self._params

    def items(self) -> ItemsView[str, Parameter]:
        return self._params.items()

    def keys(self) -> KeysView[str]:
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        return self._params.values()

    @property
    def prefix(self) -> str:
        """What `get` puts before each name."""
        return self._prefix

    def _get_impl(self, name: str) -> Any:
        if name not in self._params and self._shared is not None and name in self._shared:
            self._params[name] = self._shared[name]
        return self._params.get(name)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """Find the parameter `prefix + name`, or else create it.

        Args:
            name: Its name without the prefix.
            **kwargs: Arguments of `Parameter`. One that exists must agree with them, though `shape` may fill
                in its unknown lengths.
        """
        name = self._prefix + name
        param = self._get_impl(name)
        if param is None:
            return self._params.setdefault(name, Parameter(name, **kwargs))
        for key, wanted in kwargs.items():
            stored = getattr(param, key, None)
            if wanted is None:
                continue
            if key == "shape" or stored is None:
                setattr(param, key, wanted)
            else:
                same = np.dtype(wanted) == np.dtype(stored) if key == "dtype" else wanted == stored
                check(same, f"Parameter '{name}' exists with {key}={stored!r}, but {wanted!r} was asked for")
        return param

    def get_constant(self, name: str, value: Any = None) -> Constant:
        """The constant `prefix + name`, which must agree with `value`, or else a new one made from it."""
        name = self._prefix + name
        param = self._get_impl(name)
        if param is None and value is None:
            raise KeyError(f"no constant is named {name!r}; give a value to create it")
        if param is None:
            return self._params.setdefault(name, Constant(name, value))
        if value is not None:
            check(isinstance(param, Constant), f"Parameter '{name}' exists, and is not a constant")
            same = np.array_equal(np.asarray(value, param.value.dtype), param.value.asnumpy(), equal_nan=True)
            check(same, f"Constant '{name}' exists with another value")
        return param

    def update(self, other: "ParameterDict | Mapping[str, Parameter]") -> None:
        """Add the parameters of `other`. One name cannot stand for two of them."""
        for name, param in other.items():
            if self._params.get(name, param) is not param:
                check(False, f"two different Parameters have the same name '{name}'")
        self._params.update(other.items())

    def initialize(
        self,
        init: Any = DEFAULT_INIT,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Give every parameter its first values.

        Args:
            init: An initializer or its name, for the parameters that have none of their own. The default is
                uniform from -0.07 to 0.07.
            ctx: A context, or a list of contexts that each get a copy. None means the current one.
            verbose: Whether to log how each parameter is initialized.
            force_reinit: Draw new values for what is already initialized. Otherwise that warns, and stays.
        """
        if verbose:
            init = initializer.create(init).set_verbosity(True)
        for param in self.values():
            param.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        for param in self.values():
            param.zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move every parameter to other contexts."""
        for param in self.values():
            param.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """The contexts that hold any of the parameters."""
        return list(dict.fromkeys(ctx for param in self.values() for ctx in param.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute, such as `grad_req` or `lr_mult`, on every parameter."""
        for param in self.values():
            setattr(param, name, value)

    def save(self, filename: PathLike, strip_prefix: str = "") -> None:
        """Write the values under their full names.

        Args:
            filename: The `.params` file to write.
            strip_prefix: Removed from each name. Every name must start with it.
        """
        if strays := [param.name for param in self.values() if not param.name.startswith(strip_prefix)]:
            raise BadValueError(
                f"cannot strip the prefix {strip_prefix!r} from {listed(strays)}; "
                "create child blocks inside name_scope(), or use save_parameters"
            )
        nd.save(filename, as_classic({p.name.removeprefix(strip_prefix): p._reduce() for p in self.values()}))

    def load(
        self,
        filename: PathLike,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read the values from a file, by name. The other arguments are those of `load_dict`.

        Args:
            filename: A file from `save` or `export`, or a checkpoint's `.params` file.
        """
        options = ctx, allow_missing, ignore_extra, restore_prefix, filename, cast_dtype, dtype_source
        self.load_dict(load_named(filename), *options)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: PathLike | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Take values by name. If anything does not fit, nothing changes.

        Args:
            param_dict: Arrays by name.
            ctx: The contexts for parameters that are not yet initialized, by default the CPU. For the others,
                it must be None or the contexts that they have.
            allow_missing: Leave a parameter as it is if there is no value for it. Otherwise that raises.
            ignore_extra: Skip values for which there is no parameter. Otherwise they raise.
            restore_prefix: Put before each saved name, in place of any `arg:` or `aux:`. Every parameter's
                name must start with it.
            filename: Where the arrays came from, for error messages.
            cast_dtype: Accept values of another dtype than the parameter's.
            dtype_source: With `cast_dtype`, which dtype wins: the parameter's ("current") or the value's
                ("saved").
        """
        strays = [name for name in self if not name.startswith(restore_prefix)]
        check(
            not strays, f"restore_prefix is {restore_prefix!r}, but {listed(strays)} does not start with it"
        )
        loaded = {restore_prefix + re.sub("^(arg|aux):", "", name): x for name, x in param_dict.items()}
        options = ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        load_into(self._params, loaded, filename or "the dict", *options)

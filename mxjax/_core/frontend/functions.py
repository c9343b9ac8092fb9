"""A front end's operator functions, made from the registry with MXNet's signatures."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mxjax.ops  # noqa: F401 (fills the registry)
from mxjax._core.frontend.docstrings import operator_docstring
from mxjax._core.operator import numpy_names
from mxjax._core.operator.registry import OPERATORS, Operator, find
from mxjax.base import BadTypeError, _Null

_PREFIXED = ("contrib", "linalg", "image", "sparse")
_OTHER_KEYWORDS = inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Makes the operator functions of `nd` or of `sym`."""

    call: Callable[[Operator, str, Sequence[Any], dict[str, Any]], Any]
    """`call(operator, spelling, inputs, keywords)` does the work. `inputs` are those given by position,
    None included. `keywords` are all other arguments by name, less any `_Null`; it may change them."""
    trailing: tuple[str, ...]
    """The parameters that follow the attributes, such as `out` and `name`."""

    def invoke(self, spelling: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call an operator by any of its registered names."""
        return _function(self, spelling)(*args, **kwargs)

    def populate(self, module: dict[str, Any], namespace: str) -> None:
        """Define a namespace's functions, and `__all__`, in the `globals()` of a module of their own.

        The namespaces are op, _internal, contrib, linalg, image, sparse, random, npi, npx and npx__image.
        `tools/generate.py` writes a stub for each module that was filled in this way.
        """
        spellings = namespace_spellings(namespace)
        for name, spelling in spellings.items():
            function = module[name] = _function.__wrapped__(self, spelling)
            function.__name__ = function.__qualname__ = name
            function.__module__ = module["__name__"]
        module["__all__"] = sorted(spellings)
        module["_OPERATOR_NAMESPACE"] = namespace


def namespace_spellings(namespace: str) -> dict[str, str]:
    """Each function name of a namespace, with the registered name that it stands for."""
    if namespace == "op":
        return {name: name for name in OPERATORS if not name.startswith("_")}
    if namespace == "_internal":
        elsewhere = (*(f"_{prefix}_" for prefix in _PREFIXED), *numpy_names.PREFIXES)
        return {name: name for name in OPERATORS if name.startswith("_") and not name.startswith(elsewhere)}
    if namespace == "npx":
        return {n.removeprefix("_npx_"): n for n in OPERATORS if re.match("_npx_[^_]", n)}
    prefix, suffix = f"_{namespace}_", "_like" if namespace == "random" else ""
    return {n.removeprefix(prefix): n for n in OPERATORS if n.startswith(prefix) and n.endswith(suffix)}


def attribute_names(operator: Operator) -> list[str]:
    """The attributes in the order in which MXNet takes them by position."""
    names = list(operator.attributes)
    if operator.context:
        names.insert(
            next((i for i, name in enumerate(names) if name in ("dtype", "axis")), len(names)), "ctx"
        )
    return names


def _signature(operator: Operator, trailing: tuple[str, ...]) -> inspect.Signature:
    if operator.variadic:
        return _variadic_signature(
            next(p.name for p in operator.parameters.values() if p.kind == p.VAR_POSITIONAL)
        )
    return _fixed_signature(operator.declared_inputs, tuple(attribute_names(operator)), trailing)


@functools.cache
def _variadic_signature(name: str) -> inspect.Signature:
    return inspect.Signature([inspect.Parameter(name, inspect.Parameter.VAR_POSITIONAL), _OTHER_KEYWORDS])


@functools.cache  # many operators share one
def _fixed_signature(
    inputs: tuple[str, ...], attributes: tuple[str, ...], trailing: tuple[str, ...]
) -> inspect.Signature:
    defaults = dict.fromkeys(inputs) | dict.fromkeys(attributes, _Null) | dict.fromkeys(trailing)
    return inspect.Signature([*(_parameter(*item) for item in defaults.items()), _OTHER_KEYWORDS])


@functools.cache
def _parameter(name: str, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)


@functools.cache
def _function(front_end: FrontEnd, spelling: str) -> Callable[..., Any]:
    operator, call = find(spelling), front_end.call
    signature = _signature(operator, front_end.trailing)
    inputs, variadic = len(operator.declared_inputs), operator.variadic
    after_inputs = list(signature.parameters)[inputs:-1]

    def function(*args: Any, **kwargs: Any) -> Any:
        if len(args) > inputs and not variadic:
            if len(args) > inputs + len(after_inputs):
                raise BadTypeError(f"{spelling}: too many arguments ({len(args)}) for {signature}")
            for name, value in zip(after_inputs, args[inputs:]):
                if name in kwargs:
                    raise BadTypeError(f"{spelling}: {name} was given both by position and by name")
                kwargs[name] = value
            args = args[:inputs]
        if kwargs:
            kwargs = {name: value for name, value in kwargs.items() if value is not _Null}
        return call(operator, spelling, args, kwargs)

    function.__doc__ = operator_docstring(operator, front_end.trailing)
    function.__dict__["__signature__"] = signature
    return function

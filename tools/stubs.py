"""The `.pyi` stubs of the generated modules of `nd`, `sym`, `np` and `npx`."""

import importlib
import inspect
import pkgutil
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from mxjax._core.frontend.functions import attribute_names, namespace_spellings
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.registry import OPERATORS, Operator

# For each package: its class, and what else an input may be.
FRONT_ENDS = {"mxjax.ndarray": ("NDArray", " | _jax.Array"), "mxjax.symbol": ("Symbol", "")}
# For each package of NumPy mode: the module that has its class, and the class.
NUMPY_FRONT_ENDS = {
    "mxjax.ndarray": ("mxjax.ndarray.numpy.multiarray", "ndarray"),
    "mxjax.symbol": ("mxjax.symbol.numpy._symbol", "_Symbol"),
}

HEADER = """\
# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Seq
from typing import Any as _Any

import jax as _jax

from {package} import {cls} as _Array

_In = _Array{others} | None
_Number = float | _jax.Array
_Ints = int | _Seq[int] | None

__all__ = {names}
"""


def type_text(annotation: Any) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation == Scalar:
        return "_Number"
    if origin in (typing.Union, types.UnionType):
        text = type_text(next(part for part in parts if part is not type(None)))
        return text if text in ("_Any", "_Ints") else f"{text} | None"
    if origin is tuple:
        return "_Ints" if parts[0] is int else "_Any"
    if origin is Literal:
        return "str"
    return annotation.__name__ if annotation in (bool, int, float, str) else "_Any"


def parameter_texts(operator: Operator, function: Any) -> Iterator[str]:
    def optional(name: str) -> str:
        if name in operator.declared_inputs:
            return f"{name}: _In = ..."
        is_attribute = name in operator.attributes
        return f"{name}: {type_text(operator.parameters[name].annotation) if is_attribute else '_Any'} = ..."

    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_POSITIONAL:
            yield f"*{name}: _In"
            yield from map(optional, attribute_names(operator))
        else:
            yield f"**{name}: _Any" if parameter.kind == parameter.VAR_KEYWORD else optional(name)


def is_internal(module: ModuleType) -> bool:
    """Whether its functions are private, or repeat another module's. Its stub has only summaries."""
    twin = Path(inspect.getfile(module)).with_stem(module._OPERATOR_NAMESPACE)
    is_copy = ".gen_" in module.__name__ and ".populate(" in twin.read_text(encoding="utf-8")
    return is_copy or module.__name__.endswith("_internal")


def stub_text(module: ModuleType, package: str) -> str:
    cls, others = FRONT_ENDS[package]
    is_numpy = module.__name__.startswith(f"{package}.numpy")
    home, cls = NUMPY_FRONT_ENDS[package] if is_numpy else (package, cls)
    lines = [HEADER.format(package=home, cls=cls, others=others, names=module.__all__)]
    first_names: dict[Operator, str] = {}
    for name, spelling in sorted(namespace_spellings(module._OPERATOR_NAMESPACE).items()):
        operator, function = OPERATORS[spelling], getattr(module, name)
        if first_names.setdefault(operator, name) != name:
            lines.append(f"{name} = {first_names[operator]}")
            continue
        is_single = cls == "Symbol" or (not callable(operator.outputs) and len(operator.outputs) == 1)
        parameters = ", ".join(parameter_texts(operator, function))
        doc = function.__doc__.partition("\n")[0] if is_internal(module) else function.__doc__
        lines.append(f"def {name}({parameters}) -> {'_Array' if is_single else '_Any'}: {doc!r}")
    return "\n".join(lines) + "\n"


def bound_stub_text(module: ModuleType) -> str:
    """For a module that `NumpyFrontEnd.bind` has filled."""
    lines = [
        *HEADER.splitlines()[:3],
        "from typing import Any as _Any",
        "",
        f"__all__ = {module.__all__}",
        "",
    ]
    for name in module.__all__:
        function = getattr(module, name)
        signature = inspect.signature(function)
        parameters = [
            p.replace(annotation=_Text("_Any"), default=p.empty if p.default is p.empty else _Text("..."))
            for p in signature.parameters.values()
        ]
        lines.append(f"def {name}{inspect.Signature(parameters)} -> _Any: {inspect.getdoc(function)!r}")
    return "\n".join(lines) + "\n"


class _Text(str):
    """Stands in a signature without quotes."""

    __repr__ = str.__str__


def stubs() -> dict[Path, str]:
    """The text that each stub should have, by its path."""
    found = {}
    for package in FRONT_ENDS:
        for info in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
            module = importlib.import_module(info.name)
            path = Path(inspect.getfile(module)).with_suffix(".pyi")
            if "_OPERATOR_NAMESPACE" in vars(module):
                found[path] = stub_text(module, package)
            elif "_FAMILIES_BOUND" in vars(module):
                found[path] = bound_stub_text(module)
    return found

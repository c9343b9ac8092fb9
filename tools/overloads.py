"""The stub of `mxjax.ops`, whose overloads give each call its exact type.

A result's type depends on the inputs' storage types and on *switches*: the boolean and `Literal` attributes
that the operator's facts and sparse forms read. Calls with one type of result are merged into overloads.
"""

import inspect
import itertools
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import mxjax.ops
from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import REQUIRED, DType, Key, Scalar
from mxjax._core.operator.registry import Operator
from mxjax._core.operator.sparse_forms import FORMS, OPS_FORMS, requested

HEADER = """\
# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
# mypy: disable-error-code="overload-overlap"
from collections.abc import Hashable as _Hashable, Sequence as _Seq
from typing import Any as _Any, Literal as _Literal, Protocol as _Protocol, TypeAlias as _TypeAlias, TypeVar as _TypeVar, overload as _overload

import numpy as _np
from jax import Array as _Array
from jax.typing import DTypeLike as _DType

from . import sparse as sparse
{imports}

class _Shaped(_Protocol):
    @property
    def shape(self) -> _Any: ...

class _SciPy(_Protocol):
    def tocsr(self) -> _Any: ...

_Int: _TypeAlias = int | _np.integer[_Any]
_Float: _TypeAlias = float | _np.number[_Any]
_Number: _TypeAlias = _Float | _Array
_Dense: _TypeAlias = _Number | complex | _np.bool_ | _np.ndarray[_Any, _Any] | _Seq[_Dense]
_Input: _TypeAlias = _Dense | _Shaped | _SciPy | _Seq[_Input]
_Sparse = _TypeVar("_Sparse", bound=Sparse)

__all__ = {names}
"""  # noqa: E501

INPUTS = {"d": "_Dense", "c": "CSR", "r": "RowSparse"}
RESULTS = {"d": "_Array", "c": "CSR", "r": "RowSparse"}
_PLAIN = {
    Scalar: "_Number",
    DType: "_DType",
    Key: "_Array",
    int: "_Int",
    float: "_Float",
    bool: "bool",
    str: "str",
}

Overload = dict[str, tuple[Any, ...]]
"""For each input that may be sparse the letters of its storage types, and for each switch its values."""


class UndecidedError(Exception):
    """The answer depends on a number or a shape, which a type does not hold."""


def choices(operator: Operator, name: str) -> tuple[Any, ...]:
    """The values of a switch, and none for another attribute."""
    annotation = operator.parameters[name].annotation
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    parts = typing.get_args(annotation) if is_union else (annotation,)
    if parts[0] is not bool and typing.get_origin(parts[0]) is not Literal:
        return ()
    return (*(typing.get_args(parts[0]) or (False, True)), *[None] * is_union)


class Switches(Mapping[str, Any]):
    """Settings that hold only switches, and note which are read. Those not chosen have their first value."""

    def __init__(self, operator: Operator, chosen: Mapping[str, Any]) -> None:
        self.operator, self.chosen, self.read = operator, chosen, set[str]()

    def __getitem__(self, name: str) -> Any:
        if not (values := choices(self.operator, name)):
            raise UndecidedError
        self.read.add(name)
        return self.chosen.get(name, values[0])

    def __contains__(self, name: object) -> bool:
        return name in self.operator.parameters

    def __iter__(self) -> Iterator[str]:
        return iter(self.operator.attributes)

    def __len__(self) -> int:
        return len(self.operator.attributes)


class _AnyArray:
    def __getattr__(self, name: str) -> Any:
        raise UndecidedError


def _forms(operator: Operator) -> list[Any]:
    return [*OPS_FORMS.get(operator.name, ()), *FORMS.get(operator.name, ())]


def _storages(operator: Operator, letters: str, settings: Mapping[str, Any], count: int) -> set[str]:
    """What the results' storage types may be, a letter for each. A fallback, which warns, is not counted."""
    found = set()
    for form in _forms(operator):
        if not form.inputs.fullmatch(letters):
            continue
        try:
            holds = not form.when or bool(form.when(settings, [_AnyArray()] * len(letters)))
        except UndecidedError:
            holds = None
        if holds is not False and form.in_place:
            found.add("".join(letters[i] for i in (0, *operator.state_positions(settings))))
        elif holds is not False:
            found.add((requested(settings) or form.result)[0] * count)
        if holds:
            break
    return found or {"d" * count}


def _result_count(operator: Operator, annotation: Any, settings: Mapping[str, Any]) -> int:
    if annotation in (Array, Any):
        return 1
    if typing.get_origin(annotation) is tuple and ... not in typing.get_args(annotation):
        return len(typing.get_args(annotation))
    if operator.state_in_backward:
        returns_state = settings["training"] and not settings.get("use_global_stats")
    else:
        returns_state = typing.get_origin(annotation) is tuple
    return len(operator.output_names(settings)) + len(
        operator.state_positions(settings) if returns_state else ()
    )


def result_type(operator: Operator, letters: str, settings: Mapping[str, Any]) -> str:
    """The type that a call returns, from the first letters of its inputs' storage types."""
    annotation = inspect.signature(operator.function, eval_str=True).return_annotation
    is_tuple = typing.get_origin(annotation) is tuple
    if operator.storage:
        return "tuple[_Any, ...]" if is_tuple else "_Any"
    try:
        count = _result_count(operator, annotation, settings)
    except UndecidedError:
        return "tuple[_Array, ...]" if is_tuple else "_Any"
    storages = _storages(operator, letters, settings, count)
    parts = [RESULTS[kinds[0]] if len(set(kinds)) == 1 else "_Any" for kinds in zip(*storages)]
    return f"tuple[{', '.join(parts)}]" if is_tuple or count > 1 else parts[0]


def _inputs(operator: Operator) -> list[str]:
    return [
        name
        for name, x in operator.parameters.items()
        if x.kind in (x.POSITIONAL_OR_KEYWORD, x.VAR_POSITIONAL)
    ]


def _table(operator: Operator) -> list[tuple[Overload, str]]:
    """The result of every combination of storage types and switches."""
    axes: Overload = dict.fromkeys(_inputs(operator) if _forms(operator) else (), tuple(INPUTS))
    inputs = list(axes)
    while True:
        rows, read = [], set[str]()
        for values in itertools.product(*axes.values()):
            chosen = dict(zip(axes, values))
            settings, letters = Switches(operator, chosen), "".join(chosen[name] for name in inputs)
            result = result_type(operator, letters * (1 + operator.variadic), settings)
            rows.append(({name: (value,) for name, value in chosen.items()}, result))
            read |= settings.read
        if read <= set(axes):
            return rows
        axes |= {name: choices(operator, name) for name in sorted(read)}


def _merged(rows: Sequence[tuple[Overload, str]]) -> Sequence[tuple[Overload, str]]:
    """Along one axis after another, join the rows that differ in nothing else."""
    for axis in reversed(rows[0][0]):
        groups: dict[Any, tuple[Overload, str]] = {}
        for row, result in rows:
            key = (result, *(values for name, values in row.items() if name != axis))
            before = groups[key][0][axis] if key in groups else ()
            groups[key] = {**row, axis: before + row[axis]}, result
        rows = list(groups.values())
    return rows


def _literals(values: Sequence[Any]) -> str:
    rest = [value for value in values if value is not None]
    parts = ["bool"] if set(rest) == {False, True} else [f"_Literal{rest}"] * bool(rest)
    return " | ".join(parts + ["None"] * (None in values))


def _attribute_type(annotation: Any) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in _PLAIN:
        return _PLAIN[annotation]
    if origin in (typing.Union, types.UnionType):
        return f"{_attribute_type(parts[0])} | None"
    if origin is Literal:
        return _literals(parts)
    if origin is tuple and (item := _attribute_type(parts[0])) != "_Any":
        return f"{item.removesuffix(' | None')} | _Seq[{item}] | _np.ndarray[_Any, _Any]"
    return "_Any"


def _signature(name: str, operator: Operator, overload: Mapping[str, Any], result: str) -> str:
    """`overload` may also hold an input's type as text."""
    inputs, texts = _inputs(operator), []
    for own, parameter in operator.parameters.items():
        values, is_optional = overload.get(own), parameter.default is not REQUIRED
        if parameter.kind == parameter.KEYWORD_ONLY and not any(x.startswith("*") for x in texts):
            texts.append("*")
        if parameter.kind == parameter.VAR_KEYWORD:
            texts.append(f"**{own}: _Any")
            continue
        if own in inputs:
            kind = values if isinstance(values, str) else " | ".join(map(INPUTS.__getitem__, values or ()))
            if parameter.kind == parameter.VAR_POSITIONAL:
                texts.append(f"*{own}: {kind} | _Seq[{kind}]" if kind else f"*{own}: _Input")
                continue
            is_optional = is_optional and (not values or "d" in values)
            kind = (kind or "_Input") + " | None" * is_optional
        elif values:
            kind, is_optional = _literals(values), parameter.default in values
        else:
            kind = "_Hashable" if own == "axis_name" else _attribute_type(parameter.annotation)
            if own in operator.optional_attributes:
                kind, is_optional = f"{kind.removesuffix(' | None')} | None", True
        texts.append(f"{own}: {kind}{' = ...' * is_optional}")
    return f"def {name}({', '.join(texts)}) -> {result}: {inspect.getdoc(operator.function)!r}"


def _definition(name: str, operator: Operator) -> list[str]:
    rows = _table(operator)
    results = list(dict.fromkeys(result for _, result in rows))
    if len(results) == 1:
        return [_signature(name, operator, {}, results[0])]
    overloads: Sequence[tuple[Mapping[str, Any], str]] = _merged(rows)
    if [(*row.values(), result) for row, result in overloads] == [((x,), RESULTS[x]) for x in RESULTS]:
        (data,) = overloads[0][0]
        overloads = [overloads[0], ({data: "_Sparse"}, "_Sparse")]
    # The last is for a switch that is not a literal, and for SciPy's and JAX's sparse arrays.
    last = "_Any" if _forms(operator) or "_Any" in results else " | ".join(results)
    return [f"@_overload\n{_signature(name, operator, *pair)}" for pair in (*overloads, ({}, last))]


def ops_stub() -> str:
    imports, lines, first_names = [], [], dict[Operator, str]()
    for name in sorted(mxjax.ops.__all__):
        value = getattr(mxjax.ops, name)
        if inspect.isclass(value) or getattr(value, "__wrapped__", None) is not value.operator.function:
            home = "sparse" if inspect.isclass(value) else value.__module__.removeprefix("mxjax.ops.")
            imports.append(f"from .{home} import {name} as {name}")
        elif first_names.setdefault(value.operator, name) != name:
            lines.append(f"{name} = {first_names[value.operator]}")
        else:
            lines += _definition(name, value.operator)
    return (
        HEADER.format(imports="\n".join(imports), names=sorted(mxjax.ops.__all__)) + "\n".join(lines) + "\n"
    )

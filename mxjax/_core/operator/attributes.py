"""Operator attributes: their types, and the conversion from and to MXNet's strings.

An operator's annotations choose the parser. Each parser takes MXNet's text (`"(3, 3)"`) or a
Python value (`[3, 3]`), and returns one hashable form.
"""

import functools
import inspect
import operator
import re
import types
import typing
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array
from mxjax._core.errors import MXNetError
from mxjax._core.sizes import is_free

Scalar = Annotated[float | Array, "scalar"]
"""A number that is traced, so that a new value does not compile again. Never branch on one."""
DType = Annotated[Any, "dtype"]
"""A dtype or its name. The operator receives the name."""
Key = Annotated[Array, "key"]
"""A JAX random key."""
AxisName = Hashable
"""The name of an axis of `jax.shard_map`, `jax.pmap` or `jax.vmap`, a tuple of such names, or None."""
Settings = Mapping[str, Any]
"""Parsed attributes by name, defaults included."""

DTYPE_NAMES = ("float32", "float64", "float16", "bfloat16", "uint8", "int8", "int32", "int64", "bool")
REQUIRED = inspect.Parameter.empty

_INTEGER = re.compile(r"[+-]?\d+L?")
_OUTER_COMMA = re.compile(r",(?![^(\[]{0,200}[)\]])")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Attribute:
    """One keyword-only parameter of an operator."""

    name: str
    default: Any
    expects: str
    traced: bool
    convert: Callable[[Any], Any]

    @classmethod
    def from_annotation(cls, name: str, annotation: Any, default: Any) -> "Attribute":
        convert, expects = _parser(annotation)
        return cls(name, default, expects, mentions(annotation, Scalar), convert)

    def parse(self, value: Any) -> Any:
        try:
            return self.convert(value)
        except (TypeError, ValueError, KeyError, OverflowError):
            raise MXNetError(f"attribute {self.name} must be {self.expects}, not {value!r:.80}") from None


@functools.cache
def mentions(annotation: Any, marker: Any) -> bool:
    """Whether `annotation` is `marker`, or a tuple or union of it."""
    return annotation == marker or any(mentions(part, marker) for part in typing.get_args(annotation))


def is_hidden(name: str) -> bool:
    """Whether `name` is a user's note on a node (`__lr_mult__`), which no operator reads."""
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def to_text(value: Any) -> str:
    """Spell an attribute as MXNet reads it."""
    if isinstance(value, np.generic | np.ndarray) and not isinstance(value, np.floating):
        value = value.tolist()
    if isinstance(value, tuple | list):
        items = ", ".join(map(to_text, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, np.dtype | type):
        return np.dtype(value).name
    return str(value)


def _boolean(value: Any) -> bool:
    return _BOOLEANS[str(value).strip().lower()]


def _integer(value: Any) -> Any:
    if not isinstance(value, str):
        # Inference writes a free length into a creation node's shape when a graph is exported.
        return value if jax.export.is_symbolic_dim(value) else operator.index(value)
    if not _INTEGER.fullmatch(value.strip()):
        raise ValueError(value)
    return int(value.strip().removesuffix("L"))


def _real(value: Any) -> Any:
    if type(value) is float or (type(value) is not int and is_free(value)):
        return value
    if isinstance(value, str) and not value.strip().lower().endswith("inf"):
        value = value.strip().removesuffix("f")
    return float(value)


def _scalar(value: Any) -> Any:
    if isinstance(value, Array):
        return value.reshape(())
    number = _real(value)
    if type(number) is not float:
        return jnp.asarray(number)  # a symbolic size
    # A traced float becomes float32, which would round a number that int32 data can hold.
    rounds = 2**24 < abs(number) < 2**31 and number.is_integer() and float(np.float32(number)) != number
    return int(number) if rounds else number


def _dtype(value: Any) -> str:
    name = value if isinstance(value, str) else np.dtype(value).name
    if value is None or name not in DTYPE_NAMES:
        raise ValueError(value)
    return name


def _is_none(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip() == "None")


def _items(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return list(value) if isinstance(value, tuple | list | range) or np.ndim(value) else [value]
    text = value.strip()
    if text[:1] + text[-1:] not in ("()", "[]"):
        return [text]
    inner = text[1:-1].strip().removesuffix(",")
    return _OUTER_COMMA.split(inner) if inner else []


@functools.cache
def _parser(annotation: Any) -> tuple[Callable[[Any], Any], str]:
    """The converter for an annotation, and the words for what it accepts."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation == Scalar:
        return _scalar, "a number"
    if annotation == DType:
        return _dtype, f"one of {', '.join(DTYPE_NAMES)}"
    if origin in (typing.Union, types.UnionType):
        (kind,) = (part for part in parts if part is not type(None))
        convert, expects = _parser(kind)
        return (lambda value: None if _is_none(value) else convert(value)), f"{expects}, or None"
    if origin is Literal:
        choices = {choice: choice for choice in parts}
        return (lambda value: choices[to_text(value)]), f"one of {', '.join(parts)}"
    if origin is tuple:
        item, expects = _parser(parts[0])
        # MXNet reads None as a shape that was not given.
        return (lambda value: () if _is_none(value) else tuple(map(item, _items(value)))), (
            f"a tuple, each item {expects}"
        )
    if origin is Callable or (isinstance(annotation, type) and "__call__" in vars(annotation)):
        return (lambda value: value), "a function"
    return _SIMPLE[annotation]


_SIMPLE: dict[Any, tuple[Callable[[Any], Any], str]] = {
    bool: (_boolean, "True or False"),
    int: (_integer, "an integer"),
    float: (_real, "a number"),
    str: (str, "text"),
}

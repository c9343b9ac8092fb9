"""The two tables of rules: for JAX's primitives, and for the operators that have nodes of their own in ONNX.

A rule is `rule(g, *tensors, **parameters)`, and gives a tensor or a list of them. It gets only the parameters
or attributes that it names. `result` is the shape and the dtype of its first result.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from mxjax.export.onnx.builder import Builder, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


class Rule:
    def __init__(self, function: Callable[..., Any]) -> None:
        parameters = inspect.signature(function).parameters.values()
        self.function, self.keywords = function, [x.name for x in parameters if x.kind == x.KEYWORD_ONLY]

    def __call__(self, g: Builder, tensors: Sequence[Tensor], given: Mapping[str, Any]) -> Any:
        made = self.function(g, *tensors, **{name: given[name] for name in self.keywords if name in given})
        return [made] if isinstance(made, Tensor) else made


PRIMITIVES: dict[str, Rule] = {}
LAYERS: dict[str, Rule] = {}
STANDALONE: set[str] = set()


def primitive(*names: str) -> Callable[[Function], Function]:
    return _registration(PRIMITIVES, names)


def layer(*names: str, standalone: bool = False) -> Callable[[Function], Function]:
    """A rule for operators on floats. If it gives None, the operator is traced like any other.

    A `standalone` rule takes any dtype, gets no `result`, and states its outputs' shapes itself.
    """
    STANDALONE.update(names if standalone else ())
    return _registration(LAYERS, names)


def _registration(table: dict[str, Rule], names: Sequence[str]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        table.update(dict.fromkeys(names, Rule(function)))
        return function

    return register

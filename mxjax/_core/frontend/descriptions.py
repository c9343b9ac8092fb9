"""What `mx.operator` tells of the built-in operators."""

import typing
from typing import Literal, NamedTuple

from mxjax._core.operator.attributes import REQUIRED
from mxjax._core.operator.registry import OPERATORS, find


class OperatorArguments(NamedTuple):
    """The number of an operator's inputs and attributes, their names, and words for their types."""

    narg: int
    names: list[str]
    types: list[str]


def get_all_registered_operators() -> list[str]:
    """The names and aliases of the built-in operators."""
    return sorted(OPERATORS)


def get_operator_arguments(op_name: str) -> OperatorArguments:
    """The inputs and attributes of a built-in operator."""
    operator = find(op_name)
    types = dict.fromkeys(operator.declared_inputs, "NDArray-or-Symbol")
    for name, parameter in operator.parameters.items():
        if parameter.kind == parameter.VAR_POSITIONAL:
            types[name] = "NDArray-or-Symbol[]"
        elif attribute := operator.attributes.get(name):
            choices = (
                typing.get_args(parameter.annotation)
                if typing.get_origin(parameter.annotation) is Literal
                else ()
            )
            kind = f"{{{', '.join(map(repr, sorted(choices)))}}}" if choices else attribute.expects
            need = "required" if attribute.default is REQUIRED else f"optional, default={attribute.default!r}"
            types[name] = f"{kind}, {need}"
    return OperatorArguments(len(types), list(types), list(types.values()))

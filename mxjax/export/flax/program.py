"""The program that is about to be written: steps, the members that they call, and classes made of both."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mxjax.export.flax.formatting import literal
from mxjax.export.flax.names import Words

Role = Literal[
    "",
    "layer",
    "depthwise",
    "norm",
    "follower",
    "trailer",
    "add",
    "concat",
    "mean",
    "start",
    "block",
    "loop",
    "choice",
]
"""What a step is to a reader, which decides where a block may begin and end.

A `follower` (such as an activation) belongs with the step before it. So does a `trailer` (dropout,
LayerNorm), but a block may end without it. A `start` is a first recurrent state.
"""


@dataclass(eq=False)
class Value:
    """An array in the written program."""

    name: Words


@dataclass(frozen=True, eq=False)
class Constructor:
    """How a member is made."""

    name: str
    positional: int = 0
    defaults: Mapping[str, Any] = field(default_factory=dict)
    takes_rngs: bool = True
    template: str = ""
    """The whole call, with a field for each argument, where that is no plain one."""
    is_block: bool = False
    """It is a class that the module defines for a part of this graph."""


@dataclass(eq=False)
class Member:
    """An attribute of a module: a layer, a parameter, an instance of a block, or a list of those."""

    name: Words
    constructor: Constructor
    arguments: dict[str, Any] = field(default_factory=dict)
    contents: Mapping[str, "np.ndarray | Member"] = field(default_factory=dict)
    """By attribute path. A parameter holds its array under the empty path."""
    items: tuple["Member", ...] = ()
    condition: str = ""
    """The argument of `__init__` that says whether it exists."""

    @property
    def takes_rngs(self) -> bool:
        return self.constructor.takes_rngs or any(item.takes_rngs for item in self.items)

    def weights(self, path: str) -> Iterator[tuple[str, np.ndarray]]:
        for name, part in self.contents.items():
            inner = f"{path}.{name}" if name else path
            yield from part.weights(inner) if isinstance(part, Member) else [(inner, part)]


@dataclass(eq=False)
class Step:
    """One expression. In its template `{0}` is an input, `{m0}` a member, and `{name}` a constant."""

    name: Words
    template: str
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    members: tuple[Member, ...] = ()
    constants: dict[str, Any] = field(default_factory=dict)
    role: Role = ""
    unpacks: bool = False
    """The expression gives a sequence, even of one output."""

    def __post_init__(self) -> None:
        self.kind = (self.template, len(self.outputs), *(member.constructor for member in self.members))
        """Equal for steps that one line of a class can stand for."""

    def settings(self) -> tuple[str, ...]:
        return tuple(map(literal, self.constants.values()))


@dataclass(eq=False)
class Recurrence(Step):
    """A loop of one `call` over the pieces of a sequence. Its template only counts the uses of its inputs."""

    call: Step | None = None
    pieces: tuple[Value, Value] | None = None
    """Their list, and the call's input."""
    reverse: bool = False
    states: list[tuple[Value, Value, Value, Value]] = field(default_factory=list)
    """Each as it is before the loop, in the call's inputs, in its outputs, and after the loop."""
    gathered: list[tuple[Value, Value]] = field(default_factory=list)
    """The call's output, and the list of them all."""


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: str = ""
    positional: bool = False


@dataclass
class Definition:
    """A class or a function."""

    name: str
    inputs: list[Value]
    steps: list[Step]
    outputs: list[Value]
    members: dict[Member, str]
    """Each with its attribute name."""
    parameters: list[Parameter] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    """The expressions that `__init__` keeps for `__call__`, each with its attribute name."""
    is_class: bool = True


def members_of(steps: list[Step]) -> list[Member]:
    return list(dict.fromkeys(member for step in steps for member in step.members))

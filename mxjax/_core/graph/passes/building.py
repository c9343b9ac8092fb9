"""How passes make new nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator, operator_of
from mxjax._core.operator.rules import like_first


def call(function: Callable[..., Any], name: str, *inputs: Entry, **attrs: Any) -> Entry:
    """A new node of a function of `mxjax.ops`."""
    return Entry(Node(name, operator_of(function), inputs, attrs))


@dataclass(frozen=True)
class Bound:
    """A function with static keywords. Unlike `functools.partial`, it compares by value."""

    function: Callable[..., Any]
    keywords: tuple[tuple[str, Any], ...]

    def __call__(self, *arrays: Any) -> Any:
        return self.function(*arrays, **dict(self.keywords))


class _Step(Operator):
    """Steps exist only in tuned graphs, which were checked before, and are never saved."""

    def call(self, inputs: Sequence[Any], settings: Settings, **mode: Any) -> tuple[Any, ...]:
        return (self.function(*inputs, **settings),)


def _run_step(*inputs: Any, function: Callable[..., Any]) -> Any:
    return function(*inputs)


STEP = _Step("step", _run_step, dtypes=like_first)


def step(function: Callable[..., Any], name: str, *inputs: Entry, **keywords: Any) -> Entry:
    """A node that calls a plain JAX function, whose result is an array or a pytree of them."""
    return Entry(Node(name, STEP, inputs, {"function": Bound(function, tuple(keywords.items()))}))


def pick(results: Entry, position: int) -> Entry:
    """One array of a step that returns several."""
    return step(_item, results.node.name, results, position=position)


def _item(results: Sequence[Any], *, position: int) -> Any:
    return results[position]


def is_step(entry: Entry, function: Callable[..., Any]) -> bool:
    return entry.node.operator is STEP and entry.node.attrs["function"].function is function


def is_pure(node: Node) -> bool:
    """Whether an operator node's outputs follow from its inputs alone, when predicting."""
    operator = node.operator
    return bool(operator and not (operator.takes_key or node.state_positions or node.subgraphs))

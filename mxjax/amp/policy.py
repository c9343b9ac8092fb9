"""The cast policy: from an operator's call to the dtype that each input should have."""

import functools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

import jax.numpy as jnp

import mxjax.ops  # noqa: F401 (fills the registry)
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator, find
from mxjax._core.operator.rules import Slots
from mxjax.amp import table
from mxjax.base import check_type
from mxjax.ops.casts import AMP_DTYPES

__all__ = ["Policy"]

Kind = Literal["low", "float32", "widest", "unchanged"]
NARROW = ("float16", "bfloat16")

DEFAULT_KINDS: dict[str, Kind] = {
    **dict.fromkeys(table.LOW, "low"),
    **dict.fromkeys(table.FLOAT32, "float32"),
    **dict.fromkeys(table.WIDEST, "widest"),
    **dict.fromkeys(table.UNCHANGED, "unchanged"),
}


class Policy:
    """Which precision each operator runs in. The arguments move operators, by name, from their defaults.

    - `low`: the inputs are cast to float16 or bfloat16.
    - `float32`: narrow inputs are widened.
    - `widest`: inputs that must share a dtype get the widest among them.
    - `conditional`: triples such as `("Activation", "act_type", ["tanh"])`, for float32 in those cases.
    """

    def __init__(
        self,
        *,
        low: Iterable[str] = (),
        float32: Iterable[str] = (),
        widest: Iterable[str] = (),
        conditional: Iterable[tuple[str, str, Iterable[Any]]] = (),
    ) -> None:
        moved: dict[str, Kind] = {}
        given: dict[Kind, Iterable[str]] = {"low": low, "float32": float32, "widest": widest}
        for kind, names in given.items():
            for name in (find(spelling).name for spelling in as_list(names)):
                require(
                    moved.setdefault(name, kind) == kind, f"{name} cannot be both {moved[name]} and {kind}"
                )
                fixed = DEFAULT_KINDS.get(name) == "unchanged"
                require(not fixed, f"{name} takes its dtypes from its caller, so a policy cannot change them")
        cases = [*(case for case in table.CONDITIONAL if case[0] not in moved), *conditional]
        self._kinds = DEFAULT_KINDS | moved
        self._conditions = frozenset(condition for case in cases for condition in _conditions(case))
        self._identity = frozenset(moved.items()), self._conditions

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def kind(self, operator: str) -> Kind:
        """How an operator runs, conditions aside. One that another package has registered is float32."""
        return self._kinds.get(find(operator).name, "float32")


def as_list(names: Iterable[Any]) -> list[Any]:
    return [names] if isinstance(names, str) else list(names)


def _conditions(case: Any) -> list[tuple[str, str, Any]]:
    require(
        isinstance(case, tuple | list) and len(case) == 3,
        f"a condition is (operator, attribute, values), not {case!r}",
    )
    operator, name = find(case[0]), case[1]
    require(
        name in operator.attributes,
        f"{operator.name} has no attribute {name!r} (its attributes: {listed(operator.attributes, 20)})",
    )
    return [(operator.name, name, operator.attributes[name].parse(value)) for value in as_list(case[2])]


def policy_or_default(policy: Policy | None) -> Policy:
    check_type(not policy or isinstance(policy, Policy), "policy must be an amp.Policy", policy)
    return policy or Policy()


def narrow_dtype(dtype: Any) -> str:
    """The name of the dtype that a user asks mixed precision for."""
    try:
        name = jnp.dtype(dtype).name
    except TypeError:
        name = repr(dtype)
    require(name in NARROW, f"mixed precision is float16 or bfloat16, not {name}")
    return name


def exact_positions(operator: Operator, settings: Settings, names: Sequence[str]) -> list[int]:
    """The inputs that hold indices, lengths, classes or coordinates."""
    if operator.name == "Cast" and "int" in settings["dtype"]:
        return [0]
    others = table.OTHER_EXACT_INPUTS.get(operator.name, ())
    return [i for i, name in enumerate(names) if name in table.EXACT_INPUTS or name in others]


def decide(
    policy: Policy, dtype: str, operator: Operator, settings: Settings, names: Sequence[str]
) -> tuple[Kind, list[int]]:
    """The kind of one call, and the inputs that share the dtype which it computes in."""
    kind = policy._kinds.get(operator.name, "float32")
    if kind in ("float32", "unchanged"):
        return kind, []
    if any(op == operator.name and settings[name] == value for op, name, value in policy._conditions):
        return "float32", []
    if not all(_fits(settings.get(name), dtype) for name in table.OPERANDS):
        return "float32", []
    protected = {*exact_positions(operator, settings, names), *operator.state_positions(settings)}
    shared = _tied_to_data(operator, settings, names, protected, dtype)
    return (kind, shared) if shared and protected.isdisjoint(shared) else ("float32", [])


def input_dtypes(kind: Kind, shared: Sequence[int], dtypes: Sequence[str], low: str) -> list[str]:
    """The dtypes that inputs should have, for a decision of `decide`."""
    if kind == "unchanged":
        return list(dtypes)
    wanted = ["float32" if dtype in NARROW else dtype for dtype in dtypes]
    given = {dtypes[i] for i in shared}
    if kind == "low" and given.issubset(AMP_DTYPES):
        return [low if i in shared else dtype for i, dtype in enumerate(wanted)]
    return [dtypes[i] if i in shared and len(given) == 1 else dtype for i, dtype in enumerate(wanted)]


def _fits(number: Any, dtype: str) -> bool:
    """Whether an operand such as -1e18 or 1e-12 keeps its size. A traced one cannot be told, and passes."""
    if not isinstance(number, int | float) or not number or not math.isfinite(number):
        return True
    smallest, largest = _range(dtype)
    return smallest <= abs(number) <= largest


@functools.cache
def _range(dtype: str) -> tuple[float, float]:
    return float(jnp.finfo(dtype).tiny), float(jnp.finfo(dtype).max)


def _tied_to_data(
    operator: Operator, settings: Settings, names: Sequence[str], protected: Collection[int], dtype: str
) -> list[int]:
    """Ask the operator's dtype rule which inputs turn narrow along with its data. Empty if none may."""
    data = next((i for i, name in enumerate(names) if i not in protected and name != "condition"), None)
    inputs = Slots(names, [dtype if i == data else None for i in range(len(names))])
    outputs = operator.output_names(settings)
    try:
        operator.dtypes(inputs, Slots(outputs, [None] * len(outputs)), settings)
    except MXNetError:
        return []
    return [i for i, found in enumerate(inputs) if found == dtype]

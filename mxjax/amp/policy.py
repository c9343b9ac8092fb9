"""The cast policy: from an operator's call to the dtype that each input should have."""

import functools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import jax.numpy as jnp

import mxjax.ops  # noqa: F401 (fills the registry)
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import AmpKind, Operator, find
from mxjax._core.operator.rules import Slots
from mxjax.base import check_type
from mxjax.ops.casts import AMP_DTYPES

__all__ = ["Policy"]

NARROW = ("float16", "bfloat16")


class Policy:
    """Which precision each operator runs in. The arguments move operators, by name, from their defaults.

    - `low`: the inputs are cast to float16 or bfloat16.
    - `float32`: float16 and bfloat16 inputs are widened.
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
        moved: dict[str, AmpKind] = {}
        given: dict[AmpKind, Iterable[str]] = {"low": low, "float32": float32, "widest": widest}
        for kind, names in given.items():
            for operator in map(find, as_list(names)):
                name = operator.name
                require(
                    moved.setdefault(name, kind) == kind, f"{name} cannot be both {moved[name]} and {kind}"
                )
                fixed = default_kind(operator) == "unchanged"
                require(not fixed, f"{name} takes its dtypes from its caller, so a policy cannot change them")
        self._moved = moved
        self._conditions = frozenset(condition for case in conditional for condition in _conditions(case))
        self._identity = frozenset(moved.items()), self._conditions

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def kind(self, operator: str) -> AmpKind:
        """How an operator runs, conditions aside."""
        return self._kind(find(operator))

    def _kind(self, operator: Operator) -> AmpKind:
        return self._moved.get(operator.name) or default_kind(operator)

    def _needs_float32(self, operator: Operator, settings: Settings) -> bool:
        """Whether a condition holds. An operator that has been moved loses its own."""
        own = {} if operator.name in self._moved else operator.float32_when
        return any(settings[name] in values for name, values in own.items()) or any(
            op == operator.name and settings[name] == value for op, name, value in self._conditions
        )


def default_kind(operator: Operator) -> AmpKind:
    return operator.amp if operator.declared_inputs or operator.variadic else "unchanged"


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


def half_dtype(dtype: Any) -> str:
    """The name of the dtype that a user asks mixed precision for."""
    try:
        name = jnp.dtype(dtype).name
    except TypeError:
        name = repr(dtype)
    require(name in NARROW, f"mixed precision is float16 or bfloat16, not {name}")
    return name


def exact_positions(operator: Operator, settings: Settings, names: Sequence[str]) -> list[int]:
    """The inputs that hold indices, lengths, classes or coordinates."""
    if operator.casts and "int" in settings["dtype"]:
        return [0]
    return [i for i, name in enumerate(names) if name in (*operator.indices, *operator.exact_inputs)]


def decide(
    policy: Policy, dtype: str, operator: Operator, settings: Settings, names: Sequence[str]
) -> tuple[AmpKind, list[int]]:
    """The kind of one call, and the inputs that share the dtype which it computes in."""
    kind = policy._kind(operator)
    if kind in ("float32", "unchanged"):
        return kind, []
    if policy._needs_float32(operator, settings):
        return "float32", []
    if not all(_fits(settings.get(name), dtype) for name in operator.operands):
        return "float32", []
    protected = {*exact_positions(operator, settings, names), *operator.state_positions(settings)}
    shared = _tied_to_data(operator, settings, names, protected, dtype)
    return (kind, shared) if shared and protected.isdisjoint(shared) else ("float32", [])


def input_dtypes(kind: AmpKind, shared: Sequence[int], dtypes: Sequence[str], low: str) -> list[str]:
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
    """Ask the operator's dtype rule which inputs take `dtype` along with its data. Empty if none may."""
    data = next((i for i, name in enumerate(names) if i not in protected and name != "condition"), None)
    inputs = Slots(names, [dtype if i == data else None for i in range(len(names))])
    outputs = operator.output_names(settings)
    try:
        operator.dtypes(inputs, Slots(outputs, [None] * len(outputs)), settings)
    except MXNetError:
        return []
    return [i for i, found in enumerate(inputs) if found == dtype]

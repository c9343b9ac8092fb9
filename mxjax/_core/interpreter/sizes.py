"""Symbolic sizes with guards.

A trace follows one example. Each comparison of sizes gets the answer that holds for the example, and is
recorded as a guard. The trace is then right for all sizes that give the same answers.
"""

import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax

from mxjax._core import jax_compat

FUNCTIONS = {"floordiv": operator.floordiv, "mod": operator.mod, "inf": math.inf, "nan": math.nan}
"""The names that the text of a size may use, besides its variables."""
_RELATIONS = {"==": operator.eq, ">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

is_symbolic = jax.export.is_symbolic_dim


def has_symbols(value: Any) -> bool:
    return any(map(has_symbols, value)) if isinstance(value, tuple | list) else is_symbolic(value)


def size_text(size: Any) -> str:
    """A size as a Python expression."""
    return str(size).replace("^", "**") if is_symbolic(size) else str(size + 0)


class Sizes(jax_compat.SizeScope):
    """The lengths of all the arguments' axes in a row, with a variable for each distinct varying one.

    Lengths of 0 and 1 stay concrete, as they decide what broadcasts.
    """

    def __init__(self, example: Sequence[int], varying: Collection[int]) -> None:
        super().__init__()
        self._guards: dict[str, None] = {}
        self._values: dict[str, Any] = {}
        self.variables: dict[str, int] = {}
        """The variables' names, and their values in the example."""
        self.lengths: list[Any] = []
        symbols: dict[int, Any] = {}
        for axis, length in enumerate(example):
            name, size = f"n{axis}", length
            if axis in varying and length > 1:
                if length not in symbols:
                    (symbols[length],) = jax.export.symbolic_shape(name, scope=self)
                    self.variables[name] = length
                size = symbols[length]
            self._guards[f"{name} > 1" if name in self.variables else f"{name} == {size}"] = None
            self.lengths.append(size)

    def compare(self, left: Any, relation: str, right: Any) -> bool:
        if left is right:
            return "=" in relation
        first, second = size_text(left), size_text(right)
        holds = bool(_RELATIONS[relation](self._value(first), self._value(second)))
        if first != second:
            self._guards[f"{'' if holds else 'not '}{first} {relation} {second}"] = None
        return holds

    def _value(self, text: str) -> Any:
        if text not in self._values:
            self._values[text] = eval(text, dict(FUNCTIONS), self.variables)
        return self._values[text]

    def matcher(self) -> Callable[..., tuple[int, ...] | None]:
        """A function from all the lengths to the variables' values, or to None if a guard fails."""
        lengths = ", ".join(f"n{axis}" for axis in range(len(self.lengths)))
        values = "".join(f"{name}, " for name in self.variables)
        return eval(
            f"lambda {lengths}: ({values}) if {' and '.join(self._guards)} else None", dict(FUNCTIONS)
        )

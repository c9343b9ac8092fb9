"""A jaxpr as one flat list of equations, with calls inlined and dead code dropped."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.interpreter.rules import DTYPES, KEY, UnsupportedError

_IDENTITIES = frozenset(
    ("copy", "device_put", "name", "optimization_barrier", "random_clone", "stop_gradient")
)


class Value:
    """An argument, a constant, or a result of an equation."""

    __slots__ = ("constant", "shape", "traced_dtype")

    def __init__(self, aval: Any, constant: Any = None) -> None:
        self.shape, self.traced_dtype, self.constant = aval.shape, aval.dtype, constant

    @property
    def dtype(self) -> np.dtype:
        if self.traced_dtype in DTYPES:
            return self.traced_dtype
        if jax_compat.is_default_key(self.traced_dtype):
            return KEY
        raise UnsupportedError(f"the dtype {self.traced_dtype}")

    def array(self) -> np.ndarray:
        """The constant."""
        if self.dtype is self.traced_dtype:
            return np.asarray(self.constant).astype(self.dtype, copy=False)
        return np.array(jax.random.key_data(self.constant)).view(KEY)[..., 0]


class Equation(NamedTuple):
    primitive: str
    parameters: dict[str, Any]
    operands: Sequence[Value]
    results: Sequence[Value]


def flatten(jaxpr: Any) -> tuple[list[Value], list[Equation], list[Value]]:
    """The jaxpr's arguments, the equations that its results need, and the results."""
    variables, constants, _, _ = jax_compat.jaxpr_parts(jaxpr)
    arguments = [Value(variable.aval) for variable in variables[len(constants) :]]
    equations: list[Equation] = []
    results = _inline(jaxpr, arguments, equations)
    needed, kept = set(results), []
    for equation in reversed(equations):
        if not needed.isdisjoint(equation.results):
            needed.update(equation.operands)
            kept.append(equation)
    return arguments, kept[::-1], results


def _inline(jaxpr: Any, arguments: Sequence[Value], into: list[Equation]) -> list[Value]:
    variables, constants, equations, outputs = jax_compat.jaxpr_parts(jaxpr)
    given = [*(Value(variable.aval, x) for variable, x in zip(variables, constants)), *arguments]
    values = dict(zip(variables, given, strict=True))

    def read(atoms: Sequence[Any]) -> list[Value]:
        return [Value(atom.aval, atom.val) if jax_compat.is_literal(atom) else values[atom] for atom in atoms]

    for equation in equations:
        name = equation.primitive.name
        if equation.effects:
            raise UnsupportedError(f"the effects of {name}")
        if called := jax_compat.called_jaxpr(equation):
            results = _inline(called[0], read(called[1]), into)
        elif name in _IDENTITIES or (
            name == "convert_element_type" and equation.invars[0].aval.dtype == equation.outvars[0].aval.dtype
        ):
            results = read(equation.invars)
        else:
            results = [Value(variable.aval) for variable in equation.outvars]
            into.append(
                Equation(name, jax_compat.equation_parameters(equation), read(equation.invars), results)
            )
        values.update(zip(equation.outvars, results, strict=True))
    return read(outputs)

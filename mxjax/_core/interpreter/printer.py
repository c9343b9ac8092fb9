"""Print a jaxpr as a straight-line Python function over NumPy.

    def bind(n0):
        k2 = c1(shape=(n0, 4), ...)      # kernels that depend on symbolic sizes
        def run(v0):
            v3 = k2(v0)
            v5 = c4(v3, c6, out=v3)      # constants and all other kernels are globals
            return [v5]
        return run

The text holds only names that are made here, parameters' names from the rules, and sizes.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxjax._core import jax_compat
from mxjax._core.interpreter import primitives  # noqa: F401 (it fills RULES)
from mxjax._core.interpreter.equations import Equation, Value, flatten
from mxjax._core.interpreter.rules import HALVES, RULES, Kernel, Rule, UnsupportedError, supported, widened
from mxjax._core.interpreter.sizes import FUNCTIONS, has_symbols, is_symbolic, size_text

SMALL = 4096
"""Up to so many elements, an array is cheap to fold into a constant, to fill, and to keep until the end."""

_HINTS = frozenset(
    (
        *("accuracy", "algorithm", "indices_are_sorted", "is_stable", "memory_space", "precision"),
        "enable_eigvec_derivs",
        *("out_sharding", "sharding", "unique_indices", "unroll", "use_magma", "vmap_method", "weak_type"),
        *("index_dtype", "new_dtype", "out_dtype", "preferred_element_type", "result_avals"),  # as traced
        *("update_consts", "update_jaxpr"),  # a scatter's name tells, but see `_parameters`
    )
)
"""Parameters that a rule may leave out."""
_REARRANGING = frozenset(("broadcast_in_dim", "reshape", "rev", "slice", "squeeze", "transpose"))

Shape = tuple[Any, ...]


class _Variable(NamedTuple):
    name: str
    shape: Shape
    """As it is stored. While a broadcast is put off, that is () or has 1 for some of the axes."""
    owners: frozenset[str]
    """The temporaries whose memory it may use, and "" for memory that outlives the call."""


class _Statement(NamedTuple):
    targets: str
    kernel: str
    operands: Sequence[_Variable]
    results: Sequence[_Variable]
    reusable: Sequence[_Variable]
    """The operands that could receive the result."""


_SHARED = frozenset([""])


def print_jaxpr(jaxpr: Any, sizes: Sequence[str], *, inner: bool = False) -> Callable[..., Kernel]:
    """A function from the values of the variables `sizes` to the function that computes the jaxpr.

    Its results are arrays that share memory with nothing but the arguments, unless it is `inner`.
    """
    arguments, equations, results = flatten(jaxpr)
    printer = _Printer(sizes)
    names = [printer.argument(value) for value in arguments]
    with np.errstate(all="ignore"):
        for equation in equations:
            printer.add(equation)
        outputs = list(map(printer.whole, results)) if inner else printer.outputs(results)
    return printer.finish(names, outputs)


def _is_small(shape: Shape) -> bool:
    return not has_symbols(shape) and math.prod(shape) <= SMALL


def _common_shape(shapes: Sequence[Shape]) -> Shape:
    shapes = [shape for shape in shapes if shape] or [()]
    if shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    return tuple(next((n for n in sizes if n != 1), 1) for sizes in zip(*shapes))


def _filler(*, shape: Shape, copies: bool) -> Kernel:
    def fill(x: Any) -> np.ndarray:
        result = np.empty(shape, x.dtype)
        result[...] = x
        return result

    return fill if copies or math.prod(shape) <= SMALL else functools.partial(np.broadcast_to, shape=shape)


class _Printer:
    def __init__(self, sizes: Sequence[str]) -> None:
        self.sizes = ", ".join(sizes)
        self.size_names = sizes
        self.globals: dict[str, Any] = dict(FUNCTIONS)
        self.setup: list[str] = []
        self.statements: list[_Statement] = []
        self.variables: dict[Value, _Variable] = {}
        self.expanded: dict[Value, _Variable] = {}
        self.numbers = itertools.count()

    def argument(self, value: Value) -> str:
        self.variables[value] = _Variable(f"v{next(self.numbers)}", value.shape, frozenset())
        return self.variables[value].name

    def constant(self, value: Any) -> str:
        name = f"c{next(self.numbers)}"
        self.globals[name] = value
        return name

    def stored(self, value: Value) -> _Variable:
        if value not in self.variables:
            self.variables[value] = _Variable(self.constant(value.array()), value.shape, _SHARED)
        return self.variables[value]

    def whole(self, value: Value) -> _Variable:
        """The value with its full shape."""
        variable = self.stored(value)
        if variable.shape == value.shape:
            return variable
        if value not in self.expanded:
            fill = self.kernel(_filler, {"shape": value.shape, "copies": False})
            (self.expanded[value],) = self.call(fill, [variable], [value.shape], "shared")
        return self.expanded[value]

    def outputs(self, values: Sequence[Value]) -> list[_Variable]:
        taken, outputs = set(_SHARED), []
        for value in values:
            variable = self.stored(value)
            supported(value.dtype is value.traced_dtype, "a key as a result")
            if not (value.shape and variable.shape == value.shape and taken.isdisjoint(variable.owners)):
                fill = self.kernel(_filler, {"shape": value.shape, "copies": True})
                (variable,) = self.call(fill, [variable], [value.shape], folds=False)
            taken |= variable.owners
            outputs.append(variable)
        return outputs

    def kernel(self, build: Callable[..., Kernel], parameters: dict[str, Any]) -> str:
        """Build a kernel now, or in `bind` if it depends on symbolic sizes."""
        if not (self.sizes and any(map(self.is_late, parameters.values()))):
            return self.constant(build(**{name: self.early(x) for name, x in parameters.items()}))
        name = f"k{next(self.numbers)}"
        arguments = ", ".join(f"{key}={self.late(x)}" for key, x in parameters.items())
        self.setup.append(f"{name} = {self.constant(build)}({arguments})")
        return name

    def is_late(self, value: Any) -> bool:
        if isinstance(value, tuple | list):
            return any(map(self.is_late, value))
        return is_symbolic(value) or jax_compat.is_jaxpr(value)

    def early(self, value: Any) -> Any:
        if type(value) is tuple and value and jax_compat.is_jaxpr(value[0]):
            return tuple(map(self.early, value))
        return print_jaxpr(value, (), inner=True)() if jax_compat.is_jaxpr(value) else value

    def late(self, value: Any) -> str:
        if not self.is_late(value):
            return self.constant(value)
        if jax_compat.is_jaxpr(value):
            return f"{self.constant(print_jaxpr(value, self.size_names, inner=True))}({self.sizes})"
        return size_text(value) if is_symbolic(value) else f"({''.join(self.late(x) + ', ' for x in value)})"

    def call(
        self,
        kernel: str,
        operands: Sequence[_Variable],
        shapes: Sequence[Shape],
        returns: str = "new",
        *,
        multiple: bool = False,
        folds: bool = True,
        reusable: Sequence[_Variable] = (),
    ) -> list[_Variable]:
        known = self.globals
        if (
            folds
            and kernel in known
            and all(x.name in known for x in operands)
            and all(map(_is_small, shapes))
        ):
            found = known[kernel](*[known[x.name] for x in operands])
            arrays = map(np.asarray, found if multiple else [found])
            return [_Variable(self.constant(x), shape, _SHARED) for x, shape in zip(arrays, shapes)]
        owners = (_SHARED if returns == "shared" else frozenset()).union(*(x.owners for x in operands))
        names = [f"v{next(self.numbers)}" for _ in shapes]
        results = [
            _Variable(n, s, frozenset([n]) if returns == "new" else owners) for n, s in zip(names, shapes)
        ]
        self.statements.append(
            _Statement(", ".join(names) + "," * multiple, kernel, operands, results, reusable)
        )
        return results

    def add(self, equation: Equation) -> None:
        primitive, parameters, operands, results = equation
        if primitive in _REARRANGING and not self.stored(operands[0]).shape:
            self.variables[results[0]] = self.stored(operands[0])
            return
        if primitive not in RULES:
            raise UnsupportedError(f"the primitive {primitive}")
        rule, shapes, dtypes = RULES[primitive], [x.shape for x in results], [x.dtype for x in results]
        if primitive == "broadcast_in_dim":
            variables = [self.stored(operands[0])]
            sizes = dict(zip(parameters["broadcast_dimensions"], variables[0].shape))
            shapes = [tuple(sizes.get(axis, 1) for axis in range(len(shapes[0])))]
            equation = equation._replace(parameters={**parameters, "shape": (1,) * len(shapes[0])})
        elif rule.elementwise:
            variables = list(map(self.stored, operands))
            shapes = [_common_shape([x.shape for x in variables])]
        else:
            variables = list(map(self.whole, operands))

        build, widens = rule.build, rule.widens and any(x.dtype in HALVES for x in operands)
        if widens:
            build = lambda **given: widened(rule.build(**given), dtypes, rule.multiple)  # noqa: E731
        kernel = self.kernel(build, _parameters(rule, equation, widens))
        reusable = variables[:1] if rule.updates and not widens else []
        if isinstance(self.globals.get(kernel), np.ufunc):
            reusable = [x for x, v in zip(variables, operands) if v.dtype == dtypes[0]]
        reusable = [x for x in reusable if x.shape and x.shape == shapes[0]]
        found = self.call(kernel, variables, shapes, rule.returns, multiple=rule.multiple, reusable=reusable)
        self.variables.update(zip(results, found))

    def finish(self, arguments: Sequence[str], outputs: Sequence[_Variable]) -> Callable[..., Kernel]:
        lines = [f"return [{', '.join(x.name for x in outputs)}]"]
        used = {x.name for x in outputs}
        owned = {owner for x in outputs for owner in x.owners}
        for targets, kernel, operands, results, reusable in reversed(self.statements):
            out = [
                f"out={x.name}"
                for x in reusable
                if x.name in x.owners - owned and sum(x.name in y.owners for y in operands) == 1
            ]
            last = {x.name for x in (*operands, *results) if x.name not in used and not _is_small(x.shape)}
            if dead := sorted(last.difference(self.globals)):
                lines.append(f"del {', '.join(dead)}")
            lines.append(f"{targets} = {kernel}({', '.join([x.name for x in operands] + out[:1])})")
            for x in operands:
                used.add(x.name)
                owned |= x.owners
        body = [*self.setup, f"def run({', '.join(arguments)}):", *(f" {line}" for line in reversed(lines))]
        exec("\n ".join([f"def bind({self.sizes}):", *body, "return run"]), self.globals)
        return self.globals.pop("bind")


def _parameters(rule: Rule, equation: Equation, widens: bool) -> dict[str, Any]:
    """The arguments of the rule's builder. A parameter that it does not know must be unset, or a hint."""
    given = dict(equation.parameters)
    for name, value in given.items():
        if value is not None and name not in rule.parameters and name not in _HINTS:
            raise UnsupportedError(f"the parameter {name} of {equation.primitive}")
    supported(equation.primitive != "scatter" or given["update_jaxpr"] is None, "a scatter of a function")
    given["result_types"] = tuple((x.shape, x.dtype) for x in equation.results)
    for role, values in (("operand", equation.operands), ("result", equation.results)):
        if values:
            dtype = values[0].dtype
            given[f"{role}_dtype"] = np.dtype("float32") if widens and dtype in HALVES else dtype
            given[f"{role}_shape"] = values[0].shape
    return {name: given[name] for name in rule.parameters if name in given}

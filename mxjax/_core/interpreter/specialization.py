"""From a function and the types of its arguments to a NumPy function, with as few traces as may be."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import PyTreeDef, tree_flatten, tree_leaves

from mxjax._core import jax_compat
from mxjax._core.interpreter.printer import print_jaxpr
from mxjax._core.interpreter.rules import Kernel, UnsupportedError, supported
from mxjax._core.interpreter.sizes import Sizes, has_symbols
from mxjax._core.scopes import accelerator_forms

MAX_FAMILIES = 32
"""The most combinations of ranks and dtypes that are remembered for a function."""
MAX_PROGRAMS = 16
"""The most symbolic traces that are kept for each."""
MAX_TRACES = 1024
"""JAX keeps some kilobytes for each `jax.numpy` call in a trace. They are dropped after so many traces."""

_traces = itertools.count(1)


class _Program(NamedTuple):
    bind: Callable[..., Kernel]
    """From the values of the symbolic sizes to a function from the arguments' leaves to the results'."""
    casts: Sequence[tuple[int, np.dtype]]
    """The leaves that are not yet arrays of the traced dtype."""
    results: PyTreeDef

    def runner(self, *sizes: int) -> Callable[..., Any]:
        function, casts, unflatten = self.bind(*sizes), self.casts, self.results.unflatten

        def run(*arguments: Any) -> Any:
            leaves = tree_leaves(arguments)
            for position, dtype in casts:
                leaves[position] = np.asarray(leaves[position], dtype)
            return unflatten(function(*leaves))

        return run


@dataclass
class _Family:
    """The calls that differ only in the lengths of their axes. A race can only cost another trace."""

    first: Sequence[int]
    varying: frozenset[int] = frozenset()
    programs: Sequence[tuple[Callable[..., Any], _Program]] = ()
    """The symbolic traces, each with the function that checks its guards."""
    needs_concrete_sizes: bool = False


class Interpreter:
    """Runs `function(extras, *values)`, whose arguments and results are pytrees, in NumPy."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._families: dict[Any, _Family] = {}

    def specialize(self, extras: Any, values: Sequence[Any]) -> Callable[..., Any] | None:
        """The function for arguments of these shapes and types, or None if NumPy cannot run it.

        It never writes to its arguments. Its results are arrays that may be views of those, and otherwise
        share memory with nothing. Errors from tracing propagate.
        """
        leaves, tree = tree_flatten((extras, *values))
        shapes = [getattr(x, "shape", ()) for x in leaves]
        lengths = [length for shape in shapes for length in shape]
        types = [(type(x), getattr(x, "dtype", None), len(shape)) for x, shape in zip(leaves, shapes)]
        key = (tree, jax_compat.x64_is_on(), *types)
        family = self._families.get(key)
        try:
            if family is not None:
                return self._generalize(family, tree, leaves, lengths)
            run = self._trace(tree, leaves).runner()
        except UnsupportedError:
            return None
        if len(self._families) >= MAX_FAMILIES:
            self._families = {}
        self._families[key] = _Family(lengths)
        return run

    def _generalize(
        self, family: _Family, tree: PyTreeDef, leaves: Sequence[Any], lengths: Sequence[int]
    ) -> Callable[..., Any]:
        for match, program in family.programs:
            if (values := match(*lengths)) is not None:
                return program.runner(*values)
        family.varying |= {axis for axis, (a, b) in enumerate(zip(family.first, lengths)) if a != b}
        if family.needs_concrete_sizes or all(lengths[axis] < 2 for axis in family.varying):
            return self._trace(tree, leaves).runner()
        sizes = Sizes(lengths, family.varying)
        try:
            with sizes:
                program = self._trace(tree, leaves, sizes)
        except Exception:  # any code may balk at a symbolic size; a fault of the call itself recurs below
            pass
        else:
            family.programs = [(sizes.matcher(), program), *family.programs[: MAX_PROGRAMS - 1]]
            return program.runner(*sizes.variables.values())
        run = self._trace(tree, leaves).runner()
        family.needs_concrete_sizes = True
        return run

    def _trace(self, tree: PyTreeDef, leaves: Sequence[Any], sizes: Sizes | None = None) -> _Program:
        if next(_traces) % MAX_TRACES == 0:
            jax_compat.forget_traces()
        structures = []

        def flat(*leaves: Any) -> list[Any]:  # a new function each time, so that JAX's caches let go of it
            results, structure = tree_flatten(self._function(*tree.unflatten(leaves)))
            structures.append(structure)
            return results

        examples = leaves
        if sizes:
            lengths = iter(sizes.lengths)
            examples = [
                jax.ShapeDtypeStruct([next(lengths) for _ in x.shape], jax.dtypes.canonicalize_dtype(x.dtype))
                if np.ndim(x)
                else x
                for x in leaves
            ]
        with accelerator_forms(False):
            jaxpr = jax.make_jaxpr(flat)(*examples)
        supported(not (sizes and _holds_sizes(structures[0])), "a size in the results' structure")
        supported(
            all(isinstance(aval.dtype, np.dtype) for aval in jaxpr.in_avals), "a typed key as an argument"
        )
        casts = [
            (position, aval.dtype)
            for position, (x, aval) in enumerate(zip(leaves, jaxpr.in_avals))
            if type(x) is not np.ndarray or x.dtype != aval.dtype
        ]
        return _Program(print_jaxpr(jaxpr, list(sizes.variables) if sizes else ()), casts, structures[0])


def _holds_sizes(tree: PyTreeDef) -> bool:
    node = tree.node_data()
    return node is not None and (has_symbols(tree_leaves(node[1])) or any(map(_holds_sizes, tree.children())))

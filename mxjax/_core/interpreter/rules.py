"""The table from JAX's primitives to NumPy kernels.

A kernel takes the operands, each an array or a NumPy scalar, and never writes to them. It returns the
result, or a sequence of results, with exactly the traced shape and dtype.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import jax
import ml_dtypes
import numpy as np

Kernel = Callable[..., Any]
Function = TypeVar("Function", bound=Kernel)

HALVES = frozenset(map(np.dtype, (np.float16, ml_dtypes.bfloat16)))
DTYPES = HALVES | frozenset(map(np.dtype, (*"?bBhHiIlLqQfdFD", jax.dtypes.float0)))
KEY = np.dtype("uint64")
"""A random key's two words are held as one element, so that kernels move keys as they move numbers."""


class UnsupportedError(Exception):
    """The function uses something that the NumPy back end lacks."""


@dataclass(frozen=True)
class Rule:
    build: Callable[..., Kernel]
    """Makes the kernel. Its arguments are the primitive's parameters, with concrete sizes."""
    parameters: Sequence[str]
    """Those that it takes. It may also ask for `operand_dtype`, `operand_shape`, `result_dtype` and
    `result_shape`, which are the first one's, and for `result_types`, the shape and dtype of each result."""
    elementwise: bool = False
    """The kernel broadcasts its operands, which therefore need not have their full shapes."""
    widens: bool = False
    """The kernel gets float32 in place of float16 and bfloat16, and its results are rounded back."""
    returns: Literal["new", "view", "shared"] = "new"
    """New arrays, perhaps views of the operands, or perhaps even arrays that outlive the call."""
    updates: bool = False
    """The kernel changes a copy of its first operand, or that operand itself if it is also given as `out`."""
    multiple: bool = False
    """The kernel returns a sequence of results."""


RULES: dict[str, Rule] = {}


def _keywords(function: Any) -> tuple[str, ...]:
    code = function.__code__
    return tuple(n for n in code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount] if n != "out")


def builder(name: str, **facts: Any) -> Callable[[Function], Function]:
    """Register a function from the keyword-only parameters to the kernel. `facts` are fields of `Rule`."""

    def register(function: Function) -> Function:
        RULES[name] = Rule(function, _keywords(function), **facts)
        return function

    return register


def kernel(name: str, **facts: Any) -> Callable[[Function], Function]:
    """Register a function of the operands, whose keyword-only arguments are the parameters."""

    def register(function: Function) -> Function:
        RULES[name] = Rule(functools.partial(functools.partial, function), _keywords(function), **facts)
        return function

    return register


def supported(condition: object, what: str) -> None:
    """Raise `UnsupportedError` unless `condition` holds. Only a builder may, never a kernel."""
    if not condition:
        raise UnsupportedError(what)


def widened(function: Kernel, dtypes: Sequence[np.dtype], multiple: bool) -> Kernel:
    """`function` computed in float32, with results of `dtypes`."""

    def run(*operands: Any) -> Any:
        results = function(*[x.astype(np.float32) if x.dtype in HALVES else x for x in operands])
        return (
            [x.astype(dtype) for x, dtype in zip(results, dtypes)] if multiple else results.astype(dtypes[0])
        )

    return run


def lowest(dtype: np.dtype) -> Any:
    """The identity of `maximum`."""
    return np.iinfo(dtype).min if dtype.kind in "iu" else False if dtype.kind == "b" else -np.inf


def highest(dtype: np.dtype) -> Any:
    """The identity of `minimum`."""
    return np.iinfo(dtype).max if dtype.kind in "iu" else True if dtype.kind == "b" else np.inf

"""Gradients that are no derivative, such as a loss head's, and so exist only in reverse mode."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import jax
from jax import lax
from jax.custom_derivatives import SymbolicZero

from mxjax._core import jax_compat
from mxjax._core.arrays import Array
from mxjax._core.errors import MXNetError
from mxjax._core.kernels.varying import vary_together

Rule = Callable[[Array, Array], Array]
"""From the cotangent and the term to the gradient, element by element."""


class ForwardModeError(MXNetError, TypeError):
    """JAX reports forward mode through a `custom_vjp` as a `TypeError`."""


def _refuse(*_: Any, rule: Rule, reason: str) -> NoReturn:
    raise ForwardModeError(f"forward mode (jax.jvp, jax.jacfwd) is not defined here: {reason}")


# A `custom_vjp` would do the same, but its refusal names neither the operator nor the reason.
_tangent = jax_compat.transposable_primitive(
    "reverse_only", _refuse, lambda cotangent, term, *, rule, reason: rule(cotangent, term)
)


@functools.partial(jax.custom_jvp, nondiff_argnums=(3, 4))
def _emit(data: Array, output: Array, term: Array, rule: Rule, reason: str) -> Array:
    return output


def _emit_jvp(rule: Rule, reason: str, primals: Any, tangents: Any) -> tuple[Array, Any]:
    (_, output, term), tangent = primals, tangents[0]
    if not isinstance(tangent, SymbolicZero):
        tangent = _tangent(tangent, term, rule=rule, reason=reason)
    return output, tangent


_emit.defjvp(_emit_jvp, symbolic_zeros=True)


def only_term(cotangent: Array, term: Array) -> Array:
    return term


def add_term(cotangent: Array, term: Array) -> Array:
    return cotangent + term


def with_gradient(data: Array, output: Array, term: Array, rule: Rule, reason: str) -> Array:
    """`output`, which gives `data` the gradient `rule(cotangent, term)`. All three have one shape and dtype.

    `reason` tells the user why there is no forward mode.
    """
    return _emit(*vary_together(data, lax.stop_gradient(output), lax.stop_gradient(term)), rule, reason)

"""Keep NaN and infinity where a product's definition puts them.

Some fast forms multiply data by zeros that are not in the weight, or add terms that later cancel. That is
harmless only for finite numbers. So a result that is not finite is computed again, by the exact form.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_derivatives import SymbolicZero

from mxjax._core.arrays import Array
from mxjax._core.kernels import varying

Product = Callable[[Array, Array], Array]


def with_fallback(fast: Callable[[Array], Array], exact: Product, data: Array, weight: Array) -> Array:
    """`fast(data)`, which must equal `exact(data, weight)` for finite numbers, and be linear in `data`.

    The result falls back on `exact`, and so does the data's gradient.
    """
    data, weight = varying.vary_together(data, weight)
    tapped, tap = _tap(data, weight, exact)
    return _checked(fast(tapped), tap, data, weight, exact)


def _finite_or(result: Array, again: Callable[[], Array]) -> Array:
    # A loop of at most one turn. A `cond` would copy the result, and run both branches under `vmap`.
    start = ~jnp.isfinite(result.sum()), result
    return varying.while_loop(lambda state: state[0], lambda _: (jnp.bool_(False), again()), start)[1]


@functools.partial(jax.custom_jvp, nondiff_argnums=(4,))
def _checked(result: Array, tap: Array, data: Array, weight: Array, exact: Product) -> Array:
    return _finite_or(result, lambda: exact(data, weight))


@_checked.defjvp
def _checked_jvp(exact: Product, primals: Any, tangents: Any) -> tuple[Array, Array]:
    return _checked(*primals, exact), tangents[0] + tangents[1]


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def _tap(data: Array, weight: Array, exact: Product) -> tuple[Array, Array]:
    """The data, and zeros to add to the result. Backward, those bring the result's cotangent here."""
    return data, varying.vary_like(jnp.zeros_like(jax.eval_shape(exact, data, weight)), data)


def _tap_jvp(exact: Product, primals: Any, tangents: Any) -> Any:
    (data, weight), (tangent, _) = primals, tangents
    outputs = _tap(data, weight, exact)
    if isinstance(tangent, SymbolicZero):
        return outputs, (tangent, SymbolicZero(jax.typeof(outputs[1]).to_tangent_aval()))
    like_data = varying.example(data.shape, data.dtype, data)

    def transposed(_: Any, cotangents: tuple[Array, Array]) -> tuple[Array, Array]:
        gradient, cotangent = cotangents
        exactly = jax.linear_transpose(lambda x: exact(x, weight), like_data)
        return _finite_or(gradient, lambda: exactly(cotangent)[0]), cotangent

    # These zeros come from the tangent, as older versions of JAX transpose only a wholly linear input.
    zeros = jnp.broadcast_to(lax.slice_in_dim(tangent, 0, 0, axis=-1).sum(), outputs[1].shape)
    # Solving the identity is JAX's way to a custom transpose that allows `vmap` and forward mode.
    return outputs, lax.custom_linear_solve(lambda x: x, (tangent, zeros), lambda _, x: x, transposed)


_tap.defjvp(_tap_jvp, symbolic_zeros=True)

"""Derivatives of a product of data and a weight, in forms that JAX transposes into fast gradients."""

from collections.abc import Callable
from typing import Any

import jax
from jax.ad_checkpoint import checkpoint_name
from jax.custom_derivatives import SymbolicZero

from mxjax._core.arrays import Array
from mxjax._core.jax_compat import classic_scan_and_remat

Product = Callable[[Array, Array, Any], Array]
"""A function of data, a weight and a static setting, which is linear in each of the first two."""


def with_tangents(product: Product, by_data: Product, by_weight: Product) -> Product:
    """`product`, whose tangent comes from two equal functions: one for each operand that changes."""
    wrapped = jax.custom_jvp(product, nondiff_argnums=(2,))

    @classic_scan_and_remat()
    def rule(setting: Any, primals: Any, tangents: Any) -> tuple[Array, Array]:
        (data, weight), (ddata, dweight) = primals, tangents
        terms = [] if isinstance(ddata, SymbolicZero) else [by_data(ddata, weight, setting)]
        terms += [] if isinstance(dweight, SymbolicZero) else [by_weight(data, dweight, setting)]
        # The name keeps the result for backward, however cheap each of its steps looks.
        return checkpoint_name(wrapped(data, weight, setting), "product"), sum(terms[1:], terms[0])

    wrapped.defjvp(rule, symbolic_zeros=True)
    return wrapped

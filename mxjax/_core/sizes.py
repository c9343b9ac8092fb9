"""Lengths that may be free: the symbolic sizes of `jax.export`, of which only bounds are known."""

from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import max_dim, min_dim
from jax.errors import InconclusiveDimensionOperation

from mxjax._core.errors import require
from mxjax._core.jax_compat import SizeScope

__all__ = [
    "arrays_for",
    "all_at_least",
    "at_least",
    "grid",
    "is_free",
    "max_dim",
    "may_divide",
    "min_dim",
    "require_fixed",
]


def is_free(*lengths: Any) -> bool:
    """Whether any length is free. The interpreter's symbolic sizes are not: they answer every comparison."""
    for n in lengths:
        if type(n) is not int and jax.export.is_symbolic_dim(n) and not isinstance(n.scope, SizeScope):
            return True
    return False


def at_least(length: Any, least: Any) -> bool:
    """`length >= least`, for a check of arguments: a free length passes unless it is surely too small."""
    try:
        return length >= least
    except InconclusiveDimensionOperation:
        return True


def all_at_least(lengths: Iterable[Any], least: Any) -> bool:
    return all(at_least(length, least) for length in lengths)


def may_divide(divisor: Any, length: Any) -> bool:
    """`length % divisor == 0`, for a check of arguments, which passes if the remainder is free."""
    return (remainder := length % divisor) == 0 or is_free(remainder)


def require_fixed(what: str, *lengths: Any) -> None:
    require(not is_free(*lengths), f"{what} cannot be symbolic")


def grid(shape: Sequence[Any], dtype: Any) -> Any:
    """`jnp.indices`, which refuses symbolic sizes."""
    if not is_free(*shape):
        return jnp.indices(shape, dtype)
    return jnp.stack([jax.lax.broadcasted_iota(dtype, shape, axis) for axis in range(len(shape))])


def arrays_for(*lengths: Any) -> Any:
    """The library to compute a table of positions in: NumPy, which makes a constant, if it can."""
    return jnp if is_free(*lengths) else np

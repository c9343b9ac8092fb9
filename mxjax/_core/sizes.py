"""Lengths that may be free: the symbolic sizes of `jax.export`, of which only bounds are known."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import max_dim, min_dim
from jax.errors import InconclusiveDimensionOperation

from mxjax._core.errors import require
from mxjax._core.jax_compat import SizeScope

__all__ = ["arrays_for", "at_least", "is_free", "max_dim", "may_divide", "min_dim", "require_fixed"]


def is_free(*lengths: Any) -> bool:
    """Whether any length is free. The interpreter's symbolic sizes are not: they answer every comparison."""
    return any(
        type(n) is not int and jax.export.is_symbolic_dim(n) and not isinstance(n.scope, SizeScope)
        for n in lengths
    )


def at_least(length: Any, least: Any) -> bool:
    """`length >= least`, for a check of arguments: a free length passes unless it is surely too small."""
    try:
        return length >= least
    except InconclusiveDimensionOperation:
        return True


def may_divide(divisor: Any, length: Any) -> bool:
    """`length % divisor == 0`, for a check of arguments, which passes if the remainder is free."""
    return (remainder := length % divisor) == 0 or is_free(remainder)


def require_fixed(what: str, *lengths: Any) -> None:
    require(not is_free(*lengths), f"{what} cannot be symbolic")


def arrays_for(*lengths: Any) -> Any:
    """The library to compute a table of positions in: NumPy, which makes a constant, if it can."""
    return jnp if is_free(*lengths) else np

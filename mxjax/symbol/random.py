"""Random symbols, which draw anew on each run from the seed that `mx.random.seed` sets."""

from typing import Any

from mxjax._core.frontend.samplers import Samplers
from mxjax.base import _Null
from mxjax.symbol import gen_random
from mxjax.symbol.gen_random import *  # noqa: F403
from mxjax.symbol.symbol import SYM, Symbol

__all__ = [
    "multinomial",
    "uniform",
    "normal",
    "randn",
    "poisson",
    "exponential",
    "gamma",
    "randint",
    "shuffle",
]
__all__ += ["negative_binomial", "generalized_negative_binomial"]
__all__ += gen_random.__all__

_draw = Samplers(SYM)
uniform, normal, randn, poisson = _draw.uniform, _draw.normal, _draw.randn, _draw.poisson
exponential, gamma, randint, shuffle = _draw.exponential, _draw.gamma, _draw.randint, _draw.shuffle
negative_binomial = _draw.negative_binomial
generalized_negative_binomial = _draw.generalized_negative_binomial


def multinomial(
    data: Symbol, shape: Any = _Null, get_prob: bool = True, dtype: Any = "int32", **kwargs: Any
) -> Symbol:
    """Draw classes with the chances along the last axis. By default, their logarithms follow."""
    return _draw.multinomial(data, shape, get_prob, dtype=dtype, **kwargs)

"""Random arrays, drawn from the seed that `mx.random.seed` sets."""

from mxjax._core.frontend.samplers import Samplers
from mxjax.ndarray import gen_random
from mxjax.ndarray.calls import ND
from mxjax.ndarray.gen_random import *  # noqa: F403

__all__ = [
    "uniform",
    "normal",
    "randn",
    "poisson",
    "exponential",
    "gamma",
    "negative_binomial",
    "generalized_negative_binomial",
    "randint",
    "multinomial",
    "shuffle",
]
__all__ += gen_random.__all__

_samplers = Samplers(ND)
uniform = _samplers.uniform
normal = _samplers.normal
randn = _samplers.randn
poisson = _samplers.poisson
exponential = _samplers.exponential
gamma = _samplers.gamma
negative_binomial = _samplers.negative_binomial
generalized_negative_binomial = _samplers.generalized_negative_binomial
randint = _samplers.randint
multinomial = _samplers.multinomial
shuffle = _samplers.shuffle

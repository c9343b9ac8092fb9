"""MXNet's contributed operators on symbols, control flow, and the functions that are built from them."""

import math
from typing import Any

from mxjax.symbol import functions, gen_contrib, random
from mxjax.symbol.control_flow import cond, foreach, while_loop
from mxjax.symbol.gen_contrib import *  # noqa: F403
from mxjax.symbol.symbol import SYM, Symbol

__all__ = ["cond", "foreach", "while_loop", "rand_zipfian", "adamw_update", "mp_adamw_update"]
__all__ += gen_contrib.__all__


def rand_zipfian(true_classes: Symbol, num_sampled: int, range_max: int) -> tuple[Symbol, Symbol, Symbol]:
    """As `nd.contrib.rand_zipfian`: the samples, and the expected counts of `true_classes` and of them."""
    scale = math.log(range_max + 1)
    samples = random.uniform(0, scale, (num_sampled,), "float64").expm1().astype("int64") % range_max
    true, drawn = (
        (1 / (x.astype("float64") + 1)).log1p() * (num_sampled / scale) for x in (true_classes, samples)
    )
    return samples, true, drawn


def adamw_update(
    weight: Symbol,
    grad: Symbol,
    mean: Symbol,
    var: Symbol,
    rescale_grad: Any,
    lr: float,
    eta: float,
    *args: Any,
    **kwargs: Any,
) -> Symbol:
    """As `nd.contrib.adamw_update`. `rescale_grad` is a number or a symbol."""
    return _adamw("_adamw_update", [weight, grad, mean, var], rescale_grad, lr, eta, *args, **kwargs)


def mp_adamw_update(
    weight: Symbol,
    grad: Symbol,
    mean: Symbol,
    var: Symbol,
    weight32: Symbol,
    rescale_grad: Any,
    lr: float,
    eta: float,
    *args: Any,
    **kwargs: Any,
) -> Symbol:
    """`adamw_update` on a float32 copy of a low-precision weight."""
    return _adamw(
        "_mp_adamw_update", [weight, grad, mean, var, weight32], rescale_grad, lr, eta, *args, **kwargs
    )


def _adamw(
    spelling: str, inputs: list[Symbol], rescale_grad: Any, lr: float, eta: float, *args: Any, **kwargs: Any
) -> Symbol:
    rescale = rescale_grad if isinstance(rescale_grad, Symbol) else functions.full((1,), rescale_grad)
    positional = dict(zip(("beta1", "beta2", "epsilon", "wd", "clip_gradient", "out", "name"), args))
    return SYM.invoke(spelling, *inputs, rescale, lr=lr, eta=eta, **positional, **kwargs)

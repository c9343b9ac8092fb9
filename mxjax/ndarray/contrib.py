"""MXNet's contributed operators on NDArrays, and the functions that are built from them."""

import math
from collections.abc import Sequence
from typing import Any

from mxjax._core.errors import require
from mxjax.context import Context
from mxjax.ndarray import creation, gen_contrib, random
from mxjax.ndarray.calls import ND
from mxjax.ndarray.control_flow import cond, foreach, while_loop
from mxjax.ndarray.gen_contrib import *  # noqa: F403
from mxjax.ndarray.ndarray import NDArray

__all__ = [
    "foreach",
    "while_loop",
    "cond",
    "isnan",
    "isinf",
    "isfinite",
    "rand_zipfian",
    "adamw_update",
    "mp_adamw_update",
    "multi_adamw_update",
    "multi_mp_adamw_update",
    "multi_lamb_update",
    "multi_mp_lamb_update",
]
__all__ += gen_contrib.__all__

Arrays = Sequence[NDArray]


def isnan(data: NDArray) -> NDArray:
    """1 where `data` is NaN, and 0 elsewhere."""
    return data != data


def isinf(data: NDArray) -> NDArray:
    """1 where `data` is infinite, and 0 elsewhere."""
    return data.abs() == math.inf


def isfinite(data: NDArray) -> NDArray:
    """1 where `data` is neither infinite nor NaN, and 0 elsewhere."""
    return data * 0 == 0


def rand_zipfian(
    true_classes: NDArray, num_sampled: int, range_max: int, ctx: Context | None = None
) -> tuple[NDArray, NDArray, NDArray]:
    """Draw classes below `range_max` with replacement, class k in proportion to log((k + 2) / (k + 1)).

    Returns the int64 samples, then the expected counts of `true_classes` and of the samples.
    """
    log_range = math.log(range_max + 1)
    draws = random.uniform(0, log_range, shape=(num_sampled,), dtype="float64", ctx=ctx)
    samples = draws.expm1().astype("int64") % range_max

    def expected_count(classes: NDArray) -> NDArray:
        return (1 / (classes.as_in_context(draws.context).astype("float64") + 1)).log1p() * (
            num_sampled / log_range
        )

    return samples, expected_count(true_classes), expected_count(samples)


def _rescale(rescale_grad: Any, weight: NDArray) -> NDArray:
    if isinstance(rescale_grad, NDArray):
        return rescale_grad.as_in_context(weight.context)
    return creation.full((1,), rescale_grad, weight.context)


def _interleaved(*groups: Arrays) -> list[NDArray]:
    lengths = [len(group) for group in groups]
    require(len(set(lengths)) == 1, f"the lists of weights, gradients and states have lengths {lengths}")
    return [array for together in zip(*groups) for array in together]


def adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    rescale_grad: Any,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: Any = None,
    name: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """Adam with decoupled weight decay. `rescale_grad` is a number or an array of one."""
    inputs = weight, grad, mean, var, _rescale(rescale_grad, weight)
    return ND.invoke(
        "_adamw_update", *inputs, lr, beta1, beta2, epsilon, wd, eta, clip_gradient, out, **kwargs
    )


def multi_adamw_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    rescale_grad: Any,
    lrs: Any,
    wds: Any,
    etas: Any,
    out: Any = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """`adamw_update` for lists of arrays, with a rate, a decay and an `eta` for each."""
    inputs = *_interleaved(weights, grads, mean, var), _rescale(rescale_grad, weights[0])
    kwargs.update(lrs=lrs, wds=wds, etas=etas, num_weights=size or len(weights))
    return ND.invoke("_multi_adamw_update", *inputs, out=out, **kwargs)


def multi_lamb_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    step_count: Any,
    lrs: Any,
    wds: Any,
    out: Any = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """A LAMB step for lists of arrays, with a step count, a rate and a decay for each."""
    inputs = _interleaved(weights, grads, mean, var)
    kwargs.update(step_count=step_count, learning_rates=lrs, wds=wds, num_tensors=num_tensors or len(weights))
    return ND.invoke("_multi_lamb_update", *inputs, out=out, **kwargs)


def mp_adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    weight32: NDArray,
    rescale_grad: Any,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: Any = None,
    name: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """`adamw_update` on a float32 copy of a low-precision weight."""
    inputs = weight, grad, mean, var, weight32, _rescale(rescale_grad, weight)
    return ND.invoke(
        "_mp_adamw_update", *inputs, lr, beta1, beta2, epsilon, wd, eta, clip_gradient, out, **kwargs
    )


def multi_mp_adamw_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    weights32: Arrays,
    rescale_grad: Any,
    lrs: Any,
    wds: Any,
    etas: Any,
    out: Any = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """`mp_adamw_update` for lists of arrays, with a rate, a decay and an `eta` for each."""
    inputs = *_interleaved(weights, grads, mean, var, weights32), _rescale(rescale_grad, weights[0])
    kwargs.update(lrs=lrs, wds=wds, etas=etas, num_weights=size or len(weights))
    return ND.invoke("_multi_mp_adamw_update", *inputs, out=out, **kwargs)


def multi_mp_lamb_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    weights32: Arrays,
    step_count: Any,
    lrs: Any,
    wds: Any,
    out: Any = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """`multi_lamb_update` on float32 copies of low-precision weights."""
    inputs = _interleaved(weights, grads, mean, var, weights32)
    kwargs.update(step_count=step_count, learning_rates=lrs, wds=wds, num_tensors=num_tensors or len(weights))
    return ND.invoke("_multi_mp_lamb_update", *inputs, out=out, **kwargs)

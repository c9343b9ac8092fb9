"""The functions of `np.random`. A distribution's parameter is a number or an array."""

from typing import Any

import numpy as np

from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd, dtype_attribute, is_number
from mxjax._core.scopes import numpy_shapes
from mxjax.base import BadValueError

__all__ = [
    *(
        "beta",
        "chisquare",
        "choice",
        "exponential",
        "gamma",
        "gumbel",
        "logistic",
        "lognormal",
        "multinomial",
    ),
    *("multivariate_normal", "normal", "pareto", "power", "rand", "randint", "randn", "rayleigh", "shuffle"),
    *("uniform", "weibull"),
]


def draw(
    F: NumpyFrontEnd, spelling: str, parameters: dict[str, Any], size: Any, dtype: Any = None, **options: Any
) -> Any:
    """Call a sampler. The parameters that are numbers become attributes, and the others inputs."""
    numbers = {name: x if is_number(x) else None for name, x in parameters.items()}
    arrays = [x for x in parameters.values() if not (x is None or is_number(x))]
    options["dtype"] = dtype_attribute(dtype)
    return F.invoke(
        spelling, *arrays, **numbers, size=None if isinstance(size, tuple) and not size else size, **options
    )


def uniform(
    F: NumpyFrontEnd,
    low: Any = 0.0,
    high: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw evenly from `low` up to, but not including, `high`."""
    return draw(F, "_npi_uniform", {"low": low, "high": high}, size, dtype=dtype, ctx=ctx, out=out)


def normal(
    F: NumpyFrontEnd,
    loc: Any = 0.0,
    scale: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw from the normal distribution with mean `loc` and standard deviation `scale`."""
    return draw(F, "_npi_normal", {"loc": loc, "scale": scale}, size, dtype=dtype, ctx=ctx, out=out)


def rand(F: NumpyFrontEnd, *size: int, **kwargs: Any) -> Any:
    """Draw evenly from [0, 1), in the shape that the arguments spell."""
    return uniform(F, 0, 1, size, **kwargs)


def randn(F: NumpyFrontEnd, *size: int, **kwargs: Any) -> Any:
    """Draw from the standard normal distribution, in the shape that the arguments spell."""
    return normal(F, 0, 1, size, **kwargs)


def lognormal(
    F: NumpyFrontEnd,
    mean: Any = 0.0,
    sigma: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw numbers whose logarithms are normal, with this mean and standard deviation."""
    return F.invoke("_npi_exp", normal(F, mean, sigma, size, dtype, ctx), out=out)


def multivariate_normal(
    F: NumpyFrontEnd, mean: Any, cov: Any, size: Any = None, check_valid: Any = None, tol: Any = None
) -> Any:
    """Draw normal vectors with a positive definite covariance. The axes `size` come first."""
    if check_valid is not None or tol is not None:
        raise NotImplementedError("multivariate_normal: check_valid and tol are not implemented, as in MXNet")
    factor = F.invoke("_npi_cholesky", cov)
    zeros = F.invoke("zeros_like", mean + F.invoke("_np_diagonal", cov, axis1=-2, axis2=-1))
    noise = F.invoke("_npi_expand_dims", draw(F, "_npi_normal_n", {"loc": zeros, "scale": 1}, size), axis=-2)
    return mean + F.invoke("_np_sum", factor * noise, axis=-1)


def gamma(
    F: NumpyFrontEnd,
    shape: Any,
    scale: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw from the gamma distribution, whose mean is `shape * scale`."""
    size = size if out is None else out.shape
    return draw(F, "_npi_gamma", {"shape": shape, "scale": scale}, size, dtype=dtype, ctx=ctx, out=out)


def beta(F: NumpyFrontEnd, a: Any, b: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Draw from the beta distribution, whose mean is `a / (a + b)`."""
    if not (is_number(a) and is_number(b)):  # each sample needs its own two draws
        a, b = a + b * 0, b + a * 0
    first, second = (gamma(F, shape, 1, size, "float64", ctx) for shape in (a, b))
    return F.invoke(
        "_npi_cast", first / (first + second), dtype=np.dtype("float32" if dtype is None else dtype)
    )


def chisquare(F: NumpyFrontEnd, df: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Draw from the chi-squared distribution with `df` degrees of freedom."""
    return gamma(F, df / 2, 2, size, dtype, ctx)


def exponential(
    F: NumpyFrontEnd, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Draw from the exponential distribution with mean `scale`."""
    return draw(F, "_npi_exponential", {"scale": scale}, size, ctx=ctx, out=out)


def gumbel(
    F: NumpyFrontEnd, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Draw from the Gumbel distribution with mode `loc`."""
    return draw(F, "_npi_gumbel", {"loc": loc, "scale": scale}, size, ctx=ctx, out=out)


def logistic(
    F: NumpyFrontEnd, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Draw from the logistic distribution with mean `loc`."""
    return draw(F, "_npi_logistic", {"loc": loc, "scale": scale}, size, ctx=ctx, out=out)


def pareto(F: NumpyFrontEnd, a: Any, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
    """Draw from the Pareto II (Lomax) distribution with shape `a`."""
    return draw(F, "_npi_pareto", {"a": a}, size, ctx=ctx, out=out)


def power(F: NumpyFrontEnd, a: Any, size: Any = None) -> Any:
    """Draw from the distribution on [0, 1] whose density is `a * x**(a - 1)`."""
    return draw(F, "_npi_powerd", {"a": a}, size)


def rayleigh(F: NumpyFrontEnd, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
    """Draw from the Rayleigh distribution with mode `scale`."""
    return draw(F, "_npi_rayleigh", {"scale": scale}, size, ctx=ctx, out=out)


def weibull(F: NumpyFrontEnd, a: Any, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
    """Draw from the Weibull distribution with shape `a` and scale 1."""
    return draw(F, "_npi_weibull", {"a": a}, size, ctx=ctx, out=out)


def randint(
    F: NumpyFrontEnd,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw integers from `low` up to, but not including, `high`; or below `low`. The default is int64."""
    low, high = (0, low) if high is None else (low, high)
    shape, dtype = () if size is None else size, np.dtype("int64" if dtype is None else dtype)
    with numpy_shapes(True):  # the operator is a classic one, to which () would mean (1,)
        return F.invoke("_npi_random_randint", low=low, high=high, shape=shape, dtype=dtype, ctx=ctx, out=out)


def choice(
    F: NumpyFrontEnd,
    a: Any,
    size: Any = None,
    replace: bool = True,
    p: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw rows of the array `a`, or integers below the number `a`. The array `p` holds their chances."""
    options = {"size": size, "replace": replace, "weighted": p is not None, "ctx": ctx}
    if is_number(a):
        return F.invoke("_npi_choice", p, a=a, out=out, **options)
    return F.invoke("_npi_take", a, F.invoke("_npi_choice", a, p, a=None, **options), out=out)


def multinomial(F: NumpyFrontEnd, n: int, pvals: Any, size: Any = None, **kwargs: Any) -> Any:
    """Count how often each class comes up in `n` trials. The last has the chance that the others leave."""
    if F.is_array(pvals):
        return F.invoke("_npi_multinomial", pvals, n=n, pvals=None, size=size, **kwargs)
    if isinstance(pvals, np.ndarray) or any(isinstance(x, list) for x in pvals):
        raise BadValueError("multinomial: pvals must be a flat list of numbers, or an mx.np vector")
    return F.invoke("_npi_multinomial", n=n, pvals=tuple(map(float, pvals)), size=size, **kwargs)


def shuffle(F: NumpyFrontEnd, x: Any) -> None:
    """Put the slices along the first axis in a random order, in place."""
    F.invoke("_npi_shuffle", x, out=x)

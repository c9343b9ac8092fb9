"""The functions of `np.random`. A distribution's parameter is a number or an array."""

from typing import Any

import numpy as np

from mxjax._core.frontend.docstrings import inherits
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


@inherits("_npi_uniform")
def uniform(
    F: NumpyFrontEnd,
    low: Any = 0.0,
    high: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw evenly from `low` up to, but not including, `high`.

    Args:
        low, high: The ends of the interval, each a number or an array.
    """
    return draw(F, "_npi_uniform", {"low": low, "high": high}, size, dtype=dtype, ctx=ctx, out=out)


@inherits("_npi_normal")
def normal(
    F: NumpyFrontEnd,
    loc: Any = 0.0,
    scale: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw from the normal distribution with mean `loc` and standard deviation `scale`.

    Args:
        loc, scale: The mean, and the standard deviation of 0 or more. Each is a number or an array.
    """
    return draw(F, "_npi_normal", {"loc": loc, "scale": scale}, size, dtype=dtype, ctx=ctx, out=out)


@inherits()
def rand(F: NumpyFrontEnd, *size: int, **kwargs: Any) -> Any:
    """Draw evenly from [0, 1), in the shape that the arguments spell.

    Args:
        size: The length of each axis. With none, the result is 0-d.
        kwargs: The `dtype`, `ctx` and `out` of `uniform`.

    Returns:
        Samples of that shape, by default in float32.
    """
    return uniform(F, 0, 1, size, **kwargs)


@inherits(rand)
def randn(F: NumpyFrontEnd, *size: int, **kwargs: Any) -> Any:
    """Draw from the standard normal distribution, in the shape that the arguments spell.

    Args:
        kwargs: The `dtype`, `ctx` and `out` of `normal`.
    """
    return normal(F, 0, 1, size, **kwargs)


@inherits(normal)
def lognormal(
    F: NumpyFrontEnd,
    mean: Any = 0.0,
    sigma: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw numbers whose logarithms are normal, with this mean and standard deviation.

    A sample is `exp(mean + sigma * z)` for a standard normal `z`, so gradients reach both parameters.

    Args:
        mean, sigma: The logarithm's mean, and its standard deviation of 0 or more. Each is a number or an
            array.
    """
    return F.invoke("_npi_exp", normal(F, mean, sigma, size, dtype, ctx), out=out)


@inherits()
def multivariate_normal(
    F: NumpyFrontEnd, mean: Any, cov: Any, size: Any = None, check_valid: Any = None, tol: Any = None
) -> Any:
    """Draw normal vectors.

    Args:
        mean: The means, of shape (..., n).
        cov: The positive definite covariance matrices, of shape (..., n, n).
        size: The axes of independent draws, which come first.
        check_valid, tol: Not implemented, as in MXNet: they must be None.

    Returns:
        Samples of shape (*size, ..., n).
    """
    if check_valid is not None or tol is not None:
        raise NotImplementedError("multivariate_normal: check_valid and tol are not implemented, as in MXNet")
    factor = F.invoke("_npi_cholesky", cov)
    zeros = F.invoke("zeros_like", mean + F.invoke("_np_diagonal", cov, axis1=-2, axis2=-1))
    noise = F.invoke("_npi_expand_dims", draw(F, "_npi_normal_n", {"loc": zeros, "scale": 1}, size), axis=-2)
    return mean + F.invoke("_np_sum", factor * noise, axis=-1)


@inherits("_npi_gamma")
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


@inherits()
def beta(F: NumpyFrontEnd, a: Any, b: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Draw from the beta distribution, whose mean is `a / (a + b)`.

    Args:
        a, b: The two positive shape parameters, each a number or an array.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        dtype: The samples' floating-point dtype; by default float32.

    Returns:
        Samples of shape `size`, or of the parameters' broadcast shape.
    """
    if not (is_number(a) and is_number(b)):  # each sample needs its own two draws
        a, b = a + b * 0, b + a * 0
    first, second = (gamma(F, shape, 1, size, "float64", ctx) for shape in (a, b))
    return F.invoke(
        "_npi_cast", first / (first + second), dtype=np.dtype("float32" if dtype is None else dtype)
    )


@inherits(beta)
def chisquare(F: NumpyFrontEnd, df: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Draw from the chi-squared distribution with `df` degrees of freedom.

    Args:
        df: The positive mean: a number or an array. MXNet's own samples have only a quarter of it.
    """
    return gamma(F, df / 2, 2, size, dtype, ctx)


@inherits("_npi_exponential")
def exponential(
    F: NumpyFrontEnd, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Draw from the exponential distribution with mean `scale`."""
    return draw(F, "_npi_exponential", {"scale": scale}, size, ctx=ctx, out=out)


@inherits("_npi_gumbel")
def gumbel(
    F: NumpyFrontEnd, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Draw from the Gumbel distribution with mode `loc`."""
    return draw(F, "_npi_gumbel", {"loc": loc, "scale": scale}, size, ctx=ctx, out=out)


@inherits("_npi_logistic")
def logistic(
    F: NumpyFrontEnd, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Draw from the logistic distribution with mean `loc`."""
    return draw(F, "_npi_logistic", {"loc": loc, "scale": scale}, size, ctx=ctx, out=out)


@inherits("_npi_pareto")
def pareto(F: NumpyFrontEnd, a: Any, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
    """Draw from the Pareto II (Lomax) distribution with shape `a`."""
    return draw(F, "_npi_pareto", {"a": a}, size, ctx=ctx, out=out)


@inherits("_npi_powerd")
def power(F: NumpyFrontEnd, a: Any, size: Any = None) -> Any:
    """Draw from the distribution on [0, 1] whose density is `a * x**(a - 1)`."""
    return draw(F, "_npi_powerd", {"a": a}, size)


@inherits("_npi_rayleigh")
def rayleigh(F: NumpyFrontEnd, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
    """Draw from the Rayleigh distribution with mode `scale`."""
    return draw(F, "_npi_rayleigh", {"scale": scale}, size, ctx=ctx, out=out)


@inherits("_npi_weibull")
def weibull(F: NumpyFrontEnd, a: Any, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
    """Draw from the Weibull distribution with shape `a` and scale 1."""
    return draw(F, "_npi_weibull", {"a": a}, size, ctx=ctx, out=out)


@inherits()
def randint(
    F: NumpyFrontEnd,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw integers evenly from `low` up to, but not including, `high`.

    Args:
        low: The smallest integer. Without `high` it is the end, and the smallest is 0.
        high: The end, which is left out.
        size: The result's shape; by default 0-d.
        dtype: int64, the default, or int32.

    Returns:
        Integers of that shape.
    """
    low, high = (0, low) if high is None else (low, high)
    shape, dtype = () if size is None else size, np.dtype("int64" if dtype is None else dtype)
    with numpy_shapes(True):  # the operator is a classic one, to which () would mean (1,)
        return F.invoke("_npi_random_randint", low=low, high=high, shape=shape, dtype=dtype, ctx=ctx, out=out)


@inherits()
def choice(
    F: NumpyFrontEnd,
    a: Any,
    size: Any = None,
    replace: bool = True,
    p: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw rows of an array, or integers below a number.

    Args:
        a: The array whose first axis is drawn from, or the number of integers.
        size: The shape of the draws; by default there is one.
        replace: Whether one may be drawn more than once.
        p: An array with the chance of each, which is scaled to add up to 1. By default all are equal.

    Returns:
        int64 integers of shape `size`, or rows in that shape.
    """
    options = {"size": size, "replace": replace, "weighted": p is not None, "ctx": ctx}
    if is_number(a):
        return F.invoke("_npi_choice", p, a=a, out=out, **options)
    return F.invoke("_npi_take", a, F.invoke("_npi_choice", a, p, a=None, **options), out=out)


@inherits("_npi_multinomial")
def multinomial(F: NumpyFrontEnd, n: int, pvals: Any, size: Any = None, **kwargs: Any) -> Any:
    """Count how often each class comes up in `n` trials.

    Args:
        pvals: The chance of each of the k classes: a flat list, or an `mx.np` vector.
    """
    if F.is_array(pvals):
        return F.invoke("_npi_multinomial", pvals, n=n, pvals=None, size=size, **kwargs)
    if isinstance(pvals, np.ndarray) or any(isinstance(x, list) for x in pvals):
        raise BadValueError("multinomial: pvals must be a flat list of numbers, or an mx.np vector")
    return F.invoke("_npi_multinomial", n=n, pvals=tuple(map(float, pvals)), size=size, **kwargs)


@inherits()
def shuffle(F: NumpyFrontEnd, x: Any) -> None:
    """Put the slices along the first axis in a random order, in place.

    Args:
        x: An array of one or more axes, which is changed.
    """
    F.invoke("_npi_shuffle", x, out=x)

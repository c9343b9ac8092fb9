"""Probability densities and masses, or with `is_log` their logarithms.

The parameters share one shape, with which the shape of `sample` begins. As in MXNet, a sample is
not tested for lying within the distribution's support.
"""

import math
from collections.abc import Callable

import jax.numpy as jnp
from jax import lax, scipy

from mxjax._core.arrays import Array, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, like_first, tie


def _density_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    tie(*((inputs, i) for i in range(1, len(inputs))))
    if inputs[0] is not None and inputs[1] is not None:
        inputs[1] = inputs[0][: len(inputs[1])]


def _evaluate(log_density: Callable[..., Array], is_log: bool, sample: Array, *parameters: Array) -> Array:
    require_float(sample)
    aligned = (x.reshape(x.shape + (1,) * (sample.ndim - x.ndim)) for x in parameters)
    logarithm = log_density(*(x.astype(wide_float(sample.dtype)) for x in (sample, *aligned)))
    return (logarithm if is_log else jnp.exp(logarithm)).astype(sample.dtype)


operator = family(public=True, shapes=_density_shapes)


@operator("_random_pdf_uniform")
def random_pdf_uniform(sample: Array, low: Array, high: Array, *, is_log: bool = False) -> Array:
    """Compute the uniform density, `1 / (high - low)`, whatever the sample.

    Args:
        sample: Floats whose shape begins with that of the parameters. Any further axes hold points of one
            distribution. As in MXNet, they are not tested for lying within its support.
        low, high: Each distribution's bounds, in arrays of one shape.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape and dtype of `sample`.
    """
    return _evaluate(lambda x, a, b: jnp.broadcast_to(-jnp.log(b - a), x.shape), is_log, sample, low, high)


@operator("_random_pdf_normal")
def random_pdf_normal(sample: Array, mu: Array, sigma: Array, *, is_log: bool = False) -> Array:
    """Compute the normal density, `exp(-((x - mu) / sigma)**2 / 2) / (sigma * sqrt(2 * pi))`.

    Args:
        sample: Floats whose shape begins with that of the parameters. Any further axes hold points of one
            distribution. As in MXNet, they are not tested for lying within its support.
        mu, sigma: Each distribution's mean and standard deviation, in arrays of one shape.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape and dtype of `sample`.
    """

    def log_density(x: Array, mu: Array, sigma: Array) -> Array:
        return -0.5 * ((x - mu) / sigma) ** 2 - 0.5 * jnp.log(2 * math.pi * sigma**2)

    return _evaluate(log_density, is_log, sample, mu, sigma)


@operator("_random_pdf_gamma")
def random_pdf_gamma(sample: Array, alpha: Array, beta: Array, *, is_log: bool = False) -> Array:
    """Compute the gamma density, `beta**alpha * x**(alpha - 1) * exp(-beta * x) / gamma(alpha)`.

    Here `beta` is a rate, while for the samplers it is a scale.

    Args:
        sample: Floats whose shape begins with that of the parameters. Any further axes hold points of one
            distribution. As in MXNet, they are not tested for lying within its support.
        alpha, beta: Each distribution's shape parameter and rate, in arrays of one shape.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape and dtype of `sample`.
    """
    return _evaluate(
        lambda x, a, b: a * jnp.log(b) + scipy.special.xlogy(a - 1, x) - b * x - lax.lgamma(a),
        is_log,
        sample,
        alpha,
        beta,
    )


@operator("_random_pdf_exponential")
def random_pdf_exponential(sample: Array, lam: Array, *, is_log: bool = False) -> Array:
    """Compute the exponential density, `lam * exp(-lam * x)`.

    Args:
        sample: Floats whose shape begins with that of the parameters. Any further axes hold points of one
            distribution. As in MXNet, they are not tested for lying within its support.
        lam: Each distribution's rate.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape and dtype of `sample`.
    """
    return _evaluate(lambda x, rate: jnp.log(rate) - rate * x, is_log, sample, lam)


@operator("_random_pdf_poisson")
def random_pdf_poisson(sample: Array, lam: Array, *, is_log: bool = False) -> Array:
    """Compute the Poisson mass, `lam**x * exp(-lam) / x!`.

    The counts in `sample` get a zero gradient.

    Args:
        sample: Floats whose shape begins with that of the parameters. Any further axes hold points of one
            distribution. As in MXNet, they are not tested for lying within its support.
        lam: Each distribution's mean.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape and dtype of `sample`.
    """
    counts = lax.stop_gradient(sample)
    return _evaluate(
        lambda x, mean: scipy.special.xlogy(x, mean) - lax.lgamma(x + 1) - mean, is_log, counts, lam
    )


def _log_negative_binomial(counts: Array, k: Array, p: Array) -> Array:
    x = lax.stop_gradient(counts)
    return (
        lax.lgamma(x + k) - lax.lgamma(x + 1) - lax.lgamma(k) + k * jnp.log(p) + scipy.special.xlog1py(x, -p)
    )


@operator("_random_pdf_negative_binomial")
def random_pdf_negative_binomial(sample: Array, k: Array, p: Array, *, is_log: bool = False) -> Array:
    """Compute the chance of `sample` failures before `k` successes.

    That is `binomial(x + k - 1, x) * p**k * (1 - p)**x`. The counts in `sample` get a zero gradient.

    Args:
        sample: Floats whose shape begins with that of the parameters. Any further axes hold points of one
            distribution. As in MXNet, they are not tested for lying within its support.
        k, p: Each distribution's number of successes and chance of success, in arrays of one shape.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape and dtype of `sample`.
    """
    return _evaluate(_log_negative_binomial, is_log, sample, k, p)


@operator("_random_pdf_generalized_negative_binomial")
def random_pdf_generalized_negative_binomial(
    sample: Array, mu: Array, alpha: Array, *, is_log: bool = False
) -> Array:
    """Compute the negative binomial mass with mean `mu` and variance `mu + alpha * mu**2`.

    That is `random_pdf_negative_binomial` with `k = 1 / alpha` and `p = 1 / (1 + mu * alpha)`.

    Args:
        sample: Floats whose shape begins with that of the parameters. Any further axes hold points of one
            distribution. As in MXNet, they are not tested for lying within its support.
        mu, alpha: Each distribution's mean and dispersion, in arrays of one shape.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape and dtype of `sample`.
    """
    return _evaluate(
        lambda x, m, a: _log_negative_binomial(x, 1 / a, 1 / (m * a + 1)), is_log, sample, mu, alpha
    )


@operator("_random_pdf_dirichlet", shapes=None)
def random_pdf_dirichlet(sample: Array, alpha: Array, *, is_log: bool = False) -> Array:
    """Compute the Dirichlet density, `gamma(sum(alpha)) * prod(x**(alpha - 1) / gamma(alpha))`.

    Args:
        sample: Points of shape `(*batch, ..., classes)`. They are not tested for adding up to 1.
        alpha: The concentrations, of shape `(*batch, classes)`.
        is_log: Whether to return the logarithm.

    Returns:
        An array of the shape of `sample` without its last axis, or (1,) for one point.
    """
    *batch, classes = alpha.shape
    fits = sample.ndim >= alpha.ndim and (*sample.shape[: len(batch)], sample.shape[-1]) == alpha.shape
    require(fits, "sample must begin and end with the axes of alpha")

    def log_density(x: Array, a: Array) -> Array:
        return (scipy.special.xlogy(a - 1, x) - lax.lgamma(a)).sum(-1) + lax.lgamma(a.sum(-1))

    alpha = alpha.reshape(*batch, *(1,) * (sample.ndim - alpha.ndim), classes)
    return jnp.atleast_1d(_evaluate(log_density, is_log, sample, alpha))

"""Draws from the named distributions. Each distribution has three operators.

`random_*` takes its parameters as numbers, and `random_*_like` also its shape and dtype from an
array. `sample_*` takes arrays of parameters, and adds the axes `shape` to theirs. Samples are
floats, even where they count, and have no gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, at_least_vector, real_dtype, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.varying import vary_together
from mxjax._core.operator.attributes import DType, Key, Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, like_first, tie

Distribution = Callable[..., Array]
"""Takes a key, and parameters that have the shape and dtype of the samples."""


def uniform_samples(key: Key, low: Array, high: Array) -> Array:
    samples = low + (high - low) * jax.random.uniform(key, low.shape, low.dtype)
    return jnp.where(samples == high, low, samples)  # rounding can reach the excluded bound


def normal_samples(key: Key, loc: Array, scale: Array) -> Array:
    return loc + scale * jax.random.normal(key, loc.shape, loc.dtype)


def _gamma(key: Key, alpha: Array, beta: Array) -> Array:
    return beta * jax.random.gamma(key, alpha, dtype=alpha.dtype)


def _exponential(key: Key, lam: Array) -> Array:
    return jax.random.exponential(key, lam.shape, lam.dtype) / lam


def _poisson(key: Key, lam: Array) -> Array:
    # JAX's sampler works in float32, which distorts the spread at high rates. There the normal
    # approximation, corrected for skew, is by far the closer one.
    exact_key, normal_key = jax.random.split(key)
    high = lam > 1e4
    exact = jax.random.poisson(exact_key, jnp.where(high, 0, lam), dtype="int32")
    z = jax.random.normal(normal_key, lam.shape, lam.dtype)
    return jnp.where(high, jnp.round(lam + jnp.sqrt(lam) * z + (z * z - 1) / 6), exact.astype(lam.dtype))


def _negative_binomial(key: Key, k: Array, p: Array) -> Array:
    rate_key, count_key = jax.random.split(key)
    return _poisson(count_key, _gamma(rate_key, k, (1 - p) / p))


def _generalized_negative_binomial(key: Key, mu: Array, alpha: Array) -> Array:
    rate_key, count_key = jax.random.split(key)
    spread = jnp.where(alpha == 0, 1, alpha)
    return _poisson(count_key, jnp.where(alpha == 0, mu, _gamma(rate_key, 1 / spread, spread * mu)))


def _draw(distribution: Distribution, key: Key, shape: Shape, dtype: Any, *parameters: Scalar) -> Array:
    """Samples of a shape to which the parameters broadcast."""
    dtype = real_dtype("float32" if dtype is None else dtype)
    require(jnp.issubdtype(dtype, jnp.floating), f"samples are floating-point, not {dtype}")
    require(all(length >= 0 for length in shape), "shape must not be negative")
    arrays = (jnp.broadcast_to(jnp.asarray(x, wide_float(dtype)), at_least_vector(shape)) for x in parameters)
    return distribution(*vary_together(key, *map(lax.stop_gradient, arrays))).astype(dtype)


def _draw_for_each(
    distribution: Distribution, key: Key, shape: Shape, dtype: Any, *parameters: Array
) -> Array:
    """Samples of the shape `shape` for each element of the parameters."""
    columns = (x.reshape(x.shape + (1,) * len(shape)) for x in parameters)
    return _draw(distribution, key, parameters[0].shape + shape, dtype, *columns)


def _sample_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    tie(*((inputs, i) for i in range(len(inputs))))
    outputs[0] = settings["dtype"] or "float32"


def _sample_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if outputs[0] and len(outputs[0]) > len(settings["shape"]):
        inputs[0] = outputs[0][: len(outputs[0]) - len(settings["shape"])]
    tie(*((inputs, i) for i in range(len(inputs))))
    if inputs[0]:
        outputs[0] = inputs[0] + settings["shape"]


_RANGES: dict[str, Callable[[Any], Any]] = {
    "positive": lambda x: x > 0,
    "0 or more": lambda x: x >= 0,
    "in (0, 1]": lambda x: 0 < x <= 1,
}


def _ranges(**ranges: str) -> Callable[[Sequence[Array], Settings], None]:
    """A check that each named parameter lies in one of the `_RANGES`."""

    def check(inputs: Sequence[Array], settings: Settings) -> None:
        for name, words in ranges.items():
            require(_RANGES[words](settings[name]), f"{name} must be {words}, not {settings[name]}")

    return check


def _check_bounds(inputs: Sequence[Array], settings: Settings) -> None:
    low, high = settings["low"], settings["high"]
    require(low <= high, f"low must not exceed high, but they are {low} and {high}")


_check_normal = _ranges(scale="positive")
_check_gamma = _ranges(alpha="positive", beta="positive")
_check_exponential = _ranges(lam="positive")
_check_poisson = _ranges(lam="0 or more")
_check_negative_binomial = _ranges(k="0 or more", p="in (0, 1]")
_check_generalized = _ranges(mu="0 or more", alpha="0 or more")

_from_numbers = family(public=True, context=True, dtypes=_sample_dtypes)
_from_arrays = family(public=True, shapes=_sample_shapes, dtypes=_sample_dtypes)
_like = family(shapes=like_first)


@_from_numbers("_random_uniform", "uniform", check_values=_check_bounds)
def random_uniform(
    *, low: Scalar = 0.0, high: Scalar = 1.0, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw evenly from `low` up to, but not including, `high`.

    Args:
        low, high: The ends of the range, with `low <= high`.
        shape: The result's shape. Empty means (1,).
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `shape`.

    Examples:
        >>> x = ops.random_uniform(low=2, high=3, shape=(2, 5), key=jax.random.key(0))
        >>> x.shape, bool(((2 <= x) & (x < 3)).all())
        ((2, 5), True)
    """
    return _draw(uniform_samples, key, shape, dtype, low, high)


@_like("_random_uniform_like", check_values=_check_bounds)
def random_uniform_like(data: Array, *, low: Scalar = 0.0, high: Scalar = 1.0, key: Key) -> Array:
    """Draw as `random_uniform` does, in the shape and dtype of `data`.

    Args:
        data: A float array whose values are not read.
        low, high: The ends of the range, with `low <= high`.
        key: A JAX random key.

    Returns:
        Independent samples in the shape and dtype of `data`.
    """
    return _draw(uniform_samples, key, data.shape, data.dtype, low, high)


@_from_arrays("_sample_uniform")
def sample_uniform(
    low: Array, high: Array, *, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw as `random_uniform` does, for each element of `low` and `high`.

    The parameters get no gradient, and their values are not checked.

    Args:
        low, high: Each distribution's range, which leaves `high` out, in arrays of one shape and dtype.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `low.shape + shape`.

    Examples:
        >>> ops.sample_uniform(jnp.zeros(2), jnp.ones(2), shape=(3,), key=jax.random.key(0)).shape
        (2, 3)
    """
    return _draw_for_each(uniform_samples, key, shape, dtype, low, high)


@_from_numbers("_random_normal", "normal", check_values=_check_normal)
def random_normal(
    *, loc: Scalar = 0.0, scale: Scalar = 1.0, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw from the normal distribution with mean `loc` and standard deviation `scale`.

    Args:
        loc, scale: The mean and the positive standard deviation.
        shape: The result's shape. Empty means (1,).
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `shape`.

    Examples:
        >>> x = ops.random_normal(loc=5, scale=2, shape=(10000,), key=jax.random.key(0))
        >>> round(x.mean().item()), round(x.std().item())
        (5, 2)
    """
    return _draw(normal_samples, key, shape, dtype, loc, scale)


@_like("_random_normal_like", check_values=_check_normal)
def random_normal_like(data: Array, *, loc: Scalar = 0.0, scale: Scalar = 1.0, key: Key) -> Array:
    """Draw as `random_normal` does, in the shape and dtype of `data`.

    Args:
        data: A float array whose values are not read.
        loc, scale: The mean and the positive standard deviation.
        key: A JAX random key.

    Returns:
        Independent samples in the shape and dtype of `data`.
    """
    return _draw(normal_samples, key, data.shape, data.dtype, loc, scale)


@_from_arrays("_sample_normal")
def sample_normal(
    mu: Array, sigma: Array, *, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw as `random_normal` does, for each element of `mu` and `sigma`.

    The parameters get no gradient, and their values are not checked.

    Args:
        mu, sigma: Each distribution's mean and standard deviation, in arrays of one shape and dtype.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `mu.shape + shape`.

    Examples:
        >>> x = ops.sample_normal(jnp.array([1.0, 10.0]), jnp.ones(2), shape=(1000,), key=jax.random.key(0))
        >>> x.mean(axis=1).round().tolist()
        [1.0, 10.0]
    """
    return _draw_for_each(normal_samples, key, shape, dtype, mu, sigma)


@_from_numbers("_random_gamma", check_values=_check_gamma)
def random_gamma(
    *, alpha: Scalar = 1.0, beta: Scalar = 1.0, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw from the gamma distribution with shape `alpha` and scale `beta`, whose mean is their product.

    Args:
        alpha, beta: The shape parameter and the scale, both positive. `beta` is no rate.
        shape: The result's shape. Empty means (1,).
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `shape`.

    Examples:
        >>> x = ops.random_gamma(alpha=2, beta=3, shape=(10000,), key=jax.random.key(0))
        >>> round(x.mean().item())
        6
    """
    return _draw(_gamma, key, shape, dtype, alpha, beta)


@_like("_random_gamma_like", check_values=_check_gamma)
def random_gamma_like(data: Array, *, alpha: Scalar = 1.0, beta: Scalar = 1.0, key: Key) -> Array:
    """Draw as `random_gamma` does, in the shape and dtype of `data`.

    Args:
        data: A float array whose values are not read.
        alpha, beta: The shape parameter and the scale, both positive. `beta` is no rate.
        key: A JAX random key.

    Returns:
        Independent samples in the shape and dtype of `data`.
    """
    return _draw(_gamma, key, data.shape, data.dtype, alpha, beta)


@_from_arrays("_sample_gamma")
def sample_gamma(
    alpha: Array, beta: Array, *, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw as `random_gamma` does, for each element of `alpha` and `beta`.

    The parameters get no gradient, and their values are not checked.

    Args:
        alpha, beta: Each distribution's shape parameter and scale (not rate), in arrays of one shape and
            dtype.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `alpha.shape + shape`.
    """
    return _draw_for_each(_gamma, key, shape, dtype, alpha, beta)


@_from_numbers("_random_exponential", check_values=_check_exponential)
def random_exponential(
    *, lam: Scalar = 1.0, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw from the exponential distribution with rate `lam`, whose mean is `1 / lam`.

    `nd.random.exponential` takes the mean instead, as `scale`.

    Args:
        lam: The positive rate, which is 1 over the mean.
        shape: The result's shape. Empty means (1,).
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `shape`.

    Examples:
        >>> x = ops.random_exponential(lam=0.25, shape=(10000,), key=jax.random.key(0))
        >>> round(x.mean().item())
        4
    """
    return _draw(_exponential, key, shape, dtype, lam)


@_like("_random_exponential_like", check_values=_check_exponential)
def random_exponential_like(data: Array, *, lam: Scalar = 1.0, key: Key) -> Array:
    """Draw as `random_exponential` does, in the shape and dtype of `data`.

    Args:
        data: A float array whose values are not read.
        lam: The positive rate, which is 1 over the mean.
        key: A JAX random key.

    Returns:
        Independent samples in the shape and dtype of `data`.
    """
    return _draw(_exponential, key, data.shape, data.dtype, lam)


@_from_arrays("_sample_exponential")
def sample_exponential(lam: Array, *, shape: Shape = (), dtype: DType | None = None, key: Key) -> Array:
    """Draw as `random_exponential` does, for each element of `lam`.

    The parameters get no gradient, and their values are not checked.

    Args:
        lam: Each distribution's rate, which is 1 over its mean.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `lam.shape + shape`.
    """
    return _draw_for_each(_exponential, key, shape, dtype, lam)


@_from_numbers("_random_poisson", check_values=_check_poisson)
def random_poisson(*, lam: Scalar = 1.0, shape: Shape = (), dtype: DType | None = None, key: Key) -> Array:
    """Draw from the Poisson distribution with mean `lam`.

    Args:
        lam: The mean, 0 or more. Above 10,000, draws use a normal approximation corrected for skew.
        shape: The result's shape. Empty means (1,).
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `shape`. The counts are floats.

    Examples:
        >>> x = ops.random_poisson(lam=4, shape=(10000,), key=jax.random.key(0))
        >>> round(x.mean().item()), x.dtype.name
        (4, 'float32')
    """
    return _draw(_poisson, key, shape, dtype, lam)


@_like("_random_poisson_like", check_values=_check_poisson)
def random_poisson_like(data: Array, *, lam: Scalar = 1.0, key: Key) -> Array:
    """Draw as `random_poisson` does, in the shape and dtype of `data`.

    Args:
        data: A float array whose values are not read.
        lam: The mean, 0 or more. Above 10,000, draws use a normal approximation corrected for skew.
        key: A JAX random key.

    Returns:
        Independent samples in the shape and dtype of `data`.
    """
    return _draw(_poisson, key, data.shape, data.dtype, lam)


@_from_arrays("_sample_poisson")
def sample_poisson(lam: Array, *, shape: Shape = (), dtype: DType | None = None, key: Key) -> Array:
    """Draw as `random_poisson` does, for each element of `lam`.

    The parameters get no gradient, and their values are not checked.

    Args:
        lam: Each distribution's mean.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `lam.shape + shape`. The counts are floats.
    """
    return _draw_for_each(_poisson, key, shape, dtype, lam)


@_from_numbers("_random_negative_binomial", check_values=_check_negative_binomial)
def random_negative_binomial(
    *, k: Scalar = 1, p: Scalar = 1.0, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw the number of failures before `k` successes, each of which has the chance `p`.

    The mean is `k * (1 - p) / p`.

    Args:
        k, p: The number of successes, which may be fractional, and the chance of one, in (0, 1].
        shape: The result's shape. Empty means (1,).
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `shape`. The counts are floats.
    """
    return _draw(_negative_binomial, key, shape, dtype, k, p)


@_like("_random_negative_binomial_like", check_values=_check_negative_binomial)
def random_negative_binomial_like(data: Array, *, k: Scalar = 1, p: Scalar = 1.0, key: Key) -> Array:
    """Draw as `random_negative_binomial` does, in the shape and dtype of `data`.

    Args:
        data: A float array whose values are not read.
        k, p: The number of successes, which may be fractional, and the chance of one, in (0, 1].
        key: A JAX random key.

    Returns:
        Independent samples in the shape and dtype of `data`.
    """
    return _draw(_negative_binomial, key, data.shape, data.dtype, k, p)


@_from_arrays("_sample_negative_binomial")
def sample_negative_binomial(
    k: Array, p: Array, *, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw as `random_negative_binomial` does, for each element of `k` and `p`.

    The parameters get no gradient, and their values are not checked.

    Args:
        k, p: Each distribution's number of successes and chance of success, in arrays of one shape and dtype.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `k.shape + shape`. The counts are floats.
    """
    return _draw_for_each(_negative_binomial, key, shape, dtype, k, p)


@_from_numbers("_random_generalized_negative_binomial", check_values=_check_generalized)
def random_generalized_negative_binomial(
    *, mu: Scalar = 1.0, alpha: Scalar = 1.0, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw negative binomial counts with mean `mu` and variance `mu + alpha * mu**2`.

    Args:
        mu, alpha: The mean and the dispersion, both 0 or more. An `alpha` of 0 gives the Poisson
            distribution.
        shape: The result's shape. Empty means (1,).
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `shape`. The counts are floats.
    """
    return _draw(_generalized_negative_binomial, key, shape, dtype, mu, alpha)


@_like("_random_generalized_negative_binomial_like", check_values=_check_generalized)
def random_generalized_negative_binomial_like(
    data: Array, *, mu: Scalar = 1.0, alpha: Scalar = 1.0, key: Key
) -> Array:
    """Draw as `random_generalized_negative_binomial` does, in the shape and dtype of `data`.

    Args:
        data: A float array whose values are not read.
        mu, alpha: The mean and the dispersion, both 0 or more. An `alpha` of 0 gives the Poisson
            distribution.
        key: A JAX random key.

    Returns:
        Independent samples in the shape and dtype of `data`.
    """
    return _draw(_generalized_negative_binomial, key, data.shape, data.dtype, mu, alpha)


@_from_arrays("_sample_generalized_negative_binomial")
def sample_generalized_negative_binomial(
    mu: Array, alpha: Array, *, shape: Shape = (), dtype: DType | None = None, key: Key
) -> Array:
    """Draw as `random_generalized_negative_binomial` does, for each element of `mu` and `alpha`.

    The parameters get no gradient, and their values are not checked.

    Args:
        mu, alpha: Each distribution's mean and dispersion, in arrays of one shape and dtype.
        shape: The shape of the draws from each distribution. Empty means one draw, and no new axis.
        dtype: A float dtype for the samples. None means float32.
        key: A JAX random key.

    Returns:
        Independent samples of shape `mu.shape + shape`. The counts are floats.
    """
    return _draw_for_each(_generalized_negative_binomial, key, shape, dtype, mu, alpha)


uniform = random_uniform
normal = random_normal

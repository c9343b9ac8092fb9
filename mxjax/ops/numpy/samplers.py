"""Draws from the distributions of `np.random`.

A parameter is an attribute or, where that is None, the next input. Parameters broadcast to `size`, which
defaults to their own shape. Gradients reach the parameters of the distributions that say so.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, real_dtype, wide_float
from mxjax._core.errors import require
from mxjax._core.jax_compat import varying_axes
from mxjax._core.kernels import varying
from mxjax._core.operator.attributes import DType, Key, Scalar, Settings
from mxjax._core.operator.registry import operator, require_value
from mxjax._core.operator.rules import Slots, is_complete, usual_dtypes
from mxjax._core.sizes import all_at_least
from mxjax.ops.random_indices import choice
from mxjax.ops.samplers import Distribution, normal_samples, uniform_samples

_INPUTS = ("input1", "input2")
_RANGES: dict[str, Callable[[Any], Any]] = {
    "any": lambda x: True,
    "positive": lambda x: x > 0,
    "0 or more": lambda x: x >= 0,
}


def _parameters(inputs: Sequence[Any], numbers: Sequence[Any]) -> list[Any]:
    arrays = iter(inputs)
    return [next(arrays) if number is None else number for number in numbers]


def _samples_shape(shapes: Sequence[Shape], size: Shape | None, prepends: bool = False) -> Shape:
    require(all_at_least(size or (), 0), f"size must not be negative, but is {size}")
    own = jnp.broadcast_shapes(*shapes)
    if prepends or not size:
        return (size or ()) + own
    require(jnp.broadcast_shapes(own, size) == size, f"parameters of shape {own} do not fit the size {size}")
    return size


def _draw(
    distribution: Distribution,
    key: Key,
    inputs: Sequence[Array | None],
    numbers: Sequence[Scalar | None],
    size: Shape | None,
    dtype: Any = "float32",
    prepends: bool = False,
) -> Array:
    dtype = real_dtype(dtype)
    require(jnp.issubdtype(dtype, jnp.floating), f"samples are floating-point, not {dtype}")
    parameters = [jnp.asarray(x, wide_float(dtype)) for x in _parameters(inputs, numbers)]
    shape = _samples_shape([x.shape for x in parameters], size, prepends)
    return distribution(key, *(jnp.broadcast_to(x, shape) for x in parameters)).astype(dtype)


def _sampler(name: str, prepends: bool = False, **ranges: str) -> Callable[[Any], Any]:
    """`operator`, for a distribution whose parameters, in their order, lie in these `_RANGES`."""

    def needs(count: int, settings: Settings) -> bool:
        return [settings[parameter] for parameter in ranges].count(None) >= count

    def shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        if all(map(is_complete, inputs)):
            outputs[0] = _samples_shape(inputs.values, settings["size"], prepends)

    def dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        outputs[0] = settings.get("dtype", "float32")

    def check(inputs: Sequence[Array], settings: Settings) -> None:
        require(
            len(inputs) == [settings[x] for x in ranges].count(None), "a parameter needs a number or an input"
        )
        for (parameter, words), value in zip(
            ranges.items(), _parameters(inputs, [settings[x] for x in ranges])
        ):
            require_value(np.all(_RANGES[words](value)), f"{parameter} must be {words}")

    return operator(
        name,
        when={x: functools.partial(needs, i + 1) for i, x in enumerate(_INPUTS[: len(ranges)])},
        shapes=shapes,
        dtypes=dtypes,
        context=True,
        check_values=None if {*ranges.values()} == {"any"} else check,
    )


def _unit_exponential(key: Key, like: Array) -> Array:
    """Samples that are never 0, so that their logarithms are finite."""
    return -jnp.log(jax.random.uniform(key, like.shape, like.dtype, jnp.finfo(like.dtype).eps / 2))


def _gamma(key: Key, shape: Array, scale: Array) -> Array:
    """Marsaglia and Tsang's method, for all elements at once. `jax.random.gamma` loops over each on a CPU."""
    boost_key, key = jax.random.split(key)
    shape = jnp.where(shape > 0, lax.stop_gradient(shape), jnp.nan)
    d = jnp.where(shape < 1, shape + 1, shape) - 1 / 3

    def propose(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        key, samples, is_open = carry
        key, normal_key, test_key = jax.random.split(key, 3)
        x = jax.random.normal(normal_key, d.shape, d.dtype)
        step = x * lax.rsqrt(9 * d)
        growth = step * (3 + step * (3 + step))  # (1 + step)**3 - 1, which keeps its digits for a large shape
        bound = x * x / 2 + d * (jnp.log1p(growth) - growth)
        is_refused = (step <= -1) | (-_unit_exponential(test_key, d) >= bound)
        return key, jnp.where(is_open, d + d * growth, samples), is_open & is_refused

    samples = varying.while_loop(lambda carry: carry[2].any(), propose, (key, d, jnp.isfinite(d)))[1]
    boost = jnp.where(shape < 1, jnp.exp(-_unit_exponential(boost_key, d) / shape), 1)
    return samples * boost * lax.stop_gradient(scale)


@_sampler("_npi_uniform", low="any", high="any")
def np_uniform(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    low: Scalar | None = None,
    high: Scalar | None = None,
    size: Shape | None = None,
    dtype: DType = "float32",
    key: Key,
) -> Array:
    """Draw evenly from `low` up to, but not including, `high`.

    No gradient reaches the bounds.

    Args:
        input1, input2: Arrays that stand, in order, for the parameters below that are None.
        low, high: The ends of the interval.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        dtype: The samples' dtype, a floating-point one.
        key: The JAX random key to draw with.

    Returns:
        Samples of shape `size`, or of the parameters' broadcast shape.

    Examples:
        >>> ops.np_uniform(low=0, high=1, size=(2, 3), key=jax.random.key(0)).shape
        (2, 3)
    """
    return lax.stop_gradient(_draw(uniform_samples, key, [input1, input2], [low, high], size, dtype))


@_sampler("_npi_uniform_n", prepends=True, low="any", high="any")
def np_uniform_n(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    low: Scalar | None = None,
    high: Scalar | None = None,
    size: Shape | None = None,
    dtype: DType = "float32",
    key: Key,
) -> Array:
    """Draw evenly from `low` up to, but not including, `high`, several times for each pair of bounds.

    No gradient reaches the bounds.

    Args:
        input1, input2: Arrays that stand, in order, for the parameters below that are None.
        low, high: The ends of the interval.
        size: The axes of independent draws, which come before those of the parameters.
        dtype: The samples' dtype, a floating-point one.
        key: The JAX random key to draw with.

    Returns:
        Samples whose shape is `size` followed by the parameters' broadcast shape.
    """
    return lax.stop_gradient(
        _draw(uniform_samples, key, [input1, input2], [low, high], size, dtype, prepends=True)
    )


@_sampler("_npi_normal", loc="any", scale="0 or more")
def np_normal(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    loc: Scalar | None = None,
    scale: Scalar | None = None,
    size: Shape | None = None,
    dtype: DType = "float32",
    key: Key,
) -> Array:
    """Draw from the normal distribution.

    A sample is `loc + scale * z` for a standard normal `z`, so gradients reach both parameters.

    Args:
        input1, input2: Arrays that stand, in order, for the parameters below that are None.
        loc: The mean.
        scale: The standard deviation, 0 or more.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        dtype: The samples' dtype, a floating-point one.
        key: The JAX random key to draw with.

    Returns:
        Samples of shape `size`, or of the parameters' broadcast shape.

    Examples:
        >>> ops.np_normal(jnp.array([1.0, 5.0]), scale=0, key=jax.random.key(0)).tolist()
        [1.0, 5.0]
    """
    return _draw(normal_samples, key, [input1, input2], [loc, scale], size, dtype)


@_sampler("_npi_normal_n", prepends=True, loc="any", scale="0 or more")
def np_normal_n(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    loc: Scalar | None = None,
    scale: Scalar | None = None,
    size: Shape | None = None,
    dtype: DType = "float32",
    key: Key,
) -> Array:
    """Draw from the normal distribution, several times for each pair of parameters.

    A sample is `loc + scale * z` for a standard normal `z`, so gradients reach both parameters.

    Args:
        input1, input2: Arrays that stand, in order, for the parameters below that are None.
        loc: The mean.
        scale: The standard deviation, 0 or more.
        size: The axes of independent draws, which come before those of the parameters.
        dtype: The samples' dtype, a floating-point one.
        key: The JAX random key to draw with.

    Returns:
        Samples whose shape is `size` followed by the parameters' broadcast shape.
    """
    return _draw(normal_samples, key, [input1, input2], [loc, scale], size, dtype, prepends=True)


@_sampler("_npi_gamma", shape="positive", scale="positive")
def np_gamma(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    shape: Scalar | None = None,
    scale: Scalar | None = None,
    size: Shape | None = None,
    dtype: DType = "float32",
    key: Key,
) -> Array:
    """Draw from the gamma distribution, whose mean is `shape * scale`.

    The density is proportional to `x**(shape - 1) * exp(-x / scale)`. No gradient reaches the parameters.

    Args:
        input1, input2: Arrays that stand, in order, for the parameters below that are None.
        shape: The distribution's shape parameter, which is positive. It is not the result's shape.
        scale: The positive factor of each sample: the reciprocal of the rate.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        dtype: The samples' dtype, a floating-point one.
        key: The JAX random key to draw with.

    Returns:
        Samples of shape `size`, or of the parameters' broadcast shape.
    """
    return _draw(_gamma, key, [input1, input2], [shape, scale], size, dtype)


@_sampler("_npi_exponential", scale="0 or more")
def np_exponential(
    input1: Array | None = None, *, scale: Scalar | None = 1.0, size: Shape | None = None, key: Key
) -> Array:
    """Draw from the exponential distribution.

    The density is `exp(-x / scale) / scale`. The gradient reaches `scale`.

    Args:
        input1: An array of scales, if `scale` is None.
        scale: The mean, 0 or more: the reciprocal of the rate.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        key: The JAX random key to draw with.

    Returns:
        float32 samples of shape `size`, or of the parameters' broadcast shape.
    """

    def distribution(key: Key, scale: Array) -> Array:
        return scale * _unit_exponential(key, scale)

    return _draw(distribution, key, [input1], [scale], size)


@_sampler("_npi_gumbel", loc="any", scale="0 or more")
def np_gumbel(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    loc: Scalar | None = None,
    scale: Scalar | None = None,
    size: Shape | None = None,
    key: Key,
) -> Array:
    """Draw from the Gumbel distribution.

    A sample is `loc - scale * log(-log(u))` for a uniform `u`, so gradients reach both parameters.

    Args:
        input1, input2: Arrays that stand, in order, for the parameters below that are None.
        loc: The mode.
        scale: The spread, 0 or more.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        key: The JAX random key to draw with.

    Returns:
        float32 samples of shape `size`, or of the parameters' broadcast shape.
    """

    def distribution(key: Key, loc: Array, scale: Array) -> Array:
        return loc - scale * jnp.log(_unit_exponential(key, loc))

    return _draw(distribution, key, [input1, input2], [loc, scale], size)


@_sampler("_npi_logistic", loc="any", scale="0 or more")
def np_logistic(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    loc: Scalar | None = None,
    scale: Scalar | None = None,
    size: Shape | None = None,
    key: Key,
) -> Array:
    """Draw from the logistic distribution.

    A sample is `loc + scale * log(u / (1 - u))` for a uniform `u`, so gradients reach both parameters.

    Args:
        input1, input2: Arrays that stand, in order, for the parameters below that are None.
        loc: The mean.
        scale: The spread, 0 or more.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        key: The JAX random key to draw with.

    Returns:
        float32 samples of shape `size`, or of the parameters' broadcast shape.
    """

    def distribution(key: Key, loc: Array, scale: Array) -> Array:
        return loc - scale * jnp.log(jnp.expm1(_unit_exponential(key, loc)))

    return _draw(distribution, key, [input1, input2], [loc, scale], size)


@_sampler("_npi_pareto", a="positive")
def np_pareto(
    input1: Array | None = None, *, a: Scalar | None = None, size: Shape | None = None, key: Key
) -> Array:
    """Draw from the Pareto II (Lomax) distribution.

    The density is `a / (1 + x)**(a + 1)` from 0 up; add 1 for the classical Pareto. The gradient reaches `a`.

    Args:
        input1: An array of shape parameters, if `a` is None.
        a: The shape parameter, which is positive. A smaller one gives a heavier tail.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        key: The JAX random key to draw with.

    Returns:
        float32 samples of shape `size`, or of the parameters' broadcast shape.
    """

    def distribution(key: Key, a: Array) -> Array:
        return jnp.expm1(_unit_exponential(key, a) / a)

    return _draw(distribution, key, [input1], [a], size)


@_sampler("_npi_powerd", a="positive")
def np_powerd(
    input1: Array | None = None, *, a: Scalar | None = None, size: Shape | None = None, key: Key
) -> Array:
    """Draw from the distribution on [0, 1] whose density is `a * x**(a - 1)`.

    No gradient reaches `a`.

    Args:
        input1: An array of exponents, if `a` is None.
        a: The exponent, which is positive.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        key: The JAX random key to draw with.

    Returns:
        float32 samples of shape `size`, or of the parameters' broadcast shape.
    """

    def distribution(key: Key, a: Array) -> Array:
        return jnp.exp(-_unit_exponential(key, a) / a)

    return lax.stop_gradient(_draw(distribution, key, [input1], [a], size))


@_sampler("_npi_rayleigh", scale="0 or more")
def np_rayleigh(
    input1: Array | None = None, *, scale: Scalar | None = 1.0, size: Shape | None = None, key: Key
) -> Array:
    """Draw from the Rayleigh distribution.

    A sample is `scale * sqrt(-2 * log(u))` for a uniform `u`, so the gradient reaches `scale`.

    Args:
        input1: An array of scales, if `scale` is None.
        scale: The mode, 0 or more.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        key: The JAX random key to draw with.

    Returns:
        float32 samples of shape `size`, or of the parameters' broadcast shape.
    """

    def distribution(key: Key, scale: Array) -> Array:
        return scale * jnp.sqrt(2 * _unit_exponential(key, scale))

    return _draw(distribution, key, [input1], [scale], size)


@_sampler("_npi_weibull", a="positive")
def np_weibull(
    input1: Array | None = None, *, a: Scalar | None = None, size: Shape | None = None, key: Key
) -> Array:
    """Draw from the Weibull distribution with scale 1.

    A sample is `(-log(u))**(1 / a)` for a uniform `u`, so the gradient reaches `a`.

    Args:
        input1: An array of shape parameters, if `a` is None.
        a: The shape parameter, which is positive. 1 gives the exponential distribution.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        key: The JAX random key to draw with.

    Returns:
        float32 samples of shape `size`, or of the parameters' broadcast shape.
    """

    def distribution(key: Key, a: Array) -> Array:
        return _unit_exponential(key, a) ** (1 / a)

    return _draw(distribution, key, [input1], [a], size)


def _check_bernoulli(inputs: Sequence[Array], settings: Settings) -> None:
    for prob in () if settings["is_logit"] else inputs or [settings["prob"]]:
        require_value(np.all((prob >= 0) & (prob <= 1)), "prob must be from 0 to 1")


@operator(
    "_npi_bernoulli",
    when={"input1": lambda settings: settings["logit" if settings["is_logit"] else "prob"] is None},
    dtypes=usual_dtypes(free=_INPUTS),
    check_values=_check_bernoulli,
    context=True,
)
def np_bernoulli(
    input1: Array | None = None,
    *,
    prob: Scalar | None = None,
    logit: Scalar | None = None,
    size: Shape | None = None,
    dtype: DType = "float32",
    is_logit: bool = False,
    key: Key,
) -> Array:
    """Draw 1 with a given chance, and otherwise 0.

    Args:
        input1: An array of chances or of logits, if the attribute that `is_logit` chooses is None.
        prob: The chance of a 1, from 0 to 1.
        logit: The log-odds of a 1, whose chance is then `sigmoid(logit)`.
        size: The result's shape, to which the parameters must broadcast; by default their own.
        dtype: The samples' dtype, which may be an integer one or bool.
        is_logit: Whether the parameter is `logit`, rather than `prob`.
        key: The JAX random key to draw with.

    Returns:
        Zeros and ones, of shape `size` or of the parameter's shape.
    """

    def distribution(key: Key, x: Array) -> Array:
        return jax.random.uniform(key, x.shape, x.dtype) < (lax.logistic(x) if is_logit else x)

    return _draw(distribution, key, [input1], [logit if is_logit else prob], size).astype(real_dtype(dtype))


_integers = usual_dtypes(free=(*_INPUTS, "a"), output="int64")


@operator(
    "_npi_choice",
    when={
        "input1": lambda settings: settings["a"] is None or settings["weighted"],
        "input2": lambda settings: settings["a"] is None and settings["weighted"],
    },
    dtypes=_integers,
    gives_indices=True,
    context=True,
)
def np_choice(
    input1: Array | None = None,
    input2: Array | None = None,
    *,
    a: int | None = None,
    size: Shape | None = None,
    replace: bool = True,
    weighted: bool = False,
    key: Key,
) -> Array:
    """Draw positions from 0 up to, but not including, a count.

    Args:
        input1: If `a` is None, an array whose first axis gives the count. Otherwise, if `weighted`, the
            chances.
        input2: The chances, if `a` is None and `weighted`: a vector with one for each position. They are
            scaled to add up to 1.
        a: The number of positions.
        size: The result's shape; by default 0-d.
        replace: Whether a position may be drawn more than once.
        weighted: Whether the last input holds the chances. Otherwise all are equal.
        key: The JAX random key to draw with.

    Returns:
        int64 positions of shape `size`, even if an array gave the count.
    """
    population, chances = (input1, input2) if a is None else (None, input1)
    count, shape = a if population is None else population.shape[0], _samples_shape([], size)
    assert count is not None
    require(count > 0 or 0 in shape, "there is nothing to choose from")
    if chances is not None:
        require(chances.shape == (count,), f"needs {count} chances, one for each position")
        chances = lax.stop_gradient(chances).astype(wide_float(chances.dtype))
    return choice(key, count, shape, replace, chances).astype(real_dtype("int64"))


def _binomial(key: Key, trials: Array, chance: Array) -> Array:
    """Count uniform draws below `chance`: draw their median, a beta variable, and go on in one half."""

    def halve(state: tuple[Array, ...]) -> tuple[Array, ...]:
        key, count, left, bound = state
        key, lower_key, upper_key = jax.random.split(key, 3)
        rank, one = jnp.ceil(left / 2), jnp.ones_like(left)
        lower = _gamma(lower_key, jnp.maximum(rank, 1), one)
        median = lower / (lower + _gamma(upper_key, left + 1 - rank, one))
        below = (median < bound) | (bound >= 1)
        bound = jnp.where(below, jnp.where(bound >= 1, 1, (bound - median) / (1 - median)), bound / median)
        left = jnp.where(below, left - rank, jnp.maximum(rank - 1, 0))
        return key, count + jnp.where(below, rank, 0), left, bound

    start = key, jnp.zeros_like(trials), trials, jnp.broadcast_to(chance, trials.shape)
    return varying.while_loop(lambda state: (state[2] > 0).any(), halve, start)[1]


def _multinomial_by_halving(key: Key, trials: Array, chances: Array) -> Array:
    def next_class(left: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        count = _binomial(row[0], left, row[1])
        return left - count, count

    rest = lax.cumsum(chances, reverse=True)
    rows = jax.random.split(key, (chances.size,)), jnp.where(rest > 0, chances / rest, 1)
    return jnp.moveaxis(varying.scan(next_class, jnp.floor(trials), rows)[1], 0, -1)


def _check_multinomial(inputs: Sequence[Array], settings: Settings) -> None:
    chances = np.asarray(inputs[0] if inputs else settings["pvals"])
    slack = chances.size * np.finfo(chances.dtype).eps if chances.dtype.kind == "f" else 0
    require(chances.ravel()[:-1].sum(dtype="float64") <= 1 + slack, "the sum of pvals[:-1] must not exceed 1")


@operator(
    "_npi_multinomial",
    when={"a": lambda settings: settings["pvals"] is None},
    dtypes=_integers,
    check_values=_check_multinomial,
)
def np_multinomial(
    a: Array | None = None,
    *,
    n: Scalar,
    pvals: tuple[float, ...] | None = None,
    size: Shape | None = None,
    key: Key,
) -> Array:
    """Count how often each class comes up in `n` trials.

    The last class has whatever chance the others leave, so their sum must not exceed 1.

    Args:
        a: A vector of the classes' chances, if `pvals` is None.
        n: The number of trials in each experiment.
        pvals: The chance of each of the k classes.
        size: The shape of the independent experiments; by default there is one.
        key: The JAX random key to draw with.

    Returns:
        int64 counts of shape `(*size, k)`, which add up to `n` along the last axis.
    """
    wide, whole = real_dtype("float64"), real_dtype("int64")
    chances = lax.stop_gradient(jnp.asarray(pvals if a is None else a, wide))
    require(chances.ndim == 1, "pvals must be a vector")
    shape = (*_samples_shape([], size), chances.size)
    if 0 in shape:
        return jnp.zeros(shape, whole)
    chances = jnp.append(chances[:-1], jnp.maximum(1 - chances[:-1].sum(), 0))
    trials = jnp.maximum(jnp.asarray(n, wide), 0)
    if any(map(varying_axes, (key, chances, trials))):  # JAX's sampler fails the checks of `shard_map`
        return _multinomial_by_halving(key, jnp.broadcast_to(trials, shape[:-1]), chances).astype(whole)
    return jax.random.multinomial(key, trials, jnp.broadcast_to(chances, shape), dtype=wide).astype(whole)
